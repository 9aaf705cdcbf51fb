"""Reads a file by mapping it, and replaces a file in one step."""

from __future__ import annotations

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def mapped(path: str | os.PathLike[str]) -> bytes | mmap.mmap:
    """A file's content. Pipes and empty files cannot be mapped, so they are read."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    mode = None
    if target.exists():
        # Renaming needs no right to write the file itself, so ask for that right here.
        with target.open("ab"):
            mode = stat.S_IMODE(target.stat().st_mode)
    temporary = target.parent / f".reflectfb-{os.urandom(6).hex()}"
    try:
        with temporary.open("xb") as file:
            if mode is not None:
                temporary.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
