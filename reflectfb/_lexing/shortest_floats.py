"""The fewest digits that bring back a stored float, for every place that prints one."""

from __future__ import annotations

import functools
import math

from .._layout import FLOAT32, Scalar
from .._layout.scalars import SMALLEST_NORMAL_FLOAT32
from .numbers import parse_float

_POWER_OF_TWO_RATIO = 2.0**24
_MOST_DIGITS = 9


def shortest_float(number: float, scalar: Scalar) -> float:
    """The double whose `repr` is the shortest text of a stored value: 0.2, not 0.200000003.

    That text reads back both when it is rounded straight to float32 and by way of a double.
    """
    number = float(scalar.stored(number))
    size = abs(number)
    if scalar is not FLOAT32 or not 0 < size < math.inf:
        return number
    # Any decimal that is nearer than this reads back as `number`.
    reach = half_float32_gap(number)
    if size < SMALLEST_NORMAL_FLOAT32 or size == reach * _POWER_OF_TWO_RATIO:
        return _search(number)
    # A decimal of up to six digits comes back unchanged from a float32, so `.6g` finds those too.
    for spec in (".6g", ".7g", ".8g"):
        candidate = float(format(number, spec))
        distance = abs(candidate - number)
        if distance < reach:
            return candidate
        if distance == reach:
            return _search(number)
    return float(format(number, ".9g"))


def half_float32_gap(number: float) -> float:
    """Half the distance between two float32s of this size. A double has 29 more bits."""
    return math.ulp(number) * 2.0**28


@functools.lru_cache(maxsize=1024)
def _search(number: float) -> float:
    """Try each length in turn, for a value whose neighbours are not both one gap away."""
    for digits in range(1, _MOST_DIGITS):
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".replace(".", "").split("e")
        # The gap above a power of two is twice that below, so the next decimal up may fit instead.
        for step in (0, 1):
            text = f"{int(mantissa) + step}e{int(exponent) - digits + 1}"
            if parse_float(text, FLOAT32) == abs(number) == FLOAT32.stored(float(text)):
                return math.copysign(float(text), number)
    return float(format(number, f".{_MOST_DIGITS}g"))
