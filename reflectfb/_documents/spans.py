"""Ranges of bytes, and the alignment that stored bytes are taken to have."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Iterator

from .._layout.wire import ALWAYS_KEPT_ALIGNMENT

Span = tuple[int, int]
"""The first byte of a range, and the byte after its last."""

LARGEST_KEPT_ALIGNMENT = 64 * 1024


class Spans:
    """A set of bytes, as sorted ranges that do not touch."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for start, end in sorted(spans):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(end, self.ends[-1])
            elif start < end:
                self.starts.append(start)
                self.ends.append(end)

    def __iter__(self) -> Iterator[Span]:
        return zip(self.starts, self.ends, strict=True)

    def free_until(self, position: int, limit: int) -> int:
        """The first byte of the set from `position` on, or `limit` if that comes sooner."""
        index = bisect.bisect_right(self.ends, position)
        return min(max(self.starts[index], position), limit) if index < len(self.ends) else limit

    def gaps(self, start: int, end: int) -> Iterator[Span]:
        """The parts of a range that are not in the set."""
        index = bisect.bisect_right(self.ends, start)
        while index < len(self.ends) and self.starts[index] < end:
            if start < self.starts[index]:
                yield start, self.starts[index]
            start = self.ends[index]
            index += 1
        if start < end:
            yield start, end


def alignment_of(position: int, most: int) -> int:
    """The largest power of two that divides `position` and is no more than `most`."""
    largest = 1 << max(most, 1).bit_length() - 1
    return min(position & -position or largest, largest)


def kept_alignment(position: int, size: int, least: int = ALWAYS_KEPT_ALIGNMENT) -> int:
    """The alignment that `size` bytes at `position` keep if they move.

    Files do not say why something is aligned, and to keep every accident would waste space. So
    it counts up to `least`, and beyond that only up to the size.
    """
    return alignment_of(position, min(max(size, least), LARGEST_KEPT_ALIGNMENT))
