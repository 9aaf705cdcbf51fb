"""Tests values against constraints, mostly by built-in functions, which are quick from C."""

from __future__ import annotations

import functools
import math
import operator
import reprlib
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

from .._layout.constraints import OF_PARTS, PATTERNS, Constraints
from .._tuples import NamedTuple
from .validators import NOT_NONE


class Test(NamedTuple):
    """A value passes if `function(value, *operands)` is true. validate.c reads this by position."""

    allows_none: bool
    of_length: bool
    """Whether the function gets `len(value)` in place of the value."""
    function: Callable[..., object]
    operands: tuple[object, ...] = ()


_SMALL = 2**30 - 1
"""The largest int that the C engine reads without a call."""


def _is_multiple(value: Any, step: Any) -> Any:
    """Floats may be off by their rounding, or else 0.5 would be no multiple of 0.1."""
    if isinstance(value, float) and math.isfinite(value) and step % 1:
        return abs(math.remainder(value, step)) <= 2 * math.ulp(value)
    return value % step == 0


_FUNCTIONS: dict[str, Callable[[Any, Any], object]] = {
    **{kind: getattr(operator, kind) for kind in ("gt", "ge", "lt", "le")},
    "multiple_of": _is_multiple,
    "min_len": operator.ge,
    "max_len": operator.le,
    "instance_of": isinstance,
}
_DEMANDS = {
    "gt": "must be > {}",
    "ge": "must be >= {}",
    "lt": "must be < {}",
    "le": "must be <= {}",
    "multiple_of": "must be a multiple of {}",
    "min_len": "must have a length >= {}",
    "max_len": "must have a length <= {}",
    "one_of": "must be in {}",
    "not_none": "must have a value",
    "any_of": "must meet one of its constraints",
    **dict.fromkeys(PATTERNS, "must match {}"),
}


def validator_for(constraints: Constraints) -> Callable[[Any, Any, Any], None]:
    """An attrs validator that demands them all."""
    tests = tests_of(constraints)
    may_be_none = NOT_NONE not in constraints
    # attrs makes a call for each validator. To cost no more, the usual tests are made in one loop.
    usual: list[Any] = [(t.function, t.of_length, *t.operands) for t in tests if t.operands]
    others = tuple(test for test in tests if not test.operands)

    def validate(_: object, attribute: Any, value: Any) -> None:
        if value is None:
            if may_be_none:
                return
        else:
            for function, of_length, operand in usual:
                if not function(len(value) if of_length else value, operand):
                    break
            else:
                if not others or passes(others, value):
                    return
        raise ValueError(_complaint(constraints, attribute.name, value))

    validate._fb_constraints = constraints  # type: ignore[attr-defined]
    return validate


def tests_of(constraints: Constraints) -> tuple[Test, ...]:
    """The tests of all constraints but those of the kind "validator"."""
    return tuple(_tests(constraints))


def passes(tests: tuple[Test, ...], value: Any) -> bool:
    for allows_none, of_length, function, operands in tests:
        if value is None:
            if not allows_none:
                return False
        elif not function(len(value) if of_length else value, *operands):
            return False
    return True


def passing_range(test: Test) -> tuple[int, int]:
    """The first and the last of some small ints or lengths that all pass. There may be none."""
    low, high = -_SMALL, _SMALL
    bound = test.operands[0] if test.operands else None
    if type(bound) is not int or abs(bound) >= _SMALL:
        return high, low
    if test.function in (operator.gt, operator.ge):
        return bound + (test.function is operator.gt), high
    if test.function in (operator.lt, operator.le):
        return low, bound - (test.function is operator.lt)
    return high, low


def _complaint(constraints: Constraints, name: str, value: Any) -> str:
    """What is wrong with a value that does not meet them all."""
    kind, operand = NOT_NONE
    if value is not None:
        kind, operand = next(each for each in constraints if not passes(tests_of((each,)), value))
    if kind in OF_PARTS:
        tests = tests_of(operand)
        parts = value.items() if kind == "values" else enumerate(value)
        step, part = next((step, part) for step, part in parts if not passes(tests, part))
        has_steps = kind == "values" or not isinstance(value, Mapping | Set)
        return _complaint(operand, f"{name}[{step!r}]" if has_steps else f"{name}[*]", part)
    shown = getattr(operand, "__name__", None) or reprlib.repr(getattr(operand, "pattern", operand))
    demand = _DEMANDS.get(kind, "must satisfy {}").format(shown)
    return f"{name!r} {demand}: {len(value) if kind.endswith('_len') else reprlib.repr(value)}"


def _tests(constraints: Constraints) -> Iterator[Test]:
    test = functools.partial(Test, NOT_NONE not in constraints)
    for kind, operand in constraints:
        if kind in _FUNCTIONS:
            yield test(kind.endswith("_len"), _FUNCTIONS[kind], (operand,))
        elif kind in PATTERNS:
            yield test(False, getattr(operand, kind))
        elif kind == "one_of":
            yield test(False, functools.partial(operator.contains, operand))
        elif kind == "predicate":
            yield test(False, operand)
        elif kind == "any_of":
            yield test(False, _passes_any, (tuple(map(tests_of, operand)),))
        elif kind in OF_PARTS:
            check = functools.partial(passes, tests_of(operand))
            yield test(False, _values_pass if kind == "values" else _items_pass, (check,))


def _passes_any(value: Any, options: tuple[tuple[Test, ...], ...]) -> bool:
    return any(passes(tests, value) for tests in options)


def _items_pass(items: Any, check: Callable[[Any], bool]) -> bool:
    return all(map(check, items))


def _values_pass(mapping: Any, check: Callable[[Any], bool]) -> bool:
    return all(map(check, mapping.values()))
