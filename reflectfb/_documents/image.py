"""Bytes made of pieces, so that large parts of a file are never copied in memory."""

from __future__ import annotations

import bisect
import operator
import struct
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from .spans import Spans

Bytes: TypeAlias = bytes | bytearray | memoryview
Piece: TypeAlias = tuple[int, Bytes]
"""A position, and the bytes that start there."""

_position = operator.itemgetter(0)
_UNSIGNED = {packer.size: packer for packer in map(struct.Struct, ("<B", "<H", "<I", "<Q"))}
_ZEROS = memoryview(bytes(64 * 1024))


class Image:
    """`size` bytes, which are zero wherever there is no piece. Pieces do not overlap."""

    def __init__(self, size: int, pieces: Iterable[Piece]) -> None:
        self.size = size
        self.pieces = sorted((piece for piece in pieces if piece[1]), key=_position)
        self._starts = [position for position, _ in self.pieces]

    def patched(self, patches: Iterable[Piece]) -> Image:
        """A new image in which `patches` replace the bytes beneath them."""
        above = list(patches)
        hidden = Spans((position, position + len(data)) for position, data in above)
        return Image(self.size, [*self.outside(hidden), *above])

    def outside(self, hidden: Spans) -> Iterator[Piece]:
        """What is left of the pieces without those bytes."""
        for position, data in self.pieces:
            view = memoryview(data)
            for start, end in hidden.gaps(position, position + len(data)):
                yield start, view[start - position : end - position]

    def read(self, start: int, size: int) -> bytes:
        """Raises IndexError if the range is not within the image."""
        end = start + size
        if not 0 <= start <= end <= self.size:
            raise IndexError(start)
        result = bytearray(size)
        index = max(bisect.bisect_right(self._starts, start) - 1, 0)
        while index < len(self.pieces) and self.pieces[index][0] < end:
            position, data = self.pieces[index]
            part = memoryview(data)[max(start - position, 0) : end - position]
            at = max(position - start, 0)
            result[at : at + len(part)] = part
            index += 1
        return bytes(result)

    def unpack(self, packer: struct.Struct, start: int) -> int:
        """One number. This is quick where it lies within one piece."""
        if (index := bisect.bisect_right(self._starts, start) - 1) >= 0:
            position, data = self.pieces[index]
            if start + packer.size <= position + len(data):
                return packer.unpack_from(data, start - position)[0]  # type: ignore[no-any-return]
        return packer.unpack(self.read(start, packer.size))[0]  # type: ignore[no-any-return]

    def number(self, start: int, size: int) -> int:
        return self.unpack(_UNSIGNED[size], start)

    def moved(self, distance: int) -> list[Piece]:
        return [(position + distance, data) for position, data in self.pieces]

    def chunks(self) -> Iterator[Bytes]:
        """All the bytes in order, with the zeros between the pieces."""
        done = 0
        for position, data in (*self.pieces, (self.size, b"")):
            for start in range(done, position, len(_ZEROS)):
                yield _ZEROS[: position - start]
            if data:
                yield data
            done = position + len(data)
