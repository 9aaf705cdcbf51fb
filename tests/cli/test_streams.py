import codecs
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

import reflectfb as fb

from ..logs.records import Tick, records, starts, ticks, with_bad_text
from ..support import flatc, sample
from ..support.outside import PROJECT, library

SCHEMA = 'table Tick { number: int; text: string; %s } root_type Tick; file_identifier "TICK";'
VALUES = ticks(30)[1:]
RECORDS = records(VALUES)
DATA = b"".join(RECORDS)
ROWS = [{"number": value.number, "text": value.text} for value in VALUES]
DAMAGED = b"".join([*RECORDS[:3], with_bad_text(RECORDS[3])[0], *RECORDS[4:]])[:-1]


@pytest.fixture
def run(cli, write):
    """A command with `--stream` and the schema, in a folder that has `log.bin`."""
    write("tick.fbs", SCHEMA % "")
    write("log.bin", DATA)
    return lambda command, *rest, **more: cli(command, "--stream", "-s", "tick.fbs", *rest, **more)


@pytest.fixture
def parquet():
    return library("pyarrow.parquet")


def test_dump_prints_a_line_for_each_record(run):
    for outcome in (run("dump", "log.bin"), run("dump", "-", stdin=DATA)):
        assert (outcome.status, outcome.err) == (0, "")
        assert list(map(json.loads, outcome.lines)) == ROWS
    assert run("dump", "log.bin", "--path", "number").lines == [str(n) for n in range(1, 30)]


def test_dump_reads_what_flatc_wrote_and_encode_gives_it_back(cli, write):
    # With this flag, flatc wrongly gives a nested buffer a prefix too.
    otter = {name: value for name, value in sample.OTTER.items() if name != "egg"}
    record = flatc.to_binary(sample.SCHEMA, otter, "--size-prefixed")
    dumped = cli("dump", "--stream", "-s", "zoo.fbs", write("zoo.bin", record * 2))
    assert list(map(json.loads, dumped.lines)) == [otter] * 2
    encoded = cli("encode", "--stream", "-s", "zoo.fbs", "-", stdin=dumped.binary)
    assert (
        list(fb.Log(sample.Animal, encoded.binary)) == [attrs.evolve(sample.otter(), egg=None)] * 2
    )


@pytest.mark.parametrize("flags", [(), ("--force-defaults", "--natural-utf8")])
def test_a_line_is_what_dump_prints_for_that_record_alone(cli, run, write, flags):
    write("log.bin", fb.encode(Tick(0, "é\n"), size_prefixed=True))
    alone = cli("dump", "-s", "tick.fbs", "log.bin", "--size-prefixed", "--compact", *flags)
    assert run("dump", "log.bin", *flags) == alone and alone.status == 0


def test_encode_reads_lines_as_editors_save_them(run, write):
    text = codecs.BOM_UTF8 + "\r\n\r\n".join(map(json.dumps, ROWS)).encode()
    assert run("encode", write("log.jsonl", text)).binary == DATA


def test_encode_names_the_line_and_leaves_the_output_alone(run, write):
    lines = write("log.jsonl", '{"number": 1}\n\n{"number": "many"}\n')
    assert "log.jsonl:3: $.number: line 3, column " in run("encode", lines, "-o", "log.bin").error
    assert Path("log.bin").read_bytes() == DATA


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("source", ["bad.bin", "-"])
def test_dump_stops_at_damage_unless_told_to_skip_it(run, write, parquet, output, source):
    write("bad.bin", DAMAGED)
    message = run("dump", source, "-o", output, stdin=DAMAGED).error
    assert "$.text: in record 3, an offset" in message and "--skip-damaged" in message
    assert not Path(output).exists()

    outcome = run("dump", source, "-o", output, "--skip-damaged", stdin=DAMAGED)
    first, second = outcome.err.splitlines()
    assert outcome.status == 0 and "left out: $.text: in record 3" in first
    assert "in record 28, the stream is cut" in second and f"offset {starts(RECORDS)[28]}" in second
    if output.endswith("parquet"):
        kept = parquet.read_table(output).to_pylist()
    else:
        kept = list(map(json.loads, Path(output).read_text().splitlines()))
    assert kept == ROWS[:3] + ROWS[4:28]


