"""Files as sources and targets. A save that fails leaves the target as it was."""

import concurrent.futures
import contextlib
import copy
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc

import pytest

import reflectfb as fb

SCHEMA = "table T { name: string; data: [ubyte]; } root_type T;"
T = fb.parse_schema(SCHEMA).root
LARGE = 33 * 2**20

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def stored(path, size=10_000):
    path.write_bytes(fb.encode(T(name="old", data=b"\7" * size)))
    return path


@posix_only
@pytest.mark.parametrize("copies", [True, False])
def test_the_source_can_be_replaced_again_and_again(copies, tmp_path):
    document = fb.Document(T, str(path := stored(tmp_path / "a.bin")), copy=copies)
    for name in ("a longer name", "x"):
        document.root.name = name
        document.save(path)
        assert fb.decode(T, path.read_bytes()) == T(name=name, data=b"\7" * 10_000)
    assert bytes(document) == path.read_bytes()
    assert os.listdir(tmp_path) == ["a.bin"]


def test_a_file_is_written_at_its_position(tmp_path):
    document = fb.Document(T, stored(tmp_path / "a.bin"))
    document.root.name = "new"
    (file := io.BytesIO()).write(b"before")
    document.save(file)
    assert file.getvalue() == b"before" + bytes(document)


@pytest.mark.one_engine
@pytest.mark.parametrize("size", [10_000, LARGE])
def test_the_source_may_be_opened_for_writing_and_saved_again(size, tmp_path):
    document = fb.Document(T, path := stored(tmp_path / "a.bin", size))
    document.root.name = "a longer name"
    with path.open("wb") as file:
        document.save(file)
    assert fb.decode(T, path.read_bytes()) == T(name="a longer name", data=b"\7" * size)
    document.root.name = "again"
    document.save(path)
    assert fb.decode(T, path.read_bytes()).name == "again"


@pytest.mark.parametrize("size", [20, 10_000, 2**21])
def test_types_do_not_depend_on_sizes(size):
    source = bytearray(fb.encode(T(data=b"ab" * size)) + b"tail" * size)
    document, borrowing = fb.Document(T, source), fb.Document(T, bytes(source), copy=False)
    source.clear()
    assert type(document.root.data) is type(document.tail) is bytes
    assert type(borrowing.root.data) is type(borrowing.tail) is memoryview
    assert copy.deepcopy(document.root) == pickle.loads(pickle.dumps(document.root))
    assert bytes(document) == bytes(borrowing)


@posix_only
@pytest.mark.parametrize("change", ["replaced", "rewritten", "through a link"])
def test_a_save_does_not_undo_that_of_another_program(change, tmp_path):
    (link := tmp_path / "link.bin").symlink_to(path := stored(tmp_path / "a.bin"))
    document, theirs = fb.Document(T, path), fb.Document(T, path)
    document.root.name, theirs.root.name = "our", "its"
    if change == "replaced":
        theirs.save(path)
    else:
        before = path.stat()
        path.write_bytes(bytes(theirs))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(fb.Error, match="has changed since it was read") as caught:
        document.save(link if change == "through a link" else path)
    assert (caught.value.code, path.read_bytes()) == ("source_changed", bytes(theirs))
    assert sorted(os.listdir(tmp_path)) == ["a.bin", "link.bin"]
    document.save(tmp_path / "other.bin")


@posix_only
@pytest.mark.one_engine
def test_of_several_saves_at_once_only_one_succeeds(tmp_path):
    def save(document):
        barrier.wait()
        with contextlib.suppress(fb.Error):
            document.save(path)
            return document.root.name

    for _ in range(5):
        path, barrier = stored(tmp_path / "a.bin"), threading.Barrier(4)
        documents = [fb.Document(T, path) for _ in range(4)]
        for document, name in zip(documents, "abcd", strict=True):
            document.root.name = name
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            saved = list(filter(None, pool.map(save, documents)))
        assert saved == [fb.decode(T, path.read_bytes()).name]


@posix_only
@pytest.mark.one_engine
def test_a_mapped_source_is_not_overwritten_or_read_once_it_has_changed(tmp_path):
    document = fb.Document(T, path := stored(tmp_path / "a.bin"), copy=False)
    document.root.name = "a longer name"
    with path.open("r+b") as file, pytest.raises(fb.Error, match=r"give save\(\) the path"):
        document.save(file)
    assert fb.decode(T, path.read_bytes()).name == "old"
    path.write_bytes(bytes(20_000))
    with pytest.raises(fb.Error, match="is written to while a document with copy=False maps it"):
        bytes(document)


@posix_only
@pytest.mark.parametrize("name", ["a.bin", "renamed.bin"])
def test_a_mapped_file_that_was_opened_for_writing_gives_an_error_and_no_signal(name, tmp_path):
    document = fb.Document(T, path := stored(tmp_path / "a.bin"), copy=False)
    with path.rename(tmp_path / name).open("wb") as file:
        for use in (
            lambda: document.save(file),
            lambda: file.write(bytes(document)),
            lambda: document.header,
            lambda: document.tail,
            lambda: document.outside,
        ):
            with pytest.raises(fb.Error, match=r"was cut short .* give save\(\) the path"):
                use()


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_document_says_how_to_get_a_copy(copied):
    with pytest.raises(TypeError, match=r"cannot be copied or pickled; .* bytes\(document\)"):
        copied(fb.Document(T, fb.encode(T())))


@pytest.mark.one_engine
def test_mapped_weights_are_not_copied_in_memory(tmp_path):
    path = stored(tmp_path / "a.bin", LARGE)
    fb.Document(T, fb.encode(T()))
    tracemalloc.start()
    try:
        document = fb.Document(T, path, copy=False)
        document.root.name = "a longer name"
        document.save(tmp_path / "b.bin")
        assert tracemalloc.get_traced_memory()[1] < LARGE // 20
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
