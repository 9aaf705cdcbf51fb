"""What a field demands of its values, as plain data. Constraints never change what is stored."""

from __future__ import annotations

from typing import Any, Final, Literal, TypeAlias

from .._tuples import NamedTuple

Kind: TypeAlias = Literal[
    # The operand is a value of the field's Python type.
    "gt",
    "ge",
    "lt",
    "le",
    "multiple_of",
    # It is a length.
    "min_len",
    "max_len",
    # It is a collection of values, perhaps a `range`.
    "one_of",
    # It is a compiled pattern, and the kind names its method.
    "fullmatch",
    "match",
    "search",
    # It is the `Constraints` of each element of a list or a set, or of a dict's keys or values.
    "each",
    "keys",
    "values",
    # It is a tuple of `Constraints`, of which one must be met.
    "any_of",
    # There is none. Every other kind lets None pass.
    "not_none",
    # It is code, which only Python can run: a class, a function of the value, an attrs validator.
    "instance_of",
    "predicate",
    "validator",
]
PATTERNS: Final = ("fullmatch", "match", "search")
OF_PARTS: Final = ("each", "keys", "values")


class Constraint(NamedTuple):
    kind: Kind
    operand: Any = None


Constraints: TypeAlias = tuple[Constraint, ...]
"""A value must meet them all."""
