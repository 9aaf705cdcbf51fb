"""Logs as the partitions of a Dask dataframe."""

from __future__ import annotations

import errno
import glob
import os
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

try:
    import dask
    import dask.dataframe
    import pandas
except ModuleNotFoundError as error:
    raise ImportError("to_dask needs Dask and pandas; install reflectfb[dask]") from error

from .._logs import Log
from .._logs.sources import fsspec, is_url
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
    # The log of a list keeps no file open, and names the file in its errors.
    logs = [_Partition(Log(cls, [path], **options)) for path in _files(paths)]
    # Splitting reads the whole file, so the workers do it.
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
    """A log that Dask takes for one value, and not for a collection."""

    def __init__(self, log: Log[Any]) -> None:
        self._log = log
        # A compressed file has no known size. It is not split, as each part would read it all.
        self.size = sum(span.source.size or 0 for span in log._spans)
        self._token = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        """Dask reuses results that have the same token, but the file may be another by now."""
        return self._token

    def split(self, size: int) -> list[_Partition]:
        return [_Partition(part) for part in self._log.split(-(-self.size // size)) if part]

    def read(self, columns: Sequence[str]) -> Any:
        return batch_reader(self._log._cls, self._log, columns).read_all()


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
    name = os.fspath(paths)
    if is_url(name):
        system, path = fsspec().url_to_fs(name)
        is_file = system.isfile(path)
        found = [name] if is_file else sorted(map(system.unstrip_protocol, system.glob(path)))
    else:
        found = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No file has this name or matches it", name)
    return found
