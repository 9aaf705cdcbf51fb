"""Makes the layout of one declaration. The layout model then checks the format's rules."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .... import _layout as layout
from ...._errors import SchemaError
from ...._layout import Presence, with_python_names
from ...._lexing import parse_integer
from ...contents import BUILT_IN_TYPES, MethodLayout, ServiceLayout
from ...fillers import without_fillers
from ..fields import (
    finished_members,
    integer_attribute,
    metadata_of,
    struct_field,
    with_attributes,
)
from .defaults import presence_of
from .lookup import TypeLookup
from .tree import Declaration, Item, TypeName


def define(declared: Declaration, lookup: TypeLookup) -> layout.Definition:
    """A type's layout. Fields and union members are read later, when every name is known."""
    name, namespace, attributes = declared.name, declared.namespace, declared.attributes
    metadata = metadata_of(declared.doc, attributes, "bit_flags", "force_align")
    match declared.keyword:
        case "table":
            return layout.Table(
                name,
                lambda: without_fillers(
                    with_python_names(_table_fields(declared, lookup), "field")
                ),
                namespace=namespace,
                metadata=metadata,
            )
        case "struct":
            return layout.Struct(
                name,
                lambda: with_python_names(_struct_fields(declared, lookup), "field"),
                namespace=namespace,
                force_align=integer_attribute(attributes, "force_align"),
                metadata=metadata,
            )
    if "force_align" in attributes:
        raise SchemaError("force_align applies to structs and vectors; remove it")
    base = _base_of(declared, lookup)
    if declared.keyword == "union":
        return layout.Union(
            name,
            lambda: finished_members(_union_members(declared, base, lookup)),
            namespace=namespace,
            tag_type=base,
            metadata=metadata,
        )
    members = with_python_names(_enum_members(declared, base), "enum member")
    flags = "bit_flags" in attributes
    return layout.Enum(name, base, members, namespace=namespace, flags=flags, metadata=metadata)


def define_service(declared: Declaration, lookup: TypeLookup) -> ServiceLayout:
    if not declared.items:
        raise declared.error("a service needs at least one method")
    methods: dict[str, MethodLayout] = {}
    for item in declared.items:
        if item.name in methods:
            raise declared.error("this name is used twice; rename one", item, code="bad_name")
        request, response = (_message(written, declared, item, lookup) for written in item.types)
        methods[item.name] = MethodLayout(item.name, request, response, _metadata(item))
    return ServiceLayout(
        declared.name, declared.namespace, (*methods.values(),), _metadata(declared)
    )


def _message(
    written: TypeName, service: Declaration, method: Item, lookup: TypeLookup
) -> layout.Definition:
    held = lookup.resolve(written, service, method)
    # flatc overlooks a struct that is defined further down, and reads data with such a schema.
    if isinstance(held, layout.Table) or (
        isinstance(held, layout.Struct) and lookup.is_below(held, service)
    ):
        return held
    raise service.error("a method takes a table and returns a table", method)


def _table_fields(declared: Declaration, lookup: TypeLookup) -> Iterator[layout.Field]:
    numbered = any("id" in item.attributes for item in declared.items)
    owners: dict[int, Item] = {}
    next_id = 0
    for item in declared.items:
        held = lookup.resolve(item.types[0], declared, item)
        presence, default = presence_of(held, item, declared, lookup)
        field = layout.Field(item.name, item.name, held, next_id, presence, default)
        with declared.blaming(item):
            stated = integer_attribute(item.attributes, "id")
            if numbered and stated is None:
                raise SchemaError("give an id to every field or to none")
            if stated is not None or field.union:
                field = field.at_id(next_id) if stated is None else field._replace(id=stated)
            find_type = partial(lookup.find, user=declared, at=item.at)
            field = with_attributes(field, item.doc, item.attributes, find_type)
        next_id = field.id + 1
        owners |= {field.id - 1 if field.union else field.id: item, field.id: item}
        yield field
    # The layout model reports ids that collide or are negative.
    for expected, found in enumerate(sorted(owners)):
        if found > expected:
            reason = f"ids count up from 0 without gaps, but no field has id {expected}"
            raise declared.error(reason, owners[found])


def _struct_fields(declared: Declaration, lookup: TypeLookup) -> Iterator[layout.StructField]:
    for item in declared.items:
        held = lookup.resolve(item.types[0], declared, item)
        if item.value and presence_of(held, item, declared, lookup) != (Presence.DEFAULT, 0):
            reason = "a struct's fields have no defaults; remove it, or use a table"
            raise declared.error(reason, item, item.value.at)
        with declared.blaming(item):
            field = struct_field(item.name, held, item.doc, item.attributes)
        yield field


def _union_members(
    declared: Declaration, base: layout.Scalar, lookup: TypeLookup
) -> Iterator[layout.UnionMember]:
    for item, tag in zip(declared.items, _numbers(declared, base, 1), strict=True):
        (written,) = item.types
        held: layout.Type
        if written.at != item.at:
            held = lookup.resolve(written, declared, item)
        elif written.name == "string":
            raise declared.error("a string member needs a name, as in `Text: string`", item)
        else:
            # A member without a name of its own never means a built-in type.
            with declared.blaming(item):
                held = lookup.find(written.name, declared, written.at)
        yield layout.UnionMember(item.name, item.name, tag, held, _metadata(item))


def _enum_members(declared: Declaration, base: layout.Scalar) -> Iterator[layout.EnumMember]:
    if not declared.items:
        number = 1 if "bit_flags" in declared.attributes else 0
        yield layout.EnumMember(layout.NO_MEMBER, layout.NO_MEMBER, number)
    for item, number in zip(declared.items, _numbers(declared, base, 0), strict=True):
        yield layout.EnumMember(item.name, item.name, number, _metadata(item))


def _numbers(declared: Declaration, base: layout.Scalar, number: int) -> Iterator[int]:
    """Each member's number: the one that it states, or one more than the last.

    With `bit_flags`, in a union too, that is the position of the member's bit.
    """
    flags = "bit_flags" in declared.attributes
    for item in declared.items:
        if item.value:
            with declared.blaming(item, item.value.at):
                number = parse_integer(item.value.text)
        if flags and not 0 <= number < base.bits:
            reason = f"a flag states its bit's position, and {base} has no bit {number}"
            raise declared.error(reason, item)
        yield 1 << number if flags else number
        number += 1


def _base_of(declared: Declaration, lookup: TypeLookup) -> layout.Scalar:
    if declared.base is None:
        return layout.UINT8
    named = BUILT_IN_TYPES.get(declared.base.name) or lookup.above(declared.base.name, declared)
    base = layout.scalar_of(named) if named else None
    if declared.base.repeats or base is None:
        raise declared.error("expected an integer type, such as int", at=declared.base.at)
    return base


def _metadata(written: Item | Declaration) -> layout.Metadata:
    return metadata_of(written.doc, written.attributes)
