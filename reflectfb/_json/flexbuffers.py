"""FlexBuffers as plain data: the values that they hold, with a spelling for blobs."""

from __future__ import annotations

import contextvars
import math
import re
from collections.abc import Mapping
from typing import Any

from .. import _flexbuffers
from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._flexbuffers import Budget
from .._lexing import LexingError, parse_float, parse_integer
from .._runtime.options import Limits, budget_under
from .long_vectors import unpacked
from .reader import Bare
from .scalars import read_string, wrong_kind
from .settings import note_loss

_BLOB_KEY = "$blob"
_RAW_KEY = "$flexbuffer"
_INTEGER = re.compile(r"[+-]?(?:\d+|0[xX][\da-fA-F]+)")
_INFINITIES = ("1e999", "-1e999")
"""How we write them here, where `"inf"` would be a string."""
FINITE_ONLY = contextvars.ContextVar("finite_only", default=False)
"""Set while the data is for a JSON writer that has no spelling for an infinity."""


def new_budget(limits: Limits) -> Budget:
    """One budget for all the FlexBuffers that a call turns into plain data."""
    least = budget_under(limits, 0)
    return Budget(limits.max_expansion, least, copies_text=True)


def to_plain(stored: bytes, limits: Limits, depth: int, budget: Budget | None = None) -> Any:
    """The value, or the bytes under `_RAW_KEY` if standard JSON cannot say it."""
    value = None
    try:
        if stored:
            budget = budget or new_budget(limits)
            value = _plain(_flexbuffers.read(stored, budget, limits.max_depth, depth))
    except (_flexbuffers.NoPythonValue, _NotJson):
        pass
    except DecodeError as error:
        raise EncodeError._like(error) from error
    # Null would mean that the field is absent.
    return {_RAW_KEY: list(stored)} if value is None else value


def from_plain(data: Any, limits: Limits, depth: int) -> bytes:
    if _has_only(_RAW_KEY, data):
        return _bytes_under(_RAW_KEY, data)
    try:
        return _flexbuffers.write(_value(data, limits.max_depth - depth), limits.max_depth, depth)
    except EncodeError as error:
        raise DecodeError._like(error) from None


class _NotJson(Exception):
    """The FlexBuffer holds something that would not come back from JSON."""


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        if isinstance(value, _flexbuffers.TypedVector):
            note_loss("the element type of a typed vector in a FlexBuffer")
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return {_BLOB_KEY: list(value)}
    if isinstance(value, dict):
        if _has_only(_BLOB_KEY, value) or _has_only(_RAW_KEY, value):
            raise _NotJson
        return {key: _plain(item) for key, item in value.items()}
    if value != value or (value in (math.inf, -math.inf) and FINITE_ONLY.get()):
        raise _NotJson
    return value


def _value(data: Any, levels: int) -> Any:
    """What plain data stands for. Below `levels` it is left as it is, for the writer to refuse."""
    data = unpacked(data)
    if _has_only(_BLOB_KEY, data):
        return _bytes_under(_BLOB_KEY, data)
    if isinstance(data, Mapping | list | tuple) and levels <= 0:
        return data
    if isinstance(data, Mapping):
        entries = dict(data).items()
        return {read_string(key, "strict"): _value(item, levels - 1) for key, item in entries}
    if isinstance(data, list | tuple):
        return [_value(item, levels - 1) for item in data]
    if isinstance(data, Bare):
        return _bare_number(data)
    if isinstance(data, str):
        return read_string(data, "strict")
    if not isinstance(data, int | float | bytes | None):
        raise wrong_kind("plain data", data)
    return data


def _has_only(key: str, data: object) -> bool:
    return isinstance(data, Mapping) and len(data) == 1 and key in data


def _bare_number(text: str) -> float:
    try:
        if _INTEGER.fullmatch(text):
            return parse_integer(text)
        return float(text) if text in _INFINITIES else parse_float(text)
    except LexingError as fault:
        is_too_large = fault.code == "out_of_range"
        raise (
            DecodeError._like(fault) if is_too_large else wrong_kind("a JSON value", text)
        ) from None


def _bytes_under(key: str, data: Mapping[str, Any]) -> bytes:
    listed = unpacked(data[key])
    if isinstance(listed, list | tuple | bytes) and all(
        isinstance(byte, int) and layout.UINT8.holds(byte) for byte in listed
    ):
        return bytes(listed)
    raise DecodeError(f"expected a list of numbers from 0 to 255 under {key}", code="invalid")
