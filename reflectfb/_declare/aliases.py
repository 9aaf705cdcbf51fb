"""The scalar annotations. Type checkers see them as `int` and `float`."""

from typing import Annotated, TypeAlias

from .. import _layout as layout

int8: TypeAlias = Annotated[int, layout.INT8]
uint8: TypeAlias = Annotated[int, layout.UINT8]
int16: TypeAlias = Annotated[int, layout.INT16]
uint16: TypeAlias = Annotated[int, layout.UINT16]
int32: TypeAlias = Annotated[int, layout.INT32]
uint32: TypeAlias = Annotated[int, layout.UINT32]
int64: TypeAlias = Annotated[int, layout.INT64]
uint64: TypeAlias = Annotated[int, layout.UINT64]
float32: TypeAlias = Annotated[float, layout.FLOAT32]
float64: TypeAlias = Annotated[float, layout.FLOAT64]
