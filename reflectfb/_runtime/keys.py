"""The order of keyed vectors, which both sorting and `find` follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import _layout as layout
from .._errors import EncodeError
from . import coercion


class _Unsortable(EncodeError):
    """A key that could be written, but not compared."""


def key_field(element: layout.Type) -> layout.AnyField | None:
    stored = layout.wire_type(element)
    return stored.key if isinstance(stored, layout.Table | layout.Struct) else None


def sorted_order(element: layout.Type, items: Sequence[Any], errors: str) -> list[int] | None:
    """The indexes of `items` in the order of their keys, or None to keep their order."""
    if getattr(element, "is_synthetic", False):
        return None  # The entries of a dict were sorted as they were made.
    try:
        ranks = [element_rank(element, item, errors) for item in items]
    except _Unsortable as error:
        raise EncodeError._like(error) from None
    except (EncodeError, UnicodeEncodeError):
        # Writing meets the same value, and reports it with its path.
        return None
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def element_rank(element: layout.Type, item: Any, errors: str) -> Any:
    field: Any = key_field(element)
    if not isinstance(item, coercion.Lazy):
        item = layout.wire_value(element, item, coercion.to_wire)
    return key_rank(field, getattr(item, field.attr, coercion.MISSING), errors)


def key_rank(field: layout.AnyField, key: Any, errors: str) -> tuple[Any, ...]:
    """Something that compares as the stored key does. An absent key comes first."""
    return () if key is None else (value_rank(field.type, key, field.hashed, errors),)


def value_rank(declared: layout.Type, value: Any, hashed: str | None, errors: str) -> Any:
    """Something that compares as the stored value does.

    The format orders scalars, strings and structs. The other types are ordered here only so that
    a set of them is always written the same way.
    """
    stored, value = layout.wire_type(declared), layout.wire_value(declared, value, coercion.to_wire)
    if scalar := layout.scalar_of(stored):
        enum_layout = stored if isinstance(stored, layout.Enum) else None
        number = coercion.to_scalar(value, scalar, enum_layout, hashed)
        if scalar.is_float:
            # The format gives NaN no place; last keeps the other keys searchable.
            return (1, 0.0) if math.isnan(number) else (0, scalar.stored(number))
        return number
    if isinstance(stored, layout.Struct):
        record = coercion.to_instance(value, stored)
        return tuple(
            value_rank(f.type, getattr(record, f.attr, coercion.MISSING), f.hashed, errors)
            for f in stored.fields
        )
    if isinstance(stored, layout.Table):
        record = coercion.to_instance(value, stored)
        key_first = sorted(stored.fields, key=lambda field: not field.key)
        return tuple(
            key_rank(f, getattr(record, f.attr, coercion.MISSING), errors) for f in key_first
        )
    if isinstance(stored, layout.Nested):
        return value_rank(stored.table, value, None, errors)
    if isinstance(stored, layout.Union):
        if value is None:
            return ()
        member, held = coercion.to_member(value, stored)
        return (
            (member.tag,)
            if held is None
            else (member.tag, value_rank(member.type, held, None, errors))
        )
    if isinstance(stored, layout.Array | layout.Vector):
        items = coercion.to_elements(value, stored.element)
        if isinstance(items, memoryview):
            scalar = layout.scalar_of(stored.element)
            if scalar is None:
                raise _Unsortable("give a key's structs as a list of objects")
            items = tuple(number for (number,) in scalar.packer.iter_unpack(items))
        return tuple(value_rank(stored.element, item, None, errors) for item in items)
    return coercion.to_string(value).encode(errors=errors)
