"""Works out what unknown fields may lead to.

An unknown field could be a number or an offset, and nothing in a buffer says which. So every
reading that the bytes allow is followed, as a conservative garbage collector would do. The result
may include too much, but never too little. It rests on one assumption: no offset leads into the
middle of a known object.
"""

from __future__ import annotations

import struct
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._layout.wire import (
    LARGEST_TABLE,
    OFFSET_SIZE,
    VTABLE_HEADER_SIZE,
    WIDE_OFFSET_SIZE,
    round_up,
)
from .._runtime.region import read_i32, read_u16, read_u32, read_u64
from .._runtime.unknown_fields import is_padding, only_zeros
from .source import Source, Span, UnknownField

_LARGEST_STRUCT = 256
"""How large an unknown struct is taken to be at most, where only a tail comes after it."""
_LARGEST_SCALAR = 8
_TEXT_SAMPLE = 64
_SHORTEST_TEXT, _SHORTEST_SURE_TEXT = 3, 8
_ENTRIES_PER_STEP = 64


class Target(NamedTuple):
    """Where an offset leads, if it is one."""

    position: int
    may_be_struct: bool = False
    may_be_unions: bool = False
    """Whether the field before it leads to a vector of as many elements, which could be tags."""


class Extent(NamedTuple):
    """Bytes that may belong to an unknown object."""

    start: int
    least: int
    """Where they end at the least."""
    most: int
    """Where they end at the most, if no known object comes after them."""
    elements: int = 0
    """How many equal elements they would consist of, or 0 if they are not a vector or a struct."""
    is_doubtful: bool = False
    """Whether they are read as a vector, where a table or a struct could lie as well."""


class Reach(NamedTuple):
    """All that some unknown fields and members may lead to."""

    objects: set[int]
    extents: list[Extent]


class _Vtable(NamedTuple):
    size: int
    table_size: int
    offsets: dict[int, int]


def tracer(source: Source) -> Tracer:
    """The one tracer of a source, which remembers what it has worked out."""
    if source.tracer is None:
        # A cycle would hold the user's buffer until the next collection.
        source.tracer = Tracer(weakref.proxy(source))
    found: Tracer = source.tracer
    return found


def data_start(source: Source, known_start: int) -> int:
    """Where the data starts. The vtables of unknown tables may lie before all that is known."""
    start = known_start
    for extent in sorted(tracer(source).reach_of_all().extents, reverse=True):
        if extent.start < start and is_padding(source.data, extent.least, start):
            start = extent.start
    return start


def data_end(source: Source, *, expects_tail: bool = False) -> int:
    """Where the data ends, given that `source.end` is where the known objects do.

    If unknown objects can explain every byte after that, there is no tail. Otherwise the tail
    starts as early as it can, so that none of it is left behind when it moves.

    With `expects_tail`, only the bytes that surely belong to an object count as explained. If the
    rest was a part of a vector after all, `Tracer.to_keep` still keeps that vector whole.
    """
    data, limit = source.data, source.limit
    extents = sorted(tracer(source).reach_of_all().extents)
    covered = _chain(data, source.end, [(extent.start, extent.most) for extent in extents])
    sure = [extent for extent in extents if not extent.is_doubtful]
    for extent in sure if expects_tail else extents:
        most = extent.least if expects_tail else extent.most
        if extent.start <= covered and _fills_the_rest(source, extent, most):
            return limit
    end = _chain(data, source.end, [(extent.start, extent.least) for extent in sure])
    padded = min(round_up(end, OFFSET_SIZE), limit)
    return padded if end > source.end and is_padding(data, end, padded) else end


def _fills_the_rest(source: Source, extent: Extent, most: int) -> bool:
    """Whether the extent could go on to the buffer's last padding, but not past `most`."""
    start, end, count = extent.start, extent.least, extent.elements
    if count:
        end = start + (source.limit - start) // count * count
    return extent.least <= end <= most and is_padding(source.data, end, source.limit)


def _chain(data: memoryview, end: int, spans: list[Span]) -> int:
    """How far sorted spans go on from `end`, with nothing but zeros between them."""
    for start, stop in spans:
        if start > end and not only_zeros(data, end, start):
            break
        end = max(end, stop)
    return end


