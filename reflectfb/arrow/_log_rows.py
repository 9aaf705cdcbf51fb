"""Cuts a log into runs of rows that one call of a reading loop can take."""

from __future__ import annotations

import functools
import itertools
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

from .._errors import DecodeError
from .._logs import Log
from .._logs.records import Format, Gap, OnError, Run, locate, report, runs_among
from .._logs.sources import LogSource
from .._logs.spans import Span
from .._runtime.columns import Outcome, Tree
from ._sources import (
    ENOUGH_BYTES,
    MOST_ROWS,
    RecordRows,
    Rows,
    column_format,
    read_blocks,
    side_by_side,
)

BLOCK_SIZE = 4 << 20
"""How much is read for one batch where bytes cannot cheaply be read again, as from a pipe."""
_BATCH_GROWTH = 8


def rows_of_log(cls: type, log: Log[Any]) -> Iterator[Rows]:
    format, on_error = column_format(cls, **log._format.keywords), log._on_error
    if log._picks is not None:
        yield from _picked_rows(format, runs_among(log._pieces(log._picks), on_error), on_error)
        return
    for span in log._spans:
        if span.source.size is None or span.source.block_size >= BLOCK_SIZE:
            yield from rows_of_pieces(format, span.pieces(log._format, BLOCK_SIZE), on_error)
        else:
            pieces = span.pieces(log._format, span.source.block_size)
            yield from _joined_rows(format, span, pieces, on_error)


def rows_of_pieces(
    format: Format, pieces: Iterable[Run | Gap], on_error: OnError
) -> Iterator[Rows]:
    return (_rows_of_run(format, run, on_error) for run in runs_among(pieces, on_error))


def _rows_of_run(format: Format, run: Run, on_error: OnError) -> Rows:
    return RecordRows(format, run.data, run.bounds, functools.partial(run.report, on_error))


def _joined_rows(
    format: Format, span: Span, pieces: Iterator[Run | Gap], on_error: OnError
) -> Iterator[Rows]:
    end = min(span.end, span.source.size or 0)
    for _, group in itertools.groupby(pieces, type):
        runs, done = runs_among(group, on_error), 0
        for run in runs:
            # Memory is set aside for a whole batch, so batches start small after each gap.
            size = min(_BATCH_GROWTH * (done + run.bounds[-1]), ENOUGH_BYTES, end - run.start)
            yield _JoinedRows(format, span.source, run, runs, size, on_error)
            done += size


class _JoinedRows:
    """A run, and those that follow it within `size` bytes, as one batch.

    A block must be small to stay in the processor's cache, and a batch must be large to be worth
    its Arrow arrays. So the first `read` fetches blocks as it goes, and drops each when it is done.
    That read also settles `count`. If another is needed, as after an error, it fetches them anew.
    """

    def __init__(
        self,
        format: Format,
        source: LogSource,
        first: Run,
        later: Iterator[Run],
        size: int,
        on_error: OnError,
    ) -> None:
        self.count = min(first.records * size // first.bounds[-1], MOST_ROWS)
        self._format = format
        self._source = source
        self._first = first
        self._runs = itertools.chain([first], later)
        self._end = first.start + size
        self._on_error = on_error
        self._taken: list[tuple[int, memoryview]] = []
        """The start and the bounds of each run that was read."""

    def read(self, loops: Any, tree: Tree, first: int, count: int) -> Outcome:
        if self._taken:
            return self._again.read(loops, tree, first, count)
        self.count = 0
        # The last run may go past the number of rows that is aimed at.
        expected = count + min(self._first.records, count - self._first.records)
        return read_blocks(self._format, loops, tree, self._blocks(count), expected + count // 64)

    def accept(self, outcome: Outcome) -> None:
        pass

    def decode(self, row: int) -> None:
        self._again.decode(row)

    def report(self, error: DecodeError, row: int) -> None:
        self._again.report(error, row)

    def _blocks(self, enough: int) -> Iterator[tuple[memoryview, memoryview]]:
        for run in self._runs:
            self._taken.append((run.start, run.bounds))
            self.count += run.records
            yield run.data, run.bounds
            if self.count >= enough or run.end >= self._end:
                return

    @functools.cached_property
    def _again(self) -> Rows:
        run, bounds = self._first, array("q", [0])
        for start, ends in self._taken:
            bounds.fromlist([start - run.start + end for end in ends[1:]])
        data = self._source.read(run.start, bounds[-1])
        if len(data) < bounds[-1] and (failure := self._source.failure(run.start)):
            raise locate(failure, run.number, run.start, run.file)
        joined = run._replace(data=data, bounds=memoryview(bounds))
        return _rows_of_run(self._format, joined, self._on_error)


def _picked_rows(format: Format, runs: Iterator[Run], on_error: OnError) -> Iterator[Rows]:
    """Joins runs of one record each, as a batch for each would be slow."""

    def report_in(places: list[Any], error: DecodeError, row: int) -> None:
        report(locate(error, *places[row]), on_error)

    records = ((run.record(0), (run.number, run.start, run.file)) for run in runs)
    for data, bounds, places in side_by_side(records):
        yield RecordRows(format, data, bounds, functools.partial(report_in, places))
