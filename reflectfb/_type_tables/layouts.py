"""Makes the layout of a type table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .. import _layout as layout
from .._errors import SchemaError
from .._layout.base import FIRST_USE, NO_VALUE
from .._layout.names import gap_name
from .._layout.tables import FROM_TYPE_TABLE, GUESS
from .codes import NO_REFERENCE, SCALARS, TAG_TYPES, ElementaryType, SequenceType, TypeCode
from .names import cpp_name
from .table import Missing, TypeTable, full_name, linked, name_clash

MADE_FROM: layout.Derived[TypeTable] = layout.Derived()
"""The type table that a layout was made from."""

_MISSING: layout.Derived[list[Missing]] = layout.Derived()
_LAYOUT = "_layout"
_NONE = TypeCode(ElementaryType.SEQUENCE)
_GAP = TypeCode(ElementaryType.UCHAR)

_Define = Callable[[TypeTable], layout.Definition]
"""Gives the layout of a table that another refers to."""
_Named = Callable[[Iterable[Any], Any], Iterable[Any]]
"""Gives fields or members their names in Python. It takes them, and their role."""


def checked_layout(table: TypeTable, partial: bool) -> layout.Definition:
    """The table's layout without classes, which the engines decode to dicts. It is shared."""
    definition = _shared(table)
    if definition not in _MISSING:
        try:
            tuple(layout.reachable(definition))
        except RecursionError:
            raise definition.error("its structs nest too deep") from None
        missing = [other for other in linked(table) if isinstance(other, Missing)]
        _MISSING[definition] = missing
    for other in () if partial else _MISSING[definition]:
        raise other.error()
    return definition


def layout_for_classes(root: TypeTable) -> layout.Definition:
    """A new layout, to which classes can be bound. Its fields and members have Python's names."""
    made: dict[str, layout.Definition] = {}

    def define(table: TypeTable) -> layout.Definition:
        name = full_name(table)
        if name not in made:
            made[name] = _make(table, define, layout.with_python_names)
        elif MADE_FROM[made[name]] != table:
            raise name_clash(name)
        return made[name]

    return define(root)


def _shared(table: TypeTable) -> layout.Definition:
    known = vars(table)
    if _LAYOUT not in known:
        with FIRST_USE:
            known.setdefault(_LAYOUT, _make(table, _shared, lambda items, _: items))
    definition: layout.Definition = known[_LAYOUT]
    return definition


def _make(table: TypeTable, define: _Define, named: _Named) -> layout.Definition:
    name, namespace = table.name, table.namespace
    made: layout.Definition
    if isinstance(table, Missing):
        made = layout.Unresolved(name, table.error, namespace=namespace)
    elif table.sequence_type is SequenceType.TABLE:
        # Nothing tells a table from `infer_type_table` from another that has no names.
        marks = (
            (FROM_TYPE_TABLE, GUESS) if table.type_codes and not table.names else (FROM_TYPE_TABLE,)
        )
        made = layout.Table(
            name,
            lambda: named(_table_fields(table, define), "field"),
            namespace=namespace,
            metadata=layout.Metadata(attributes=tuple((mark, NO_VALUE) for mark in marks)),
        )
    elif table.sequence_type is SequenceType.STRUCT:
        made = layout.Struct(
            name,
            lambda: named(_struct_fields(table, define), "field"),
            namespace=namespace,
            placement=table.values,
        )
    elif table.sequence_type is SequenceType.UNION:
        made = layout.Union(
            name,
            lambda: named(_union_members(table, define), "union member"),
            namespace=namespace,
            tag_type=_tag_type(table),
        )
    else:
        made = _enum(table, named)
    MADE_FROM[made] = table
    return made


def _enum(table: TypeTable, named: _Named) -> layout.Enum:
    bases = {SCALARS.get(code.base_type) for code in table.type_codes}
    base = bases.pop() if len(bases) == 1 else None
    if base is None or any(code.is_repeating for code in table.type_codes):
        raise _error(table, "an enum has at least one member, and all are of one integer type")
    listed = (layout.EnumMember(name, name, value) for name, value, _ in _members(table))
    members = list(named(listed, "enum member"))
    # A type table does not say `bit_flags`. It is guessed because an enum in a struct must have a
    # member of value 0, unless it is flags.
    flags = all(member.value > 0 and member.value.bit_count() == 1 for member in members)
    return layout.Enum(table.name, base, members, namespace=table.namespace, flags=flags)


