"""Works out what an absent field means from an attribute's annotation and default."""

from __future__ import annotations

import enum
import numbers
from typing import Any

import attrs

from .. import _layout as layout
from .._errors import SchemaError
from .._layout import Presence


def presence_of(
    attribute: attrs.Attribute[Any], declared: layout.Type, optional: bool
) -> tuple[Presence, float | str | None]:
    """The field's presence and its wire default."""
    default = attribute.default
    factory = getattr(default, "factory", None) if type(default) is attrs.Factory else None
    is_literal = factory is None and default is not attrs.NOTHING
    if optional:
        if is_literal and default is not None:
            raise SchemaError(
                "an absent optional field reads as None; default it to None, or remove `| None`"
            )
        return Presence.OPTIONAL, None
    if is_literal:
        return Presence.DEFAULT, _wire_default(default, declared)
    if scalar := layout.scalar_of(declared):
        return Presence.DEFAULT, scalar.python_type(0)
    if factory in (list, tuple, bytes) and isinstance(declared, layout.Vector):
        return Presence.DEFAULT, None
    if factory is str and declared is layout.STRING:
        return Presence.DEFAULT, ""
    return Presence.REQUIRED, None


def refuse_mutable(default: Any) -> None:
    if isinstance(default, list | bytearray) or (hasattr(default, "__array__") and default.shape):
        raise SchemaError(
            "all instances would share this mutable default; use `fb.field(factory=list)`"
        )


def _wire_default(default: Any, declared: layout.Type) -> Any:
    if default is None:
        raise SchemaError("its default is None, so add `| None` to its annotation")
    refuse_mutable(default)
    try:
        default, declared = layout.wire_value(declared, default), layout.wire_type(declared)
    except Exception as error:
        raise SchemaError(f"fb.As cannot convert its default: {error!r}") from error
    if isinstance(declared, layout.Vector):
        if not isinstance(default, list | tuple | bytes) or default:
            raise SchemaError("a vector's only default is empty; for other content use a factory")
        return None
    is_member = isinstance(declared, layout.Enum) and isinstance(default, enum.Enum)
    if is_member and layout.attached_layout(type(default)) is not declared:
        raise SchemaError(f"its default, {default!r}, is not a member of {declared}")
    if scalar := layout.scalar_of(declared):
        kind = numbers.Real if scalar.is_float else numbers.Integral
        is_bool = scalar is layout.BOOL
        if isinstance(default, bool) != is_bool or not isinstance(default, kind):
            raise SchemaError(f"its default, {default!r}, is not of type {scalar}")
        number: Any = default
        return scalar.python_type(number) if scalar.holds(number) else number
    return default
