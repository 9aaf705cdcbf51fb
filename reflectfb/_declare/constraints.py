"""Reads the marks of `annotated-types` in an annotation as constraints.

We do not depend on that package. If a program has not imported it, no annotation has such marks.
"""

from __future__ import annotations

import math
import re
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

from .._layout.constraints import Constraint, Constraints, Kind
from .scope import UnresolvedName

_DEEPEST_ANNOTATION = 32
_MARKS: dict[str, tuple[Kind, str]] = {
    "Gt": ("gt", "gt"),
    "Ge": ("ge", "ge"),
    "Lt": ("lt", "lt"),
    "Le": ("le", "le"),
    "MultipleOf": ("multiple_of", "multiple_of"),
    "MinLen": ("min_len", "min_length"),
    "MaxLen": ("max_len", "max_length"),
    "Predicate": ("predicate", "func"),
}
"""For each class of marks, the kind of constraint, and the attribute that has its operand."""


def may_have_marks() -> bool:
    return "annotated_types" in sys.modules


def marked_constraints(hint: Any, look_up: Callable[[Any], Any], depth: int = 0) -> Constraints:
    """`look_up` gives what a quoted name, an alias or a type variable stands for."""
    if not may_have_marks() or depth > _DEEPEST_ANNOTATION:
        return ()
    try:
        hint = look_up(hint)
    except UnresolvedName:
        return ()

    def within(part: Any) -> Constraints:
        return marked_constraints(part, look_up, depth + 1)

    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return (*within(arguments[0]), *(each for mark in arguments[1:] for each in _of_mark(mark)))
    if origin in (typing.Union, types.UnionType):
        others = [each for each in arguments if each is not types.NoneType]
        return within(others[0]) if len(others) == 1 else ()
    parts = zip(_kinds_of_parts(origin, arguments), arguments, strict=False)
    return tuple(Constraint(kind, inner) for kind, part in parts if (inner := within(part)))


def _kinds_of_parts(origin: Any, arguments: tuple[Any, ...]) -> tuple[Kind, ...]:
    """The items of a `tuple[A, B]` are not here, since they are fields of a table."""
    if not isinstance(origin, type) or origin.__module__.partition(".")[0] not in (
        "builtins",
        "collections",
    ):
        return ()
    if issubclass(origin, abc.Mapping):
        return "keys", "values"
    return () if origin is tuple and arguments[1:] != (...,) else ("each",)


def _of_mark(mark: Any) -> Iterator[Constraint]:
    package = sys.modules["annotated_types"]
    is_pydantic = type(mark).__module__.startswith("pydantic.")
    if getattr(type(mark), "__is_annotated_types_grouped_metadata__", False):
        yield from (each for part in mark for each in _of_mark(part))
    elif is_pydantic and hasattr(mark, "metadata"):
        yield from (each for part in mark.metadata for each in _of_mark(part))
    elif is_pydantic:
        yield from _of_pydantic(mark)
    for name, (kind, attribute) in _MARKS.items():
        if isinstance(mark, getattr(package, name)):
            yield Constraint(kind, getattr(mark, attribute))


def _of_pydantic(mark: Any) -> Iterator[Constraint]:
    if getattr(mark, "pattern", None):
        yield Constraint("search", re.compile(mark.pattern))
    if getattr(mark, "allow_inf_nan", None) is False:
        yield Constraint("predicate", math.isfinite)
    limits = {name: getattr(mark, name, None) for name in ("max_digits", "decimal_places")}
    if limits := {name: limit for name, limit in limits.items() if limit is not None}:
        yield Constraint("predicate", _digit_test(limits))


def _digit_test(limits: dict[str, Any]) -> Callable[[Any], bool]:
    """pydantic has its own way to count a `Decimal`'s digits, so it does the counting."""
    from decimal import Decimal

    from pydantic_core import SchemaValidator, core_schema

    validator = SchemaValidator(core_schema.decimal_schema(**limits))

    def test(value: Any) -> bool:
        return validator.isinstance_python(value)

    test.__name__ = ", ".join(f"{name}={limit}" for name, limit in limits.items())
    places = limits.get("decimal_places", 0)
    enough = [Constraint("multiple_of", Decimal(10) ** -places)]
    if "max_digits" in limits:
        bound = Decimal(10) ** (limits["max_digits"] - places)
        enough += Constraint("gt", -bound), Constraint("lt", bound)
    # Strategies draw within these, since few values pass by chance.
    test._fb_met_by = tuple(enough)  # type: ignore[attr-defined]
    return test
