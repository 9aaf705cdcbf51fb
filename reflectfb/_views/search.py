"""Binary search in a vector of keyed tables or structs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from .._declare import class_of, layout_of
from .._errors import EncodeError
from .._layout import scalar_of
from .._runtime import keys
from .vectors import VectorMethods

T = TypeVar("T")


def find(vector: Sequence[T] | None, key: object) -> T | None:
    """The element with this key, or None, by binary search as in C++'s `LookupByKey`.

    `vector` is a view, or a decoded list, of keyed tables or structs in the order of their keys.
    """
    if not vector:
        return None
    errors = "surrogateescape"
    if isinstance(vector, VectorMethods):
        element = vector._fb_span()[0]._fb_plan.element.type
    else:
        first: Any = vector[0]
        element = first._fb_plan.type if hasattr(first, "_fb_plan") else layout_of(class_of(first))
    field = keys.key_field(element)
    if field is None:
        raise TypeError(f"{element} has no key to search by; declare one with fb.field(key=True)")
    scalar = scalar_of(field.type) if field.type.inline else None
    if scalar and isinstance(key, int | float) and not (scalar.holds(key) or key != key):
        return None
    try:
        wanted = keys.key_rank(field, key, errors)
    except UnicodeEncodeError:
        return None
    except EncodeError as error:
        raise TypeError(f"for the key {field.attr}, {error.reason}") from None
    low, high = 0, len(vector)
    while low < high:
        middle = (low + high) // 2
        candidate = vector[middle]
        rank = keys.element_rank(element, candidate, errors)
        if rank == wanted:
            return candidate
        low, high = (low, middle) if wanted < rank else (middle + 1, high)
    return None
