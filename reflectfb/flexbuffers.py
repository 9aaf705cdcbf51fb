"""FlexBuffers, the schemaless relative of FlatBuffers, to and from Python values."""

from __future__ import annotations

from typing import Any

from . import _flexbuffers
from ._codec.roots import Buffer
from ._runtime.options import DEFAULT_LIMITS, Limits, budget_under

__all__ = ["dumps", "loads"]


def dumps(value: object, *, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """Write a value as a FlexBuffer.

    Args:
        value: None, a bool, an int, a float, a str, bytes, or a list, a tuple or a mapping with
            str keys that holds such values. An `array.array` or a numpy array of one dimension
            becomes a typed vector, and so does a list that `loads` read from one.
        limits: Its `max_depth` bounds how deep maps and vectors nest.

    Raises:
        EncodeError: The format cannot hold a value, or the values nest too deep.
    """
    return _flexbuffers.write(value, limits.max_depth)


def loads(buffer: Buffer, *, limits: Limits = DEFAULT_LIMITS) -> Any:
    """Check a FlexBuffer and read its value. A map is a dict, a vector a list and a blob bytes.

    Raises:
        DecodeError: The buffer is damaged or past a limit, its text is not UTF-8, or a map has
            the same key twice.
    """
    least = budget_under(limits, 0)
    data = buffer if type(buffer) is bytes else memoryview(buffer).tobytes()  # type: ignore[arg-type,unused-ignore]
    return _flexbuffers.read(
        data, _flexbuffers.Budget(limits.max_expansion, least), limits.max_depth
    )
