"""Makes a whole buffer, or a nested one, of its nodes and of the old data that they lead to.

In order, the result has its framing, the front, the old data, the back and the tail. The old data
moves as one block, and only by a multiple of its alignment. Until the end, positions count from the
start of the old buffer, so those in the front are lower than that of the old data, or negative.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from .._layout.wire import (
    IDENTIFIER_SIZE,
    LARGEST_OFFSET,
    LARGEST_TABLE,
    OFFSET_SIZE,
    WIDE_OFFSET_SIZE,
    round_up,
)
from .._runtime import messages
from .._walker import Stored
from . import footprints, refusals, removal
from .footprints import Fields, Footprint
from .image import Bytes, Image, Piece
from .nodes import Blob, Member, New, Node, Offsets, Table, known_ids
from .old_data import OldData
from .originals import Originals
from .placing import Old, Placing
from .survey import buffer_of, steps_in_buffer
from .tracing import Trace

_LEAST_CARRIED, _MOST_CARRIED = 2**20, 2**26
"""Copies of unknown bytes may add as many bytes as the buffer has, within these bounds."""


class Frame(NamedTuple):
    """What surrounds the data."""

    prefix_size: int = 0
    identifier: bytes = b""
    header: bytes = b""
    tail: Bytes = b""
    may_shrink: bool = True


class Rules(NamedTuple):
    originals: Originals
    share: bool
    keep_removed: bool
    ignores_doubt: bool = False


class Built(NamedTuple):
    image: Image
    end: int
    """Where the data ends, and the tail starts."""
    alignment: int
    """What the new nodes need the buffer's start to be aligned to."""
    shift: int = 0
    """How far the old data has moved."""
    shares_more: bool = False
    """Whether several new offsets lead to one object."""


class _TooFar(Exception):
    """The vtables of these split tables do not reach their unknown fields."""


def lay_out(root: Node, old: Old | None, frame: Frame, rules: Rules) -> Built:
    too_far: set[New] = set()
    while True:
        placing = Placing(root, old, too_far, share=rules.share, ignores_doubt=rules.ignores_doubt)
        try:
            return _Layout(placing, frame, rules).built()
        except _TooFar as error:
            too_far.update(error.args)


