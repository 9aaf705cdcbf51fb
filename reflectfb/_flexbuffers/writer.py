"""Python values to FlexBuffers, in the bytes that flatc writes for the same JSON.

Children are written before their parent, since offsets count backwards. Equal strings and equal
keys are written once.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _layout as layout
from .._errors import EncodeError, Step
from .._layout.wire import round_up
from .._runtime import messages
from . import types
from .types import TypedVector

_VECTOR_TYPES = {stored: kind for kind, stored in reversed(types.TYPED_VECTORS.items())}
_ELEMENT_NAMES = {
    types.INT: "signed integers",
    types.UINT: "unsigned integers",
    types.FLOAT: "floats",
    types.BOOL: "booleans",
    types.KEY: "strings",
}
_BUFFER_ELEMENTS = {
    **dict.fromkeys("bhilq", types.INT),
    **dict.fromkeys("BHILQ", types.UINT),
    **dict.fromkeys("fd", types.FLOAT),
    "?": types.BOOL,
}


class _Item(NamedTuple):
    """A value that is ready for a slot in its parent."""

    kind: int
    width: int
    """For an inline value, the smallest slot that holds it. For others, their elements' width."""
    content: Any
    """An inline value itself, or the position of any other."""


def write(value: object, max_depth: int, depth: int = 0) -> bytes:
    """The FlexBuffer of a value that is itself `depth` levels deep."""
    writer = _Writer(max_depth)
    try:
        return writer.finish(writer.item(value, depth))
    except RecursionError:
        raise EncodeError(
            "the value nests too deep for this thread's stack", code="too_deep"
        ) from None


class _Writer:
    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self._output = bytearray()
        self._strings: dict[str, _Item] = {}
        self._keys: dict[str, _Item] = {}

    def finish(self, root: _Item) -> bytes:
        width = self._slots([root])
        return bytes(self._output + bytes([_packed_type(root, width), width]))

    def item(self, value: Any, depth: int) -> _Item:
        if isinstance(value, str):
            if value not in self._strings:
                self._strings[value] = self._sized(types.STRING, _encoded(value))
                self._output.append(0)
            return self._strings[value]
        if value is None or isinstance(value, int | float):
            return _inline(value)
        if isinstance(value, bytes | bytearray):
            return self._sized(types.BLOB, value)
        if not isinstance(value, list | tuple | Mapping):
            return self.item(_built_in(value), depth)
        if depth >= self._max_depth:
            problem = "the FlexBuffer nests too deep, or it contains itself"
            raise EncodeError(
                problem, code="too_deep", advice=messages.depth_limit(self._max_depth)
            )
        if isinstance(value, TypedVector):
            return self._typed_vector(value)
        if isinstance(value, Mapping):
            return self._map(value, depth + 1)
        items = [self._child(index, child, depth + 1) for index, child in enumerate(value)]
        return self._vector(types.VECTOR, [_count(items)], items)

    def _child(self, step: Step, value: object, depth: int) -> _Item:
        try:
            return self.item(value, depth)
        except EncodeError as error:
            error._within(step)
            raise

    def _map(self, entries: Mapping[Any, Any], depth: int) -> _Item:
        written = {
            key: (self._key(key), self._child(key, value, depth)) for key, value in entries.items()
        }
        # Code points sort as their UTF-8 bytes do, which is the order that readers search in.
        ordered = [written[key] for key in sorted(written)]
        count = _count(ordered)
        key_items, values = [key for key, _ in ordered], [value for _, value in ordered]
        keys = self._vector(_VECTOR_TYPES[types.KEY, None], [count], key_items, spread=2)
        return self._vector(types.MAP, [keys, _unsigned(keys.width), count], values, spread=2)

    def _key(self, key: object) -> _Item:
        if not isinstance(key, str):
            raise _wrong_type(f"a key in a FlexBuffer must be a str, not {type(key).__name__}")
        if key not in self._keys:
            if "\0" in key:
                raise EncodeError("a key in a FlexBuffer cannot hold a zero byte", code="invalid")
            self._keys[key] = _Item(types.KEY, 1, len(self._output))
            self._output += _encoded(key) + b"\0"
        return self._keys[key]

    def _typed_vector(self, vector: TypedVector) -> _Item:
        element = vector.element
        items = [self._key(v) if element == types.KEY else _as_element(element, v) for v in vector]
        fixed = _VECTOR_TYPES.get((element, len(items))) if vector.is_fixed else None
        kind, header = (fixed, []) if fixed else (_VECTOR_TYPES[element, None], [_count(items)])
        return self._vector(kind, header, items, least=vector.width)

    def _vector(
        self, kind: int, header: list[_Item], items: list[_Item], least: int = 1, spread: int = 1
    ) -> _Item:
        # To get flatc's bytes, a map passes spread=2: flatc measures each offset as if keys and
        # values alternated in one vector.
        places = [*range(len(header)), *(len(header) + spread * i for i in range(len(items)))]
        width = self._slots([*header, *items], places, least)
        start = len(self._output) - len(items) * width
        if kind in (types.VECTOR, types.MAP):
            self._output += bytes([_packed_type(item, width) for item in items])
        return _Item(kind, width, start)

    def _sized(self, kind: int, content: bytes | bytearray) -> _Item:
        width = self._slots([_count(content)])
        self._output += content
        return _Item(kind, width, len(self._output) - len(content))

    def _slots(self, items: list[_Item], places: Iterable[int] = (0,), least: int = 1) -> int:
        """Write a slot for each item, all of the smallest width that will do. Return that."""
        output, width = self._output, least
        for place, (kind, needed, content) in zip(places, items, strict=True):
            if kind in types.INLINE:
                width = max(width, needed)
            else:
                while round_up(len(output), width) + place * width - content >> 8 * width:
                    width *= 2
        output += bytes(-len(output) % width)
        for kind, _, content in items:
            if kind == types.FLOAT:
                output += struct.pack(f"<{types.CODES[kind][width]}", content)
            else:
                number = content if kind in types.INLINE else len(output) - content
                output += number.to_bytes(width, "little", signed=kind == types.INT)
        return width


