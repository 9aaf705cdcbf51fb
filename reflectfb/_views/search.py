"""`find`, which looks up a key in a vector of tables or structs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from .._declare import class_of, layout_of
from .._errors import EncodeError
from .._layout import STRING, scalar_of
from .._runtime import keys
from .vectors import VectorMethods

T = TypeVar("T")


def find(vector: Sequence[T] | None, key: object) -> T | None:
    """The element with this key, or None.

    `vector` is a list or a view of keyed tables or structs. It is searched by halves, as with
    C++'s `LookupByKey`. Not every writer sorts, so if that finds nothing, every key is read.
    """
    return search(vector, key, is_sorted=False)


def search(vector: Sequence[T] | None, key: object, *, is_sorted: bool) -> T | None:
    """`find`, which with `is_sorted` trusts the search by halves."""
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
    if is_sorted:
        return None
    # Integers and ASCII texts need no conversion to be compared.
    is_plain = type(key) is int if scalar and scalar.is_integer else field.type is STRING
    is_plain = is_plain and str(key).isascii()
    for candidate in vector:
        if is_plain and type(held := getattr(candidate, field.attr, None)) is type(key):
            if held == key:
                return candidate
        elif keys.element_rank(element, candidate, errors) == wanted:
            return candidate
    return None
