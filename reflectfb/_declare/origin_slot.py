"""Adds to a declared table's class the hidden slot that holds an instance's origin."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable

from .._layout.base import ORIGIN_SLOT
from .scope import own_annotations


def with_origin_slot(define: Callable[[type], type], cls: type) -> type:
    """Apply `define`, an attrs decorator that makes a slotted class.

    attrs gives a slot to each cached property, which is its only way to add one that is no field.
    """
    # A class without fields stays free of slots, so that it can still be mixed with any other.
    if hasattr(cls, ORIGIN_SLOT) or not own_annotations(cls):
        return define(cls)
    own = vars(cls)
    has_cached = any(isinstance(value, functools.cached_property) for value in own.values())
    users = own.get("__getattr__")
    setattr(cls, ORIGIN_SLOT, functools.cached_property(_nothing))
    if has_cached:
        return define(cls)
    # attrs fills such slots through a `__getattr__` that would slow down every attribute, so that
    # is removed again. If the class has one already, attrs compiles only half as much for it.
    type.__setattr__(cls, "__getattr__", users or _nothing)
    made = define(cls)
    if users:
        type.__setattr__(made, "__getattr__", users)
    else:
        delattr(made, "__getattr__")
    return made


def _nothing(*_: object) -> None:
    pass


# attrs asks for it, and working it out is slow.
vars(_nothing)["__signature__"] = inspect.Signature()
