"""Stored scalars and strings as short text for people, read straight from a buffer's bytes.

The page of `inspect`, the samples of `infer` and the lines of `diff` all show a value as JSON does.
"""

from __future__ import annotations

import json
import struct
from typing import Any

from . import _layout as layout
from ._json.floats import plain_float
from ._json.names import enum_name

_QUIET_BIT = 1 << 22


def scalars_at(stored: Any, data: Any, position: int, count: int = 1) -> list[Any]:
    """Consecutive scalars or enum values, as plain data."""
    scalar = stored.base if isinstance(stored, layout.Enum) else stored
    numbers = struct.unpack_from(f"<{count}{scalar.code}", data, position)
    if isinstance(stored, layout.Enum):
        return [enum_name(stored, number) for number in numbers]
    if not scalar.is_float:
        return list(numbers)
    plain = [plain_float(number, scalar) for number in numbers]
    for index, number in enumerate(numbers):
        if number != number and scalar is layout.FLOAT32:
            (bits,) = struct.unpack_from("<I", data, position + index * scalar.size)
            if not bits & _QUIET_BIT:
                # Before 3.14, Python sets this bit as it reads a signalling NaN.
                plain[index] = f"{'-' * (bits >> 31)}nan:{bits % _QUIET_BIT:#x}"
    return plain


def scalars_text(stored: Any, data: Any, position: int, count: int = 1) -> str:
    values = scalars_at(stored, data, position, count)
    return ", ".join(map(json.dumps if stored is layout.BOOL else str, values))


def string_text(text: memoryview, most_bytes: int, *, ensure_ascii: bool) -> str:
    """In JSON's quotes, with dots after them if it is cut short."""
    shown = str(text[:most_bytes], "utf-8", "replace")
    return json.dumps(shown, ensure_ascii=ensure_ascii) + "..." * (len(text) > most_bytes)