class Tracer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._data = source.data
        self._vtables: dict[int, _Vtable | None] = {}
        self._examined: dict[Target, tuple[list[Extent], list[Target]]] = {}
        self._all: Reach | None = None

    def targets(self, fields: Iterable[UnknownField]) -> list[Target]:
        """Where these fields lead, of those that could be offsets."""
        return [target for _, at, before in fields for target in self._targets(at, before)]

    def reach(self, targets: Iterable[Target]) -> Reach:
        seen = set(targets)
        pending, extents = list(seen), []
        while pending:
            target = pending.pop()
            if target not in self._examined:
                self._examined[target] = self._examine(target)
            own, further = self._examined[target]
            extents += own
            pending += (fresh := set(further) - seen)
            seen |= fresh
        return Reach({target.position for target in seen}, extents)

    def reach_of_all(self) -> Reach:
        if self._all is None:
            members = [Target(at, may_be_struct=True) for at in self._source.unknown_members]
            self._all = self.reach([*members, *self.targets(self._source.unknown_fields)])
        return self._all

    def to_keep(self, extent: Extent) -> Span:
        """The bytes to keep so that an unknown object stays whole, whatever its type."""
        if extent.least == extent.most and not extent.elements:
            return extent.start, extent.least
        room = max(self._source.room(extent.start), extent.least)
        # What was taken for a tail may be the rest of a vector of large structs after all.
        farthest = extent.start + extent.elements * LARGEST_TABLE
        if room <= self._source.end or _fills_the_rest(self._source, extent, farthest):
            return extent.start, room
        return extent.start, min(room, extent.most)

    def _targets(self, field: int, before: int) -> Iterator[Target]:
        if field % OFFSET_SIZE or (size := self._source.room(field) - field) < OFFSET_SIZE:
            return
        offsets = {read_u32(self._data, field)[0]}
        if size >= WIDE_OFFSET_SIZE and not field % WIDE_OFFSET_SIZE:
            offsets.add(read_u64(self._data, field)[0])
        for position in (field + offset for offset in offsets if offset >= OFFSET_SIZE):
            if self._is_object(position):
                yield Target(position, bool(before), self._has_as_many(before, position))
            elif before and self._is_start(position):
                yield Target(position, may_be_struct=True)

    def _has_as_many(self, field: int, vector: int) -> bool:
        """Whether `field` could lead to a vector that is as long as `vector`."""
        if not field or field % OFFSET_SIZE or field + OFFSET_SIZE > self._source.limit:
            return False
        count = self._count(field + read_u32(self._data, field)[0])
        return bool(count) and count == self._count(vector)

    def _is_start(self, position: int) -> bool:
        source = self._source
        is_free = position in source.objects or not source.coverage.covers(position)
        return position < source.limit and is_free

    def _is_object(self, position: int) -> bool:
        return self._count(position) is not None or self._vtable_of(position) is not None

    def _has_word(self, position: int) -> bool:
        if position % OFFSET_SIZE or not self._is_start(position):
            return False
        return position + OFFSET_SIZE <= self._source.limit

    def _count(self, position: int) -> int | None:
        """The length of the vector or string at `position`, if there could be one."""
        if not self._has_word(position):
            return None
        count: int = read_u32(self._data, position)[0]
        return count if position + OFFSET_SIZE + count <= self._source.room(position) else None

    def _vtable_of(self, position: int) -> _Vtable | None:
        """The vtable of the table at `position`, if there could be one."""
        if not self._has_word(position):
            return None
        at = position - read_i32(self._data, position)[0]
        if at not in self._vtables:
            self._vtables[at] = self._read_vtable(at)
        return self._vtables[at]

    def _read_vtable(self, at: int) -> _Vtable | None:
        source = self._source
        is_known = at in source.vtables
        if at % 2 or not 0 < at <= source.limit - 2:
            return None
        size = max(read_u16(self._data, at)[0], 2)
        if not is_known and (source.coverage.covers(at) or at + size > source.room(at)):
            return None
        if size < VTABLE_HEADER_SIZE or size % 2:
            return _Vtable(size, 0, {}) if is_known else None
        self._source.charge(size // _ENTRIES_PER_STEP, at)
        table_size, *entries = struct.unpack_from(f"<{size // 2 - 1}H", self._data, at + 2)
        # Readers ignore the table's size, so a writer may leave it at 0.
        if table_size and max(entries, default=0) >= table_size and not is_known:
            return None
        return _Vtable(size, table_size, {i: offset for i, offset in enumerate(entries) if offset})

    def _examine(self, target: Target) -> tuple[list[Extent], list[Target]]:
        """The bytes of each object that could lie at the target, and where they may lead."""
        position, limit = target.position, self._source.limit
        extents: list[Extent] = []
        further: list[Target] = []
        is_likely_struct = target.may_be_struct
        if vtable := self._vtable_of(position):
            is_likely_struct = False
            at = position - read_i32(self._data, position)[0]
            extents += [_exactly(at, vtable.size), _exactly(position, OFFSET_SIZE)]
            self._source.charge(len(vtable.offsets), position)
            for index, offset in vtable.offsets.items():
                if (field := position + offset) < limit:
                    end = min(position + vtable.table_size, self._source.room(field))
                    most = max(end, field + _LARGEST_SCALAR) + 1
                    extents.append(Extent(field, max(end, field + 1), most))
                    before = vtable.offsets.get(index - 1)
                    further += self._targets(field, position + before if before else 0)
        if (count := self._count(position)) is not None:
            is_text = self._is_text(position + OFFSET_SIZE, count)
            is_likely_struct &= not is_text
            is_doubtful = bool(vtable) or is_likely_struct
            vectors = self._vector_extents(position, count, is_text=is_text)
            extents += [extent._replace(is_doubtful=is_doubtful) for extent in vectors]
            further += self._elements(target, count)
        if target.may_be_struct:
            most = position + _LARGEST_STRUCT
            extents.append(Extent(position, position + 1, most, int(is_likely_struct)))
        return [extent for extent in extents if extent.least <= limit], further

    def _vector_extents(self, position: int, count: int, *, is_text: bool) -> list[Extent]:
        start = position + OFFSET_SIZE
        starts = [start]
        if not position % WIDE_OFFSET_SIZE and not any(self._data[start : start + OFFSET_SIZE]):
            # The count may have 64 bits.
            starts.append(position + WIDE_OFFSET_SIZE)
        most = starts[-1] + count * (_LARGEST_SCALAR if is_text else _LARGEST_STRUCT)
        widest = start + count if is_text and count >= _SHORTEST_SURE_TEXT else most
        fitting = [at for at in starts if at < at + count <= self._source.room(position)]
        elements = [Extent(at, at + count, widest, count) for at in fitting]
        return [Extent(position, start + count + is_text, most + 1), *elements]

    def _is_text(self, start: int, count: int) -> bool:
        end = start + count
        if count < _SHORTEST_TEXT or end >= self._source.limit or self._data[end]:
            return False
        sample = str(self._data[start : min(end, start + _TEXT_SAMPLE)], "utf-8", "surrogateescape")
        # The sample may end within a character.
        return (sample[:-3] if count > _TEXT_SAMPLE else sample).isprintable()

    def _elements(self, vector: Target, count: int) -> list[Target]:
        """Where a vector's elements lead, if all of them could be offsets."""
        start = vector.position + OFFSET_SIZE
        end = start + OFFSET_SIZE * count
        if end > self._source.room(vector.position):
            return []
        found = []
        for element in range(start, end, OFFSET_SIZE):
            self._source.charge(1, element)
            position = element + read_u32(self._data, element)[0]
            if vector.may_be_unions:
                # The offset of an element that is NONE can be anything.
                if position >= end and self._is_start(position):
                    found.append(Target(position, may_be_struct=True))
            elif position >= end and self._is_object(position):
                found.append(Target(position))
            else:
                return []
        return found


def _exactly(start: int, size: int) -> Extent:
    return Extent(start, start + size, start + size)
