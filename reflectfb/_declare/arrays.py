"""Makes `==` work on classes that hold numpy arrays, which have no single truth value."""

from __future__ import annotations

import sys
from collections.abc import Collection
from typing import Any, get_args, get_origin

import attrs

from .. import _layout as layout
from .generated import written_by_attrs


def is_numpy_array(cls: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and cls is numpy.ndarray


def holds_array(declared: layout.Type) -> bool:
    if isinstance(declared, layout.Adapted) and declared.form:
        stored = declared.record if declared.is_map else declared.wire
        is_synthetic = isinstance(stored, layout.Table) and stored.is_synthetic
        return is_synthetic and any(map(holds_array, stored.parts()))
    if isinstance(declared, layout.Adapted):
        choices = (declared.python_type, *get_args(declared.python_type))
        return any(is_numpy_array(get_origin(choice) or choice) for choice in choices)
    if isinstance(declared, layout.Vector | layout.Array):
        return declared.container is layout.Container.NUMPY or holds_array(declared.element)
    return False


def compare_arrays_by_value(cls: type[Any], array_attributes: Collection[str]) -> None:
    """Replace the `__eq__` that attrs wrote. One that the user wrote stays."""
    if not (
        array_attributes and "__attrs_attrs__" in vars(cls) and written_by_attrs(cls, "__eq__")
    ):
        return
    compared = [(a.name, a.eq_key) for a in attrs.fields(cls) if a.eq]

    def equals(self: object, other: object) -> Any:
        if other.__class__ is not self.__class__:
            return NotImplemented
        for name, key in compared:
            ours, theirs = getattr(self, name), getattr(other, name)
            if key:
                same = key(ours) == key(theirs)
            elif name in array_attributes:
                same = _equal(ours, theirs)
            else:
                same = ours == theirs
            if not same:
                return False
        return True

    type.__setattr__(cls, "__eq__", equals)


def _equal(ours: Any, theirs: Any) -> bool:
    """Compares arrays, and lists and dicts of them."""
    import numpy

    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(_equal(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(_equal, ours, theirs))
    return numpy.array_equal(ours, theirs)
