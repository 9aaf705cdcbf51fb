"""Spells a field's default, for exported schemas and for messages."""

from __future__ import annotations

from typing import Any

from .. import _layout as layout
from .._layout import Presence
from .._lexing import quote, shortest_float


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
