"""Says which decoded instances the C engine may hide from the cyclic garbage collector."""

from __future__ import annotations

from typing import Any

from .. import _layout as layout
from .._layout import Container
from .._layout.base import ORIGIN_SLOT
from . import hooks
from .options import Limits

_FROZEN_SETATTR: Any = Limits.__setattr__
"""attrs gives every frozen class this one function."""


def is_hidden(record: layout.Definition) -> bool:
    """Whether the class says `gc=False`, or no instance of it can be part of a cycle."""
    return record.cls is not None and (not record.gc or _is_immutable(record, set()))


def _is_immutable(declared: layout.Type, seen: set[layout.Type]) -> bool:
    if declared in seen:
        return True
    seen.add(declared)
    match declared:
        case layout.Scalar() | layout.Enum() | layout.String():
            return True
        case layout.Adapted():
            return declared.form is not None and declared.form.is_immutable
        case layout.Vector() | layout.Array():
            # Even `bytes` may not qualify: with `copy=False` it refers to the caller's object.
            is_fixed = declared.container is Container.TUPLE
        case layout.Unresolved():
            return False
        case layout.Table() | layout.Struct():
            is_fixed = _is_sealed(declared)
        case _:
            is_fixed = isinstance(declared, layout.Nested)
    return is_fixed and all(_is_immutable(part, seen) for part in declared.parts())


def _is_sealed(record: layout.Table | layout.Struct) -> bool:
    """Whether an instance is frozen, and has no room for anything but its fields."""
    cls: Any = record.cls
    is_frozen_dataclass = getattr(vars(cls).get("__dataclass_params__"), "frozen", False)
    if not (cls.__setattr__ is _FROZEN_SETATTR or is_frozen_dataclass) or cls.__dictoffset__:
        return False
    slots = {name for base in cls.__mro__ for name in vars(base).get("__slots__", ())}
    fields = {field.attr for field in record.fields}
    # A post-init method may store anything, with `object.__setattr__`.
    return slots <= {*fields, "__weakref__", ORIGIN_SLOT} and hooks.only_validates(record)
