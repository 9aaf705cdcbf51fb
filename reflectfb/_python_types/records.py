"""Tuples of a fixed length, named tuples and typed dicts, each stored as a table."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Final

from .. import _layout as layout
from .._errors import EncodeError
from .._layout import Adapted, Form
from .._layout.constraints import Constraints
from .._runtime.coercion import MISSING, wrong_type
from .synthetic import Naming, field_of

OMITTABLE_KEYS: Final[layout.Derived[frozenset[str]]] = layout.Derived()
"""For a typed dict's table, the keys that an instance may lack."""

_USERS_CLASS = Form("", is_immutable=False, changes_meaning=False)


def tuple_of(items: Iterable[tuple[layout.Type, bool, Constraints]], naming: Naming) -> Adapted:
    """`items` has each item's type, whether it may be None, and its constraints."""
    fields: list[layout.Field] = []
    for index, (declared, optional, constraints) in enumerate(items):
        first_id = fields[-1].id + 1 if fields else 0
        field = field_of(f"item{index}", first_id, declared, optional)
        fields.append(field._replace(constraints=constraints))
    return tuple_in(naming.table(*fields))


def tuple_in(table: Any) -> Adapted:
    """A tuple, stored in a table `{item0; item1; ...}`."""

    def to_wire(value: object) -> Any:
        if not isinstance(value, tuple | list):
            raise wrong_type("a tuple", value)
        if len(value) != len(table.fields):
            reason = f"expected {len(table.fields)} items, got {len(value)}"
            raise EncodeError(reason, code="wrong_length")
        return table.cls(*value)

    def from_wire(stored: Any) -> tuple[Any, ...]:
        return tuple([getattr(stored, field.attr) for field in table.fields])

    return Adapted(table, to_wire, from_wire, tuple, _USERS_CLASS._replace(name="tuple"))


def named_tuple_in(table: Any, cls: Any) -> Adapted:
    plain = tuple_in(table)

    def to_wire(value: object) -> Any:
        # A plain tuple is equal to the named one, but another class's fields mean other things.
        if type(value) not in (cls, tuple):
            raise wrong_type(cls.__name__, value)
        return plain.to_wire(value)

    return Adapted(table, to_wire, lambda it: cls._make(plain.from_wire(it)), cls, _USERS_CLASS)


def typed_dict_in(table: Any, cls: Any) -> Adapted:
    def to_wire(value: object) -> Any:
        if not isinstance(value, Mapping):
            raise wrong_type(f"a dict for {cls.__name__}", value)
        items = {field.name: value.get(field.name, MISSING) for field in table.fields}
        for key in value.keys() - items.keys():
            reason = f"{cls.__name__} has no key {reprlib.repr(key)}, so its value would be lost"
            raise EncodeError(reason, code="unknown_name")
        for key, item in items.items():
            if key not in OMITTABLE_KEYS[table]:
                if item is MISSING:
                    raise EncodeError("this key is required", code="missing")._within(key)
            elif item is None:
                raise wrong_type("a value or no such key", None)._within(key)
            elif item is MISSING:
                items[key] = None
        return table.cls(*items.values())

    def from_wire(stored: Any) -> dict[str, Any]:
        items = [(field.name, getattr(stored, field.attr)) for field in table.fields]
        omittable = OMITTABLE_KEYS[table]
        return {key: item for key, item in items if item is not None or key not in omittable}

    return Adapted(table, to_wire, from_wire, cls, _USERS_CLASS)
