"""The tables and structs that no class declares, which store a dict, an inner list or a UUID."""

from __future__ import annotations

from typing import Final, TypeVar

import attrs

from .. import _layout as layout
from .._layout import Presence
from .._tuples import NamedTuple

TYPE_ATTRIBUTE: Final = "reflectfb_type"
"""The attribute in which an exported schema records a field's Python type."""

_Record = TypeVar("_Record", layout.Table, layout.Struct)


class Naming(NamedTuple):
    """How the synthetic types of one field are named.

    A name depends only on the field and its owner, so no other change to a format can alter it.
    Users' code in other languages relies on these names: they must never change.
    """

    namespace: str = ""
    stem: str = "Value"

    @classmethod
    def of_field(cls, owner: layout.Definition, field: str) -> Naming:
        words = (word[:1].upper() + word[1:] for word in str(field).split("_"))
        return cls(owner.namespace, f"{owner.name}_{''.join(words)}")

    def plus(self, suffix: str) -> Naming:
        return self._replace(stem=self.stem + suffix)

    def table(self, *fields: layout.Field) -> layout.Table:
        return synthetic(layout.Table(self.stem, lambda: fields, namespace=self.namespace))


def synthetic(record: _Record) -> _Record:
    """Mark `record` as one that no class declares, and give it a class of ours."""
    record.is_synthetic = True
    record.bind(positional_class)
    return record


def field_of(
    name: str, first_id: int, declared: layout.Type, optional: bool = False
) -> layout.Field:
    """A field of a synthetic table."""
    field = layout.Field(name, name, declared, 0, Presence.REQUIRED).at_id(first_id)
    if optional:
        return field._replace(presence=Presence.OPTIONAL)
    stored, scalar = layout.wire_type(declared), layout.scalar_of(declared)
    if isinstance(stored, layout.Enum) and not stored.flags and 0 not in stored.by_value:
        # A default must be a member, and `enum.auto()` starts at 1. A lower member that is added
        # later becomes the default, so stored data must not depend on it.
        lowest = min(stored.by_value, default=0)
        return field._replace(presence=Presence.DEFAULT, default=lowest, always_stored=True)
    if scalar:
        return field._replace(presence=Presence.DEFAULT, default=scalar.python_type(0))
    return field


def positional_class(record: layout.Table | layout.Struct) -> type:
    """A class for `record` that takes its fields by position."""
    cls = attrs.make_class(record.name, [field.attr for field in record.fields], slots=True)
    layout.attach(cls, record)
    return cls
