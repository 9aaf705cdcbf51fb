"""Makes a type table of what was found."""

from __future__ import annotations

import math

from .. import _layout as layout
from .._type_tables import TypeTable
from .._type_tables.codes import BASE_TYPES, NO_REFERENCE, ElementaryType, TypeCode
from .findings import NO_TAG, FoundField, FoundStruct, Inline, ObjectKind, Objects, all_objects

_Held = layout.Scalar | layout.String | TypeTable


def type_table_of(root: Objects) -> TypeTable:
    tables = [objects for objects in all_objects(root) if objects.kind is ObjectKind.TABLE]
    made: dict[Objects, TypeTable] = {}
    # Offsets point forward, so going backwards makes each type before those that hold it.
    numbered = sorted(enumerate(tables), key=lambda pair: -min(pair[1].positions, default=math.inf))
    for number, objects in numbered:
        made[objects] = _table(f"Table{number}" if number else "Root", objects, made)
    return made[root]


def _table(name: str, tables: Objects, made: dict[Objects, TypeTable]) -> TypeTable:
    # An id that no table stores needs some type, and is never read.
    codes = [TypeCode(ElementaryType.UCHAR)] * (max(tables.fields, default=-1) + 1)
    references: list[TypeTable] = []
    for field_id, field in tables.fields.items():
        held = _held(f"{name}Field{field_id}", field, made)
        code = codes[field_id] = _code(held, references, bool(field.vectors))
        if field.tags:
            codes[field_id - 1] = TypeCode(
                ElementaryType.UTYPE, code.is_repeating, code.sequence_ref
            )
    return TypeTable(name, "TABLE", codes, type_refs=references)


def _held(name: str, field: FoundField, made: dict[Objects, TypeTable]) -> _Held:
    if field.inline:
        return _inline(name, field.inline)
    if not field.tags:
        return _member(name, field.members[NO_TAG], made)
    codes, references = [TypeCode(ElementaryType.SEQUENCE)], list[TypeTable]()
    for tag, member in field.members.items():
        codes.append(_code(_member(f"{name}Member{tag}", member, made), references))
    return TypeTable(name, "UNION", codes, type_refs=references, values=[NO_TAG, *field.members])


def _member(name: str, member: Objects, made: dict[Objects, TypeTable]) -> _Held:
    if member.inline:
        return _inline(name, member.inline)
    return made[member] if member.kind is ObjectKind.TABLE else layout.STRING


def _inline(name: str, inline: Inline) -> _Held:
    if not isinstance(inline, FoundStruct):
        return inline
    if not inline.words:
        raw = TypeCode(ElementaryType.UCHAR, is_repeating=True)
        return TypeTable(name, "STRUCT", [raw], array_sizes=[inline.size], values=[0, inline.size])
    offsets = range(0, inline.size + 1, inline.words[0].size)
    return TypeTable(name, "STRUCT", [BASE_TYPES[word] for word in inline.words], values=offsets)


def _code(held: _Held, references: list[TypeTable], repeats: bool = False) -> TypeCode:
    if isinstance(held, TypeTable):
        references.append(held)
        return TypeCode(ElementaryType.SEQUENCE, repeats, len(references) - 1)
    base = BASE_TYPES[held] if isinstance(held, layout.Scalar) else ElementaryType.STRING
    return TypeCode(base, repeats, NO_REFERENCE)
