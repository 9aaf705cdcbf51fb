"""The tables of a binary schema, declared like any other format's."""

from __future__ import annotations

import enum
from typing import Final

from .. import _declare as fb
from .. import _layout as layout
from .._declare.aliases import int8, int32, int64, uint16, uint32, uint64


@fb.enum(int8)
class BaseType(enum.IntEnum):
    NONE = 0
    UTYPE = 1
    BOOL = 2
    BYTE = 3
    UBYTE = 4
    SHORT = 5
    USHORT = 6
    INT = 7
    UINT = 8
    LONG = 9
    ULONG = 10
    FLOAT = 11
    DOUBLE = 12
    STRING = 13
    VECTOR = 14
    OBJ = 15
    UNION = 16
    ARRAY = 17
    VECTOR64 = 18


BASE_TYPES: Final = {scalar: BaseType[scalar.keyword.upper()] for scalar in layout.SCALARS}


@fb.enum(uint64)
class Features(enum.IntFlag):
    ARRAYS = 1
    UNION_VECTORS = 2
    OPTIONAL_SCALARS = 4
    STRING_AND_VECTOR_DEFAULTS = 8


@fb.table
class Type:
    base_type: BaseType = BaseType.NONE
    element: BaseType = BaseType.NONE
    index: int32 = -1
    fixed_length: uint16 = 0
    base_size: uint32 = 4
    element_size: uint32 = 0


@fb.table
class KeyValue:
    key: str = fb.field(key=True)
    value: str | None = None


@fb.table
class Field:
    name: str = fb.field(key=True)
    type: Type
    id: uint16 = 0
    offset: uint16 = 0
    default_integer: int64 = 0
    default_real: float = 0.0
    deprecated: bool = False
    required: bool = False
    key: bool = False
    attributes: list[KeyValue] | None = None
    documentation: list[str] | None = None
    optional: bool = False
    padding: uint16 = 0
    offset64: bool = False


@fb.table
class Object:
    name: str = fb.field(key=True)
    fields: list[Field]
    is_struct: bool = False
    minalign: int32 = 0
    bytesize: int32 = 0
    attributes: list[KeyValue] | None = None
    documentation: list[str] | None = None


@fb.table
class EnumVal:
    name: str = fb.field(id=0)
    value: int64 = fb.field(id=1, default=0)
    union_type: Type | None = fb.field(id=3, default=None)
    documentation: list[str] | None = fb.field(id=4, default=None)
    attributes: list[KeyValue] | None = fb.field(id=5, default=None)


@fb.table
class Enum:
    name: str = fb.field(key=True)
    values: list[EnumVal]
    """A `ulong` enum is sorted as unsigned, so the signed `value` cannot be declared as the key."""
    is_union: bool = False
    underlying_type: Type
    attributes: list[KeyValue] | None = None
    documentation: list[str] | None = None


@fb.table
class RPCCall:
    name: str
    request: Object
    response: Object
    attributes: list[KeyValue] | None = None
    documentation: list[str] | None = None


@fb.table
class Service:
    name: str = fb.field(key=True)
    calls: list[RPCCall] | None = None
    attributes: list[KeyValue] | None = None
    documentation: list[str] | None = None


@fb.table(identifier="BFBS")
class Schema:
    objects: list[Object]
    enums: list[Enum]
    file_ident: str | None = None
    file_ext: str | None = None
    root_table: Object | None = None
    services: list[Service] | None = None
    advanced_features: Features = fb.field(default=Features(0))


Described = Field | Object | EnumVal | Enum | RPCCall | Service
"""The tables that have attributes and documentation."""
