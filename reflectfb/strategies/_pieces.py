"""Takes a value apart into tables, vectors and strings, which `_writer` then places."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import attrs

from .. import _layout as layout
from .._layout.wire import OFFSET_SIZE, WIDE_OFFSET_SIZE
from .._runtime.walking import Choice, choices, field_value


@attrs.frozen(cache_hash=True)
class Piece:
    """Equal pieces have the same meaning, so offsets may share one."""

    path: str = attrs.field(eq=False)


@attrs.frozen(cache_hash=True)
class Run(Piece):
    """Consecutive bytes or offsets: a string, a vector, or a union's struct (with no count)."""

    content: bytes | tuple[Piece | None, ...]
    """The elements' bytes, or what each element points to."""
    alignment: int
    count: int = 0
    count_size: int = 0
    element: layout.Type | None = None
    """None for a string."""


@attrs.frozen(cache_hash=True)
class Inner(Piece):
    """A nested buffer."""

    root: TablePiece
    alignment: int
    count_size: int


class Entry(NamedTuple):
    slot: layout.VtableSlot
    content: bytes | Piece
    is_default: bool = False
    """Whether it reads the same when it is left out."""


@attrs.frozen(cache_hash=True)
class TablePiece(Piece):
    type: layout.Table
    entries: tuple[Entry, ...]


def table_piece(table: layout.Table, value: Any, path: str = "$") -> TablePiece:
    """`value` is in the form that decoding gives: an object, or without a class a dict."""
    entries = []
    for slot in table.vtable_slots:
        held = _union_part(slot, value) if slot.field.union else field_value(value, slot.field)
        if held is not None:
            entries.append(_entry(slot, held, f"{path}.{slot.name}"))
    return TablePiece(path, table, tuple(entries))


def _entry(slot: layout.VtableSlot, value: Any, path: str) -> Entry:
    field = slot.field
    declared, value = _unwrapped(field.type, value)
    if field.union and slot.is_tag:
        tag_type = field.union.tag_type
        if isinstance(declared, layout.Vector):
            tags = b"".join(map(tag_type.packer.pack, value))
            return Entry(slot, Run(path, tags, tag_type.size, len(value), OFFSET_SIZE, field.union))
        return Entry(slot, tag_type.packer.pack(value), is_default=not value)
    has_default = field.presence is layout.Presence.DEFAULT
    if declared.inline:
        data, scalar = _packed(declared, value), layout.scalar_of(declared)
        default = scalar.packer.pack(field.default) if scalar and has_default else None
        return Entry(slot, data, data == default)
    count_size = WIDE_OFFSET_SIZE if field.vector64 else OFFSET_SIZE
    if isinstance(declared, layout.Nested):
        root = table_piece(cast("layout.Table", declared.table), value, path)
        alignment = max(field.content_alignment, root.type.largest_alignment)
        return Entry(slot, Inner(path, root, alignment, count_size))
    if isinstance(declared, layout.Vector):
        content = _content(declared.element, value, path)
        run = Run(path, content, field.content_alignment, len(value), count_size, field.element)
        is_default = has_default and not len(value) and not field.union
        return Entry(slot, run, is_default)
    return Entry(slot, _pointee(declared, value, path), has_default and value == field.default)


def _content(element: layout.Type, items: Any, path: str) -> bytes | tuple[Piece | None, ...]:
    if isinstance(items, bytes):
        return items
    if layout.wire_type(element).inline:
        return b"".join(_packed(element, item) for item in items)
    return tuple(
        None if item is None else _pointee(element, item, f"{path}[{index}]")
        for index, item in enumerate(items)
    )


def _pointee(declared: layout.Type, value: Any, path: str) -> Piece:
    declared, value = _unwrapped(declared, value)
    match declared:
        case layout.Union():
            return _pointee(value.member.type, value.value, path)
        case layout.Table():
            return table_piece(declared, value, path)
        case layout.Struct():
            return Run(path, _packed(declared, value), declared.alignment, element=declared)
    text = value.encode()
    return Run(path, text, OFFSET_SIZE, len(text), OFFSET_SIZE)


def _packed(declared: layout.Type, value: Any) -> bytes:
    declared, value = _unwrapped(declared, value)
    if isinstance(declared, layout.Array):
        return b"".join(_packed(declared.element, item) for item in value)
    if isinstance(declared, layout.Struct):
        data = b""
        for field, offset in zip(declared.fields, declared.offsets, strict=True):
            data = data.ljust(offset, b"\0") + _packed(field.type, field_value(value, field))
        return data.ljust(declared.size, b"\0")
    if isinstance(declared, layout.Enum) and isinstance(value, str):
        value = next(member.value for member in declared.members if member.name == value)
    return cast("layout.Scalar", layout.scalar_of(declared)).packer.pack(value)


def _union_part(slot: layout.VtableSlot, owner: Any) -> Any:
    """What one of a union field's two slots holds: for a vector, a list of those."""

    def part(chosen: Choice) -> Any:
        if slot.is_tag:
            return chosen.tag
        return None if chosen.value is None else chosen

    held = choices(owner, slot.field)
    if isinstance(held, list):
        return list(map(part, held))
    if isinstance(owner, dict):
        # A stored NONE would show in the dict that is decoded, so none is written.
        return None if held is None or held.value is None else part(held)
    if held is None:
        return 0 if slot.is_tag and isinstance(slot.field.type, layout.Union) else None
    return part(held)


def _unwrapped(declared: layout.Type, value: Any) -> tuple[layout.Type, Any]:
    return layout.wire_type(declared), layout.wire_value(declared, value)
