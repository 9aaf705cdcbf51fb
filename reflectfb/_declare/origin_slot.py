"""Adds to a declared table's class the hidden slot that holds an instance's origin."""

from __future__ import annotations

import functools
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
    setattr(cls, ORIGIN_SLOT, functools.cached_property(lambda _: None))
    made = define(cls)
    # attrs fills such slots through `__getattr__`, which would slow down every attribute.
    if "__getattr__" in own and not has_cached:
        type.__setattr__(made, "__getattr__", own["__getattr__"])
    elif not has_cached:
        delattr(made, "__getattr__")
    return made
