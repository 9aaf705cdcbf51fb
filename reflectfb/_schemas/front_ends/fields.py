"""Turns a field's attributes into its layout, for text and binary schemas alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ... import _layout as layout
from ..._errors import SchemaError
from ..._layout import Presence
from ..._lexing import LexingError, parse_integer
from ..attributes import STATED_DEFAULT

_STRUCT_FIELD_ATTRIBUTES = ("key", "hash")
_FLAGS = ("deprecated", "required", "shared", "flexbuffer", "offset64", "vector64")
_FIELD_ATTRIBUTES = (*_STRUCT_FIELD_ATTRIBUTES, *_FLAGS, "id", "force_align", "nested_flatbuffer")


def annotations_of(
    doc: tuple[str, ...], attributes: Mapping[str, str], *modelled: str
) -> layout.Annotations:
    """`modelled` names the attributes that the layout holds in a form of its own."""
    kept = tuple(item for item in attributes.items() if item[0] not in modelled)
    # A comment may be in any encoding, but a docstring must be valid Unicode.
    return layout.Annotations(tuple(line.encode(errors="replace").decode() for line in doc), kept)


def integer_attribute(attributes: Mapping[str, str], name: str) -> int | None:
    try:
        return parse_integer(attributes[name]) if name in attributes else None
    except LexingError as fault:
        raise SchemaError(f"in its {name}, {fault.reason}") from None


def with_attributes(
    field: layout.Field,
    doc: tuple[str, ...],
    attributes: Mapping[str, str],
    find_type: Callable[[str], layout.Definition],
) -> layout.Field:
    """A table's field, given its type and default, with all that its attributes add."""
    if not (doc or attributes):
        return field
    declared, presence, default = field.type, field.presence, field.default
    is_vector = isinstance(declared, layout.Vector)
    if STATED_DEFAULT in attributes and (is_vector or declared is layout.STRING):
        presence, default = Presence.DEFAULT, None if is_vector else attributes[STATED_DEFAULT]
    if "nested_flatbuffer" in attributes:
        if not is_vector or layout.scalar_of(field.element) is not layout.UINT8:
            raise SchemaError(f"a nested buffer is stored as [ubyte], not as {declared}")
        declared = layout.Nested(find_type(attributes["nested_flatbuffer"]))
        presence = Presence.OPTIONAL
    if "required" in attributes or ("key" in attributes and declared is layout.STRING):
        # Verifiers do not ask for a deprecated field, even a required one.
        is_excused = "deprecated" in attributes and not layout.scalar_of(declared)
        presence = Presence.OPTIONAL if is_excused else Presence.REQUIRED
    return field._replace(
        type=declared,
        presence=presence,
        default=default if presence is Presence.DEFAULT else None,
        deprecated="deprecated" in attributes,
        key="key" in attributes,
        shared="shared" in attributes,
        # flatc ignores it on other fields.
        force_align=integer_attribute(attributes, "force_align") if is_vector else None,
        flexbuffer="flexbuffer" in attributes,
        hashed=attributes.get("hash"),
        offset64="offset64" in attributes and "vector64" not in attributes,
        vector64="vector64" in attributes,
        annotations=annotations_of(doc, attributes, *_FIELD_ATTRIBUTES, STATED_DEFAULT),
    )


def struct_field(
    name: str, attr: str, declared: layout.Type, doc: tuple[str, ...], attributes: Mapping[str, str]
) -> layout.StructField:
    for attribute in (*_FLAGS, "nested_flatbuffer"):
        if attribute in attributes:
            raise SchemaError(f"{attribute} applies to a table's fields only; remove it")
    annotations = annotations_of(doc, attributes, *_STRUCT_FIELD_ATTRIBUTES)
    key, hashed = "key" in attributes, attributes.get("hash")
    return layout.StructField(name, attr, declared, key, hashed, annotations)
