"""Tests values against constraints, mostly by built-in functions, which are quick from C."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._layout.constraints import OF_PARTS, Constraints
from .validators import NOT_NONE


class Test(NamedTuple):
    """A value passes if `function(value, *operands)` is true. validate.c reads this by position."""

    allows_none: bool
    of_length: bool
    """Whether the function gets `len(value)` in place of the value."""
    function: Callable[..., object]
    operands: tuple[object, ...] = ()


_FUNCTIONS: dict[str, Callable[[Any, Any], object]] = {
    **{kind: getattr(operator, kind) for kind in ("gt", "ge", "lt", "le")},
    "multiple_of": lambda value, step: value % step == 0,
    "min_len": operator.ge,
    "max_len": operator.le,
    "instance_of": isinstance,
}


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


def _tests(constraints: Constraints) -> Iterator[Test]:
    test = functools.partial(Test, NOT_NONE not in constraints)
    for kind, operand in constraints:
        if kind in _FUNCTIONS:
            yield test(kind.endswith("_len"), _FUNCTIONS[kind], (operand,))
        elif kind in ("fullmatch", "match", "search"):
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
