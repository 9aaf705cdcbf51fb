"""Finds the numbers in a buffer that a reader has to distrust, for `_damage` to change."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from .._paths import Step, spell
from .._runtime.place import Place, prefix_size_of
from .._walker import Stored, root_object, walk


class Role(enum.Enum):
    OFFSET = "offset"
    LENGTH = "length"
    VTABLE_OFFSET = "vtable offset"
    VTABLE_SIZE = "vtable size"
    TABLE_SIZE = "table size"
    VTABLE_ENTRY = "vtable entry"
    TAG = "union tag"
    TERMINATOR = "terminator"
    TEXT = "last byte"
    ENUM = "value"
    IDENTIFIER = "identifier"
    SIZE_PREFIX = "size prefix"


class Site(NamedTuple):
    role: Role
    position: int
    size: int
    owner: Stored
    """The object that it is in, or for an offset the one that it leads to."""
    step: Step | None = None
    """The field or the element of `owner` that it belongs to."""
    type: layout.Type | None = None
    """The union, the enum, or a vector's element."""

    @property
    def path(self) -> str:
        return spell(self.owner.steps + ([] if self.step is None else [self.step]))


def find_sites(place: Place) -> Iterator[Site]:
    """The buffer must be valid. The sites of its header come first."""
    root, prefix_size = root_object(place), prefix_size_of(place)
    if prefix_size:
        yield Site(Role.SIZE_PREFIX, 0, prefix_size, root)
    yield Site(Role.OFFSET, prefix_size, OFFSET_SIZE, root)
    if root.plan.identifier:
        yield Site(Role.IDENTIFIER, prefix_size + OFFSET_SIZE, IDENTIFIER_SIZE, root)
    for stored in walk(root):
        if stored.parent:
            size = stored.field.declared.size if stored.field else OFFSET_SIZE
            yield Site(Role.OFFSET, stored.site, size, stored)
        if not stored.is_repeat:
            yield from _in_table(stored) if stored.kind == "table" else _in_other(stored)


def _in_table(table: Stored) -> Iterator[Site]:
    yield Site(Role.VTABLE_OFFSET, table.position, OFFSET_SIZE, table)
    yield Site(Role.VTABLE_SIZE, table.vtable, 2, table)
    yield Site(Role.TABLE_SIZE, table.vtable + 2, 2, table)
    for name, (offset, slot, declared) in table.shape.fields.items():
        yield Site(Role.VTABLE_ENTRY, table.vtable + slot.offset, 2, table, name)
        if slot.plan.inline and (role := _role_of(held := declared.field.element)):
            yield Site(role, table.position + offset, declared.size, table, name, held)


def _in_other(stored: Stored) -> Iterator[Site]:
    element = stored.plan.element if stored.kind == "vector" else None
    if count_size := stored.start - stored.position:
        yield Site(Role.LENGTH, stored.position, count_size, stored, None, element and element.type)
    if stored.kind == "string":
        if stored.count:
            yield Site(Role.TEXT, stored.end - 2, 1, stored)
        yield Site(Role.TERMINATOR, stored.end - 1, 1, stored)
    held = stored.field.declared.field.element if stored.field else layout.STRING
    if element and element.inline and (role := _role_of(held)):
        for index in range(stored.count):
            yield Site(role, stored.start + index * element.size, element.size, stored, index, held)


def _role_of(held: layout.Type) -> Role | None:
    """The role of a scalar that cannot have every value: a tag, an enum or a bool."""
    if isinstance(held, layout.Union):
        return Role.TAG
    return Role.ENUM if isinstance(held, layout.Enum) or held is layout.BOOL else None
