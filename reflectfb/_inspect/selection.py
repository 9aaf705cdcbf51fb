"""Follows a path such as `subgraphs[0].tensors[3]`, reading only what lies along it."""

from __future__ import annotations

import re
from typing import Any

from .. import _layout as layout
from .._errors import DecodeError, Step
from .._json.names import name_and_nearest
from .values import Value
from .wording import counted, short_name

_NUMBER = r"-?[0-9]{1,18}"
_STEP = re.compile(rf"(?:^|\.)(\w+)|\[({_NUMBER})\]|\[({_NUMBER})?:({_NUMBER})?\]")


def parse_path(text: str) -> list[Step | slice]:
    """Raises ValueError. Only the last step may be a slice."""
    rest = text.removeprefix("$")
    steps: list[Step | slice] = []
    position = 0
    while position < len(rest):
        found = _STEP.match(rest, position)
        if not found or (steps and isinstance(steps[-1], slice)):
            raise ValueError(f"cannot read {rest[position:]!r}; a path looks like a.b[0].c[2:5]")
        name, *numbers = found.groups()
        index, start, stop = (None if number is None else int(number) for number in numbers)
        steps.append(name or (slice(start, stop) if index is None else index))
        position = found.end()
    return steps


def select(value: Value, steps: list[Step | slice]) -> Value:
    for done, step in enumerate(steps):
        try:
            value = _take(value, step)
        except LookupError as error:
            taken: Any = steps[:done]
            raise DecodeError(error.args[0])._within(*taken) from None
    return value


def _take(value: Value, step: Step | slice) -> Value:
    if value.held is None:
        raise LookupError("the buffer does not store this, so the path cannot go on")
    if isinstance(step, str):
        return _named(value, step)
    if value.element_type is None:
        raise LookupError(f"this is {_described(value)}, which has no elements")
    if isinstance(step, slice):
        return value.sliced(step)
    if not -len(value.held) <= step < len(value.held):
        raise LookupError(f"there is no index {step} among {counted(len(value.held), 'element')}")
    return value.element(step)


def _named(value: Value, name: str) -> Value:
    fields = value.fields
    tags = {f.tag_name: f for f in fields if isinstance(f, layout.Field) and f.union}
    # The paths in errors have Python's spelling and name union members. They should work too.
    by_name = {field.attr: field for field in fields} | {field.name: field for field in fields}
    if name in by_name:
        return value.field(by_name[name])
    if name in tags:
        return value.field(tags[name]).tags()
    if name == value.tag:
        return value
    if not value.is_record:
        raise LookupError(f"this is {_described(value)}, which has no fields")
    known = [*(field.name for field in fields), *tags]
    raise LookupError(f"{short_name(value.type)} has no field {name_and_nearest(name, known)}")


def _described(value: Value) -> str:
    return "a FlexBuffer" if value.is_flexbuffer else f"of type {short_name(value.type)}"