def test_verify_lists_every_damaged_record(run, write):
    assert run("verify", "log.bin")[:2] == (0, b"log.bin: 29 records, sound\n")
    outcome = run("verify", write("bad.bin", DAMAGED))
    assert (outcome.status, outcome.lines[0]) == (
        1,
        "bad.bin: not sound: damage in 2 of 29 records:",
    )
    assert "in record 3," in outcome.lines[1] and "in record 28," in outcome.lines[2]
    assert run("verify", "missing.bin", "log.bin").status == 2


def test_fields_that_the_schema_lacks_are_named_but_not_without_end(run, write, parquet):
    newer = fb.parse_schema(SCHEMA % "more: int;").root
    write("log.bin", fb.encode(newer(more=1), size_prefixed=True) * 50)
    outcome = run("verify", "log.bin")
    assert (outcome.status, len(outcome.lines)) == (0, 22)
    assert outcome.lines[1].startswith("  record 0: $") and "30 more" in outcome.lines[-1]
    assert run("verify", "log.bin", "--strict").status == 1
    assert "record 1: left out of the JSON" in run("dump", "log.bin").err
    assert "left out of the Parquet" in run("dump", "log.bin", "-o", "out.parquet").err


def test_diff_compares_record_by_record(run, write):
    same = b"".join(
        fb.encode(v, size_prefixed=True, force_defaults=True, share=True) for v in VALUES
    )
    assert run("diff", "log.bin", write("same.bin", same))[:2] == (0, b"")
    other = write("other.bin", b"".join(records([*VALUES[:2], Tick(7, "xxx"), *VALUES[3:20]])))
    outcome = run("diff", "log.bin", other)
    assert outcome.status == 1
    assert outcome.lines == ["record 2: number: 3 -> 7", "(records): length 29 -> 20"]
    assert (
        "bad.bin: $.text: in record 3," in run("diff", "log.bin", write("bad.bin", DAMAGED)).error
    )


def test_a_log_goes_to_parquet_and_back(run, write, parquet):
    assert run("dump", "log.bin", "-o", "out.parquet") == (0, b"", "")
    assert parquet.read_table("out.parquet").to_pylist() == ROWS
    assert run("encode", "out.parquet").binary == DATA
    assert run("dump", write("empty.bin", b""), "-o", "out.parquet").status == 0
    assert run("encode", "out.parquet")[:2] == (0, b"")


def test_parquet_in_many_groups(run, parquet, monkeypatch):
    monkeypatch.setattr("reflectfb._cli.stream_parquet._GROUP_SIZE", 1)
    monkeypatch.setattr("reflectfb._cli.stream_parquet.BLOCK_SIZE", 200)
    monkeypatch.setattr("reflectfb._logs.sources.LogSource.block_size", 200)
    for source in ("log.bin", "-"):
        assert run("dump", source, "-o", "out.parquet", stdin=DATA).status == 0
        assert parquet.read_metadata("out.parquet").num_row_groups > 2
        assert run("encode", "out.parquet").binary == DATA
    assert "in record 28," in run("dump", "-", "-o", "out.parquet", stdin=DATA[:-1]).error


def test_a_recursive_field_is_refused_with_advice_that_works(cli, write, parquet):
    log = write("zoo.bin", fb.encode(sample.otter(), size_prefixed=True))
    command = ("dump", "--stream", "-s", "zoo.fbs", log, "-o", "out.parquet")
    assert "name the columns to read with --columns" in cli(*command).error
    assert cli(*command, "--columns", "name, mother.name").status == 0
    assert parquet.read_table("out.parquet").to_pydict() == {
        "name": ["ötter"],
        "mother.name": ["mum"],
    }


def test_bad_parquet_is_refused(run, write, parquet):
    assert "bad.parquet: " in run("encode", write("bad.parquet", b"PAR1 no")).error
    parquet.write_table(library("pyarrow").table({"number": [1, 2**40]}), "big.parquet", 1)
    assert (
        "$.number: in record 1, 1099511627776 is out"
        in run("encode", "big.parquet", "-o", "x").error
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dump -s tick.fbs log.bin -o x.parquet", "needs --stream"),
        ("dump -s tick.fbs log.bin --skip-damaged", "--skip-damaged needs --stream"),
        ("dump --stream log.bin", "--stream needs --schema"),
        ("dump --stream -s tick.fbs log.bin --columns number", "--columns is for Parquet"),
        ("dump --stream -s tick.fbs log.bin -o x.parquet --path text", "--path does not apply"),
        ("dump --stream -s tick.fbs log.bin -o x.parquet --columns txt", "the nearest is 'text'"),
        ("verify --stream -s tick.fbs x.parquet", "x.parquet is no log"),
        ("encode --stream -s tick.fbs - -o x.parquet", "`dump --stream` makes Parquet"),
    ],
)
def test_flags_that_do_not_go_together(cli, run, parquet, arguments, message):
    assert message in cli(*arguments.split()).error


