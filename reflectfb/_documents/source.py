"""One stored buffer, and which of its bytes the schema accounts for."""

from __future__ import annotations

import bisect
import itertools
from functools import cached_property
from typing import Any, NamedTuple

from .._runtime import messages
from .._runtime.options import ReadOptions

Span = tuple[int, int]
"""The first byte of a range, and the byte after its last."""

_COST_OF_A_STEP = 16
"""A step in Python counts as this many bytes that an engine visits."""
_ALWAYS_KEPT_ALIGNMENT = 64
_LARGEST_KEPT_ALIGNMENT = 64 * 1024


class UnknownField(NamedTuple):
    """A stored field that the schema lacks."""

    entry: int
    """Where the vtable keeps its offset."""
    position: int
    before: int
    """The position of the field with the id before, if that is unknown too, or else 0.

    That field could be a union's tag, and then this one could lead to a struct.
    """


class Allowance:
    """Bounds the work on a file's unknown fields, which verification does not follow."""

    def __init__(self, size: int, options: ReadOptions) -> None:
        self._max_expansion = options.max_expansion
        self._left = 2 * size + options.budget(size) // _COST_OF_A_STEP

    def charge(self, steps: int, position: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise messages.too_much_work(position, self._max_expansion)


class Source:
    """The whole file, or a buffer nested in it. Positions count from its first byte.

    In order, it has a size prefix, the root offset, an identifier, a header, the data and a tail.
    All but the root offset and the data may be empty.
    """

    def __init__(
        self, file: memoryview, base: int, size: int, options: ReadOptions, allowance: Allowance
    ) -> None:
        self.file = file
        self.base = base
        self.data = file[base : base + size]
        self.options = options
        self.allowance = allowance
        self.prefix_size = 0
        self.identifier = b""
        self.header = b""
        self.root = 0
        """Where the root table starts."""
        self.end = size
        """Where the data ends, and the tail starts."""
        self.limit = size
        """No offset leads past this."""
        self.spans: list[Span] = []
        """Each known object and vtable, and the first byte of each unknown field."""
        self.objects: set[int] = set()
        """The positions that known offsets lead to."""
        self.vtables: set[int] = set()
        self.unknown_fields: list[UnknownField] = []
        self.unknown_members: list[int] = []
        """Where the values lie of union members that the schema lacks."""
        self.stored_positions: set[int] = set()
        """Where a known format stores positions in this file."""
        self.tracer: Any = None

    @property
    def tail(self) -> memoryview:
        return self.data[self.end :]

    @cached_property
    def coverage(self) -> Coverage:
        """Only for use once the whole buffer is scanned."""
        return Coverage(self.spans)

    def charge(self, steps: int, position: int) -> None:
        self.allowance.charge(steps, self.base + position)

    def room(self, position: int) -> int:
        """How far something that includes `position` can go without running into a known object."""
        return min(self.coverage.next_start(position) or self.limit, self.limit)


class Coverage:
    """Answers questions about a set of spans by bisection."""

    def __init__(self, spans: list[Span]) -> None:
        spans.sort()
        self._starts = [start for start, _ in spans]
        self._ends = [0, *itertools.accumulate((end for _, end in spans), max)]
        """For each number of spans, where the first so many end."""

    def covers(self, position: int) -> bool:
        return self._ends[bisect.bisect_right(self._starts, position)] > position

    def next_start(self, position: int) -> int | None:
        """Where the next span starts, after `position` and after any that cover it."""
        covered = self._ends[bisect.bisect_right(self._starts, position)]
        index = bisect.bisect_left(self._starts, max(position + 1, covered))
        return self._starts[index] if index < len(self._starts) else None

    def holds_only(self, start: int, end: int, count: int) -> bool:
        """Whether the range touches `count` spans and no more, none of which overlap."""
        first = bisect.bisect_left(self._starts, start)
        if bisect.bisect_left(self._starts, end) - first != count:
            return False
        return all(self._ends[i] <= self._starts[i] for i in range(first, first + count))


def alignment_of(position: int, most: int) -> int:
    """The largest power of two that divides `position` and is no more than `most`."""
    largest = 1 << most.bit_length() - 1
    return min(position & -position or largest, largest)


def alignment_to_keep(size: int) -> int:
    """The most that a writer is taken to have aligned `size` bytes to on purpose.

    Files do not say why something is aligned. To keep every accident would waste space.
    """
    return alignment_of(0, min(max(size, _ALWAYS_KEPT_ALIGNMENT), _LARGEST_KEPT_ALIGNMENT))
