"""Pairs the elements of two vectors so that insertions and removals show as such.

It takes O(n log n) time, and so does not always find the fewest edits. As in patience diff,
elements that occur once on each side anchor the pairing.
"""

from __future__ import annotations

import bisect
import itertools
import operator
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

Traits = tuple[Hashable, ...]
"""Stands for an element. The more entries two of these share, the more alike their elements are."""

Pair = tuple[int | None, int | None]
"""An old index and a new one. A removed element has no new index, and an inserted one no old."""


def aligned(old: Sequence[Traits], new: Sequence[Traits]) -> Iterator[Pair]:
    """Every index of both sides once, in order."""
    left = right = 0
    for anchor in _anchors(old, new):
        yield from _between(old, new, range(left, anchor[0]), range(right, anchor[1]))
        yield anchor
        left, right = anchor[0] + 1, anchor[1] + 1
    yield from _between(old, new, range(left, len(old)), range(right, len(new)))


def _anchors(old: Sequence[Traits], new: Sequence[Traits]) -> list[tuple[int, int]]:
    """The longest series of elements that occur once on each side, in the same order on both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: index for index, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    # `ends[n]` is the lowest new index at which a series of n + 1 elements ends so far.
    ends: list[int] = []
    candidates = []
    for left, item in enumerate(old):
        if (right := places.get(item)) is not None:
            before = bisect.bisect(ends, right)
            ends[before : before + 1] = [right]
            candidates.append((before, left, right))
    series: list[tuple[int, int]] = []
    for before, left, right in reversed(candidates):
        if before == len(ends) - 1 - len(series):
            series.append((left, right))
    return series[::-1]


def _between(
    old: Sequence[Traits], new: Sequence[Traits], lefts: range, rights: range
) -> Iterator[Pair]:
    """Take the longer side's extra elements as one run, placed where the others pair up best."""

    def similarity(left: int, right: int) -> int:
        return sum(map(operator.eq, old[left], new[right]))

    paired = min(len(lefts), len(rights))
    late_lefts, late_rights = lefts[len(lefts) - paired :], rights[len(rights) - paired :]
    # Moving the run one place later pairs one more element by the start instead of by the end.
    by_start, by_end = map(similarity, lefts, rights), map(similarity, late_lefts, late_rights)
    scores = list(itertools.accumulate(map(operator.sub, by_start, by_end), initial=0))
    split = max(reversed(range(paired + 1)), key=scores.__getitem__)
    yield from zip(lefts[:split], rights[:split], strict=True)
    yield from ((left, None) for left in lefts[split : split + len(lefts) - paired])
    yield from ((None, right) for right in rights[split : split + len(rights) - paired])
    yield from zip(late_lefts[split:], late_rights[split:], strict=True)
