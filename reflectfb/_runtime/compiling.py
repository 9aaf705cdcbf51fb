"""Builds each closure once for its plan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar

from .plans import Plan

_P = TypeVar("_P", bound=Plan)
_T = TypeVar("_T")


def per_plan(build: Callable[[_P], _T]) -> Callable[[_P], _T]:
    """Like `functools.cache`, but the result lives and dies with the plan."""

    @functools.wraps(build)
    def cached(plan: _P) -> _T:
        result: _T | None = plan.compiled.get(build)
        if result is None:
            result = plan.compiled[build] = build(plan)
        return result

    return cached
