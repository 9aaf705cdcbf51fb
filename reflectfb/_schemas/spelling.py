"""How defaults are written for people to read."""

from __future__ import annotations

import math
from typing import Any

from .. import _layout as layout
from .._layout import Presence
from .._lexing import parse_float, quote

_FLOAT32_DIGITS = 9


def shortest_float(number: float, scalar: layout.Scalar) -> float:
    """The double with the fewest digits that is stored as `number` is: 0.2, not 0.200000003."""
    stored = float(scalar.stored(number))
    if scalar is layout.FLOAT32 and math.isfinite(stored):
        for digits in range(1, _FLOAT32_DIGITS + 1):
            if parse_float(text := f"{stored:.{digits}g}", scalar) == stored:
                return float(text)
    return stored


def spell_default(field: layout.Field) -> str | None:
    """A field's default in the schema language, if it has one."""
    if field.presence is not Presence.DEFAULT:
        return None
    held = layout.wire_type(field.type)
    default: Any = field.default
    match held:
        case layout.String():
            return quote(default)
        case layout.Enum():
            return _spell_member(held, default)
        case layout.Scalar() if held is layout.BOOL:
            return "true" if default else "false"
        case layout.Scalar():
            return repr(shortest_float(default, held) if held.is_float else default)
    return "[]"


def _spell_member(enum: layout.Enum, value: int) -> str:
    member = enum.by_value.get(value)
    if member and member.name not in ("null", "true", "false"):
        return member.name
    return str(value)
