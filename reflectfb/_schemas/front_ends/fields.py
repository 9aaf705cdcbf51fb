"""Turns a field's attributes into its layout, for text and binary schemas alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from ... import _layout as layout
from ..._errors import SchemaError
from ..._layout import Presence
from ..._layout.wire import VECTOR_ALIGNMENTS
from ..._lexing import LexingError, parse_integer
from ..attributes import DISTANT_NESTED_ROOT, STATED_DEFAULT, STATED_KEY
from ..recording import with_recorded

_FLAGS = ("deprecated", "required", "shared", "flexbuffer", "offset64", "vector64")


def metadata_of(
    doc: tuple[str, ...], attributes: Mapping[str, str], *modelled: str
) -> layout.Metadata:
    """`modelled` names the attributes that the layout holds in a form of its own."""
    kept = tuple(item for item in attributes.items() if item[0] not in modelled)
    return layout.Metadata(doc, kept)


def integer_attribute(attributes: Mapping[str, str], name: str) -> int | None:
    try:
        return parse_integer(attributes[name].strip()) if name in attributes else None
    except LexingError as fault:
        raise SchemaError._like(fault)._prefixed(f"in its {name}, ") from None


def with_attributes(
    field: layout.Field,
    doc: tuple[str, ...],
    attributes: Mapping[str, str],
    find_type: Callable[[str], layout.Definition],
) -> layout.Field:
    """A table's field, given its type and default, with all that its attributes add."""
    if not (doc or attributes):
        return field
    if DISTANT_NESTED_ROOT in attributes:
        attributes = dict(attributes)
        attributes["nested_flatbuffer"] = attributes.pop(DISTANT_NESTED_ROOT)
    declared = _content_type(field, attributes, find_type)
    presence, default = field.presence, field.default
    is_vector = isinstance(declared, layout.Vector)
    if isinstance(declared, layout.Nested):
        presence = Presence.OPTIONAL
    elif STATED_DEFAULT in attributes and (is_vector or declared is layout.STRING):
        presence, default = Presence.DEFAULT, None if is_vector else attributes[STATED_DEFAULT]
    if "required" in attributes or ("key" in attributes and declared is layout.STRING):
        # Verifiers do not ask for a deprecated field, even a required one.
        is_excused = "deprecated" in attributes and not layout.scalar_of(declared)
        presence = Presence.OPTIONAL if is_excused else Presence.REQUIRED
    alignment = _alignment(attributes) if isinstance(field.type, layout.Vector) else None
    hashed = _hash(field.element, attributes)
    # The layout holds these attributes itself. All others are kept as text, for exports.
    modelled = [*_FLAGS, "key", "id", "nested_flatbuffer", STATED_DEFAULT, STATED_KEY]
    modelled += ["hash"] if hashed else []
    modelled += ["force_align"] if attributes.get("force_align") == str(alignment) else []
    field = field._replace(
        type=declared,
        presence=presence,
        default=default if presence is Presence.DEFAULT else None,
        deprecated="deprecated" in attributes,
        key="key" in attributes or STATED_KEY in attributes,
        shared="shared" in attributes,
        force_align=alignment,
        flexbuffer="flexbuffer" in attributes,
        hashed=hashed,
        offset64="offset64" in attributes and "vector64" not in attributes,
        vector64="vector64" in attributes,
        metadata=metadata_of(doc, attributes, *modelled),
    )
    return with_recorded(field)


def struct_field(
    name: str, declared: layout.Type, doc: tuple[str, ...], attributes: Mapping[str, str]
) -> layout.StructField:
    for attribute in (*_FLAGS, "nested_flatbuffer"):
        if attribute in attributes:
            raise SchemaError(f"{attribute} applies to a table's fields only; remove it")
    hashed = _hash(declared, attributes)
    metadata = metadata_of(doc, attributes, "key", STATED_KEY, *(["hash"] if hashed else []))
    is_key = "key" in attributes or STATED_KEY in attributes
    return with_recorded(layout.StructField(name, name, declared, is_key, hashed, metadata))


def finished_members(members: Iterable[layout.UnionMember]) -> Iterable[layout.UnionMember]:
    """A union's members, with their names in Python and their recorded types.

    Of those with one tag and one type, only the first by name is kept, which is what flatc prints.
    """
    kept: dict[tuple[int, layout.Type], layout.UnionMember] = {}
    for member in sorted(
        layout.with_python_names(members, "union member"), key=lambda member: member.name
    ):
        first = kept.setdefault((member.tag, member.type), member)
        if first.name == member.name and first is not member:
            raise SchemaError(
                "this name is used twice; rename one", field=member.name, code="bad_name"
            )
    return map(with_recorded, kept.values())


def _content_type(
    field: layout.Field,
    attributes: Mapping[str, str],
    find_type: Callable[[str], layout.Definition],
) -> layout.Type:
    """The field's type, after the attributes that say what a vector of bytes holds."""
    declared = field.type
    is_vector = isinstance(declared, layout.Vector)
    holds_bytes = is_vector and layout.scalar_of(field.element) is layout.UINT8
    if "nested_flatbuffer" in attributes:
        if not holds_bytes:
            raise SchemaError(f"a nested buffer is stored as [ubyte], not as {declared}")
        root = find_type(attributes["nested_flatbuffer"])
        # flatc prefers the flexbuffer. It also takes a struct, though no buffer has such a root.
        if "flexbuffer" not in attributes and not isinstance(root, layout.Struct):
            return layout.Nested(root)
    if "flexbuffer" in attributes and holds_bytes:
        return layout.Vector.loaded(layout.UINT8)
    return declared


def _alignment(attributes: Mapping[str, str]) -> int | None:
    """What a writer aligns a vector to. No reader needs it, so no value is refused."""
    try:
        stated = integer_attribute(attributes, "force_align")
    except SchemaError:
        return None
    if stated is None or stated < 1 or stated.bit_count() != 1:
        return None
    return min(stated, VECTOR_ALIGNMENTS[-1])


def _hash(held: layout.Type, attributes: Mapping[str, str]) -> str | None:
    """flatc allows a hash on an enum, where we take text for a member's name instead."""
    return None if isinstance(held, layout.Enum) else attributes.get("hash")
