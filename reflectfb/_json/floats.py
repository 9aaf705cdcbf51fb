"""Floats as plain data: the fewest digits that bring back the same bits."""

from __future__ import annotations

import functools
import math
import re

from .._layout import FLOAT32, FLOAT64, Scalar
from .._lexing import LexingError, parse_float

_SMALLEST_NORMAL_FLOAT32 = 2.0**-126
_SPARE_BITS = 53 - 24
_HALF_SPACING_RATIO = 2.0 ** (_SPARE_BITS - 1)
_POWER_OF_TWO_RATIO = 2.0**24
_MOST_DIGITS = 9
_NAN = re.compile(r"(-?)nan(?::0x([0-9a-fA-F]{1,16}))?")
_FRACTION_BITS = {FLOAT32: 23, FLOAT64: 52}


def plain_float(number: float, scalar: Scalar) -> float | str:
    """A float whose `repr` is the shortest text of a stored value, or a name if it has none."""
    return plain_float32(number) if scalar is FLOAT32 else plain_float64(number)


def plain_float64(number: float) -> float | str:
    return number if math.isfinite(number) else _name(number, FLOAT64)


def plain_float32(number: float) -> float | str:
    size = abs(number)
    if not 0 < size < math.inf:
        return _name(number, FLOAT32) if size else number
    # Half the gap to the next float32. A decimal that is nearer than this reads back as `number`,
    # whether the reader rounds it straight to float32 or to a double first.
    reach = math.ulp(number) * _HALF_SPACING_RATIO
    if size < _SMALLEST_NORMAL_FLOAT32 or size == reach * _POWER_OF_TWO_RATIO:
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


def rounds_alike(number: float) -> bool:
    """Whether every text that gives this double gives one and the same finite float32.

    It does not if the double lies exactly halfway between two float32s, because the text may
    have been on either side. Such a double has at most 25 significant bits.
    """
    try:
        rounded = FLOAT32.stored(number)
    except OverflowError:
        return False
    return rounded == number or number % (math.ulp(number) * _HALF_SPACING_RATIO) != 0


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


@functools.lru_cache(maxsize=1024)
def _search(number: float) -> float:
    """Find the shortest text that reads back in flatc and also by way of a double."""
    for digits in range(1, _MOST_DIGITS):
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".replace(".", "").split("e")
        # The gap above a power of two is twice that below, so the next decimal up may fit instead.
        for step in (0, 1):
            text = f"{int(mantissa) + step}e{int(exponent) - digits + 1}"
            if parse_float(text, FLOAT32) == abs(number) == FLOAT32.stored(float(text)):
                return math.copysign(float(text), number)
    return float(format(number, f".{_MOST_DIGITS}g"))