class _Layout:
    def __init__(self, placing: Placing, frame: Frame, rules: Rules) -> None:
        self._placing, self._frame, self._rules = placing, frame, rules
        self._old = old = placing.old
        self._base = old.buffer.base if old else 0
        self._fields: dict[New, Fields] = {}
        self._vtables: dict[New, New | int] = {}
        """For each table, a new vtable or the position of an old one."""
        self._by_content: dict[bytes, Blob] = {}
        self._footprints: dict[New, Footprint] = {}
        self._positions: dict[New, int] = {}
        self._imported: dict[Trace, list[Stored]] = {}
        """The objects of other buffers that bring unknown bytes along."""
        self._allowance = min(max(old.bounds.end if old else 0, _LEAST_CARRIED), _MOST_CARRIED)
        self._front = [item for node in placing.front for item in self._items(node)]
        self._back = [item for node in placing.back for item in self._items(node)]
        for node, stored in placing.stays.items():
            vtables = self._staying_vtable(node, stored) if isinstance(node, Table) else []
            (self._back if placing.has_near_back else self._front).extend(vtables)
        if not rules.keep_removed:
            self._check_imports()
        # What 64-bit offsets lead to goes last, so that it takes nothing from the 2 GiB.
        self._back.reverse()
        self._back.sort(key=lambda item: isinstance(item, Blob) and item.is_far)
        self._alignment = max(
            [OFFSET_SIZE, *(each.alignment for each in self._footprints.values())]
        )

    def built(self) -> Built:
        frame, placing, old = self._frame, self._placing, self._old
        framing = (
            frame.identifier.ljust(IDENTIFIER_SIZE if frame.header else 0, b"\0") + frame.header
        )
        framed = frame.prefix_size + OFFSET_SIZE + len(framing)
        start = end = framed
        shift, pieces, is_resized = 0, [], True
        self._data = data = old and OldData(placing, old, self._vtables.values(), frame.may_shrink)
        if old and data:
            added = sum(each.end - each.start for each in self._footprints.values())
            data.settle(added, keep_removed=self._rules.keep_removed, keeps_tail=bool(frame.tail))
        if old and data and data.is_used:
            start, end = data.start, data.end
            self._positions |= {
                node: data.moved(each.position) for node, each in placing.stays.items()
            }
            for item in self._front:
                start = self._put(item, start - self._footprints[item].end, -1).start
            bounds = old.bounds
            is_framed_alike = (frame.prefix_size, frame.identifier, frame.header) == bounds[1:4]
            is_intact = is_framed_alike and self._is_root_unmoved() and not self._front
            if start < framed and not is_intact:
                shift = round_up(framed - start, max(data.alignment, self._alignment))
            is_resized = bool(shift or self._back or data.cuts)
            end = end if is_resized else bounds.tail_start - self._base
            pieces = data.pieces(0 if is_intact else data.start, end)
        else:
            is_intact, self._back = False, [*reversed(self._front), *self._back]
        if is_resized:
            end = self._put_back(end, shift)
        self._finish_split_tables()
        written = [piece for item in self._positions for piece in self._content(item)]
        image = Image(end, pieces).patched(written)
        pieces = image.moved(shift)
        end += shift
        if not is_intact:
            offset = self._position(placing.root) + shift - frame.prefix_size
            pieces.append((frame.prefix_size, _offset(offset) + framing))
        image = Image(end + len(frame.tail), [*pieces, (end, frame.tail)])
        if frame.prefix_size:
            image = image.patched([(0, self._size_prefix(end))])
        return Built(image, end, self._alignment, shift, placing.shares_more)

    def _is_root_unmoved(self) -> bool:
        assert self._old
        root = self._placing.root
        is_same = (
            root if isinstance(root, Stored) else self._placing.stays.get(root)
        ) is self._old.buffer.root
        return is_same and self._position(root) == self._old.buffer.root.position - self._base

    def _items(self, node: New) -> Iterator[New]:
        """Work out the room that a node takes. Gives the node, and a new vtable if it needs one."""
        old = node.old
        yield node
        if isinstance(node, Blob | Offsets):
            head = node.count_size if isinstance(node, Blob) else OFFSET_SIZE
            size = node.size - head if isinstance(node, Blob) else OFFSET_SIZE * node.count
            self._footprints[node] = Footprint(-head, size, node.alignment, -head)
            return
        if isinstance(node, Member):
            assert old
            self._footprints[node] = self._carried(old, None)
            return
        assert isinstance(node, Table)
        footprint, fields = footprints.known_part(node)
        if old and old.shape.unknown:
            trace, distance = self._rules.originals.holding(old).trace_of(buffer_of(old)), 0
            if node not in self._placing.split:
                footprint = self._carried(old, footprint)
                distance = old.position - old.region.base - footprint.position
                fields = footprints.with_unknown(fields, old, trace, distance)
        self._footprints[node], self._fields[node] = footprint, fields
        if old and node in self._placing.split:
            placeholder = Fields(fields.offsets | old.shape.unknown, 0).vtable()
            yield self._new_vtable(node, placeholder)
        else:
            yield from self._pooled_vtable(node, fields.vtable())

    def _staying_vtable(self, table: Table, old: Stored) -> list[New]:
        vtable, ids = old.shape.vtable, table.ids()
        self._fields[table] = Fields(vtable.offsets, vtable.table_size)
        if ids == known_ids(old):
            self._vtables[table] = old.vtable
            return []
        offsets = {key: vtable.offsets[key] for key in ids} | old.shape.unknown
        new = self._pooled_vtable(table, Fields(offsets, vtable.table_size).vtable())
        # Without a gap, `tracing` could take the next object for this vtable's table.
        self._footprints |= {
            each: Footprint(0, self._footprints[each].end + 2, 2, 0) for each in new
        }
        return new

    def _pooled_vtable(self, table: Table, content: bytes) -> list[New]:
        stored = self._old and self._placing.held and self._old.buffer.vtable_with.get(content)
        if found := self._by_content.get(content) or stored:
            self._vtables[table] = found
            return []
        self._by_content[content] = self._new_vtable(table, content)
        return [self._by_content[content]]

    def _new_vtable(self, table: Table, content: bytes) -> Blob:
        vtable = Blob(size=len(content), count_size=0, alignment=2, pieces=[(0, content)])
        self._vtables[table], self._footprints[vtable] = vtable, Footprint(0, len(content), 2, 0)
        return vtable

    def _carried(self, old: Stored, known: Footprint | None) -> Footprint:
        original, buffer = self._rules.originals.holding(old), buffer_of(old)
        trace = original.trace_of(buffer)
        footprint = footprints.carried(old, trace, original.bounds_of(buffer).end, known)
        if old in trace.leads:
            self._allowance -= footprint.end - footprint.start
        if self._allowance < 0:
            raise refusals.too_far(old)._within(*self._steps_to(old))
        if old in trace.leads and not (self._old and buffer is self._old.buffer):
            self._imported.setdefault(trace, []).append(old)
        return footprint

    def _check_imports(self) -> None:
        tables = {node.old for node in self._placing.nodes if isinstance(node, Table) and node.old}
        for trace, imported in self._imported.items():
            if found := removal.stowaway(trace, imported, self._placing.copies | tables):
                raise refusals.brought_along(found[0])._within(*self._steps_to(found[1]))

    def _steps_to(self, old: Stored) -> list[str | int]:
        """The new path of a revision or a copy."""
        ways: dict[Node, list[str | int]] = {self._placing.root: []}
        for node in reversed(self._placing.nodes):
            if node.old is old:
                return ways[node]
            names = (
                {each.id: each.name for each in node.plan.type.vtable_slots}
                if isinstance(node, Table)
                else {}
            )
            for key, child in node.children.items():
                ways.setdefault(child, [*ways[node], names.get(key, key)])
        return list(steps_in_buffer(old))

    def _put(self, item: New, distance: int, direction: int) -> Footprint:
        """Move an item by `distance`, or further in `direction` to align it."""
        start, end, alignment, position, _ = self._footprints[item]
        distance = direction * round_up(direction * distance, alignment)
        self._positions[item] = position + distance
        return Footprint(start + distance, end + distance, alignment, position + distance)

    def _put_back(self, end: int, shift: int) -> int:
        """Place the back from `end` on, and give the end of the data after its padding."""
        for item in self._back:
            end = self._put(item, end - self._footprints[item].start, 1).end
        old, padded = self._old, round_up(end, WIDE_OFFSET_SIZE)
        if old and self._frame.tail:
            padded = old.bounds.padded(end + shift, old.buffer.data) - shift
        # Padding after the last object would be taken for a part of the tail, so it goes before.
        alignment = max((self._footprints[item].alignment for item in self._back), default=1)
        for item in self._back:
            self._positions[item] += (padded - end) // alignment * alignment
        return padded

    def _finish_split_tables(self) -> None:
        too_far = []
        for table, old in self._placing.split.items():
            assert self._old
            assert self._data
            first = min(old.shape.unknown.values())
            distance = self._data.moved(old.position + first) - first - self._positions[table]
            fields = footprints.with_unknown(self._fields[table], old, self._old.trace, distance)
            vtable = self._vtables[table]
            assert isinstance(vtable, Blob)
            if fields.size > LARGEST_TABLE:
                too_far.append(table)
            else:
                vtable.pieces = [(0, fields.vtable())]
        if too_far:
            raise _TooFar(*too_far)

    def _position(self, node: Node | int) -> int:
        if isinstance(node, New):
            return self._positions[node]
        assert self._data
        return self._data.moved(node if isinstance(node, int) else node.position)

    def _content(self, node: New) -> list[Piece]:
        position = self._positions[node]
        if isinstance(node, Blob):
            if not node.is_far and position + node.size >= LARGEST_OFFSET:
                raise messages.buffer_too_large()
            return [(position + at, data) for at, data in node.pieces]
        if isinstance(node, Offsets):
            numbers = [node.count] + [0] * node.count
            for index, child in node.children.items():
                numbers[1 + index] = self._position(child) - position - OFFSET_SIZE * (1 + index)
            if max(numbers) > LARGEST_OFFSET:
                raise messages.buffer_too_large()
            return [(position, struct.pack(f"<{len(numbers)}I", *numbers))]
        pieces: list[Piece] = []
        if footprint := self._footprints.get(node):
            pieces += [(position + at - footprint.position, data) for at, data in footprint.carried]
        if isinstance(node, Table):
            offsets, plans = self._fields[node].offsets, footprints.field_plans(node.plan)
            pieces.append((position, _offset(position - self._position(self._vtables[node]))))
            pieces += [(position + offsets[key], data) for key, data in node.inline.items()]
            for key, child in node.children.items():
                site = position + offsets[key]
                pieces.append((site, _offset(self._position(child) - site, plans[key].size)))
        return pieces

    def _size_prefix(self, end: int) -> bytes:
        """The prefix counts as much of the tail as it did. A new one counts all of it."""
        size, counted = self._frame.prefix_size, len(self._frame.tail)
        if self._old and self._old.bounds.prefix_size:
            bounds = self._old.bounds
            before = self._old.buffer.end - bounds.tail_start
            is_whole = before and self._old.buffer.end == bounds.size
            counted = counted if is_whole else min(before, counted)
        if end + counted - size >> 8 * size:
            raise messages.buffer_too_large()
        return (end + counted - size).to_bytes(size, "little")


def _offset(distance: int, size: int = OFFSET_SIZE) -> bytes:
    try:
        return distance.to_bytes(size, "little", signed=True)
    except OverflowError:
        raise messages.buffer_too_large() from None
