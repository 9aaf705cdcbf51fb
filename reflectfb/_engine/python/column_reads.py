"""Appends each record to the columns, with the checks and the charges of the decoder."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable
from typing import Any

from ..._errors import Advice, DecodeError, within
from ..._layout.wire import OFFSET_SIZE
from ..._runtime.columns import Column, Elements, Outcome, Records, Tree
from ..._runtime.messages import expansion_limit
from ..._runtime.region import Region

_MOST_VALUES = 1 << 22
"""A batch ends with the row that takes it past this many."""


def read_records(tree: Tree, records: Records, _allocate: object) -> Outcome:
    """Unlike its twin, this takes only the first block. It is too slow to gain from more."""
    block, bounds = next(records.blocks)

    def read_row(batch: _Batch, row: int) -> None:
        data = block[bounds[row] : bounds[row + 1]]
        root = records.locate(data)
        batch.content(Region(data, 0, root.end, records.options), tree.root, root.position, 0)

    return Outcome(*_read(tree, len(bounds) - 1, read_row), 0)


def read_elements(tree: Tree, elements: Elements, _allocate: object) -> Outcome:
    region = Region(elements.data, elements.base, elements.end, elements.options)
    region.budget = elements.budget

    def read_row(batch: _Batch, row: int) -> None:
        position = elements.position + row * elements.stride
        region.require("vector", position, tree.root.plan.size)
        batch.value(region, tree.root, position, elements.depth)

    return Outcome(*_read(tree, elements.length, read_row), region.budget)


def _read(tree: Tree, rows: int, read_row: Callable[[_Batch, int], None]) -> tuple[int, Any]:
    """The error of a row is raised only if that row is the first."""
    batch, row = _Batch(tree), 0
    while row < rows and batch.size < _MOST_VALUES:
        try:
            read_row(batch, row)
        except DecodeError:
            if not row:
                raise
            return row, None
        row += 1
    return row, [batch.buffers(column) for column in tree.columns]


def _charge_for_null(region: Region, column: Column, position: int) -> None:
    region.budget -= column.null_cost
    if region.budget < 0:
        problem = "nulls take the room of values, and expand the buffer too far"
        advice = expansion_limit(region.options.max_expansion)
        error = DecodeError(problem, position, code="too_expanded", advice=advice)
        raise error._advised(Advice("choose fewer with {}", "columns", ...))


class _Batch:
    def __init__(self, tree: Tree) -> None:
        self.size = 0
        self._rows = dict.fromkeys(tree.columns, 0)
        self._validity = {column: bytearray() for column in tree.columns}
        """For each row up to the last null, the digit of its bit."""
        self._scalars = {column: bytearray() for column in tree.columns}
        self._offsets = {column: array("q", [0]) for column in tree.columns}

    def buffers(self, column: Column) -> tuple[int, Any, Any]:
        rows, validity = self._rows[column], None
        if digits := self._validity[column]:
            validity = int(digits.ljust(rows, b"1")[::-1], 2).to_bytes(rows // 8 + 1, "little")
        if column.kind != "scalar":
            return rows, validity, self._offsets[column]
        values = array(column.plan.scalar.code.replace("?", "B"), self._scalars[column])
        if sys.byteorder == "big":
            values.byteswap()
        return rows, validity, values

    def value(self, region: Region, column: Column, position: int, depth: int) -> None:
        """Read the value whose parent holds it, or an offset to it, at the position."""
        plan = column.plan
        target = position if plan.inline else region.follow(position, plan.far)
        self.content(region, column, target, depth)

    def content(self, region: Region, column: Column, position: int, depth: int) -> None:
        """Read the value that starts at the position."""
        plan, children = column.plan, column.children
        match column.kind:
            case "scalar":
                self._add_scalars(column, region.data[position : position + plan.size])
                return
            case "string":
                self._add_scalars(children[0], region.string(position).encode())
            case "array":
                self._items(region, children[0], position, plan.length, depth)
            case "vector":
                start, count = region.vector(position, plan.element.size, plan.count_size)
                region.charge(count * plan.element.size, position)
                self._items(region, children[0], start, count, depth)
            case "struct":
                for field in children:
                    self.content(region, field, position + field.slot.offset, depth)
            case "nested":
                with region.nested(plan, position) as (inner, root):
                    self.content(inner, children[0], root, depth)
            case "table":
                self._table(region, column, position, depth)
        self._end_row(column)

    def _items(self, region: Region, element: Column, start: int, count: int, depth: int) -> None:
        size = element.plan.size
        if element.kind == "scalar":
            self._add_scalars(element, region.data[start : start + count * size])
            return
        for index in range(count):
            with within(index):
                self.value(region, element, start + index * size, depth)

    def _table(self, region: Region, column: Column, table: int, depth: int) -> None:
        region.check_depth(table, depth)
        vtable = region.vtable(table)
        cost = OFFSET_SIZE + min(column.plan.weight, region.heaviest)
        for field in column.children:
            tag_at = 0
            if tag := field.tag_slot:
                with within(tag.name):
                    tag_at = region.field(tag, table, *vtable)
                cost += tag.plan.size if tag_at else 0
            with within(field.slot.name):
                position = region.field(field.slot, table, *vtable)
                cost += field.plan.size if position else 0
                if not (position or tag_at):
                    _charge_for_null(region, field, table)
                    self._add_absent(field)
                elif not tag:
                    self.value(region, field, position, depth + 1)
                elif field.kind == "union":
                    region.require_tag(field.slot, table, tag_at)
                    self._union(region, field, tag_at, position, depth + 1)
                else:
                    self._unions(region, field, tag_at, position, depth + 1)
        region.charge(cost, table)

    def _union(self, region: Region, column: Column, tag_at: int, at: int, depth: int) -> None:
        tags, *members = column.children
        # All members but one are null.
        _charge_for_null(region, column, tag_at)
        if not (tag := region.tag(column.plan, tag_at)):
            self._add_null(column)
            return
        self._add_scalars(tags, tags.plan.scalar.packer.pack(tag))
        for member in members:
            if member.slot.offset == tag:
                with within(member.slot.name):
                    if target := region.member(member.slot, at):
                        self.content(region, member, target, depth)
                        continue
            self._add_null(member)
        self._end_row(column)

    def _unions(self, region: Region, column: Column, tags_at: int, at: int, depth: int) -> None:
        (union,) = column.children
        tags, values, count = region.union_vectors(union.plan, tags_at, at)
        region.charge(count * OFFSET_SIZE, at)
        for index in range(count):
            with within(index):
                tag_at = tags + index * union.plan.element.size
                self._union(region, union, tag_at, values + index * OFFSET_SIZE, depth)
        self._end_row(column)

    def _add_absent(self, column: Column) -> None:
        if column.default is None:
            self._add_null(column)
        elif column.kind == "scalar":
            self._add_scalars(column, column.default)
        else:
            self._add_scalars(column.children[0], column.default)
            self._end_row(column)

    def _add_null(self, column: Column, count: int = 1) -> None:
        """All that lies within a null is null too."""
        digits = self._validity[column]
        digits += b"1" * (self._rows[column] - len(digits)) + b"0" * count
        if column.kind == "scalar":
            self._add_scalars(column, bytes(count * column.plan.size))
            return
        if column.kind not in ("string", "vector"):
            for child in column.children:
                self._add_null(child, count * (column.plan.length if column.kind == "array" else 1))
        self._end_row(column, count)

    def _add_scalars(self, column: Column, stored: bytes | memoryview) -> None:
        count = len(stored) // column.plan.size
        self._scalars[column] += stored
        self._rows[column] += count
        self.size += count

    def _end_row(self, column: Column, count: int = 1) -> None:
        self._rows[column] += count
        self.size += count
        if column.kind in ("string", "vector"):
            self._offsets[column].extend([self._rows[column.children[0]]] * count)
