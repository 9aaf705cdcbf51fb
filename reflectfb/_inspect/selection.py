"""Follows a path such as `subgraphs[0].tensors[*].name`, reading only what lies along it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from .. import _layout as layout
from .._errors import DecodeError, Step
from .._lexing.errors import name_and_nearest
from .routes import Route, steps_of
from .values import Value
from .wording import counted, short_name

EVERY = ...
"""The step `[*]`."""

PathStep: TypeAlias = Step | slice | EllipsisType

_NUMBER = r"-?[0-9]{1,18}"
_QUOTED = r'"(?:[^"\\]|\\["\\/bfnrtu])*"'
_STEP = re.compile(rf"(?:^|\.)(\w+)|\[(?:({_QUOTED})|({_NUMBER})|({_NUMBER})?:({_NUMBER})?|\*)\]")


class Each(NamedTuple):
    """What the rest of a path gives for each element or dict value. It can be read only once."""

    length: int
    found: Iterator[Selected]


class DeadEnd(NamedTuple):
    """Where a path could not go on, and why."""

    steps_left: int
    route: Route
    reason: str


Selected: TypeAlias = Value | Each | DeadEnd


def parse_path(text: str) -> list[PathStep]:
    """Raises ValueError. Only the last step may be a slice."""
    rest = text.removeprefix("$")
    steps: list[PathStep] = []
    position = 0
    while position < len(rest):
        found = _STEP.match(rest, position)
        if not found or (steps and isinstance(steps[-1], slice)):
            raise ValueError(f"cannot read {rest[position:]!r}; a path looks like a[0].b[*].c[2:5]")
        name, quoted, *numbers = found.groups()
        index, start, stop = (None if number is None else int(number) for number in numbers)
        if found[0] == "[*]":
            steps.append(EVERY)
        elif quoted:
            steps.append(json.loads(quoted))
        else:
            steps.append(name or (slice(start, stop) if index is None else index))
        position = found.end()
    return steps


def select(value: Value, steps: list[PathStep]) -> Selected:
    """Raises DecodeError if the path leads nowhere; with `[*]`, if it does so for every element."""
    furthest = None
    for end in ends(_follow(value, steps)):
        if isinstance(end, Value):
            furthest = None
            break
        if furthest is None or end.steps_left < furthest.steps_left:
            furthest = end
    if furthest:
        raise DecodeError(furthest.reason, code="missing")._within(*steps_of(furthest.route))
    return _follow(value, steps)


def ends(selected: Selected) -> Iterator[Value | DeadEnd]:
    if isinstance(selected, Each):
        for found in selected.found:
            yield from ends(found)
    else:
        yield selected


def _follow(value: Value, steps: list[PathStep]) -> Selected:
    for done, step in enumerate(steps, 1):
        try:
            value = _take(value, step)
        except LookupError as error:
            return DeadEnd(len(steps) - done, value.route, error.args[0])
        if step is EVERY:
            rest = steps[done:]
            items = (item for _, item in value.items()) if value.is_map else value.elements()
            return Each(len(value.held), (_follow(item, rest) for item in items))
    return value


def _take(value: Value, step: PathStep) -> Value:
    """For `[*]`, this only checks that the value has elements."""
    if value.held is None:
        raise LookupError("the buffer does not store this, so the path cannot go on")
    if value.is_map:
        return value if isinstance(step, EllipsisType) else _keyed(value, step)
    if isinstance(step, str):
        return _named(value, step)
    if value.element_type is None:
        raise LookupError(f"this is {_described(value)}, which has no elements")
    if isinstance(step, EllipsisType):
        return value
    if isinstance(step, slice):
        return value.sliced(step)
    if not -len(value.held) <= step < len(value.held):
        raise LookupError(f"there is no index {step} among {counted(len(value.held), 'element')}")
    return value.element(step % len(value.held))


def _keyed(value: Value, step: Step | slice) -> Value:
    if isinstance(step, slice):
        raise LookupError("this is a dict, which has no slices")
    for key, item in value.items():
        if key == str(step):
            return item
    raise LookupError(f"there is no key {step!r} among {counted(len(value.held), 'key')}")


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
