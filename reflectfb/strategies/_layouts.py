"""Writes a buffer's objects again, in any of the ways that the format allows.

Unlike the engines it writes front to back, and fills each offset in when its target is placed.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Hashable
from typing import NamedTuple

from .. import _layout as layout
from .._layout.wire import LARGEST_ID, OFFSET_SIZE, WIDE_OFFSET_SIZE, vtable_offset
from .._walker import Stored, StoredField

STYLE_SIZE = 31
"""A prime, so that the tables of one vector do not all get the same decisions."""


class _Style:
    """Takes layout decisions from a few drawn bytes, in a cycle. Zero is the usual layout."""

    def __init__(self, style: bytes) -> None:
        self._bytes = itertools.cycle(style)

    def below(self, bound: int) -> int:
        return next(self._bytes) % bound

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1


class _Pending(NamedTuple):
    """An object, or the bytes of a vtable, with the offsets that wait for its position."""

    target: Stored | bytes
    offset_size: int
    referrers: list[int]


def lay_out(
    root: Stored, style: bytes, *, size_prefixed: bool = False, unknown_fields: bool = True
) -> bytes:
    """A buffer with the same values as `root`, which must have no unknown fields.

    With `unknown_fields`, some tables get a field that the schema lacks.
    """
    table = root.plan.type
    prefix_size = table.written_prefix_size if size_prefixed else 0
    return _Writer(_Style(style), unknown_fields).buffer(root, table.identifier, prefix_size)


class _Writer:
    def __init__(self, style: _Style, unknown_fields: bool) -> None:
        self._style = style
        self._unknown_fields = unknown_fields
        self._data = bytearray()
        self._near: list[_Pending] = []
        self._far: list[_Pending] = []
        self._unplaced: dict[Hashable, _Pending] = {}
        self._vtables: dict[bytes, int] = {}

    def buffer(self, root: Stored, identifier: str | None, prefix_size: int) -> bytes:
        self._data += bytes(prefix_size)
        self._offset_to(root)
        self._data += (identifier or "").encode()
        while queue := self._near or self._far:
            target, size, referrers = queue.pop(-1 - self._style.below(len(queue)))
            # Offsets point forward, so nothing more can share an object once it is placed.
            self._unplaced.pop((_meaning(target), size), None)
            position = self._place(target)
            for referrer in referrers:
                # A table subtracts the offset to its vtable.
                sign = -1 if isinstance(target, bytes) else 1
                self._fill(referrer, size, sign * (position - referrer))
        if not self._style.one_in(4):
            self._data += bytes(-len(self._data) % OFFSET_SIZE)
        self._fill(0, prefix_size, len(self._data) - prefix_size if prefix_size else 0)
        return bytes(self._data)

    def _place(self, target: Stored | bytes) -> int:
        if isinstance(target, bytes):
            position = self._vtables[target] = self._align(2)
            self._data += target
            return position
        return self._table(target) if target.kind == "table" else self._other(target)

    def _table(self, table: Stored) -> int:
        style = self._style
        fields = [(f, _content(table, f)) for f in table.shape.fields.values()]
        kept = [(f.declared, c) for f, c in fields if not _is_default(f, c) or style.one_in(3)]
        for slot in table.plan.type.vtable_slots:
            if _may_say_none(slot, table) and style.one_in(3):
                kept.append((slot, bytes(slot.size)))
        if style.one_in(2):
            kept = [kept.pop(style.below(len(kept))) for _ in range(len(kept))]
        widest = max([OFFSET_SIZE, *(slot.alignment for slot, _ in kept)])
        # A table's start needs only 4-byte alignment, whatever its fields need.
        skew = OFFSET_SIZE * style.below(widest // OFFSET_SIZE)
        offsets, size = {}, OFFSET_SIZE
        for slot, _ in kept:
            size += -(skew + size) % slot.alignment + slot.alignment * style.one_in(8)
            offsets[slot.id] = size
            size += slot.size
        newer_id, newer = self._newer_field(table.plan.type)
        if newer:
            offsets[newer_id] = size + -(skew + size) % len(newer)
            size = offsets[newer_id] + len(newer)
        vtable = self._vtable(offsets, size)
        known = self._vtables.get(vtable) if not style.one_in(3) else None
        if known is None and not style.one_in(2):
            known = self._place(vtable)
        start = self._align(widest, widest - skew)
        self._offset_to(vtable if known is None else None)
        if known is not None:
            self._fill(start, OFFSET_SIZE, start - known)
        for slot, content in kept:
            self._data += bytes(start + offsets[slot.id] - len(self._data))
            if isinstance(content, bytes):
                self._data += content
            else:
                self._offset_to(content, slot.size)
        self._data += newer.rjust(start + size - len(self._data), b"\0")
        return start

    def _newer_field(self, table: layout.Table) -> tuple[int, bytes]:
        """The id and the bytes of a scalar that a later schema might add. Often there is none."""
        first_free = table.vtable_slots[-1].id + 1 if table.vtable_slots else 0
        field_id = first_free + self._style.below(3)
        if field_id > LARGEST_ID or not (self._unknown_fields and self._style.one_in(6)):
            return field_id, b""
        return field_id, b"\xee" * (1 << self._style.below(3))

    def _vtable(self, offsets: dict[int, int], table_size: int) -> bytes:
        count = min(max(offsets, default=-1) + 1 + self._style.one_in(4), LARGEST_ID + 1)
        entries = [offsets.get(field_id, 0) for field_id in range(count)]
        return struct.pack(f"<{2 + count}H", vtable_offset(count), table_size, *entries)

    def _other(self, stored: Stored) -> int:
        """A string, a vector, a nested buffer or a union's struct."""
        content, count = stored.region.data[stored.start : stored.end], stored.count
        count_size, alignment = stored.start - stored.position, _content_alignment(stored)
        if stored.kind == "nested":
            (root,) = stored.children()
            identifier = root.plan.type.identifier if self._style.one_in(2) else None
            content = _Writer(self._style, self._unknown_fields).buffer(root, identifier, 0)
            count, alignment = len(content), max(alignment, root.plan.type.largest_alignment)
        # Writers leave empty vectors under-aligned, and readers must bear it.
        is_loose = not content and not self._style.one_in(2)
        start = self._align(max(count_size, 1 if is_loose else alignment), count_size)
        self._data += count.to_bytes(count_size, "little")
        if _holds_offsets(stored):
            for index in range(count):
                self._offset_to(stored.element(index))
        else:
            self._data += content
        return start

    def _offset_to(self, target: Stored | bytes | None, size: int = OFFSET_SIZE) -> None:
        """Append an offset, which may share its target with others that have the same meaning."""
        if target is not None:
            key = _meaning(target), size
            pending = self._unplaced.get(key)
            if pending is None or not self._style.one_in(2):
                pending = self._unplaced[key] = _Pending(target, size, [])
                (self._far if size == WIDE_OFFSET_SIZE else self._near).append(pending)
            pending.referrers.append(len(self._data))
        self._data += bytes(size)

    def _align(self, alignment: int, upcoming: int = 0) -> int:
        """Pad so that the position is aligned after `upcoming` more bytes. It may pad extra."""
        padding = -(len(self._data) + upcoming) % alignment
        self._data += bytes(padding + alignment * self._style.one_in(8))
        return len(self._data)

    def _fill(self, position: int, size: int, number: int) -> None:
        self._data[position : position + size] = number.to_bytes(size, "little", signed=True)


