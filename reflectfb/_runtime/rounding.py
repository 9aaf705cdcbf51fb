"""A float may meet a constraint as it is given, and break it once it is stored as a float32."""

from __future__ import annotations

from typing import Any

from .._layout import FLOAT32, Array, Vector
from .._layout.constraints import OF_PARTS, Constraints

_UNAFFECTED = ("not_none", "min_len", "max_len", "instance_of")


def holds_float32(declared: Any) -> bool:
    """Whether a type is a float32, or has them as its elements or as a dict's values."""
    if declared.is_map or declared.is_wrapper:
        return holds_float32(declared.record.fields[-1].type)
    return (
        holds_float32(declared.element)
        if isinstance(declared, Vector | Array)
        else declared is FLOAT32
    )


def rounded(value: Any) -> Any:
    """A value of such a type, as it will be read back."""
    if type(value) is dict:
        return {key: rounded(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(rounded, value))
    return FLOAT32.stored(value) if isinstance(value, float) else value


def survive_rounding(constraints: Constraints) -> bool:
    return all(_survives(kind, operand) for kind, operand in constraints)


def _survives(kind: str, operand: Any) -> bool:
    if kind in OF_PARTS:
        return survive_rounding(operand)
    if kind in ("ge", "le") and isinstance(operand, int | float) and FLOAT32.holds(operand):
        # Rounding keeps the order, so it cannot take a value past a bound that is stored exactly.
        return bool(FLOAT32.stored(operand) == operand)
    return kind in _UNAFFECTED
