"""What users write beside an annotation: `field`, `member`, `As` and `Length`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import attrs

from .._errors import SchemaError
from .._tuples import NamedTuple
from .attrs_options import AttrsFieldOptions

_METADATA_KEY = "reflectfb"
_ATTRS_FIELD = type(attrs.field())


class FieldOptions(NamedTuple):
    id: int | None = None
    schema_name: str | None = None
    key: bool = False
    deprecated: bool = False
    shared: bool = False
    force_align: int | None = None
    nested: bool = False
    flexbuffer: bool = False
    hashed: str | None = None
    offset64: bool = False
    vector64: bool = False
    shaped: bool = False
    stored: bool = True


class MemberOptions(NamedTuple):
    tag: int | None = None
    schema_name: str | None = None


def is_attrs_field(value: object) -> bool:
    """Whether `value` is what `fb.field` and `attrs.field` return."""
    return isinstance(value, _ATTRS_FIELD)


def options_of(attribute: attrs.Attribute[Any]) -> FieldOptions:
    options: FieldOptions = attribute.metadata.get(_METADATA_KEY, FieldOptions())
    return options


def field(
    *,
    default: Any = attrs.NOTHING,
    factory: Callable[[], Any] | None = None,
    id: int | None = None,
    schema_name: str | None = None,
    key: bool = False,
    deprecated: bool = False,
    shared: bool = False,
    force_align: int | None = None,
    nested: bool = False,
    flexbuffer: bool = False,
    hashed: str | None = None,
    offset64: bool = False,
    vector64: bool = False,
    shaped: bool = False,
    stored: bool = True,
    metadata: Mapping[Any, Any] | None = None,
    **attrs_options: Unpack[AttrsFieldOptions],
) -> Any:
    """Declare a field with FlatBuffers options. Any other option goes to `attrs.field`.

    Args:
        id: The field's slot; of a union's two, the second. Give it to all fields or to none.
        schema_name: The name in schemas and JSON, where it differs from the attribute's.
        key: Vectors of this class are sorted by this field, and `find` searches by it.
        deprecated: The field keeps its slot, and is written only where it has a value.
        shared: Equal strings in such fields are written once.
        force_align: The alignment of a vector's first element, up to 4096.
        nested: The table is stored as a whole buffer inside a vector of bytes.
        flexbuffer: The bytes hold a FlexBuffer. If the annotation is `Any`, the field is its value.
        hashed: The hash, such as `"fnv1a_32"`, that turns a string into this integer.
        offset64: The string or vector may lie more than 2 GiB away.
        vector64: The vector may also be longer than 2 GiB.
        shaped: The numpy arrays in this field keep their shapes.
        stored: False makes it an attribute with no slot, which decoding sets to its default.
    """
    if default is not attrs.NOTHING and factory is not None:
        raise SchemaError("give fb.field a default or a factory, not both", code="bad_default")
    options = FieldOptions(
        id,
        schema_name,
        key,
        deprecated,
        shared,
        force_align,
        nested,
        flexbuffer,
        hashed,
        offset64,
        vector64,
        shaped,
        stored,
    )
    if not stored and default is attrs.NOTHING and factory is None:
        raise SchemaError(
            "with stored=False, give fb.field a default or a factory", code="bad_default"
        )
    if not stored and options != FieldOptions(stored=False):
        raise SchemaError("with stored=False, a field takes only the options of attrs")
    metadata = {**(metadata or {}), _METADATA_KEY: options}
    return attrs.field(default=default, factory=factory, metadata=metadata, **attrs_options)


def member(*, tag: int | None = None, schema_name: str | None = None) -> Any:
    """Give a union's member its tag number, or its name in schemas and JSON."""
    return MemberOptions(tag, schema_name)


class As:
    """In `Annotated[T, As(wire_type, to_wire, from_wire)]`, stores any `T` as `wire_type`."""

    __slots__ = ("from_wire", "to_wire", "wire_type")

    def __init__(
        self, wire_type: Any, to_wire: Callable[[Any], Any], from_wire: Callable[[Any], Any]
    ) -> None:
        self.wire_type = wire_type
        self.to_wire = to_wire
        self.from_wire = from_wire

    def __repr__(self) -> str:
        return f"As({self.wire_type!r}, {self.to_wire!r}, {self.from_wire!r})"


class Length:
    """In a struct, `Annotated[list[T], Length(n)]` is a fixed array of `n` elements."""

    __slots__ = ("length",)

    def __init__(self, length: int) -> None:
        self.length = length

    def __repr__(self) -> str:
        return f"Length({self.length!r})"
