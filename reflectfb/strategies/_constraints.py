"""Sums up a field's constraints as bounds to draw within. The rest are met by drawing again."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from .._layout.constraints import Constraint, Constraints
from .._runtime.checks import Test, tests_of


class Bound(NamedTuple):
    number: Any
    is_open: bool


class Wanted(NamedTuple):
    low: Bound | None = None
    high: Bound | None = None
    shortest: int = 0
    longest: int | None = None
    options: tuple[Any, ...] | None = None
    pattern: re.Pattern[Any] | None = None
    alternatives: tuple[Wanted, ...] = ()
    step: Any = None
    """What the number must be a multiple of."""
    element: Wanted | None = None
    """For a dict, this is about its keys."""
    value: Wanted | None = None
    """For a dict's values."""
    fields: tuple[Wanted, ...] = ()
    """For the fields of a synthetic table, in order."""
    tests: tuple[Test, ...] = ()
    """For a part of a field's value, all its constraints, so that it alone is drawn again."""
    needs_value: bool = False
    is_key: bool = False
    """Keys have no NaN, which has no order, and no NUL, where C++ stops comparing."""


FREE = Wanted()


def narrowed(known: Wanted, constraints: Constraints) -> Wanted:
    for kind, operand in constraints:
        match kind:
            case "not_none":
                known = known._replace(needs_value=True)
            case "gt" | "ge":
                bound = Bound(operand, is_open=kind == "gt")
                known = known._replace(low=max(bound, known.low or bound))
            case "lt" | "le":
                bound = Bound(operand, is_open=kind == "lt")
                high = min(bound, known.high or bound, key=lambda b: (b.number, not b.is_open))
                known = known._replace(high=high)
            case "min_len":
                known = known._replace(shortest=max(known.shortest, operand))
            case "max_len" if known.longest is None or operand < known.longest:
                known = known._replace(longest=operand)
            case "fullmatch" | "match" | "search":
                known = known._replace(pattern=operand)
            case "one_of" if isinstance(operand, range) and operand and abs(operand.step) == 1:
                least, most = sorted((operand[0], operand[-1]))
                known = narrowed(known, (Constraint("ge", least), Constraint("le", most)))
            case "one_of":
                # A set's order varies between runs, and a seed must not.
                listed = operand if isinstance(operand, range) else sorted(operand, key=repr)
                known = known._replace(options=tuple(listed))
            case "multiple_of":
                known = known._replace(step=operand)
            case "predicate":
                known = narrowed(known, getattr(operand, "_fb_met_by", ()))
            case "each" | "keys":
                known = known._replace(element=_part(known.element or FREE, operand))
            case "values":
                known = known._replace(value=_part(known.value or FREE, operand))
    for kind, operand in constraints:
        if kind == "any_of":
            return known._replace(alternatives=tuple(narrowed(known, each) for each in operand))
    return known


def _part(known: Wanted, constraints: Constraints) -> Wanted:
    return narrowed(known._replace(tests=known.tests + tests_of(constraints)), constraints)
