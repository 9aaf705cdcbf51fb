"""Takes a value apart into the pieces that offsets join, with no decision yet on where they go."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import attrs

from .. import _layout as layout
from .._layout.wire import OFFSET_SIZE, WIDE_OFFSET_SIZE


@attrs.frozen(cache_hash=True)
class Piece:
    """Equal pieces have the same meaning, so offsets may share one."""

    path: str = attrs.field(eq=False)


@attrs.frozen(cache_hash=True)
class Run(Piece):
    """A string, a vector, or with no count a struct in a union."""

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

    root: Table
    alignment: int
    count_size: int


class Entry(NamedTuple):
    slot: layout.Slot
    content: bytes | Piece
    is_default: bool = False
    """Whether it reads the same when it is left out."""


@attrs.frozen(cache_hash=True)
class Table(Piece):
    type: layout.Table
    entries: tuple[Entry, ...]


def table_piece(table: layout.Table, value: Any, path: str = "$") -> Table:
    """`value` is in the form that decoding gives: an object, or without a class a dict."""
    entries = []
    for slot in table.slots:
        held = _union_part(slot, value) if slot.field.union else _attribute(value, slot.field.attr)
        if held is not None:
            entries.append(_entry(slot, held, f"{path}.{slot.name}"))
    return Table(path, table, tuple(entries))


def _entry(slot: layout.Slot, value: Any, path: str) -> Entry:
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
            member, held = value
            return _pointee(member.type, held, path)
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
            data = data.ljust(offset, b"\0") + _packed(field.type, _attribute(value, field.attr))
        return data.ljust(declared.size, b"\0")
    if isinstance(declared, layout.Enum) and isinstance(value, str):
        value = next(member.value for member in declared.members if member.name == value)
    return cast("layout.Scalar", layout.scalar_of(declared)).packer.pack(value)


def _union_part(slot: layout.Slot, owner: Any) -> Any:
    """What one of a union field's two slots holds: for a vector, a list of those."""
    field, union = slot.field, cast("layout.Union", slot.field.union)
    stored, is_vector = _attribute(owner, field.attr), isinstance(field.type, layout.Vector)

    def part(item: Any, name: str | None = None) -> Any:
        if item is None:
            return 0 if slot.is_tag else None
        if name is None:
            member, item = union.by_attr[item.tag], item.value
        else:
            member = next(member for member in union.members if member.name == name)
        if slot.is_tag:
            return member.tag
        return None if item is None else (member, item)

    # A stored NONE would show in a dict, so only an object's may be written.
    if stored is None and (is_vector or isinstance(owner, dict)):
        return None
    arguments = (stored, owner[field.tag_name]) if isinstance(owner, dict) else (stored,)
    return list(map(part, *arguments)) if is_vector else part(*arguments)


def _attribute(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else getattr(record, name)


def _unwrapped(declared: layout.Type, value: Any) -> tuple[layout.Type, Any]:
    while isinstance(declared, layout.Adapted):
        value, declared = declared.to_wire(value), declared.wire
    return declared, value
