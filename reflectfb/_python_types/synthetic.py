"""The tables and structs that no class declares, which store a dict, an inner list or a UUID."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import attrs

from .. import _layout as layout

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
    """`record`, with a class that takes its fields by position."""
    record.is_synthetic = True
    record.bind(_make_class)
    return record


def _make_class(record: layout.Table | layout.Struct) -> type:
    cls = attrs.make_class(record.name, [field.attr for field in record.fields], slots=True)
    layout.attach(cls, record)
    return cls
