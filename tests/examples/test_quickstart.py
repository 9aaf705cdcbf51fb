import json
import subprocess
import sys

from ..schemas.judging import languages_refusing
from ..support import flatc, outside
from .running import run

EDITED = {
    "name": "orc",
    "hp": 55,
    "pos": {"x": 1.0, "y": 2.0, "z": 3.0},
    "weapons": [{"name": "axe", "damage": 5}],
}


def test_it_prints_json_and_a_schema_that_flatc_takes():
    start, _, rest = run("quickstart").partition("Edited in place, as JSON:")
    text, _, schema = rest.partition("The schema, for other languages:")
    assert "Decoded: Monster(name='orc', hp=80" in start
    assert "Viewed: axe" in start
    assert json.loads(text) == EDITED
    assert flatc.to_data(schema, flatc.to_binary(schema, text)) == EDITED
    assert languages_refusing(schema) == set()


def test_it_needs_no_optional_package():
    blocked = "import sys; sys.modules.update(numpy=None, hypothesis=None, flatbuffers=None)"
    script = f"{blocked}; from examples.quickstart import main; main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=outside.PROJECT, text=True
    )
    assert "root_type Monster;" in printed
