"""The objects of a buffer as a graph: both those that are stored, and those still to be written.

A stored node never changes. An edit makes a new node for the object and for each of its ancestors,
and those refer to the stored nodes of all that stayed the same.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Self, TypeAlias

import attrs

from .._errors import Step
from .._layout.wire import OFFSET_SIZE
from .._runtime.compiling import per_plan
from .._runtime.plans import Slot, TablePlan
from .image import Piece
from .source import Source, Span, UnknownField


@attrs.define(eq=False, kw_only=True)
class Node:
    source: Source | None = None
    """Where it is stored. None for a new node."""
    position: int = 0
    origin: Any = None
    """For a new node, the stored one that it is a revision of."""
    is_shared: bool = False
    """Whether several known offsets lead to it."""
    has_unknown: bool = False
    """Whether it is stored with an unknown field or member, in itself or further down."""

    @property
    def stored(self) -> Self | None:
        return self if self.source else self.origin

    def links(self) -> list[tuple[int, Node]]:
        """Each child, after its index in a vector or its entry in a vtable."""
        return []


@attrs.define(eq=False, kw_only=True)
class Blob(Node):
    """Bytes without offsets: a string, a vector of scalars or structs, a struct, or a vtable."""

    size: int
    count_size: int
    alignment: int
    """That of what follows the count."""
    pieces: list[Piece] | None = None
    """The bytes of a new node, count included."""

    def content(self) -> list[Piece]:
        return self.pieces or [(0, self.stored_bytes())]

    def stored_bytes(self, skip: int = 0) -> memoryview:
        assert self.source
        return self.source.data[self.position + skip : self.position + self.size]


@attrs.define(eq=False, kw_only=True)
class Nested(Blob):
    """A buffer within a byte vector. It is written by itself, so its parent sees only bytes."""

    inner: Source | None
    root: Table


@attrs.define(eq=False, kw_only=True)
class Offsets(Node):
    """A vector of strings, tables or unions. A union without a value has None."""

    children: list[Node | None]
    alignment: int = OFFSET_SIZE

    @property
    def size(self) -> int:
        return OFFSET_SIZE * (1 + len(self.children))

    def links(self) -> list[tuple[int, Node]]:
        return [(index, child) for index, child in enumerate(self.children) if child]


@attrs.define(eq=False, kw_only=True)
class Opaque(Node):
    """The value of a union member that the schema lacks. Only its start is known."""


class StoredMap(NamedTuple):
    """Where the fields lie in all the stored tables that have one plan and one vtable."""

    vtable: Blob
    offsets: dict[int, int]
    """Each stored field's offset in the table, by its entry in the vtable."""
    known: list[Slot]
    unknown: list[int]
    spans: list[Span]
    """What `Source.spans` gains from each table, counted from the table's start."""
    stated_size: int


Entry: TypeAlias = bytes | Node
"""What a table holds for a field: its bytes, or the node that its offset leads to."""


@attrs.define(eq=False, kw_only=True)
class Table(Node):
    plan: TablePlan
    entries: dict[int, Entry]
    """The known fields, by their entries in the vtable. Unknown ones stay with the stored node."""
    stored_map: StoredMap | None = None
    unknown: tuple[UnknownField, ...] = ()

    def links(self) -> list[tuple[int, Node]]:
        return [(entry, held) for entry, held in self.entries.items() if isinstance(held, Node)]

    def file_positions(self) -> list[int]:
        """The entries of a stored table that hold a position in its file, in a known format."""
        if not (self.source and self.stored_map and self.source.stored_positions):
            return []
        sites, offsets = self.source.stored_positions, self.stored_map.offsets
        return [entry for entry, offset in offsets.items() if self.position + offset in sites]


@per_plan
def slots_by_entry(plan: TablePlan) -> dict[int, Slot]:
    return {slot.offset: slot for slot in plan.slots}


def are_equal(first: Entry | None, second: Entry | None) -> bool:
    """Whether two entries would be written alike. A stored node equals only itself."""
    if not isinstance(first, Node) or not isinstance(second, Node) or first is second:
        return first == second
    if first.source or second.source or first.origin is not second.origin:
        return False
    match first, second:
        case Nested(), Nested():
            return are_equal(first.root, second.root)
        case Blob(), Blob():
            return first.pieces == second.pieces
        case Offsets(), Offsets() if len(first.children) == len(second.children):
            return all(map(are_equal, first.children, second.children))
        case Table(), Table() if first.entries.keys() == second.entries.keys():
            return all(are_equal(held, second.entries[at]) for at, held in first.entries.items())
    return False


def parents_first(root: Node) -> list[Node]:
    """Each node once, after all the nodes that lead to it."""
    finished: dict[Node, None] = {}
    _finish(root, finished)
    return list(reversed(finished))


def _finish(node: Node, finished: dict[Node, None]) -> None:
    for _, child in reversed(node.links()):
        if child not in finished:
            _finish(child, finished)
    finished[node] = None


def steps_to(root: Node, wanted: Node) -> Iterator[Step]:
    """A path from `root` to `wanted`, for an error."""
    ways: dict[Node, tuple[Step, ...]] = {root: ()}
    for node in parents_first(root):
        for key, child in node.links():
            step = slots_by_entry(node.plan)[key].name if isinstance(node, Table) else key
            ways.setdefault(child, (*ways[node], step))
    return iter(ways[wanted])
