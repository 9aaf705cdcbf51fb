"""Reads a file by mapping it, and replaces a file in one step."""

from __future__ import annotations

import functools
import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_OWN_DESCRIPTORS = "/proc/self/fd"
_MOST_LINKS = 40


def mapped(path: str | os.PathLike[str]) -> bytes | mmap.mmap:
    """A file's content. Pipes and empty files cannot be mapped, so they are read."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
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
            # For a folder, this raises the right error.
            with open(name, "wb") as file:
                yield file
        else:
            with _replacing_file(name) as file:
                yield file
    except OSError as error:
        # A failed write names no file.
        if error.errno and not isinstance(error.filename, str):
            error.filename = name
        raise


@contextmanager
def _replacing_file(name: str) -> Iterator[BinaryIO]:
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".reflectfb-{os.urandom(6).hex()}")
    try:
        old = _status_if_writable(target)
        # Until it has the old file's mode, nobody else may open the new one.
        mode = 0o600 if old else 0o666
        unnamed = _open_unnamed(folder, mode)
        opener = functools.partial(os.open, mode=mode)
        with unnamed or open(temporary, "xb", opener=opener) as file:
            yield file
            file.flush()
            if old:
                _copy_access(target, old, file.fileno())
            os.fsync(file.fileno())
            if unnamed:
                _give_name(file.fileno(), temporary)
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and {error.filename, error.filename2} & {target, temporary}:
            raise OSError(error.errno, error.strerror, name) from None
        raise


def _status_if_writable(path: str) -> os.stat_result | None:
    """None if there is no such file. A rename would ignore that it is read-only; this does not."""
    try:
        descriptor = os.open(path, os.O_WRONLY)
    except FileNotFoundError:
        return None
    os.close(descriptor)
    return os.stat(path)


def _open_unnamed(folder: str, mode: int) -> BinaryIO | None:
    """A file that vanishes even if the process is killed, where the file system offers that."""
    if sys.platform == "linux" and os.path.isdir(_OWN_DESCRIPTORS):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None


def _give_name(descriptor: int, path: str) -> None:
    # `os.link` follows the link under /proc only if it is given a folder's descriptor.
    # The paths are absolute, so any descriptor will do.
    os.link(f"{_OWN_DESCRIPTORS}/{descriptor}", path, src_dir_fd=descriptor)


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
        # These include the access control list.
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
