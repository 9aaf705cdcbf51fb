"""Vectors that are borrowed, written straight to a target, or written once."""

import io
import mmap
import os
import sys
import threading
import tracemalloc
from multiprocessing import shared_memory
from typing import Annotated

import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support.sample import Animal, Point, otter


@fb.table
class Blob:
    data: bytes | None = None
    weights: NDArray[numpy.float32] | None = None
    numbers: list[fb.int32] | None = None
    points: list[Point] | None = None
    text: str | None = None
    packed: Annotated[str, fb.As(bytes, str.encode, bytes.decode)] | None = None


@fb.table
class Store:
    blobs: list[Blob]
    far: bytes | None = fb.field(default=None, vector64=True)
    far_text: str | None = fb.field(default=None, offset64=True)


def store(size=5000):
    weights = numpy.arange(size, dtype="f4")
    blobs = [Blob(data=b"\x01" * size, text="é" * 2000, packed="abc"), Blob(weights=weights)]
    return Store(blobs=blobs, far=b"\x02" * (size + 1), far_text="far")


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", [bytes, bytearray, lambda data: numpy.frombuffer(data, "u4")])
def test_borrowed_vectors_are_the_buffers_own_memory(kind):
    buffer = kind(fb.encode(store()))
    for _ in range(2):
        borrowed = fb.decode(Store, buffer, copy=False)
        data, weights = borrowed.blobs[0].data, borrowed.blobs[1].weights
        assert (type(data), data.readonly, data) == (memoryview, True, b"\x01" * 5000)
        assert weights.tolist() == list(range(5000))
        assert weights.flags.writeable == (kind is bytearray)
        for vector in (data, weights, borrowed.far):
            assert numpy.shares_memory(numpy.asarray(vector), numpy.frombuffer(buffer, "u1"))
        assert borrowed.blobs[0].packed == "abc"
        assert fb.encode(borrowed) == bytes(buffer)


def test_a_mapping_stays_open_only_while_something_is_borrowed():
    data = fb.encode(store())
    mapping = mmap.mmap(-1, len(data))
    mapping[:] = data
    owned, borrowed = fb.decode(Store, mapping), fb.decode(Store, mapping, copy=False)
    with pytest.raises(BufferError):
        mapping.close()
    del borrowed
    mapping.close()
    assert fb.encode(owned) == data


