"""Holds the blocks of a buffer in eight bytes each, since a table may itself be no larger."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator

from .blocks import Block

_PAGE_SIZE = 1 << 12
_PATTERNS = 1 << 32
_SIZES = 1 << 20


class BlockStore:
    """Gives its blocks back in the order of their starts, and without their routes.

    Most blocks differ from many others only in their start and size, so they share a pattern.
    A block is one number, made of its start within a page, its pattern, and its size modulo
    `_SIZES`. The pattern has the rest of the size.
    """

    def __init__(self) -> None:
        self._pages: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
        self._patterns: list[Block] = []
        self._pattern_numbers: dict[tuple[object, ...], int] = {}

    def add(self, block: Block) -> None:
        start, end, kind, branch, _, held, head, parts = block
        size = (end - start) % _SIZES
        rest = end - start - size
        # The pattern keeps `parts` alive, so its id stays its own.
        key = (rest, kind, branch, held, head, id(parts))
        if (number := self._pattern_numbers.get(key)) is None:
            number = self._pattern_numbers[key] = len(self._patterns)
            self._patterns.append(block._replace(start=0, end=rest, route=None))
        page, offset = divmod(start, _PAGE_SIZE)
        self._pages[page].append((offset * _PATTERNS + number) * _SIZES + size)

    def __iter__(self) -> Iterator[Block]:
        for page in sorted(self._pages):
            for entry in sorted(self._pages[page]):
                entry, size = divmod(entry, _SIZES)
                offset, number = divmod(entry, _PATTERNS)
                start, pattern = page * _PAGE_SIZE + offset, self._patterns[number]
                yield Block(start, start + size + pattern.end, *pattern[2:])
