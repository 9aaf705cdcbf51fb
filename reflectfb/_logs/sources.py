"""Where a log's bytes come from: memory, files, URLs, decompressors and pipes.

Nothing is mapped, because the system ends a process that reads a part that the file has lost.
"""

from __future__ import annotations

import io
import os
import stat
import threading
import weakref
from collections.abc import Callable
from typing import Any, BinaryIO, Self

from .._codec.roots import contiguous
from .._errors import DecodeError

_COMPRESSED = (".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4", ".zip")
_HEAD_SIZE = 256


class LogSource:
    """Bytes that are read by their position. Threads may share one."""

    name: str | None = None
    """The path or URL by which another process can read it too."""
    size: int | None = None
    """As it was on opening. None if it shows only by reading to the end."""
    block_size = 1 << 19
    """Small enough to stay in the processor's cache while its records are decoded."""
    is_steady = True
    """Whether a second read gives the same bytes, or else fails."""
    is_live = False
    """Whether a record should be given out before it is known what follows it."""

    def read(self, position: int, size: int) -> memoryview:
        """At least `size` bytes from `position` on, or all that there are."""
        raise NotImplementedError

    def failure(self, end: int) -> DecodeError | None:
        """Why the bytes ended at `end`, if that is too early."""
        if self.size is None or end >= self.size:
            return None
        reason = f"{self.name or 'the log'} was replaced or shortened after it was opened"
        return DecodeError(reason, 0, code="source_changed")

    def for_long_read(self) -> LogSource:
        """A source that others do not disturb while it is read from front to back."""
        return self


class Memory(LogSource):
    """A buffer, or the part of one that starts at `origin`. It is read without copying."""

    size: int

    def __init__(self, buffer: Any, origin: int = 0) -> None:
        self._buffer = buffer
        self._origin = origin
        self.size = origin + memoryview(buffer).nbytes
        self.is_steady = type(buffer) is bytes

    def read(self, position: int, size: int) -> memoryview:
        # Without the GIL, threads cannot share one memoryview.
        return memoryview(self._buffer).cast("B")[position - self._origin :][:size]


class OpenFile(LogSource):
    """A caller's seekable file, from `origin` on. Its position is left as it is."""

    size: int
    is_steady = False

    def __init__(self, file: Any, origin: int = 0) -> None:
        self._file = file
        self._origin = origin
        self._lock = threading.Lock()
        own = file.tell()
        file.seek(0, os.SEEK_END)
        self.size = max(file.tell() - origin, 0)
        file.seek(own)

    def read(self, position: int, size: int) -> memoryview:
        with self._lock:
            own = self._file.tell()
            self._file.seek(self._origin + position)
            try:
                return _gathered(lambda _, left: self._file.read(left), position, size, self.size)
            finally:
                self._file.seek(own)


class _NamedFile(LogSource):
    """A file that is opened by its name for each read, so it may have become another one."""

    name: str
    size: int

    def __init__(self, name: str) -> None:
        self.name = name
        self.size, self._stamp = self._status()
        self._head = self._read(0, _HEAD_SIZE).tobytes()

    def read(self, position: int, size: int) -> memoryview:
        data = self._read(position, size)
        # This comes second, so that it also covers a change during the read.
        return data if self._is_same() else data[:0]

    def _is_same(self) -> bool:
        """A log only grows, so one that changed and kept its size was written anew."""
        size, stamp = self._status()
        return (size != self.size or stamp == self._stamp) and self._starts_as_before()

    def _starts_as_before(self) -> bool:
        return self._read(0, _HEAD_SIZE).tobytes() == self._head

    def _read(self, position: int, size: int) -> memoryview:
        raise NotImplementedError

    def _status(self) -> tuple[int, object]:
        """The size, and something that changes whenever the content does."""
        raise NotImplementedError


class LocalFile(_NamedFile):
    def _read(self, position: int, size: int) -> memoryview:
        with open(self.name, "rb", buffering=0) as file:
            file.seek(position)
            return _gathered(lambda _, left: file.read(left), position, size, self.size)

    def _status(self) -> tuple[int, object]:
        status = os.stat(self.name)
        return status.st_size, status.st_mtime_ns


class HeldFile(LocalFile):
    """A local file that is kept open, so that it can be read after it is renamed or deleted."""

    def __init__(self, name: str, file: BinaryIO | None = None) -> None:
        self._file = file or open(name, "rb", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)
        super().__init__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: vars(self)[name] for name in ("name", "size", "_stamp", "_head")}
        return object.__new__, (LocalFile,), state

    def as_it_is_now(self) -> HeldFile:
        return HeldFile(self.name, io.FileIO(os.dup(self._file.fileno())))

    def has_changed(self) -> bool:
        return self._status() != (self.size, self._stamp)

    def successor(self) -> HeldFile | None:
        """The file that has taken this one's name, once a writer has moved on to it."""
        try:
            status = os.stat(self.name)
            is_same = os.path.samestat(status, os.fstat(self._file.fileno()))
            return None if is_same or not status.st_size else HeldFile(self.name)
        except FileNotFoundError:
            return None

    def _is_same(self) -> bool:
        return self._starts_as_before()

    def _read(self, position: int, size: int) -> memoryview:
        return _gathered(self._read_once, position, size, self.size)

    def _read_once(self, position: int, size: int) -> bytes:
        if hasattr(os, "pread"):
            # A forked process shares the file's own position with this one.
            return os.pread(self._file.fileno(), size, position)
        with self._lock:
            self._file.seek(position)
            return self._file.read(size)

    def _status(self) -> tuple[int, object]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


