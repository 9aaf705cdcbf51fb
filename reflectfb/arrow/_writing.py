"""From columns to buffers."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from .. import _engine
from .._errors import EncodeError
from .._runtime.columns import Buffers, Target, Tree
from .._runtime.plans import TablePlan
from ._conforming import conform_each, selection_in
from ._sources import MOST_ROWS
from ._stored import to_buffers
from ._tree import NoSuchColumn, tree_of

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def written(
    plan: TablePlan, table: Any, prefix_size: int, identifier: bytes, number: int = 0
) -> Any:
    """A binary array with a buffer for each row of a table. Errors count rows from `number`."""
    # pandas makes a column of an index that has no name, such as a filter leaves.
    table = table.drop_columns([n for n in table.column_names if _UNNAMED_INDEX.fullmatch(n)])
    try:
        tree = tree_of(plan, selection_in(pa.struct(table.schema)))
    except NoSuchColumn as error:
        raise EncodeError(f"{error}; rename that column, or drop it", code="unknown_name") from None
    output = _Output(table, prefix_size, identifier)
    for batch in table.to_batches(MOST_ROWS):
        blame = functools.partial(_blame, number + output.rows)
        stored = conform_each(tree.root, batch.to_struct_array(), blame)
        output.append(tree, list(to_buffers(tree.root, stored)), blame)
    return output.array()


class _Output:
    """All buffers go straight into one piece of memory, whose size is guessed from the first."""

    def __init__(self, table: Any, prefix_size: int, identifier: bytes) -> None:
        self.rows = 0
        self._largest_guess = 2 * table.nbytes + 64 * len(table)
        self._data = pa.allocate_buffer(1 << 16)
        self._offsets = pa.allocate_buffer(8 * (len(table) + 1))
        self._bounds = memoryview(self._offsets).cast("q")
        self._bounds[0] = 0
        self._front = (prefix_size, identifier)

    def append(
        self, tree: Tree, buffers: list[Buffers], blame: Callable[[EncodeError, int], None]
    ) -> None:
        loops, row = _engine.loops("columns"), 0
        while row < buffers[0].length:
            data = memoryview(self._data).cast("B")
            target = Target(data, self._bounds[self.rows :], *self._front)
            try:
                row, needed = loops.write_records(tree, buffers, row, target, pa.allocate_buffer)
            except EncodeError as error:
                blame(error, row)
                raise
            if needed:
                self._grow(self.rows + row, needed)
            else:
                loops = _engine.loops("columns", "python")
        self.rows += row

    def array(self) -> Any:
        buffers = [None, self._offsets, self._data[: self._bounds[self.rows]]]
        return pa.Array.from_buffers(pa.large_binary(), self.rows, buffers)

    def _grow(self, rows: int, needed: int) -> None:
        guess = min(needed * len(self._bounds) // (rows + 1), self._largest_guess)
        larger = pa.allocate_buffer(max(guess + guess // 16, needed + needed // 2))
        memoryview(larger)[: self._bounds[rows]] = memoryview(self._data)[: self._bounds[rows]]
        self._data = larger


def _blame(number: int, error: EncodeError, row: int) -> None:
    error._prefixed(f"in record {number + row}, ")
