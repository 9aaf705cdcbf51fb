"""Parquet for `--stream`, a group of rows at a time."""

from __future__ import annotations

import argparse
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import reflectfb as fb

from .status import CommandError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    raise CommandError("Parquet needs pyarrow; install reflectfb[arrow]") from error

from .._logs.records import Format, Gap, Run
from ..arrow._log_rows import BLOCK_SIZE, rows_of_pieces
from ..arrow._reading import ColumnReader
from ..arrow._sources import column_format
from ..arrow._tree import NoSuchColumn
from ..arrow._writing import written
from .files import output
from .stream_records import LogReader, OnError, Remarks
from .streams import refuse
from .terminal import Progress

_GROUP_SIZE = 32 << 20
"""How many bytes of columns make a group of rows."""
_NOT_FOR_PARQUET = "does not apply to Parquet"
_MOST_WITH_UNKNOWN = 1000


def log_to_parquet(
    log: LogReader,
    args: argparse.Namespace,
    progress: Progress,
    on_error: OnError,
    warnings: Remarks,
) -> None:
    def report(error: fb.DecodeError) -> None:
        on_error(error._advised("Parquet needs that") if error.code == "not_utf8" else error)

    def watched(piece: Run | Gap) -> Run | Gap:
        if isinstance(piece, Run) and unknown.is_looking and _has_unknown(log.format, piece):
            for row in range(piece.records):
                unknown.look_at(piece.record(row), piece.number + row)
        return piece

    with choosing_columns(args):
        columns = ColumnReader(log.format.plan, args.columns)
    unknown = UnknownFields(log.format.verify, warnings)
    format = column_format(log.format.cls, **log.format.keywords)
    pieces = map(watched, log.pieces(progress, BLOCK_SIZE))
    write_parquet(args.output, columns.schema, columns.read(rows_of_pieces(format, pieces, report)))


@contextmanager
def choosing_columns(args: argparse.Namespace) -> Iterator[None]:
    """Refuses the flags of JSON, and a column that the class lacks."""
    refuse(args, f"{_NOT_FOR_PARQUET}; --columns selects fields", "path", "max_elements")
    refuse(args, "is for JSON; Parquet's strings must be UTF-8", "allow_non_utf8")
    try:
        yield
    except NoSuchColumn as error:
        raise CommandError(str(error)) from None


def write_parquet(path: str, schema: Any, batches: Iterable[Any]) -> None:
    with output(path) as file, pq.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            if (size := size + batch.get_total_buffer_size()) >= _GROUP_SIZE:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


class UnknownFields:
    """Warns once of each field that the schema lacks, which columns pass over unseen."""

    def __init__(self, verify: Callable[[Any], fb.Report], warnings: Remarks) -> None:
        self.is_looking = True
        self._verify = verify
        self._warnings = warnings
        self._told: set[str] = set()
        self._records = 0

    def look_at(self, record: Any, number: int) -> None:
        try:
            found = self._verify(record).unknown if self.is_looking else []
        except fb.DecodeError:
            # If the damage is in a chosen column, reading that reports it.
            return
        for what in sorted(set(found) - self._told):
            self._warnings.add(f"record {number}: left out of the Parquet: {what}")
        self._told.update(found)
        self._records += bool(found)
        # Describing what is unknown takes many times as long as the rest of the work.
        if found and self._records == _MOST_WITH_UNKNOWN:
            self.is_looking = False
            self._warnings.add(f"records after {number} may hold more; `verify` lists it all")


def _has_unknown(format: Format, run: Run) -> bool:
    reports = run.read_each(fb.verify, format.cls, format.keywords, on_error=lambda _: None)
    return any(map(operator.attrgetter("unknown"), reports))


def records_of_parquet(cls: type, args: argparse.Namespace, progress: Progress) -> Iterator[Any]:
    """The bytes of a log, in pieces."""
    refuse(args, _NOT_FOR_PARQUET, "skip_unknown", "force_defaults", "share", "no_sort_vectors")
    done = 0
    try:
        with open(args.file, "rb") as source, pq.ParquetFile(source) as file:
            # pyarrow cannot join nested dictionaries from several groups in one batch.
            groups = (file.iter_batches(row_groups=[n]) for n in range(file.num_row_groups))
            for batch in itertools.chain.from_iterable(groups):
                records = written(
                    cls,
                    pa.table(batch),
                    size_prefixed=True,
                    identifier=args.identifier,
                    number=done,
                )
                yield records.buffers()[2]
                progress.advance(done := done + len(batch), file.metadata.num_rows)
    except pa.ArrowException as error:
        raise CommandError(f"{args.file}: {error}") from None
