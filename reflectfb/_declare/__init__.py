"""The class front end: annotated attrs classes become layouts. Only this part reads annotations."""

from .arrays import compare_arrays_by_value
from .attributes import is_record
from .decorators import enum, struct, table
from .derive import layout_of, root_layout, type_of
from .generics import class_of, is_class
from .markers import As, Length, field, member
from .union import Union

__all__ = [
    "As",
    "Length",
    "Union",
    "class_of",
    "compare_arrays_by_value",
    "enum",
    "field",
    "is_class",
    "is_record",
    "layout_of",
    "member",
    "root_layout",
    "struct",
    "table",
    "type_of",
]
