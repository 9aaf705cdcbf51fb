"""Says which stored element each element of an edited vector stands in for.

Most elements are the very instances that were read, and need no help. This is for the others.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any

from .._runtime.plans import Plan
from .._walker import Stored
from .stored_values import read


def by_key(
    elements: dict[int, tuple[Plan, Any]],
    paired: dict[int, Stored],
    stored: dict[int, Stored],
    key: Callable[[Plan, Any], Hashable],
) -> tuple[dict[int, Stored], list[Stored]]:
    """Pair elements with the unpaired stored ones that have the same key.

    The second result has the stored ones that are left over, but might as well have been taken.
    """
    plans = {plan.stored.type: plan for plan, _ in elements.values() if plan.kind != "union"}
    taken = set(paired.values())
    waiting: dict[Hashable, deque[Stored]] = defaultdict(deque)
    for child in stored.values() if plans else ():
        if child not in taken and (plan := plans.get(child.plan.type)):
            waiting[child.plan.type, key(plan, read(plan, child))].append(child)
    found, used = {}, set()
    for index, (plan, item) in elements.items() if waiting else ():
        if plan.kind != "union" and waiting.get(wanted := (plan.stored.type, key(plan, item))):
            found[index] = waiting[wanted].popleft()
            used.add(wanted)
    return found, [child for wanted in used for child in waiting[wanted]]


def by_position(
    count: int, paired: dict[int, Stored], stored: dict[int, Stored]
) -> dict[int, list[Stored]]:
    """For each index that is not paired, the stored elements that are gone from where it is.

    Those lay at that index, or after the same neighbour. The likeliest comes first. This guides
    alignment and refusals, and never decides whose unknown fields a table gets.
    """
    if len(paired) == count:
        return {}
    taken = set(paired.values())
    gone: dict[Stored | None, deque[Stored]] = defaultdict(deque)
    neighbour = None
    for child in stored.values():
        if child in taken:
            neighbour = child
        else:
            gone[neighbour].append(child)
    found, neighbour = {}, None
    for index in range(count):
        if index in paired:
            neighbour = paired[index]
            continue
        rivals, is_last = gone[neighbour], index + 1 in paired or index + 1 == count
        found[index] = [rivals.popleft() for _ in range(len(rivals) if is_last else bool(rivals))]
        if index in stored and stored[index] not in taken:
            found[index].append(stored[index])
    return found
