"""From columns to buffers."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .. import _engine
from .._errors import EncodeError
from .._runtime.plans import TablePlan
from ._conforming import conform_each, selection_in
from ._sources import MOST_ROWS
from ._stored import to_buffers
from ._tree import NoSuchColumn, tree_of


def written(
    plan: TablePlan, schema: Any, batches: Iterator[Any], prefix_size: int, identifier: bytes
) -> Iterator[Any]:
    """Arrays of binary values that have a buffer for each row of the record batches."""
    try:
        tree = tree_of(plan, selection_in(pa.struct(schema)))
    except NoSuchColumn as error:
        raise EncodeError(f"{error}; rename that column, or drop it") from None
    loops, twin, number = _engine.loops("columns"), _engine.loops("columns", "python"), 0
    for batch in batches:
        for start in range(0, len(batch), MOST_ROWS):
            rows = batch.slice(start, MOST_ROWS).to_struct_array()
            stored = conform_each(tree.root, rows, functools.partial(_blame, number))
            buffers, first = list(to_buffers(tree.root, stored)), 0
            while first < len(rows):
                job = (tree, buffers, first, prefix_size, identifier, pa.allocate_buffer)
                try:
                    count, bounds, data = loops.write_records(*job)
                    if not count:
                        count, bounds, data = twin.write_records(*job)
                except EncodeError as error:
                    _blame(number, error, first)
                    raise
                parts = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
                yield pa.Array.from_buffers(pa.large_binary(), count, parts)
                first += count
            number += len(rows)


def _blame(number: int, error: EncodeError, row: int) -> None:
    error.reason = f"in record {number + row}, {error.reason}"
