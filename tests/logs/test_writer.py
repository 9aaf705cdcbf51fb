import concurrent.futures
import errno
import gc
import os
import random
import signal
import subprocess
import sys
import time
import warnings

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import PROJECT, library
from .crashes import Frame, Reading, encoded, made
from .records import Tick, records, starts, ticks, with_bad_text

VALUES = ticks(20)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ticks.bin"


def test_the_file_is_plain_records_that_flatc_reads(path):
    with fb.LogWriter(Tick, path) as writer:
        writer.append(VALUES[7])
    schema = 'table Tick { number: int; text: string; } root_type Tick; file_identifier "TICK";'
    assert '"xxxxxxx"' in str(flatc.to_text(schema, path.read_bytes(), "--size-prefixed"))
    with fb.LogWriter(Tick, str(path), sync=True) as writer:
        writer.extend(iter(VALUES))
        writer.append(fb.view(Tick, fb.encode(VALUES[3])))
    assert path.read_bytes() == encoded([VALUES[7], *VALUES, VALUES[3]])


def test_flush_and_sync(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
    for sync in (False, True):
        path.unlink(missing_ok=True)
        with fb.LogWriter(Tick, path, sync=sync) as writer:
            writer.append(VALUES[1])
            writer.flush()
            assert list(fb.Log(Tick, path)) == [VALUES[1]]
            assert synced[-1:] == ([encoded([VALUES[1]])] if sync else [])


@pytest.mark.parametrize("size_prefixed", [False, True])
def test_extend_takes_what_to_buffers_gives(path, size_prefixed):
    arrow, values = library("reflectfb.arrow"), made(Reading, 30, 0)
    buffers = arrow.to_buffers(
        Reading, arrow.to_table(Reading, values), size_prefixed=size_prefixed
    )
    with fb.LogWriter(Reading, path) as writer:
        writer.extend(buffers[5:20])
    assert path.read_bytes() == encoded(values[5:20])


def test_what_is_no_record_of_the_class_is_refused(path):
    with fb.LogWriter(Tick, path) as writer:
        with pytest.raises(fb.EncodeError, match="expected Tick, got Reading"):
            writer.append(Reading())
        with pytest.raises(fb.EncodeError, match=r"\$\.number"):
            writer.append(Tick(2**40))
        with pytest.raises(fb.DecodeError, match="in buffer 1, "):
            writer.extend([encoded(VALUES[:1]), with_bad_text(encoded(VALUES[1:2]))[0]])
    assert path.read_bytes() == encoded(VALUES[:1])


def test_a_closed_writer_refuses_and_a_forgotten_one_flushes(path):
    writer = fb.LogWriter(Tick, path)
    writer.close()
    writer.close()
    for call in (lambda: writer.append(VALUES[0]), writer.flush, lambda: writer.extend(VALUES)):
        with pytest.raises(ValueError, match="closed"):
            call()
    fb.LogWriter(Tick, path).append(VALUES[2])
    gc.collect()
    assert path.read_bytes() == encoded(VALUES[2:3])


def test_a_second_writer_is_refused_while_the_first_lives(path):
    with fb.LogWriter(Tick, path), pytest.raises(BlockingIOError, match="Another writer"):
        fb.LogWriter(Tick, path)
    fb.LogWriter(Tick, path).close()


@pytest.mark.one_engine
@pytest.mark.parametrize("cls", [Tick, Frame])
def test_a_log_cut_at_every_byte_keeps_its_whole_records_and_the_rest_is_set_aside(
    tmp_path, cls, monkeypatch
):
    monkeypatch.setattr(os, "fsync", id)
    values = made(cls, 5, 0)
    data, ends = encoded(values[:3]), starts(records(values[:3]))
    for size in range(len(data) + 1):
        (path := tmp_path / f"{size}.bin").write_bytes(data[:size])
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            fb.LogWriter(cls, path) as writer,
        ):
            writer.extend(values[3:])
        whole = sum(end <= size for end in ends[1:])
        assert list(fb.Log(cls, path)) == values[:whole] + values[3:]
        aside = list(tmp_path.glob(f"{size}.bin.*"))
        assert [each.read_bytes() for each in aside] == [data[ends[whole] : size]] * len(caught)
        assert len(caught) == (size not in ends)
        assert all(str(aside[0]) in str(warning.message) for warning in caught)


