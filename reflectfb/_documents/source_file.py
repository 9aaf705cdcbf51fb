"""The file that a document was opened from, which others may change while it is open."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, BinaryIO

from .._errors import Error
from .._files import mapped, replacing

_LARGEST_SUMMED = 4 * 2**20
"""A small file can be read and then rewritten within one tick of the file system's clock."""


class SourceFile:
    """Reads the file, or without `copy` maps it."""

    def __init__(self, path: str | os.PathLike[str], *, copy: bool) -> None:
        self._name, self._path = os.fspath(path), os.path.realpath(path)
        # This comes first, so that a change during the reading counts as a change.
        self._version = _version_of(path)
        self._mapped = None if copy else os.stat(path)
        if copy:
            with open(path, "rb") as file:
                self.content: Any = file.read()
        else:
            self.content = mapped(path)

    def check_mapping(self, target: Any = None) -> None:
        """Refuse to go on if mapped bytes have changed, or would by writing to `target`."""
        if not (then := self._mapped) or isinstance(self.content, bytes):
            return
        # To read past the file's new end would kill the process, under whatever name it was cut.
        if self.content.size() < len(self.content):
            raise Error(
                f"{self._name} was cut short while a document with copy=False mapped it, so its "
                "bytes are gone; open(path, 'wb') does that, so give save() the path instead",
                code="source_changed",
            )
        is_overwritten = _is_open_on(target, then)
        # A file that was replaced or removed stays whole for as long as it is mapped.
        with suppress(OSError):
            if os.path.samestat(now := os.stat(self._path), then):
                is_overwritten |= (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)
        if is_overwritten:
            raise Error(
                f"{self._name} is written to while a document with copy=False maps it; "
                "to replace it, give save() the path",
                code="source_changed",
            )

    def replacing(self, path: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
        """Like `replacing`, but refuses to undo what another program has saved in the source."""
        is_source = os.path.realpath(path) == self._path
        return replacing(path, self._unchanged) if is_source else replacing(path)

    def note_written(self, file: BinaryIO) -> None:
        """If the user opened the source as `file`, then this change is not another program's."""
        with suppress(OSError):
            if _is_open_on(file, os.stat(self._path)):
                file.flush()
                self._version = _version_of(self._path)

    @contextmanager
    def _unchanged(self, new: str) -> Iterator[None]:
        version = _version_of(new)
        with _locked(os.path.dirname(self._path)):
            if _version_of(self._path) not in (None, self._version):
                raise Error(
                    f"{self._name} has changed since it was read, and this save would undo that; "
                    "open it and make the edit again, or save under another name",
                    code="source_changed",
                )
            yield
        self._version = version


def _version_of(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    """Differs after any change of a regular file. None for anything else."""
    import zlib

    with suppress(FileNotFoundError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            with open(path, "rb") as file:
                checksum = zlib.crc32(file.read()) if status.st_size <= _LARGEST_SUMMED else 0
            return status.st_ino, status.st_size, status.st_mtime_ns, checksum
    return None


def _is_open_on(file: Any, status: os.stat_result) -> bool:
    with suppress(OSError, AttributeError):
        return os.path.samestat(os.fstat(file.fileno()), status)
    return False


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Keeps other saves out between a check and a rename."""
    descriptor = None
    # Windows and some network file systems have no such lock.
    with suppress(ImportError, OSError):
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
