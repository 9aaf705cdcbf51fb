"""Tells whether two definitions are the same type, declared or loaded twice."""

from __future__ import annotations

from typing import Any

from .._errors import SchemaError
from .base import NO_METADATA, Definition, Derived, Type, reachable
from .containers import Adapted, Array, Vector
from .enums import Enum
from .fields import Nested
from .structs import Struct
from .tables import Table
from .unions import Union

_DESCRIPTIONS: Derived[str] = Derived()


def same_layout(one: Definition, other: Definition) -> bool:
    """Whether the two, and every type that they use, have the same full names and stored forms.

    Documentation, identifiers, constraints, names in Python and containers do not count.
    """
    if one is other or one.full_name != other.full_name:
        return one is other
    try:
        return _DESCRIPTIONS.cached(one, _describe) == _DESCRIPTIONS.cached(other, _describe)
    except SchemaError:
        return False


def _describe(root: Definition) -> str:
    """A text that is equal for equal layouts. Types are numbered, since they may form cycles."""
    numbers = {definition: number for number, definition in enumerate(reachable(root))}

    def of_type(declared: Type) -> Any:
        match declared:
            case Definition():
                return numbers[declared]
            case Vector() | Nested():
                return type(declared).__name__, *map(of_type, declared.parts())
            case Array():
                return declared.length, of_type(declared.element)
            case Adapted():
                # An instance of one class will be encoded as the other, so the Python types of
                # their fields must match too.
                name = declared.form.name if declared.form else str(declared.python_type)
                return name, of_type(declared.wire)
        return str(declared)

    def of_item(item: Any) -> Any:
        if hasattr(item, "constraints"):
            item = item._replace(constraints=())
        return item._replace(attr="", type=of_type(item.type), metadata=NO_METADATA)

    def of_definition(definition: Definition) -> Any:
        match definition:
            case Table():
                return [*map(of_item, definition.fields)]
            case Struct():
                placement = definition.offsets, definition.size, definition.alignment
                return placement, [*map(of_item, definition.fields)]
            case Union():
                return definition.tag_type, [*map(of_item, definition.members)]
            case Enum():
                return definition.base, definition.flags, definition.numbers

    return repr([(type(each), each.full_name, of_definition(each)) for each in numbers])
