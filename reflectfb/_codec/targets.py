"""Writes the pieces of a buffer to a file, or into memory that the caller owns."""

from __future__ import annotations

import io
from _thread import RLock
from collections.abc import Sequence
from typing import Any, Protocol

from .. import _engine
from .._errors import EncodeError

Piece = bytes | memoryview

_file_locks: dict[int, Any] = {}
"""By its `id`, a lock for each file that some thread is writing to."""
_USUAL_FILES = frozenset({io.BufferedWriter, io.BufferedRandom, io.FileIO, io.BytesIO})


class Writable(Protocol):
    """A binary file, or anything else with its `write`."""

    def write(self, data: Any, /) -> object: ...


def write_pieces(pieces: Sequence[Piece], target: Any) -> int:
    """Write at a file's position or at a buffer's start, and return the number of bytes.

    An `mmap` is both, and counts as a buffer.
    """
    size = sum(map(len, pieces))
    try:
        # For a small message, the exception would cost more than the write.
        memory = None if type(target) in _USUAL_FILES else memoryview(target)
    except TypeError:
        memory = None
    if memory is None:
        _write_alone(pieces, target)
        return size
    with memory:
        if memory.readonly or not memory.c_contiguous:
            raise TypeError("the target must be writable and contiguous, as a bytearray is")
        if memory.nbytes < size:
            raise EncodeError(
                f"the target is too small: this takes {size} bytes, and it has {memory.nbytes}",
                code="too_large",
            )
        if memory.ndim == 1 and memory.format == "B":
            _copy_to_memory(pieces, memory)
        else:
            with memory.cast("B") as flat:
                _copy_to_memory(pieces, flat)
    return size


def _write_alone(pieces: Sequence[Piece], file: Any) -> None:
    """Write while no other thread does, so that the pieces of two buffers do not mix."""
    key = id(file)
    while True:
        with (lock := _file_locks.setdefault(key, RLock())):
            # If we had to wait, the thread before us has removed this lock.
            if _file_locks.get(key) is lock:
                try:
                    return _write_to_file(pieces, file)
                finally:
                    _file_locks.pop(key, None)


def _write_to_file(pieces: Sequence[Piece], file: Any) -> None:
    if not hasattr(file, "write"):
        raise TypeError(
            f"the target must be a binary file or a writable buffer, not {type(file).__name__}"
        )
    for piece in pieces:
        rest = piece
        while rest:
            written = file.write(rest)
            if written == len(rest):
                break
            if written == 0 or (written is None and isinstance(file, io.RawIOBase)):
                raise BlockingIOError("the file took no bytes; the target must be a blocking file")
            # An unbuffered file may take only a part. Some wrappers take all, and return nothing.
            rest = memoryview(rest)[written:] if type(written) is int else b""


def _copy_to_memory(pieces: Sequence[Piece], target: memoryview) -> None:
    if len(pieces) == 1 and type(pieces[0]) is bytes:
        _engine.active.copy_into(target, 0, pieces[0])
        return
    # A vector that was borrowed from the target must be saved before anything overwrites it.
    safe = [
        bytes(piece) if type(piece) is not bytes and _owner(piece) is _owner(target) else piece
        for piece in pieces
    ]
    position, copy_into = 0, _engine.active.copy_into
    for piece in safe:
        copy_into(target, position, piece)
        position += len(piece)


def _owner(data: Any) -> object:
    """The object that owns the memory behind any chain of memoryviews and numpy arrays."""
    while True:
        base = data.obj if isinstance(data, memoryview) else getattr(data, "base", None)
        if base is None:
            return data
        data = base
