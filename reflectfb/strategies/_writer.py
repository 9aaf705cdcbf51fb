"""Lays pieces out in any of the ways that the format allows, and records where everything went.

Unlike the engines it writes front to back, and fills each offset in when its target is placed.
"""

from __future__ import annotations

import enum
import itertools
import struct
from typing import NamedTuple

import attrs

from .. import _layout as layout
from .._layout.wire import (
    LARGEST_ID,
    OFFSET_SIZE,
    VTABLE_HEADER_SIZE,
    WIDE_OFFSET_SIZE,
    vtable_offset,
)
from ._pieces import Entry, Inner, Piece, Run, TablePiece

STYLE_SIZE = 31
"""A prime, so that the tables of one vector do not all get the same decisions."""


class Role(enum.Enum):
    """The kinds of number that a reader has to distrust."""

    OFFSET = "offset"
    LENGTH = "length"
    VTABLE_OFFSET = "vtable offset"
    VTABLE_SIZE = "vtable size"
    TABLE_SIZE = "table size"
    VTABLE_ENTRY = "vtable entry"
    TAG = "union tag"
    TERMINATOR = "terminator"
    TEXT = "last byte"
    ENUM = "value"
    IDENTIFIER = "identifier"
    SIZE_PREFIX = "size prefix"


class Site(NamedTuple):
    part: Role
    path: str
    position: int
    size: int
    type: layout.Type | None = None
    """The union, the enum, or a vector's element."""
    origin: int = 0
    """Where a vtable entry's table is."""
    end: int | None = None
    """Where the nested buffer that holds this number ends."""


class Written(NamedTuple):
    data: bytes
    sites: list[Site]


class _Style:
    """Takes layout decisions from a few drawn bytes, in a cycle. Zero is the usual layout."""

    def __init__(self, style: bytes) -> None:
        self._bytes = itertools.cycle(style)

    def below(self, bound: int) -> int:
        return next(self._bytes) % bound

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1


@attrs.frozen
class _Vtable(Piece):
    content: bytes
    names: tuple[tuple[int, str], ...] = attrs.field(eq=False)
    """The position and name of each known field's entry."""


class _Pending(NamedTuple):
    piece: Piece
    size: int
    """The width of the offsets that will point to it."""
    referrers: list[int]


def write(root: TablePiece, style: bytes, *, size_prefixed: bool = False) -> Written:
    prefix_size = root.type.prefix_size if size_prefixed else 0
    return _Writer(_Style(style)).buffer(root, root.type.identifier, prefix_size)


