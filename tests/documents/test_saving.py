"""Files as sources and targets. A save that fails leaves the target as it was."""

import io
import os
import signal
import subprocess
import sys
import tracemalloc

import pytest

import reflectfb as fb

SCHEMA = "table T { name: string; data: [ubyte]; } root_type T;"
T = fb.parse_schema(SCHEMA).root
MAPPED = 33 * 2**20

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def stored(path, size=10_000):
    path.write_bytes(fb.encode(T(name="old", data=b"\7" * size)))
    return path


@posix_only
@pytest.mark.parametrize("size", [10_000, MAPPED])
def test_the_source_can_be_replaced_again_and_again(size, tmp_path):
    document = fb.Document(T, str(path := stored(tmp_path / "a.bin", size)))
    for name in ("a longer name", "x"):
        document.root.name = name
        document.save(path)
        assert fb.decode(T, path.read_bytes()) == T(name=name, data=b"\7" * size)
    assert bytes(document) == path.read_bytes()
    assert os.listdir(tmp_path) == ["a.bin"]


def test_a_file_is_written_at_its_position(tmp_path):
    document = fb.Document(T, stored(tmp_path / "a.bin"))
    document.root.name = "new"
    (file := io.BytesIO()).write(b"before")
    document.save(file)
    assert file.getvalue() == b"before" + bytes(document)


def test_a_small_source_may_be_opened_for_writing(tmp_path):
    document = fb.Document(T, path := stored(tmp_path / "a.bin"))
    document.root.name = "a longer name"
    with path.open("wb") as file:
        document.save(file)
    assert fb.decode(T, path.read_bytes()) == T(name="a longer name", data=b"\7" * 10_000)


@posix_only
@pytest.mark.one_engine
def test_a_mapped_source_is_not_overwritten_or_read_once_it_has_changed(tmp_path):
    document = fb.Document(T, path := stored(tmp_path / "a.bin", MAPPED))
    document.root.name = "a longer name"
    with path.open("r+b") as file, pytest.raises(fb.Error, match=r"give save\(\) the path"):
        document.save(file)
    assert fb.decode(T, path.read_bytes()).name == "old"
    path.write_bytes(b"")
    with pytest.raises(fb.Error, match="is written to while a document still reads from it"):
        bytes(document)


@pytest.mark.one_engine
def test_weights_are_not_copied_in_memory(tmp_path):
    path = stored(tmp_path / "a.bin", MAPPED)
    fb.Document(T, fb.encode(T()))
    tracemalloc.start()
    try:
        document = fb.Document(T, path)
        document.root.name = "a longer name"
        document.save(tmp_path / "b.bin")
        assert tracemalloc.get_traced_memory()[1] < MAPPED // 20
    finally:
        tracemalloc.stop()


def test_a_bad_value_leaves_the_target(tmp_path):
    before = (path := stored(tmp_path / "a.bin")).read_bytes()
    document = fb.Document(T, path)
    document.root.name = 5
    with pytest.raises(fb.EncodeError):
        document.save(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["a.bin"])


_PAST_THE_LIMIT = """
import resource, signal, sys
import reflectfb as fb
document = fb.Document(fb.parse_schema(sys.argv[1]).root, sys.argv[2])
document.root.name = "a longer name"
bytes(document)
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
document.save(sys.argv[2])
"""


@posix_only
@pytest.mark.one_engine
@pytest.mark.parametrize("handler", ["SIG_IGN", "SIG_DFL"], ids=["no room", "killed"])
def test_a_save_that_stops_halfway_leaves_the_source(handler, tmp_path):
    before = (path := stored(tmp_path / "a.bin")).read_bytes()
    command = [sys.executable, "-c", _PAST_THE_LIMIT, SCHEMA, path, handler]
    done = subprocess.run(command, capture_output=True, text=True)
    if handler == "SIG_IGN":
        assert "File too large" in done.stderr
    else:
        assert done.returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before
