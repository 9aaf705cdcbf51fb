"""Floats as plain data: finite ones as numbers, and the rest by names that keep their bits."""

from __future__ import annotations

import math
import re

from .._layout import FLOAT32, FLOAT64, Scalar
from .._lexing import LexingError, half_float32_gap, shortest_float

_NAN = re.compile(r"(-?)nan(?::0x([0-9a-fA-F]{1,16}))?")
_FRACTION_BITS = {FLOAT32: 23, FLOAT64: 52}


def plain_float(number: float, scalar: Scalar) -> float | str:
    """A float whose `repr` is the shortest text of a stored value, or a name if it has none."""
    if not math.isfinite(number):
        return _name(number, scalar)
    return shortest_float(number, scalar) if scalar is FLOAT32 else number


def rounds_alike(number: float) -> bool:
    """Whether every text that gives this double gives one and the same finite float32.

    It does not if the double lies exactly halfway between two float32s, because the text may
    have been on either side. Such a double has at most 25 significant bits.
    """
    try:
        rounded = FLOAT32.stored(number)
    except OverflowError:
        return False
    return math.isfinite(number) and (rounded == number or number % half_float32_gap(number) != 0)


def named_nan(text: str, scalar: Scalar) -> float | None:
    """The NaN that we write as `text`, or None if that is no such name."""
    if not (match := _NAN.fullmatch(text)):
        return None
    sign, digits = match.groups()
    limit = 1 << _FRACTION_BITS[scalar]
    fraction = int(digits, 16) if digits else limit // 2
    if not 0 < fraction < limit:
        raise LexingError(f"the payload of a {scalar} NaN is from 0x1 to {limit - 1:#x}")
    bits = _bits(-math.inf if sign else math.inf, scalar) | fraction
    number: float = scalar.packer.unpack(bits.to_bytes(scalar.size, "little"))[0]
    return number


def _name(number: float, scalar: Scalar) -> str:
    """An unusual NaN is spelled as in WebAssembly's text format, since flatc has no spelling."""
    sign = "-" if math.copysign(1, number) < 0 else ""
    if math.isinf(number):
        return f"{sign}inf"
    limit = 1 << _FRACTION_BITS[scalar]
    fraction = _bits(number, scalar) % limit
    return f"{sign}nan" if fraction == limit // 2 else f"{sign}nan:{fraction:#x}"


def _bits(number: float, scalar: Scalar) -> int:
    return int.from_bytes(scalar.packer.pack(number), "little")
