"""Paths from the root to a value, as they are kept during a walk and as they are printed."""

from __future__ import annotations

import json
from typing import TypeAlias

from .._errors import Step

Route: TypeAlias = "tuple[Route, Step] | None"
"""A path as a linked list of (parent's route, last step), so that children share the prefix."""


def steps_of(route: Route) -> list[Step]:
    steps = []
    while route:
        route, step = route
        steps.append(step)
    return steps[::-1]


def path_text(route: Route) -> str:
    """Such as `weapons[2].damage`. The root is `$`."""
    return "".join(map(_step_text, steps_of(route))).removeprefix(".") or "$"


def _step_text(step: Step) -> str:
    """A dict's key may be any text, and then goes in quotes."""
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if step.isidentifier() else f"[{json.dumps(step)}]"
