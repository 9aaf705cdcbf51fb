"""What the back ends have in common: an order, attributes and comments."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable
from typing import Any

from ... import _layout as layout
from ..._layout import Presence
from ..._layout.base import NO_VALUE
from ..contents import Contents
from ..recording import recorded_attributes

Attributes = dict[str, str]

# Control characters except the tab, changes of the text's direction, and surrogates.
_CONTROL = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def in_definition_order(definitions: Iterable[layout.Definition]) -> list[layout.Definition]:
    """The given order, with enums, unions and a struct's own structs moved ahead of their users."""
    ordered: dict[layout.Definition, None] = {}

    def add(definition: layout.Definition) -> None:
        if definition not in ordered:
            for used in used_by(definition):
                if isinstance(used, layout.Enum | layout.Union) or isinstance(
                    definition, layout.Struct
                ):
                    add(used)
            ordered[definition] = None

    for definition in definitions:
        add(definition)
    return list(ordered)


def used_by(user: layout.Type) -> list[layout.Definition]:
    """The named types that `user` refers to directly, in order."""
    return [
        used
        for part in user.parts()
        for used in ([part] if isinstance(part, layout.Definition) else used_by(part))
    ]


def definition_attributes(definition: layout.Definition) -> Attributes:
    attributes = {}
    if isinstance(definition, layout.Enum) and definition.flags:
        attributes["bit_flags"] = NO_VALUE
    if isinstance(definition, layout.Struct) and definition.force_align:
        attributes["force_align"] = str(definition.force_align)
    return attributes | dict(definition.metadata.attributes)


def field_attributes(field: layout.AnyField) -> Attributes:
    """The attributes that a schema gives this field, except its id."""
    flags = {"key": field.key}
    values = {"hash": field.hashed}
    if isinstance(field, layout.Field):
        stored = layout.wire_type(field.type)
        is_implied = field.key and stored is layout.STRING
        flags |= {
            "required": field.presence is Presence.REQUIRED and not is_implied,
            "deprecated": field.deprecated,
            "shared": field.shared,
            "flexbuffer": field.flexbuffer,
            "offset64": field.offset64 and not field.vector64,
            "vector64": field.vector64,
        }
        if field.force_align:
            values["force_align"] = str(field.force_align)
        if isinstance(stored, layout.Nested):
            values["nested_flatbuffer"] = stored.table.full_name
    attributes = {name: NO_VALUE for name, is_set in flags.items() if is_set}
    attributes |= {name: value for name, value in values.items() if value}
    return attributes | recorded_attributes(field)


def has_offset_default(field: layout.Field) -> bool:
    """Whether it is a string or a vector with a default."""
    return field.presence is layout.Presence.DEFAULT and not layout.scalar_of(field.type)


def is_unordered_key(field: layout.AnyField) -> bool:
    """Whether it is a key that generated code would compare with `<`, which its type lacks."""
    stored = layout.wire_type(field.type)
    return field.key and (stored is layout.BOOL or isinstance(stored, layout.Struct))


def items_of(
    definition: layout.Definition,
) -> tuple[layout.AnyField | layout.EnumMember | layout.UnionMember, ...]:
    """A type's fields or members."""
    if isinstance(definition, layout.Table | layout.Struct):
        return definition.fields
    assert isinstance(definition, layout.Enum | layout.Union)
    return definition.members


def has_instance(enum: layout.Enum, value: Any) -> bool:
    """Whether the enum's class can stand for a default. `IntFlag` turns a negative one positive."""
    return not (enum.flags and value < 0)


def check_ascii(contents: Contents) -> None:
    """Python's names may have any letters, but a schema's may not."""
    reason = "names in a schema are ASCII; give it a schema_name that is"
    for definition in contents.definitions:
        if not definition.full_name.isascii():
            raise definition.error(reason)
        for item in items_of(definition):
            if not item.name.isascii():
                raise definition.error(reason, item.name)


def docstring(metadata: layout.Metadata) -> str | None:
    return inspect.cleandoc("\n".join(("", *metadata.doc))).strip() if metadata.doc else None


def doc_lines(metadata: layout.Metadata) -> list[str]:
    """The documentation's lines, with spaces for what could end or disguise a comment."""
    lines = (line for entry in metadata.doc for line in entry.splitlines() or [""])
    return [re.sub(_CONTROL, " ", line) for line in lines]
