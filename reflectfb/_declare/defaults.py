"""Works out what an absent field means from an attribute's annotation and default."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sized
from typing import Any

import attrs

from .. import _layout as layout
from .._errors import EncodeError, SchemaError
from .._layout import Presence
from .attributes import Attribute


def presence_of(
    attribute: Attribute, declared: layout.Type, optional: bool
) -> tuple[Presence, float | str | None]:
    """The field's presence, and its default in the stored form."""
    default, factory = attribute.default, attribute.factory
    is_literal = default is not attrs.NOTHING
    if optional:
        if is_literal and default is not None:
            raise _bad_default(
                "an absent optional field reads as None; default it to None, or remove `| None`"
            )
        return Presence.OPTIONAL, None
    if is_literal:
        return Presence.DEFAULT, _wire_default(default, declared)
    if scalar := layout.scalar_of(declared):
        return Presence.DEFAULT, scalar.python_type(0)
    if factory in _empty_factories(declared):
        return Presence.DEFAULT, None
    if factory is str and declared is layout.STRING:
        return Presence.DEFAULT, ""
    return Presence.REQUIRED, None


def check_converted_default(attribute: Attribute, field: layout.AnyField) -> None:
    """Decoding runs no converter, so one must not make a default differ from an absent field."""
    convert, default = attribute.converter, attribute.default
    if hasattr(convert, "takes_self"):
        # One that takes the instance cannot be tried without one.
        convert = None if convert.takes_self or convert.takes_field else convert.converter
    if not (convert and isinstance(field, layout.Field)):
        return
    if field.presence is Presence.DEFAULT and attribute.factory in _empty_factories(field.type):
        default = attribute.factory()
    if default is attrs.NOTHING:
        return
    try:
        converted = convert(default)
    except Exception:
        return  # The constructor raises this itself.
    if not _is_same_default(default, converted):
        raise _bad_default(
            f"its converter turns the default, {default!r}, into {converted!r}, but a buffer "
            f"without the field reads as {default!r}; give a default that it leaves as it is"
        )


def _is_same_default(default: Any, converted: Any) -> bool:
    if default is None or converted is None:
        return default is converted
    if isinstance(default, Sized) and isinstance(converted, Sized) and not len(default):
        return not len(converted)
    # NaN is not equal to itself.
    return bool(default == converted or (default != default and converted != converted))


def refuse_mutable(default: Any) -> None:
    if isinstance(default, list | bytearray) or (hasattr(default, "__array__") and default.shape):
        raise _shared_default(list)


def _bad_default(reason: str) -> SchemaError:
    return SchemaError(reason, code="bad_default")


def _shared_default(factory: type) -> SchemaError:
    fix = f"use `fb.field(factory={factory.__name__})`"
    return _bad_default(f"all instances would share this mutable default; {fix}")


def _empty_factories(declared: layout.Type) -> tuple[type, ...]:
    """The factories that give what an absent vector of this type reads as."""
    if isinstance(declared, layout.Vector):
        return list, tuple, bytes
    return declared.form.factories if declared.form else ()


def _wire_default(default: Any, declared: layout.Type) -> Any:
    if default is None:
        raise _bad_default("its default is None, so add `| None` to its annotation")
    refuse_mutable(default)
    if (declared.is_map or declared.is_set) and isinstance(default, dict | set):
        raise _shared_default(dict if declared.is_map else set)
    if declared.form and declared.form.factories and not (declared.is_map or declared.is_set):
        raise _bad_default("a FlexBuffer's default is None, or the factory dict or list")
    try:
        default, declared = layout.wire_value(declared, default), layout.wire_type(declared)
    except EncodeError as error:
        raise _bad_default(f"its default cannot be stored: {error.reason}") from error
    except Exception as error:
        raise _bad_default(f"fb.As cannot convert its default: {error!r}") from error
    if isinstance(declared, layout.Vector):
        if not isinstance(default, list | tuple | bytes) or default:
            raise _bad_default("a vector's only default is empty; for other content use a factory")
        return None
    is_member = isinstance(declared, layout.Enum) and isinstance(default, enum.Enum)
    if is_member and layout.attached_layout(type(default)) is not declared:
        raise _bad_default(f"its default, {default!r}, is not a member of {declared}")
    if scalar := layout.scalar_of(declared):
        kind = numbers.Real if scalar.is_float else numbers.Integral
        is_bool = scalar is layout.BOOL
        if isinstance(default, bool) != is_bool or not isinstance(default, kind):
            raise _bad_default(f"its default, {default!r}, is not of type {scalar}")
        number: Any = default
        return scalar.python_type(number) if scalar.holds(number) else number
    return default