class RemoteFile(_NamedFile):
    block_size = 16 << 20

    def __init__(self, url: str) -> None:
        self._system, self._path = fsspec().url_to_fs(url)
        super().__init__(url)

    def _read(self, position: int, size: int) -> memoryview:
        def read(start: int, left: int) -> bytes:
            return bytes(self._system.cat_file(self._path, start=start, end=start + left))

        return _gathered(read, position, size, self.size)

    def _status(self) -> tuple[int, object]:
        return self._system.size(self._path), self._system.ukey(self._path)


class Stream(LogSource):
    """A file that is read only forwards. What came before the last position read may be dropped."""

    def __init__(self, file: Any, *, is_live: bool = False) -> None:
        self.is_live = is_live
        self._file = file
        self._buffer = memoryview(b"")
        self._start = self._filled = 0
        self._has_ended = False

    def read(self, position: int, size: int) -> memoryview:
        while self._start + self._filled < position + size and not self._has_ended:
            if self._filled == len(self._buffer):
                # Readers may still use the old buffer, so it is left as it is.
                kept = self._buffer[position - self._start :]
                self._buffer = memoryview(bytearray(2 * len(kept) + self.block_size))
                self._buffer[: len(kept)] = kept
                self._start, self._filled = self._start + self._filled - len(kept), len(kept)
            piece = self._read_some(len(self._buffer) - self._filled)
            self._buffer[self._filled : self._filled + len(piece)] = piece
            self._filled += len(piece)
            self._has_ended = not piece
        return self._buffer[position - self._start : self._filled]

    def _read_some(self, most: int) -> bytes:
        """`read` would wait for all, and lose what it has if a decompressor then fails."""
        piece: bytes = getattr(self._file, "read1", self._file.read)(most)
        return piece


class CompressedFile(Stream):
    """To go back, it decompresses from the start again."""

    name: str

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._problem: str | None = None
        self._close: Callable[[], object] = int
        super().__init__(None)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.name,)

    def for_long_read(self) -> LogSource:
        return CompressedFile(self.name)

    def read(self, position: int, size: int) -> memoryview:
        with self._lock:
            if self._file is None or position < self._start:
                self._close()
                opened = open_by_name(self.name)
                super().__init__(opened.__enter__())
                self._close = weakref.finalize(self, opened.__exit__, None, None, None)
            return super().read(position, size)

    def failure(self, end: int) -> DecodeError | None:
        reason = f"{self.name} cannot be decompressed any further: {self._problem}"
        return DecodeError(reason, 0, code="truncated") if self._problem else None

    def _read_some(self, most: int) -> bytes:
        try:
            return super()._read_some(most)
        except Exception as error:
            # Each decompressor has exceptions of its own. Those of the system have a number.
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            self._problem = str(error)
            return b""


def source_of(given: Any, *, is_held: bool = True) -> LogSource:
    """The source for what a user gives to `Log`. Without `is_held`, no file stays open."""
    if isinstance(given, str | os.PathLike):
        return _named(os.fsdecode(given), is_held)
    try:
        memoryview(given).release()
    except TypeError:
        if isinstance(given, io.TextIOBase) or not getattr(given, "seekable", bool)():
            raise TypeError(
                "expected a path, a URL, a buffer, a seekable binary file or a list of these, "
                f"got {type(given).__name__}; for a pipe, use fb.iter_decode"
            ) from None
        return OpenFile(given)
    return Memory(contiguous(given))


def _named(name: str, is_held: bool) -> LogSource:
    path = name if is_url(name) else os.path.abspath(name)
    if is_compressed(name):
        with open_by_name(path) as file:
            # That reader, of the package zstandard, takes a cut file for a whole one.
            if type(file).__name__ == "ZstdDecompressionReader":
                raise ImportError(f"{name} needs backports.zstd; install reflectfb[fsspec]")
            return CompressedFile(path)
    if is_url(name):
        return RemoteFile(name)
    if not stat.S_ISREG(os.stat(name).st_mode):
        # A pipe can be read only once. For a folder, this raises the right error.
        with open(name, "rb") as file:
            return Memory(file.read())
    return HeldFile(path) if is_held else LocalFile(path)


def is_url(name: str) -> bool:
    return "://" in name


def is_compressed(name: str) -> bool:
    return name.lower().endswith(_COMPRESSED)


def open_by_name(name: str) -> Any:
    """A context that gives the content of a file or a URL, decompressed if its name says so."""
    if not is_url(name) and not is_compressed(name):
        return open(name, "rb")
    compression = fsspec().utils.infer_compression(name)
    if is_compressed(name) and not compression:
        raise ImportError(f"fsspec lacks the package that decompresses {name}")
    # `fsspec.open` would take some characters of the name for a pattern.
    return fsspec().core.OpenFile(*fsspec().url_to_fs(name), compression=compression)


def fsspec() -> Any:
    try:
        import fsspec
    except ModuleNotFoundError as error:
        reason = "URLs and compressed files need fsspec; install reflectfb[fsspec]"
        raise ImportError(reason) from error
    return fsspec


def _gathered(read: Callable[[int, int], bytes], position: int, size: int, end: int) -> memoryview:
    """Repeats a read that may give only a part. Nothing past `end` is read."""
    pieces, end = [], min(position + size, end)
    while position < end and (piece := read(position, end - position)):
        pieces.append(piece)
        position += len(piece)
    return memoryview(b"".join(pieces))
