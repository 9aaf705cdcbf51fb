"""The layout model: every slot, size, alignment and default, and the format's rules.

Front ends build it and back ends read it. Nothing here reads annotations, text or buffers.
"""

from .base import (
    CLASS_LISTENERS,
    SIBLINGS,
    Definition,
    Derived,
    Metadata,
    Type,
    attach,
    attached_layout,
    reachable,
)
from .comparing import same_layout
from .containers import STRING, Adapted, Array, Container, String, Vector, wire_type, wire_value
from .enums import Enum, EnumMember
from .fields import AnyField, Field, Nested, Presence, scalar_of
from .forms import Form, Text
from .hashes import hash_text
from .names import python_names, with_python_names
from .scalars import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    SCALARS,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    Scalar,
)
from .structs import Struct, StructField, Unresolved
from .tables import Table, VtableSlot, as_root, fields_within
from .unions import NO_MEMBER, Union, UnionMember, UnknownMember

__all__ = [
    "BOOL",
    "CLASS_LISTENERS",
    "FLOAT32",
    "FLOAT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "NO_MEMBER",
    "SCALARS",
    "SIBLINGS",
    "STRING",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "Adapted",
    "AnyField",
    "Array",
    "Container",
    "Definition",
    "Derived",
    "Enum",
    "EnumMember",
    "Field",
    "Form",
    "Metadata",
    "Nested",
    "Presence",
    "Scalar",
    "String",
    "Struct",
    "StructField",
    "Table",
    "Text",
    "Type",
    "Union",
    "UnionMember",
    "UnknownMember",
    "Unresolved",
    "Vector",
    "VtableSlot",
    "as_root",
    "attach",
    "attached_layout",
    "fields_within",
    "hash_text",
    "python_names",
    "reachable",
    "same_layout",
    "scalar_of",
    "wire_type",
    "wire_value",
    "with_python_names",
]
