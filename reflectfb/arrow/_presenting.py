"""Gives stored values the Arrow types that users see: names, bools, times, maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _layout as layout
from .._errors import DecodeError
from .._json.names import enum_name
from .._runtime.columns import Column
from ._order import must_be_distinct, stored_order
from ._python_types import check_stored, joined_uuids
from ._stored import children_of, is_bytes, with_children
from ._tree import own_arrow_type, python_type_of


def present(column: Column, stored: Any) -> Any:
    """Raises a `DecodeError` without a place if a Python type refuses one of the values."""
    held, own = python_type_of(column), own_arrow_type(column)
    if held.form:
        check_stored(held, stored)
    if own == pa.uuid():
        return joined_uuids(stored)
    if own and pa.types.is_dictionary(own):
        choices = pa.array(held.choices, pa.string())
        return pa.DictionaryArray.from_arrays(pc.index_in(stored, choices), choices, safe=False)
    if own:
        return stored.view(own)
    if column.kind == "scalar":
        if column.plan.enum:
            return _enum_names(column.plan.enum, stored)
        return stored.cast(pa.bool_()) if column.plan.scalar is layout.BOOL else stored
    if column.is_whole and must_be_distinct(column) and stored_order(column, stored)[1]:
        raise DecodeError("a key or an element is repeated", code="duplicate")
    if column.kind == "string" or (column.kind == "vector" and is_bytes(column)):
        return stored
    if is_bytes(column):
        buffers = [stored.buffers()[0], stored.values.buffers()[1]]
        return pa.Array.from_buffers(pa.binary(column.plan.length), len(stored), buffers)
    if column.kind == "table" and not column.plan.slots:
        # Parquet and DuckDB have no struct without fields.
        return pa.Array.from_buffers(pa.bool_(), len(stored), _true_where_valid(stored))
    children = present_children(column, stored)
    if column.kind == "nested" or held.is_wrapper:
        return children[0]
    if held.is_map and column.is_whole:
        keys, values = children[0].flatten()
        offsets = stored.offsets.cast(pa.int32())
        return pa.MapArray.from_arrays(offsets, keys, values, mask=stored.is_null())
    return with_children(column, stored, children)


def present_children(column: Column, stored: Any) -> list[Any]:
    children = list(map(present, column.children, children_of(column, stored)))
    if column.kind == "union":
        names = {member.tag: member.name for member in column.plan.type.members}
        children[0] = _named(children[0], names, str)
    return children


def picked(array: Any, path: Sequence[str]) -> Any:
    """The values at a path within a presented array. Within lists, they are lists."""
    if not path:
        return array
    if pa.types.is_struct(array.type):
        return picked(array.field(path[0]), path[1:])
    values, is_null = picked(array.values, path), array.is_null()
    if pa.types.is_fixed_size_list(array.type):
        return pa.FixedSizeListArray.from_arrays(values, array.type.list_size, mask=is_null)
    return pa.LargeListArray.from_arrays(array.offsets.cast(pa.int64()), values, mask=is_null)


def _true_where_valid(array: Any) -> list[Any]:
    return [array.buffers()[0], pa.py_buffer(b"\xff" * (len(array) // 8 + 1))]


def _enum_names(enum: layout.Enum, numbers: Any) -> Any:
    names = {number: enum.by_value[number].name for number in sorted(enum.by_value)}
    return _named(numbers, names, lambda number: str(enum_name(enum, number)))


def _named(numbers: Any, names: dict[int, str], spell: Any) -> Any:
    """A dictionary of `names`, in order, and then of what `spell` gives for other numbers."""
    listed = list(names)
    largest = pc.max(numbers.view(_UNSIGNED[numbers.type.byte_width])).as_py() or 0
    if largest < len(listed) and listed[0] == 0 and listed[-1] == len(listed) - 1:
        indexes = numbers.cast(pa.int32(), safe=False)
    else:
        listed += sorted(set(numbers.unique().drop_null().to_pylist()) - names.keys())
        indexes = pc.index_in(numbers, pa.array(listed, numbers.type))
    texts = pa.array([names.get(number) or spell(number) for number in listed], pa.string())
    return pa.DictionaryArray.from_arrays(indexes, texts, safe=False)


_UNSIGNED = {1: pa.uint8(), 2: pa.uint16(), 4: pa.uint32(), 8: pa.uint64()}
