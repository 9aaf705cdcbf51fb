"""Arrays that hold values as they are stored, and the buffers that the loops see them as.

In such an array an enum, a tag, a bool and a time are still numbers, and a dict is a list.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .. import _layout as layout
from .._runtime.columns import Buffers, Column

_NO_OFFSETS = pa.py_buffer(bytes(8))


def is_bytes(column: Column) -> bool:
    return column.kind in ("vector", "array") and column.plan.container is layout.Container.BYTES


def number_type(scalar: layout.Scalar) -> Any:
    return pa.uint8() if scalar is layout.BOOL else pa.type_for_alias(scalar.name)


def from_buffers(column: Column, buffers: Iterator[tuple[int, Any, Any]]) -> Any:
    """Takes from `buffers` those of the column and of all within it. Nothing is copied."""
    length, *own = next(buffers)
    validity, values = (None if each is None else pa.py_buffer(each) for each in own)
    if column.kind == "scalar":
        kind = number_type(column.plan.scalar)
        return pa.Array.from_buffers(kind, length, [validity, values or _NO_OFFSETS])
    children = [from_buffers(child, buffers) for child in column.children]
    if column.kind == "nested":
        return children[0]
    own = [validity, values or _NO_OFFSETS] if column.kind in ("string", "vector") else [validity]
    if column.kind == "string" or (column.kind == "vector" and is_bytes(column)):
        kind = pa.large_string() if column.kind == "string" else pa.large_binary()
        return pa.Array.from_buffers(kind, length, [*own, children[0].buffers()[1]])
    return _parent(column, length, own, children)


def empty(column: Column) -> Any:
    return from_buffers(column, itertools.repeat((0, None, None)))


def to_buffers(column: Column, array: Any) -> Iterator[Buffers]:
    """The buffers of the column and of all within it."""
    if column.kind in ("struct", "table", "union", "array", "nested"):
        is_valid = array.is_valid() if array.null_count else None
        first = 0 if is_valid is None else is_valid.offset
        yield Buffers(len(array), None if is_valid is None else is_valid.buffers()[1], None, first)
    else:
        validity, values, *data = array.buffers()
        yield Buffers(len(array), validity if array.null_count else None, values, array.offset)
        if column.kind == "string" or is_bytes(column):
            yield Buffers(data[0].size if data[0] else 0, None, data[0])
            return
    for child, held in zip(column.children, children_of(column, array), strict=True):
        yield from to_buffers(child, held)


def children_of(column: Column, array: Any) -> list[Any]:
    match column.kind:
        case "scalar":
            return []
        case "nested":
            return [array]
        case "vector":
            return [array.values]
        case "array":
            length = column.plan.length
            return [array.values.slice(array.offset * length, len(array) * length)]
    return [array.field(index) for index in range(len(column.children))]


def with_children(column: Column, array: Any, children: list[Any]) -> Any:
    """An array like `array`, which is no slice, that holds other values."""
    own = array.buffers()[: array.type.num_buffers]
    return _parent(column, len(array), own, children)


def _parent(column: Column, length: int, buffers: list[Any], children: list[Any]) -> Any:
    if column.kind == "vector":
        kind = pa.large_list(children[0].type)
    elif column.kind == "array":
        kind = pa.list_(children[0].type, column.plan.length)
    else:
        pairs = zip(column.children, children, strict=True)
        kind = pa.struct([(field.name, child.type) for field, child in pairs])
    return pa.Array.from_buffers(kind, length, buffers, children=children)