@pytest.mark.one_engine
@pytest.mark.parametrize("head", [b"", b"head!"])
def test_records_within_a_cut_record_are_set_aside_with_it(tmp_path, head, monkeypatch):
    monkeypatch.setattr(os, "fsync", id)
    first, later = Frame(number=1), Frame(number=2)
    cut = encoded([Frame(payload=head + encoded([Frame(number=n) for n in (71, 72, 73)]))])
    for kept in range(1, len(cut)):
        (path := tmp_path / f"{kept}.bin").write_bytes(encoded([first]) + cut[:kept])
        with pytest.warns(UserWarning, match="moved to"), fb.LogWriter(Frame, path) as writer:
            writer.append(later)
        assert path.read_bytes() == encoded([first, later])
        assert [each.read_bytes() for each in tmp_path.glob(f"{kept}.bin.*")] == [cut[:kept]]


@pytest.mark.one_engine
def test_a_record_that_holds_a_cut_one_outlasts_a_crash_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", id)
    cut = encoded([Frame(payload=b"x" * 2000)])
    whole = encoded([Frame(payload=cut[:40])])
    for kept in range(1, 60):
        (path := tmp_path / f"{kept}.bin").write_bytes(whole + cut[:kept])
        with pytest.warns(UserWarning, match="moved to"):
            fb.LogWriter(Frame, path).close()
        assert path.read_bytes() == whole


def test_unwritten_space_is_set_aside(path):
    path.write_bytes(encoded(VALUES) + bytes(5000))
    with pytest.warns(UserWarning, match="moved to"), fb.LogWriter(Tick, path) as writer:
        writer.append(VALUES[0])
    assert path.read_bytes() == encoded([*VALUES, VALUES[0]])


