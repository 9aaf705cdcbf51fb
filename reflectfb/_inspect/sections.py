"""The terms of a byte map: sections of stored bytes, and the field paths that they count toward."""

from __future__ import annotations

import enum
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._walker import Stored

_PAGE_SIZE = 1 << 12
_PATTERNS = 1 << 32
_SIZES = 1 << 20


class Kind(enum.StrEnum):
    HEADER = "header"
    """A buffer's size prefix, root offset and identifier."""
    CUSTOM = "custom header"
    """What a file format puts between the identifier and the data."""
    TABLE = "table"
    VTABLE = "vtable"
    STRUCT = "struct"
    STRING = "string"
    VECTOR = "vector"
    PADDING = "padding"
    UNKNOWN = "unknown"
    """Fields that the schema lacks, and data that no known field leads to."""
    OUTSIDE = "outside"
    """Bytes after the FlatBuffer that a table addresses by their position."""
    TRAILING = "trailing"


class Branch:
    """All values at one field path, whatever the indexes along it."""

    def __init__(self, name: str, type_name: str = "") -> None:
        self.name = name
        self.type_name = type_name
        self.children: dict[str, Branch] = {}
        self.own: Counter[Kind] = Counter()
        """The bytes that belong to none of the children."""
        self.size = 0
        self.count = 0
        """How many times the field or the union member is stored."""
        self.shared = 0
        """How many offsets lead to data that is already counted."""

    def child(self, name: str, type_name: str = "") -> Branch:
        if name not in self.children:
            self.children[name] = Branch(name, type_name)
        return self.children[name]

    def largest_first(self) -> list[Branch]:
        return sorted(self.children.values(), key=lambda child: -child.size)

    def walk(self) -> Iterator[Branch]:
        """This branch and all under it, each after its children."""
        for child in self.children.values():
            yield from child.walk()
        yield self


class Part(NamedTuple):
    """Where a table holds one field. Without a slot, the schema lacks the field."""

    offset: int
    size: int
    id: int
    slot: layout.VtableSlot | None
    branch: Branch
    is_offset: bool = False


class Section(NamedTuple):
    """One stored object, or the bytes between two."""

    start: int
    end: int
    kind: Kind
    branch: Branch
    stored: Stored | None = None
    """The object as it was first reached, which knows its path. For a vtable, its first table."""
    type: layout.Type | None = None
    """For a vtable, that of the first table that uses it."""
    head: int = 0
    """The size of a vector's or string's count, or of a header's size prefix."""
    parts: tuple[Part, ...] = ()
    """A table's fields, in the order of their offsets."""

    @property
    def path(self) -> str:
        return self.stored.path if self.stored else ""


class SectionStore:
    """Holds sections in eight bytes each, since a table may itself be no larger.

    They come back in the order of their starts, and without `stored`.

    Most sections differ from many others only in their start and size, so they share a pattern.
    A section is one number, made of its start within a page, its pattern, and its size modulo
    `_SIZES`. The pattern has the rest of the size.
    """

    def __init__(self) -> None:
        self._pages: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
        self._patterns: list[Section] = []
        self._pattern_numbers: dict[tuple[object, ...], int] = {}

    def add(self, section: Section) -> None:
        start, end, kind, branch, _, held, head, parts = section
        size = (end - start) % _SIZES
        rest = end - start - size
        # The pattern keeps `parts` alive, so its id stays its own.
        key = (rest, kind, branch, held, head, id(parts))
        if (number := self._pattern_numbers.get(key)) is None:
            number = self._pattern_numbers[key] = len(self._patterns)
            self._patterns.append(section._replace(start=0, end=rest, stored=None))
        page, offset = divmod(start, _PAGE_SIZE)
        self._pages[page].append((offset * _PATTERNS + number) * _SIZES + size)

    def __iter__(self) -> Iterator[Section]:
        for page in sorted(self._pages):
            for entry in sorted(self._pages[page]):
                entry, size = divmod(entry, _SIZES)
                offset, number = divmod(entry, _PATTERNS)
                start, pattern = page * _PAGE_SIZE + offset, self._patterns[number]
                yield Section._make((start, start + size + pattern.end, *pattern[2:]))
