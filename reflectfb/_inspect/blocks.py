"""The terms of a byte map: blocks of stored bytes, and the field paths that they count toward."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .routes import Route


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
    TRAILING = "trailing"


class Branch:
    """All values at one field path, whatever the indexes along it."""

    def __init__(self, name: str, type_name: str = "") -> None:
        self.name = name
        self.type_name = type_name
        self.is_member = False
        """Whether it is a union's member, which the path of a value does not name."""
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


class StoredField(NamedTuple):
    """Where a table holds one field. Without a slot, the schema lacks the field."""

    offset: int
    size: int
    id: int
    slot: layout.VtableSlot | None
    branch: Branch
    is_offset: bool = False


class Block(NamedTuple):
    """One stored object, or the bytes between two."""

    start: int
    end: int
    kind: Kind
    branch: Branch
    route: Route = None
    """The first path that leads to it."""
    type: layout.Type | None = None
    """For a vtable, that of the first table that uses it."""
    head: int = 0
    """The size of a vector's or string's count, or of a header's size prefix."""
    parts: tuple[StoredField, ...] = ()
    """A table's fields, in the order of their offsets."""
