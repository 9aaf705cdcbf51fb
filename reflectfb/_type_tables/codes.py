"""The vocabulary of type tables, numbered as in C++."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, Final, TypeVar

import attrs

from .. import _layout as layout
from .._errors import SchemaError

NO_REFERENCE: Final = -1
_E = TypeVar("_E", bound=enum.IntEnum)


class SequenceType(enum.IntEnum):
    """What a type table describes."""

    TABLE = 0
    STRUCT = 1
    UNION = 2
    ENUM = 3


class ElementaryType(enum.IntEnum):
    """How a value is stored. UTYPE is a union's tag, and SEQUENCE a table, struct or union."""

    UTYPE = 0
    BOOL = 1
    CHAR = 2
    UCHAR = 3
    SHORT = 4
    USHORT = 5
    INT = 6
    UINT = 7
    LONG = 8
    ULONG = 9
    FLOAT = 10
    DOUBLE = 11
    STRING = 12
    SEQUENCE = 13


SCALARS: Final = {
    ElementaryType(number): scalar
    for number, scalar in enumerate(layout.SCALARS, start=ElementaryType.BOOL)
}
BASE_TYPES: Final = {scalar: base_type for base_type, scalar in SCALARS.items()}
TAG_TYPES: Final = {scalar.name: scalar for scalar in layout.SCALARS if scalar.is_integer}


def member_of(kind: type[_E], given: object) -> _E:
    """A member, given as itself, by its name or by its number."""
    for member in kind:
        if isinstance(given, str | int) and given in (member, member.name):
            return member
    raise SchemaError(f"{given!r} is no {kind.__name__}; use one of {', '.join(kind.__members__)}")


def _base_type(given: ElementaryType | str | int) -> ElementaryType:
    return member_of(ElementaryType, given)


def _is_repeating(given: int) -> bool:
    if given not in (False, True):
        raise SchemaError(f"is_repeating is true or false, not {given!r}")
    return bool(given)


def _sequence_ref(given: int) -> int:
    if type(given) is not int or given < NO_REFERENCE:
        raise SchemaError(f"sequence_ref is an index of type_refs or -1, not {given!r}")
    return given


@attrs.frozen(repr=False)
class TypeCode:
    """The type of one field or member.

    Attributes:
        base_type: For a vector or an array, that of its elements.
        is_repeating: Whether it is a vector in a table, or an array in a struct.
        sequence_ref: The index in `type_refs` of the type that it refers to, or -1.
    """

    base_type: ElementaryType = attrs.field(converter=_base_type)
    is_repeating: bool = attrs.field(default=False, converter=_is_repeating)
    sequence_ref: int = attrs.field(default=NO_REFERENCE, converter=_sequence_ref)

    def __repr__(self) -> str:
        return f"TypeCode({self.base_type.name!r}, {self.is_repeating}, {self.sequence_ref})"


def to_width(kind: SequenceType, given: object) -> tuple[int, str]:
    words = list(TAG_TYPES) if kind is SequenceType.UNION else ["offset64", "vector64"]
    match given:
        case (int(index), str(word)) if word in words:
            return index, word
    raise SchemaError(f"a width is an index and one of {', '.join(words)}, not {given!r}")


def to_type_code(given: TypeCode | ElementaryType | str | Sequence[Any]) -> TypeCode:
    if isinstance(given, TypeCode):
        return given
    if isinstance(given, ElementaryType | str):
        return TypeCode(given)
    if not isinstance(given, list | tuple) or not 1 <= len(given) <= len(attrs.fields(TypeCode)):
        raise SchemaError(f"a type code is (base_type, is_repeating, sequence_ref), not {given!r}")
    return TypeCode(*given)
