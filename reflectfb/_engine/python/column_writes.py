"""Writes each row of some columns as a buffer, with the bytes that the encoder would give."""

from __future__ import annotations

import struct
import sys
from array import array
from typing import Any

from ..._errors import EncodeError, within
from ..._runtime import messages
from ..._runtime.coercion import wrong_type
from ..._runtime.columns import Buffers, Column, Target, Tree
from ..._runtime.options import DEFAULT_WRITE_OPTIONS
from .encoder import write_offsets
from .output import Output
from .write_maps import body_writer


def write_records(
    tree: Tree, buffers: list[Buffers], first: int, target: Target, _allocate: object
) -> tuple[int, int]:
    """Append the rows from `first` on. Gives the row that it stops at, and why.

    That is the size that the target's data needs for this row, or 0 if the row cannot be written.
    Its error is raised only if it is the first.
    """
    writer, (data, bounds, prefix_size, identifier) = _Writer(tree, buffers), target
    for row in range(first, buffers[0].length):
        out = Output(DEFAULT_WRITE_OPTIONS)
        try:
            record = out.finish(writer.value(out, tree.root, row), identifier, prefix_size)
        except EncodeError:
            if row == first:
                raise
            return row, 0
        end = bounds[row] + len(record)
        if end > len(data):
            return row, end
        data[bounds[row] : end] = record
        bounds[row + 1] = end
    return buffers[0].length, 0


class _Writer:
    def __init__(self, tree: Tree, buffers: list[Buffers]) -> None:
        self._buffers = dict(zip(tree.columns, buffers, strict=True))
        self._bodies = {c: body_writer(c.plan) for c in tree.columns if c.kind == "table"}

    def value(self, out: Output, column: Column, row: int) -> int:
        """Write a value that is stored behind an offset, and give its position."""
        self._require(column, row)
        plan = column.plan
        match column.kind:
            case "table":
                return self._table(out, column, row)
            case "string":
                return self._string(out, column, row)
            case "struct":
                packed = self._pack(column, row)
                out.align(plan.alignment)
                return out.push(packed)
            case "nested":
                inner = Output(out.options, out)
                buffer = inner.finish(self.value(inner, column.children[0], row), b"", 0)
                out.work = inner.work
                return out.vector(plan, buffer, len(buffer), inner.alignment)
        (element,), rows = column.children, self._items(column, row)
        if element.plan.inline:
            return out.vector(plan, self._pack_all(element, rows), len(rows))
        positions = []
        for index, item in enumerate(rows):
            with within(index):
                if element.kind != "union":
                    positions.append(self.value(out, element, item))
                elif self._is_null(element, item):
                    positions.append(0)
                else:
                    positions.append(self._member(out, element, item, may_be_empty=False) or 0)
        return write_offsets(plan, out, positions)

    def _string(self, out: Output, column: Column, row: int) -> int:
        stored = self._scalars(column.children[0], self._items(column, row))
        write = out.pooled if column.plan.shared and not column.plan.far else out.vector
        return write(column.plan, stored + b"\0", len(stored))

    def _member(self, out: Output, column: Column, row: int, *, may_be_empty: bool) -> int | None:
        tags, *members = column.children
        tag = self._number(tags, row)
        member = next(member for member in members if member.slot.offset == tag)
        with within(member.slot.name):
            if not self._is_null(member, row):
                return self.value(out, member, row)
            if not may_be_empty:
                raise messages.member_without_value()
        return None

    def _table(self, out: Output, column: Column, row: int) -> int:
        present, stored = 0, []
        for field in column.children:
            if field.slot.optional and self._is_null(field, row):
                continue
            bit = 1 << column.plan.by_name[field.slot.name]
            with within(field.slot.name):
                self._require(field, row)
                if field.tag_slot:
                    present |= bit >> 1
                    stored.append(self._tags(out, field, row))
                if (value := self._field(out, field, row)) is not None:
                    present |= bit
                    stored.append(value)
        out.work += min(column.plan.weight, out.heaviest)
        return self._bodies[column](out, present, stored)

    def _tags(self, out: Output, field: Column, row: int) -> Any:
        if field.kind == "union":
            return self._number(field.children[0], row)
        tags, rows = field.children[0].children[0], self._items(field, row)
        slot: Any = field.tag_slot
        return out.vector(slot.plan, self._scalars(tags, rows), len(rows), tags.plan.size)

    def _field(self, out: Output, field: Column, row: int) -> Any:
        """What the table itself stores: a number, bytes or a position; None to leave it out."""
        match field.kind:
            case "scalar":
                return None if self._pack(field, row) == field.default else self._number(field, row)
            case "struct":
                out.align(field.plan.alignment)
                return self._pack(field, row)
            case "union":
                return self._member(out, field, row, may_be_empty=not field.slot.required)
        return self.value(out, field, row)

    def _pack(self, column: Column, row: int) -> bytes:
        """The stored form of a scalar, a struct or an array."""
        self._require(column, row)
        if column.kind == "scalar":
            return self._scalars(column, range(row, row + 1))
        if column.kind == "array":
            length = column.plan.length
            return self._pack_all(column.children[0], range(row * length, (row + 1) * length))
        packed = bytearray(column.plan.size)
        for field in column.children:
            with within(field.slot.name):
                start = field.slot.offset
                packed[start : start + field.plan.size] = self._pack(field, row)
        return bytes(packed)

    def _pack_all(self, column: Column, rows: range) -> bytes:
        if column.kind == "scalar" and self._buffers[column].validity is None:
            return self._scalars(column, rows)
        packed = []
        for index, row in enumerate(rows):
            with within(index):
                packed.append(self._pack(column, row))
        return b"".join(packed)

    def _scalars(self, column: Column, rows: range) -> bytes:
        _, _, values, first = self._buffers[column]
        size = column.plan.size
        stored = array(column.plan.scalar.code.replace("?", "B"))
        if rows:
            data = memoryview(values).cast("B")
            stored.frombytes(data[(first + rows.start) * size : (first + rows.stop) * size])
        if sys.byteorder == "big":
            stored.byteswap()
        return stored.tobytes()

    def _number(self, column: Column, row: int) -> Any:
        return column.plan.scalar.packer.unpack(self._pack(column, row))[0]

    def _items(self, column: Column, row: int) -> range:
        """Which of its child's rows a string or a vector holds."""
        _, _, offsets, first = self._buffers[column]
        return range(*struct.unpack_from("=2q", offsets, 8 * (first + row)))

    def _is_null(self, column: Column, row: int) -> bool:
        _, validity, _, first = self._buffers[column]
        return validity is not None and not validity[(first + row) // 8] >> (first + row) % 8 & 1

    def _require(self, column: Column, row: int) -> None:
        if self._is_null(column, row):
            raise wrong_type(column.plan.type, None)
