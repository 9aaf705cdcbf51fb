"""Records as Arrow columns, and back, for DuckDB, Polars, pandas, Parquet and Dask.

A scalar that is not stored is its default, and anything else that is absent is null. An enum is a
dictionary of names. A union is a struct of `tag` and one nullable field for each member.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

try:
    import pyarrow
except ModuleNotFoundError as error:
    raise ImportError("columns need pyarrow; install reflectfb[arrow]") from error

from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from ._reading import ColumnReader, batch_reader, record_plan
from ._writing import written

if TYPE_CHECKING:
    from dask.dataframe import DataFrame
else:
    DataFrame = Any

__all__ = ["schema", "to_buffers", "to_dask", "to_table"]


def schema(cls: type[Any], *, columns: Sequence[str] | None = None) -> pyarrow.Schema:
    """The schema of the tables that `to_table` gives for a class.

    Raises:
        SchemaError: A field contains its own table, and `columns` does not leave it out.
    """
    return ColumnReader(record_plan(cls), columns).schema


def to_table(
    cls: type[Any],
    records: Iterable[Any],
    *,
    columns: Sequence[str] | None = None,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> pyarrow.Table:
    """A table with a row for each record. No object is built, and other threads run meanwhile.

    Args:
        records: A `Log`, a view of a vector of tables or structs, an Arrow binary array, or an
            iterable of buffers or objects.
        columns: The fields to read, by their names in the schema. `"a.b"` is a field within
            another. Nothing else is read or checked.

    The other options are those of `decode`. A log and a view keep their own.

    Raises:
        DecodeError: A record is damaged or past a limit.
        SchemaError: A field contains its own table, and `columns` does not leave it out.
        ValueError: The class has no such column.
    """
    options: dict[str, Any] = {"identifier": identifier, "limits": limits, "errors": errors}
    return batch_reader(cls, records, columns, size_prefixed=size_prefixed, **options).read_all()


def to_buffers(
    cls: type[Any], table: Any, *, size_prefixed: bool = False
) -> pyarrow.LargeBinaryArray:
    """A buffer for each row, with the bytes that `encode` would give.

    Args:
        table: A `pyarrow.Table`, or anything else that is an Arrow stream, such as a Polars
            dataframe. A field without a column is not stored.
        size_prefixed: Put each buffer's size before it, which makes `LogWriter.extend` quicker.

    Raises:
        EncodeError: A value is of the wrong type, out of range or null where it may not be, or a
            validator refuses it, or the class has no field for a column.
    """
    rows = pyarrow.RecordBatchReader.from_stream(table).read_all()
    return written(cls, rows, size_prefixed=size_prefixed)


def to_dask(
    cls: type[Any],
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    columns: Sequence[str] | None = None,
    partition_size: int = 128 * 2**20,
    on_error: Callable[[DecodeError], object] | None = None,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> DataFrame:
    """A Dask dataframe over logs. A query reads only the columns that it uses.

    Args:
        paths: Paths or URLs, or one pattern such as `"s3://bucket/logs/*.bin"`.
        columns: As in `to_table`.
        partition_size: A larger file is split into parts of about this many bytes, unless it
            is compressed.

    The other options are those of `Log`. `on_error` runs on the workers.
    """
    from ._dask import dataframe

    options: dict[str, Any] = {"identifier": identifier, "limits": limits, "errors": errors}
    return dataframe(cls, paths, columns, partition_size, on_error=on_error, **options)
