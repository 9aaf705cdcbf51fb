"""The file of a `LogWriter`. It is locked, and ends with a whole record after every call."""

from __future__ import annotations

import bisect
import errno
import io
import itertools
import os
import stat
import sys
import threading
from contextlib import suppress

from .._codec.targets import write_pieces
from .._errors import DecodeError
from .._layout.wire import LARGEST_OFFSET
from .._runtime.options import Limits
from .._runtime.record_fronts import FRONT_SIZE, claimed_size, is_usual
from .._runtime.size_prefixes import prefix_width
from .._runtime.unknown_fields import only_zeros
from .records import Format, Gap, Run
from .sources import LogSource, OpenFile, is_compressed, is_url
from .splitting import split

_LOCKED_BYTE = 2**62
"""On Windows a lock keeps readers out too, so it is put on a byte that no log reaches."""


class LogFile:
    def __init__(self, path: str, sync: bool) -> None:
        if is_url(path) or is_compressed(path):
            raise ValueError(f"a log is written to a local, uncompressed file, unlike {path}")
        self.queue: list[bytes] = []
        """Records to write. Any thread adds to its end, and only the lock's holder takes any."""
        self._path = path
        self._sync = sync
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._file = io.FileIO(path, "a+")
        try:
            if not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                raise ValueError(f"a log is written to a regular file, unlike {path}")
            self._lock_out_others()
            if sync:
                _sync_folder_of(path)
        except BaseException:
            self._file.close()
            raise

    def mend(self, cls: type) -> str | None:
        """Make the log fit to append to, and say what the user should know about it."""
        # Records that only some readers' options accept are still records.
        format = Format(cls, limits=Limits(max_depth=2**30), errors="surrogateescape")
        source, has_records, first_error = OpenFile(self._file), False, None
        last: Run | Gap | None = None
        for last in split(source, format):
            if isinstance(last, Gap) and _claims_the_rest(source, format, last):
                # What look like later records may be content of this one.
                last = last._replace(end=source.size)
                first_error = first_error or last.error
                break
            try:
                if isinstance(last, Gap):
                    raise last.error
                if not has_records:
                    format.verify(last.record(0))
                    has_records = True
            except DecodeError as error:
                first_error = first_error or error
        gap = last if isinstance(last, Gap) else None
        is_unfinished = gap is not None and _is_unfinished(source, format, gap)
        if first_error and not has_records and not (gap and is_unfinished and not gap.start):
            raise first_error._prefixed(f"{self._path} is not a log of {format.plan.type.name}: ")
        if gap is None:
            return None
        if not is_unfinished:
            return f"{self._path} ends with damage, which stays in it: {gap.error}"
        aside = self._set_aside(source, gap)
        return f"{self._path} ended with an unfinished record; its bytes were moved to {aside}"

    def write_or_withdraw(self, record: bytes) -> None:
        """Write the queue. If that fails, take `record` out of it, as its caller gets the error."""
        with self._lock:
            try:
                self._write()
            except (OSError, ValueError):
                for index in reversed(range(len(self.queue))):
                    if self.queue[index] is record:
                        del self.queue[index]
                        raise

    def flush(self) -> None:
        with self._lock:
            self._flush()

    def close(self) -> None:
        if os.getpid() != self._process:
            # The queue is a copy of the parent's, which writes those records itself.
            self._file.close()
            return
        with self._lock, self._file:
            self._flush()

    def _flush(self) -> None:
        self._write()
        if self._sync:
            os.fsync(self._file.fileno())

    def _write(self) -> None:
        if self._file.closed or os.getpid() != self._process:
            raise ValueError(f"the writer of {self._path} is closed, or belongs to another process")
        start = self._file.seek(0, os.SEEK_END)
        records = self.queue[:]
        data = b"".join(records)
        del self.queue[: len(records)]
        try:
            write_pieces([data], self._file)
        except BaseException as error:
            # Whole records stay, as a reader may have seen them. The others go back in the queue.
            ends = list(itertools.accumulate(map(len, records), initial=start))
            whole = max(bisect.bisect_right(ends, self._file.seek(0, os.SEEK_END)) - 1, 0)
            self.queue[:0] = records[whole:]
            self._file.truncate(min(ends[whole], self._file.tell()))
            if isinstance(error, OSError):
                error.filename = self._path
            raise

    def _lock_out_others(self) -> None:
        """The system ends the lock with the process, so a dead writer leaves none behind."""
        try:
            if sys.platform == "win32":
                import msvcrt

                self._file.seek(_LOCKED_BYTE)
                msvcrt.locking(self._file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise BlockingIOError(errno.EAGAIN, "Another writer has this log", self._path) from None

    def _set_aside(self, source: LogSource, gap: Gap) -> str:
        """Move the end of the log to a new file. The log loses it only once the disk has that."""
        mode = stat.S_IMODE(os.fstat(self._file.fileno()).st_mode)
        name = f"{self._path}.cut-{gap.start}-{os.urandom(4).hex()}"
        aside = open(name, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        try:
            with aside:
                for position in range(gap.start, gap.end, source.block_size):
                    aside.write(source.read(position, source.block_size))
                aside.flush()
                os.fsync(aside.fileno())
        except BaseException:
            os.unlink(name)
            raise
        _sync_folder_of(name)
        if self._file.seek(0, os.SEEK_END) != gap.end:
            os.unlink(name)
            raise BlockingIOError(errno.EAGAIN, "Another program is writing this log", self._path)
        self._file.truncate(gap.start)
        return name


def _claims_the_rest(source: OpenFile, format: Format, gap: Gap) -> bool:
    """Whether a gap is the front of a cut record that claims the records after it."""
    size, front = gap.end - gap.start, source.read(gap.start, FRONT_SIZE)
    claimed_end = gap.start + claimed_size(front, format.prefix_size)
    if not FRONT_SIZE <= size <= LARGEST_OFFSET or not gap.end < source.size < claimed_end:
        return False
    if not _is_unfinished(source, format, gap):
        return False
    # If the bytes verify with their true size, only the prefix is damaged.
    width = prefix_width(front, format.prefix_size)
    record = (size - width).to_bytes(width, "little") + source.read(gap.start + width, size - width)
    try:
        format.verify(record)
    except DecodeError:
        return True
    return False


def _is_unfinished(source: LogSource, format: Format, gap: Gap) -> bool:
    """Whether a gap is what a writer's death leaves: a cut record, or space without content."""
    front = source.read(gap.start, source.block_size)
    if gap.error.code == "truncated" and is_usual(front, format.prefix_size, format.identifier):
        return True
    starts = range(gap.start, gap.end, source.block_size)
    blocks = (source.read(start, source.block_size) for start in starts)
    return all(only_zeros(block, 0, len(block)) for block in blocks)


def _sync_folder_of(path: str) -> None:
    """A new file outlasts a power cut only if its name does. Not all systems can sync a folder."""
    with suppress(OSError):
        folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
