"""Parquet for `--stream`, a group of rows at a time."""

from __future__ import annotations

import argparse
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

import reflectfb as fb

from .status import CommandError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    raise CommandError("Parquet needs pyarrow; install reflectfb[arrow]") from error

from .._codec.decoding import report_on
from .._codec.roots import root_plan
from .._logs.spans import Span
from .._runtime.options import settings
from ..arrow._reading import ColumnReader
from ..arrow._writing import written
from . import reading
from .files import STANDARD, output
from .stream_records import LogReader, Remarks
from .streams import refuse
from .terminal import Progress

_PART_SIZE = 32 << 20
"""How much of a log becomes one group of rows, unless its columns are larger than that."""
_NOT_FOR_PARQUET = "does not apply to Parquet"


def write_parquet(
    reader: reading.Reader,
    args: argparse.Namespace,
    progress: Progress,
    on_error: Callable[[fb.DecodeError], None],
    warnings: Remarks,
) -> None:
    refuse(args, f"{_NOT_FOR_PARQUET}; --columns selects fields", "path", "max_elements")
    refuse(args, "is for JSON; Parquet's strings must be UTF-8", "allow_non_utf8")
    try:
        columns = ColumnReader(root_plan(reader.cls), args.columns)
    except ValueError as error:
        raise CommandError(str(error)) from None

    def report(error: fb.DecodeError) -> None:
        if error.code == "not_utf8":
            error._advised("Parquet needs that")
        on_error(error)

    with output(args.output) as file, pq.ParquetWriter(file, columns.schema) as writer:
        group, size = [], 0
        for part in _parts(reader.cls, reader, args.file, progress, report):
            if not part._span.origin:
                _warn_of_extras(reader, part._span, warnings)
            for batch in columns.batches(reader.cls, part):
                group.append(batch)
                if (size := size + batch.get_total_buffer_size()) >= _PART_SIZE:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _parts(
    cls: type,
    reader: reading.Reader,
    path: str,
    progress: Progress,
    on_error: Callable[[fb.DecodeError], None],
) -> Iterator[fb.Log[Any]]:
    """The log in parts. A file is mapped, and of a pipe one part is held at a time."""
    options: Any = {name: reader.options[name] for name in ("identifier", "limits")}
    source, prefix_size = LogReader(path, reader.root.prefix_size), reader.root.prefix_size
    is_file = path != STANDARD and os.path.isfile(path)
    log: fb.Log[Any] = fb.Log(cls, path if is_file else b"", on_error=on_error, **options)
    if is_file:
        for span in log._span.split(log._span.size // _PART_SIZE + 1):
            yield log._with(_span=span)
            progress.advance(span.origin + span.size, log._span.size)
        return
    held, origin, first, cut = bytearray(), 0, 0, None
    try:
        for record in source.records():
            if len(held) >= _PART_SIZE:
                yield log._with(_span=Span(memoryview(held), prefix_size, None, origin, first))
                held, origin, first = bytearray(), source.position, source.number
            held += record
    except fb.DecodeError as error:
        cut = source.located(error)
    yield log._with(_span=Span(memoryview(held), prefix_size, None, origin, first))
    if cut:
        on_error(cut)


def _warn_of_extras(reader: reading.Reader, span: Span, warnings: Remarks) -> None:
    """Columns do not look beyond the schema. If that is out of date, the first record shows it."""
    first = span.data[: span.scan(0, 1)[-1]]
    try:
        unknown = report_on(reader.locate(first)).unknown
    except fb.DecodeError:
        return
    for what in unknown:
        warnings.add(
            f"record 0: left out of the Parquet: {what}; `verify --stream` checks them all"
        )


def records_of_parquet(cls: type, args: argparse.Namespace, progress: Progress) -> Iterator[Any]:
    """The bytes of a log, in pieces."""
    refuse(args, _NOT_FOR_PARQUET, "skip_unknown", "force_defaults", "share", "no_sort_vectors")
    plan = root_plan(cls)
    identifier = settings(args.identifier)[1]
    marker, done = plan.identifier if identifier is None else identifier, 0
    try:
        with open(args.file, "rb") as source, pq.ParquetFile(source) as file:
            # pyarrow cannot join nested dictionaries from several groups in one batch.
            groups = (file.iter_batches(row_groups=[n]) for n in range(file.num_row_groups))
            for batch in itertools.chain.from_iterable(groups):
                yield written(
                    plan, pa.table(batch), plan.written_prefix_size, marker, done
                ).buffers()[2]
                progress.advance(done := done + len(batch), file.metadata.num_rows)
    except pa.ArrowException as error:
        raise CommandError(f"{args.file}: {error}") from None
