"""Follows a path such as `subgraphs[0].tensors[*].name`, reading only what lies along it.

A path has the keys and indexes of the JSON. The paths in errors follow the classes and the stored
form, so these are taken too: they have Python's names, a union's member, the table around an inner
list, and a dict's entries by their indexes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from .. import _layout as layout
from .._errors import DecodeError
from .._json.names import TAG_KEY, VALUE_KEY
from .._lexing.errors import name_and_nearest
from .._paths import EVERY, Selector
from .values import FLEXIBLE, Field, Value, fields_of
from .wording import counted, short_name

_ENTRY_FIELDS = ("key", "value")


class DeadEndError(DecodeError):
    """The path leads nowhere. After `[*]`, that is an error only if it is so for every element."""

    def __init__(self, value: Value, problem: str) -> None:
        super().__init__(problem, code="missing")
        self._within(*value.steps)


class Each(NamedTuple):
    """What the rest of a path gives for each element or dict value. It can be read only once."""

    length: int
    found: Iterator[Selected]


Selected: TypeAlias = Value | Each | DeadEndError


def select(value: Value, path: list[Selector]) -> Selected:
    """Raises DeadEndError if the path leads nowhere at all."""
    refuse_dead_ends(ends(follow(value, path)))
    return follow(value, path)


def refuse_dead_ends(outcomes: Iterable[object]) -> None:
    """If all are dead ends, raise the one that got furthest."""
    furthest = None
    for outcome in outcomes:
        if not isinstance(outcome, DeadEndError):
            return
        if not furthest or len(outcome._steps_outward) > len(furthest._steps_outward):
            furthest = outcome
    if furthest:
        raise furthest


def ends(selected: Selected) -> Iterator[Value | DeadEndError]:
    if isinstance(selected, Each):
        for found in selected.found:
            yield from ends(found)
    else:
        yield selected


def follow(value: Value, path: list[Selector]) -> Selected:
    try:
        value, path = approach(value, path)
        if not path:
            return value
        step, *rest = path
        found = parts(value, step)
    except DeadEndError as error:
        return error
    if step is EVERY:
        return Each(len(value.held), (follow(item, rest) for item in found))
    return follow(next(found), rest)


def approach(value: Value, path: list[Selector]) -> tuple[Value, list[Selector]]:
    """Open a value until the path's first step applies, and drop the steps that JSON leaves out."""
    for layer in reversed(list(value.layers())):
        if path and layer is not value and _names_layer(layer, value, path):
            path = path[1:]
    if not path or value.held is None:
        return value, path
    if value.plan.kind == "union":
        member = value.opened()
        if path[0] == TAG_KEY:
            return member.tags(TAG_KEY), path[1:]
        return approach(member, path[1:] if path[0] == VALUE_KEY else path)
    if value.is_flexbuffer or (value.plan.kind == "adapted" and _means_stored_form(value, path)):
        return value.opened(), path
    return value, path


def _names_layer(layer: Value, value: Value, path: list[Selector]) -> bool:
    """Whether the first step is a union's member or a wrapper's field, which JSON leaves out."""
    if layer.plan.kind == "union":
        members = layer.plan.type.members
        names = [n for m in members if m.name == value.tag for n in (m.name, m.attr)]
    else:
        names = [layer.plan.type.record.fields[0].name] if layer.plan.type.is_wrapper else []
    if path[0] not in names:
        return False
    # A field or a key of the same name comes first, unless the path cannot go on from it.
    as_part = follow(value._replace(outer=None), path[:2])
    return isinstance(as_part, DeadEndError)


def _means_stored_form(value: Value, path: list[Selector]) -> bool:
    """On a dict, `[3]` is a key if the keys are integers, but `[3].value` is the fourth entry's."""
    if not value.is_map:
        return value.plan.element.is_struct and isinstance(path[0], str)
    index, name, further = (*path, None, None)[:3]
    if not isinstance(index, int):
        return False
    keys, values = (field.slot.plan.stored for field in fields_of(value.plan.element.element))
    if not (isinstance(keys.type, layout.Scalar) and keys.type.is_integer):
        return True
    fields = getattr(values, "by_name", ())
    if name in _ENTRY_FIELDS and name in fields and further not in fields and index in value.held:
        spelled = f'write ["{index}"].{name} for the key'
        raise DeadEndError(value, f"[{index}].{name} could name a key or an entry; {spelled}")
    return name in _ENTRY_FIELDS


def parts(value: Value, step: Selector) -> Iterator[Value]:
    """What one step leads to. That is one value, except for `[*]`."""
    if value.held is None:
        raise DeadEndError(value, "the buffer does not store this, so the path cannot go on")
    if value.is_map or (value.element_plan and not isinstance(step, str)):
        return value.items() if step is EVERY else iter([_item(value, step)])
    if value.is_record and isinstance(step, str):
        return iter([_named(value, step)])
    what = type(value.held).__name__ if value.plan is FLEXIBLE else short_name(value.plan.type)
    lacking = "fields" if isinstance(step, str) else "elements"
    raise DeadEndError(value, f"this is of type {what}, which has no {lacking}")


def _item(value: Value, step: Selector) -> Value:
    count = len(value.held)
    if value.is_map:
        if isinstance(step, slice):
            raise DeadEndError(value, "this is a dict, which has no slices")
        for item in value.items():
            if item.step == str(step):
                return item
        raise DeadEndError(value, f"there is no key {step!r} among {counted(count, 'key')}")
    if isinstance(step, slice):
        return value.sliced(step)
    if not (isinstance(step, int) and -count <= step < count):
        raise DeadEndError(value, f"there is no index {step} among {counted(count, 'element')}")
    return value.element(step % count)


def _named(record: Value, name: str) -> Value:
    fields = fields_of(record.plan)
    tags = {field.declared.tag_name: field for field in fields if field.slot.is_union}
    by_name: dict[str, Field] = {field.declared.name: field for field in fields}
    if name in tags:
        return record.field(tags[name]).tags(name)
    if name in by_name or name in record.plan.by_name:
        return record.field(by_name.get(name) or next(f for f in fields if f.slot.name == name))
    unknown = name_and_nearest(name, [*by_name, *tags])
    raise DeadEndError(record, f"{short_name(record.plan.type)} has no field {unknown}")
