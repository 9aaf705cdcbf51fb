"""`find`, which looks up a key in a vector of tables or structs."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeVar

from .._declare import class_of, layout_of
from .._errors import DecodeError, EncodeError
from .._layout import STRING, AnyField, Enum, Scalar, Struct, Type, scalar_of, wire_type
from .._runtime import keys
from .vectors import VectorMethods

T = TypeVar("T")
_ERRORS = "surrogateescape"
_SHORTEST_NOTED = 64
"""A shorter vector is quicker to check again than to remember."""


def find(vector: Sequence[T] | None, key: object) -> T | None:
    """The element with this key, or None.

    `vector` is a list or a view of keyed tables or structs. It is searched by halves, as with
    C++'s `LookupByKey`. Not every writer sorts, so before the result is None, a view's order is
    checked, and every key of a list or of an unsorted view is read.
    """
    if not vector:
        return None
    if isinstance(vector, VectorMethods):
        element = vector._fb_span()[0]._fb_plan.element.type
    else:
        first: Any = vector[0]
        element = first._fb_plan.type if hasattr(first, "_fb_plan") else layout_of(class_of(first))
    sought = SoughtKey(element, key)
    found: T | None = sought.by_halves(vector)
    if found is None and not (isinstance(vector, VectorMethods) and is_searchable(vector)):
        found = sought.by_scan(vector)
    return found


class SoughtKey:
    """A key, in the form in which it is compared with those of the elements."""

    def __init__(self, element: Type, key: Any) -> None:
        field = keys.key_field(element)
        if field is None:
            raise TypeError(
                f"{element} has no key to search by; declare one with fb.field(key=True)"
            )
        self._element, self._key, self._name = element, key, field.attr
        self._rank = _rank(field, key)
        is_plain = wire_type(element) is element and _is_plain(field, key)
        self._plain_type = type(key) if is_plain else None

    def by_halves(self, vector: Sequence[Any]) -> Any:
        low, high = 0, 0 if self._rank is None else len(vector)
        while low < high:
            middle = (low + high) // 2
            candidate = vector[middle]
            held, wanted = self._plain_type and getattr(candidate, self._name, None), self._key
            if type(held) is not self._plain_type:
                held, wanted = keys.element_rank(self._element, candidate, _ERRORS), self._rank
            if held == wanted:
                return candidate
            low, high = (low, middle) if wanted < held else (middle + 1, high)
        return None

    def by_scan(self, vector: Sequence[Any]) -> Any:
        if self._rank is None:
            return None
        if self._plain_type:
            held = list(map(attrgetter(self._name), vector))
            if set(map(type, held)) == {self._plain_type}:
                return vector[held.index(self._key)] if self._key in held else None
        element, rank = self._element, self._rank
        return next((e for e in vector if keys.element_rank(element, e, _ERRORS) == rank), None)


def _rank(field: AnyField, key: Any) -> Any:
    """None if no element can have this key."""
    scalar = scalar_of(field.type) if field.type.inline else None
    if scalar and isinstance(key, int | float) and not (scalar.holds(key) or key != key):
        return None
    try:
        return keys.key_rank(field, key, _ERRORS)
    except UnicodeEncodeError:
        return None
    except EncodeError as error:
        raise TypeError(f"for the key {field.attr}, {error.reason}") from None


def _is_plain(field: AnyField, key: object) -> bool:
    """Integers and ASCII texts need no conversion to be compared."""
    if type(key) is str:
        return field.type is STRING and key.isascii()
    return type(key) is int and isinstance(field.type, Scalar) and field.type.is_integer


def is_searchable(vector: VectorMethods) -> bool:
    """Whether a search by halves finds every key that this view has."""
    whole, indexes = vector._fb_span()
    place = whole._fb_place()
    element = place.plan.element.type
    field = keys.key_field(element) if wire_type(element) is element else None
    # The other handlers change a text that is not UTF-8, and with it its order.
    keeps_texts = place.options.errors in ("strict", _ERRORS)
    if indexes.step < 0 or not (keeps_texts and field and _sorts_as_stored(field.type)):
        return False
    owner = place.source.obj if type(place.source) is memoryview else place.source
    # Any other buffer can change, even one that is read-only to us.
    notes = whole._fb_notes() if type(owner) is bytes and place.length >= _SHORTEST_NOTED else {}
    note = place.plan, place.position, place.end
    if note not in notes:
        try:
            notes[note] = whole._fb_is_in_key_order()
        except DecodeError:
            return False  # Reading each key then reports this, with its path.
    return bool(notes[note])


def _sorts_as_stored(declared: Type) -> bool:
    """Not all keys do. Decimals are sorted by their text, so 1.0 and 1.00 may lie far apart."""
    if declared.form:
        return declared.form.sorts_as_stored
    if isinstance(declared, Struct):
        return all(_sorts_as_stored(field.type) for field in declared.fields)
    return declared is STRING or isinstance(declared, Scalar | Enum)
