"""Damaged, foreign and newer buffers."""

import array
import mmap
import pickle
from typing import Annotated

import attrs
import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from ..support.handmade import entry_position, field_position, first_element, follow, patched
from ..support.sample import SCHEMA, Animal, Tag, otter

READERS = [
    fb.decode,
    fb.verify,
    lambda *given, **options: fb.materialize(fb.view(*given, **options)),
]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("buffer", [b"hello, not a flatbuffer", b"", bytearray(), b"\4\0\0\0ANML"])
def test_the_wrong_file(read, buffer):
    with pytest.raises(fb.DecodeError, match="root offset is outside the buffer") as caught:
        read(Animal, buffer)
    assert (caught.value.path, caught.value.offset) == ("$", 0)


def damage_cases():
    buffer = fb.encode(otter())
    root, name = follow(buffer, 0), field_position(buffer, 0)
    text, tags = first_element(buffer, 0), first_element(buffer, 13)
    vtable, mass = entry_position(buffer, 0) - 4, field_position(buffer, 2)
    egg = first_element(buffer, 20)
    for change, path, offset, reason in [
        ((root, "i", 2**30), "$", root, "vtable lies outside"),
        ((vtable, "H", 7), "$", vtable, "size is odd"),
        ((vtable, "H", 2), "$", vtable, "size is 2, too small"),
        ((root, "i", 0), "$", root, "size is 0, too small"),
        ((vtable, "H", 0xFFFE), "$", vtable, "vtable runs past the end"),
        ((vtable + 4, "H", 0), "$.name", root, "required field is missing"),
        ((vtable + 8, "H", mass - root + 4), "$.mass", mass + 4, "not aligned to 8"),
        ((vtable + 8, "H", 0xFFF0), "$.mass", root + 0xFFF0, "field runs past the end"),
        ((name, "I", 0), "$.name", name, "offset is zero"),
        ((name, "I", 2**31), "$.name", name, "points outside"),
        ((text - 4, "I", 2**32 - 1), "$.name", text - 4, "length, 4294967295, runs past"),
        ((text + 6, "B", 1), "$.name", text + 6, "NUL"),
        ((text + 2, "B", 0xFF), "$.name", text + 2, "not UTF-8"),
        ((tags - 4, "I", 2**30), "$.tags", tags - 4, "runs past the end"),
        ((tags + 4, "I", 2), "$.tags[1]", tags + 6, "table is not aligned"),
        ((egg - 4, "I", 0), "$.egg", egg - 4, "nested buffer has 0 bytes"),
        ((egg, "I", 64), "$.egg", egg, "points outside"),
    ]:
        yield pytest.param(patched(buffer, *change), path, offset, reason, id=reason)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(("buffer", "path", "offset", "reason"), list(damage_cases()))
def test_damage_is_named_by_path_and_offset(read, buffer, path, offset, reason):
    with pytest.raises(fb.DecodeError, match=reason) as caught:
        read(Animal, buffer)
    assert (caught.value.path, caught.value.offset) == (path, offset)


@pytest.mark.parametrize("read", READERS)
def test_the_identifier_is_checked_unless_overridden(read):
    other = fb.encode(otter(), identifier="ZOO2")
    with pytest.raises(
        fb.DecodeError, match="identifier is b'ZOO2', and that of Animal is b'ANML'"
    ):
        read(Animal, other)
    assert read(Animal, other, identifier=None) == read(Animal, other, identifier=b"ZOO2")
    assert b"ANML" not in fb.encode(otter(), identifier=None)


def test_any_buffer_will_do_and_is_let_go():
    buffer = fb.encode(otter())
    with mmap.mmap(-1, len(buffer)) as mapped:
        mapped.write(buffer)
        strided = numpy.repeat(numpy.frombuffer(buffer, "u1"), 2)[::2]
        unaligned = memoryview(b"x" + buffer)[1:]
        for source in (bytearray(buffer), array.array("I", buffer), mapped, strided, unaligned):
            assert fb.decode(Animal, source, strict=True) == otter()
        mapped[-8:] = b"\xff" * 8
        with pytest.raises(fb.DecodeError):
            fb.decode(Animal, mapped, strict=True)


def test_errors_treats_bad_text_as_bytes_decode_does():
    buffer = fb.encode(Tag(name="abc")).replace(b"abc", b"a\xffc")
    assert fb.decode(Tag, buffer, errors="replace").name == "a\ufffdc"
    escaped = fb.decode(Tag, buffer, errors="surrogateescape", strict=True)
    assert fb.encode(escaped, errors="surrogateescape") == buffer
    with pytest.raises(LookupError):
        fb.decode(Tag, fb.encode(Tag(name="abc")), errors="no such handler")


