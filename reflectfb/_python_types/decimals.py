"""`Decimal`, stored as its text, with every digit."""

from __future__ import annotations

import re
import reprlib
from decimal import Context, Decimal, InvalidOperation

from .._errors import DecodeError
from .._layout import STRING, Adapted, Form
from .._runtime.coercion import wrong_type

# `Decimal` itself also takes spaces, underscores and the digits of other scripts.
_NUMBER = re.compile(r"(?ai)[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?|s?nan\d*)")
# The thread's own context could change the spelling, or turn a bad number into NaN.
_CONTEXT = Context(capitals=1, traps=[InvalidOperation])


def _to_wire(value: object) -> str:
    if not isinstance(value, Decimal):
        raise wrong_type("Decimal", value)
    return _CONTEXT.to_sci_string(value)


def _from_wire(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise DecodeError(f"{reprlib.repr(text)} is not a decimal number", code="invalid")
    try:
        return Decimal(text, _CONTEXT)
    except InvalidOperation:
        reason = f"the exponent of {reprlib.repr(text)} is too large"
        raise DecodeError(reason, code="out_of_range") from None


_FORM = Form(
    "decimal.Decimal",
    "A decimal number, such as -12.50 or 1E+3.",
    json_schema={"pattern": r"^-?([0-9]+(\.[0-9]+)?(E[-+][0-9]+)?|Infinity|s?NaN[0-9]*)$"},
    surely_valid=r"^-?[0-9]+(\.[0-9]+)?(E[-+][0-9]{1,4})?$",
    # Without NaN, because comparing a signalling NaN raises an error.
    strategy=lambda st, low, high: st.decimals(low, high, allow_nan=False),
    in_c=("DECIMAL", Decimal(0)),
)
_DECIMAL = Adapted(STRING, _to_wire, _from_wire, Decimal, _FORM)


def entries(_: str) -> list[Adapted]:
    return [_DECIMAL]
