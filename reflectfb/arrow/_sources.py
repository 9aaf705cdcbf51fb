"""Cuts each kind of input into runs of rows that one call of a reading loop can take."""

from __future__ import annotations

import functools
import itertools
import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import pyarrow as pa

from .. import _engine
from .._codec.roots import contiguous
from .._errors import DecodeError, EncodeError
from .._logs.records import Format, locate
from .._runtime.columns import Elements, Outcome, Records, Tree
from .._runtime.options import WriteOptions
from .._runtime.plans import Plan
from .._runtime.region import opened
from .._views.editing import blamed_on

MOST_ROWS = 1 << 16
ENOUGH_BYTES = 16 << 20
_LARGEST_BUDGET = 2**62
_KEEPING_BYTES = ("surrogateescape", "surrogatepass")
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


class Rows(Protocol):
    count: int

    def read(self, loops: Any, tree: Tree, first: int, count: int) -> Outcome: ...

    def accept(self, outcome: Outcome) -> None:
        """Note that these rows will not be read again."""

    def decode(self, row: int) -> None:
        """Build a row's objects, for the sake of the error that this gives."""

    def report(self, error: DecodeError, row: int) -> None:
        """Say in an error which row it is about. This returns only if reading should go on."""


def column_format(cls: type, *, errors: str, **options: Any) -> Format:
    """How to read a class's records as columns, given the options of `decode`."""
    return Format(cls, errors=_arrow_errors(errors), **options)


def read_blocks(
    format: Format, loops: Any, tree: Tree, blocks: Iterator[Any], expected_rows: int
) -> Outcome:
    front = format.prefix_size, format.identifier, format.options, format.root_of
    records = Records(blocks, expected_rows, *front)
    return Outcome(*loops.read_records(tree, records, pa.allocate_buffer))


class RecordRows:
    """Whole buffers that lie side by side. `report` is the method of that name."""

    def __init__(
        self,
        format: Format,
        data: Any,
        bounds: memoryview,
        report: Callable[[DecodeError, int], None],
    ) -> None:
        self.count = len(bounds) - 1
        self._format = format
        self._data = memoryview(data).cast("B") if len(data) else memoryview(b"")
        self._bounds = bounds
        self._report = report

    def read(self, loops: Any, tree: Tree, first: int, count: int) -> Outcome:
        block = self._data, self._bounds[first : first + count + 1]
        return read_blocks(self._format, loops, tree, iter([block]), count)

    def accept(self, outcome: Outcome) -> None:
        pass

    def decode(self, row: int) -> None:
        record = self._data[self._bounds[row] : self._bounds[row + 1]]
        _engine.active.decode(self._format.root_of(record))

    def report(self, error: DecodeError, row: int) -> None:
        self._report(error, row)


class ElementRows:
    """Some elements of a vector's view.

    As in `decode`, all of a vector's elements draw on one budget. What is left of it is the one
    item of `budget`, which the vector's other runs share.
    """

    def __init__(self, whole: Any, indexes: range, budget: list[int]) -> None:
        self.count = len(indexes)
        self._whole = whole
        self._indexes = indexes
        self._budget = budget

    def read(self, loops: Any, tree: Tree, first: int, count: int) -> Outcome:
        place = self._whole._fb_place()
        size = place.plan.element.size
        with opened(place) as region:
            elements = Elements(
                region.data,
                region.base,
                region.end,
                place.position + self._indexes[first] * size,
                self._indexes.step * size if count > 1 else size,
                count,
                place.depth,
                min(region.budget, self._budget[0]),
                place.options._replace(errors=_arrow_errors(place.options.errors)),
            )
            return Outcome(*loops.read_elements(tree, elements, pa.allocate_buffer))

    def accept(self, outcome: Outcome) -> None:
        self._budget[0] = outcome.budget

    def decode(self, row: int) -> None:
        place = self._whole._fb_place()
        position = place.position + self._indexes[row] * place.plan.element.size
        try:
            _engine.active.decode(place._replace(position=position, length=1))
        except DecodeError as error:
            # The last step is the element's index in this vector of one.
            error._steps_outward.pop()
            raise

    def report(self, error: DecodeError, row: int) -> None:
        with blamed_on(self._whole, self._indexes[row]):
            raise error


