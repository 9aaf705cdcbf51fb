"""Reads what follows the `=` of a field."""

from __future__ import annotations

from .... import _layout as layout
from ...._errors import SchemaError
from ...._layout import Presence
from ...._lexing import is_name, parse_scalar
from .lookup import TypeLookup
from .tree import Declaration, Item, WrittenValue


def presence_of(
    held: layout.Type, item: Item, owner: Declaration, lookup: TypeLookup
) -> tuple[Presence, float | str | None]:
    """What it means that the field is absent, and its default."""
    value, scalar = item.value, layout.scalar_of(held)
    if value is None:
        return (Presence.DEFAULT, scalar.python_type(0)) if scalar else (Presence.OPTIONAL, None)
    with owner.blaming(item, value.at):
        if scalar is None:
            return Presence.DEFAULT, _offset_default(held, value)
        if value.text == "null":
            if isinstance(held, layout.Enum) and "null" in held.numbers:
                raise SchemaError(f"it cannot be optional, as {held} has a member called null")
            return Presence.OPTIONAL, None
        text = value.text.strip(" ")
        is_named = is_name(text[:1]) and (isinstance(held, layout.Enum) or "." in text)
        if not (scalar.is_integer and is_named):
            return Presence.DEFAULT, parse_scalar(text, scalar)
        number = 0
        for word in text.split(" "):
            number |= _member_value(word, held, value, owner, lookup)
        return Presence.DEFAULT, number


def _offset_default(held: layout.Type, value: WrittenValue) -> str | None:
    if value.text == "null" and not value.quoted:
        raise SchemaError(
            "only scalars take `= null`; remove it, as this field is optional anyway",
            code="bad_default",
        )
    if held is layout.STRING:
        if not value.quoted:
            raise SchemaError("a string's default is written in quotes", code="bad_default")
        return value.text
    if isinstance(held, layout.Vector) and (value.quoted or value.text != "[]"):
        raise SchemaError("a vector's only default is []", code="bad_default")
    return None


def _member_value(
    word: str, held: layout.Type, value: WrittenValue, owner: Declaration, lookup: TypeLookup
) -> int:
    if not isinstance(held, layout.Enum):
        enum_name, _, word = word.rpartition(".")
        if not (enum_name and value.quoted):
            raise SchemaError('name an enum\'s member in quotes, as in "Color.Red"')
        held = lookup.find(enum_name, owner, value.at)
    if not isinstance(held, layout.Enum | layout.Union):
        raise SchemaError(f"{held} is not an enum")
    if word in held.numbers:
        return held.numbers[word]
    hint = "; write the member's name alone" if "." in word else ""
    raise SchemaError(f"{held} has no member {word!r}{hint}", code="unknown_name")
