"""A field's constraints as keywords of JSON Schema.

One that the keywords cannot state exactly, such as a bound on a date, is left out. The schema then
accepts more than the class does, and never less.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ... import _layout as layout
from ..._layout.constraints import PATTERNS, Constraints
from ..._lexing import shortest_float

Keywords = dict[str, Any]

_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}
_ANCHORED = {"fullmatch": "^(?:{})$", "match": "^(?:{})", "search": "{}"}
_PYTHON_ONLY_SYNTAX = r"\(\?[^:=!<]|\\[AZzNU]|[*+?}]\+|\{,"


def with_constraints(schema: Keywords, held: layout.Type, constraints: Constraints) -> Keywords:
    result = dict(schema)
    for keyword, value in _keywords(schema, held, constraints):
        if keyword not in result:
            result[keyword] = value
        elif "min" in keyword.lower() or "max" in keyword.lower():
            result[keyword] = (max if "min" in keyword.lower() else min)(result[keyword], value)
        else:
            result["allOf"] = [*result.get("allOf", ()), {keyword: value}]
    return result


def _keywords(
    schema: Keywords, held: layout.Type, constraints: Constraints
) -> Iterator[tuple[str, Any]]:
    is_integer = isinstance(held, layout.Scalar) and held.is_integer
    is_text = held is layout.STRING or bool(getattr(held, "choices", ()))
    # The length of a shaped array or a tuple is not that of the object that stands for it.
    counted = _COUNTED.get(str(schema.get("type"))) if is_text or _is_collection(held) else None
    for kind, operand in constraints:
        if kind in _BOUNDS and isinstance(held, layout.Scalar) and type(operand) in (int, float):
            yield _bound(kind, operand, held)
        elif kind == "multiple_of" and is_integer and type(operand) is int and operand:
            yield "multipleOf", abs(operand)
        elif kind in ("min_len", "max_len") and counted:
            yield kind[:3] + counted, max(operand, 0)
        elif kind in PATTERNS and is_text and _is_portable(operand):
            yield "pattern", _ANCHORED[kind].format(operand.pattern)
        elif kind == "one_of" and isinstance(operand, range):
            if is_integer and operand:
                yield from zip(
                    ("minimum", "maximum"), sorted((operand[0], operand[-1])), strict=True
                )
        elif kind == "one_of" and (is_integer or held is layout.STRING):
            yield "enum", list(operand)
        elif kind == "any_of":
            yield "anyOf", [dict(_keywords(schema, held, option)) for option in operand]


def _is_collection(held: layout.Type) -> bool:
    return isinstance(layout.wire_type(held), layout.Vector | layout.Array)


def _bound(kind: str, limit: float, scalar: layout.Scalar) -> tuple[str, float]:
    if scalar is layout.FLOAT32 and scalar.holds(limit):
        # JSON shows the shortest text of the rounded value, which may lie on either side of it.
        shown = shortest_float(scalar.stored(limit), scalar)
        if not shown == limit == scalar.stored(limit):
            return _BOUNDS[f"{kind[0]}e"], shown
    return _BOUNDS[kind], limit


def _is_portable(pattern: re.Pattern[Any]) -> bool:
    """Whether JavaScript's regular expressions, which JSON Schema uses, can spell it."""
    has_flags = pattern.flags & ~re.UNICODE
    return not (has_flags or re.search(_PYTHON_ONLY_SYNTAX, pattern.pattern))
