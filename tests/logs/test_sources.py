"""Logs in open files, in lists, compressed, behind URLs, and in files that change."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import sys
import tracemalloc
import uuid

import pytest

import reflectfb as fb

from ..support.outside import library
from .crashes import Frame, encoded
from .records import Tick, records, ticks

pytestmark = pytest.mark.one_engine

VALUES = ticks(300)
DATA = encoded(VALUES)
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "lz4": lambda data: library("lz4.frame").compress(data),
    "zst": lambda data: library("zstandard").compress(data),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("reflectfb._logs.sources.LogSource.block_size", 5000)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ticks.bin").write_bytes(DATA)
    return tmp_path / "ticks.bin"


@pytest.fixture
def memory():
    """Stores bytes in fsspec's memory, and gives their URL."""
    system, folder = library("fsspec").filesystem("memory"), uuid.uuid4().hex
    system.mkdir(folder)
    yield lambda name, data: system.pipe(f"/{folder}/{name}", data) or f"memory://{folder}/{name}"
    system.rm(folder, recursive=True)


def assert_reads_as(log, values):
    assert (list(log), len(log), bool(log)) == (values, len(values), True)
    assert [log[index] for index in (200, 3, -1)] == [values[200], values[3], values[-1]]
    for key in (slice(95, 205), slice(-3, None), slice(250, 90, -50)):
        assert list(log[key]) == values[key]
    parts = [pickle.loads(pickle.dumps(part)) for part in log.split(4)]
    assert [value for part in parts for value in part] == values
    assert max(map(len, parts)) < len(values) / 3


def test_a_seekable_file(path):
    with path.open("rb") as file, gzip.open(io.BytesIO(gzip.compress(DATA))) as zipped:
        file.seek(9)
        for source in (file, io.BytesIO(DATA), zipped):
            assert_reads_as(fb.Log(Tick, source), VALUES)
        assert file.tell() == 9


def test_what_is_no_source(path):
    with path.open() as text:
        for source in (text, 7, iter([DATA])):
            with pytest.raises(TypeError, match="a seekable binary file"):
                fb.Log(Tick, source)
    with pytest.raises(FileNotFoundError):
        fb.Log(Tick, [path, path.with_name("none")])


def test_a_list_is_one_log_and_its_errors_name_the_file(path):
    path.write_bytes(encoded(VALUES[:100]))
    rest = [b"", encoded(VALUES[100:200]), io.BytesIO(encoded(VALUES[200:]))]
    assert_reads_as(fb.Log(Tick, [path, *rest]), VALUES)
    assert (list(fb.Log(Tick, [])), len(fb.Log(Tick, []))) == ([], 0)
    path.write_bytes(encoded(VALUES[:100])[:-1])
    errors = []
    assert list(fb.Log(Tick, [path, *rest], on_error=errors.append)) == VALUES[:99] + VALUES[100:]
    assert f"in {path}, in record 99, " in str(errors[0])


@pytest.mark.skipif(sys.platform != "linux", reason="counts the entries of /proc")
def test_a_list_keeps_no_file_open(path):
    before = len(os.listdir("/proc/self/fd"))
    log = fb.Log(Tick, [path] * 20)
    assert log[-1] == VALUES[-1] and len(os.listdir("/proc/self/fd")) <= before


def test_urls(path, memory):
    for url in (path.as_uri(), memory("a[1].bin", DATA), memory("a.gz", gzip.compress(DATA))):
        assert_reads_as(fb.Log(Tick, url), VALUES)
    with pytest.raises(FileNotFoundError):
        fb.Log(Tick, path.as_uri() + ".none")


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file(path, suffix):
    library("fsspec")
    compress, path = COMPRESSORS[suffix], path.with_suffix(f".{suffix}")
    path.write_bytes(compress(DATA[:777]) + compress(DATA[777:]))
    assert_reads_as(fb.Log(Tick, path), VALUES)
    path.write_bytes(compress(DATA + DATA[:21] + DATA))
    assert list(fb.Log(Tick, path, on_error=id)) == VALUES * 2


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("kept", [0.2, 0.9])
def test_a_compressed_file_that_is_cut_gives_what_it_has_and_an_error(path, suffix, kept):
    library("fsspec")
    packed, path, errors = COMPRESSORS[suffix](DATA), path.with_suffix(f".{suffix}"), []
    path.write_bytes(packed + packed[: int(len(packed) * kept)])
    values = list(fb.Log(Tick, path, on_error=errors.append))
    assert len(values) >= 300 and values == (VALUES * 2)[: len(values)]
    assert [error.code for error in errors] == ["truncated"]


def test_without_fsspec_the_error_says_what_to_install(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"reflectfb\[fsspec\]"):
        fb.Log(Tick, path.as_uri())


@pytest.mark.parametrize("new", [b"", DATA[:6000], encoded(VALUES[::-1] * 2)], ids=len)
def test_truncating_a_file_under_its_reader_is_an_error(path, new):
    values, read = iter(fb.Log(Tick, path)), []
    read.append(next(values))
    path.write_bytes(new)
    with pytest.raises(fb.DecodeError, match="was replaced or shortened") as caught:
        read.extend(values)
    assert read == VALUES[: len(read)] and caught.value.code == "source_changed"


def test_truncation_is_an_error_wherever_the_block_that_was_read_ends(path):
    for length in range(0, 400, 4):
        written = [Tick(1, "x" * length), *VALUES]
        path.write_bytes(encoded(written))
        values = iter(fb.Log(Tick, path))
        read = [next(values)]
        path.write_bytes(b"")
        with pytest.raises(fb.DecodeError, match="was replaced or shortened"):
            read.extend(values)
        assert read == written[: len(read)]


@pytest.mark.skipif(os.name != "posix", reason="Windows does not rename an open file")
def test_a_log_has_the_records_that_its_file_had(path):
    log = fb.Log(Tick, path)
    with path.open("ab") as file:
        file.write(DATA)
    path.rename(path.with_suffix(".1"))
    assert list(log) == VALUES


def test_a_file_that_was_written_anew_with_the_same_size_is_noticed(path):
    pickled, changed = pickle.dumps(fb.Log(Tick, path)), records(VALUES)
    changed[150] = encoded([Tick(-1, VALUES[150].text)])
    path.write_bytes(b"".join(changed))
    os.utime(path, (1, 1))
    with pytest.raises(fb.DecodeError, match="was replaced"):
        list(pickle.loads(pickled))


@pytest.mark.parametrize("size", [10, 100_000])
def test_a_record_keeps_its_unknown_fields_and_no_other_bytes(path, size, monkeypatch):
    @fb.table
    class Older:
        number: fb.int32 = 0

    def from_a_file():
        with path.open("rb") as file:
            yield from fb.iter_decode(Older, file)

    monkeypatch.setattr("reflectfb._logs.window._FIRST_BLOCK_SIZE", 1 << 22)
    value = Frame(number=1, payload=bytes(size))
    path.write_bytes(encoded([value] * 3 + [Frame(payload=bytes(1 << 20))]))
    log = fb.Log(Older, path)
    for read in (log.__iter__, log.views().__iter__, from_a_file):
        first = next(read())
        assert fb.is_view(first) or fb.decode(Frame, fb.encode(first)) == value
        tracemalloc.start()
        try:
            first = next(read())
            assert tracemalloc.get_traced_memory()[0] < size + 50_000
        finally:
            tracemalloc.stop()
