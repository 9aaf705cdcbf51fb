"""Type tables, the mini-reflection of generated C++, and reading buffers with nothing else."""

from .deriving import type_table
from .dynamic import decode_dynamic, format_dynamic
from .headers import load_type_tables
from .layouts import layout_of_table
from .table import TypeTable

__all__ = [
    "TypeTable",
    "decode_dynamic",
    "format_dynamic",
    "layout_of_table",
    "load_type_tables",
    "type_table",
]
