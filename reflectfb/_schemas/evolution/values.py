"""Changes to which values a field takes and what they mean, where the stored type is the same."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from ... import _layout as layout
from ..._layout.constraints import OF_PARTS, Constraint, Constraints
from ..._runtime.checks import passes, tests_of
from ..default_text import spell_default
from ..forms import metadata_with_meaning, without_user_adapters
from ..recorded_constraints import plain_constraints, recorded_constraints
from ..recorded_types import recorded_type
from .python_types import python_type_changes

_Item = layout.AnyField | layout.UnionMember

# For two kinds of constraint, the test of their operands under which the first implies the second.
_IMPLIES: dict[tuple[str, str], Callable[[Any, Any], object]] = {
    **dict.fromkeys(
        [("gt", "gt"), ("gt", "ge"), ("ge", "ge"), ("min_len", "min_len")], operator.ge
    ),
    **dict.fromkeys(
        [("lt", "lt"), ("lt", "le"), ("le", "le"), ("max_len", "max_len")], operator.le
    ),
    ("ge", "gt"): operator.gt,
    ("le", "lt"): operator.lt,
    ("multiple_of", "multiple_of"): lambda step, other: other and step % other == 0,
    ("one_of", "one_of"): lambda values, others: all(value in others for value in values),
}


def value_changes(old: _Item, new: _Item) -> Iterator[str]:
    if _states_its_type_in_comments(old, new):
        return
    retyped = list(python_type_changes(old.type, new.type))
    yield from retyped or _constraint_changes(old, new)


def absence_trouble(field: layout.Field) -> str | None:
    """Why a new field is wrong for older buffers, though it is not required."""
    held = without_user_adapters(field.type)
    is_arbitrary = held.form and held.form.has_arbitrary_zero and field.default == 0
    if field.has_factory or is_arbitrary:
        zero = held.from_wire(0) if isinstance(held, layout.Adapted) else spell_default(field)
        why = ", not as a value from its factory" if field.has_factory else ""
        return f"it is new, and older buffers read as {zero}{why}; make it optional"
    constraints = plain_constraints(field)
    if constraints and not passes(tests_of(constraints), _absent_value(field)):
        return "it is new, and its default breaks its constraints, so every older buffer is refused"
    return None


def _absent_value(field: layout.Field) -> Any:
    if field.presence is layout.Presence.OPTIONAL:
        return None
    if field.default is None:
        return {}  # Any empty container meets the same constraints.
    return (
        field.type.from_wire(field.default)
        if isinstance(field.type, layout.Adapted)
        else field.default
    )


def _states_its_type_in_comments(old: _Item, new: _Item) -> bool:
    """Exports of release 0.2.0 have no attribute for a Python type, only the comment on it."""
    if recorded_type(old) or not recorded_type(new):
        return False
    comments = metadata_with_meaning(new._replace(metadata=layout.Metadata())).doc
    return bool(comments) and tuple(old.metadata.doc[-len(comments) :]) == comments


def _constraint_changes(old: _Item, new: _Item) -> Iterator[str]:
    was, now = recorded_constraints(old), recorded_constraints(new)
    if was == now:
        return
    before, after = plain_constraints(old), plain_constraints(new)
    change = f"its constraints changed from {was or 'none'} to {now or 'none'}"
    if not _implies(before, after):
        yield f"{change}, so older values may be refused"
    elif not _implies(after, before):
        yield f"{change}, so old readers may refuse new values"


def _implies(given: Constraints, wanted: Constraints) -> bool:
    """Whether every value that meets the first surely meets the second."""
    return all(any(_implies_one(each, other) for each in given) for other in wanted)


def _implies_one(given: Constraint, wanted: Constraint) -> bool:
    if given == wanted:
        return True
    if given.kind == wanted.kind and given.kind in OF_PARTS:
        return _implies(given.operand, wanted.operand)
    test = _IMPLIES.get((given.kind, wanted.kind))
    # A range may be too long to go through, and the operands of two schemas may differ in type.
    if test is None or isinstance(given.operand, range):
        return False
    try:
        return bool(test(given.operand, wanted.operand))
    except (TypeError, ArithmeticError):
        return False
