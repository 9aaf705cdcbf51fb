"""Records a field's constraints in an attribute of an exported schema, and reads them back.

The attribute is a list of calls, as in `gt(0), max_len(5), each(one_of('a', 'b'))`. A time or a
decimal stands in its stored form. These texts are stored data, so later releases must read them.
"""

from __future__ import annotations

import ast
import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

from .. import _layout as layout
from .._errors import Error, SchemaError
from .._layout.constraints import OF_PARTS, PATTERNS, Constraint, Constraints

_BOUNDS = ("gt", "ge", "lt", "le", "multiple_of")
_LENGTHS = ("min_len", "max_len")


def plain_constraints(field: Any) -> Constraints:
    """The field's constraints that a schema can record, just as loading that schema gives them."""
    return restored_constraints(field.type, recorded_constraints(field))


def recorded_constraints(field: Any) -> str:
    constraints = getattr(field, "constraints", ())
    calls = [*_calls(field.type, constraints)]
    may_be_none = getattr(field, "presence", None) is layout.Presence.OPTIONAL
    if may_be_none and Constraint("not_none") in constraints:
        calls.insert(0, "not_none()")
    return ", ".join(dict.fromkeys(calls))


def restored_constraints(held: layout.Type, text: str) -> Constraints:
    try:
        calls: Any = ast.parse(f"[{text}]", mode="eval").body
        return tuple(_constraints(held, calls.elts))
    except (
        Error,
        AttributeError,
        ArithmeticError,
        LookupError,
        MemoryError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
        re.error,
    ):
        raise SchemaError(f"its constraints, {text!r}, cannot be read") from None


def _calls(held: Any, constraints: Constraints) -> Iterator[str]:
    held = unwrapped(held)
    # What a constraint says of a user's own type says nothing of what `fb.As` stores.
    if isinstance(held, layout.Adapted) and not held.form:
        return
    for kind, operand in constraints:
        # An operand that has no literal leaves its constraint out.
        with contextlib.suppress(ValueError, AttributeError):
            if arguments := ", ".join(_arguments(held, kind, operand)):
                yield f"{kind}({arguments})"


def _arguments(held: Any, kind: str, operand: Any) -> list[str]:
    if kind in _LENGTHS:
        return [_literal(layout.INT64, operand)]
    if kind in _BOUNDS:
        return [_literal(held, operand)]
    if kind in PATTERNS:
        flags = int(operand.flags & ~re.UNICODE)
        return [ascii(operand.pattern), *([str(flags)] if flags else [])]
    if kind in OF_PARTS:
        return [*_calls(part_of(held, kind), operand)]
    if kind == "one_of" and isinstance(operand, range):
        return [repr(operand)]
    if kind == "one_of":
        return sorted({_literal(held, value) for value in operand if value is not None})
    if kind == "any_of":
        options = [", ".join(_calls(held, option)) for option in operand]
        return [f"[{option}]" for option in options] if all(options) else []
    return []


def _literal(held: Any, value: Any) -> str:
    if _is_converted(held, value):
        try:
            value = held.to_wire(value)
        except Error:
            raise ValueError(value) from None
    kinds: tuple[Any, ...] = (bool, int, float, str, bytes)
    for kind in kinds:
        if isinstance(value, kind) and (kind is not float or math.isfinite(value)):
            return ascii(str.__str__(value) if kind is str else kind(value))
    raise ValueError(value)


def _is_converted(held: Any, value: Any) -> bool:
    """A plain number stands for itself as the bound of a `Decimal` or a 16-bit float."""
    if not held.form or held.form.dtype:
        return False
    return held.wire is not layout.STRING or not isinstance(value, int | float)


def _constraints(held: Any, calls: list[Any]) -> Iterator[Constraint]:
    held = unwrapped(held)

    def value(node: Any) -> Any:
        stored = ast.literal_eval(node)
        if type(stored) not in (bool, int, float, str, bytes):
            raise ValueError(stored)
        return held.from_wire(stored) if _is_converted(held, stored) and held.form.name else stored

    # A kind that a later release has added is skipped.
    for call in calls:
        kind, arguments = call.func.id, call.args
        if kind == "not_none":
            yield Constraint(kind)
        elif kind in _LENGTHS:
            yield Constraint(kind, int(ast.literal_eval(arguments[0])))
        elif kind in _BOUNDS:
            yield Constraint(kind, value(arguments[0]))
        elif kind in PATTERNS:
            yield Constraint(kind, re.compile(*map(ast.literal_eval, arguments)))
        elif kind in OF_PARTS:
            yield Constraint(kind, tuple(_constraints(part_of(held, kind), arguments)))
        elif kind == "one_of" and isinstance(arguments[0], ast.Call):
            yield Constraint(kind, range(*map(ast.literal_eval, arguments[0].args)))
        elif kind == "one_of":
            yield Constraint(kind, tuple(map(value, arguments)))
        elif kind == "any_of":
            yield Constraint(kind, tuple(tuple(_constraints(held, o.elts)) for o in arguments))


def unwrapped(held: Any) -> Any:
    return held.record.fields[0].type if held.is_wrapper else held


def part_of(held: Any, kind: str) -> Any:
    if held.is_map:
        return held.record.fields[kind == "values"].type
    return (held.wire if held.is_set else held).element