def is_vector_view(records: object) -> bool:
    return hasattr(type(records), "_fb_span")


def rows_of_view(plan: Plan, vector: Any) -> Iterator[Rows]:
    whole, indexes = vector._fb_span()
    element = whole._fb_place().plan.element
    if element is not plan:
        raise TypeError(f"expected a vector of {plan.type}, got one of {element.type}")
    budget = [_LARGEST_BUDGET]
    starts = range(0, len(indexes), MOST_ROWS)
    return (ElementRows(whole, indexes[start : start + MOST_ROWS], budget) for start in starts)


def rows_of(cls: type, records: Any, **options: Any) -> Iterator[Rows]:
    if isinstance(records, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(
            f"expected many records, got {type(records).__name__}; "
            "for a file or a buffer of size-prefixed ones, give fb.Log(cls, source)"
        )
    format = column_format(cls, **options)
    if isinstance(records, pa.Array | pa.ChunkedArray):
        return _binary_rows(format, records)
    return _buffer_rows(format, _as_buffers(format, records))


def _buffer_rows(format: Format, buffers: Iterator[Any]) -> Iterator[Rows]:
    for data, bounds, numbers in side_by_side(zip(buffers, itertools.count())):
        yield RecordRows(format, data, bounds, functools.partial(_raise_in, numbers[0]))


def _raise_in(first: int, error: DecodeError, row: int) -> None:
    raise locate(error, first + row, 0)


def _binary_rows(format: Format, buffers: Any) -> Iterator[Rows]:
    if buffers.type not in _BINARY_TYPES and not pa.types.is_fixed_size_binary(buffers.type):
        raise TypeError(f"expected an Arrow array of binary values, got one of {buffers.type}")
    if buffers.null_count:
        number = buffers.is_null().index(True).as_py()
        raise DecodeError(
            f"record {number} is null; leave such records out with drop_null()", code="missing"
        )
    number = 0
    for chunk in getattr(buffers, "chunks", [buffers]):
        for start in range(0, len(chunk), MOST_ROWS):
            part = chunk[start : start + MOST_ROWS].cast(pa.large_binary())
            _, offsets, data = part.buffers()
            bounds = memoryview(offsets.slice(8 * part.offset, 8 * (len(part) + 1))).cast("q")
            yield RecordRows(format, data or b"", bounds, functools.partial(_raise_in, number))
            number += len(part)


def _as_buffers(format: Format, records: Iterable[Any]) -> Iterator[Any]:
    options = WriteOptions(max_depth=format.options.max_depth, sort_vectors=False)
    for number, record in enumerate(records):
        if not isinstance(record, bytes) and not _is_buffer(record):
            try:
                record = _engine.active.encode(
                    format.plan, record, options, format.identifier, format.prefix_size
                )
            except EncodeError as error:
                error._prefixed(f"in record {number}, ")
                raise
        yield record


def _is_buffer(record: Any) -> bool:
    try:
        memoryview(record).release()
    except TypeError:
        return False
    return True


def side_by_side(
    records: Iterator[tuple[Any, Any]],
) -> Iterator[tuple[bytearray, memoryview, list[Any]]]:
    """Copies of buffers in groups, with their bounds, and with the label that each came with."""
    while True:
        data, bounds, labels = bytearray(), array("q", [0]), []
        for record, label in records:
            data += memoryview(contiguous(record))
            bounds.append(len(data))
            labels.append(label)
            if len(labels) == MOST_ROWS or len(data) >= ENOUGH_BYTES:
                break
        if not labels:
            return
        yield data, memoryview(bounds), labels


def _arrow_errors(errors: str) -> str:
    """Arrow's strings must be UTF-8, so a handler that keeps other bytes is of no use."""
    return "strict" if errors in _KEEPING_BYTES else errors
