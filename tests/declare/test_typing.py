"""Type checkers see declared classes, their views and their unions."""

import os
import subprocess
import sys

import pytest

from ..support.outside import PROJECT

PROGRAM = """
import mmap
import reflectfb as fb

@fb.table
class R:
    name: str
    n: fb.uint8 = fb.field(default=0, key=True)

class U(fb.Union[R | str]):
    r: R
    note: str

def use(mapped: mmap.mmap) -> None:
    reveal_type(fb.decode(R, fb.encode(R(name="a"))).n)
    reveal_type(fb.view(R, mapped).name)
    reveal_type(U("x").r)
    R(name="a", n="x")
    R("a")
    U(3)
"""


@pytest.mark.one_engine
def test_mypy(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    environment = {**os.environ, "MYPYPATH": str(PROJECT), "LD_PRELOAD": ""}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    printed = done.stdout.replace("builtins.", "").splitlines()
    revealed = [line.split('"')[1] for line in printed if "Revealed type" in line]
    assert revealed == ["int", "str", "program.R"]
    wrong_lines = {int(line.split(":")[1]) for line in printed if ": error:" in line}
    assert {PROGRAM.splitlines()[line - 1].strip() for line in wrong_lines} == {
        'R(name="a", n="x")',
        'R("a")',
        "U(3)",
    }