def _tag_type(union: TypeTable) -> layout.Scalar:
    return TAG_TYPES[union.widths[0][1]] if union.widths else layout.UINT8


def _union_members(table: TypeTable, define: _Define) -> Iterator[layout.UnionMember]:
    for name, tag, code in _members(table):
        if (tag, code) == (0, _NONE):
            continue
        if not _tag_type(table).holds(tag):
            reason = f"tag {tag} needs more than a byte, so the table must state its width"
            raise _error(table, reason, name)
        held = _element(table, name, code, define)
        yield layout.UnionMember(
            name, name, tag, layout.Vector(held) if code.is_repeating else held
        )


def _members(table: TypeTable) -> Iterable[tuple[str, int, TypeCode]]:
    values = table.values or range(len(table.type_codes))
    names = table.names or [f"member_{value}".replace("-", "minus_") for value in values]
    members = zip(names, values, table.type_codes, strict=True)
    # Members with the same value would get the same generated name, so only one of them is kept.
    return members if table.names else dict.fromkeys(members)


def _struct_fields(table: TypeTable, define: _Define) -> Iterator[layout.StructField]:
    sizes = iter(table.array_sizes)
    for name, code in zip(_field_names(table), table.type_codes, strict=True):
        held = _element(table, name, code, define)
        if code.is_repeating:
            try:
                held = layout.Array(held, next(sizes), layout.Vector.loaded(held).container)
            except SchemaError as error:
                raise _error(table, error.reason, name) from None
        yield layout.StructField(name, name, held)


def _table_fields(table: TypeTable, define: _Define) -> Iterator[layout.Field]:
    rows = enumerate(zip(_field_names(table), table.type_codes, strict=True))
    for field_id, (name, code) in rows:
        if (name, code) == (gap_name(field_id), _GAP):
            continue
        key, is_tagged = name, code.base_type is ElementaryType.UTYPE
        if is_tagged:
            value_code = TypeCode(ElementaryType.SEQUENCE, code.is_repeating, code.sequence_ref)
            tag_name, name = name, name.removesuffix("_type")
            field_id, (key, code) = next(rows, (field_id, (name, code)))
            if code != value_code:
                reason = "a union's tag must be followed by its value, with the same reference"
                raise _error(table, reason, tag_name)
            if name == tag_name or key not in (name, cpp_name(name)):
                raise _error(table, f"the tag of {key} must be named {key}_type", tag_name)
        held = _element(table, key, code, define)
        if not isinstance(held, layout.Unresolved) and is_tagged != isinstance(held, layout.Union):
            raise _error(table, "a union, and nothing else, has a UTYPE code before it", key)
        held = layout.Vector.loaded(held) if code.is_repeating else held
        # A type table has no defaults, so a field that is not stored has no value.
        field = layout.Field(name, key, held, field_id, layout.Presence.OPTIONAL)
        width = dict(table.widths).get(field_id)
        yield field._replace(offset64=width == "offset64", vector64=width == "vector64")


def _field_names(table: TypeTable) -> tuple[str, ...]:
    return table.names or tuple(
        f"field_{index + 1}_type" if code.base_type is ElementaryType.UTYPE else f"field_{index}"
        for index, code in enumerate(table.type_codes)
    )


def _element(table: TypeTable, name: str, code: TypeCode, define: _Define) -> layout.Type:
    """The type of a field or member, or of its elements if it repeats."""
    scalar = SCALARS.get(code.base_type)
    if code.base_type is ElementaryType.UTYPE:
        raise _error(table, "only a table holds a union's tag", name)
    if code.sequence_ref == NO_REFERENCE:
        if code.base_type is ElementaryType.SEQUENCE:
            raise _error(table, "a SEQUENCE needs a sequence_ref", name)
        return scalar or layout.STRING
    other = table.type_refs[code.sequence_ref]
    definition = define(other)
    if isinstance(definition, layout.Enum):
        if definition.base is scalar:
            return definition if other.names else scalar
    elif code.base_type is ElementaryType.SEQUENCE or isinstance(other, Missing):
        return definition
    raise _error(table, f"a {code.base_type.name} cannot refer to {other!r}", name)


def _error(table: TypeTable, reason: str, field: str | None = None) -> SchemaError:
    return SchemaError(reason, full_name(table), field)
