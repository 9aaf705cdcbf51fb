"""FlexBuffer fields as the values that they hold, through the official package's module.

That module trusts its input, so the walk here checks every read and bounds the work.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._lexing import LexingError, parse_float, parse_integer
from .._runtime.hooks import explain
from .._runtime.options import Limits, ReadOptions
from .reader import Bare
from .scalars import read_string, wrong_kind
from .settings import note_loss

_BLOB_KEY = "$blob"
_RAW_KEY = "$flexbuffer"
_MOST_SHARING_OF_VALUES = 4
_ORIGIN = 2**62
"""Where the module believes the bytes start. It would count a negative position from the end."""


def to_plain(stored: bytes, limits: Limits, depth: int) -> Any:
    """The value, or the bytes under `_RAW_KEY` if standard JSON cannot say it."""
    value = None
    if stored:
        module = _module(EncodeError)
        try:
            source = _Source(stored, limits)
            value = _read(module.GetRoot(source), source, depth)
        except _NotJson:
            pass
        except (EncodeError, RecursionError):
            raise
        except Exception as error:
            raise EncodeError(f"the FlexBuffer is damaged ({explain(error)})") from error
    # Null would mean that the field is absent.
    return {_RAW_KEY: list(stored)} if value is None else value


def from_plain(data: Any, limits: Limits, depth: int) -> bytes:
    if isinstance(data, Mapping) and len(data) == 1 and _RAW_KEY in data:
        return _bytes_under(_RAW_KEY, data)
    builder = _module(DecodeError).Builder(share_strings=True)
    try:
        # Checking comes first, since the builder hides an error in a map behind one of its own.
        _write(builder, _checked(data, limits.max_depth, depth))
        return bytes(builder.Finish())
    except (DecodeError, RecursionError):
        raise
    except Exception as error:
        raise DecodeError(f"a FlexBuffer cannot hold this ({explain(error)})") from error


def _module(failure: type[EncodeError | DecodeError]) -> Any:
    try:
        from flatbuffers import flexbuffers
    except ImportError as error:
        reason = "a flexbuffer field needs the flexbuffers extra: pip install flatbuffers"
        raise failure(reason) from error
    return flexbuffers


class _NotJson(Exception):
    """The FlexBuffer holds something that would not come back from JSON."""


class _Source:
    """Bytes that refuse a slice outside them, and count what is read."""

    def __init__(self, stored: bytes, limits: Limits) -> None:
        self.limits = limits
        self.last_key_position = 0
        self._stored = stored
        self._bytes_left = ReadOptions(max_expansion=limits.max_expansion).budget(len(stored))
        # Values cost far more than bytes, and writers seldom share any but strings.
        self._values_left = len(stored) * min(limits.max_expansion, _MOST_SHARING_OF_VALUES)

    def __len__(self) -> int:
        return _ORIGIN + len(self._stored)

    def __getitem__(self, where: int | slice) -> Any:
        if isinstance(where, int):
            start = where % len(self) if where < 0 else where
            return self[start : start + 1][0]
        start = where.start - _ORIGIN
        if where.stop is None:
            # The module looks for the end of a key, and would copy all that follows it.
            stop = self._stored.find(0, start) + 1
            self.last_key_position = start
        else:
            stop = where.stop - _ORIGIN
        if not 0 <= start <= stop <= len(self._stored):
            raise IndexError("a value lies outside the bytes")
        self._bytes_left -= stop - start
        return self._stored[start:stop]

    def count_value(self) -> None:
        self._values_left -= 1
        if self._values_left < 0 or self._bytes_left < 0:
            raise EncodeError("shared offsets expand the FlexBuffer past its limit")


def _read(reference: Any, source: _Source, depth: int) -> Any:
    source.count_value()
    if reference.IsString or reference.IsKey:
        return _text(reference.AsStringBytes)
    if reference.IsBlob:
        return {_BLOB_KEY: list(reference.AsBlob)}
    if reference.IsTypedVector or reference.IsFixedTypedVector:
        note_loss("the element type of a typed vector in a FlexBuffer")
        vector = (
            reference.AsTypedVector if reference.IsTypedVector else reference.AsFixedTypedVector
        )
    elif reference.IsVector:
        vector = reference.AsVector
    else:
        value = reference.Value
        if value != value:
            raise _NotJson
        return value
    _check_depth(depth, source.limits.max_depth, EncodeError)
    values = [_read(element, source, depth + 1) for element in _elements(vector)]
    if not reference.IsMap:
        return values
    keys = [
        (_read(key, source, depth), source.last_key_position)
        for key in _elements(reference.AsMap.Keys)
    ]
    # In the order of writing and not sorted, so that the same bytes are likely to come back.
    pairs = sorted(zip(keys, values, strict=True), key=lambda pair: pair[0][1])
    entries = {key: value for (key, _), value in pairs}
    if len(entries) < len(pairs) or list(entries) in ([_BLOB_KEY], [_RAW_KEY]):
        raise _NotJson
    return entries


def _elements(vector: Any) -> Any:
    # Iteration would take the IndexError of a damaged vector for its end.
    return (vector[index] for index in range(len(vector)))


def _text(encoded: bytes) -> str:
    try:
        return encoded.decode()
    except UnicodeDecodeError:
        raise _NotJson from None


def _checked(data: Any, max_depth: int, depth: int) -> Any:
    """The data as values that the builder takes."""
    if isinstance(data, Mapping) and len(data) == 1 and _BLOB_KEY in data:
        return _bytes_under(_BLOB_KEY, data)
    if isinstance(data, Mapping):
        _check_depth(depth, max_depth, DecodeError)
        return {_key(key): _checked(item, max_depth, depth + 1) for key, item in data.items()}
    if isinstance(data, list | tuple):
        _check_depth(depth, max_depth, DecodeError)
        return [_checked(item, max_depth, depth + 1) for item in data]
    if isinstance(data, Bare):
        data = _bare_number(data)
    if isinstance(data, str):
        return read_string(data, "strict")
    if not isinstance(data, int | float | bytes | None):
        raise wrong_kind("plain data", data)
    if isinstance(data, int) and not layout.INT64.minimum <= data <= layout.UINT64.maximum:
        raise DecodeError("an integer in a FlexBuffer must fit 64 bits")
    return data


def _key(data: Any) -> bytes:
    key = read_string(data, "strict").encode()
    if 0 in key:
        raise DecodeError("a key in a FlexBuffer cannot hold a zero byte")
    return key


def _write(builder: Any, value: Any) -> None:
    if isinstance(value, dict):
        with builder.Map():
            for key, item in value.items():
                builder.Key(key)
                _write(builder, item)
    elif isinstance(value, list):
        with builder.Vector():
            for item in value:
                _write(builder, item)
    elif isinstance(value, float) and not layout.FLOAT32.holds(value):
        # The module's own choice of width would overflow.
        builder.Float(value, layout.FLOAT64.size)
    elif isinstance(value, int) and not layout.INT64.holds(value):
        builder.UInt(value)
    else:
        builder.Add(value)


def _bare_number(text: str) -> float:
    try:
        return parse_integer(text)
    except LexingError as fault:
        if text.lstrip("+-").isdigit():
            raise DecodeError(fault.reason) from None
    try:
        return parse_float(text)
    except LexingError:
        raise wrong_kind("a JSON value", text) from None


def _bytes_under(key: str, data: Mapping[str, Any]) -> bytes:
    listed = data[key]
    if isinstance(listed, list | tuple | bytes) and all(
        isinstance(byte, int) and layout.UINT8.holds(byte) for byte in listed
    ):
        return bytes(listed)
    raise DecodeError(f"expected a list of numbers from 0 to 255 under {key}")


def _check_depth(depth: int, max_depth: int, failure: type[EncodeError | DecodeError]) -> None:
    if depth >= max_depth:
        raise failure(f"the FlexBuffer nests deeper than Limits(max_depth={max_depth})")
