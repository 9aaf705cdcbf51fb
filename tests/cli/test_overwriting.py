"""A command never destroys a file that it was not asked to replace."""

import os
import sys
from pathlib import Path

import pytest

from reflectfb._cli import entry, fuzz_reader, overwriting

from .processes import finish, posix_only
from .samples import ZOO

pytestmark = pytest.mark.one_engine

REFUSAL = "is an input, and the output would overwrite it"


@pytest.fixture
def inputs(otter, write, monkeypatch):
    # Other tests import modules of this name too.
    monkeypatch.delitem(sys.modules, "models", raising=False)
    write("in.json", "{name: 'x'}")
    write("top.fbs", 'include "zoo.fbs"; table Top { n: int; } root_type Top;')
    write("parts.py", "import reflectfb as fb\n@fb.table\nclass Part:\n    n: int = 0\n")
    write("models.py", "from parts import Part")
    os.link(otter, "alias.bin")


@pytest.mark.parametrize(
    "command",
    [
        "dump -s zoo.fbs otter.bin -o otter.bin",
        "dump -s zoo.fbs otter.bin -o alias.bin",
        "dump -s zoo.fbs otter.bin -o zoo.fbs",
        "inspect -s zoo.fbs otter.bin -o ./otter.bin",
        "encode -s zoo.fbs in.json -o zoo.fbs",
        "encode -s zoo.fbs in.json -o in.json",
        "encode -s top.fbs in.json -o zoo.fbs",
        "encode -s models.py:Part in.json -o models.py",
        "encode -s models:Part in.json -o parts.py",
        "edit -s zoo.fbs otter.bin --set legs=2 -o zoo.fbs",
        "convert zoo.fbs --to python -o zoo.fbs",
        "convert top.fbs -o zoo.fbs",
        "convert models.py:Part -o models.py",
        "fuzz -s zoo.fbs -o zoo.fbs -- false",
        "fuzz -s zoo.fbs -o models.py -- python models.py",
    ],
)
def test_an_input_is_not_overwritten(cli, inputs, command):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert REFUSAL in cli(*command.split()).error
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


@pytest.mark.parametrize("command", entry._COMMANDS)
def test_the_guard_knows_every_argument_that_names_an_input(command):
    parser = entry._parser(command)._subparsers._group_actions[0].choices[command]
    assert {action.dest for action in parser._get_positional_actions()} <= set(overwriting.INPUTS)


@posix_only
def test_redirected_inputs_and_outputs_count_too(otter):
    before = Path(otter).read_bytes()
    with open(otter, "rb") as source, open(otter, "ab") as end:
        assert REFUSAL.encode() in finish("dump", *ZOO, "-", "-o", otter, stdin=source)[1]
        assert REFUSAL.encode() in finish("dump", *ZOO, otter, stdout=end)[1]
    assert Path(otter).read_bytes() == before


@posix_only
def test_standard_output_by_name_is_appended_to(otter, write):
    with open(write("log", "earlier\n"), "ab") as log:
        arguments = ("dump", *ZOO, otter, "--path", "legs", "-o", "/dev/stdout")
        assert finish(*arguments, stdout=log) == (0, b"")
    assert Path("log").read_text() == "earlier\n3\n"


def test_fuzz_keeps_the_failure_of_an_earlier_run(cli, write, monkeypatch):
    monkeypatch.setattr(fuzz_reader.ReaderProgram, "_run", lambda *_: fuzz_reader.Outcome(1, ""))
    write("failure.bin", "second")
    write("failure-1.bin", "first")
    schema = write("r.fbs", "table R {} root_type R;")
    assert cli("fuzz", "-s", schema, "--only", "valid", "--", sys.executable).status == 1
    assert [Path(f"failure-{n}.bin").read_text() for n in (1, 2)] == ["first", "second"]
    assert cli("verify", "-s", schema, "failure.bin").status == 0


def test_fuzz_takes_a_windows_exception_for_a_crash(cli, write, monkeypatch):
    monkeypatch.setattr(
        fuzz_reader.ReaderProgram, "_run", lambda *_: fuzz_reader.Outcome(0xC0000005, "")
    )
    schema = write("r.fbs", "table R {} root_type R;")
    done = cli("fuzz", "-s", schema, "--only", "damaged", "--time-limit", 1, "--", "reader")
    assert "crashed with exception 0xC0000005" in done.out
    assert "--refusal-status" not in done.out
