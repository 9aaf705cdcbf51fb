"""The layout model: every slot, size, alignment and default, and the format's rules.

Front ends build it and back ends read it. Nothing here reads annotations, text or buffers.
"""

from .base import Annotations, Definition, Type, attach, attached_layout, reachable
from .containers import STRING, Adapted, Array, Container, String, Vector, wire_type
from .enums import Enum, EnumMember
from .fields import Field, Nested, Presence, scalar_of
from .hashes import HASHES, hash_text
from .names import python_names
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
from .structs import Struct, StructField
from .tables import Slot, Table
from .unions import Union, UnionMember, UnknownMember

__all__ = [
    "BOOL",
    "FLOAT32",
    "FLOAT64",
    "HASHES",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "SCALARS",
    "STRING",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "Adapted",
    "Annotations",
    "Array",
    "Container",
    "Definition",
    "Enum",
    "EnumMember",
    "Field",
    "Nested",
    "Presence",
    "Scalar",
    "Slot",
    "String",
    "Struct",
    "StructField",
    "Table",
    "Type",
    "Union",
    "UnionMember",
    "UnknownMember",
    "Vector",
    "attach",
    "attached_layout",
    "hash_text",
    "python_names",
    "reachable",
    "scalar_of",
    "wire_type",
]
