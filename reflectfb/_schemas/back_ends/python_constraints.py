"""Writes a field's constraints as Python expressions.

They become attrs' validators where attrs has them, since those need no further package. The rest
can only have come from the marks of annotated-types, and are written as such marks again.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..._errors import SchemaError
from ..._layout import Presence
from ..._layout.constraints import OF_PARTS, PATTERNS, Constraint, Constraints
from ..._runtime.validators import NOT_NONE
from ..recorded_constraints import part_of, unwrapped

if TYPE_CHECKING:
    from .python_expressions import Expressions

_NO_VALIDATOR = ("multiple_of", "keys", "values")
_NO_MARK = ("one_of", "any_of", "not_none", *PATTERNS)


def needs_mark(constraint: Constraint) -> bool:
    kind, operand = constraint
    return kind in _NO_VALIDATOR or (kind == "each" and any(map(needs_mark, operand)))


def marks(body: Expressions, held: Any, constraints: Constraints) -> list[str]:
    """The marks for a value itself. Those of its parts go on their own annotations."""
    found = []
    for kind, operand in constraints:
        if kind in _NO_MARK:
            reason = f"annotated-types has no mark for the constraint {kind}; export a .fbs"
            raise SchemaError(reason, code="unsupported")
        if kind not in OF_PARTS:
            name = kind.title().replace("_", "")
            found.append(f"{body.use('annotated_types')}.{name}({body.value(held, operand)})")
    return found


def validator(body: Expressions, field: Any, constraints: Constraints) -> str | None:
    if not constraints:
        return None
    may_be_none = getattr(field, "presence", None) is Presence.OPTIONAL
    return _all_of(body, field.type, constraints, may_be_none and NOT_NONE not in constraints)


def _all_of(body: Expressions, held: Any, constraints: Constraints, may_be_none: bool) -> str:
    module = f"{body.use('attrs')}.validators"
    # Each of these validators refuses None anyway.
    calls = [f"{module}.{_call(body, held, *each)}" for each in constraints if each != NOT_NONE]
    calls = calls or [f"{module}.not_({module}.in_([None]))"]
    text = calls[0] if len(calls) == 1 else f"{module}.and_({', '.join(calls)})"
    return f"{module}.optional({text})" if may_be_none else text


def _call(body: Expressions, held: Any, kind: str, operand: Any) -> str:
    if kind == "each":
        part = part_of(held, kind)
        may_be_none = part.is_wrapper and part.record.fields[0].presence is Presence.OPTIONAL
        return f"deep_iterable({_all_of(body, unwrapped(part), operand, may_be_none)})"
    if kind == "any_of":
        return f"or_({', '.join(_all_of(body, held, option, False) for option in operand)})"
    if kind in PATTERNS:
        flags = int(operand.flags & ~re.UNICODE)
        return f"matches_re({operand.pattern!r}, {flags}, {body.use('re')}.{kind})"
    if kind == "one_of" and not isinstance(operand, range):
        return f"in_([{', '.join(body.value(held, each) for each in operand)}])"
    return f"{'in_' if kind == 'one_of' else kind}({body.value(held, operand)})"
