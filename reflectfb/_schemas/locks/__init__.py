"""Lock files: the schema of a class as it was last approved."""

from __future__ import annotations

from ... import _layout as layout
from ..._declare.lock_files import LOCK_FILES


def check_lock(table: layout.Table) -> None:
    """Raise `SchemaError` if the table has a lock file, and differs from it."""
    if table not in LOCK_FILES:
        return
    from .fingerprints import has_current_fingerprint

    if not has_current_fingerprint(table):
        from .comparing import require_match

        require_match(table)
