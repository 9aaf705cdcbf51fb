"""Chooses the objects that the page shows, so that it stays small whatever the buffer's size."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..byte_map import ByteMap
from ..sections import Branch, Kind, Section

_MOST_OBJECTS = 30_000


class Sample:
    """Keeps all objects if it can, and otherwise the first ones of each field path."""

    def __init__(self) -> None:
        self.omitted = 0
        """How many objects `sections` has left out."""
        self._groups: defaultdict[tuple[Branch, Kind], list[Section]] = defaultdict(list)
        self._quota = _MOST_OBJECTS
        self._added = 0

    def add(self, section: Section) -> None:
        group = self._groups[section.branch, section.kind]
        if len(group) < self._quota:
            group.append(section)
            self._added += 1
            if not self._added % _MOST_OBJECTS:
                self._trim()

    def sections(self, byte_map: ByteMap, also: list[Section]) -> Iterator[Section]:
        """The chosen objects and `also`, with their paths, and the bytes around them."""
        self._trim()
        groups = (*self._groups.values(), also)
        objects = {(b.start, b.branch, b.kind): b.stored for group in groups for b in group}
        others: Counter[Kind] = Counter()
        is_shown = True
        for section in byte_map.sections:
            key = section.start, section.branch, section.kind
            if section.type:
                is_shown = key in objects
            elif section.kind is not Kind.PADDING:
                others[section.kind] += 1
                is_shown = others[section.kind] <= self._quota
            # Padding goes with the section before it.
            if is_shown:
                yield section._replace(stored=objects.get(key))
            elif section.kind is not Kind.PADDING:
                self.omitted += 1

    def _trim(self) -> None:
        needs = [len(group) for group in self._groups.values()]
        self._quota = fair_share(needs, _MOST_OBJECTS, self._quota)
        for group in self._groups.values():
            del group[self._quota :]


def fair_share(needs: list[int], budget: int, most: int) -> int:
    """The highest cap, from 1 to `most`, under which the needs add up to no more than `budget`."""
    caps = range(2, most + 1)
    return 1 + bisect.bisect(caps, budget, key=lambda cap: sum(min(need, cap) for need in needs))
