"""The class front end: annotated attrs classes become layouts. Only this part reads annotations."""

from .arrays import compare_arrays_by_value
from .decorators import enum, struct, table
from .derive import layout_of, root_layout
from .markers import As, Length, field, member
from .union import Union

__all__ = [
    "As",
    "Length",
    "Union",
    "compare_arrays_by_value",
    "enum",
    "field",
    "layout_of",
    "member",
    "root_layout",
    "struct",
    "table",
]
