"""Gives an enum class its layout, and reads one as an annotation."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any

from .. import _layout as layout
from .._errors import SchemaError
from .._layout import Adapted, Form
from .._python_types.choices import choice
from .._runtime.coercion import wrong_type
from .docstrings import documentation


def derive_enum(
    cls: type[Any],
    base: layout.Scalar,
    *,
    name: str | None = None,
    namespace: str = "",
    schema_names: Mapping[str, str] | None = None,
) -> layout.Enum:
    if not (isinstance(cls, enum.EnumType) and all(map(_is_integer, _values(cls).values()))):
        raise SchemaError(
            "a stored enum has integer values, as an enum.IntEnum does; one with only strings "
            "can be a field's type as it is, and any other needs fb.As",
            cls.__name__,
        )
    renamed = schema_names or {}
    for attr in renamed.keys() - cls.__members__.keys():
        raise SchemaError(
            "schema_names lists it, but it is not a member", cls.__name__, attr, code="unknown_name"
        )
    flags = issubclass(cls, enum.Flag)
    members = [
        layout.EnumMember(renamed.get(attr, attr), attr, int(value), documentation(cls, attr))
        for attr, value in _values(cls).items()
        # A schema's flags are single bits, so members with no bit or with several are left out.
        if not flags or value.bit_count() == 1
    ]
    result = layout.Enum(
        name or cls.__name__,
        base,
        members,
        namespace=namespace,
        flags=flags,
        metadata=documentation(cls),
    )
    layout.attach(cls, result)
    if not issubclass(cls, int):
        # The engines need members that are integers, so they get a twin of the class.
        twin: Any = enum.IntFlag if flags else enum.IntEnum
        layout.attach(twin(cls.__name__, _values(cls), module=__name__), result)
        result.declared_as = cls
    return result


def string_enum(cls: type[Any]) -> Adapted | None:
    """How `cls` is stored, if it is an enum whose values are all strings."""
    members: Any = cls.__members__.values() if issubclass(cls, enum.Enum) else ()
    if members and all(isinstance(member.value, str) for member in members):
        return choice({member.value: member for member in members}, cls)
    return None


def as_declared(stored: layout.Enum) -> layout.Type:
    """The type of a field that holds this enum: adapted, if the engines work with a twin."""
    cls, twin = stored.declared_as, stored.cls
    if cls is None or twin is None:
        return stored

    # As with an IntEnum, a number that the class lacks is read, and written back, as a number.
    def to_wire(value: Any) -> Any:
        if type(value) is cls:
            return twin(value.value)
        if not _is_integer(value) or isinstance(value, enum.Enum):
            raise wrong_type(cls.__name__, value)
        return value

    def from_wire(number: int) -> Any:
        return cls(int(number)) if type(number) is twin else number

    return Adapted(stored, to_wire, from_wire, cls, Form("", changes_meaning=False))


def _values(cls: type[Any]) -> dict[str, Any]:
    return {
        attr: int(member) if isinstance(member, int) else member.value
        for attr, member in cls.__members__.items()
    }


def _is_integer(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)