class _Writer:
    def __init__(self, style: _Style) -> None:
        self._style = style
        self._data = bytearray()
        self._sites: list[Site] = []
        self._near: list[_Pending] = []
        self._far: list[_Pending] = []
        self._unplaced: dict[tuple[Piece, int], _Pending] = {}
        self._vtables: dict[Piece, int] = {}

    def buffer(self, root: TablePiece, identifier: str | None, prefix_size: int) -> Written:
        if prefix_size:
            self._append(bytes(prefix_size), Role.SIZE_PREFIX, root.path)
        self._append_offset(root, OFFSET_SIZE)
        if identifier:
            self._append(identifier.encode(), Role.IDENTIFIER, root.path)
        while queue := self._near or self._far:
            pending = queue.pop(-1 - self._style.below(len(queue)))
            if self._unplaced.get((pending.piece, pending.size)) is pending:
                del self._unplaced[pending.piece, pending.size]
            target = self._place(pending)
            for referrer in pending.referrers:
                # A table subtracts the offset to its vtable.
                sign = -1 if isinstance(pending.piece, _Vtable) else 1
                self._fill(referrer, pending.size, sign * (target - referrer))
        if not self._style.one_in(4):
            self._data += bytes(-len(self._data) % OFFSET_SIZE)
        self._fill(0, prefix_size, len(self._data) - prefix_size if prefix_size else 0)
        return Written(bytes(self._data), self._sites)

    def _place(self, pending: _Pending) -> int:
        match piece := pending.piece:
            case TablePiece():
                return self._table(piece)
            case Run():
                return self._run(piece)
            case Inner():
                return self._inner(piece)
        assert isinstance(piece, _Vtable)
        return self._vtable(piece, pending.referrers[0])

    def _table(self, table: TablePiece) -> int:
        entries = [e for e in table.entries if not e.is_default or self._style.one_in(3)]
        if self._style.one_in(2):
            entries = [entries.pop(self._style.below(len(entries))) for _ in range(len(entries))]
        widest = max([OFFSET_SIZE, *(entry.slot.alignment for entry in entries)])
        # A table's start needs only 4-byte alignment, whatever its fields need.
        skew = OFFSET_SIZE * self._style.below(widest // OFFSET_SIZE)
        offsets, size = {}, OFFSET_SIZE
        for slot in (entry.slot for entry in entries):
            size += -(skew + size) % slot.alignment + slot.alignment * self._style.one_in(8)
            offsets[slot.id] = size
            size += slot.size
        newer_id, newer = self._newer_field(table.type)
        if newer:
            offsets[newer_id] = size + -(skew + size) % len(newer)
            size = offsets[newer_id] + len(newer)
        vtable = self._describe(table, offsets, size)
        known = self._vtables.get(vtable) if not self._style.one_in(3) else None
        first_site = len(self._sites)
        if known is None and not self._style.one_in(2):
            known = self._vtable(vtable, 0)
        start = self._align(widest, widest - skew)
        self._sites[first_site:] = [s._replace(origin=start) for s in self._sites[first_site:]]
        self._append(bytes(OFFSET_SIZE), Role.VTABLE_OFFSET, table.path)
        if known is None:
            self._await(vtable, OFFSET_SIZE, start)
        else:
            self._fill(start, OFFSET_SIZE, start - known)
        for entry in entries:
            self._pad_to(start + offsets[entry.slot.id])
            self._entry(entry, f"{table.path}.{entry.slot.name}")
        self._pad_to(start + size - len(newer))
        self._data += newer
        return start

    def _newer_field(self, table: layout.Table) -> tuple[int, bytes]:
        """The id and the bytes of a scalar that a later schema might add. Often there is none."""
        field_id = (table.vtable_slots[-1].id + 1 if table.vtable_slots else 0) + self._style.below(
            3
        )
        if field_id > LARGEST_ID or not self._style.one_in(6):
            return field_id, b""
        return field_id, b"\xee" * (1 << self._style.below(3))

    def _describe(self, table: TablePiece, offsets: dict[int, int], size: int) -> _Vtable:
        count = min(max(offsets, default=-1) + 1 + self._style.one_in(4), LARGEST_ID + 1)
        entries = [offsets.get(field_id, 0) for field_id in range(count)]
        content = struct.pack(f"<{2 + count}H", vtable_offset(count), size, *entries)
        names = tuple((s.vtable_offset, s.name) for s in table.type.vtable_slots if s.id in offsets)
        return _Vtable(table.path, content, names)

    def _vtable(self, vtable: _Vtable, table: int) -> int:
        start = self._vtables[vtable] = self._align(2)
        self._append(vtable.content[:2], Role.VTABLE_SIZE, vtable.path)
        self._append(vtable.content[2:VTABLE_HEADER_SIZE], Role.TABLE_SIZE, vtable.path)
        self._data += vtable.content[VTABLE_HEADER_SIZE:]
        for offset, name in vtable.names:
            path = f"{vtable.path}.{name}"
            self._sites.append(Site(Role.VTABLE_ENTRY, path, start + offset, 2, origin=table))
        return start

    def _entry(self, entry: Entry, path: str) -> None:
        if isinstance(entry.content, Piece):
            self._append_offset(entry.content, entry.slot.size)
        else:
            self._append_inline(entry.content, entry.slot.field.element, path, is_vector=False)

    def _run(self, run: Run) -> int:
        # Writers leave empty vectors under-aligned, and readers must bear it.
        is_loose = not run.content and not self._style.one_in(2)
        start = self._align(max(run.count_size, 1 if is_loose else run.alignment), run.count_size)
        if run.count_size:
            count = run.count.to_bytes(run.count_size, "little")
            is_tags = isinstance(run.element, layout.Union) and isinstance(run.content, bytes)
            self._append(count, Role.LENGTH, run.path, None if is_tags else run.element)
        if isinstance(run.content, tuple):
            for child in run.content:
                if child is None:
                    self._data += bytes(OFFSET_SIZE)
                else:
                    self._append_offset(child, OFFSET_SIZE)
        elif run.element:
            self._append_inline(run.content, run.element, run.path, is_vector=True)
        else:
            self._data += run.content[:-1]
            if run.content:
                self._append(run.content[-1:], Role.TEXT, run.path)
            self._append(b"\0", Role.TERMINATOR, run.path)
        return start

    def _inner(self, inner: Inner) -> int:
        identifier = inner.root.type.identifier if self._style.one_in(2) else None
        data, sites = _Writer(self._style).buffer(inner.root, identifier, 0)
        start = self._align(max(inner.alignment, inner.count_size), inner.count_size)
        self._append(len(data).to_bytes(inner.count_size, "little"), Role.LENGTH, inner.path)
        base = len(self._data)
        self._data += data
        for site in sites:
            position, origin, end = site.position, site.origin, site.end or len(data)
            moved = site._replace(position=base + position, origin=base + origin, end=base + end)
            self._sites.append(moved)
        return start

    def _append_inline(self, data: bytes, held: layout.Type, path: str, *, is_vector: bool) -> None:
        scalar = held.tag_type if isinstance(held, layout.Union) else layout.scalar_of(held)
        if scalar and (scalar is not held or held is layout.BOOL):
            part = Role.TAG if isinstance(held, layout.Union) else Role.ENUM
            for index in range(len(data) // scalar.size):
                at, name = len(self._data) + index * scalar.size, f"{path}[{index}]"
                self._sites.append(Site(part, name if is_vector else path, at, scalar.size, held))
        self._data += data

    def _append_offset(self, target: Piece, size: int) -> None:
        self._await(target, size, len(self._data))
        self._append(bytes(size), Role.OFFSET, target.path)

    def _await(self, piece: Piece, size: int, referrer: int) -> None:
        """Offsets point forward, so only a piece that is not yet placed can be shared."""
        pending = self._unplaced.get((piece, size))
        if pending is None or not self._style.one_in(2):
            pending = self._unplaced[piece, size] = _Pending(piece, size, [])
            (self._far if size == WIDE_OFFSET_SIZE else self._near).append(pending)
        pending.referrers.append(referrer)

    def _append(self, data: bytes, part: Role, path: str, held: layout.Type | None = None) -> None:
        self._sites.append(Site(part, path, len(self._data), len(data), held))
        self._data += data

    def _align(self, alignment: int, upcoming: int = 0) -> int:
        """Pad so that the position is aligned after `upcoming` more bytes. It may pad extra."""
        padding = -(len(self._data) + upcoming) % alignment
        self._data += bytes(padding + alignment * self._style.one_in(8))
        return len(self._data)

    def _pad_to(self, position: int) -> None:
        self._data += bytes(position - len(self._data))

    def _fill(self, position: int, size: int, number: int) -> None:
        self._data[position : position + size] = number.to_bytes(size, "little", signed=True)
