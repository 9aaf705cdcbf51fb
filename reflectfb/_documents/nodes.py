"""The objects that an edit has to write.

An edit gives a new node for each object that it changes, and for each ancestor of one. Where
nothing changed, a node's child is the stored object itself.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

import attrs

from .._runtime.plans import TablePlan
from .._walker import Stored
from .image import Piece
from .survey import buffer_of


@attrs.define(eq=False, kw_only=True)
class New:
    old: Stored | None = None
    """The stored object that this is a revision of. It may take that object's bytes."""
    children: dict[int, Node] = attrs.Factory(dict)
    """By field id, or by index."""


Node: TypeAlias = New | Stored


@attrs.define(eq=False, kw_only=True)
class Blob(New):
    """Bytes without offsets: a string, a vector of scalars or structs, a struct, or a buffer."""

    size: int
    count_size: int
    alignment: int
    """Of the elements, which come after the length."""
    pieces: list[Piece]
    is_far: bool = False
    """Whether a 64-bit offset leads to it."""
    is_pooled: bool = False
    """Whether equal ones are written once."""
    root: Node | None = None
    """For a nested buffer, what it was made of."""


@attrs.define(eq=False, kw_only=True)
class Offsets(New):
    """A vector of strings, tables or unions. A union without a value has no child."""

    count: int
    alignment: int


@attrs.define(eq=False, kw_only=True)
class Table(New):
    """The known fields of a table. It also has the unknown ones of `old`."""

    plan: TablePlan
    inline: dict[int, bytes]
    """The scalars and structs, by field id."""

    def ids(self) -> set[int]:
        return {*self.inline, *self.children}


@attrs.define(eq=False, kw_only=True)
class Member(New):
    """A union member that the schema lacks, on its way from `old` into another buffer."""


def inline_fields(table: Stored) -> dict[int, bytes]:
    data, at = table.region.data, table.position
    return {
        declared.id: bytes(data[at + offset : at + offset + declared.size])
        for offset, slot, declared in table.shape.fields.values()
        if slot.plan.inline
    }


def known_ids(table: Stored) -> set[int]:
    """The known fields that a table stores. The offset of a union that is NONE does not count."""
    fields = table.shape.fields.values()
    return {*table.note, *(field.declared.id for field in fields if field.slot.plan.inline)}


def copied(stored: Stored) -> New:
    """A node that writes a stored object again. Its children are the stored ones."""
    children, buffer = dict(stored.note), buffer_of(stored)
    if stored.kind == "table":
        return Table(old=stored, children=children, plan=stored.plan, inline=inline_fields(stored))
    if stored.kind == "union":
        return Member(old=stored)
    alignment = buffer.alignment(stored)
    if stored.kind == "vector" and not stored.plan.element.inline:
        return Offsets(old=stored, children=children, count=stored.count, alignment=alignment)
    return Blob(
        old=stored,
        size=stored.end - stored.position,
        count_size=stored.start - stored.position,
        alignment=alignment,
        pieces=[(0, buffer.data[stored.position : stored.end])],
        is_far=stored.plan.far,
    )


def content_of(node: Node | None) -> Hashable:
    """Equal for two nodes if they would be written alike. A stored object equals only itself."""
    if not isinstance(node, New):
        return node
    children = tuple((key, content_of(child)) for key, child in node.children.items())
    if isinstance(node, Blob):
        return content_of(node.root) or b"".join(data for _, data in node.pieces)
    own = tuple(node.inline.items()) if isinstance(node, Table) else getattr(node, "count", 0)
    return node.old, own, children


def changes_only_scalars(node: Node | None, old: Stored | None) -> bool:
    """Whether `node` differs from `old` in nothing but the values of stored scalars and structs."""
    if not isinstance(node, New) or not old or node.old is not old:
        return node is old
    if isinstance(node, Blob):
        root = getattr(node.root, "old", None)
        return bool(root and root.parent is old) and changes_only_scalars(node.root, root)
    is_alike = node.children.keys() == old.note.keys()
    is_alike &= not isinstance(node, Table) or node.ids() == known_ids(old)
    return is_alike and all(map(changes_only_scalars, node.children.values(), old.note.values()))
