"""Sets or deletes what a path leads to among a document's objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._documents.values import default_of
from .._errors import DecodeError, Step
from .._inspect.selection import EVERY, PathStep
from .._inspect.wording import counted, short_name
from .._json import plain_data, reader
from .._json.python_types import key_text
from .._json.structure import Structuring
from .._layout import Container, UnknownMember
from .._lexing.errors import name_and_nearest
from .._runtime.options import Limits
from .._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    RecordPlan,
    Slot,
    StringPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)


class _DeadEndError(DecodeError):
    """The path leads nowhere. After `[*]`, that is an error only if it is so for every element."""


class PathEditor:
    """Makes one edit. `text` is the new value as JSON, or None to delete."""

    def __init__(self, text: str | None, limits: Limits, errors: str) -> None:
        self._text = text
        self._limits = limits
        self._errors = errors

    def changed(self, plan: Plan, value: Any, steps: list[PathStep]) -> Any:
        """`value` after the edit. A table stays the same object, and so keeps unknown fields."""
        if not steps:
            return self._parsed(plan)
        if value is None:
            raise _DeadEndError("the buffer does not store this, so the path cannot go on")
        match plan:
            case AdaptedPlan():
                return self._adapted(plan, value, steps)
            case NestedPlan():
                return self.changed(plan.element, value, steps)
            case UnionPlan():
                return self._union(plan, value, steps)
            case RecordPlan() if isinstance(steps[0], str):
                return self._record(plan, value, steps[0], steps[1:])
            case VectorPlan() if not isinstance(steps[0], str):
                return self._vector(plan, value, steps[0], steps[1:])
        parts = "fields" if isinstance(steps[0], str) else "elements"
        raise _DeadEndError(f"this is of type {short_name(plan.type)}, which has no {parts}")

    def _parsed(self, plan: Plan, *, flexbuffer: bool = False, may_be_null: bool = False) -> Any:
        assert self._text is not None
        try:
            data = reader.parse(self._text, self._limits, any_value=True)
            if data is None and may_be_null:
                return None
            return self._converted(plan, data, flexbuffer=flexbuffer)
        except DecodeError as error:
            if not isinstance(plan.stored, StringPlan) or '"' in self._text:
                raise
            hint = "a string needs quotes that the shell leaves, as in --set 'name=\"text\"'"
            raise DecodeError._like(error)._advised(hint) from error

    def _converted(self, plan: Plan, data: Any, *, flexbuffer: bool = False) -> Any:
        limits, errors = self._limits, self._errors
        direction = Structuring.kept(plan.type, limits=limits, errors=errors, for_text=True)
        return direction.run(direction.of(plan, flexbuffer=flexbuffer), data)

    def _record(self, plan: Any, record: Any, name: str, rest: list[PathStep]) -> Any:
        fields = {key: field for field in plan.type.fields for key in (field.attr, field.name)}
        if not (field := fields.get(name)):
            unknown = name_and_nearest(name, [field.name for field in plan.type.fields])
            raise _DeadEndError(f"{short_name(plan.type)} has no field {unknown}")
        slot: Slot = plan.slots[plan.by_name[field.attr]]
        is_flexbuffer = getattr(field, "flexbuffer", False)

        def change() -> Any:
            if rest and is_flexbuffer:
                raise _DeadEndError("this is a FlexBuffer, which can only be set as a whole")
            if rest:
                return self.changed(slot.plan, getattr(record, slot.name), rest)
            if self._text is not None:
                return self._parsed(slot.plan, flexbuffer=is_flexbuffer, may_be_null=slot.optional)
            if slot.required or not isinstance(plan, TablePlan):
                raise DecodeError(
                    "this field is required, so it can be set but not deleted", code="not_editable"
                )
            return default_of(slot, 0)

        # This also changes a frozen instance.
        object.__setattr__(record, slot.name, _within(name, change))
        if plan.finish:
            plan.finish(record, None)
        return record

    def _union(self, plan: UnionPlan, union: Any, steps: list[PathStep]) -> Any:
        if isinstance(union.value, UnknownMember):
            raise _DeadEndError(
                f"member {union.value.tag} of {plan.type.name} is not in the schema"
            )
        member = plan.slots[plan.by_name[union.tag]]
        # The paths in errors name the member, but a field of that name comes first.
        is_member = steps[0] in (union.tag, plan.type.by_attr[union.tag].name)
        is_member &= steps[0] not in getattr(member.plan, "by_name", ())
        rest = steps[1:] if is_member else steps
        if not rest and self._text is None:
            raise DecodeError(
                "this is the union's member; delete the union's field instead", code="not_editable"
            )
        return plan.wrap(member, self.changed(member.plan, union.value, rest))

    def _vector(self, plan: VectorPlan, value: Any, step: Any, rest: list[PathStep]) -> Any:
        items: Any = bytearray(value) if plan.container is Container.BYTES else list(value)
        if isinstance(step, int) and not -len(items) <= step < len(items):
            raise _DeadEndError(f"there is no index {step} among {counted(len(items), 'element')}")
        if self._text is None and not rest:
            del items[slice(None) if step is EVERY else step]
        elif isinstance(step, slice):
            items[step] = self._parsed(plan)
        else:
            indexes = range(len(items)) if step is EVERY else [step % len(items)]
            self._each(plan.element, items, [(index, index) for index in indexes], rest)
        containers = {Container.BYTES: bytes, Container.TUPLE: tuple}
        return containers.get(plan.container, list)(items)

    def _adapted(self, plan: Any, value: Any, steps: list[PathStep]) -> Any:
        if plan.type.is_wrapper:
            return self.changed(plan.element.slots[-1].plan, value, steps)
        if plan.type.is_map:
            return self._dict(plan.element.element, dict(value), steps[0], steps[1:])
        return plan.finish(self.changed(plan.element, plan.coerce(value), steps), None)

    def _dict(self, entry: TablePlan, items: Any, step: PathStep, rest: list[PathStep]) -> Any:
        key_plan, value_plan = entry.slots[0].plan, entry.slots[-1].plan
        keys = {key_text(plain_data(key, key_plan.type)): key for key in items}
        if step is not EVERY:
            if str(step) in keys:
                keys = {str(step): keys[str(step)]}
            elif rest or self._text is None or isinstance(step, slice):
                raise _DeadEndError(f"there is no key {step!r} among {counted(len(keys), 'key')}")
            else:
                keys = {str(step): self._converted(key_plan, str(step))}
                items[keys[str(step)]] = None
        if self._text is None and not rest:
            removed = set(keys.values())
            return {key: item for key, item in items.items() if key not in removed}
        self._each(value_plan, items, keys.items(), rest)
        return items

    def _each(
        self, plan: Plan, items: Any, keys: Iterable[tuple[Step, Any]], rest: list[PathStep]
    ) -> None:
        """`keys` has each element's step in a path, and its key in `items`."""
        dead_end, is_done = None, False
        for step, key in keys:
            try:
                items[key] = self.changed(plan, items[key], rest)
                is_done = True
            except _DeadEndError as error:
                dead_end = dead_end or error._within(step)
            except DecodeError as error:
                raise error._within(step) from None
        if dead_end and not is_done:
            raise dead_end


def _within(step: Step, change: Callable[[], Any]) -> Any:
    try:
        return change()
    except DecodeError as error:
        raise error._within(step) from None
