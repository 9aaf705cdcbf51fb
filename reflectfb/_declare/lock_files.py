"""Where the lock file of a class lies. `_schemas/locks` compares the two."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Final

from .. import _layout as layout
from .._errors import SchemaError
from .._tuples import NamedTuple


class LockFile(NamedTuple):
    path: str
    reader: Callable[[str], bytes] | None
    """The `get_data` of the module's loader, which also finds a file in a zip archive."""

    def read(self) -> bytes:
        if self.reader:
            return self.reader(self.path)
        with open(self.path, "rb") as file:
            return file.read()


LOCK_FILES: Final[layout.Derived[LockFile]] = layout.Derived()


def lock_file(cls: type, name: str | os.PathLike[str]) -> LockFile:
    """`name` is relative to the module, or in a notebook to the current folder."""
    if getattr(cls, "__parameters__", ()):
        reason = "a generic class has no one schema to lock; lock a class that holds or extends it"
        raise SchemaError(reason, cls.__name__)
    if not (isinstance(name, str | os.PathLike) and os.fspath(name).endswith(".fbs")):
        raise SchemaError(
            f'lock= names a schema file such as "order.fbs", not {name!r}', cls.__name__
        )
    module = sys.modules.get(cls.__module__)
    source = getattr(module, "__file__", None)
    path = os.path.normpath(os.path.join(os.path.dirname(source) if source else os.getcwd(), name))
    return LockFile(path, source and getattr(getattr(module, "__loader__", None), "get_data", None))