@pytest.mark.parametrize("options", [{}, {"size_prefixed": True, "share": True}])
@pytest.mark.parametrize("value", [otter(), store(), store(0)], ids=["small", "large", "empty"])
def test_every_target_gets_what_encode_returns(value, options, tmp_path):
    expected = fb.encode(value, **options)
    size = len(expected)
    with open(tmp_path / "file", "wb", buffering=0) as file:
        file.write(b"before")
        assert fb.encode_into(value, file, **options) == size
    assert (tmp_path / "file").read_bytes() == b"before" + expected
    for target in (
        bytearray(size + 8),
        mmap.mmap(-1, size + 8),
        numpy.zeros((size + 8) // 4, "f4"),
    ):
        memoryview(target).cast("B")[:] = b"\xee" * (size + 8)
        assert fb.encode_into(value, target, **options) == size
        assert bytes(target) == expected + b"\xee" * 8


def test_shared_memory():
    block = shared_memory.SharedMemory(create=True, size=4096)
    try:
        size = fb.encode_into(otter(), block.buf)
        assert fb.decode(Animal, block.buf[:size], strict=True) == otter()
    finally:
        block.close()
        block.unlink()


def test_a_file_that_takes_a_little_at_a_time():
    class Trickle(io.BytesIO):
        def write(self, data):
            return super().write(data[:700])

    file = Trickle()
    fb.encode_into(store(), file)
    assert file.getvalue() == fb.encode(store())


@pytest.mark.skipif(sys.platform == "win32", reason="pipes always block there")
def test_a_full_pipe_that_does_not_block():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(reading, "rb"), open(writing, "wb", 0) as pipe, pytest.raises(BlockingIOError):
        fb.encode_into(store(1 << 21), pipe)


def test_a_failure_leaves_the_target_as_it_was():
    size, file = len(fb.encode(store())), io.BytesIO()
    target = bytearray(size - 1)
    with pytest.raises(fb.EncodeError, match=f"too small: .* {size} bytes, .* {size - 1}"):
        fb.encode_into(store(), target)
    assert not any(target)
    target.append(0)
    assert fb.encode_into(store(), target) == size
    with pytest.raises(fb.EncodeError, match=r"\$\.far: expected bytes"):
        fb.encode_into(Store(blobs=store().blobs, far=1), file)
    assert file.getvalue() == b""


@pytest.mark.parametrize("target", [bytes(999), memoryview(bytearray(999))[::2], "path", None])
def test_a_wrong_target(target):
    with pytest.raises(TypeError, match="the target must be"):
        fb.encode_into(otter(), target)


def test_vectors_that_were_borrowed_from_the_target():
    buffer = bytearray(fb.encode(store()) + bytes(4000))
    borrowed, expected = fb.decode(Store, buffer, copy=False), store()
    borrowed.blobs[1].text = expected.blobs[1].text = "moves all that follows" * 100
    borrowed.blobs.reverse()
    expected.blobs.reverse()
    size = fb.encode_into(borrowed, buffer)
    assert buffer[:size] == fb.encode(expected)


def test_large_vectors_are_not_copied_on_the_way(tmp_path):
    value = store(1 << 21)
    target = bytearray(len(fb.encode(value)))
    assert peak_of(lambda: fb.encode_into(value, target)) < 1 << 20
    with open(tmp_path / "file", "wb") as file:
        assert peak_of(lambda: fb.encode_into(value, file)) < 1 << 20
    assert peak_of(lambda: fb.decode(Store, target, copy=False)) < 1 << 20


@pytest.mark.parametrize("call", ["encode", "encode_into", "decode"])
def test_other_threads_run_during_a_bulk_copy(call, engine):
    if engine == "python":
        pytest.skip("Python code cannot release the GIL")
    value = Blob(data=bytes(1 << 24))
    target = bytearray(fb.encode(value))
    arguments = {"encode": [value], "encode_into": [value, target], "decode": [Blob, target]}[call]
    start, interval = threading.Event(), sys.getswitchinterval()
    other = threading.Thread(target=start.wait)
    other.start()
    # With this interval, the other thread can end only if a call gives up the GIL.
    sys.setswitchinterval(1000)
    try:
        start.set()
        for _ in range(500):
            getattr(fb, call)(*arguments)
            if not (was_waiting := other.is_alive()):
                break
    finally:
        sys.setswitchinterval(interval)
    assert not was_waiting


@pytest.mark.parametrize(
    "make",
    [
        lambda: Blob(data=bytes(range(256)) * 400),
        lambda: Blob(data=bytearray(102_400)),
        lambda: Blob(weights=numpy.ones(25_600, "f4")),
    ],
)
def test_share_writes_equal_vectors_once(make):
    buffer = fb.encode(Store(blobs=[make() for _ in range(50)]), share=True)
    assert len(buffer) < 104_000
    assert fb.encode(fb.decode(Store, buffer), share=True) == buffer


def test_share_keeps_apart_what_only_has_the_same_bytes():
    blobs = [
        Blob(data=bytes(8), numbers=[0, 0], points=[Point(0, 0)], text="\0" * 8) for _ in range(2)
    ]
    value = Store(blobs=[*blobs, Blob(numbers=[0, 1])], far=bytes(8))
    buffer = fb.encode(value, share=True)
    assert fb.decode(Store, buffer, strict=True) == value
    assert len(buffer) < len(fb.encode(value))


def test_share_stays_within_what_the_same_limits_read():
    value = Store(blobs=[Blob(data=bytearray(40_000)) for _ in range(200)])
    buffer, wide = fb.encode(value, share=True), fb.Limits(max_expansion=256)
    assert len(buffer) < 5 * 40_000
    assert fb.decode(Store, buffer) == value
    assert len(fb.encode(value, share=True, limits=wide)) < 2 * 40_000
