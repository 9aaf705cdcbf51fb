"""From columns to buffers."""

from __future__ import annotations

import collections
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from .. import _engine
from .._codec import decode
from .._codec.roots import root_plan
from .._errors import DecodeError, EncodeError
from .._layout import STRING
from .._runtime.columns import Buffers, Target, Tree
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, settings
from .._runtime.plans import AdaptedPlan
from ._conforming import conform_each, selection_in
from ._sources import MOST_ROWS
from ._stored import to_buffers
from ._tree import NoSuchColumn, tree_of

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def written(
    cls: type,
    table: Any,
    *,
    size_prefixed: bool,
    identifier: Identifier = DECLARED,
    number: int = 0,
) -> Any:
    """A binary array with a buffer for each row of a table. Errors count rows from `number`."""
    plan, given = root_plan(cls), settings(identifier)[1]
    # pandas makes a column of an index that has no name, such as a filter leaves.
    table = table.drop_columns([n for n in table.column_names if _UNNAMED_INDEX.fullmatch(n)])
    try:
        tree = tree_of(plan, selection_in(pa.struct(table.schema)))
    except NoSuchColumn as error:
        raise EncodeError(f"{error}; rename that column, or drop it", code="unknown_name") from None
    prefix_size = plan.written_prefix_size if size_prefixed else 0
    output = _Output(table, prefix_size, plan.identifier if given is None else given)
    must_decode = _may_be_refused(tree)
    for batch in table.to_batches(MOST_ROWS):
        blame = functools.partial(_blame, number + output.rows)
        stored = conform_each(tree.root, batch.to_struct_array(), blame)
        output.append(tree, list(to_buffers(tree.root, stored)), blame)
        if must_decode:
            keywords = {"size_prefixed": size_prefixed, "identifier": identifier}
            _decode_each(cls, keywords, *output.last(len(batch)), blame)
    return output.array()


def _may_be_refused(tree: Tree) -> bool:
    """Whether `decode` makes checks that only it can make, such as the class's validators."""
    if sum(column.kind == "table" for column in tree.columns) > DEFAULT_LIMITS.max_depth:
        return True
    for column in tree.columns:
        plan: Any = column.slot.plan
        while isinstance(plan, AdaptedPlan):
            form = plan.type.form
            # `conform` has checked containers, texts and the types that Arrow knows.
            if not (
                form and (form.structure != "value" or form.arrow or plan.element.type is STRING)
            ):
                return True
            plan = plan.element
        if column.kind in ("table", "struct") and plan.finish:
            return True
    return False


def _decode_each(
    cls: type,
    keywords: dict[str, Any],
    data: memoryview,
    bounds: memoryview,
    blame: Callable[[EncodeError, int], None],
) -> None:
    def refuse(error: BaseException, row: int) -> None:
        if not isinstance(error, DecodeError):
            raise error
        refusal = EncodeError._like(error)
        refusal._steps_outward += error._steps_outward
        blame(refusal, row)
        raise refusal from error.__cause__

    # Copies, as an object may keep the bytes that it was decoded from.
    read, read_each = _engine.active.fast_call(decode), _engine.loops("logs").read_each
    collections.deque(read_each(read, cls, keywords, data, bounds, sys.maxsize, refuse), maxlen=0)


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

    def last(self, rows: int) -> tuple[memoryview, memoryview]:
        """The bytes so far, and the bounds of the last rows in them."""
        return memoryview(self._data).cast("B"), self._bounds[self.rows - rows : self.rows + 1]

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
