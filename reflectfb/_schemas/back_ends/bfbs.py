"""Writes layouts as a binary schema, as flatc does with --bfbs-builtins and --bfbs-comments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ... import _layout as layout
from ..._codec import encode
from ..._layout import Presence, wire_type
from ..._layout.names import qualify
from ..._layout.wire import OFFSET_SIZE, WIDE_OFFSET_SIZE, vtable_offset
from ..._lexing import shortest_float
from .. import reflection
from ..attributes import DISTANT_NESTED_ROOT, STATED_DEFAULT
from ..contents import Contents, ServiceLayout
from ..fillers import with_fillers
from ..forms import metadata_with_meaning
from ..recording import recorded_attributes
from ..reflection import BASE_TYPES, BaseType, Features
from .common import Attributes, check_ascii, definition_attributes, field_attributes

_LOW_16_BITS = 0xFFFF


def write_bfbs(contents: Contents) -> bytes:
    check_ascii(contents)
    # Readers expect the root and each method to point at an entry of `objects`, and not at a copy.
    return encode(_Writer(contents).schema(), share=True)


class _Writer:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        by_name = sorted(contents.definitions, key=lambda definition: definition.full_name)
        self._records = [d for d in by_name if isinstance(d, layout.Table | layout.Struct)]
        self._enums = [d for d in by_name if isinstance(d, layout.Enum | layout.Union)]
        self._index: dict[layout.Type, int] = {
            definition: index
            for group in (self._records, self._enums)
            for index, definition in enumerate(group)
        }
        self._features = Features(0)

    def schema(self) -> reflection.Schema:
        contents = self._contents
        objects = [self._object(record) for record in self._records]
        return reflection.Schema(
            objects=objects,
            enums=[self._enum(enum) for enum in self._enums],
            file_ident=contents.identifier or "",
            file_ext=contents.extension or "",
            root_table=objects[self._index[contents.root]] if contents.root else None,
            services=[self._service(service, objects) for service in contents.services],
            advanced_features=self._features,
        )

    def _object(self, record: layout.Table | layout.Struct) -> reflection.Object:
        described = _attributes_and_doc(record.metadata, definition_attributes(record))
        if isinstance(record, layout.Table):
            fields = [
                entry for field in with_fillers(record) for entry in self._entries(field, record)
            ]
            return reflection.Object(name=record.full_name, fields=fields, minalign=1, **described)
        return reflection.Object(
            name=record.full_name,
            fields=list(self._struct_fields(record)),
            is_struct=True,
            minalign=record.alignment,
            bytesize=record.size,
            **described,
        )

    def _struct_fields(self, struct: layout.Struct) -> Iterator[reflection.Field]:
        starts = (*struct.offsets, struct.size)
        for index, field in enumerate(struct.fields):
            yield reflection.Field(
                name=field.name,
                type=self._type(field.type),
                id=index,
                offset=starts[index] & _LOW_16_BITS,
                key=field.key,
                padding=starts[index + 1] - starts[index] - field.type.size,
                **_attributes_and_doc(metadata_with_meaning(field), field_attributes(field)),
            )

    def _entries(self, field: layout.Field, table: layout.Table) -> Iterator[reflection.Field]:
        """A table's field, after its tag if it is a union."""
        scalar = layout.scalar_of(field.type)
        default: Any = field.default
        entry = reflection.Field(
            name=field.name,
            type=self._type(field.type, vector64=field.vector64),
            id=field.id,
            offset=vtable_offset(field.id),
            deprecated=field.deprecated,
            required=field.presence is Presence.REQUIRED,
            key=field.key,
            optional=field.presence is Presence.OPTIONAL,
            offset64=field.far,
            **_attributes_and_doc(metadata_with_meaning(field), _attributes(field, table)),
        )
        if field.presence is Presence.OPTIONAL and scalar:
            self._features |= Features.OPTIONAL_SCALARS
        elif field.presence is Presence.DEFAULT and not scalar:
            self._features |= Features.STRING_AND_VECTOR_DEFAULTS
        elif scalar and scalar.is_float:
            entry.default_real = shortest_float(default, scalar)
        elif scalar:
            entry.default_integer = _signed(default)
        if field.union:
            yield self._tag(field, entry)
        yield entry

    def _tag(self, field: layout.Field, value: reflection.Field) -> reflection.Field:
        held = self._type(field.type)
        is_vector = held.base_type is BaseType.VECTOR
        if is_vector:
            self._features |= Features.UNION_VECTORS
            held.element, held.element_size = BaseType.UTYPE, 1
        else:
            held.base_type, held.base_size = BaseType.UTYPE, 1
        return reflection.Field(
            name=field.tag_name,
            type=held,
            id=field.id - 1,
            offset=vtable_offset(field.id - 1),
            deprecated=field.deprecated,
            required=is_vector and value.required,
            optional=is_vector and not value.required,
        )

    def _enum(self, enum: layout.Enum | layout.Union) -> reflection.Enum:
        if isinstance(enum, layout.Enum):
            underlying = self._type(enum)
            values = [_value(m.name, m.value, _NO_TYPE, m.metadata) for m in enum.members]
        else:
            underlying = self._type(enum.tag_type)
            underlying.index = self._index[enum]
            if enum.tag_type is layout.UINT8:
                underlying.base_type = BaseType.UTYPE
            values = [
                _value(
                    m.name,
                    m.tag,
                    self._type(m.type),
                    metadata_with_meaning(m),
                    recorded_attributes(m),
                )
                for m in enum.members
            ]
            none = _value(layout.NO_MEMBER, 0, _NO_TYPE, layout.Metadata())
            values.insert(sum(member.tag < 0 for member in enum.members), none)
        return reflection.Enum(
            name=enum.full_name,
            values=values,
            is_union=isinstance(enum, layout.Union),
            underlying_type=underlying,
            **_attributes_and_doc(enum.metadata, definition_attributes(enum)),
        )

    def _service(
        self, service: ServiceLayout, objects: list[reflection.Object]
    ) -> reflection.Service:
        calls = [
            reflection.RPCCall(
                name=method.name,
                request=objects[self._index[method.request]],
                response=objects[self._index[method.response]],
                **_attributes_and_doc(method.metadata),
            )
            for method in service.methods
        ]
        return reflection.Service(
            name=service.full_name, calls=calls, **_attributes_and_doc(service.metadata)
        )

    def _type(self, declared: layout.Type, *, vector64: bool = False) -> reflection.Type:
        held = wire_type(declared)
        if isinstance(held, layout.Nested):
            held = layout.Vector(layout.UINT8)
        if not isinstance(held, layout.Vector | layout.Array):
            scalar = layout.scalar_of(held)
            return reflection.Type(
                base_type=BASE_TYPES[scalar] if scalar else _CODES[type(held)],
                index=self._index.get(held, -1),
                base_size=scalar.size if scalar else OFFSET_SIZE,
                element_size=1,
            )
        element = self._type(held.element)
        result = reflection.Type(
            element=element.base_type, index=element.index, element_size=element.base_size
        )
        if isinstance(held, layout.Array):
            self._features |= Features.ARRAYS
            result.base_type, result.fixed_length = BaseType.ARRAY, held.length
        elif vector64:
            result.base_type, result.base_size = BaseType.VECTOR64, WIDE_OFFSET_SIZE
        else:
            result.base_type, result.element_size = BaseType.VECTOR, held.element.size
        return result


