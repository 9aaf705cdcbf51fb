"""Type tables, which are the mini-reflection of generated C++, and reading buffers with them."""

from .load_and_decode import (
    decode_dynamic,
    format_dynamic,
    layout_of_table,
    load_type_tables,
    type_table,
)
from .table import TypeTable

__all__ = [
    "TypeTable",
    "decode_dynamic",
    "format_dynamic",
    "layout_of_table",
    "load_type_tables",
    "type_table",
]
