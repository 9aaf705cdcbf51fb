"""Reads a binary schema into layouts."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import _layout as layout
from ...._codec import decode
from ...._errors import DecodeError, SchemaError, in_declaration
from ...._layout import Presence, with_python_names
from ...._layout.base import NO_VALUE
from ...._layout.names import candidates
from ...._layout.wire import DEEPEST_STRUCT, IDENTIFIER_SIZE, vtable_offset
from ...._lexing import LexingError, parse_float
from ... import reflection
from ...attributes import DISTANT_NESTED_ROOT
from ...contents import Contents, MethodLayout, ServiceLayout
from ...fillers import without_fillers
from ...reflection import BaseType
from ..fields import finished_members, struct_field, with_attributes
from .entries import (
    SCALARS,
    VECTORS,
    attributes_of,
    check_ids,
    check_names,
    check_placement,
    doc_of,
    enums_lacking_a_default,
    fields_by_id,
    innermost,
    integer_in,
    item_at,
    malformed,
    metadata_on,
)

_RECORD = (layout.Table, layout.Struct)


def read_bfbs(data: bytes, path: str | None = None, *, numpy: bool = False) -> Contents:
    try:
        return _Reader(_decode(data), numpy).contents()
    except SchemaError as error:
        error.file = path
        raise


def _decode(data: bytes) -> reflection.Schema:
    if b"BFBS" not in (data[4:8], data[8:12]):
        raise SchemaError(
            "this is not a binary schema: it lacks the identifier BFBS; "
            "give a .fbs as a str, or as a file that is not named .bfbs"
        )
    try:
        size_prefixed = data[4:8] != b"BFBS"
        return decode(reflection.Schema, data, size_prefixed=size_prefixed)
    except DecodeError as error:
        reason = f"this binary schema is damaged: {error._without_advice('errors')}"
        raise SchemaError(reason, code=error.code) from error


class _Reader:
    def __init__(self, schema: reflection.Schema, numpy: bool) -> None:
        check_names(schema)
        self._schema = schema
        self._numpy = numpy
        self._surely_flags = enums_lacking_a_default(schema)
        self._enums = [self._enum_or_union(*numbered) for numbered in enumerate(schema.enums)]
        self._objects = [self._object(described) for described in schema.objects]
        self._by_name: dict[str, layout.Definition] = {}
        for definition in (*self._enums, *self._objects):
            if self._by_name.setdefault(definition.full_name, definition) is not definition:
                raise definition.error("this name is defined twice")

    def contents(self) -> Contents:
        schema = self._schema
        try:
            for definition in self._by_name.values():
                tuple(definition.parts())
        except RecursionError:
            raise SchemaError(
                f"structs nest more than {DEEPEST_STRUCT} deep", code="too_deep"
            ) from None
        for described, record in zip(schema.objects, self._objects, strict=True):
            if isinstance(record, layout.Struct):
                check_placement(described, record)
            else:
                check_ids(described, record)
        identifier = schema.file_ident or None
        if identifier and len(identifier.encode()) != IDENTIFIER_SIZE:
            raise SchemaError(f"an identifier has exactly 4 bytes, unlike {identifier!r}")
        root = self._listed(schema.root_table, layout.Table) if schema.root_table else None
        if root:
            root.identifier = identifier
        services = tuple(self._service(service) for service in schema.services or ())
        definitions = tuple(self._by_name.values())
        return Contents(definitions, root, identifier, schema.file_ext or None, services)

    def _enum_or_union(self, index: int, described: reflection.Enum) -> layout.Definition:
        namespace, _, name = described.name.rpartition(".")
        code = described.underlying_type.base_type
        base = layout.UINT8 if code is BaseType.UTYPE else SCALARS.get(code)
        if base is None or not base.is_integer:
            raise SchemaError("it is not stored as an integer type", described.name)
        metadata = metadata_on(described, "bit_flags")
        if described.is_union:
            return layout.Union(
                name,
                lambda: finished_members(self._union_members(described, base)),
                namespace=namespace,
                tag_type=base,
                metadata=metadata,
            )
        listed = (
            layout.EnumMember(v.name, v.name, integer_in(v.value, base), metadata_on(v))
            for v in described.values
        )
        if not (members := with_python_names(listed, "enum member")):
            raise SchemaError("an enum needs at least one member", described.name)
        # Without --bfbs-builtins, only a default that is no member shows that these are flags.
        flags = "bit_flags" in attributes_of(described) or index in self._surely_flags
        return layout.Enum(name, base, members, namespace=namespace, flags=flags, metadata=metadata)

    def _union_members(
        self, union: reflection.Enum, base: layout.Scalar
    ) -> Iterator[layout.UnionMember]:
        for value in (value for value in union.values if value.name != layout.NO_MEMBER):
            with in_declaration(union.name, value.name):
                held = self._type(value.union_type or reflection.Type())
            tag = integer_in(value.value, base)
            yield layout.UnionMember(value.name, value.name, tag, held, metadata_on(value))

    def _object(self, described: reflection.Object) -> layout.Table | layout.Struct:
        namespace, _, name = described.name.rpartition(".")
        metadata = metadata_on(described, "force_align")
        if not described.is_struct:
            return layout.Table(
                name,
                lambda: without_fillers(with_python_names(self._table_fields(described), "field")),
                namespace=namespace,
                metadata=metadata,
            )
        with in_declaration(described.name):
            natural = max((self._alignment(field.type) for field in described.fields), default=1)
        is_forced = described.minalign > natural or "force_align" in attributes_of(described)
        return layout.Struct(
            name,
            lambda: with_python_names(self._struct_fields(described), "field"),
            namespace=namespace,
            force_align=described.minalign if is_forced else None,
            metadata=metadata,
        )

    def _alignment(self, described: reflection.Type) -> int:
        code = innermost(described)
        if code is BaseType.OBJ:
            return item_at(self._schema.objects, described.index).minalign
        return SCALARS[code].alignment if code in SCALARS else 1

    def _struct_fields(self, struct: reflection.Object) -> Iterator[layout.StructField]:
        for field in fields_by_id(struct):
            attributes = attributes_of(field) | ({"key": NO_VALUE} if field.key else {})
            with in_declaration(struct.name, field.name):
                held = self._type(field.type)
                made = struct_field(field.name, held, doc_of(field), attributes)
            yield made

    def _table_fields(self, table: reflection.Object) -> Iterator[layout.Field]:
        # A union's tag is listed as a field, but is part of the union's field in the layout.
        for field in (f for f in fields_by_id(table) if innermost(f.type) is not BaseType.UTYPE):
            with in_declaration(table.name, field.name):
                made = self._table_field(field, table)
            yield made

    def _table_field(self, field: reflection.Field, table: reflection.Object) -> layout.Field:
        if field.offset != vtable_offset(field.id):
            raise malformed(f"its offset, {field.offset}, does not go with its id, {field.id}")
        flags = {
            "deprecated": field.deprecated,
            "required": field.required,
            "key": field.key,
            "offset64": field.offset64,
            "vector64": field.type.base_type is BaseType.VECTOR64,
        }
        attributes = attributes_of(field) | {name: NO_VALUE for name, on in flags.items() if on}
        held = self._type(field.type)
        presence, default = self._presence(field, held)
        bare = layout.Field(field.name, field.name, held, field.id, presence, default)
        user = "" if DISTANT_NESTED_ROOT in attributes else table.name
        return with_attributes(bare, doc_of(field), attributes, partial(self._find, user))

    def _presence(
        self, field: reflection.Field, held: layout.Type
    ) -> tuple[Presence, float | str | None]:
        if field.optional:
            return Presence.OPTIONAL, None
        if scalar := layout.scalar_of(held):
            if scalar.is_float:
                try:
                    return Presence.DEFAULT, parse_float(repr(field.default_real), scalar)
                except LexingError as fault:
                    reason = f"the default of {field.name}: {fault.reason}"
                    raise SchemaError(reason, code=fault.code) from None
            return Presence.DEFAULT, scalar.python_type(integer_in(field.default_integer, scalar))
        # Older files mark no field as optional, so the flag's absence alone does not mean `= []`.
        has_defaults = (
            self._schema.advanced_features & reflection.Features.STRING_AND_VECTOR_DEFAULTS
        )
        if has_defaults and isinstance(held, layout.Vector):
            return Presence.DEFAULT, None
        return Presence.OPTIONAL, None

    def _type(self, described: reflection.Type) -> layout.Type:
        held = self._single(innermost(described), described.index)
        if described.base_type is BaseType.ARRAY:
            return layout.Array(held, described.fixed_length)
        if described.base_type in VECTORS:
            return layout.Vector.loaded(held, numpy=self._numpy)
        return held

    def _single(self, code: BaseType, index: int) -> layout.Type:
        if code is BaseType.STRING:
            return layout.STRING
        if code is BaseType.OBJ:
            return item_at(self._objects, index)
        if code in SCALARS and index == -1:
            return SCALARS[code]
        if code not in SCALARS and code is not BaseType.UNION:
            raise malformed(f"{int(code)} is not the code of a type that it can hold")
        named = item_at(self._enums, index)
        if layout.scalar_of(named) is not SCALARS.get(code):
            raise malformed(f"its type code, {code.name}, does not go with {named}")
        return named

    def _find(self, user: str, name: str) -> layout.Definition:
        """The root of a nested buffer, whose name is stored as the schema's author wrote it."""
        for full_name in candidates(user.rpartition(".")[0], name):
            if found := self._by_name.get(full_name):
                return found
        for record in self._objects:
            if record.name == name:
                return record
        raise SchemaError(f"the type {name!r} is not defined", code="unknown_name")

    def _listed(self, described: reflection.Object, kind: type | tuple[type, ...]) -> Any:
        found = self._by_name.get(described.name)
        if not isinstance(found, kind):
            reason = f"{described.name!r} is not one of the schema's tables"
            raise SchemaError(reason, code="unknown_name")
        return found

    def _service(self, service: reflection.Service) -> ServiceLayout:
        namespace, _, name = service.name.rpartition(".")
        methods = tuple(
            MethodLayout(
                c.name,
                self._listed(c.request, _RECORD),
                self._listed(c.response, _RECORD),
                metadata_on(c),
            )
            for c in service.calls or ()
        )
        return ServiceLayout(name, namespace, methods, metadata_on(service))
