"""Makes the checks of decoding, in the same order, and builds nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._errors import DecodeError, Step
from ..._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE
from ..._runtime.place import Place
from ..._runtime.plans import AdaptedPlan, NestedPlan, Plan, Slot, TablePlan, UnionPlan, VectorPlan
from ..._runtime.region import Region, opened, read_u16, read_u32
from ..._runtime.unknown_fields import Extent, UnknownFields


def verify(place: Place, unknown: UnknownFields) -> Extent:
    with opened(place) as region:
        verifier = _Verifier(region, unknown, place.position)
        verifier.content(place.plan, place.position, place.depth)
        return verifier.extent()


class _Verifier:
    def __init__(self, region: Region, unknown: UnknownFields, root: int) -> None:
        self.region = region
        self.unknown = unknown
        self.nearest = root
        self.farthest = 0
        self.alignment = OFFSET_SIZE

    def extent(self) -> Extent:
        return self.farthest, self.alignment, self.nearest

    def content(self, plan: Plan, position: int, depth: int) -> None:
        match plan:
            case AdaptedPlan():
                self.content(plan.element, position, depth)
            case TablePlan():
                self._table(plan, position, depth)
            case VectorPlan():
                self._vector(plan, position, depth)
            case NestedPlan():
                self._nested(plan, position, depth)
            case _ if plan.type.inline:
                self._reach(position + plan.size, plan.alignment)
            case _:
                self.region.string(position)
                self._reach(position + OFFSET_SIZE + read_u32(self.region.data, position)[0] + 1)

    def _reach(self, end: int, alignment: int = 1) -> None:
        self.alignment = max(self.alignment, alignment)
        self.farthest = max(self.farthest, end)

    def _within(self, step: Step, check: Callable[..., Any], *arguments: object) -> Any:
        first = len(self.unknown.found)
        try:
            result = check(*arguments)
        except DecodeError as error:
            error._within(step)
            raise
        if len(self.unknown.found) > first:
            self.unknown.place_within(first, step)
        return result

    def _table(self, plan: TablePlan, table: int, depth: int) -> None:
        """The verifier's table loop. This must stay true, here and in verify.c:

        It refuses what the decoder refuses, with the same error, so it makes the same checks in
        the same order and charges the same amounts. Every byte that it accepts as data goes
        through `_reach`. `previous` is where the slot before is stored: for a union, its tag.
        """
        region = self.region
        region.check_depth(table, depth)
        vtable, size = region.vtable(table)
        # Offsets point forward, so only a vtable can lie before the root.
        self.nearest = min(self.nearest, vtable)
        stated_size = read_u16(region.data, vtable + 2)[0] if size >= VTABLE_HEADER_SIZE else 0
        self._reach(max(vtable + size, table + OFFSET_SIZE, min(table + stated_size, region.end)))
        work, previous = OFFSET_SIZE + min(plan.weight, region.heaviest), 0
        if size > plan.known_size:
            work += self.unknown.scan_vtable(plan, table, vtable, size)
        for slot in plan.slots:
            is_past_vtable = slot.offset >= size
            if is_past_vtable and not (slot.required or previous):
                continue
            position = self._within(slot.name, region.field, slot, table, vtable, size)
            if position:
                work += slot.plan.size
                self._reach(position + slot.plan.size, slot.plan.alignment)
            if slot.is_union and (position or previous):
                self._within(
                    slot.name, self._union_field, slot, table, previous, position, depth + 1
                )
            elif position and not slot.is_tag and not slot.plan.inline:
                self._within(slot.name, self._offset, slot.plan, position, depth + 1)
            previous = position
        region.charge(work, table)

    def _offset(self, plan: Plan, position: int, depth: int) -> None:
        self.content(plan, self.region.follow(position, plan.far), depth)

    def _vector(self, plan: VectorPlan, position: int, depth: int) -> None:
        element = plan.element
        start, count = self.region.vector(position, element.size, plan.count_size)
        self.region.charge(count * element.size, position)
        self._reach(start + count * element.size, plan.content_alignment if count else 1)
        if not element.inline:
            for index in range(count):
                self._within(index, self._offset, element, start + index * element.size, depth)

    def _nested(self, plan: NestedPlan, position: int, depth: int) -> None:
        outer, nearest, farthest = self.region, self.nearest, self.farthest
        with outer.nested(plan, position) as (self.region, root):
            self.nearest, self.farthest = root, 0
            self._table(plan.element, root, depth)
            self.unknown.around_nested(plan, self.region.base, self.region.end, self.extent())
        self._reach(max(farthest, self.region.end), plan.content_alignment)
        self.region, self.nearest = outer, nearest

    def _union_field(self, slot: Slot, table: int, tag_at: int, position: int, depth: int) -> None:
        plan: Any = slot.plan
        if isinstance(plan, UnionPlan):
            self.region.require_tag(slot, table, tag_at)
            self._union(plan, tag_at, position, depth)
            return
        union, tag_size = plan.element, plan.element.element.size
        tags, values, count = self.region.union_vectors(union, tag_at, position)
        self.region.charge(count * OFFSET_SIZE, position)
        self._reach(max(tags + count * tag_size, values + count * OFFSET_SIZE))
        for index in range(count):
            pair = (tags + index * tag_size, values + index * OFFSET_SIZE)
            self._within(index, self._union, union, *pair, depth)

    def _union(self, plan: UnionPlan, tag_at: int, position: int, depth: int) -> None:
        tag = self.region.tag(plan, tag_at)
        if member := plan.by_tag.get(tag) if tag else None:
            self._within(member.name, self._member, member, position, depth)
        elif tag:
            self.unknown.unknown_member(plan, tag, tag_at)

    def _member(self, member: Slot, position: int, depth: int) -> None:
        if target := self.region.member(member, position):
            self.content(member.plan, target, depth)
