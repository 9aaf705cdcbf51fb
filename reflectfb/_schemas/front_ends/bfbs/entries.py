"""Reads and checks single entries of a decoded binary schema."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from .... import _layout as layout
from ...._errors import SchemaError
from ...._layout.names import gap_name
from ...._lexing import is_name
from ... import reflection
from ...reflection import BaseType
from ..fields import metadata_of

_T = TypeVar("_T")
SCALARS = {code: scalar for scalar, code in reflection.BASE_TYPES.items()}
VECTORS = (BaseType.VECTOR, BaseType.VECTOR64)


def malformed(reason: str) -> SchemaError:
    return SchemaError(reason, code="malformed")


def enums_lacking_a_default(schema: reflection.Schema) -> set[int]:
    """The indexes of the enums that have no member for the default of one of their fields."""
    listed = dict(enumerate({value.value for value in enum.values} for enum in schema.enums))
    return {
        field.type.index
        for described in schema.objects
        for field in described.fields
        if field.type.base_type not in VECTORS and innermost(field.type) in SCALARS
        if not field.optional and field.default_integer not in listed.get(field.type.index, ())
    }


def check_placement(described: reflection.Object, struct: layout.Struct) -> None:
    stated = (described.bytesize, described.minalign, [f.offset for f in fields_by_id(described)])
    # A binary schema keeps only the low 16 bits of an offset.
    if stated != (struct.size, struct.alignment, [at & 0xFFFF for at in struct.offsets]):
        raise struct.error("its size, alignment or offsets do not follow from its fields")


def check_ids(described: reflection.Object, table: layout.Table) -> None:
    listed = [field.id for field in fields_by_id(described)]
    filled = {field.id for field in described.fields if field.name == gap_name(field.id)}
    accounted_for = sorted(filled.union(slot.id for slot in table.vtable_slots))
    if not listed == accounted_for == list(range(len(listed))):
        raise table.error("its fields' ids do not count up from 0, with two for each union")


def check_names(schema: reflection.Schema) -> None:
    owners: list[tuple[str, Sequence[reflection.Described]]] = [
        *((each.name, each.values) for each in schema.enums),
        *((each.name, each.fields) for each in schema.objects),
        *((each.name, each.calls or ()) for each in schema.services or ()),
    ]
    for owner, parts in owners:
        if not all(map(is_name, owner.split("."))):
            raise SchemaError(f"{owner!r} is not a name", code="bad_name")
        for part in parts:
            if not is_name(part.name):
                raise SchemaError(f"{part.name!r} is not a name", owner, code="bad_name")


def item_at(items: Sequence[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise malformed(f"it refers to type number {index}, but there are {len(items)}")
    return items[index]


def fields_by_id(described: reflection.Object) -> list[reflection.Field]:
    return sorted(described.fields, key=lambda field: field.id)


def innermost(described: reflection.Type) -> BaseType:
    repeats = described.base_type in (*VECTORS, BaseType.ARRAY)
    return described.element if repeats else described.base_type


def integer_in(stored: int, scalar: layout.Scalar) -> int:
    """All integers are stored as int64, so the largest of uint64 appear negative."""
    return stored % 2**64 if scalar is layout.UINT64 else stored


def attributes_of(described: reflection.Described) -> dict[str, str]:
    return {pair.key: pair.value or "" for pair in described.attributes or ()}


def doc_of(described: reflection.Described) -> tuple[str, ...]:
    return tuple(described.documentation or ())


def metadata_on(described: reflection.Described, *modelled: str) -> layout.Metadata:
    return metadata_of(doc_of(described), attributes_of(described), *modelled)
