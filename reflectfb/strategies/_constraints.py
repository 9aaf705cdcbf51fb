"""Reads attrs' standard validators as bounds to draw within."""

from __future__ import annotations

import re
from typing import Any, NamedTuple


class Bound(NamedTuple):
    number: Any
    is_open: bool


class Constraints(NamedTuple):
    low: Bound | None = None
    high: Bound | None = None
    shortest: int = 0
    longest: int | None = None
    options: tuple[Any, ...] | None = None
    pattern: re.Pattern[Any] | None = None
    alternatives: tuple[Constraints, ...] = ()
    element: Constraints | None = None
    needs_value: bool = False
    is_key: bool = False
    """Keys have no NaN, which has no order, and no NUL, where C++ stops comparing."""


FREE = Constraints()


def constraints_of(validator: Any, known: Constraints = FREE) -> Constraints:
    """Narrow `known` by a validator. One that is not understood is met by drawing again."""
    present = known._replace(needs_value=True)
    # attrs keeps these classes private, and a renamed one must not break the import.
    match type(validator).__name__:
        case "_AndValidator":
            for part in validator._validators:
                known = constraints_of(part, known)
        case "_OrValidator":
            each = tuple(constraints_of(part, known) for part in validator.validators)
            return known._replace(alternatives=each, needs_value=all(c.needs_value for c in each))
        case "_OptionalValidator":
            inner = constraints_of(validator.validator, known)
            return inner._replace(needs_value=known.needs_value)
        case "_InstanceOfValidator" if not isinstance(None, validator.type):
            return present
        case "_NumberValidator":
            return _bounded(present, validator.compare_op, validator.bound)
        case "_MinLengthValidator":
            return present._replace(shortest=max(known.shortest, validator.min_length))
        case "_MaxLengthValidator":
            limits = (known.longest, validator.max_length)
            return present._replace(longest=min(limit for limit in limits if limit is not None))
        case "_MatchesReValidator":
            return present._replace(pattern=validator.pattern)
        case "_InValidator" if isinstance(options := validator.options, range) and options:
            low, high = sorted((options[0], options[-1]))
            if abs(options.step) == 1:
                return _bounded(_bounded(present, ">=", low), "<=", high)
            return present._replace(options=tuple(options))
        case "_InValidator" if hasattr(validator.options, "__iter__"):
            # A set's order varies between runs, and a seed must not.
            listed = tuple(sorted(validator.options, key=repr))
            return known._replace(options=listed, needs_value=None not in listed)
        case "_DeepIterable":
            whole = constraints_of(validator.iterable_validator, present)
            return whole._replace(element=constraints_of(validator.member_validator))
    return known


def _bounded(known: Constraints, comparison: str, number: Any) -> Constraints:
    bound = Bound(number, is_open="=" not in comparison)
    if comparison.startswith(">"):
        return known._replace(low=max(bound, known.low or bound))
    tighter = min(bound, known.high or bound, key=lambda high: (high.number, not high.is_open))
    return known._replace(high=tighter)
