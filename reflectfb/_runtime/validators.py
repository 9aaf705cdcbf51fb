"""Restates attrs' standard validators as calls of built-in functions, which are quick from C.

These checks can only let a value pass. If one fails, the validators themselves run and say why.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import attrs


class Check(NamedTuple):
    """A field passes if `test(value, *operands)` is true. The C engine reads this by position."""

    slot: int
    allows_none: bool
    of_length: bool
    """Whether the test gets `len(value)` in place of the value."""
    test: Callable[..., object]
    operands: tuple[object, ...] = ()


def quick_checks(cls: type[Any], slots: Mapping[str, int]) -> tuple[Check, ...] | None:
    """All that the validators of `cls` demand, or None unless each is a standard validator."""
    try:
        return tuple(
            check
            for attribute in attrs.fields(cls)
            if attribute.validator
            for check in _checks(attribute.validator, slots[attribute.name], allows_none=False)
        )
    except (LookupError, AttributeError):
        # The validators' attributes are private, so a later attrs may rename them.
        return None


def _checks(validator: Any, slot: int, *, allows_none: bool) -> Iterator[Check]:
    check = functools.partial(Check, slot, allows_none)
    match _standard_kinds()[type(validator)]:
        case "and":
            for part in validator._validators:
                yield from _checks(part, slot, allows_none=allows_none)
        case "optional":
            yield from _checks(validator.validator, slot, allows_none=True)
        case "number":
            yield check(False, validator.compare_func, (validator.bound,))
        case "instance_of":
            yield check(False, isinstance, (validator.type,))
        case "in":
            yield check(False, functools.partial(operator.contains, validator.options))
        case "matches_re":
            yield check(False, validator.match_func)
        case "min_len":
            yield check(True, operator.ge, (validator.min_length,))
        case "max_len":
            yield check(True, operator.le, (validator.max_length,))


@functools.cache
def _standard_kinds() -> dict[type, str]:
    """attrs does not export these classes, so each is found from an instance."""
    standard = attrs.validators
    samples: dict[str, object] = {
        "and": standard.and_(),
        "optional": standard.optional(standard.lt(0)),
        "number": standard.lt(0),
        "instance_of": standard.instance_of(int),
        "in": standard.in_(()),
        "matches_re": standard.matches_re(""),
        "min_len": standard.min_len(0),
        "max_len": standard.max_len(0),
    }
    return {type(sample): kind for kind, sample in samples.items()}
