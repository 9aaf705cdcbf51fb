"""Reads a `NamedTuple` or a `TypedDict` as a table.

The engines need instances with attributes, so the table gets a class of its own. The user's class
is its `declared_as`, and fields convert between the two.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args, get_origin

import attrs

from .. import _layout as layout
from .._errors import SchemaError, in_declaration
from .annotations import AnnotationReader
from .attributes import Attribute
from .defaults import presence_of
from .docstrings import documentation
from .markers import FieldOptions
from .scope import own_annotations

_QUALIFIERS = ("Required", "NotRequired", "ReadOnly")


def is_plain_record(cls: type) -> bool:
    if issubclass(cls, tuple):
        return hasattr(cls, "_fields")
    return issubclass(cls, dict) and hasattr(cls, "__optional_keys__")


def plain_fields(cls: Any, table: layout.Table, reader: AnnotationReader) -> Iterator[layout.Field]:
    # A subclass of a named tuple has the fields of its base.
    hints = own_annotations(next((base for base in cls.__mro__ if "_fields" in vars(base)), cls))
    names = getattr(cls, "_fields", hints)
    table.check_names(names)
    omittable, next_id = set(), 0
    for name, attr in zip(names, layout.python_names(names, "field"), strict=True):
        with in_declaration(cls.__name__, name):
            if name not in hints:
                raise SchemaError("it has no annotation; declare the class with typing.NamedTuple")
            hint, qualifiers = _unqualified(hints[name], reader)
            declared, optional = reader.read(hint, name)
            # Python cannot see `Required` or `NotRequired` in a quoted annotation.
            is_listed = name in getattr(cls, "__optional_keys__", ())
            if "NotRequired" in qualifiers or (is_listed and "Required" not in qualifiers):
                if optional:
                    raise SchemaError(
                        "a missing key and None are stored alike; "
                        "remove `| None`, or make the key required"
                    )
                omittable.add(name)
            default = getattr(cls, "_field_defaults", {}).get(name, attrs.NOTHING)
            attribute = Attribute(name, hint, default, None, FieldOptions())
            presence, stored = presence_of(attribute, declared, optional or name in omittable)
        field = layout.Field(name, attr, declared, 0, presence, stored).at_id(next_id)
        next_id = field.id + 1
        yield field._replace(
            metadata=documentation(cls, name), constraints=reader.constraints(hint)
        )
    from .._python_types.records import OMITTABLE_KEYS

    OMITTABLE_KEYS[table] = frozenset(omittable)


def _unqualified(hint: Any, reader: AnnotationReader) -> tuple[Any, set[str]]:
    qualifiers = set()
    while (name := getattr(get_origin(hint := reader.unalias(hint)), "_name", "")) in _QUALIFIERS:
        qualifiers.add(name)
        hint = get_args(hint)[0]
    return hint, qualifiers
