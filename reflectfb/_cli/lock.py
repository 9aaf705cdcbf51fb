"""Write the lock files of classes that are declared with lock=, unless stored data would break.

The exit status is 0 if every class now matches its lock, 1 if one does not, and 2 on an error.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import _layout as layout
from .._declare.lock_files import LOCK_FILES
from .._schemas.locks.comparing import find_mismatch, is_foreign, lock_text, locks_suspended
from .._schemas.locks.fingerprints import has_current_fingerprint
from .files import output
from .status import CommandError, Status
from .terminal import say
from .user_classes import import_class, import_module, names_class

EXAMPLE = """
reflectfb lock shop.models:Order
reflectfb lock --check shop.models shop.events
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "schema",
        nargs="+",
        metavar="CLASS",
        help="module:Class or file.py:Class; a module or a file alone means all its locked classes",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a lock is not up to date"
    )
    mode.add_argument(
        "--force", action="store_true", help="write the lock even if that breaks stored data"
    )


def run(args: argparse.Namespace) -> Status:
    by_path: dict[str, tuple[str, layout.Table]] = {}
    for source in args.schema:
        for target, table in _locked_classes(source).items():
            path = LOCK_FILES[table].path
            first, known = by_path.setdefault(path, (target, table))
            if known.full_name != table.full_name or lock_text(known) != lock_text(table):
                raise CommandError(f"{first} and {target} both have the lock {path}; give each one")
    results = [_lock(target, table, args) for target, table in by_path.values()]
    return Status.OK if all(results) else Status.FOUND


def _lock(target: str, table: layout.Table, args: argparse.Namespace) -> bool:
    """Whether the class matches its lock afterwards."""
    path = LOCK_FILES[table].path
    # With --force the old file is not read, so that one with a merge conflict can be replaced.
    if not args.force:
        mismatch = find_mismatch(table)
        if mismatch is None and (args.check or has_current_fingerprint(table) or is_foreign(table)):
            say(f"{target} matches {path}")
            return True
        if mismatch and (args.check or mismatch.breaks):
            for line in str(mismatch.error(target)).splitlines():
                say(line)
            return False
        if is_foreign(table):
            raise CommandError(
                f"{path} was not written by `lock`, and its comments and other types would be "
                "lost; give lock= another name, or pass --force to replace it"
            )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with output(path) as file:
        file.write(lock_text(table).encode())
    say(f"wrote {path}")
    return True


def _locked_classes(source: str) -> dict[str, layout.Table]:
    with locks_suspended():
        if names_class(source):
            found = {source: import_class(source)}
        else:
            named = vars(import_module(source)).items()
            found = {f"{source}:{name}": cls for name, cls in named if isinstance(cls, type)}
    tables = {target: layout.attached_layout(cls) for target, cls in found.items()}
    locked = {
        target: table
        for target, table in tables.items()
        if isinstance(table, layout.Table) and table in LOCK_FILES
    }
    if not locked:
        raise CommandError(f'{source} has no lock; declare one, as in @fb.table(lock="order.fbs")')
    return locked
