"""`st.from_type` and `st.builds`."""

import os
import subprocess
import sys
import tomllib
from typing import Annotated

import pytest
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies  # noqa: F401 - it stands in for the entry point

from ..support.outside import PROJECT
from ..support.sample import SCHEMA, Animal, Toy, Zone
from .drawing import examples

pytestmark = pytest.mark.one_engine


@pytest.mark.parametrize(
    ("alias", "least", "most"),
    [(fb.int8, -128, 127), (fb.uint16, 0, 65535), (fb.uint64, 0, 2**64 - 1)],
)
def test_scalar_aliases_span_their_range(alias, least, most):
    drawn = [n for numbers in examples(st.from_type(list[alias])) for n in numbers]
    assert (min(drawn), max(drawn)) == (least, most)


def test_a_strategy_in_the_annotation_wins():
    assert examples(st.from_type(Annotated[fb.int8, st.just(3)])) == [3]


def test_from_type_draws_tables_and_unions():
    animals = examples(st.from_type(Animal), 20)
    assert all(repr(fb.decode(Animal, fb.encode(animal))) == repr(animal) for animal in animals)
    assert len({toy.tag for toy in examples(st.from_type(Toy))}) == 4


@pytest.mark.parametrize("cls", [Zone, fb.parse_schema(SCHEMA)["Zone"]], ids=["declared", "loaded"])
def test_builds_infers_fields(cls):
    for zone in examples(st.builds(cls, open=st.just(True)), 30):
        assert zone.open
        assert [-(2**15) <= corner.y < 2**15 for corner in zone.corners] == [True, True]


def test_builds_reads_quoted_annotations():
    @fb.table
    class Quoted:
        level: "fb.uint8"

    assert max(value.level for value in examples(st.builds(Quoted))) == 255


_USER = """
import sys
{imports}
from hypothesis import find, strategies as st

@fb.table
class Reading:
    level: fb.uint8

print(find(st.builds(Reading), lambda r: not 0 <= r.level < 255))
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import reflectfb as fb; assert 'hypothesis' not in sys.modules",
        "import hypothesis, reflectfb as fb",
        "import reflectfb.strategies, reflectfb as fb",
    ],
)
def test_the_entry_point_serves_any_order_of_imports(imports, tmp_path):
    assert run_installed(_USER.format(imports=imports), tmp_path) == "Reading(level=255)\n"


def test_a_program_that_uses_only_hypothesis_is_not_affected(tmp_path):
    program = (
        "import sys, hypothesis, hypothesis.strategies as st\n"
        "hypothesis.find(st.from_type(int), bool)\n"
        "print([name for name in sys.modules if name.lstrip('_').startswith('reflectfb')])"
    )
    assert (
        run_installed(program, tmp_path, REFLECTFB_ENGINE="misspelt")
        == "['_reflectfb_hypothesis']\n"
    )


_WITHOUT_THE_HOOK = """
import sys
from hypothesis import find, strategies as st
from hypothesis.strategies._internal import types

hook = vars(types).pop("_global_extra_lookup")
import reflectfb as fb

@fb.table
class Before:
    level: fb.uint8

import reflectfb.strategies

@fb.table
class After:
    level: fb.int8

types._global_extra_lookup = hook  # This version of Hypothesis needs it itself.
assert "reflectfb" not in hook
print(find(st.from_type(Before), lambda r: not 0 <= r.level < 255))
print(find(st.from_type(After), lambda r: not -128 <= r.level < 127))
"""


def test_classes_are_still_known_if_the_private_hook_goes(tmp_path):
    assert run_installed(_WITHOUT_THE_HOOK, tmp_path) == "Before(level=255)\nAfter(level=127)\n"


def run_installed(program, tmp_path, **environment):
    """What a program prints with the project's entry point installed."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    metadata = tmp_path / "reflectfb-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: reflectfb\nVersion: 0\n")
    hook = project["entry-points"]["hypothesis"]["reflectfb"]
    (metadata / "entry_points.txt").write_text(f"[hypothesis]\nreflectfb = {hook}\n")
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", program],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(PROJECT), **environment},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return done.stdout
