"""Schemas at run time: loading, exporting and comparing them.

Front ends turn `.fbs` and `.bfbs` into layouts. Back ends turn layouts into classes, `.fbs`,
`.bfbs` and Python. Each is imported by the first call that needs it, which keeps
`import reflectfb` quick.
"""

from .locks import check_lock
from .public import breaking_changes, load_schema, parse_schema, schema_of
from .schema import Schema

__all__ = ["Schema", "breaking_changes", "check_lock", "load_schema", "parse_schema", "schema_of"]
