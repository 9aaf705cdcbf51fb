"""Builds each closure once for its plan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from ..plans import Plan

_P = TypeVar("_P", bound=Plan)
_T = TypeVar("_T")


def per_plan(build: Callable[[_P], _T]) -> Callable[[_P], _T]:
    """Like `functools.cache`, but the result lives and dies with the plan."""

    @functools.wraps(build)
    def cached(plan: _P) -> _T:
        if build not in plan.compiled:
            plan.compiled[build] = build(plan)
        return cast("_T", plan.compiled[build])

    return cached
