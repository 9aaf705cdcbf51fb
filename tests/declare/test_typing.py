"""mypy and pyright see declared classes, their views and their unions, and flag mistakes."""

import inspect
import json
import os
import subprocess
import sys

import attrs
import pytest

import reflectfb as fb
from reflectfb._declare.attrs_options import AttrsClassOptions, AttrsFieldOptions

from ..support.outside import PROJECT, library

pytestmark = pytest.mark.one_engine

PROGRAM = """
import mmap
from typing import Generic, TypeVar
import attrs
import reflectfb as fb

T = TypeVar("T")

@fb.table(identifier="RRRR", frozen=True, gc=False)
class R:
    name: str
    n: fb.uint8 = fb.field(default=0, key=True, validator=attrs.validators.ge(0))

@fb.struct
class S:
    x: int

@fb.table
class Page(Generic[T]):
    items: list[T]

class U(fb.Union[R | str]):
    r: R
    note: str

@fb.table(identifer="MISS")  # wrong
class Misspelt:
    n: int = fb.field(kye=True)  # wrong

@fb.struct(force_alignment=8)  # wrong
class Misaligned:
    n: int

def use(mapped: mmap.mmap, r: R) -> None:
    reveal_type(fb.decode(R, fb.encode(R(name="a"))).n)
    reveal_type(fb.view(R, mapped).name)
    reveal_type(U("x").r)
    reveal_type(fb.decode(Page[str], mapped).items)
    reveal_type(attrs.evolve(r, n=1))
    reveal_type(attrs.evolve(S(1), x=2))
    R(name="a", n="x")  # wrong
    R("a")  # wrong
    U(3)  # wrong
    r.n = 1  # wrong
    attrs.evolve(r, nmae="b")  # only mypy
"""
REVEALED = ["int", "str", "R", "list[str]", "R", "S"]


def lines_with(*comments):
    return {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith(comments)}


def check(folder, checker, *options):
    library(checker)
    (folder / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", checker, *options, "program.py"]
    paths = {"MYPYPATH": str(PROJECT), "PYTHONPATH": str(PROJECT)}
    environment = {**os.environ, **paths, "LD_PRELOAD": "", "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
    ).stdout


def test_mypy(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nplugins = reflectfb.mypy\n")
    cache = f"--cache-dir={PROJECT / '.pytest_cache' / 'mypy'}"
    output = check(tmp_path, "mypy", "--strict", "--follow-imports=silent", cache)
    printed = output.replace("builtins.", "").replace('"program.', '"').splitlines()
    assert [line.split('"')[1] for line in printed if "Revealed type" in line] == REVEALED
    wrong = {int(line.split(":")[1]) for line in printed if ": error:" in line}
    assert wrong == lines_with("# wrong", "# only mypy")


def test_pyright(tmp_path):
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(PROJECT)]}))
    output = check(tmp_path, "pyright", "--outputjson", "--pythonpath", sys.executable)
    found = json.loads(output)["generalDiagnostics"]
    notes = [each["message"] for each in found if each["severity"] == "information"]
    assert [note.split('"')[-2] for note in notes] == REVEALED
    wrong = {each["range"]["start"]["line"] + 1 for each in found if each["severity"] == "error"}
    assert wrong == lines_with("# wrong")


@pytest.mark.parametrize(
    ("ours", "listed", "theirs"),
    [(fb.table, AttrsClassOptions, attrs.define), (fb.field, AttrsFieldOptions, attrs.field)],
)
def test_the_listed_options_are_those_of_attrs(ours, listed, theirs):
    parameters = inspect.signature(theirs).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert listed.__annotations__.keys() == keywords - inspect.signature(ours).parameters.keys()
