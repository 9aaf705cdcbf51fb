"""The lines of the hex view, each of which says what a few bytes of a section mean."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE, vtable_offset
from .._previews import scalars_text, string_text
from .byte_map import gap_kind
from .sections import Kind, Part, Section
from .wording import short_name

_LINE_SIZE = 16
_LONGEST_PREVIEW = 200


class Line(NamedTuple):
    start: int
    size: int
    label: str = ""
    value: str | None = None
    """None for bytes that have no meaning beyond themselves."""
    target: int | None = None
    """Where an offset points."""
    kind: Kind | None = None
    """The kind of these bytes, where it differs from the section's."""


def caption(section: Section, data: memoryview) -> str:
    """What a section holds, in a few words."""
    match section.type:
        case None:
            return ""
        case layout.String():
            text = data[section.start + section.head : section.end - 1]
            return string_text(text, _LONGEST_PREVIEW, ensure_ascii=False)
        case layout.Vector(element=element):
            return f"{_unsigned(data, section.start, section.head):,} of {short_name(element)}"
    return short_name(section.type)


def annotate(section: Section, data: memoryview) -> Iterator[Line]:
    """A section's lines, in order. None is longer than `_LINE_SIZE`."""
    start = section.start + section.head
    if section.head:
        label = "size" if section.kind is Kind.HEADER else "length"
        number = _unsigned(data, section.start, section.head)
        yield Line(section.start, section.head, label, f"{number:,}")
    match section.kind, section.type:
        case Kind.HEADER, _:
            yield _offset(data, start, OFFSET_SIZE, "root")
            yield from _raw(start + OFFSET_SIZE, section.end, "identifier")
        case Kind.VTABLE, layout.Table() as table:
            yield from _vtable(section, table, data)
        case Kind.TABLE, _:
            yield from _table(section, data)
        case Kind.STRUCT, layout.Struct() as held:
            yield from _inline(held, data, start, "")
        case Kind.VECTOR, layout.Vector(element=element):
            yield from _elements(element, data, start, section.end, "")
        case Kind.STRING, _:
            yield from _raw(start, section.end - 1)
            yield Line(section.end - 1, 1, "terminator", "")
        case _:
            yield from _raw(start, section.end)


def _vtable(section: Section, table: layout.Table, data: memoryview) -> Iterator[Line]:
    names = {slot.vtable_offset: slot.name for slot in table.vtable_slots}
    for offset in range(0, section.end - section.start, 2):
        at = section.start + offset
        entry = _unsigned(data, at, 2)
        if offset < VTABLE_HEADER_SIZE:
            yield Line(at, 2, "table size" if offset else "vtable size", str(entry))
            continue
        label = names.get(offset) or f"id {(offset - vtable_offset(0)) // 2}"
        kind = Kind.UNKNOWN if entry and offset not in names else None
        yield Line(at, 2, label, f"at +{entry}" if entry else "absent", kind=kind)


def _table(section: Section, data: memoryview) -> Iterator[Line]:
    back = int.from_bytes(data[section.start : section.start + OFFSET_SIZE], "little", signed=True)
    yield Line(
        section.start, OFFSET_SIZE, "vtable", f"{-back:+}", section.start - back, Kind.VTABLE
    )
    reached = section.start + OFFSET_SIZE
    for part in section.parts:
        start = min(section.start + part.offset, section.end)
        yield from _gap(data, reached, start)
        yield from _field(section, part, data, start)
        reached = max(reached, start + part.size)


def _field(section: Section, part: Part, data: memoryview, start: int) -> Iterator[Line]:
    if part.slot is None:
        yield from _raw(start, min(start + part.size, section.end), f"id {part.id}", Kind.UNKNOWN)
        return
    name, stored = part.slot.name, layout.wire_type(part.slot.field.type)
    if part.slot.is_tag and isinstance(stored, layout.Union):
        (tag,) = stored.tag_type.packer.unpack_from(data, start)
        member = stored.by_tag.get(tag)
        yield Line(start, part.size, name, f"{member.name} ({tag})" if member else str(tag))
    elif stored.inline:
        yield from _inline(stored, data, start, name)
    else:
        yield _offset(data, start, part.size, name)


def _inline(declared: layout.Type, data: memoryview, start: int, label: str) -> Iterator[Line]:
    match stored := layout.wire_type(declared):
        case layout.Struct():
            reached = start
            for field, offset in zip(stored.fields, stored.offsets, strict=True):
                yield from _gap(data, reached, start + offset)
                name = f"{label}.{field.name}" if label else field.name
                yield from _inline(field.type, data, start + offset, name)
                reached = start + offset + field.type.size
            yield from _gap(data, reached, start + stored.size)
        case layout.Array():
            yield from _elements(stored.element, data, start, start + stored.size, label)
        case layout.Scalar() | layout.Enum():
            yield Line(start, stored.size, label, _scalar(stored, data, start))


def _elements(
    element: layout.Type, data: memoryview, start: int, end: int, label: str
) -> Iterator[Line]:
    stored = layout.wire_type(element)
    step = _LINE_SIZE if isinstance(stored, layout.Scalar) else stored.size
    for at in range(start, end, step):
        name, size = f"{label}[{(at - start) // stored.size}]", min(step, end - at)
        if stored is layout.UINT8:
            yield Line(at, size, name)
        elif isinstance(stored, layout.Scalar):
            yield Line(at, size, name, scalars_text(stored, data, at, size // stored.size))
        elif stored.inline:
            yield from _inline(stored, data, at, name)
        else:
            yield _offset(data, at, size, name)


def _scalar(stored: layout.Scalar | layout.Enum, data: memoryview, start: int) -> str:
    """A name comes with its number, as both matter beside the bytes."""
    text = scalars_text(stored, data, start)
    number = scalars_text(stored.base, data, start) if isinstance(stored, layout.Enum) else text
    return text if text == number else f"{text} ({number})"


def _offset(data: memoryview, start: int, size: int, label: str) -> Line:
    # The offset of a NONE or unknown union member is not verified, so it may point anywhere.
    offset = _unsigned(data, start, size)
    target = start + offset if 0 < offset < len(data) - start else None
    return Line(start, size, label, f"{offset:+}", target)


def _gap(data: memoryview, start: int, end: int) -> Iterator[Line]:
    if start < end:
        kind = gap_kind(data, start, end)
        yield from _raw(start, end, kind, kind)


def _raw(start: int, end: int, label: str = "", kind: Kind | None = None) -> Iterator[Line]:
    for at in range(start, end, _LINE_SIZE):
        yield Line(at, min(_LINE_SIZE, end - at), label, kind=kind)


def _unsigned(data: memoryview, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")
