"""Writes a class's lock file, and says how the class differs from one."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ... import _layout as layout
from ..._declare.lock_files import LOCK_FILES
from ..._errors import SchemaError
from ..._lexing import to_text
from ..back_ends.fbs import write_fbs
from ..contents import Contents, contents_from
from .fingerprints import fingerprint_comment, statements

_HEADER = "// `reflectfb lock` wrote this file. Keep it in version control, and do not edit it."
_is_suspended = False


class Mismatch(NamedTuple):
    """How a class differs from its lock file."""

    table: layout.Table
    breaks: list[str]
    """The changes that break stored data, if any."""
    problem: str

    def error(self, target: str) -> SchemaError:
        """`target` is the class as `reflectfb lock` takes it."""
        command = f"`reflectfb lock {target}`"
        reason = f"{self.problem}, run {command}"
        if self.breaks:
            listed = "".join(f"  {change}\n" for change in self.breaks)
            reason = (
                f"{self.problem}:\n{listed}"
                "Undo that. Instead, keep an old field in its place with deprecated=True, and put "
                "a new field or member last, in a class that no other extends. "
                f"Then run {command}, with --force only if the old data no longer matters"
            )
        return SchemaError(reason, self.table.full_name, code="lock_mismatch")


def require_match(table: layout.Table) -> None:
    if not _is_suspended and (mismatch := find_mismatch(table)):
        assert table.cls
        module = table.cls.__module__
        if module == "__main__":
            module = getattr(sys.modules[module], "__file__", module)
        raise mismatch.error(f"{module}:{table.cls.__qualname__}")


@contextlib.contextmanager
def locks_suspended() -> Iterator[None]:
    """For importing a module whose lock is to be renewed: it may use its classes as it loads."""
    global _is_suspended
    _is_suspended = True
    try:
        yield
    finally:
        _is_suspended = False


def lock_text(table: layout.Table) -> str:
    """It has no docstrings, so only a change to the format changes it."""
    from ..exporting import read_back

    contents = contents_from(table)
    read_back(text := _schema_text(contents), contents)
    return f"{_HEADER}\n{fingerprint_comment(table, text)}\n\n{text}"


def is_foreign(table: layout.Table) -> bool:
    """Whether a file lies at the lock's path that `lock_text` did not write."""
    try:
        return _HEADER.encode() not in LOCK_FILES[table].read()
    except OSError:
        return False


def find_mismatch(table: layout.Table) -> Mismatch | None:
    lock, contents = LOCK_FILES[table], contents_from(table)
    try:
        text = to_text(lock.read(), lock.path)
    except OSError as error:
        # A zip archive's loader gives no error number for a file that it lacks.
        if error.errno and not isinstance(error, FileNotFoundError):
            raise
        problem = f"its lock file, {lock.path}, is missing; ship it with the module, or, to make it"
        return Mismatch(table, [], problem)
    current = statements(_schema_text(contents))
    if statements(text) == current:
        return None
    from ..evolution import compare
    from ..front_ends.fbs import SchemaFile, read_fbs

    locked = read_fbs([SchemaFile(text, lock.path)])
    if locked.root is None:
        raise SchemaError("a lock file names its class with root_type", file=lock.path)
    locked = contents_from(locked.root)
    # Another release, or a formatter, may have spelled the same schema in another way.
    if statements(_schema_text(locked)) == current:
        return None
    if breaks := compare(locked, contents):
        return Mismatch(table, breaks, f"it would break data that was stored under {lock.path}")
    return Mismatch(table, [], f"it has changed in a safe way, which {lock.path} lacks; to add it")


def _schema_text(contents: Contents) -> str:
    return write_fbs(contents, comments=False)
