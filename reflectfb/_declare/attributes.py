"""Shows the fields of attrs classes and of dataclasses in one form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from .._errors import SchemaError
from .._tuples import NamedTuple
from .markers import FieldOptions, is_attrs_field, options_of

_DATACLASS_FIELDS = "__dataclass_fields__"


class Attribute(NamedTuple):
    name: str
    hint: Any
    default: Any
    """`attrs.NOTHING` if there is none, or if there is a factory."""
    factory: Any
    options: FieldOptions
    validator: Any = None
    converter: Any = None


def has_attributes(cls: type) -> bool:
    return attrs.has(cls) or hasattr(cls, _DATACLASS_FIELDS)


def is_record(value: object) -> bool:
    """Whether `value` is an instance of a class that can be a table, a struct or a union."""
    return hasattr(type(value), "__attrs_attrs__") or hasattr(type(value), _DATACLASS_FIELDS)


def own_attributes(cls: type) -> list[Attribute]:
    """The fields that the body of `cls` declares."""
    if attrs.has(cls):
        return [_of_attrs(a) for a in vars(cls).get("__attrs_attrs__", ()) if not a.inherited]
    if _DATACLASS_FIELDS not in vars(cls):
        return []
    import dataclasses

    inherited = [
        f for base in cls.__mro__[1:] for f in vars(base).get(_DATACLASS_FIELDS, {}).values()
    ]
    return [_of_dataclass(cls, each) for each in dataclasses.fields(cls) if each not in inherited]


def stored_attributes(cls: type) -> list[Attribute]:
    return [attribute for attribute in own_attributes(cls) if attribute.options.stored]


def ignored_annotations(cls: type, annotated: Iterable[str]) -> list[str]:
    """The names in a class's body that look like fields, but that its instances do not have."""
    if attrs.has(cls):
        fields = attrs.fields_dict(cls).keys()
        return [name for name in annotated if name not in fields and not name.startswith("__")]
    if _DATACLASS_FIELDS not in vars(cls):
        return list(annotated)
    # An `InitVar` is listed here, and `_: KW_ONLY` is not.
    listed = vars(cls)[_DATACLASS_FIELDS].keys() - {each.name for each in own_attributes(cls)}
    return [name for name in annotated if name in listed]


def record_hints(cls: type, hints: Mapping[str, Any]) -> None:
    """Store evaluated annotations as `attrs.resolve_types` does, for tools such as Hypothesis."""
    for attribute in vars(cls).get("__attrs_attrs__", ()):
        if attribute.name in hints:
            object.__setattr__(attribute, "type", hints[attribute.name])


def _of_attrs(attribute: attrs.Attribute[Any]) -> Attribute:
    default: Any = attribute.default
    factory = None
    if type(default) is attrs.Factory:
        default, factory = attrs.NOTHING, default.factory
    return Attribute(
        attribute.name,
        attribute.type,
        default,
        factory,
        options_of(attribute),
        attribute.validator,
        attribute.converter,
    )


def _of_dataclass(cls: type, field: Any) -> Attribute:
    from dataclasses import MISSING

    if is_attrs_field(field.default):
        reason = "a dataclass cannot take fb.field; declare the class with @fb.table"
        raise SchemaError(reason, cls.__name__, field.name)
    default = attrs.NOTHING if field.default is MISSING else field.default
    factory = None if field.default_factory is MISSING else field.default_factory
    return Attribute(field.name, field.type, default, factory, FieldOptions())
