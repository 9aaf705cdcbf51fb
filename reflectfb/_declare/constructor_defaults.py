"""What a class's constructor does about a field that it is not given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_origin

import attrs

from .. import _layout as layout
from .attributes import Attribute, own_attributes


def must_be_given(table: layout.Table, field: layout.Field) -> bool:
    """Whether the field has no default in Python, though in a buffer a scalar always has one."""
    attribute = _attribute(table, field)
    if attribute is None:
        return field.presence is layout.Presence.REQUIRED
    return attribute.default is attrs.NOTHING and not default_factory(table, field)


def default_factory(table: layout.Table, field: layout.Field) -> Callable[[], Any] | None:
    """The field's factory, unless that needs the instance."""
    attribute, cls = _attribute(table, field), table.cls
    if attribute is None or cls is None:
        return None
    default = attrs.fields_dict(cls)[field.attr].default if attrs.has(cls) else None
    return None if getattr(default, "takes_self", False) else attribute.factory


def _attribute(table: layout.Table, field: layout.Field) -> Attribute | None:
    """None where the layout says all: no user wrote the class, or absence is a value itself."""
    if field.deprecated or field.presence is layout.Presence.OPTIONAL:
        return None
    # A named tuple or a typed dict is declared as another class than the one that stores it.
    is_own = not table.is_synthetic and (get_origin(table.hint) or table.hint) is table.cls
    bases = table.cls.__mro__ if table.cls and is_own else ()
    return next((a for base in bases for a in own_attributes(base) if a.name == field.attr), None)