_NO_TYPE = reflection.Type(base_size=1, element_size=1)
_CODES: dict[type, BaseType] = {
    layout.String: BaseType.STRING,
    layout.Table: BaseType.OBJ,
    layout.Struct: BaseType.OBJ,
    layout.Union: BaseType.UNION,
}


def _attributes(field: layout.Field, table: layout.Table) -> Attributes:
    attributes = field_attributes(field)
    if isinstance(field.default, str):
        attributes[STATED_DEFAULT] = field.default
    if nested_root := attributes.pop("nested_flatbuffer", None):
        prefix = qualify(table.namespace, "")
        if nested_root.startswith(prefix):
            attributes["nested_flatbuffer"] = nested_root.removeprefix(prefix)
        else:
            attributes[DISTANT_NESTED_ROOT] = nested_root
    return attributes


def _value(
    name: str,
    number: int,
    held: reflection.Type,
    metadata: layout.Metadata,
    attributes: Attributes | None = None,
) -> reflection.EnumVal:
    return reflection.EnumVal(
        name=name,
        value=_signed(number),
        union_type=held,
        **_attributes_and_doc(metadata, attributes),
    )


def _signed(number: int) -> int:
    """All integers are stored as int64."""
    return int(number) if number <= layout.INT64.maximum else number - 2**64


def _attributes_and_doc(
    metadata: layout.Metadata, attributes: Attributes | None = None
) -> dict[str, Any]:
    pairs = metadata.attributes if attributes is None else attributes.items()
    return {
        "attributes": [reflection.KeyValue(key=key, value=value) for key, value in pairs] or None,
        "documentation": list(metadata.doc) or None,
    }
