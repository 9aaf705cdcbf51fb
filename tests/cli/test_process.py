"""What all commands share: help, failures, pipes, signals and the terminal."""

import contextlib
import errno
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

import reflectfb as fb
from reflectfb._cli import entry, verify
from reflectfb._cli import process as process_module

from ..support import sample
from ..support.outside import PROJECT
from .processes import finish, linux_only, posix_only, start
from .samples import OLD, ZOO, is_inert, newer_buffer

pytestmark = pytest.mark.one_engine

# Its validator waits for the test, so the command is at work for as long as the test needs.
WAITING = """
import signal
import sys
import reflectfb as fb

# A shell starts background jobs with this signal ignored, and so perhaps the tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

@fb.table
class Waiting:
    n: int = fb.field(default=0, validator=lambda *_: sys.stdin.read())
"""


@contextlib.contextmanager
def on_terminal(*arguments, stream):
    """The process, and a function that reads the terminal until a text shows."""
    ours, theirs = os.openpty()

    def read_until(text):
        shown = b""
        while text not in shown:
            shown += os.read(ours, 1024) or pytest.fail(f"only {shown} was shown")
        return shown

    with start(*arguments, **{stream: theirs}) as process:
        os.close(theirs)
        yield process, read_until
    os.close(ours)


@pytest.mark.parametrize("command", entry._COMMANDS)
def test_help_has_examples_that_parse(cli, command):
    done = cli(command, "--help")
    assert (done.status, done.err) == (0, "")
    examples = re.findall(rf"reflectfb ({command} [^>\n]*)", done.out.split("example:")[1])
    assert examples
    for example in examples:
        assert entry._parser(command).parse_args(shlex.split(example)).run
    assert command in cli("--help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "turn JSON into a buffer"),
        (("dmup",), "invalid choice"),
        (("verify", "x"), "--schema"),
        (("encode", "x"), "--schema"),
        (("dump", "x", "--root", "Animal"), "--root needs --schema"),
        (("dump", *ZOO, "x", "--size"), "unrecognized"),
        (("dump", *ZOO, "x", "--max-depth", "0"), "above 0"),
        (("dump", *ZOO, "x", "--max-depth", "9" * 12), "--max-depth: the most is"),
        (("dump", *ZOO, "x", "--identifier", "ABC"), "exactly 4 bytes"),
    ],
)
def test_wrong_usage(cli, arguments, message):
    assert message in cli(*arguments).error


@pytest.mark.parametrize("command", ["dump", "encode", "inspect", "diff"])
@pytest.mark.parametrize("name", ["empty", "text", "folder", "gone\x1b[2J"])
def test_a_bad_file_gives_a_short_message(cli, otter, write, command, name):
    write("empty", "")
    write("text", "hello, not a flatbuffer")
    os.mkdir("folder")
    message = cli(command, *ZOO, name, *[otter] * (command == "diff")).error
    assert message.startswith(f"reflectfb: error: {name[:4]}")
    assert is_inert(message)
    assert len(message.splitlines()) <= 3


@posix_only
@pytest.mark.parametrize("command", ["dump", "verify", "inspect"])
def test_a_closed_pipe_ends_it_quietly(cli, command):
    with start(command, *ZOO, "-") as process:
        process.stdout.close()
        process.stdin.write(fb.encode(sample.Animal(name="x", photo=bytes(100_000))))
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix_only
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_progress_shows_on_a_terminal_and_is_erased(write, is_interrupted):
    source = ("-s", write("waiting.py", WAITING) + ":Waiting", write("in.json", "{}"))
    with on_terminal("encode", *source, "-o", "out", stream="stderr") as (process, read_until):
        shown = read_until(b"Reading in.json")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
        else:
            process.stdin.close()
        assert process.wait() == (130 if is_interrupted else 0)
        with contextlib.suppress(OSError, pytest.fail.Exception):
            while True:
                shown += read_until(b"\x1b[K")
    assert shown.endswith(b"\r\x1b[K")
    assert b"\n" not in shown
    assert os.path.exists("out") != is_interrupted


@posix_only
@pytest.mark.parametrize(
    "arguments", [("convert", "zoo.fbs", "--to", "bfbs"), ("inspect", *ZOO, "x", "--html")]
)
def test_binary_output_and_pages_are_kept_off_the_terminal(cli, arguments):
    with on_terminal(*arguments, stream="stdout") as (process, _):
        assert b"name a file with -o" in process.stderr.read()
        assert process.wait() == 2


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("command", ["dump", "verify", "inspect"])
def test_a_stream_may_be_closed_from_the_start(cli, otter, monkeypatch, stream, command):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert cli(command, *ZOO, otter).status == 0
        getattr(sys, stream).close()


