"""Walks instances beside the positions that they were read from, and reports what differs.

A result is None for "the same", True for "may differ", or a dict of such results: by slot index for
a table that is still the instance that was read, and by element index for a vector of the same
length. A value that cannot be written counts as different; whoever writes it reports why.
"""

from __future__ import annotations

import math
import sys
from typing import Any

from ..._errors import DecodeError, EncodeError
from ..._layout.wire import OFFSET_SIZE
from ..._runtime.coercion import MISSING
from ..._runtime.origins import stored_origin, unknown_member_origin
from ..._runtime.packing import differing_parts, elements_packer, pack
from ..._runtime.place import Place
from ..._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    Slot,
    StringPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from ..._runtime.region import Region, opened
from ..._runtime.sources import Source

Changes = dict[int, Any]


def compare(place: Place, instance: Any, source: Source) -> Changes | None:
    with opened(place) as region:
        return Comparison(source).root(region, place, instance)


class Comparison:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.written = sys.maxsize
        """When a patched buffer is checked: where its new part starts."""
        self.explained: bytearray | None = None
        """If set, it gets a 1 for each 32-bit word that known data touches."""
        self._is_converted = False
        """Whether the walk is inside what a user's `to_wire` made."""
        self._same_source = source

    def root(self, region: Region, place: Place, instance: Any) -> Changes | None:
        plan: Any = place.plan
        region.budget = sys.maxsize  # The instances bound the work.
        return self._fields(region, plan, plan.coerce(instance), place.position, place.depth)

    def _explain(self, start: int, size: int) -> None:
        if self.explained is not None:
            first, end = start // OFFSET_SIZE, math.ceil((start + size) / OFFSET_SIZE)
            self.explained[first:end] = b"\1" * (end - first)

    def _read_at(self, origin: Any) -> int | None:
        """An origin's position, if it lies in this source."""
        if type(origin) is not tuple:
            return None
        if origin[0] is not self._same_source:
            if not self.source.same_as(origin[0]):
                return None
            self._same_source = origin[0]
        position: int = origin[1]
        return position

    def _table(self, region: Region, plan: TablePlan, value: Any, table: int, depth: int) -> Any:
        if type(value) is not plan.cls:
            return True
        read_at = self._read_at(origin := stored_origin(value))
        if table >= self.written:
            # It was written anew, so it lost any unknown content that it should have brought.
            brings_more = read_at is not None or (type(origin) is tuple and origin[0].is_document)
            return brings_more or self._fields(region, plan, value, table, depth)
        if read_at == table or plan.is_entry:
            return self._fields(region, plan, value, table, depth)
        # A table that no instance stands for cannot be told from another, so it is kept only whole.
        is_nameless = not plan.has_identity or (self._is_converted and not origin)
        return not is_nameless or (self._fields(region, plan, value, table, depth) and True)

    def _fields(
        self, region: Region, plan: TablePlan, record: Any, table: int, depth: int
    ) -> Changes | None:
        region.check_depth(table, depth)
        vtable, size = region.vtable(table)
        self._explain(vtable, size)
        self._explain(table, OFFSET_SIZE)
        changes, tag_at = {}, 0
        for index, slot in enumerate(plan.slots):
            position = region.field(slot, table, vtable, size)
            if position:
                self._explain(position, slot.plan.size)
            if slot.is_tag:
                tag_at = position
                continue
            value = getattr(record, slot.name, MISSING)
            try:
                if slot.is_union and (position or tag_at):
                    change = self._union_field(region, slot, value, tag_at, position, depth + 1)
                elif position:
                    change = self._value(region, slot.plan, value, position, depth + 1)
                else:
                    change = not plan.reads_as_absent(index, value)
            except (DecodeError, EncodeError):
                change = True
            if change:
                changes[index] = change
        if changes and plan.validate:
            plan.validate(record)
        return changes or None

    def _value(self, region: Region, plan: Plan, value: Any, position: int, depth: int) -> Any:
        """The position holds the value if it is inline, or else its offset."""
        target = position if plan.inline else region.follow(position, plan.far)
        return self._content(region, plan, value, target, depth)

    def _content(self, region: Region, plan: Plan, value: Any, position: int, depth: int) -> Any:
        if plan.inline:
            stored = region.data[position : position + plan.size]
            return any(differing_parts(plan, pack(plan, value), stored))
        match plan:
            case StringPlan():
                self._explain(position, OFFSET_SIZE + region.vector(position, 1)[1] + 1)
                return region.string(position) != plan.coerce(value)
            case TablePlan():
                return self._table(region, plan, value, position, depth)
            case VectorPlan():
                return self._vector(region, plan, value, position, depth)
            case NestedPlan():
                with region.nested(plan, position) as (inner, root):
                    self._explain(position, plan.count_size + OFFSET_SIZE)
                    return self._table(inner, plan.element, value, root, depth)
        assert isinstance(plan, AdaptedPlan)
        containers = self.source.containers
        if containers and id(value) in containers and containers[id(value)][1] != position:
            return True
        outer, self._is_converted = self._is_converted, self._is_converted or plan.is_users
        try:
            return self._content(region, plan.element, plan.coerce(value), position, depth)
        finally:
            self._is_converted = outer

    def _vector(
        self, region: Region, plan: VectorPlan, value: Any, position: int, depth: int
    ) -> Any:
        element: Any = plan.element
        items = plan.coerce(value)
        start, count = region.vector(position, element.size, plan.count_size)
        end = start + count * element.size
        self._explain(position, end - position)
        if element.inline:
            packed, stored = elements_packer(element)(items), memoryview(region.data)[start:end]
            return len(packed) != len(stored) or any(differing_parts(element, packed, stored))
        if len(items) != count:
            return True
        changes = {}
        for index, item in enumerate(items):
            if change := self._value(region, element, item, start + index * element.size, depth):
                # The order of a keyed vector depends on every key.
                if plan.keyed and (change is True or element.stored.key_index in change):
                    return True
                changes[index] = change
        return changes

    def _union_field(
        self, region: Region, slot: Slot, value: Any, tag_at: int, position: int, depth: int
    ) -> Any:
        plan: Any = slot.plan
        if isinstance(plan, UnionPlan):
            return self._union(region, plan, value, tag_at, position, depth)
        union, items, changes = plan.element, plan.coerce(value), {}
        tags, values, count = region.union_vectors(union, tag_at, position)
        self._explain(tags - OFFSET_SIZE, OFFSET_SIZE + count * union.element.size)
        self._explain(values - OFFSET_SIZE, OFFSET_SIZE + count * OFFSET_SIZE)
        if len(items) != count:
            return True
        for index, item in enumerate(items):
            pair = tags + index * union.element.size, values + index * OFFSET_SIZE
            if change := self._union(region, union, item, *pair, depth):
                changes[index] = change
        return changes

    def _union(
        self, region: Region, plan: UnionPlan, value: Any, tag_at: int, position: int, depth: int
    ) -> Any:
        tag = region.tag(plan, tag_at)
        if not tag or type(value) is not plan.cls:
            return bool(tag) or value is not None
        member, held = plan.by_tag.get(tag), getattr(value, "value", MISSING)
        if member is None:
            if position and self.explained is not None:
                self.explained[position // OFFSET_SIZE] = 0  # It leads to what we cannot follow.
            return self._read_at(unknown_member_origin(value, tag)) != position
        if plan.slots[plan.coerce(value)[0]] is not member:
            return True
        target = region.member(member, position)
        return (
            self._content(region, member.plan, held, target, depth) if target else held is not None
        )
