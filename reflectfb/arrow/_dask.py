"""Logs as the partitions of a Dask dataframe."""

from __future__ import annotations

import copy
import errno
import glob
import os
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

try:
    import dask
    import dask.dataframe
    import pandas
except ModuleNotFoundError as error:
    raise ImportError("to_dask needs Dask and pandas; install reflectfb[dask]") from error

from .._errors import DecodeError
from .._logs import Log
from ._reading import batch_reader


def dataframe(
    cls: type,
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    columns: Sequence[str] | None,
    partition_size: int,
    **options: Any,
) -> Any:
    if partition_size < 1:
        raise ValueError(f"partition_size is a number of bytes above 0, not {partition_size}")
    meta = _to_pandas(batch_reader(cls, Log(cls, b""), columns).read_all())
    # Splitting reads every prefix of a file, so the workers do it.
    logs = [_Partition(Log(cls, path, **options)) for path in _files(paths)]
    jobs = [
        dask.delayed(_Partition.split)(log, partition_size) if log.size > partition_size else [log]
        for log in logs
    ]
    return dask.dataframe.from_map(
        _read,
        [part for parts in dask.compute(*jobs) for part in parts],
        meta=dask.dataframe.utils.clear_known_categories(meta),
        label="read-log",
        enforce_metadata=False,
        every=list(meta.columns),
    )


class _Partition:
    """A log that keeps no file open, as there may be thousands. Dask takes it for one value."""

    def __init__(self, log: Log[Any]) -> None:
        self._log = _reopening(log)
        self.size = log._span.size

    def split(self, size: int) -> list[_Partition]:
        parts = _reopening(self._log).split(-(-self.size // size))
        return [_Partition(part) for part in parts if part]

    def read(self, columns: Sequence[str]) -> Any:
        log = _reopening(self._log)
        try:
            return batch_reader(log._cls, log, columns).read_all()
        except DecodeError as error:
            error._prefixed(f"in {log._span.path}, ")
            raise


def _reopening(log: Log[Any]) -> Log[Any]:
    """The same log, with a mapping of its own that is made when it is first read."""
    return log._with(_span=copy.copy(log._span))


def _read(part: _Partition, every: list[str], columns: list[str] | None = None) -> Any:
    """Dask gives `columns` the ones that a query uses."""
    return _to_pandas(part.read(every if columns is None else columns))


def _to_pandas(table: Any) -> Any:
    """Arrow's own types keep null apart from NaN, and are the same in every partition."""
    return table.to_pandas(
        types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pandas.ArrowDtype(kind),
        use_threads=False,
    )


def _files(paths: Any) -> list[Any]:
    if not isinstance(paths, str | os.PathLike):
        if found := list(paths):
            return found
        raise ValueError("to_dask needs at least one path")
    if os.path.exists(paths):
        return [paths]
    if found := sorted(glob.glob(os.fspath(paths), recursive=True)):
        return found
    raise FileNotFoundError(errno.ENOENT, "No file has this name or matches it", os.fspath(paths))
