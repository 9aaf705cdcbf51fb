"""Replacing a file happens in one step or not at all, and keeps who may use it."""

import os
import signal
import stat
from pathlib import Path

import pytest

from reflectfb._files import replacing

from .processes import finish, linux_only, posix_only, start

pytestmark = pytest.mark.one_engine

HALF_WRITTEN = """
import time
from reflectfb import _files
from reflectfb._cli import process

def write():
    with _files.replacing("target") as file:
        file.write(bytes(100_000))
        print(flush=True)
        # Python would miss a signal that came just before one long wait.
        for _ in range(6000):
            time.sleep(0.01)
"""


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("target").write_text("old")
    return Path("target")


def replace(path):
    with replacing(path) as file:
        file.write(b"new")


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_success_leaves_only_the_new_file(target):
    replace(target)
    replace("fresh")
    assert contents() == {"target": "new", "fresh": "new"}
    assert Path("fresh").stat().st_mode == target.stat().st_mode


def test_failure_leaves_only_the_old_file(target):
    with pytest.raises(KeyboardInterrupt), replacing(target) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert contents() == {"target": "old"}


def test_errors_name_the_path_that_was_given(target):
    with pytest.raises(FileNotFoundError) as caught:
        replace("absent/file")
    assert caught.value.filename == "absent/file"
    with pytest.raises(FileNotFoundError) as caught, replacing(target):
        Path("input").read_bytes()
    assert caught.value.filename == "input"


@posix_only
def test_the_owner_and_the_mode_are_kept(target):
    if os.geteuid() == 0:
        os.chown(target, 1234, 5678)
    target.chmod(0o2750)
    before = target.stat()
    replace(target)
    after = target.stat()
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)
    assert after.st_mode == before.st_mode


@linux_only
def test_extended_attributes_are_kept(target):
    try:
        os.setxattr(target, "user.origin", b"camera")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    replace(target)
    assert os.getxattr(target, "user.origin") == b"camera"


@posix_only
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace(pipe)
        assert reader.read() == b"new"
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@posix_only
def test_an_open_descriptor_goes_on_where_it_is(target):
    with target.open("ab") as log:
        replace(f"/dev/fd/{log.fileno()}")
    assert contents() == {"target": "oldnew"}


@posix_only
def test_running_out_of_space_leaves_only_the_old_file(write):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    write("target", "old")
    _, errors = finish(python=("-Bc", f"{HALF_WRITTEN}\n{limit}\nwrite()"))
    assert b"File too large: 'target'" in errors
    assert sorted(os.listdir()) == ["target", "zoo.fbs"]
    assert Path("target").read_text() == "old"


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_the_old_file(write, name):
    write("target", "old")
    # Under nohup the child would inherit an ignored SIGHUP.
    heeding = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    program = f"{heeding}\n{HALF_WRITTEN}with process.unwinding_on_termination(): write()"
    with start(python=("-c", program)) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[name])
        assert process.wait() == -signal.Signals[name]
    assert Path("target").read_text() == "old"
    assert name == "SIGKILL" or sorted(os.listdir()) == ["target", "zoo.fbs"]
