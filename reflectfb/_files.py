"""Reads a file by mapping it, and replaces a file in one step."""

from __future__ import annotations

import functools
import mmap
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import BinaryIO

_MOST_LINKS = 40

Guard = Callable[[str], AbstractContextManager[object]]
"""Takes the name of a finished new file. It surrounds the rename, and may refuse it."""


def mapped(path: str | os.PathLike[str]) -> bytes | mmap.mmap:
    """A file's content. Pipes and empty files cannot be mapped, so they are read."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


@contextmanager
def replacing(path: str | os.PathLike[str], guard: Guard = nullcontext) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block succeeds.

    It gets the old file's owner, mode and extended attributes, as far as the system allows. A link
    is followed. What cannot be replaced is written to as it is, and may not be seekable: a device,
    a pipe, or an open descriptor such as `/dev/stdout`.
    """
    name = os.fspath(path)
    try:
        if (descriptor := _named_descriptor(name)) is not None:
            # Opening the name again would empty a file that the shell opened for appending.
            with open(descriptor, "wb", closefd=False) as file:
                yield file
        elif not os.path.basename(name) or (os.path.exists(name) and not os.path.isfile(name)):
            # A device or a pipe is written in place. For a folder, `open` raises the right error.
            with open(name, "wb") as file:
                yield file
        else:
            with _replacing_file(name, guard) as file:
                yield file
    except OSError as error:
        # A failed write names no file.
        if error.errno and not isinstance(error.filename, str):
            error.filename = name
        raise


@contextmanager
def _replacing_file(name: str, guard: Guard) -> Iterator[BinaryIO]:
    target = os.path.realpath(name)
    temporary = os.path.join(os.path.dirname(target), f".reflectfb-{os.urandom(6).hex()}")
    try:
        old = _status_if_writable(target)
        # Until it has the old file's mode, nobody else may open the new one.
        opener = functools.partial(os.open, mode=0o600 if old else 0o666)
        with open(temporary, "xb", opener=opener) as file:
            yield file
            file.flush()
            if old:
                _copy_access(target, old, file.fileno())
            os.fsync(file.fileno())
        with guard(temporary):
            os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and {error.filename, error.filename2} & {target, temporary}:
            raise OSError(error.errno, error.strerror, name) from None
        raise


def _status_if_writable(path: str) -> os.stat_result | None:
    """None if there is no such file. Fails for a read-only one, which a rename would replace."""
    try:
        descriptor = os.open(path, os.O_WRONLY)
    except FileNotFoundError:
        return None
    os.close(descriptor)
    return os.stat(path)


def _copy_access(source: str, old: os.stat_result, descriptor: int) -> None:
    if sys.platform != "win32":
        # Only root may give a file away, but others may still be able to keep its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        # Some file systems have no modes.
        with suppress(PermissionError):
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    if sys.platform == "linux":
        # These include the access control list, without which the same mode may admit others.
        with suppress(OSError):
            for attribute in os.listxattr(source):
                with suppress(OSError):
                    os.setxattr(descriptor, attribute, os.getxattr(source, attribute))


def _named_descriptor(path: str) -> int | None:
    """The open descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name) if os.path.lexists(path) else None
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None