@pytest.mark.parametrize("flags", [(), ("--size-prefixed",)])
@pytest.mark.parametrize("command", [("dump",), ("verify",), ("diff", "log.bin")])
def test_without_stream_a_command_says_to_use_it(cli, run, write, command, flags):
    outcome = cli(*command, "log.bin", "-s", "tick.fbs", *flags)
    assert "--stream" in outcome.out + outcome.err
    assert run(*command, "log.bin").status == 0
    write("log.bin", RECORDS[0])
    outcome = cli(*command, "log.bin", "-s", "tick.fbs", *flags)
    assert "--stream" not in outcome.out + outcome.err


def test_without_stream_encode_says_to_use_it_for_json_lines(cli, run, write):
    lines = write("log.jsonl", "\n".join(map(json.dumps, ROWS)))
    assert "--stream" in cli("encode", "-s", "tick.fbs", lines).error
    assert run("encode", lines).binary == DATA


@pytest.mark.one_engine
def test_dump_prints_each_record_of_a_pipe_as_it_arrives(run):
    command = [sys.executable, "-m", "reflectfb", "dump", "--stream", "-s", "tick.fbs", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(PROJECT)}, **pipes) as child:
        for record, row in zip(RECORDS[:2], ROWS, strict=False):
            child.stdin.write(record)
            child.stdin.flush()
            assert json.loads(child.stdout.readline()) == row
    assert child.returncode == 0


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
def test_progress_reaches_the_end_of_the_file(run, parquet, monkeypatch, output):
    fractions = []
    monkeypatch.setattr(
        "reflectfb._cli.terminal.Progress.advance",
        lambda _, done, all: fractions.append(done / all),
    )
    assert run("dump", "log.bin", "-o", output).status == 0
    assert fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize("source", ["bad.bin", "-", "bad.bin.gz"])
def test_the_records_after_a_crash_are_recovered(run, write, parquet, source):
    library("fsspec")
    data = DATA + RECORDS[20][:41] + DATA
    write("bad.bin", data), write("bad.bin.gz", gzip.compress(data))
    outcome = run("dump", source, "--skip-damaged", stdin=data)
    assert list(map(json.loads, outcome.lines)) == ROWS * 2
    assert f"bytes {len(DATA)} to {len(DATA) + 41} " in outcome.err
    assert run("dump", source, "--skip-damaged", "-o", "out.parquet", stdin=data).status == 0
    assert parquet.read_table("out.parquet").to_pylist() == ROWS * 2
    assert "damage in 1 of 59 records" in run("verify", source, stdin=data).out


def test_parquet_warns_of_an_unknown_field_in_any_record(run, write, parquet):
    newer = fb.parse_schema(SCHEMA % "more: int;").root
    write("log.bin", DATA + fb.encode(newer(more=1), size_prefixed=True) * 3)
    (warning,) = run("dump", "log.bin", "-o", "out.parquet").err.splitlines()
    assert "record 29: left out of the Parquet" in warning


@pytest.mark.one_engine
@pytest.mark.skipif(os.name != "posix", reason="Windows does not rename an open file")
def test_follow_waits_for_the_file_and_goes_on_across_a_rotation(run, write):
    assert "takes no -o" in run("dump", "log.bin", "--follow", "-o", "x").error
    command = [sys.executable, "-m", "reflectfb", "dump", "--stream", "--follow", "-s", "tick.fbs"]
    env = os.environ | {"PYTHONPATH": str(PROJECT)}
    with subprocess.Popen([*command, "live.bin"], env=env, stdout=subprocess.PIPE) as child:
        try:
            for record, row in zip(RECORDS[:2], ROWS, strict=False):
                write("live.bin", record)
                assert json.loads(child.stdout.readline()) == row
                os.replace("live.bin", "live.bin.1")
        finally:
            child.kill()
