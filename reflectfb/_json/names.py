"""The names that stand for numbers in plain data: enum members, flags and union tags."""

from __future__ import annotations

from typing import Final

from .. import _layout as layout
from .._errors import DecodeError
from .._lexing.errors import name_and_nearest, shorten

TAG_KEY: Final = "type"
VALUE_KEY: Final = "value"
"""A union outside a table has no field name, so it is written under these two keys."""
OUTSIDE_KEY = "$outside_bytes"
"""Marks the JSON of a model whose positions it cannot show, so that nothing encodes it."""


def enum_name(enum: layout.Enum, number: int) -> str | int:
    """A member's name, the names of a set of flags, or else the number."""
    if number in enum.by_value:
        return enum.by_value[number].name
    if enum.flags and number > 0:
        bits = sorted(bit for bit in enum.by_value if bit & number)
        if sum(bits) == number:
            return " ".join(enum.by_value[bit].name for bit in bits)
    return number


def named_number(
    text: str, own: layout.Enum | layout.Union | None, root: layout.Type | None
) -> int:
    """The bitwise or of the members that `text` lists, each as `Red` or as `Color.Red`."""
    number = 0
    for word in text.split():
        qualifier, _, name = word.rpartition(".")
        named = _find_named(qualifier, own or root) if qualifier else own
        if named is None or (own and named is not own):
            wanted = (
                f"a member of {own.name}" if own else "a number, or a name such as 'Enum.Member'"
            )
            raise DecodeError(f"expected {wanted}, not {shorten(word)!r}", code="invalid")
        numbers = named.numbers
        if name not in numbers:
            raise DecodeError(
                f"{named.name} has no member {name_and_nearest(name, numbers)}", code="unknown_name"
            )
        number |= numbers[name]
    return number


def _find_named(qualifier: str, root: layout.Type | None) -> layout.Enum | layout.Union | None:
    if not isinstance(root, layout.Definition):
        return None
    candidates = [
        definition
        for definition in layout.SIBLINGS.get(root) or layout.reachable(root)
        if isinstance(definition, layout.Enum | layout.Union)
        and f".{definition.full_name}".endswith(f".{qualifier}")
    ]
    for candidate in candidates:
        if candidate.full_name == qualifier:
            return candidate
    return candidates[0] if len(candidates) == 1 else None
