"""What `decode` notices and keeps, so that `encode` can write it back."""

import array
import contextlib
import io
import mmap
import struct
import sys
import zipfile

import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from ..support.handmade import field_position, first_element, follow, patched
from ..support.sample import Animal, otter
from ..support.versions import Job, Member, NewJob, NewLead, NewMember, Point, kept_source, new_job

PLAIN = fb.encode(Job(title="plain", hops=1, members=[Member(name="ann")]))
NEWER = fb.encode(new_job())


def with_header(buffer, header):
    root = follow(buffer, 0) + len(header)
    return struct.pack("<I", root) + b"NAME" + header[4:] + buffer[4:]


@pytest.mark.parametrize("zeros", [0, 3, 63, 5000])
@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_buffer_with_nothing_unknown_is_not_kept(kind, zeros):
    buffer = kind(fb.encode(otter()) + bytes(zeros))
    references = sys.getrefcount(buffer)
    animal = fb.decode(Animal, buffer)
    assert sys.getrefcount(buffer) == references
    assert kept_source(animal) is None
    assert fb.encode(animal) == fb.encode(otter())


@pytest.mark.parametrize(
    "buffer",
    [
        fb.encode(NewJob(title="t", secret="s")),
        fb.encode(NewJob(title="t", members=[NewMember(name="n", token="k")])),
        fb.encode(NewJob(title="t", by_name={"a": NewMember(name="n", token="k")})),
        fb.encode(NewJob(title="t", lead=NewLead("a motto"))),
        PLAIN + b"a tail",
        PLAIN + bytes(500) + b"!",
        with_header(PLAIN, b"....a header 16."),
    ],
)
def test_all_that_a_fresh_encoding_would_lose_comes_back(buffer):
    job = fb.decode(Job, buffer)
    assert fb.encode(job) == fb.encode(fb.view(Job, buffer)) == buffer
    assert fb.encode(fb.materialize(fb.view(Job, buffer))) == buffer
    fb.encode_into(job, file := io.BytesIO())
    assert file.getvalue() == buffer
    assert len(fb.encode(fb.drop_unknown(job))) < len(buffer)
    fb.decode(Job, fb.encode(job), strict=True)
    with pytest.raises(fb.DecodeError) as caught:
        fb.decode(Job, buffer, strict=True)
    assert caught.value.code == "unknown_content"


@pytest.mark.parametrize("inner", [NEWER, PLAIN + b"tail", with_header(PLAIN, b"....head")])
def test_a_nested_buffer_is_looked_into(inner):
    @fb.table
    class Raw:
        job: bytes = fb.field(force_align=8)

    @fb.table
    class Envelope:
        job: Job = fb.field(nested=True)

    envelope = fb.decode(Envelope, fb.encode(Raw(job=inner)))
    envelope.job.hops = 77
    expected = patched(inner, field_position(inner, 1), "i", 77)
    assert fb.decode(Raw, fb.encode(envelope)).job == expected
    assert kept_source(fb.decode(Envelope, fb.encode(Raw(job=PLAIN)))) is None


def test_a_reused_bytearray_changes_nothing():
    buffer = bytearray(NEWER)
    job = fb.decode(Job, buffer)
    buffer[:] = b"the next message, which is of another size"
    assert fb.encode(job) == NEWER


@pytest.mark.parametrize("rest", [bytes(900), b"STALE BYTES " * 75])
@pytest.mark.parametrize("message", [PLAIN, NEWER])
def test_spare_room_is_not_relayed(message, rest):
    assert fb.encode(fb.decode(Job, bytearray(message + rest))) == message


def test_an_earlier_message_in_the_same_memory_is_not_relayed():
    @fb.table
    class Paid(Member):
        city: str = ""
        fee: fb.int32 = 0

    earlier = fb.encode(Job(title="STALE", tags=["STALE"] * 30))
    for fee in range(1, 300, 7):
        message = fb.encode(Paid(name="ann", city="Oslo", fee=fee))
        member = fb.decode(Member, bytearray(message + earlier[len(message) :]))
        # An aligned fee may look like an offset to a stale string. Then neither answer is safe.
        with contextlib.suppress(*[fb.EncodeError] * (fee % 4 == 0)):
            assert fb.encode(member) == message


