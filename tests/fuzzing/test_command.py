"""`reflectfb fuzz --from`, against the C++ runtime of the example and against shell scripts."""

import functools
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

import reflectfb as fb
from examples.fuzzing import build
from reflectfb._cli import main

from ..cli.processes import posix_only, start
from ..support import flatc
from ..support.outside import program

pytestmark = [pytest.mark.one_engine, posix_only]

FUZZ = ["fuzz", "-s", str(build.SCHEMA), "--from", "seed.bin"]


@pytest.fixture(autouse=True)
def _beside_a_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    Path("seed.bin").write_bytes(build.seed())


def script(text):
    return ["--", "sh", "-c", text, "@@"]


def test_failures_are_grouped_and_their_commands_reproduce_them(capsys, tmp_path):
    flatc.executable(), program("g++")
    build.build(tmp_path, "runtime")
    flags = ["--refusal-status", "3", "--count", "400", "--path", "operators"]
    assert main([*FUZZ, *flags, "--", "./runtime", "@@"]) == 1
    printed = capsys.readouterr().out
    groups = re.findall(r"signal 6 .*\n  \| (.*)\n  \$ reflectfb (.*)\n  \$ (.*)", printed)
    assert len({fault for fault, _, _ in groups}) >= 3
    assert re.search(rf"accepted \d+ of 400 valid .*, in {len(groups)} groups", printed)
    assert "alike" in printed
    for fault, edit, reader in groups:
        arguments = shlex.split(edit)
        assert arguments.count("--set") + arguments.count("--delete") == 1
        saved = Path(arguments[-1]).read_bytes()
        os.remove(arguments[-1])
        assert main(arguments) == 0
        assert Path(arguments[-1]).read_bytes() == saved
        assert fault in subprocess.run(reader, shell=True, capture_output=True, text=True).stderr
    for path in Path().glob("failure*"):
        path.unlink()
    assert main([*FUZZ, *flags, "--jobs", "3", "--", "./runtime", "@@"]) == 1
    assert capsys.readouterr().out == printed


def test_the_share_that_is_accepted_is_reported(capsys):
    counting = script("echo >> runs; test $(($(wc -l < runs) % 4)) = 0 || exit 3")
    assert main([*FUZZ, "--count", "20", "--refusal-status", "3", *counting]) == 0
    summary = "The reader accepted 5 of 20 valid buffers (25%), and failed on none.\n"
    assert capsys.readouterr().out == summary


def test_a_seed_that_fails_by_itself_is_one_group_and_no_file_is_replaced(capsys):
    Path("failure.bin").write_text("earlier")
    assert main([*FUZZ, "--count", "10", "--", "false"]) == 1
    printed = capsys.readouterr().out
    assert "status 1 on seed.bin, unchanged: failure-1.bin (10 alike)" in printed
    assert "$ false < failure-1.bin" in printed
    assert Path("failure.bin").read_text() == "earlier"


def test_jobs_run_at_once():
    meeting = script("touch run$$; while [ $(ls run* | wc -l) -lt 3 ]; do sleep 0.01; done")
    assert main([*FUZZ, "--count", "3", "--jobs", "3", *meeting]) == 0


def test_a_corpus_of_mutants_and_one_of_damaged_seeds(capsys):
    assert main([*FUZZ, "--corpus", "good", "--count", "15"]) == 0
    assert capsys.readouterr().out.count(".bin: reflectfb edit -s ") == 15
    assert main([*FUZZ, "--corpus", "bad", "--count", "15", "--only", "damaged"]) == 0
    good, bad = (
        [main(["verify", *FUZZ[1:3], str(path)]) for path in Path(folder).iterdir()]
        for folder in ("good", "bad")
    )
    assert (good, len(bad), bad.count(1) > 7) == ([0] * 15, 15, True)


def test_an_interruption_keeps_the_failures_and_ends_the_readers():
    hanging = 'cmp -s "$0" seed.bin && exit; mkdir failed && exit 9; sleep 60 & echo $! > pid; wait'
    # A shell's background job ignores SIGINT, and its children would too.
    heeding = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start(*FUZZ, "--timeout", "60", *script(hanging), preexec_fn=heeding) as process:
        while not (Path("pid").exists() and Path("pid").read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=30)[0].decode()
    assert process.returncode == 130
    assert "exited with status 9" in printed
    assert fb.decode(build.Network, Path("failure.bin").read_bytes())
    state = subprocess.run(
        ["cat", f"/proc/{int(Path('pid').read_text())}/stat"], capture_output=True
    )
    assert b") S " not in state.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["missing.bin"], "missing.bin: No such file"),
        ([str(build.SCHEMA)], "network.fbs: "),
        (["--path", "tensorz"], "has no field 'tensorz'"),
        (["--path", "tensors["], "cannot read '['"),
        (["--path", "tensors", "--only", "damaged"], "edits none"),
        (["-o", "seed.bin"], "is an input"),
    ],
)
def test_mistakes_get_a_short_message(capsys, flags, message):
    assert main([*FUZZ, *flags, "--", "true"]) == 2
    assert message in capsys.readouterr().err
