"""Schemas at run time: loading, exporting and comparing them.

Front ends turn `.fbs` and `.bfbs` into layouts. Back ends turn layouts into classes, `.fbs`,
`.bfbs` and Python. Those that loading a `.fbs` does not need are imported when they are used.
"""

from .evolution import breaking_changes
from .loading import load_schema, parse_schema, schema_of
from .schema import Schema

__all__ = ["Schema", "breaking_changes", "load_schema", "parse_schema", "schema_of"]
