"""`dump` and `verify` on MCAP files."""

import json
import sys
from pathlib import Path

import pytest

from ..logs.crashes import Reading
from ..logs.records import Tick
from ..support.outside import library

mcap = library("reflectfb.mcap")

pytestmark = pytest.mark.one_engine

LINES = [
    {"topic": "/ticks", "time": 5, "message": {"number": 1, "text": "a"}},
    {"topic": '/"readings"', "time": 6, "message": {"value": 0.5}},
    {"topic": "/ticks", "time": 7, "message": {"number": 2}},
]


@pytest.fixture(autouse=True)
def recording(cli):
    with mcap.Writer("run.mcap") as writer:
        writer.write("/ticks", Tick(1, "a"), 5)
        writer.write('/"readings"', Reading(value=0.5), 6)
        writer.write("/ticks", Tick(2), 7)


def test_dump_needs_no_schema(cli):
    outcome = cli("dump", "run.mcap")
    assert (list(map(json.loads, outcome.lines)), outcome.err) == (LINES, "")
    chosen = cli("dump", "run.mcap", "--topic", "/ticks", "--path", "number")
    assert [json.loads(line)["message"] for line in chosen.lines] == [1, 2]
    assert "the nearest is '/ticks'" in cli("dump", "run.mcap", "--topic", "/tick").error


def test_a_schema_takes_the_place_of_the_files_own(cli, write):
    write("old.fbs", "table T { count: int; } root_type T;")
    outcome = cli("dump", "run.mcap", "--topic", "/ticks", "-s", "old.fbs")
    assert json.loads(outcome.lines[0])["message"] == {"count": 1}
    assert "message 0: left out of the JSON" in outcome.err


def test_verify(cli):
    assert cli("verify", "run.mcap")[:2] == (0, b"run.mcap: 3 records, sound\n")
    assert cli("verify", "none.mcap").status == 2


def test_the_file_of_a_killed_writer(cli, write):
    write("run.mcap", Path("run.mcap").read_bytes()[:-40])
    outcome = cli("verify", "run.mcap")
    assert outcome.status == 1 and "unfinished" in outcome.out
    outcome = cli("dump", "run.mcap")
    assert (outcome.status, len(outcome.lines)) == (2, 3) and "--skip-damaged" in outcome.err
    assert cli("dump", "run.mcap", "--skip-damaged").status == 0


def test_a_topic_goes_to_parquet(cli):
    parquet = library("pyarrow.parquet")
    assert "name it with --topic" in cli("dump", "run.mcap", "-o", "out.parquet").error
    assert cli("dump", "run.mcap", "--topic", "/ticks", "-o", "out.parquet") == (0, b"", "")
    table = parquet.read_table("out.parquet")
    assert table["log_time"].cast("int64").to_pylist() == [5, 7]
    assert table.drop_columns("log_time").to_pydict() == {"number": [1, 2], "text": ["a", None]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dump x.bin --topic a", "--topic is for files whose name ends in .mcap"),
        ("dump run.mcap --follow", "--follow does not apply to MCAP"),
        ("verify run.mcap x.bin", "either MCAP files or others"),
        ("verify x.bin", "--schema is required"),
    ],
)
def test_flags_that_do_not_go_together(cli, arguments, message):
    assert message in cli(*arguments.split()).error


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    assert cli("dump", "memory://run.mcap").error.endswith("install reflectfb[fsspec]\n")
