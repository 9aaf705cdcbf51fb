"""A stretch of one source, with the index of its records."""

from __future__ import annotations

import bisect
import itertools
import threading
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from .._runtime.record_fronts import FRONT_SIZE, claimed_size, has_possible_size
from .records import Format, Gap, Run
from .sources import LogSource, Memory
from .splitting import split, split_again
from .window import TO_THE_END

_RECORDS_PER_MARK = 8
_READ_AHEAD = 1 << 12
"""Enough for the small records from one mark to the next."""


class Span:
    """The records that start between two positions. The first of them has the number `first`."""

    def __init__(
        self,
        source: LogSource,
        start: int = 0,
        end: int = TO_THE_END,
        first: int = 0,
        file: str | None = None,
    ) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.first = first
        self.file = file
        """The name for errors to give, if the log has several files."""
        self._lock = threading.Lock()
        self._marks = array("q")
        """The index, as far as it was needed: where every eighth record starts in its piece."""
        self._piece_starts = array("q")
        self._first_marks = array("q")
        """For each piece, the index of its first mark."""
        self._gaps: dict[int, Gap] = {}
        self._indexed = 0
        self._indexed_end = start
        self._is_indexed = False

    def __reduce__(self) -> tuple[Any, ...]:
        source = self.source
        if source.name is None:
            source = Memory(bytes(source.read(self.start, self.end - self.start)), self.start)
        return Span, (source, self.start, self.end, self.first, self.file)

    def __bool__(self) -> bool:
        if self.source.size is None:
            return self.start < self.end and bool(self.source.read(self.start, 1))
        return self.start < min(self.end, self.source.size)

    def pieces(self, format: Format, block_size: int | None = None) -> Iterator[Run | Gap]:
        is_long = self.end - self.start > self.source.block_size
        source = self.source.for_long_read() if is_long else self.source
        if self._is_indexed and source.is_steady and not block_size:
            ends = itertools.chain(self._piece_starts[1:], [self._indexed_end])
            return split_again(source, format, self.start, ends, self._gaps, self.first, self.file)
        if block_size:
            block_size = min(block_size, self.end - self.start)
        return split(
            source, format, self.start, self.end, self.first, file=self.file, block_size=block_size
        )

    def count(self, format: Format) -> int:
        self._index(format, TO_THE_END)
        return self._indexed

    def size(self, format: Format) -> int:
        """In bytes. A compressed file is read through to find it."""
        if self.source.size is not None:
            return min(self.end, self.source.size) - self.start
        self._index(format, TO_THE_END)
        return self._indexed_end - self.start

    def slice(self, format: Format, first: int, last: int | None) -> Span | None:
        """The records between two indexes, or None if the first is past the end."""
        start = self._position(format, first)
        if start is None:
            return None
        end = None if last is None else self._position(format, last)
        return self._part(start, self.end if end is None else end, self.first + first)

    def piece_at(self, format: Format, index: int) -> Run | Gap | None:
        """One record or gap, or None if the index is past the end."""
        self._index(format, index + 1)
        if index >= self._indexed:
            return None
        start, data = self._seek(format, index)
        if gap := self._gaps.get(start):
            return gap.copy()
        size, number = claimed_size(data, format.prefix_size), self.first + index
        if len(data) < size and start + size <= self._indexed_end:
            data = self.source.read(start, size)
        if len(data) < size or not has_possible_size(data, format.prefix_size):
            # The bytes have changed since they were indexed.
            return next(self._part(start, start + 1, number).pieces(format), None)
        bounds = memoryview(array("q", [0, size]))
        return Run(data, bounds, start, number, self.file, isinstance(self.source, Memory))

    def cut(self, format: Format, sizes: Sequence[int]) -> Iterator[Span]:
        """One part more than `sizes`. Each ends with the record that reaches that many bytes."""
        pieces, whole = self.pieces(format), self.size(format)
        start, first = self.start, self.first
        piece: Run | Gap | None = None
        for size in sizes:
            end, following = self.start + size, first
            if size >= whole:
                end = self.end
            elif end <= start:
                end = start
            else:
                while not piece or piece.end < end:
                    piece = _readable(next(pieces))
                if isinstance(piece, Gap):
                    end, following = piece.end, piece.number + 1
                else:
                    row = bisect.bisect_left(piece.bounds, end - piece.start)
                    end, following = piece.start + piece.bounds[row], piece.number + row
            yield self._part(start, end, first)
            start, first = end, following
        yield self._part(start, self.end, first)

    def _part(self, start: int, end: int, first: int) -> Span:
        return Span(self.source, start, end, first, self.file)

    def _position(self, format: Format, index: int) -> int | None:
        """Where a record starts, or for one past the last, where that ends."""
        if not index:
            return self.start
        self._index(format, index)
        with self._lock:
            if index >= self._indexed:
                return self._indexed_end if index == self._indexed else None
        return self._seek(format, index)[0]

    def _seek(self, format: Format, index: int) -> tuple[int, memoryview]:
        """Where an indexed record starts, and some bytes from there on."""
        with self._lock:
            mark = index // _RECORDS_PER_MARK
            piece = bisect.bisect_right(self._first_marks, mark) - 1
            position = self._piece_starts[piece] + self._marks[mark]
        data = self.source.read(position, _READ_AHEAD)
        for _ in range(index % _RECORDS_PER_MARK):
            gap = self._gaps.get(position)
            size = gap.end - position if gap else claimed_size(data, format.prefix_size)
            position, data = position + size, data[size:]
            if len(data) < FRONT_SIZE:
                data = self.source.read(position, _READ_AHEAD)
        return position, data

    def _index(self, format: Format, count: int) -> None:
        """Extend the index until it has `count` records, or all."""
        with self._lock:
            if self._is_indexed or self._indexed >= count:
                return
            # Reading ahead keeps a walk through the indexes from starting anew at each one.
            enough = max(count, 2 * self._indexed)
            rest = self._part(self._indexed_end, self.end, self.first + self._indexed)
            for piece in map(_readable, rest.pieces(format)):
                unmarked = -self._indexed % _RECORDS_PER_MARK
                self._piece_starts.append(piece.start)
                self._first_marks.append(len(self._marks))
                if isinstance(piece, Gap):
                    self._gaps[piece.start] = piece.copy()
                    self._marks.extend([] if unmarked else [0])
                else:
                    self._marks.frombytes(piece.bounds[unmarked:-1:_RECORDS_PER_MARK].tobytes())
                self._indexed, self._indexed_end = self._indexed + piece.records, piece.end
                if self._indexed >= enough:
                    return
            self._is_indexed = True


def _readable(piece: Run | Gap) -> Run | Gap:
    """Positions in a file that has changed would mean nothing."""
    if isinstance(piece, Gap) and piece.error.code == "source_changed":
        raise piece.error
    return piece
