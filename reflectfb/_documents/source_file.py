"""A file that a document is opened from, and that must stay as it is while it is mapped."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from .._errors import Error
from .._files import mapped

_SMALLEST_MAPPED = 32 * 2**20
"""Smaller files are read whole, so that nothing that later happens to them does any harm."""


class SourceFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.abspath(path)
        self._status = os.stat(path)
        self._is_mapped = self._status.st_size >= _SMALLEST_MAPPED
        if self._is_mapped:
            self.content = mapped(path)
        else:
            with open(path, "rb") as file:
                self.content = file.read()

    def check(self, target: Any = None) -> None:
        """Refuse to go on if the mapped bytes have changed, or would by writing to `target`."""
        if not self._is_mapped:
            return
        then = self._status
        is_overwritten = False
        # A file that was replaced or removed stays whole for as long as it is mapped.
        with suppress(OSError):
            if os.path.samestat(now := os.stat(self._path), then):
                is_overwritten = (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)
        with suppress(OSError, AttributeError):
            is_overwritten |= os.path.samestat(os.fstat(target.fileno()), then)
        if is_overwritten:
            raise Error(
                f"{self._path} is written to while a document still reads from it; "
                "to replace it, open the document again and give save() the path"
            )
