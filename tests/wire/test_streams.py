"""`iter_decode`."""

import gzip
import io
import os
import threading
import tracemalloc
import types

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.sample import SCHEMA, Animal, otter

RECORD = fb.encode(otter(), size_prefixed=True)


def test_records_from_flatc():
    records = [flatc.to_binary(SCHEMA, {"name": name}, "--size-prefixed") for name in "abc"]
    stream = io.BytesIO(b"".join(records))
    assert [animal.name for animal in fb.iter_decode(Animal, stream, strict=True)] == list("abc")
    assert list(fb.iter_decode(Animal, io.BytesIO())) == []


def test_a_pipe_yields_each_record_as_it_arrives_in_pieces():
    reading, writing = os.pipe()
    first_was_read = threading.Event()

    def write():
        with open(writing, "wb", buffering=0) as pipe:
            for _ in range(2):
                for start in range(0, len(RECORD), 3):
                    pipe.write(RECORD[start : start + 3])
                first_was_read.wait(30)

    threading.Thread(target=write).start()
    with open(reading, "rb", buffering=0) as pipe:
        animals = fb.iter_decode(Animal, pipe)
        assert next(animals) == otter()
        first_was_read.set()
        assert list(animals) == [otter()]


@pytest.mark.parametrize(
    ("kept", "reason"), [(2, "inside the size prefix"), (30, "cut after 26 of")]
)
def test_a_cut_last_record_is_reported_with_its_position(kept, reason):
    animals = fb.iter_decode(Animal, io.BytesIO(RECORD * 2 + RECORD[:kept]))
    assert [next(animals), next(animals)] == [otter()] * 2
    with pytest.raises(fb.DecodeError, match=f"in record 2, .*{reason}") as caught:
        next(animals)
    assert caught.value.offset == 2 * len(RECORD)


def test_damage_is_located_in_the_stream():
    with pytest.raises(fb.DecodeError, match="in record 1, the identifier") as caught:
        list(fb.iter_decode(Animal, io.BytesIO(RECORD + RECORD.replace(b"ANML", b"????"))))
    assert caught.value.offset == len(RECORD) + 8


def test_a_false_prefix_allocates_nothing_like_it(tmp_path):
    (tmp_path / "stream").write_bytes((2**31 - 1).to_bytes(4, "little") + b"little")
    tracemalloc.start()
    try:
        with (tmp_path / "stream").open("rb") as file, pytest.raises(fb.DecodeError, match="cut"):
            list(fb.iter_decode(Animal, file))
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_text_file_is_the_callers_mistake():
    with pytest.raises(TypeError, match="binary mode"):
        list(fb.iter_decode(Animal, io.StringIO("text")))


def test_a_false_prefix_in_a_large_file_is_refused(tmp_path):
    with (tmp_path / "stream").open("w+b") as file:
        file.write((2**30).to_bytes(4, "little"))
        file.truncate(2**26 + 4)
        file.seek(0)
        with pytest.raises(fb.DecodeError, match=f"cut after {2**26} of the {2**30} bytes"):
            list(fb.iter_decode(Animal, file))


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_record_of_several_megabytes(opener, tmp_path):
    large = Animal(name="large", photo=bytes(3 << 20))
    with opener(tmp_path / "stream", "wb") as file:
        fb.encode_into(large, file, size_prefixed=True)
        file.write(RECORD)
    with opener(tmp_path / "stream", "rb") as file:
        assert list(fb.iter_decode(Animal, file)) == [large, otter()]


def test_the_file_is_left_after_the_last_record_taken():
    stream = io.BytesIO(RECORD + b"something else")
    assert next(fb.iter_decode(Animal, stream)) == otter()
    assert stream.read() == b"something else"


def test_on_error_skips_damage_and_stops_at_a_cut():
    stream, told = io.BytesIO(RECORD.replace(b"ANML", b"????") + RECORD + RECORD[:30]), []
    assert list(fb.iter_decode(Animal, stream, on_error=told.append)) == [otter()]
    assert [(error.reason[:24], error.offset) for error in told] == [
        ("in record 0, the identif", 8),
        ("in record 2, the stream ", 2 * len(RECORD)),
    ]


def test_on_error_may_raise():
    def give_up(error):
        raise error

    with pytest.raises(fb.DecodeError, match=r"^\$: in record 1, the stream ends"):
        list(fb.iter_decode(Animal, io.BytesIO(RECORD + b"x"), on_error=give_up))


@pytest.mark.parametrize("pieces", [[None], [RECORD[:4], None, None]])
def test_a_file_that_does_not_block_is_the_callers_mistake(pieces):
    remaining = iter(pieces)
    with pytest.raises(TypeError, match="blocking file"):
        next(fb.iter_decode(Animal, types.SimpleNamespace(read=lambda _: next(remaining))))
