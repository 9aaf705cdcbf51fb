"""The eleven scalar types."""

from __future__ import annotations

import struct
from typing import Any, Final

from .base import Type


class Scalar(Type):
    inline = True

    def __init__(self, name: str, keyword: str, code: str, python_type: type) -> None:
        self.name = name
        """The name in Python and numpy, such as `int16`."""
        self.keyword = keyword
        """The short name in a schema, such as `short`."""
        self.code = code
        self.python_type = python_type
        self.packer = struct.Struct(f"<{code}")
        self.is_integer = python_type is int
        self.is_float = python_type is float
        self.bits = 8 * self.packer.size
        self.minimum = -(1 << self.bits - 1) if code.islower() else 0
        self.maximum = 1 if python_type is bool else self.minimum + (1 << self.bits) - 1

    @property
    def size(self) -> int:
        return self.packer.size

    def holds(self, number: float) -> bool:
        """Whether the number is in range. A float may still be rounded."""
        if not self.is_float:
            return self.minimum <= number <= self.maximum
        try:
            self.packer.pack(float(number))
        except OverflowError:
            return False
        return True

    def stored(self, number: float) -> Any:
        """The number as it reads back after being written."""
        return self.packer.unpack(self.packer.pack(number))[0]

    def __reduce__(self) -> str:
        return self.name.upper()

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name


BOOL: Final = Scalar("bool", "bool", "?", bool)
INT8: Final = Scalar("int8", "byte", "b", int)
UINT8: Final = Scalar("uint8", "ubyte", "B", int)
INT16: Final = Scalar("int16", "short", "h", int)
UINT16: Final = Scalar("uint16", "ushort", "H", int)
INT32: Final = Scalar("int32", "int", "i", int)
UINT32: Final = Scalar("uint32", "uint", "I", int)
INT64: Final = Scalar("int64", "long", "q", int)
UINT64: Final = Scalar("uint64", "ulong", "Q", int)
FLOAT32: Final = Scalar("float32", "float", "f", float)
FLOAT64: Final = Scalar("float64", "double", "d", float)

SCALARS: Final = (BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, FLOAT32, FLOAT64)
"""In the order of the format's own type numbers."""


LARGEST_FLOAT32: Final = (2 - 2**-23) * 2.0**127
SMALLEST_NORMAL_FLOAT32: Final = 2.0**-126
