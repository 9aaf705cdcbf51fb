"""Sorts the elements of many vectors at once, as `_runtime.keys` sorts those of one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._runtime.columns import Column
from ._stored import children_of, is_bytes
from ._tree import python_type_of


def must_be_distinct(vector: Column) -> bool:
    held = python_type_of(vector)
    return bool(held.is_map or held.is_set)


def stored_order(vector: Column, array: Any) -> tuple[Any, bool]:
    """The indexes that sort each list of a stored array, and whether one has a key twice.

    The indexes are None if the lists are in order already.
    """
    (element,), values = vector.children, array.values
    if python_type_of(vector).is_set:
        keys = list(_comparable(element, values))
    else:
        fields = zip(element.children, children_of(element, values), strict=True)
        keys = [key for each, held in fields if each.slot.is_key for key in _comparable(each, held)]
    if len(values) < 2 or not (keys or must_be_distinct(vector)):
        return None, False
    keys.insert(0, pc.list_parent_indices(array))
    if _ascend(keys):
        return None, False
    table = pa.table(keys, names=list(map(str, range(len(keys)))))
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    same = pa.scalar(True)
    for key in (key.take(order) for key in keys):
        same = pc.and_(same, pc.equal(key[:-1], key[1:]).fill_null(True))
    return order, pc.any(same).as_py()


def _ascend(keys: list[Any]) -> bool:
    """Whether each row is less than the next."""
    is_less = pa.scalar(False)
    for key in reversed(keys):
        before, after = key[:-1], key[1:]
        is_less = pc.or_(pc.less(before, after), pc.and_(pc.equal(before, after), is_less))
    return not is_less.null_count and bool(pc.all(is_less).as_py())


def _comparable(column: Column, array: Any) -> Iterator[Any]:
    """Flat arrays that, compared one after another, order the values."""
    if array.null_count:
        yield array.is_valid()
    if column.kind in ("scalar", "string") or (column.kind == "vector" and is_bytes(column)):
        yield array
    elif column.kind in ("vector", "array"):
        # Arrow cannot compare lists. They are rare as keys, so Python does it.
        ranks = list(map(_rank, array.to_pylist()))
        places = {rank: place for place, rank in enumerate(sorted(ranks))}
        yield pa.array([places[rank] for rank in ranks], pa.int64())
    else:
        fields = list(zip(column.children, children_of(column, array), strict=True))
        if column.kind == "table":
            fields.sort(key=lambda pair: not pair[0].slot.is_key)
        for field, held in fields:
            yield from _comparable(field, held)


def _rank(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    if isinstance(value, dict | list):
        return (tuple(map(_rank, value.values() if isinstance(value, dict) else value)),)
    # NaN comes last.
    return (0, value) if value == value else (1, 0)
