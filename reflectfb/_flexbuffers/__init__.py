"""The FlexBuffers format: a checked reader, and a writer that lays values out as flatc does."""

from .budget import Budget
from .reader import NoPythonValue, read
from .types import TypedVector
from .writer import write

__all__ = ["Budget", "NoPythonValue", "TypedVector", "read", "write"]
