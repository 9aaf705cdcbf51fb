"""The values that differ between two buffers of one schema. Floats compare by their bits."""

from __future__ import annotations

import itertools
import json
import operator
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import _layout as layout
from .._errors import EncodeError
from .._json import flexbuffers, noting_losses
from .._runtime.options import DEFAULT_LIMITS
from .._views.records import View
from .blocks import Route
from .values import AnyField, Value

_CHUNK_LENGTH = 1 << 16
_SHORT_LENGTH = 64
_INTEGERS = frozenset(scalar for scalar in layout.SCALARS if scalar.is_integer)
_UNSIGNED_CODES = {s.size: s.code for s in _INTEGERS if not s.minimum}


class Change(NamedTuple):
    """A value that differs. It is None on the side whose vector ends before it."""

    route: Route
    old: Value | None
    new: Value | None


class Resize(NamedTuple):
    route: Route
    old: int
    new: int


class More(NamedTuple):
    """A vector's further elements that differ."""

    route: Route
    elements: int


Difference = Change | Resize | More


def differences(
    old: Value, new: Value, most_elements: int | None, route: Route = None
) -> Iterator[Difference]:
    """The differences between two values of verified buffers.

    For each vector, up to `most_elements` differing elements are given, and the rest are counted.
    """
    if old.held is None and new.held is None:
        return
    if old.held is None or new.held is None or (old.tag != new.tag and not old.element_type):
        yield Change(route, old, new)
    elif old.element_type:
        yield from _in_vectors(old, new, most_elements, route)
    elif old.is_record:
        fields = [f for f in old.fields if not _is_surely_same(old, new, f)]
        for (key, left), (_, right) in zip(old.entries(fields), new.entries(fields), strict=True):
            yield from differences(left, right, most_elements, (route, key))
    elif _exact(old) != _exact(new) and not _hold_one_flexbuffer(old, new):
        yield Change(route, old, new)


def _is_surely_same(old: Value, new: Value, field: AnyField) -> bool:
    """A quick test for the common case: absent fields, integers, strings and short vectors."""
    if not old.has_classes:
        return False
    left, right = getattr(old.held, field.attr), getattr(new.held, field.attr)
    if left is None or right is None:
        return left is right
    if isinstance(field.type, layout.Vector) and field.type.element in _INTEGERS:
        return len(left) == len(right) <= _SHORT_LENGTH and list(left) == list(right)
    return isinstance(left, int | str) and left == right


def _exact(value: Value) -> Any:
    if isinstance(value.held, float):
        return layout.FLOAT64.packer.pack(value.held)
    return bytes(value.held) if value.is_flexbuffer else value.held


def _hold_one_flexbuffer(old: Value, new: Value) -> bool:
    """Whether both are FlexBuffers with equal values, which writers may lay out differently."""
    try:
        return old.is_flexbuffer and _flexbuffer_content(old) == _flexbuffer_content(new)
    except EncodeError:
        return False


def _flexbuffer_content(value: Value) -> tuple[str, list[str]]:
    with noting_losses() as losses:
        plain = flexbuffers.to_plain(bytes(value.held), DEFAULT_LIMITS, 0)
    # As text, 1 differs from 1.0 and from true.
    return json.dumps(plain, sort_keys=True), losses


def _in_vectors(old: Value, new: Value, most: int | None, route: Route) -> Iterator[Difference]:
    shorter, longer = sorted((len(old.held), len(new.held)))
    if shorter != longer:
        yield Resize(route, len(old.held), len(new.held))
    listed = unlisted = 0
    for suspects, are_certain in _suspects(old, new, shorter, longer):
        for done, index in enumerate(suspects):
            if listed == most and are_certain:
                unlisted += len(suspects) - done
                break
            found = _in_elements(old, new, index, most, (route, index))
            if (first := next(found, None)) is None:
                continue
            if listed == most:
                unlisted += 1
            else:
                listed += 1
                yield first
                yield from found
    if unlisted:
        yield More(route, unlisted)


def _in_elements(
    old: Value, new: Value, index: int, most: int | None, route: Route
) -> Iterator[Difference]:
    left, right = (side.element(index) if index < len(side.held) else None for side in (old, new))
    if left and right:
        return differences(left, right, most, route)
    return iter([Change(route, left, right)])


def _suspects(
    old: Value, new: Value, shorter: int, longer: int
) -> Iterator[tuple[Sequence[int], bool]]:
    """Runs of indexes whose elements may differ, and whether they all certainly do."""
    element: Any = old.element_type
    for start in range(0, shorter, _CHUNK_LENGTH):
        indexes = range(start, min(start + _CHUNK_LENGTH, shorter))
        left, right = (_packed(side.held[start : indexes.stop], element) for side in (old, new))
        if left is None or right is None:
            yield indexes, False
        elif left == right:
            continue
        elif (scalar := layout.scalar_of(element)) and scalar is not layout.BOOL:
            code: Any = _UNSIGNED_CODES[scalar.size]
            unequal = map(operator.ne, memoryview(left).cast(code), memoryview(right).cast(code))
            yield list(itertools.compress(indexes, unequal)), True
        else:
            # Structs may differ only in their padding, and bools only in how they say true.
            yield indexes, False
    yield range(shorter, longer), True


def _packed(items: Any, element: layout.Type) -> bytes | None:
    """The stored form of scalars and structs, which is far quicker to compare."""
    if isinstance(items, View | bytes):
        return bytes(items) if layout.wire_type(element).inline else None  # type: ignore[arg-type]
    if isinstance(element, layout.Scalar):
        return struct.pack(f"<{len(items)}{element.code}", *items)
    return None
