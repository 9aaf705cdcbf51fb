"""Reads the marks of `annotated-types` and pydantic in an annotation as constraints.

We depend on neither package. If a program has imported neither, no annotation has such marks.
"""

from __future__ import annotations

import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

from .._errors import SchemaError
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
    return "annotated_types" in sys.modules or "pydantic" in sys.modules


def marked_constraints(
    hint: Any, look_up: Callable[[Any], Any], is_decorated: bool = False, depth: int = 0
) -> Constraints:
    """`look_up` gives what a quoted name, an alias or a type variable stands for.

    In an undecorated class, pydantic itself serves the marks that are no constraints.
    """
    if not may_have_marks() or depth > _DEEPEST_ANNOTATION:
        return ()
    try:
        hint = look_up(hint)
    except UnresolvedName:
        return ()

    def within(part: Any) -> Constraints:
        return marked_constraints(part, look_up, is_decorated, depth + 1)

    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        marked = (each for mark in arguments[1:] for each in _of_mark(mark, is_decorated))
        return (*within(arguments[0]), *marked)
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


def _of_mark(mark: Any, is_decorated: bool) -> Iterator[Constraint]:
    if getattr(type(mark), "__is_annotated_types_grouped_metadata__", False):
        yield from (each for part in mark for each in _of_mark(part, is_decorated))
        return
    classes = (mark if isinstance(mark, type) else type(mark)).__mro__
    if any(each.__module__.startswith("pydantic.") for each in classes):
        from . import pydantic_marks

        if is_decorated:
            pydantic_marks.refuse_unless_served(mark)
        yield from pydantic_marks.constraints_of_mark(mark)
        for part in getattr(mark, "metadata", ()):
            yield from _of_mark(part, is_decorated)
    elif package := sys.modules.get("annotated_types"):
        if isinstance(mark, package.Timezone):
            yield Constraint("predicate", _zone_test(mark.tz))
        for name, (kind, attribute) in _MARKS.items():
            if isinstance(mark, getattr(package, name)):
                yield Constraint(kind, getattr(mark, attribute))


def _zone_test(zone: Any) -> Callable[[Any], bool]:
    if zone is None:
        return is_naive
    if zone is ...:
        return is_aware
    if str(zone) in ("UTC", "Etc/UTC"):
        return is_in_utc
    raise SchemaError(f"no zone is stored and times are read in UTC, so they cannot be in {zone}")


# Messages and exported schemas show these three names.
def is_naive(value: Any) -> bool:
    return value.utcoffset() is None


def is_aware(value: Any) -> bool:
    return value.utcoffset() is not None


def is_in_utc(value: Any) -> bool:
    return is_aware(value) and not value.utcoffset()
