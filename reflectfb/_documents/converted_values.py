"""Finds the values that are converted to tables on each save, such as dicts and inner lists.

Those tables have no instance that could record its origin. So a `Document` notes the values when
it is opened, and knows them by their identity later. Plain `decode` notes fewer, in
`Source.containers`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import _layout as layout
from .._runtime.compiling import per_plan
from .._runtime.plans import AdaptedPlan, NestedPlan, Plan, TablePlan, UnionPlan, VectorPlan

if TYPE_CHECKING:
    from .._walker import Stored
    from .survey import Survey


@per_plan
def hides_tables(root: Plan) -> bool:
    """Whether the root can lead to such values."""
    pending, seen = [root.type], set()
    while pending:
        declared = pending.pop()
        stored: Any = layout.wire_type(declared)
        held = layout.wire_type(stored.element) if isinstance(stored, layout.Vector) else stored
        if stored is not declared and isinstance(held, layout.Table):
            return True
        if declared not in seen:
            seen.add(declared)
            pending += declared.parts()
    return False


def table_plan_of(plan: Plan) -> Plan:
    """The plan of the table that a value is stored as, or of the tables in its vector."""
    stored = plan.stored
    return stored.element.stored if isinstance(stored, VectorPlan) else stored


def converted_values(
    plan: Plan, value: Any, stored: Stored, survey: Survey
) -> Iterator[tuple[Any, Stored]]:
    """Each such value within one that was just decoded, with the object that it was read from."""
    is_converted = isinstance(plan, AdaptedPlan) and isinstance(table_plan_of(plan), TablePlan)
    if is_converted:
        yield value, stored
    parts: list[tuple[Plan, Any, Stored]] = []
    if isinstance(plan, AdaptedPlan):
        if plan.type.is_map:
            entry: Any = table_plan_of(plan)
            pairs = zip(value.items(), stored.note.values(), strict=True)
            parts = [(entry, entry.cls(*pair), child) for pair, child in pairs]
        elif is_converted and plan.type.form and not plan.type.is_set:
            parts = [(plan.element, plan.coerce(value), stored)]
    elif isinstance(plan, NestedPlan):
        parts = [(plan.element, value, survey.buffers[stored.start].root)]
    elif isinstance(plan, VectorPlan):
        parts = [(plan.element, value[index], child) for index, child in stored.note.items()]
    elif isinstance(plan, UnionPlan) and stored.kind != "union":
        parts = [(plan.slots[plan.by_name[value.tag]].plan, value.value, stored)]
    # A hook may have rearranged what an instance holds.
    elif isinstance(plan, TablePlan) and not (plan.finish and plan.checks is None):
        links = [(slot, stored.note.get(declared.id)) for _, slot, declared in stored.shape.links]
        parts = [
            (s.plan, getattr(value, s.name), child) for s, child in links if child and not s.is_tag
        ]
    for part in parts:
        yield from converted_values(*part, survey)
