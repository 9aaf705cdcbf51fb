"""From records to batches of columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from .. import _engine
from .._codec.roots import root_plan
from .._declare import layout_of
from .._errors import Advice, DecodeError, SchemaError
from .._layout import Struct
from .._logs import Log
from .._runtime.plans import Plan, plan_for
from ._log_rows import rows_of_log
from ._presenting import picked, present_children
from ._sources import Rows, is_vector_view, rows_of, rows_of_view
from ._stored import empty, from_buffers
from ._tree import selection_of, tree_of

_REPLACE_BYTES = Advice("Arrow needs that, and {} gives it", "errors", "replace")


def record_plan(cls: type) -> Plan:
    """A vector's elements may be structs. All other records are tables."""
    declared = layout_of(cls)
    return plan_for(declared) if isinstance(declared, Struct) else root_plan(cls)


def batch_reader(
    cls: type, records: Any, columns: Sequence[str] | None = None, **options: Any
) -> Any:
    """A `pyarrow.RecordBatchReader`, which reads records only as it is read itself."""
    reader = ColumnReader(record_plan(cls), columns)
    return pa.RecordBatchReader.from_batches(reader.schema, reader.batches(cls, records, **options))


def log_stream(log: Any) -> Any:
    """All columns of a log. Those who ask for a stream have no way to choose among them."""
    try:
        return batch_reader(log._cls, log)
    except SchemaError as error:
        if error.code in ("unsupported", "too_large"):
            error._without_advice("columns")._advised(
                "a log's own stream has every column, so query "
                "reflectfb.arrow.to_table(cls, log, columns=[...]) in its place"
            )
        raise


class ColumnReader:
    def __init__(self, plan: Plan, columns: Sequence[str] | None) -> None:
        if isinstance(columns, str):
            raise TypeError(f"columns is a list of names, such as [{columns!r}]")
        self._plan = plan
        self._names = None if columns is None else list(columns)
        self._tree = tree_of(plan, None if self._names is None else selection_of(self._names))
        self.schema = self._batch(empty(self._tree.root)).schema

    def batches(self, cls: type, records: Any, **options: Any) -> Iterator[Any]:
        if is_vector_view(records):
            runs = rows_of_view(self._plan, records)
        elif isinstance(records, Log):
            runs = rows_of_log(cls, records)
        else:
            runs = rows_of(cls, records, **options)
        return self.read(runs)

    def read(self, runs: Iterable[Rows]) -> Iterator[Any]:
        return (batch for rows in runs for batch in self._read(rows))

    def _read(self, rows: Rows) -> Iterator[Any]:
        """A try that fails is repeated with fewer rows, until the bad row is alone.

        The number of rows then doubles again, so many bad rows do not make the work quadratic.
        """
        loops, first, count = _engine.loops("columns"), 0, rows.count
        while first < rows.count:
            count = min(count, rows.count - first)
            try:
                done, batch = self._try(rows, loops, first, count)
            except DecodeError as error:
                if error.code == "not_utf8":
                    error._without_advice("errors")._advised(_REPLACE_BYTES)
                rows.report(error, first)
                first, count = first + 1, 1
                continue
            if batch is None:
                count = done
            else:
                yield batch
                first, count = first + done, 2 * done

    def _try(self, rows: Rows, loops: Any, first: int, count: int) -> tuple[int, Any]:
        """A number of rows with their batch, or with None the number to try next.

        Raises:
            DecodeError: The first row cannot be read.
        """
        outcome = rows.read(loops, self._tree, first, count)
        if outcome.buffers is None and not outcome.rows:
            outcome = rows.read(_engine.loops("columns", "python"), self._tree, first, 1)
        if outcome.buffers is None:
            return outcome.rows, None
        try:
            batch = self._batch(from_buffers(self._tree.root, iter(outcome.buffers)))
        except DecodeError:
            if outcome.rows > 1:
                return outcome.rows // 2, None
            rows.decode(first)
            raise
        rows.accept(outcome)
        return outcome.rows, batch

    def _batch(self, stored: Any) -> Any:
        root = self._tree.root
        names, arrays = [field.name for field in root.children], present_children(root, stored)
        if self._names is not None:
            fields, paths = (
                dict(zip(names, arrays, strict=True)),
                [n.split(".") for n in self._names],
            )
            names, arrays = self._names, [picked(fields[path[0]], path[1:]) for path in paths]
        if not arrays:
            # Unlike a list of arrays, this says how many rows there are.
            return pa.RecordBatch.from_struct_array(stored)
        return pa.RecordBatch.from_arrays(arrays, names)
