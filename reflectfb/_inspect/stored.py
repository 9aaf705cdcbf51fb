"""Finds the bytes of one scalar in a verified buffer."""

from __future__ import annotations

from typing import Any

from .._errors import Step
from .._runtime.place import Place
from .._runtime.plans import NestedPlan, Plan, StructPlan, TablePlan, UnionPlan
from .._runtime.region import Region, opened


def stored_bits(root: Place, steps: list[Step]) -> int | None:
    """The scalar at a path as an unsigned integer, or None if the buffer does not store it."""
    with opened(root) as region:
        found: tuple[Plan, int, int] | None = root.plan, root.position, 0
        for step in steps:
            found = found and _take(region, *found, step)
        if not found:
            return None
        plan, position, _ = found
        return int.from_bytes(region.data[position : position + plan.size], "little")


def _take(
    region: Region, plan: Any, position: int, tags: int, step: Step
) -> tuple[Plan, int, int] | None:
    """The plan and position of a field or an element, and those of its tags if it has any."""
    if isinstance(plan, NestedPlan):
        plan, position = plan.element, region.follow(position + plan.count_size)
    if isinstance(step, int):
        held = plan.element.stored
        at = position + (0 if plan.inline else plan.count_size) + step * held.size
        tags = tags and region.follow(tags) + plan.count_size + step * held.element.size
    elif isinstance(plan, StructPlan):
        slot = plan.slots[[field.name for field in plan.type.fields].index(step)]
        held, at = slot.plan.stored, position + slot.offset
    elif isinstance(plan, TablePlan):
        index = [slot.name for slot in plan.type.vtable_slots].index(step)
        slot, vtable = plan.slots[index], region.vtable(position)
        held, at = slot.plan.stored, region.field(slot, position, *vtable)
        tags = region.field(plan.slots[index - 1], position, *vtable) if slot.is_union else 0
    if not at:
        return None
    if isinstance(held, UnionPlan):
        return held.by_tag[region.tag(held, tags)].plan.stored, region.follow(at), 0
    return held, at if held.inline else region.follow(at, held.far), tags
