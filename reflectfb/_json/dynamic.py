"""Turns the result of decoding without classes into plain data. Its keys are already right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _layout as layout
from .._runtime.walking import Choice, choices, field_value
from .direction import common_case
from .floats import plain_float
from .long_vectors import numbers_for_text
from .names import enum_name


def plain_dynamic(value: Any, described: layout.Type) -> Any:
    """Give floats their fewest digits, and drop the values of unknown union members."""
    if isinstance(value, layout.UnknownMember):
        return None
    match stored := layout.wire_type(described):
        case layout.Scalar() if stored.is_float:
            return plain_float(value, stored)
        case layout.Enum() if isinstance(value, int):
            return enum_name(stored, value)
        case layout.Vector(element=layout.Scalar(is_float=True) as scalar):
            return _floats(value, scalar)
        case layout.Vector() | layout.Array() if not isinstance(value, bytes):
            return [plain_dynamic(item, stored.element) for item in value]
        case layout.Nested():
            return plain_dynamic(value, stored.table)
        case layout.Table() | layout.Struct() if value is not None:
            return _record(value, stored)
    return value


def _floats(numbers: Sequence[float], scalar: layout.Scalar) -> Sequence[Any]:
    kind = "short float32" if scalar is layout.FLOAT32 else "float64"
    spell = common_case(kind, lambda number, _: plain_float(number, scalar))
    return numbers_for_text(
        len(numbers), lambda start, stop: [spell(n, 0) for n in numbers[start:stop]]
    )


def _record(values: dict[str, Any], record: layout.Table | layout.Struct) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in record.fields:
        if not (isinstance(field, layout.Field) and field.union):
            item = field_value(values, field)
            item = None if item is None else plain_dynamic(item, field.type)
        elif isinstance(item := choices(values, field), list):
            data[field.tag_name] = [chosen.name for chosen in item]
            item = list(map(_member, item))
        elif item is not None:
            data[field.tag_name], item = item.name, _member(item)
        if item is not None:
            data[field.name] = item
    return data


def _member(chosen: Choice) -> Any:
    return plain_dynamic(chosen.value, chosen.member.type) if chosen.member else None