def _content(table: Stored, field: StoredField) -> bytes | Stored | None:
    if not field.slot.plan.inline:
        return table.follow(field)
    return bytes(table.region.data[table.position + field.offset :][: field.declared.size])


def _meaning(target: Stored | bytes | None) -> Hashable:
    """Equal for two objects if an offset to one could as well lead to the other."""
    if not isinstance(target, Stored):
        return target
    parts: tuple[Hashable, ...]
    if target.kind == "table":
        fields = target.shape.fields
        parts = (*fields, *(_meaning(_content(target, field)) for field in fields.values()))
    elif _holds_offsets(target):
        parts = tuple(_meaning(target.element(index)) for index in range(target.count))
    else:
        parts = (bytes(target.region.data[target.position : target.end]),)
    held = target.plan.element.stored if target.kind == "vector" else target.plan
    return target.kind, held.type, _content_alignment(target), parts


def _holds_offsets(stored: Stored) -> bool:
    return stored.kind == "vector" and not stored.plan.element.inline


def _content_alignment(stored: Stored) -> int:
    element = stored.plan.element if stored.kind == "vector" else stored.plan
    return int(max(stored.plan.content_alignment, element.alignment))


def _is_default(field: StoredField, content: bytes | Stored | None) -> bool:
    """Whether the table reads the same without this field."""
    declared = field.declared.field
    if not isinstance(content, Stored):
        return content == field.slot.omitted
    if declared.presence is not layout.Presence.DEFAULT or declared.union:
        return False
    text = content.region.data[content.start : content.start + content.count]
    return bool(text == str(declared.default or "").encode())


def _may_say_none(slot: layout.VtableSlot, table: Stored) -> bool:
    """Whether this is the tag of an absent union. Under a type table, a stored NONE would show."""
    is_single = slot.is_tag and isinstance(slot.field.type, layout.Union)
    return is_single and slot.name not in table.shape.fields and not table.plan.type.from_type_table
