"""Finds the records in a run of bytes."""

from __future__ import annotations

import bisect
import functools
import itertools
from array import array
from binascii import crc32
from collections.abc import Iterator
from typing import Any

from .. import _engine
from .._errors import DecodeError
from .._files import mapped
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE
from .records import cut_short, record_size

_RECORDS_PER_MARK = 8
_RECORDS_PER_SCAN = 1 << 16
_RECORDS_PER_STEP = 1 << 10
_CHECKED_BYTES = 256


class Span:
    """Consecutive records of a file or a buffer.

    If the bytes do not end with a whole record, what is left counts as one more, which is damaged.
    """

    def __init__(
        self, data: memoryview, prefix_size: int, path: str | None, origin: int = 0, first: int = 0
    ) -> None:
        self.data = data
        self.size = len(data)
        self.prefix_size = prefix_size
        self.path = path
        self.origin = origin
        """Where `data` starts in the file or the buffer."""
        self.first = first
        """The number of its first record there."""
        self._marks = array("q", [0])
        """The index, as far as it was needed: where every eighth record starts."""
        self._count: int | None = None

    @functools.cached_property
    def data(self) -> memoryview:
        """After unpickling, the file is opened only once it is read."""
        state = vars(self)
        data = memoryview(mapped(state["path"]))[self.origin : self.origin + self.size]
        if _fingerprint(data) != state["fingerprint"]:
            reason = f"{self.path} was replaced or shortened after this log was opened"
            raise DecodeError(reason, self.origin, code="source_changed")
        return data

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {**vars(self), "_marks": array("q", [0]), "_count": None}
        if self.path is None:
            state["data"] = bytes(self.data)
        elif "data" in state:
            state["fingerprint"] = _fingerprint(state.pop("data"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.path is None:
            self.data = memoryview(self.data)

    def part(self, start: int, end: int, index: int) -> Span:
        """The bytes between two positions. `index` is that of the record at the first."""
        data = self.data[start:end]
        return Span(data, self.prefix_size, self.path, self.origin + start, self.first + index)

    def count(self) -> int:
        while self._count is None:
            self._extend_index()
        return self._count

    def position(self, index: int) -> int:
        """Where a record starts. For one past the last, that is `size`."""
        mark, further = divmod(index, _RECORDS_PER_MARK)
        while mark >= len(self._marks) and self._count is None:
            self._extend_index()
        if mark >= len(self._marks):
            return self.size
        bounds = self.scan(self._marks[mark], further)
        return bounds[-1] if len(bounds) > further else self.size

    def scan(self, start: int, most: int, enough: int | None = None) -> memoryview:
        """`start`, and the ends of up to `most` whole records that start before `enough`."""
        bounds = memoryview(array("q", [start]) * (most + 1))
        largest = LARGEST_OFFSET if self.prefix_size == OFFSET_SIZE else self.size
        count = _engine.loops("columns").find_records(
            self.data, start, enough or self.size, self.prefix_size, largest, bounds
        )
        return bounds[: count + 1]

    def records(self) -> Iterator[memoryview]:
        """Each whole record with its prefix. Bytes that are left then raise an error."""
        position = 0
        while len(bounds := self.scan(position, _RECORDS_PER_STEP)) > 1:
            for start, position in itertools.pairwise(bounds):
                yield self.data[start:position]
        if rest := self.data[position:]:
            raise cut_short(len(rest), record_size(rest, self.prefix_size), self.prefix_size)

    def split(self, count: int) -> Iterator[Span]:
        """That many parts, each of which ends with the record that reaches its share of bytes."""
        start = first = index = 0
        bounds = self.scan(0, _RECORDS_PER_SCAN)
        for part in range(1, count):
            share = self.size * part // count
            while bounds[-1] < share and len(bounds) > 1:
                index += len(bounds) - 1
                bounds = self.scan(bounds[-1], _RECORDS_PER_SCAN)
            found = min(bisect.bisect_left(bounds, share), len(bounds) - 1)
            yield self.part(start, bounds[found], first)
            start, first = bounds[found], index + found
        yield self.part(start, self.size, first)

    def _extend_index(self) -> None:
        """Threads that race here store the same numbers in the same places."""
        known = len(self._marks)
        bounds = self.scan(self._marks[known - 1], _RECORDS_PER_SCAN)
        marks = array("q", bounds[_RECORDS_PER_MARK::_RECORDS_PER_MARK].tobytes())
        self._marks[known : known + len(marks)] = marks
        if len(bounds) <= _RECORDS_PER_SCAN:
            whole = (known - 1) * _RECORDS_PER_MARK + len(bounds) - 1
            self._count = whole + (bounds[-1] < self.size)


def _fingerprint(data: memoryview) -> tuple[int, int]:
    return len(data), crc32(data[-_CHECKED_BYTES:], crc32(data[:_CHECKED_BYTES]))
