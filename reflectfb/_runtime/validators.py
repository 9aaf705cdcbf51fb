"""Recognises attrs' standard validators, and restates them as plain constraints."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator
from typing import Any

from .._layout.constraints import Constraint, Constraints

NOT_NONE = Constraint("not_none")
_COMPARISONS: dict[object, Any] = {
    getattr(operator, kind): kind for kind in ("gt", "ge", "lt", "le")
}


def constraints_of(validator: Any) -> Constraints:
    """All that `validator` demands. What is not recognised is of the kind "validator"."""
    try:
        return tuple(_recognised(validator))
    except AttributeError:
        # The validators' attributes are private, so a later attrs may rename them.
        return (Constraint("validator", validator),)


def needs_instance(constraints: Constraints) -> bool:
    """Whether one of them is a validator that is not recognised, and may look at other fields."""
    return any(kind == "validator" for kind, _ in constraints)


def _recognised(validator: Any) -> Iterator[Constraint]:
    # attrs does not export these classes, so they are known by name.
    cls = type(validator)
    match cls.__name__ if cls.__module__.startswith("attr.") else None:
        case "_AndValidator":
            for part in validator._validators:
                yield from _recognised(part)
        case "_OptionalValidator":
            inner = constraints_of(validator.validator)
            yield from (each for each in inner if each is not NOT_NONE and each.kind != "validator")
            yield from _unless_complete(validator, inner)
        case "_OrValidator":
            options = tuple(map(constraints_of, validator.validators))
            if all(NOT_NONE in option for option in options):
                yield NOT_NONE
            yield Constraint("any_of", options)
            yield from _unless_complete(validator, *options)
        case "_DeepIterable":
            whole, each = map(
                constraints_of, (validator.iterable_validator, validator.member_validator)
            )
            yield from (NOT_NONE, *whole, Constraint("each", each))
            yield from _unless_complete(validator, each)
        case "_InstanceOfValidator":
            yield from () if isinstance(None, validator.type) else (NOT_NONE,)
            yield Constraint("instance_of", validator.type)
        case "_InValidator" if _lists_values(options := validator.options):
            yield from () if not isinstance(options, range) and None in options else (NOT_NONE,)
            yield Constraint("one_of", options)
        case "_NumberValidator" if validator.compare_func in _COMPARISONS:
            yield from (NOT_NONE, Constraint(_COMPARISONS[validator.compare_func], validator.bound))
        case "_MinLengthValidator":
            yield from (NOT_NONE, Constraint("min_len", validator.min_length))
        case "_MaxLengthValidator":
            yield from (NOT_NONE, Constraint("max_len", validator.max_length))
        case "_MatchesReValidator":
            yield from (NOT_NONE, Constraint(validator.match_func.__name__, validator.pattern))
        case _ if validator is not None:
            # Those that we make for an annotation carry their constraints.
            yield from getattr(validator, "_fb_constraints", [Constraint("validator", validator)])


def _unless_complete(validator: Any, *inner: Constraints) -> Iterator[Constraint]:
    """`validator` itself, if a part of it is not recognised."""
    if any(map(needs_instance, inner)):
        yield Constraint("validator", validator)


def _lists_values(options: object) -> bool:
    """Whether `in` means one of the listed values. A string also contains its substrings."""
    return isinstance(options, Collection) and not isinstance(options, str | bytes)
