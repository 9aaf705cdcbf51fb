"""Makes the type table of a layout, as `flatc --reflect-names` does."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._layout.names import gap_name
from .codes import BASE_TYPES, NO_REFERENCE, ElementaryType, SequenceType, TypeCode
from .names import cpp_name
from .table import TypeTable


class _Row(NamedTuple):
    """A field or a member, before the type that it refers to has an index."""

    name: str
    base_type: ElementaryType
    is_repeating: bool = False
    reference: layout.Definition | None = None


_DERIVED: layout.Derived[TypeTable] = layout.Derived()


def table_of(definition: layout.Definition) -> TypeTable:
    return _DERIVED.cached(definition, _derive)


def _derive(definition: layout.Definition) -> TypeTable:
    values: list[int] | None = None
    sizes: list[int] = []
    widths: list[tuple[int, str]] = []
    match definition:
        case layout.Table():
            kind, rows = SequenceType.TABLE, list(_table_rows(definition))
            far = (field for field in definition.fields if field.far)
            widths = [(field.id, "vector64" if field.vector64 else "offset64") for field in far]
        case layout.Struct():
            kind, rows = SequenceType.STRUCT, [_row(f.name, f.type) for f in definition.fields]
            values = [*definition.offsets, definition.size]
            stored = [layout.wire_type(field.type) for field in definition.fields]
            sizes = [array.length for array in stored if isinstance(array, layout.Array)]
        case layout.Union():
            members = {member.tag: _row(member.name, member.type) for member in definition.members}
            members[0] = _Row(layout.NO_MEMBER, ElementaryType.SEQUENCE)
            kind, rows = SequenceType.UNION, [members[tag] for tag in sorted(members)]
            values = _listed_values(sorted(members))
            if definition.tag_type is not layout.UINT8:
                widths = [(0, definition.tag_type.name)]
        case layout.Enum():
            listed = definition.members or [
                layout.EnumMember(layout.NO_MEMBER, layout.NO_MEMBER, 0)
            ]
            kind, rows = SequenceType.ENUM, [_row(member.name, definition) for member in listed]
            values = _listed_values([member.value for member in listed])
    references = dict.fromkeys(row.reference for row in rows if row.reference)
    indexes = {None: NO_REFERENCE} | {other: index for index, other in enumerate(references)}
    return TypeTable(
        definition.name,
        kind,
        [TypeCode(row.base_type, row.is_repeating, indexes[row.reference]) for row in rows],
        type_refs=[functools.partial(table_of, other) for other in references],
        array_sizes=sizes,
        values=values,
        names=[cpp_name(row.name) for row in rows],
        namespace=definition.namespace,
        widths=widths,
    )


def _table_rows(table: layout.Table) -> Iterator[_Row]:
    slots = {slot.id: slot for slot in table.vtable_slots}
    for field_id in range(max(slots, default=-1) + 1):
        if slot := slots.get(field_id):
            row = _row(slot.name, slot.field.type)
            yield row._replace(base_type=ElementaryType.UTYPE) if slot.is_tag else row
        else:
            yield _Row(gap_name(field_id), ElementaryType.UCHAR)


def _row(name: str, declared: layout.Type) -> _Row:
    match stored := layout.wire_type(declared):
        case layout.Vector() | layout.Array():
            return _row(name, stored.element)._replace(is_repeating=True)
        case layout.Nested():
            return _Row(name, ElementaryType.UCHAR, is_repeating=True)
        case layout.Scalar():
            return _Row(name, BASE_TYPES[stored])
        case layout.Enum():
            return _Row(name, BASE_TYPES[stored.base], reference=stored)
        case layout.Definition():
            return _Row(name, ElementaryType.SEQUENCE, reference=stored)
    return _Row(name, ElementaryType.STRING)


def _listed_values(values: list[int]) -> list[int] | None:
    """A type table leaves the values out if they run from 0 without a gap."""
    return None if (values[0], values[-1]) == (0, len(values) - 1) else values
