"""Small decisions drawn from Hypothesis. Each shrinks toward its first outcome."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hypothesis import strategies as st

_T = TypeVar("_T")


class Choices:
    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw
        self._pending: list[Callable[[], Any]] = []
        self._next_unit = _unit(self)

    def below(self, bound: int) -> int:
        return self.draw(_integers_below(bound))

    def chance(self, times: int, out_of: int) -> bool:
        return self.below(out_of) >= out_of - times

    def pick(self, options: Sequence[_T]) -> _T:
        return options[self.below(len(options))]

    def unit(self, make: Callable[..., _T], *arguments: Any) -> _T:
        """Call `make` so that the shrinker can delete or move all that it draws at once."""
        self._pending.append(functools.partial(make, *arguments))
        result: _T = self.draw(self._next_unit)
        return result

    def several(
        self,
        make: Callable[[], _T],
        least: int,
        most: int,
        *,
        has_room: Callable[[], bool] = lambda: True,
    ) -> list[_T]:
        items = [self.unit(make) for _ in range(least)]
        while len(items) < most and has_room():
            more = self.unit(lambda: [make()] if self.chance(3, 4) else [])
            if not more:
                break
            items += more
        return items


@functools.cache
def _integers_below(bound: int) -> st.SearchStrategy[int]:
    return st.integers(0, bound - 1)


@st.composite
def _unit(draw: st.DrawFn, choices: Choices) -> Any:
    """One strategy serves all units, because making a strategy costs more than drawing."""
    choices.draw = draw
    return choices._pending.pop()()