@fb.table
class Hops:
    hops: fb.int32 = 0


def with_last(kind, value):
    @fb.table
    class Newer(Hops):
        last: kind = fb.field(default=None)

    return fb.encode(Newer(hops=1, last=value))


LAST_OBJECTS = [
    with_last(str | None, "a rather long token"),
    with_last(list[fb.int32] | None, [7, 7]),
    with_last(Member | None, Member(name="ann")),
]


@pytest.mark.parametrize("message", LAST_OBJECTS)
@pytest.mark.parametrize("rest", [bytes(200), b"STALE" * 9 + bytes(200), b"\xff" * 900])
def test_unknown_objects_that_end_a_message_are_kept_only_if_its_size_is_given(message, rest):
    buffer = bytearray(message + rest)
    for exact in (bytearray(message), memoryview(buffer)[: len(message)]):
        assert fb.encode(fb.decode(Hops, exact)) == message
    with pytest.raises(fb.EncodeError, match="just the message"):
        fb.encode(fb.decode(Hops, buffer))


def test_a_number_that_points_at_a_stale_string_does_not_relay_it():
    buffer = bytearray(with_last(fb.uint32 | None, 4) + b"\x0c\0\0\0STALE SECRET" + bytes(200))
    with pytest.raises(fb.EncodeError, match="just the message"):
        fb.encode(fb.decode(Hops, buffer))


def test_a_slice_may_end_with_unknown_structs():
    @fb.struct
    class Vec3:
        x: float
        y: float
        z: float

    message = with_last(list[Vec3] | None, [Vec3(x=1.0, y=2.0, z=0.0)] * 2)
    received = memoryview(bytearray(message + b"STALE" * 99))[: len(message)]
    assert fb.encode(fb.decode(Hops, received)) == message


def test_a_field_that_holds_text_within_the_message_may_also_end_it():
    text = "table M {{ n: int; {} }} table T {{ members: [M]; }} root_type T;"
    members = [{"token": f"token number {n}", "n": n} for n in (1, 2)]
    message = flatc.to_binary(text.format("token: string;"), {"members": members})
    root = fb.decode(fb.parse_schema(text.format("")).root, bytearray(message + b"STALE" * 99))
    assert fb.encode(root) == message


def test_zeros_are_no_tail():
    assert fb.encode(fb.decode(Job, NEWER + bytes(900))) == NEWER


def mapped(path, data):
    path.write_bytes(data)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def test_a_mapped_file_still_closes(tmp_path):
    with mapped(tmp_path / "job", NEWER) as memory:
        job = fb.decode(Job, memory)
    assert fb.encode(job) == NEWER


@pytest.mark.parametrize("message", [PLAIN, NEWER])
def test_a_tail_that_was_not_copied_is_refused(tmp_path, message):
    with mapped(tmp_path / "job", message + b"weights" * 999) as memory:
        job = fb.decode(Job, memory)
        borrowing = fb.decode(Job, memory, copy=False)
        assert fb.encode(borrowing) == memory[:]
        del borrowing
    assert len(kept_source(job).data) == len(message)
    with pytest.raises(fb.EncodeError, match=r"fb\.Document.*fb\.drop_unknown"):
        fb.encode(job)
    assert fb.decode(Job, fb.encode(fb.drop_unknown(job)), strict=True) == job