def test_a_size_prefix_bounds_the_buffer():
    buffer = fb.encode(otter(), size_prefixed=True)
    assert fb.verify(Animal, buffer + b"next record", size_prefixed=True).end == len(buffer)
    with pytest.raises(fb.DecodeError, match="seems to be size-prefixed"):
        fb.decode(Animal, buffer)
    with pytest.raises(fb.DecodeError, match="size prefix says"):
        fb.decode(Animal, buffer[:-1], size_prefixed=True)
    with pytest.raises(fb.DecodeError, match=r"\$.name"):
        fb.decode(Animal, patched(buffer, 0, "I", len(buffer) - 12), size_prefixed=True)


def test_newer_fields_are_skipped_reported_or_refused():
    newer = SCHEMA.replace("weight: short = 5;", "weight: short = 5; color: string;")
    tags = [{"name": "a"}, {"name": "b", "color": "red"}, {"name": "c", "color": "tan"}]
    buffer = flatc.to_binary(newer, {"name": "x", "tags": tags})
    assert fb.decode(Animal, buffer).tags == [Tag(name=name) for name in "abc"]
    assert fb.verify(Animal, buffer).unknown == [
        "$.tags[1]: a field of Tag with id 2 is not in the schema"
    ]
    with pytest.raises(fb.DecodeError, match="id 2") as caught:
        fb.decode(Animal, buffer, strict=True)
    assert caught.value.path == "$.tags[1]"


def test_a_field_in_a_gap_is_unknown_too():
    @fb.table
    class OnlyWeight:
        weight: fb.int16 = fb.field(default=5, id=1)

    assert fb.verify(OnlyWeight, fb.encode(Tag(name="a"))).unknown == [
        "$: a field of OnlyWeight with id 0 is not in the schema"
    ]


@pytest.mark.parametrize("name", ["", "a", "ab", "abc"])
@pytest.mark.parametrize("tail", [b"PK\3\4", b"\0\0\0\0\0\0\0\0weights", bytes(4096)])
def test_the_end_is_where_a_tail_starts(name, tail):
    buffer = fb.encode(Tag(name=name))
    assert fb.verify(Tag, buffer + tail).end == len(buffer)
    with pytest.raises(fb.DecodeError, match=f"{len(tail)} bytes follow the data"):
        fb.decode(Tag, buffer + tail, strict=True)


def test_validators_and_post_init_run_but_converters_do_not():
    @fb.table
    class Checked:
        n: int = fb.field(converter=lambda n: n * 2, validator=attrs.validators.lt(10))
        seen: list[int] = fb.field(factory=list)

        def __attrs_post_init__(self):
            self.seen.append(100 // self.n)

    buffer = fb.encode(Checked(n=2))
    assert attrs.astuple(fb.decode(Checked, buffer)) == (4, [25, 25])
    for n, path, cause in [(10, "$.n", ValueError), (0, "$", ZeroDivisionError)]:
        with pytest.raises(fb.DecodeError) as caught:
            fb.decode(Checked, patched(buffer, field_position(buffer, 0), "q", n))
        assert (caught.value.path, type(caught.value.__cause__)) == (path, cause)


def test_a_failing_adapter_is_the_cause_of_our_error():
    @fb.table
    class Coded:
        letters: list[Annotated[str, fb.As(fb.int32, ord, chr)]]

    with pytest.raises(fb.EncodeError, match=r"\$.letters\[1\]: to_wire fails: TypeError"):
        fb.encode(Coded(letters=["a", "bc"]))
    buffer = fb.encode(Coded(letters=["a"]))
    with pytest.raises(fb.DecodeError, match=r"\$.letters\[0\]: from_wire fails") as caught:
        fb.decode(Coded, patched(buffer, first_element(buffer, 0), "i", -1))
    assert isinstance(caught.value.__cause__, ValueError)


def test_errors_cross_processes():
    with pytest.raises(fb.DecodeError) as caught:
        fb.decode(Animal, fb.encode(otter())[:-9])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.path, copy.offset) == (str(caught.value), "$.name", caught.value.offset)


@pytest.mark.parametrize("photo", [None, b"", b"x"])
def test_a_tail_keeps_its_leading_zeros_whatever_alignment_is_in_use(photo):
    buffer = fb.encode(Animal(name="abcd", photo=photo))
    assert fb.verify(Animal, buffer + bytes(40) + b"weights").end == len(buffer)


def test_bytes_after_a_nested_buffers_data_are_a_loss_too():
    @fb.table
    class Raw:
        egg: bytes = fb.field(id=20)
        name: str = fb.field(default="", id=0)

    def around(inner):
        return fb.encode(Raw(egg=inner), identifier="ANML")

    inner = fb.encode(Tag(name="a"))
    assert fb.verify(Animal, around(inner + bytes(4))).unknown == []
    assert len(fb.verify(Animal, around(inner + b"tail")).unknown) == 1
    with pytest.raises(fb.DecodeError, match=r"\$.egg: what follows the data"):
        fb.decode(Animal, around(inner + b"tail"), strict=True)
