"""Integer, float and bool literals, and the functions that a float may be written with."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Final

from .._layout import BOOL, FLOAT32, FLOAT64, UINT8, Scalar
from .errors import LexingError, shorten

FUNCTIONS: Final[dict[str, Callable[[float], float]]] = {
    "deg": lambda radians: radians / math.pi * 180,
    "rad": lambda degrees: degrees * math.pi / 180,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "asin": math.asin,
    "acos": math.acos,
    "atan": math.atan,
}

_INTEGER = re.compile(r"([+-]?)(?:0[xX]([0-9a-fA-F]+)|([0-9]+))")
# Left to `re`'s cache: a schema with no floats should not pay to compile them.
_DECIMAL_FLOAT = r"(?ai)[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf|infinity)"
_HEX_FLOAT = r"(?ai)([+-]?)0x(?=\.?[\da-f])([\da-f]*+)\.?([\da-f]*+)p([+-]?\d{1,9})"
_MOST_DIGITS = len(str(2**64))
_FLOAT32_PRECISION = 24


def is_number(token: str) -> bool:
    """Whether a token starts as a number does. `nan` and `inf` are names."""
    return token.lstrip("+-.")[:1].isdigit()


def parse_scalar(text: str, scalar: Scalar) -> float:
    """The bool, int or float that `text` gives a field of type `scalar`."""
    if scalar.is_float:
        return parse_float(text, scalar)
    if scalar is not BOOL:
        return parse_integer(text, scalar)
    if text in ("true", "false"):
        return text == "true"
    if not _INTEGER.fullmatch(text):
        raise LexingError(f"expected true or false, not {shorten(text)!r}")
    return bool(parse_integer(text, UINT8))


def parse_integer(text: str, scalar: Scalar | None = None) -> int:
    """A decimal or hexadecimal integer, which must fit `scalar` if one is given."""
    match = _INTEGER.fullmatch(text)
    if not match:
        raise LexingError(f"expected an integer, not {shorten(text)!r}")
    sign, hexadecimal, decimal = match.groups()
    digits = (hexadecimal or decimal).lstrip("0") or "0"
    if len(digits) <= _MOST_DIGITS:
        number = int(sign + digits, 16 if hexadecimal else 10)
        if scalar is None or scalar.holds(number):
            return number
    bounds = f"{scalar} ({scalar.minimum} to {scalar.maximum})" if scalar else "64 bits"
    raise LexingError(f"{shorten(text)} does not fit {bounds}", code="out_of_range")


def parse_float(text: str, scalar: Scalar = FLOAT64) -> float:
    """The nearest value of `scalar`. NaN has no sign.

    flatc reads a number that is too large as infinity. We refuse it, as `encode` does.
    """
    if re.fullmatch(_DECIMAL_FLOAT, text):
        number = float(text)
    elif re.fullmatch(_HEX_FLOAT, text):
        try:
            number = float.fromhex(text)
        except OverflowError:
            number = math.inf
    else:
        hint = "; a hexadecimal float needs an exponent, such as p0" if "0x" in text.lower() else ""
        raise LexingError(f"expected a number, not {shorten(text)!r}{hint}")
    if math.isnan(number):
        return math.nan
    if scalar is FLOAT32:
        number = _round_to_float32(number, text)
    if math.isinf(number) and "inf" not in text.lower():
        raise LexingError(f"{shorten(text)} is out of range for {scalar}", code="out_of_range")
    return number


def call(function: str, argument: float) -> str:
    """The result as text, since flatc keeps only twelve decimals of it."""
    try:
        result = FUNCTIONS[function](argument)
    except ValueError:
        return "nan"
    if math.isinf(result) and math.isfinite(argument):
        reason = f"{function}({argument}) is out of range for {FLOAT64}"
        raise LexingError(reason, code="out_of_range")
    return f"{result:.12f}"


def _round_to_float32(number: float, text: str) -> float:
    rounded = _nearest_float32(number)
    might_be_a_tie = math.ldexp(math.frexp(number)[0], _FLOAT32_PRECISION + 1).is_integer()
    # The double may lie exactly halfway between two float32s although the text does not. Then
    # the text decides which way to round.
    if might_be_a_tie and rounded != number and (side := _side_of(number, text)):
        return _nearest_float32(math.nextafter(number, side * math.inf))
    return rounded


def _nearest_float32(number: float) -> float:
    try:
        return float(FLOAT32.stored(number))
    except OverflowError:
        return math.copysign(math.inf, number)


def _side_of(number: float, text: str) -> int:
    """1 if the exact value of `text` is above `number`, -1 if it is below, and else 0."""
    from decimal import Decimal
    from fractions import Fraction

    if match := re.fullmatch(_HEX_FLOAT, text):
        sign, whole, fraction, exponent = match.groups()
        scale = Fraction(2) ** (int(exponent) - 4 * len(fraction))
        exact = int(sign + whole + fraction, 16) * scale
        return (exact > number) - (exact < number)
    return int(Decimal(text).compare(Decimal.from_float(number)))