def test_an_archive_in_a_writable_buffer_is_no_spare_room():
    file = io.BytesIO(PLAIN)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat")
    with pytest.raises(fb.EncodeError, match=r"fb\.Document"):
        fb.encode(fb.decode(Job, bytearray(file.getvalue())))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_record_keeps_none_of_its_neighbours(kind):
    record = fb.encode(new_job(), size_prefixed=True)
    job = fb.decode(Job, kind(record * 3), size_prefixed=True)
    assert kept_source(job).data == record == fb.encode(job, size_prefixed=True)
    for jobs in (fb.iter_decode(Job, io.BytesIO(record * 3)), fb.Log(Job, record * 3)):
        assert [kept_source(job).data for job in jobs] == [record] * 3


def test_zeros_that_a_size_prefix_counts_stay():
    record = fb.encode(new_job(), size_prefixed=True) + bytes(200)
    record = patched(record, 0, "I", len(record) - 4)
    assert fb.encode(fb.decode(Job, record, size_prefixed=True), size_prefixed=True) == record


@pytest.mark.parametrize("before", [False, True])
def test_a_size_prefix_may_come_or_go(before):
    job = fb.decode(Job, fb.encode(new_job(), size_prefixed=before), size_prefixed=before)
    written = fb.encode(job, size_prefixed=not before)
    assert fb.decode(NewJob, written, size_prefixed=not before) == new_job()


def test_a_constructed_root_carries_nothing_unseen():
    job = fb.decode(Job, NEWER)
    reply = fb.encode(Job(title="reply", members=job.members))
    assert [member.token for member in fb.decode(NewJob, reply).members] == [None, None]
    assert b"ann's" not in reply + fb.encode(job.members[0])


NAN = float("nan")


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (str, "a", "z"),
        (str, "a", "aa"),
        (str, "z", "é"),
        (fb.int8, -1, 0),
        (fb.uint64, 1, 2**63),
        (fb.float32, 2.0, NAN),
        (Point, Point(1.0, False), Point(1.0, True)),
    ],
)
@pytest.mark.parametrize("declare", [fb.table, fb.struct])
def test_a_keyed_vector_keeps_its_stored_order(declare, kind, low, high):
    if declare is fb.struct and kind is str:
        return
    body = {"__annotations__": {"key": kind}, "key": fb.field(key=True)}
    keyed = declare(type("Keyed", (), body))

    @fb.table
    class Index:
        items: list[keyed]
        chosen: fb.int32 = -1

    index = Index(items=[keyed(key=high), keyed(key=low)], chosen=0)
    unsorted = fb.encode(index, sort_vectors=False)
    decoded = fb.decode(Index, unsorted)
    assert fb.encode(decoded) == unsorted != fb.encode(index)
    assert [fb.find(decoded.items, key) for key in (high, low)] == decoded.items
    assert kept_source(fb.decode(Index, fb.encode(index))) is None


def test_find_in_a_list_of_any_order():
    @fb.table
    class Named:
        name: str = fb.field(key=True)

    items = [Named(name=name) for name in "zébma"]
    assert all(fb.find(items, item.name) is item for item in items)
    assert fb.find(items, "c") is fb.find(items, "ü") is None


@pytest.mark.parametrize(
    ("kind", "large"),
    [
        (bytes, bytes(range(256)) * 4096),
        (str, "text" * 5000),
        (NDArray[numpy.float32], numpy.arange(5000, dtype=numpy.float32)),
        (list[fb.int32], array.array("i", range(2000))),
    ],
    ids=["bytes", "string", "numpy", "list"],
)
def test_large_shared_data_is_not_multiplied(kind, large):
    @fb.table
    class Part:
        number: fb.int32 = 0
        data: kind

    @fb.table
    class Whole:
        parts: list[Part]

    shared = fb.encode(Whole(parts=[Part(number=n + 1, data=large) for n in range(20)]), share=True)
    tables = [follow(shared, first_element(shared, 0) + 4 * n) for n in range(20)]
    assert len({follow(shared, field_position(shared, 1, table)) for table in tables}) == 1
    whole = fb.decode(Whole, shared)
    whole.parts[3].number = 99
    assert fb.encode(whole) == patched(shared, field_position(shared, 0, tables[3]), "i", 99)