def _packed_type(item: _Item, slot_width: int) -> int:
    width = slot_width if item.kind in types.INLINE else item.width
    return item.kind << 2 | width.bit_length() - 1


def _inline(value: float | None) -> _Item:
    if value is None:
        return _Item(types.NULL, 1, 0)
    if isinstance(value, bool):
        return _Item(types.BOOL, 1, value)
    if not isinstance(value, int):
        is_exact = layout.FLOAT32.holds(value) and layout.FLOAT32.stored(value) == value
        return _Item(types.FLOAT, 4 if is_exact else 8, value)
    if not layout.INT64.minimum <= value <= layout.UINT64.maximum:
        raise EncodeError("an integer in a FlexBuffer must fit 64 bits", code="out_of_range")
    if value > layout.INT64.maximum:
        return _unsigned(value)
    return _Item(types.INT, _unsigned(max(value, ~value) << 1).width, value)


def _unsigned(number: int) -> _Item:
    width = 1 if number < 2**8 else 2 if number < 2**16 else 4 if number < 2**32 else 8
    return _Item(types.UINT, width, number)


def _count(elements: Sequence[object]) -> _Item:
    return _unsigned(len(elements))


def _as_element(element: int, value: object) -> _Item:
    """A value for a typed vector, whose list may have been changed since it was read."""
    if isinstance(value, int | float):
        item = _inline(value)
        if item.kind == types.INT and element == types.FLOAT:
            item = _inline(float(value))
        elif item.kind == types.INT and element == types.UINT and value >= 0:
            item = _unsigned(item.content)
        if item.kind == element:
            return item
    raise _wrong_type(
        f"a typed vector of {_ELEMENT_NAMES[element]} cannot hold {value!r:.40}; "
        "replace the vector by list(vector), which holds anything"
    )


def _built_in(value: Any) -> object:
    """A number or an array of another library, such as numpy, as a built-in value."""
    try:
        array = memoryview(value)
    except (TypeError, ValueError):
        raise _wrong_type(f"a FlexBuffer cannot hold a {type(value).__name__}") from None
    with array:
        if isinstance(value, memoryview) and array.format == "B":
            return array.tobytes()
        if array.format not in _BUFFER_ELEMENTS or array.ndim > 1:
            raise _wrong_type(
                "an array in a FlexBuffer must have one dimension and native integers, float32 "
                "or float64; convert this one with tolist()"
            )
        if not array.ndim:
            return array.tolist()
        return TypedVector(array.tolist(), _BUFFER_ELEMENTS[array.format], array.itemsize, False)


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise messages.not_encodable(error)._without_advice("errors") from None


def _wrong_type(reason: str) -> EncodeError:
    return EncodeError(reason, code="wrong_type")
