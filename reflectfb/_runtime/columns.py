"""What the loops that turn records into columns, and back, are given and give."""

from __future__ import annotations

import functools
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import attrs

from .options import ReadOptions
from .place import Place
from .plans import ScalarPlan, Slot, TablePlan

_ARROW_OFFSET_SIZE = 8
_KINDS = ("scalar", "struct", "array", "string", "vector", "nested", "table", "union")
"""In the order of the C loops' `ColumnKind`."""


@attrs.define(eq=False)
class Column:
    """The values at one path in many records, laid out as in Arrow.

    A scalar's column has a value for each row. That of a string or a vector has offsets into its
    one child, which holds the bytes or the elements. A union's first child is its tag.
    """

    name: str
    slot: Slot
    children: list[Column]
    tag_slot: Slot | None = None
    """For a field that holds a union or a vector of them, the slot before its own."""
    default: bytes | None = None
    """What an absent field reads as, or None for null."""
    is_whole: bool = True
    """Whether no field within it is left out."""
    plan: Any = attrs.field(init=False)
    kind: str = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.plan = self.slot.plan.stored
        self.kind = "scalar" if isinstance(self.plan, ScalarPlan) else self.plan.kind

    @functools.cached_property
    def row_size(self) -> int:
        """The bytes that every row takes, here and in all columns within, even if it is null."""
        if self.kind in ("scalar", "string", "vector"):
            return int(self.plan.size) if self.kind == "scalar" else _ARROW_OFFSET_SIZE
        length: int = self.plan.length if self.kind == "array" else 1
        return length * max(sum(child.row_size for child in self.children), 1)

    @property
    def null_cost(self) -> int:
        """What a null is charged. The weight of their table already covers the small kinds."""
        return 0 if self.kind in ("scalar", "string", "vector") else min(self.row_size, 2**60)

    def flattened(self) -> Iterator[Column]:
        """This column, and then all within it."""
        yield self
        for child in self.children:
            yield from child.flattened()


class Tree:
    """A column and all within it. The loops list their buffers in the order of `columns`."""

    def __init__(self, root: Column) -> None:
        self.root = root
        self.columns = list(root.flattened())
        self._indexes = {column: index for index, column in enumerate(self.columns)}
        self.described = tuple(map(self._describe, self.columns))
        """What the C loops need to know of each column, as a tuple that `column_from` parses."""

    def _describe(self, column: Column) -> tuple[Any, ...]:
        plan, slot, tag = column.plan, column.slot, column.tag_slot
        is_table = isinstance(plan, TablePlan)
        return (
            _KINDS.index(column.kind),
            sum(1 for _ in column.flattened()),
            (slot.offset, plan.size, plan.alignment, slot.required),
            (tag.offset, tag.plan.size, tag.plan.alignment) if tag else (0, 0, 0),
            (plan.far, plan.shared, plan.count_size, plan.content_alignment),
            plan.length if column.kind == "array" else 0,
            plan.weight if is_table else 0,
            column.null_cost,
            column.default,
            self._write_order(column) if is_table else b"",
        )

    def _write_order(self, table: Column) -> bytes:
        """The slots in the order of writing: each as twice its column's index, plus 1 for a tag."""
        numbers = {child.slot.offset: 2 * self._indexes[child] for child in table.children}
        for child in table.children:
            if child.tag_slot:
                numbers[child.tag_slot.offset] = 2 * self._indexes[child] + 1
        offsets = (table.plan.slots[index].offset for index in table.plan.write_order)
        return array("I", [numbers[offset] for offset in offsets if offset in numbers]).tobytes()


class Buffers(NamedTuple):
    """One column's data. Numbers have the machine's byte order, and offsets have 64 bits."""

    length: int
    validity: Any
    """A bit for each row, which is 0 for null. None if no row is."""
    values: Any
    first: int = 0
    """How many rows of both buffers come before the column's own."""


class Records(NamedTuple):
    """Rows that are whole buffers."""

    blocks: Iterator[tuple[Any, memoryview]]
    """Bytes with rows side by side, and where each row starts and the last one ends in them."""
    expected_rows: int
    prefix_size: int
    identifier: bytes
    options: ReadOptions
    locate: Callable[[Any], Place]
    """Checks the front of one buffer against the three settings above, and finds its root."""


class Elements(NamedTuple):
    """Rows that are the tables or structs of one vector."""

    data: Any
    base: int
    end: int
    position: int
    stride: int
    length: int
    depth: int
    budget: int
    options: ReadOptions


class Outcome(NamedTuple):
    """How far a reading loop came. It may stop early, to keep a batch small."""

    rows: int
    buffers: list[tuple[int, Any, Any]] | None
    """The fields of each column's `Buffers`. None if the row after `rows` cannot be read."""
    budget: int


class Target(NamedTuple):
    """Where a writing loop puts its buffers, side by side."""

    data: memoryview
    bounds: memoryview
    """The loop reads where its first row starts, and fills in where each row ends."""
    prefix_size: int
    identifier: bytes
