"""`reflectfb fuzz` with a schema alone, and the example that goes with it."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import reflectfb as fb
from reflectfb._cli import main

from ..support.outside import PROJECT

pytestmark = pytest.mark.one_engine

EXAMPLE = PROJECT / "examples" / "fuzzing"
ORDER = ["--schema", str(EXAMPLE / "order.fbs")]
PYTHON = [sys.executable, "-S"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _python(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(PROJECT)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_corpus_depends_on_its_seed_alone():
    for folder, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        flags = ("--corpus", folder, "--count", "25", "--seed", seed)
        assert _python("-m", "reflectfb", "fuzz", *ORDER, *flags).returncode == 0
    a, b, c = (sorted(os.listdir(folder)) for folder in "abc")
    assert (len(a), a == b, a == c) == (25, True, False)
    assert {name.split("-")[0] for name in a} == {"valid", "damaged"}
    assert sorted(os.listdir()) == ["a", "b", "c"]


def test_a_corpus_of_one_kind(capsys):
    order = fb.load_schema(EXAMPLE / "order.fbs").root
    flags = ["fuzz", *ORDER, "--count", "10", "--size-prefixed"]
    assert main([*flags, "--only", "valid", "--corpus", "good"]) == 0
    listed = capsys.readouterr().out.splitlines()
    assert len(listed) == 10
    for name in listed:
        assert type(fb.decode(order, Path(name).read_bytes(), size_prefixed=True)) is order
    assert main([*flags, "--only", "damaged", "--corpus", "bad"]) == 0
    assert all(".bin: " in line for line in capsys.readouterr().out.splitlines())


def test_a_corpus_of_a_tiny_schema_ends_early(capsys):
    Path("empty.fbs").write_text("table Empty {} root_type Empty;")
    assert (
        main(["fuzz", "-s", "empty.fbs", "--corpus", "out", "--only", "valid", "--count", "999"])
        == 0
    )
    assert "of 999 buffers: no new ones turn up" in capsys.readouterr().err


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_planted_bug_is_found_and_shrunk(capsys, jobs):
    reader = [*PYTHON, str(EXAMPLE / "reader.py")]
    assert main(["fuzz", *ORDER, "--only", "valid", "--jobs", jobs, "--", *reader]) == 1
    assert "status 3 on a valid buffer of 12 bytes: failure.bin" in capsys.readouterr().out
    assert Path("failure.bin").read_bytes().hex(" ", 4) == "04000000 fcffffff 04000400"


def test_the_mended_reader_passes(capsys):
    source = (EXAMPLE / "reader.py").read_text()
    Path("mended.py").write_text(
        source.replace('read(data, "<I", table)', 'read(data, "<i", table)')
    )
    flags = ["--refusal-status", "3", "--count", "40"]
    assert main(["fuzz", *ORDER, *flags, "--", *PYTHON, "mended.py"]) == 0
    summary = (
        r"The reader accepted (\d+) of \1 valid buffers \(100%\) and \d+ of (\d+) damaged .*none.\n"
    )
    assert sum(map(int, re.fullmatch(summary, capsys.readouterr().out).groups())) == 40
    assert os.listdir() == ["mended.py"]


def test_the_example_finds_it_in_process():
    done = _python("-m", "examples.fuzzing.find_bug")
    assert done.returncode == 1
    assert r"buffer=b'\x04\x00\x00\x00\xfc\xff\xff\xff\x04\x00\x04\x00'" in done.stderr


def test_a_crash_on_a_named_file_is_reported_with_its_output_as_text(capsys, monkeypatch):
    # A preloaded sanitizer would catch the signal.
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    script = r'test -s "$0" && printf "\033[31mboom" && kill -SEGV $$'
    flags = ["--only", "damaged", "-o", "crash.bin", "--time-limit", "1"]
    assert main(["fuzz", *ORDER, *flags, "--", "sh", "-c", script, "@@"]) == 1
    printed = capsys.readouterr().out
    assert "killed by signal 11" in printed
    assert "Damage: " in printed
    assert "boom" in printed
    assert "\033" not in printed
    assert Path("crash.bin").read_bytes()


def test_a_hang_is_a_failure_and_leaves_no_process(capsys):
    flags = ["--timeout", "0.2", "--only", "valid"]
    script = "(sleep 0.6; touch survivor) & wait"
    assert main(["fuzz", *ORDER, *flags, "--", "sh", "-c", script]) == 1
    assert "did not finish in 0.2 seconds" in capsys.readouterr().out
    time.sleep(0.8)
    assert os.listdir() == ["failure.bin"]


def test_the_time_limit_ends_a_search(capsys):
    assert main(["fuzz", *ORDER, "--time-limit", "0.5", "--", "true"]) == 0
    assert "failed on none" in capsys.readouterr().out


def test_a_likely_refusal_gets_a_hint(capsys):
    assert main(["fuzz", *ORDER, "--only", "damaged", "--time-limit", "1", "--", "false"]) == 1
    assert "pass --refusal-status 1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give either --corpus"),
        (["--corpus", "x", "--", "true"], "give either --corpus"),
        (["--", "./missing"], "./missing: No such file"),
        (["-o", "no/such.bin", "--", "true"], "cannot save a failure"),
        (["--path", "items", "--", "true"], "--path needs --from"),
        (["--timeout", "nan", "--", "true"], "expected a number of seconds"),
    ],
)
def test_mistakes_get_a_short_message(capsys, flags, message):
    assert main(["fuzz", *ORDER, *flags]) == 2
    assert message in capsys.readouterr().err


def test_a_schema_without_values_gets_a_short_message(capsys):
    Path("loop.fbs").write_text("table Loop { next: Loop (required); } root_type Loop;")
    assert main(["fuzz", "--schema", "loop.fbs", "--corpus", "out"]) == 2
    assert "Loop has no finite value" in capsys.readouterr().err
