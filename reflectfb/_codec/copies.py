"""`evolve` and `drop_unknown`, which say whether unknown content goes with an instance."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import attrs

from .._declare import Union, is_record
from .._layout import Struct, UnknownMember, attached_layout
from .._runtime.coercion import Lazy
from .._runtime.origins import DROPPED, carry_origin, set_origin
from .sources import materialized

T = TypeVar("T")
_PLAIN = frozenset({int, float, bool, str, bytes, type(None)})


def evolve(obj: T, /, **changes: Any) -> T:
    """A copy with some fields changed, which keeps what the schema lacks of a decoded table.

    `attrs.evolve` and `dataclasses.replace` construct an instance, which has only what you see.
    """
    import dataclasses

    original: Any = materialized(obj) if isinstance(obj, Lazy) else obj
    if not is_record(original):
        raise TypeError(f"expected an instance of a table or a struct, got {type(obj).__name__}")
    replace: Any = attrs.evolve if attrs.has(type(original)) else dataclasses.replace
    copy: T = carry_origin(original, replace(original, **changes))
    return copy


def drop_unknown(obj: T, /) -> T:
    """Forget what the schema lacks in `obj` and in all that it holds, and return `obj`.

    A union whose member is unknown becomes None. A root also loses its header and its tail.
    """
    if isinstance(obj, Lazy):
        raise TypeError("a view cannot change what it shows; give fb.materialize(view)")
    pending: list[Any] = [obj]
    seen: dict[int, object] = {}
    while pending:
        value = pending.pop()
        if id(value) not in seen:
            seen[id(value)] = value
            pending += [part for part in _dropped_parts(value) if type(part) not in _PLAIN]
    return obj


def _dropped_parts(value: Any) -> Iterator[Any]:
    """Drop what `value` itself has, and yield what it holds."""
    if isinstance(value, Lazy):
        return
    if isinstance(value, Union):
        yield value.value
    elif is_record(value):
        if not isinstance(attached_layout(type(value)), Struct):
            set_origin(value, DROPPED)
        for name in _field_names(type(value)):
            part = getattr(value, name, None)
            if (known := _without_unknown_members(part)) is not part:
                object.__setattr__(value, name, known)
            yield known
    elif isinstance(value, list | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            value[key] = known = _without_unknown_members(part)
            yield known
    elif isinstance(value, tuple | set | frozenset | Mapping):
        yield from value.values() if isinstance(value, Mapping) else value


def _field_names(cls: Any) -> list[str]:
    return [f.name for f in attrs.fields(cls)] if attrs.has(cls) else [*cls.__dataclass_fields__]


def _without_unknown_members(value: Any) -> Any:
    if type(value) is tuple and any(map(_is_unknown, value)):
        return tuple(None if _is_unknown(item) else item for item in value)
    return None if _is_unknown(value) else value


def _is_unknown(value: object) -> bool:
    return isinstance(value, Union) and isinstance(value.value, UnknownMember)