@pytest.mark.parametrize("name", ["", "absent/"])
def test_an_output_must_name_a_file(cli, otter, name):
    assert "directory" in cli("dump", *ZOO, otter, "-o", name).error
    assert not os.path.exists("absent")


def test_version(cli, monkeypatch):
    monkeypatch.setattr(fb, "__version__", "7.8")
    assert cli("--version") == (0, f"reflectfb 7.8 ({fb.ENGINE} engine)\n".encode(), "")


def test_dump_imports_only_what_it_needs(otter):
    script = "import sys; from reflectfb._cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "dump", *ZOO, otter, "-o", "out.json"]
    environment = os.environ | {"PYTHONPATH": str(PROJECT)}
    modules = subprocess.check_output(command, env=environment, text=True).split()
    assert "reflectfb._cli.dump" in modules
    parts = ("_type_tables.layouts", "_inference.guessing", "_inspect.byte_map")
    unneeded = {"numpy", "hypothesis", "pyarrow", *(f"reflectfb.{part}" for part in parts)}
    assert unneeded.intersection(modules) == set()


@linux_only
@pytest.mark.parametrize(
    ("arguments", "status"),
    [(("dump", "absent.bin"), 2), (("dump", "--wrong"), 2), (("diff", "new.bin", "new.bin"), 0)],
)
def test_a_full_standard_error_does_not_change_the_status(write, arguments, status):
    write("new.bin", newer_buffer() + b"tail")
    with open("/dev/full", "wb") as full:
        assert finish(*arguments, "-s", write("old.fbs", OLD), stderr=full)[0] == status


@linux_only
@pytest.mark.parametrize("command", ["dump", "verify"])
def test_a_full_standard_output_is_a_failure(otter, command):
    with open("/dev/full", "wb") as full:
        status, errors = finish(command, *ZOO, otter, stdout=full)
    assert (status, errors) == (2, b"reflectfb: error: No space left on device\n")


@posix_only
def test_so_is_a_short_write_to_an_unbuffered_output(write):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    python = ("-Buc", f"{limit}; import reflectfb._cli as cli; exit(cli.main())")
    text = write("in.json", f"{{name: '{'x' * 99}'}}")
    with open("out.bin", "wb") as out:
        status, errors = finish("encode", *ZOO, text, python=python, stdout=out)
    assert (status, errors) == (2, b"reflectfb: error: File too large\n")


def raising(error):
    def run(_):
        raise error

    return run


def test_an_unexpected_exception_is_a_failure_and_not_a_finding(cli, otter, monkeypatch):
    monkeypatch.setattr(verify, "run", raising(KeyError("surprise")))
    assert "KeyError: 'surprise'" in cli("verify", *ZOO, otter).error


def test_windows_reports_a_closed_pipe_as_an_invalid_argument(cli, otter, monkeypatch):
    monkeypatch.setattr(process_module, "IS_WINDOWS", True)
    monkeypatch.setattr(verify, "run", raising(OSError(errno.EINVAL, "Invalid argument")))
    assert cli("verify", *ZOO, otter) == (141, b"", "")
    monkeypatch.setattr(verify, "run", raising(OSError(errno.EINVAL, "Invalid argument", "a|b")))
    assert "a|b: Invalid argument" in cli("verify", *ZOO, otter).error


@posix_only
def test_natural_utf8_cannot_steer_a_terminal(write):
    name = write("in.bin", fb.encode(sample.Animal(name="ö\x9b\u202e.")))
    with on_terminal("dump", *ZOO, name, "--natural-utf8", stream="stdout") as (_, read_until):
        assert "ö\\u009b\\u202e.".encode() in read_until(b'."')


@pytest.mark.parametrize("command", entry._COMMANDS)
def test_the_reference_covers_every_flag(cli, command):
    page = (PROJECT / "docs/reference/command-line.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"^  (?:-\w(?: \w+)?, )?(--[\w-]+)", cli(command, "--help").out, re.M))
    assert f"\n## {command}\n" in page
    assert len(flags) > 2
    assert flags - set(re.findall(r"--[\w-]+", page)) == set()
