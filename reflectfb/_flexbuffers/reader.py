"""FlexBuffers to Python values. Every read is checked, and the work is bounded."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from .._errors import DecodeError
from .._runtime.messages import depth_limit, expansion_limit
from . import types
from .budget import CONTAINER_COST, TEXT_PER_UNIT, VALUE_COST, Budget
from .types import TypedVector

_SMALLEST = 3
_FIELDS_BEFORE_MAP = 3
"""The offset of its keys, their width, and their number."""


class NoPythonValue(DecodeError):
    """The FlexBuffer is sound, but a `str` or a `dict` cannot hold what it does."""


def read(data: bytes, budget: Budget, max_depth: int, depth: int = 0) -> Any:
    """The value of a FlexBuffer that is itself `depth` levels deep."""
    if len(data) < _SMALLEST:
        raise _damaged(f"it has {len(data)} bytes, and the smallest has {_SMALLEST}", 0)
    packed_type, width = data[-2:]
    root = len(data) - 2 - width
    if width not in types.WIDTHS or root < 0:
        raise _damaged(f"its last byte, {width}, is not the width of its root", len(data) - 1)
    reader = _Reader(data, budget, max_depth)
    try:
        return reader.value(root, width, packed_type, depth)
    except RecursionError:
        raise DecodeError(
            "the FlexBuffer nests too deep for this thread's stack", code="too_deep"
        ) from None
    finally:
        budget.settle(data, reader.cost)


class _Reader:
    def __init__(self, data: bytes, budget: Budget, max_depth: int) -> None:
        self.cost = 0
        self._data = data
        self._budget = budget
        self._allowance = budget.allowance(data)
        self._max_depth = max_depth
        self._texts: dict[tuple[int, int], str] = {}

    def value(self, slot: int, slot_width: int, packed_type: int, depth: int) -> Any:
        """The value in a slot that is known to lie inside the buffer."""
        kind = packed_type >> 2
        if kind in types.INLINE:
            return None if kind == types.NULL else self._numbers(kind, slot, slot_width, 1)[0]
        start, width = self._follow(slot, slot_width), 1 << (packed_type & 3)
        if kind in (types.STRING, types.KEY):
            return self._text(start, width if kind == types.STRING else 0)
        if kind == types.BLOB:
            size = self._length(start, width, 1)
            self._charge(size, start)
            return self._data[start : start + size]
        if kind in types.INDIRECT:
            self._require(start, width)
            return self._numbers(types.INDIRECT[kind], start, width, 1)[0]
        if kind not in (types.VECTOR, types.MAP) and kind not in types.TYPED_VECTORS:
            raise _damaged(f"a value has the unknown type {kind}", slot)
        if depth >= self._max_depth:
            advice = depth_limit(self._max_depth)
            raise DecodeError(
                "the FlexBuffer nests too deep", start, advice=advice, code="too_deep"
            )
        if kind in types.TYPED_VECTORS:
            return self._typed_vector(start, width, *types.TYPED_VECTORS[kind])
        count = self._length(start, width, width + 1)
        self._charge(CONTAINER_COST + count * VALUE_COST, start)
        if kind == types.VECTOR:
            return self._elements(start, width, range(count), depth + 1)
        return self._map(start, width, count, depth + 1)

    def _elements(
        self, start: int, width: int, steps: Sequence[int] | Sequence[str], depth: int
    ) -> list[Any]:
        """The values of a vector or a map. `steps` are their indexes or keys, for an error."""
        end = start + len(steps) * width
        values: list[Any] = []
        try:
            for slot, packed_type in zip(
                range(start, end, width), self._data[end : end + len(steps)], strict=True
            ):
                values.append(self.value(slot, width, packed_type, depth))
        except DecodeError as error:
            error._within(steps[len(values)])
            raise
        return values

    def _map(self, start: int, width: int, count: int, depth: int) -> dict[str, Any]:
        header = start - _FIELDS_BEFORE_MAP * width
        self._require(header, _FIELDS_BEFORE_MAP * width)
        keys_start, keys_width = self._follow(header, width), self._unsigned(header + width, width)
        if keys_width not in types.WIDTHS:
            raise _damaged(f"a map's keys have a width of {keys_width}", header + width)
        if self._length(keys_start, keys_width, keys_width) != count:
            raise _damaged("a map does not have as many keys as values", start)
        positions = self._targets(keys_start, keys_width, count)
        keys = [self._text(position, 0) for position in positions]
        values = self._elements(start, width, keys, depth)
        # The map is sorted by key. The positions of the keys' text give the writer's order back.
        entries = {keys[i]: values[i] for i in sorted(range(count), key=positions.__getitem__)}
        if len(entries) < count:
            raise NoPythonValue(
                "a map in the FlexBuffer has the same key twice", keys_start, code="duplicate"
            )
        return entries

    def _typed_vector(self, start: int, width: int, element: int, fixed: int | None) -> TypedVector:
        count = fixed or self._length(start, width, width)
        self._require(start, count * width)
        self._charge(CONTAINER_COST + count * VALUE_COST, start)
        values: Sequence[Any]
        if element == types.KEY:
            values = [self._text(position, 0) for position in self._targets(start, width, count)]
        else:
            values = self._numbers(element, start, width, count) if count else ()
        return TypedVector(values, element, width, bool(fixed))

    def _numbers(self, kind: int, start: int, width: int, count: int) -> Sequence[Any]:
        if kind == types.BOOL:
            return [number != 0 for number in self._numbers(types.UINT, start, width, count)]
        if width not in types.CODES[kind]:
            raise _damaged(f"a float has a width of {width}", start)
        return struct.unpack_from(f"<{count}{types.CODES[kind][width]}", self._data, start)

    def _text(self, start: int, length_width: int) -> str:
        """A string, or with a `length_width` of 0 a key, which has no length and ends at a NUL."""
        text = self._texts.get((start, length_width))
        if text is not None:
            if self._budget.copies_text:
                self._charge(len(text) // TEXT_PER_UNIT, start)
            return text
        data = self._data
        end = start + self._length(start, length_width, 1) if length_width else data.find(0, start)
        if not start <= end < len(data) or data[end]:
            raise _damaged("text does not end in a NUL byte", start)
        self._charge((end - start) // TEXT_PER_UNIT, start)
        try:
            text = self._texts[start, length_width] = data[start:end].decode()
        except UnicodeDecodeError as error:
            reason = f"text in the FlexBuffer is not UTF-8 ({error.reason})"
            raise NoPythonValue(reason, start + error.start, code="not_utf8") from None
        return text

    def _targets(self, start: int, width: int, count: int) -> list[int]:
        return [self._follow(slot, width) for slot in range(start, start + count * width, width)]

    def _follow(self, slot: int, width: int) -> int:
        target = slot - self._unsigned(slot, width)
        if target < 0:
            raise _damaged("an offset points before its start", slot)
        return target

    def _length(self, start: int, width: int, element_size: int) -> int:
        """The number that is stored before `start`, if that many elements fit after it."""
        self._require(start - width, width)
        count = self._unsigned(start - width, width)
        if start + count * element_size > len(self._data):
            raise _damaged(f"a length of {count} runs past its end", start - width)
        return count

    def _unsigned(self, position: int, width: int) -> int:
        if width == 1:
            return self._data[position]
        return int.from_bytes(self._data[position : position + width], "little")

    def _require(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self._data):
            raise _damaged("a value lies outside it", max(start, 0))

    def _charge(self, cost: int, position: int) -> None:
        self.cost += cost
        if self.cost > self._allowance:
            advice = expansion_limit(self._budget.max_expansion)
            raise DecodeError(
                "shared offsets expand the FlexBuffer too far",
                position,
                advice=advice,
                code="too_expanded",
            )


def _damaged(how: str, position: int) -> DecodeError:
    return DecodeError(f"the FlexBuffer is damaged: {how}", position, code="malformed")
