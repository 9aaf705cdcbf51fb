"""A value with its plan and its path, whether it is a view or has been decoded.

A `Value` has the structure that it has in JSON. Where that differs from what a class holds, the
value is *opened*: a union to its member, a nested buffer to its root, an adapted type to its stored
form. It remembers what it was opened from, so that an edit can close it again.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .. import _layout as layout
from .. import flexbuffers
from .._json.python_types import has_text_keys, key_text
from .._json.running import plain_data
from .._paths import Step
from .._previews import scalars_at
from .._runtime.compiling import per_plan
from .._runtime.plans import RecordPlan, Slot, StringPlan, VectorPlan
from .._runtime.region import opened
from .._views.editing import locate
from .._views.records import RecordMethods
from .._views.vectors import VectorMethods, VectorSlice

TAG = StringPlan(layout.STRING)
"""The plan of a union's tag, which is its member's name, or a number if the schema lacks that."""
TAGS = VectorPlan(layout.Vector(layout.STRING), TAG)
FLEXIBLE = StringPlan(layout.STRING)
"""The plan of a value inside a FlexBuffer, whose Python type says what it is."""


class Field(NamedTuple):
    declared: Any
    slot: Slot


@per_plan
def fields_of(plan: RecordPlan) -> list[Field]:
    record: Any = plan.type
    slots = (plan.slot_named(declared.attr) for declared in record.fields)
    return list(map(Field, record.fields, slots))


def key_step(key: Any, entry: RecordPlan) -> str:
    """A dict's key as JSON spells it."""
    return key_text(plain_data(key, entry.slots[0].plan.type, errors="surrogateescape"))


class Value(NamedTuple):
    held: Any
    """None if the buffer does not store it."""
    plan: Any
    parent: Value | None = None
    step: Step = ""
    """The last step of its path."""
    key: Any = None
    """What `parent.held` has it under: a `Field`, an index or a dict's own key."""
    outer: Value | None = None
    """The value that it was opened from."""
    tag: str | int | None = None
    """For a union's member, its name in the schema, or its number if the schema lacks it."""
    first: int = 0
    """For a slice of a vector, the index in that vector of its first element."""

    @property
    def steps(self) -> list[Step]:
        return [*self.parent.steps, self.step] if self.parent else []

    @property
    def declared(self) -> Any:
        """The field that holds it, if one does."""
        return self.key.declared if type(self.key) is Field else None

    @property
    def is_record(self) -> bool:
        return self.plan.kind in ("table", "struct")

    @property
    def is_flexbuffer(self) -> bool:
        return self.plan is not FLEXIBLE and getattr(self.declared, "flexbuffer", False)

    @property
    def is_map(self) -> bool:
        return isinstance(self.held, dict) if self.plan is FLEXIBLE else self.plan.type.is_map

    @property
    def has_optional_items(self) -> bool:
        return bool(self.plan.type.is_map and self.plan.element.element.slots[-1].optional)

    @property
    def element_plan(self) -> Any:
        """None unless it is a vector or an array."""
        if self.plan is FLEXIBLE:
            return FLEXIBLE if isinstance(self.held, list) else None
        is_vector = isinstance(self.plan, VectorPlan) and not self.is_flexbuffer
        return self.plan.element if is_vector else None

    def field(self, field: Field) -> Value:
        declared, slot = field
        value = Value(getattr(self.held, slot.name), slot.plan, self, declared.name, field)
        return value.shown(has_tag_beside=True)

    def entries(self, fields: Iterable[Field]) -> Iterator[Value]:
        """The values that these fields have in JSON, where a union's tag comes before it."""
        for field in fields:
            value = self.field(field)
            if field.slot.is_union:
                yield value.tags(field.declared.tag_name)
            yield value

    def element(self, index: int) -> Value:
        element = Value(self.held[index], self.element_plan, self, self.first + index, index)
        return element.shown(has_tag_beside=type(self.key) is Field)

    def item(self, key: Any, held: Any) -> Value:
        """A dict's value."""
        if self.plan is FLEXIBLE:
            return Value(held, FLEXIBLE, self, key, key)
        entry = self.plan.element.element
        return Value(held, entry.slots[-1].plan, self, key_step(key, entry), key).shown()

    def items(self) -> Iterator[Value]:
        """The elements of a vector, or the values of a dict."""
        if self.is_map:
            return itertools.starmap(self.item, self.held.items())
        return map(self.element, range(len(self.held)))

    def sliced(self, part: slice) -> Value:
        plan = self.plan
        if plan.kind == "array":
            plan = VectorPlan(layout.Vector(plan.type.element), plan.element)
        first = self.first + part.indices(len(self.held))[0]
        return self._replace(held=self.held[part], plan=plan, first=first)

    def tags(self, name: str) -> Value:
        """The tag of a union's member, or the tags of a vector of unions."""
        if self.element_plan is None:
            union = [layer for layer in self.layers() if layer.plan.kind == "union"][-1]
            return Value(self.tag, TAG, self.parent, name, self.key, union)
        tags = None if self.held is None else [e.tag or layout.NO_MEMBER for e in self.items()]
        return Value(tags, TAGS, self.parent, name, self.key, self)

    def shown(self, *, has_tag_beside: bool = False) -> Value:
        """Opened as far as JSON opens it. A union with no field for its tag stays whole."""
        kind = self.plan.kind
        if kind == "adapted":
            form = self.plan.type.form
            is_closed = (
                has_text_keys(self.plan) if self.is_map else form and (form.text or form.dtype)
            )
            return self if is_closed else self.opened()
        return self.opened() if kind == "nested" or (kind == "union" and has_tag_beside) else self

    def opened(self) -> Value:
        """A union's member, a nested buffer's root, or an adapted type's stored form."""
        held, plan, parent, step, key, _, tag, _ = self
        if self.is_flexbuffer and plan.kind == "vector":
            return Value(flexbuffers.loads(bytes(held)), FLEXIBLE, parent, step, key, self)
        if plan.kind == "union":
            if held is None or isinstance(held.value, layout.UnknownMember):
                return Value(None, plan, parent, step, key, self, held and held.value.tag)
            member = plan.type.by_attr[held.tag]
            held, plan, tag = held.value, plan.by_tag[member.tag].plan, member.name
        elif plan.type.is_wrapper:
            plan = plan.element.slots[-1].plan
        else:
            if plan.kind == "adapted" and held is not None:
                held = plan.coerce(held)
                held = held.tolist() if hasattr(held, "tolist") else held
            plan = plan.element
        return Value(held, plan, parent, step, key, self, tag).shown()

    def layers(self) -> Iterator[Value]:
        """Itself, and then all that it was opened from."""
        value: Value | None = self
        while value:
            yield value
            value = value.outer

    def stored_nan(self) -> Any:
        """A stored NaN as plain data, or else nothing. Only the buffer has all of its bits."""
        holder: Any = self.parent and self.parent.held
        is_nan = isinstance(self.held, float) and math.isnan(self.held)
        if not (is_nan and isinstance(holder, RecordMethods | VectorMethods | VectorSlice)):
            return None
        holder, indexes = (
            (holder, range(0)) if isinstance(holder, RecordMethods) else holder._fb_span()
        )
        with opened(place := holder._fb_place()) as region:
            if self.declared:
                position = locate(region, place, self.key.slot)
            else:
                position = place.position + indexes[self.key] * self.plan.size
            return position and scalars_at(self.plan.type, region.data, position)[0]
