"""What decoding without classes gives, as plain data. It already has the mapping's keys."""

from __future__ import annotations

from typing import Any

from .. import _layout as layout
from .floats import plain_float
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
        case layout.Vector() | layout.Array() if not isinstance(value, bytes):
            return [plain_dynamic(item, stored.element) for item in value]
        case layout.Nested():
            return plain_dynamic(value, stored.table)
        case layout.Table() | layout.Struct() if value is not None:
            return _record(value, stored)
    return value


def _record(values: dict[str, Any], record: layout.Table | layout.Struct) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in record.fields:
        item = values.get(field.attr)
        if isinstance(field, layout.Field) and field.union and field.tag_name in values:
            tags = data[field.tag_name] = values[field.tag_name]
            if isinstance(item, list):
                item = [_member(field.union, *pair) for pair in zip(tags, item, strict=True)]
            else:
                item = _member(field.union, tags, item)
        elif item is not None:
            item = plain_dynamic(item, field.type)
        if item is not None:
            data[field.name] = item
    return data


def _member(union: layout.Union, tag: Any, held: Any) -> Any:
    member = next((member for member in union.members if tag in (member.name, member.tag)), None)
    return plain_dynamic(held, member.type) if member else None
