"""Finds the old bytes that an edit leaves unused, and refuses it if removed ones would stay."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from .._runtime.unknown_fields import only_zeros
from .._walker import Stored
from . import refusals
from .bounds import Bounds
from .spans import Span, Spans
from .survey import Buffer
from .tracing import Extent, Object, Reading, Trace, owner_of

_MOST_SAMPLES = 64
_LARGEST_SAMPLE = 1 << 16
_SCANNED_AT_ONCE = 1 << 16


def unused(buffer: Buffer, held: Iterable[Object], trace: Trace | None) -> set[Object]:
    """The objects that nothing leads to, once new offsets lead to `held` in place of the root.

    Without a trace, unknown offsets do not count.
    """
    leads, more = (trace.leads, trace.users) if trace else ({}, Counter())
    change, found = Counter(held), set()
    pending: list[Object] = [buffer.root]
    while pending:
        each = pending.pop()
        change[each] -= 1
        is_known = isinstance(each, Stored)
        if not change[each] + more[each] + (is_known and 1 + buffer.repeats[each]):  # type: ignore[index]
            found.add(each)
            pending += each.note.values() if isinstance(each, Stored) else ()
            pending += leads.get(each, ())
    return found


def has_content(stored: Stored) -> bool:
    """Whether an object holds anything but offsets to other objects."""
    if stored.kind == "table":
        return bool(stored.shape.unknown) or len(stored.shape.fields) > len(stored.shape.links)
    return not stored.note and stored.end > stored.start + (stored.kind == "string")


def stowaway(
    trace: Trace, tables: Iterable[Stored], copies: set[Stored]
) -> tuple[Stored, Stored] | None:
    """What would go to another buffer with the unknown fields of `tables`, and is not theirs.

    Gives that object or the table that has it, and the table that it would go with.
    """
    carriers = {each: table for table in tables for each in (table, *trace.below(table))}
    for each, table in carriers.items():
        if (
            isinstance(each, Stored)
            and each is not table
            and each not in copies
            and has_content(each)
        ):
            return each, table
    extents = sorted(
        ((e.start, e.most, table) for each, table in carriers.items() for e in trace.extents(each)),
        key=lambda extent: extent[:2],
    )
    carried = Spans((start, end) for start, end, _ in extents)
    for other in trace.readings if extents else ():
        for extent in _content_extents(other) if other not in carriers else ():
            start = carried.free_until(extent.start, extent.least)
            if start < extent.least and not only_zeros(trace.buffer.data, start, extent.least):
                return owner_of(other), next(
                    table for at, end, table in extents if at <= start < end
                )
    return None


def _content_extents(reading: Reading) -> list[Extent]:
    """All but the length of a vector."""
    return reading.extents if reading.vtable else reading.extents[-1:]


class Remains:
    """Which unknown bytes an edit frees, given the objects that it leaves unused.

    `in_use` has the unused tables whose unknown fields a new table still has where they lie.
    """

    def __init__(
        self, trace: Trace, bounds: Bounds, free: set[Object], in_use: set[Stored]
    ) -> None:
        self._trace, self._bounds, self._data = trace, bounds, trace.buffer.data
        self._dead = [(each, e) for each in free - in_use for e in trace.extents(each)]
        self._shown_sizes: dict[int, int] = {}
        live: list[Span] = []
        if self._dead:
            extents = trace.all_extents()
            live += [(e.start, e.most) for each, e in extents if each not in free or each in in_use]
            vtables = {each.vtable for each in trace.readings if each.vtable and each not in free}
            live += map(trace.buffer.vtable_span, vtables)
        self.live = Spans(live)

    def cleared(self) -> Iterator[Span]:
        for owner, extent in self._dead:
            yield from self.live.gaps(extent.start, self._last_own_byte(owner, extent))

    def check(self, *, keeps_tail: bool) -> None:
        """Refuse if bytes of a removed table's unknown fields have to stay."""
        vtables = map(self._trace.buffer.vtable_span, self._trace.vtables) if self._dead else ()
        cleared = Spans(itertools.chain(self.cleared(), vtables))
        explained = Spans(itertools.chain(cleared, self.live))
        for owner, extent in sorted(self._dead, key=lambda pair: pair[1].start):
            is_length = isinstance(owner, Reading) and extent not in _content_extents(owner)
            if is_length or owner in self._trace.buffer.overlapping:
                continue
            if self._any_content(cleared.gaps(extent.start, self._sure_end(owner, extent))):
                raise refusals.not_gone(
                    owner, "other fields that the schema lacks may lead to the same bytes"
                )
            # The tail is written whole, with any bytes that may also be data.
            in_tail = max(extent.start, self._bounds.tail_start), extent.likely
            stays = [*explained.gaps(extent.start, extent.likely), *[in_tail] * keeps_tail]
            if self._any_content(stays):
                raise refusals.not_gone(owner, "its last bytes cannot be told from a tail")

    def _any_content(self, spans: Iterable[Span]) -> bool:
        return any(self._content_end(start, end) > start for start, end in spans)

    def _content_end(self, start: int, end: int) -> int:
        """Where the last byte of a range that is not zero ends."""
        while end > start:
            first = max(start, end - _SCANNED_AT_ONCE)
            if content := bytes(self._data[first:end]).rstrip(b"\0"):
                return first + len(content)
            end = first
        return start

    def _last_own_byte(self, owner: Object, extent: Extent) -> int:
        """How far to clear. After the last object, only sure bytes are no tail."""
        limit = self._bounds.limit
        if self._bounds.is_tail_stated or self._trace.buffer.covered.ends[-1] > extent.least:
            return extent.most
        following = self._trace.next_start(extent.least, limit)
        return min(following, extent.most) if following < limit else self._sure_end(owner, extent)

    def _sure_end(self, owner: Object, extent: Extent) -> int:
        """Where an extent ends at the least, given what others of its field show of their size."""
        if not (isinstance(owner, Reading) and extent.count and extent is owner.extents[-1]):
            return extent.least
        key, limit = id(owner.siblings), self._bounds.limit
        if key not in self._shown_sizes:
            sizes = [0]
            for other in (each.extents[-1] for each in owner.siblings[:_MOST_SAMPLES]):
                end = self._trace.next_start(other.least, limit)
                if other.count and end < min(limit, other.start + _LARGEST_SAMPLE):
                    content = self._content_end(other.start, min(end, other.most)) - other.start
                    sizes.append(-(-content // other.count))
            self._shown_sizes[key] = max(sizes)
        end = extent.start + extent.count * self._shown_sizes[key]
        return max(extent.least, min(end, extent.most))
