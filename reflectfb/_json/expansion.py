"""Bounds the work on plain data whose parts are shared, as YAML's anchors share them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import DecodeError
from .._runtime.messages import expansion_limit
from .._runtime.options import Limits, budget_under
from .direction import loops

_NUMBERS = frozenset({int, float, bool, type(None)})
_TEXTS = (str, bytes)
_LISTS = (list, tuple)
_CONTAINERS = (dict, *_LISTS, Mapping)
_CHARACTERS_PER_VALUE = 64
_BEYOND_ANY_BUDGET = 2**128
_BEING_MEASURED = -1


def check_expansion(data: object, limits: Limits) -> None:
    """Refuse data that is far larger as a tree than it is in memory.

    In memory a shared part counts once. In the tree it counts each time that it occurs.
    """
    stored, size = loops().measure(data) or _measure(data)
    check_sizes(stored, size, limits)


def check_sizes(stored: int, size: float, limits: Limits) -> None:
    most = limits.max_expansion
    if size > stored and size > budget_under(limits, stored):
        raise DecodeError(
            "shared parts expand the data too far",
            advice=expansion_limit(most),
            code="too_expanded",
        )


def _measure(data: object) -> tuple[int, int]:
    """The number of values in memory, and in the tree."""
    stored = size = 0
    expanded: dict[int, int] = {}
    # Holding each part keeps its id from passing to another, if a mapping makes them on demand.
    measured: list[Any] = []
    pending: list[tuple[Any, list[Any] | None]] = [([data], None)]
    while pending:
        part, inner = pending.pop()
        if inner is not None:
            size = _own_size(part) + sum([expanded[id(item)] for item in inner])
            expanded[id(part)] = min(size, _BEYOND_ANY_BUDGET)
        elif id(part) not in expanded:
            measured.append(part)
            stored += _own_size(part)
            inner = _inner_parts(part)
            expanded[id(part)] = _BEING_MEASURED if inner else _own_size(part)
            if inner:
                pending.append((part, inner))
                pending += [(item, None) for item in inner]
        elif expanded[id(part)] == _BEING_MEASURED:
            raise DecodeError("the data contains itself", code="too_deep")
    return stored, size


def _own_size(part: Any) -> int:
    return len(part) // _CHARACTERS_PER_VALUE if isinstance(part, _TEXTS) else len(part)


def _inner_parts(part: Any) -> list[Any]:
    """The containers and long strings that `part` holds directly."""
    if isinstance(part, _TEXTS):
        return []
    items = part if isinstance(part, _LISTS) else list(part.values())
    if _NUMBERS.issuperset(map(type, items)):
        return []
    return [
        item
        for item in items
        if type(item) not in _NUMBERS
        and (
            len(item) >= _CHARACTERS_PER_VALUE
            if isinstance(item, _TEXTS)
            else isinstance(item, _CONTAINERS)
        )
    ]
