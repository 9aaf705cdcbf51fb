"""Floats as plain data: the fewest digits that bring back the same bits."""

from __future__ import annotations

import functools
import math
import struct
from typing import Final

from .._layout import FLOAT32, FLOAT64, Scalar
from .._syntax import parse_float
from .settings import note_loss

NEGATIVE_NAN: Final = "-nan"

_SMALLEST_NORMAL_FLOAT32 = 2.0**-126
_SPARE_BITS = 53 - 24
_HALF_SPACING_RATIO = 2.0 ** (_SPARE_BITS - 1)
_POWER_OF_TWO_RATIO = 2.0**24
_MOST_DIGITS = 9
_PLAIN_NAN = struct.pack("<d", math.nan)


def plain_float(number: float, scalar: Scalar) -> float | str:
    """A float whose `repr` is the shortest text of a stored value, or a name if it has none."""
    return plain_float32(number) if scalar is FLOAT32 else plain_float64(number)


def plain_float64(number: float) -> float | str:
    if math.isfinite(number):
        return number
    if math.isinf(number):
        return "inf" if number > 0 else "-inf"
    if FLOAT64.packer.pack(abs(number)) != _PLAIN_NAN:
        note_loss("the payload bits of a NaN")
    return "nan" if math.copysign(1, number) > 0 else NEGATIVE_NAN


def plain_float32(number: float) -> float | str:
    size = abs(number)
    if not 0 < size < math.inf:
        return plain_float64(number)
    # Whatever is nearer than this rounds to `number`, whether or not by way of a double.
    reach = math.ulp(number) * _HALF_SPACING_RATIO
    if size < _SMALLEST_NORMAL_FLOAT32 or size == reach * _POWER_OF_TWO_RATIO:
        return _search(number)
    # Six digits always survive a float32, so that format also finds anything shorter.
    for spec in (".6g", ".7g", ".8g"):
        candidate = float(format(number, spec))
        distance = abs(candidate - number)
        if distance < reach:
            return candidate
        if distance == reach:
            return _search(number)
    return float(format(number, ".9g"))


def rounds_alike(number: float) -> bool:
    """Whether every text that gives this double gives one and the same finite float32.

    That fails where the double lies halfway between two of them, which takes 25 bits.
    """
    try:
        rounded = FLOAT32.stored(number)
    except OverflowError:
        return False
    return rounded == number or number % (math.ulp(number) * _HALF_SPACING_RATIO) != 0


@functools.lru_cache(maxsize=1024)
def _search(number: float) -> float:
    """Try each length against both kinds of reader: flatc's, and one that goes through a double."""
    for digits in range(1, _MOST_DIGITS):
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".replace(".", "").split("e")
        # A power of two has twice the room above it, where the next decimal may still fit.
        for step in (0, 1):
            text = f"{int(mantissa) + step}e{int(exponent) - digits + 1}"
            if parse_float(text, FLOAT32) == abs(number) == FLOAT32.stored(float(text)):
                return math.copysign(float(text), number)
    return float(format(number, f".{_MOST_DIGITS}g"))
