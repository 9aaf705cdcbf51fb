"""The part of a source that a reader has in memory."""

from __future__ import annotations

import sys

from .._errors import DecodeError
from .sources import LogSource

TO_THE_END = sys.maxsize
_FIRST_BLOCK_SIZE = 1 << 12


class Window:
    """Holds a source's bytes from the last position released to the farthest one asked for.

    Blocks start small and double, so that reading one record does not cost a large block.
    """

    def __init__(self, source: LogSource, start: int, block_size: int | None = None) -> None:
        self._source = source
        self._data = memoryview(b"")
        self._start = self._released = start
        self._end = source.size
        """Where the source ends, once that is known."""
        self._largest_block = max(block_size or 0, source.block_size)
        self._block_size = block_size or _FIRST_BLOCK_SIZE

    def at(self, position: int, least: int = 1) -> memoryview:
        """The bytes held from `position` on. There are fewer than `least` only at the end."""
        held = self._start + len(self._data)
        if position + least > held and (self._end is None or held < self._end):
            self._fetch(position + least)
        return self._data[position - self._start :]

    def plenty_at(self, position: int) -> memoryview:
        """Like `at`, but if little is left of the block, the next is fetched now."""
        return self.at(position, 1 if self._source.is_live else self._block_size // 16 + 1)

    def peek(self, position: int, size: int) -> memoryview:
        """A few bytes that may lie far ahead. If it can be helped, those between are not read."""
        if self._source.size is None or position + size <= self._start + len(self._data):
            return self.at(position, size)[:size]
        # If the file has changed meanwhile, reading gives less than is held already.
        held = self._data[position - self._start :]
        return max(self._source.read(position, size)[:size], held, key=len)

    def reaches(self, end: int) -> bool:
        """Whether the source has all bytes up to `end`."""
        return bool(self.at(end - 1)) if self._end is None else end <= self._end

    def pauses_at(self, end: int) -> bool:
        """Whether nothing follows the bytes held, which end at `end`, or nothing does for now."""
        return self._source.is_live or end == self._end

    def release(self, position: int) -> None:
        """Nothing before `position` will be asked for again."""
        self._released = position

    def skip_to_end(self) -> int:
        """Give up all that is left, and say where the source ends."""
        while self._end is None:
            self.release(self._start + len(self._data))
            self.at(self._released)
        self._start = self._released = self._end
        self._data = memoryview(b"")
        return self._end

    def failure(self) -> DecodeError | None:
        """Once the end is reached: why it came too early, if it did."""
        return self._source.failure(self._end or 0)

    def _fetch(self, end: int) -> None:
        start, held = self._released, self._start + len(self._data)
        size = end - start
        if not self._source.is_live:
            # What is held gets read again. Doubling keeps the total linear.
            size = max(size, self._block_size, 2 * (held - start))
            self._block_size = min(2 * self._block_size, self._largest_block)
        data = self._source.read(start, size)
        if start + len(data) > held:
            self._data, self._start, held = data, start, start + len(data)
        if len(data) < size:
            self._end = held
