"""Gives a class validators for the marks of `annotated-types`, so that constructing checks them.

attrs needs them while it makes the class, when a quoted annotation may still name classes to come.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs

from .._errors import SchemaError, in_declaration
from .._runtime.checks import validator_for
from .annotations import AnnotationReader
from .constraints import marked_constraints, may_have_marks
from .derive import layout_of
from .scope import LocalNames, Scope, UnresolvedName

_Transformer = Callable[[type, list[Any]], list[Any]]


class _NotYetDefined:
    """Stands for a name that has no value yet."""


class _EarlyScope(Scope):
    def evaluate(self, annotation: str, names: LocalNames) -> Any:
        while True:
            try:
                return super().evaluate(annotation, names)
            except UnresolvedName as error:
                cause = error.__cause__
                name = cause.name if isinstance(cause, NameError) else None
                if not name or names.get(name) is _NotYetDefined:
                    raise
                names[name] = _NotYetDefined


def with_validators(users: _Transformer | None) -> _Transformer | None:
    """The `field_transformer` for attrs, given the user's own."""

    def transform(cls: type, attributes: list[Any]) -> list[Any]:
        reader = AnnotationReader(_EarlyScope(cls), layout_of)
        given = users(cls, attributes) if users else attributes
        return [each if each.inherited else _with_validator(cls, each, reader) for each in given]

    return transform if may_have_marks() else users


def _with_validator(cls: type, attribute: Any, reader: AnnotationReader) -> Any:
    try:
        constraints = reader.constraints(attribute.type)
    except SchemaError:
        return attribute  # Reading the class's fields reports this, with the place.
    with in_declaration(cls.__name__, attribute.name):
        marked_constraints(attribute.type, reader._look_up, is_decorated=True)
    # If a bound is not defined yet, only encoding and decoding check it.
    if not constraints or _NotYetDefined.__name__ in repr(constraints):
        return attribute
    ours, users = validator_for(constraints), attribute.validator
    return attribute.evolve(validator=attrs.validators.and_(ours, users) if users else ours)
