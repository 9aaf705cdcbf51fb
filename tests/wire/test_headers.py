"""Bytes between the identifier and the data, and the padding that large alignments need."""

import struct

import pytest

import reflectfb as fb

from ..support.handmade import first_element, follow
from ..support.outside import corpus
from ..support.sample import Animal, Tag, otter


def with_header(buffer, header, prefix=0):
    """All offsets are relative, so only the root's and the size prefix change."""
    (root,) = struct.unpack_from("<I", buffer, prefix)
    moved = struct.pack("<I", root + len(header)) + buffer[prefix + 4 : prefix + 8]
    rest = moved + header + buffer[prefix + 8 :]
    return len(rest).to_bytes(prefix, "little") + rest if prefix else rest


def test_a_report_made_without_a_header_has_none():
    buffer = fb.encode(otter())
    assert fb.verify(Animal, buffer) == fb.Report(len(buffer), [])
    assert fb.Report(12, []).header == range(0)


@pytest.mark.parametrize("prefix", [0, 4])
def test_a_header_is_reported_and_strict_refuses_it(prefix):
    options = {"size_prefixed": bool(prefix)}
    buffer = with_header(fb.encode(otter(), **options), b"\0header".ljust(32, b"."), prefix)
    root = follow(buffer, prefix)
    vtable = root - struct.unpack_from("<i", buffer, root)[0]
    for _ in range(2):
        assert fb.verify(Animal, buffer, **options).header == range(prefix + 8, vtable)
        assert fb.decode(Animal, buffer, **options) == otter()
        with pytest.raises(fb.DecodeError, match=r"a header of \d+ bytes") as caught:
            fb.decode(Animal, buffer, strict=True, **options)
        assert caught.value.offset == prefix + 8


def test_zeros_before_the_data_are_padding():
    buffer = with_header(fb.encode(otter()), bytes(4096))
    assert not fb.verify(Animal, buffer).header
    assert fb.decode(Animal, buffer, strict=True) == otter()


def test_a_buffer_that_was_finished_twice_has_no_header():
    once = fb.encode(otter())
    buffer = with_header(once, struct.pack("<I12x", follow(once, 0) + 16 - 8))
    assert follow(buffer, 8) == follow(buffer, 0)
    assert fb.decode(Animal, buffer, strict=True) == otter()
    model = fb.load_schema(corpus("mindspore/current/model.fbs")).root
    [path] = corpus("mindspore").rglob("parallel.ms")
    assert not fb.verify(model, path.read_bytes()).header


def test_a_header_in_a_nested_buffer():
    @fb.table
    class Raw:
        egg: bytes = fb.field(force_align=8)

    @fb.table
    class Nest:
        egg: Tag = fb.field(nested=True)

    egg = with_header(fb.encode(Tag(name="a"), identifier="EGGS"), b"a header")
    buffer = fb.encode(Raw(egg=egg))
    report = fb.verify(Nest, buffer)
    assert report.unknown == ["$.egg: the header of this nested buffer is not in the schema"]
    assert not report.header


def test_executorchs_header():
    program = fb.load_schema(corpus("executorch/program.fbs")).root
    file = corpus("executorch/portable.pte").read_bytes()
    report = fb.verify(program, file)
    magic, length = struct.unpack_from("<4sI", file, 8)
    assert (magic, report.header.start) == (b"eh00", 8)
    assert length <= len(report.header) < length + 16
    with pytest.raises(fb.DecodeError, match="header"):
        fb.decode(program, file[: report.end], strict=True)


@pytest.mark.parametrize("far", [False, True])
@pytest.mark.parametrize("alignment", [64, 256, 4096])
@pytest.mark.parametrize("size", [1, 5000])
def test_a_vector_aligned_up_to_a_page(alignment, size, far):
    @fb.table
    class Page:
        data: bytes = fb.field(force_align=alignment, offset64=far)
        name: str
        numbers: list[fb.int16] = fb.field(force_align=alignment)

    @fb.table
    class Book:
        page: Page = fb.field(nested=not far)

    page = Page(data=b"\xab" * size, name="x", numbers=[-2, -2, -2])
    fb.encode(Animal(name="\x7f" * 900, meals=[1 / 3] * 5000))  # Leaves used scratch memory.
    for value in (page, Book(page=page)):
        buffer = fb.encode(value)
        assert buffer.index(page.data + b"\0") % alignment == 0
        assert buffer.index(b"\xfe\xff" * 3) % alignment == 0
        assert len(buffer) % alignment == 0
        assert len(buffer) - buffer.count(0) < size + 60
        assert fb.decode(type(value), buffer, strict=True) == value
        assert fb.verify(type(value), buffer + b"\0tail").end == len(buffer)
    assert first_element(fb.encode(page), 2) % alignment == 0