@pytest.mark.parametrize("cls", [Tick, Reading])
@pytest.mark.parametrize(
    "content",
    [
        b"hello\n",
        b"time,price\n1,2\n" * 99,
        bytes(4096) + b"CD001",
        random.Random(0).randbytes(999),
    ],
    ids=["short", "csv", "zeros first", "random"],
)
def test_a_file_that_is_no_log_is_refused_and_left_alone(path, cls, content):
    path.write_bytes(content)
    with pytest.raises(fb.DecodeError, match=r"ticks\.bin is not a log of"):
        fb.LogWriter(cls, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (content, [path])


@pytest.mark.parametrize("content", [encoded(made(Reading, 5, 0)), fb.encode(VALUES[9])])
def test_other_flatbuffers_are_no_log_of_the_class(path, content):
    path.write_bytes(content)
    with pytest.raises(fb.DecodeError, match="is not a log of Tick"):
        fb.LogWriter(Tick, path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "damage",
    [
        b"\xff" * 9,
        encoded([Tick(1, "x" * 50)])[:40],
        b"\x24\0\x10" + encoded([Tick(1, "x")])[3:],
        bytes(100),
    ],
    ids=["junk", "cut", "prefix", "zeros"],
)
def test_damage_in_the_middle_stays_with_all_that_follows(path, damage):
    path.write_bytes(before := encoded(VALUES) + damage + encoded(VALUES))
    with warnings.catch_warnings(action="error"), fb.LogWriter(Tick, path) as writer:
        writer.append(VALUES[0])
    assert path.read_bytes() == before + encoded(VALUES[:1])


def test_other_damage_at_the_end_stays_too(path):
    path.write_bytes(encoded(VALUES) + b"a note that somebody added")
    with pytest.warns(UserWarning, match="stays in it"), fb.LogWriter(Tick, path) as writer:
        writer.extend(VALUES)
    assert b"a note that somebody added" in path.read_bytes()
    assert list(fb.Log(Tick, path, on_error=id)) == VALUES * 2


def test_extend_takes_any_kind_of_buffer(path):
    record = encoded(VALUES[:1])
    with fb.LogWriter(Tick, path) as writer:
        writer.extend([bytearray(record), memoryview(record), memoryview(fb.encode(VALUES[0]))])
    assert path.read_bytes() == record * 3


def test_opening_decodes_nothing(path):
    @fb.table(identifier="TICK")
    class Touchy:
        number: fb.int32 = 0

        def __attrs_post_init__(self):
            raise AssertionError("decoded")

    path.write_bytes(encoded(VALUES))
    fb.LogWriter(Touchy, path).close()


@pytest.mark.parametrize("name", ["log.gz", "memory://log"])
def test_only_a_plain_local_file_is_written(name):
    with pytest.raises(ValueError, match="local, uncompressed"):
        fb.LogWriter(Tick, name)


@posix_only
def test_a_full_disk_raises_and_leaves_whole_records(path):
    import resource

    large, size = Tick(1, "x" * 70_000), len(encoded(VALUES[:5])) + 10
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with fb.LogWriter(Tick, path) as writer:
        writer.extend(VALUES)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            with pytest.raises(OSError) as caught:
                writer.flush()
            with pytest.raises(OSError):
                writer.append(large)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
        assert list(fb.Log(Tick, path)) == VALUES[:5]
    assert list(fb.Log(Tick, path)) == VALUES


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_write_its_parents_records_again(path):
    with fb.LogWriter(Tick, path) as writer:
        writer.append(VALUES[1])
        if not (child := os.fork()):
            try:
                writer.close()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert list(fb.Log(Tick, path)) == [VALUES[1]]


def test_threads_share_a_writer(path):
    def write(thread):
        for number in range(500):
            writer.append(Frame(number=1000 * thread + number, payload=bytes(number)))

    with fb.LogWriter(Frame, path) as writer, concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    numbers = [frame.number for frame in fb.Log(Frame, path)]
    in_order = [1000 * thread + number for thread in range(4) for number in range(500)]
    assert sorted(numbers, key=lambda number: number // 1000) == in_order


def test_threads_share_the_file_of_encode_into(path):
    def write(number):
        fb.encode_into(Frame(number=number, payload=bytes(200_000)), file, size_prefixed=True)

    with path.open("wb") as file, concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(100)))
    assert sorted(frame.number for frame in fb.Log(Frame, path)) == list(range(100))


RECORDER = """
import itertools, os, sys, threading, warnings
import reflectfb as fb
from tests.logs.crashes import Frame

warnings.simplefilter("ignore")
writer = fb.LogWriter(Frame, sys.argv[1])

def record(source):
    for number in itertools.count():
        size = 400_000 if number % 5 == 4 else number
        writer.append(Frame(number=number, source=source, payload=bytes([number % 256]) * size))
        if number % 3 == 0:
            writer.flush()
            os.write(1, f"{source} {number}\\n".encode())

for thread in range(4):
    threading.Thread(target=record, args=[f"{sys.argv[2]}.{thread}"]).start()
"""


@posix_only
@pytest.mark.one_engine
@pytest.mark.parametrize("kills", [4, pytest.param(200, marks=pytest.mark.large)])
def test_killed_writers_lose_no_record_whose_flush_returned(path, kills):
    rng, flushed = random.Random(0), {}
    for run in range(kills):
        command = [sys.executable, "-c", RECORDER, path, str(run)]
        with subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True) as child:
            lines = [child.stdout.readline()]
            time.sleep(rng.random() / 100)
            child.kill()
            lines += child.stdout
        assert child.returncode == -signal.SIGKILL
        flushed |= {source: int(number) for source, number in map(str.split, lines)}
        # A new log now and then keeps the file small.
        if run % 10 == 9 or run == kills - 1:
            with warnings.catch_warnings(action="ignore"):
                fb.LogWriter(Frame, path).close()
            counts = {}
            for frame in fb.Log(Frame, path):
                assert frame.number == counts.get(frame.source, 0)
                assert frame.payload == bytes([frame.number % 256]) * len(frame.payload)
                counts[frame.source] = frame.number + 1
            assert all(counts[source] > number for source, number in flushed.items())
            flushed.clear()
            path.unlink()
