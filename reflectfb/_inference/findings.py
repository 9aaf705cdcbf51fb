"""What is known so far about the tables at each path, and about their fields."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from .. import _layout as layout

NO_TAG = 0


class ObjectKind(enum.Enum):
    """What lies behind an offset, if it is not a vector."""

    STRING = enum.auto()
    TABLE = enum.auto()
    STRUCT = enum.auto()
    """Only a union puts a struct behind an offset."""


class FoundStruct(NamedTuple):
    """Inline bytes that are more than one scalar. With no `words` they are shown as raw bytes."""

    size: int
    words: tuple[layout.Scalar, ...] = ()


Inline = layout.Scalar | FoundStruct


@attrs.define(eq=False)
class Objects:
    """The strings, tables or structs that one field, or one member of its union, leads to."""

    kind: ObjectKind
    positions: list[int]
    fields: dict[int, FoundField] = attrs.Factory(dict)
    """If they are tables, their fields by id."""
    inline: Inline | None = None
    """If they are structs, their type."""


@attrs.define(eq=False)
class FoundField:
    """One vtable slot of all the tables at one path.

    | It is                          | `vectors` | `members`            |
    |--------------------------------|-----------|----------------------|
    | a scalar or a struct           | no        | no                   |
    | a vector of scalars or structs | yes       | no                   |
    | a string or a table            | no        | one, under `NO_TAG`  |
    | a union                        | no        | one under each tag   |
    | a vector of either             | yes       | the same             |
    """

    depth: int
    room: int
    """The least number of bytes that any table has between this field and the next."""
    sites: dict[int, int] = attrs.Factory(dict)
    """For each table that stores the field: the table's position, and the field's."""
    vectors: list[int] = attrs.Factory(list)
    members: dict[int, Objects] = attrs.Factory(dict)
    inline: Inline | None = None
    """The type of the scalar or struct, or of the vector's elements."""
    tags: FoundField | None = None
    """The field before a union, which holds its tags."""
    doubts: list[str] = attrs.Factory(list)

    @property
    def is_inline_vector(self) -> bool:
        return bool(self.vectors) and not self.members


def all_objects(root: Objects) -> Iterator[Objects]:
    """The root and all that it leads to, once each and nearest first."""
    found, seen = [root], {root}
    for objects in found:
        yield objects
        for field in objects.fields.values():
            for member in field.members.values():
                if member not in seen:
                    seen.add(member)
                    found.append(member)


def all_fields(root: Objects) -> Iterator[FoundField]:
    for objects in all_objects(root):
        yield from objects.fields.values()
