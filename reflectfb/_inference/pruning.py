"""Gives up the fields that are numbers, and only happen to point at something."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import NamedTuple

from .._layout.wire import OFFSET_SIZE
from .discovery import targets_of
from .evidence import Evidence
from .inline import element_sizes
from .model import FoundField, ObjectKind, Objects, all_fields
from .tiling import Footprint, Tiling

_MOST_ROUNDS = 8
"""One mistake can hide another, so pruning is repeated. What is left after that still reads."""
_MOST_PADDING = 7
_CONVINCING_VARIETY = 4
"""So many different numbers do not all point at the start of an object by chance."""
_FAR = 128
_CONVINCING_LENGTH = 32
"""A vector this long that overlaps nothing is kept, as raw bytes if need be."""


def prune(evidence: Evidence, root: Objects) -> Tiling:
    """Change the fields in place, and return the tiling of the objects that remain."""
    tiling = Tiling(evidence, root)
    for _ in range(_MOST_ROUNDS):
        mistakes = _overlapping(tiling) or _borrowing(evidence, root) or _stray(tiling, root)
        if not mistakes:
            break
        for field in mistakes:
            _give_up(evidence, field)
        tiling = Tiling(evidence, root)
    return tiling


def _give_up(evidence: Evidence, field: FoundField) -> None:
    """Fall back on the next reading: a vector of scalars, and after that a number."""
    targets = targets_of(evidence, field.sites.values()) if field.members else []
    field.vectors = targets if all(evidence.fits_vector(at, 1) for at in targets) else []
    field.members, field.tags, field.doubts = {}, None, []


def _overlapping(tiling: Tiling) -> list[FoundField]:
    """Of each two fields whose objects overlap, the less believable."""
    pairs = list(_overlaps(tiling.footprints))
    clashes = collections.Counter(
        owner for owner, _ in {(e.owner, e.start) for p in pairs for e in p}
    )

    def doubt(field: FoundField | None) -> tuple[float, ...]:
        if field is None:
            return (-1,)
        count = len(field.vectors) + sum(len(m.positions) for m in field.members.values())
        return field.is_inline_vector, min(clashes[field] / count, 1), field.depth

    # Between equals the later object loses, since a number may point into another object's data.
    duels = {(first.owner, later.owner): None for first, later in pairs}
    doubts = {field: doubt(field) for field in clashes}
    ranked = [sorted(duel, key=doubts.__getitem__) for duel in duels]
    losers: dict[FoundField | None, None] = {}
    for winner, loser in sorted(ranked, key=lambda duel: doubts[duel[0]]):
        if winner not in losers:
            losers[loser] = None
    return [field for field in losers if field]


def _overlaps(footprints: list[Footprint]) -> Iterator[tuple[Footprint, Footprint]]:
    """The same object twice is no overlap, since offsets may share one."""
    furthest = footprints[0]
    for footprint in footprints:
        is_same = footprint[:2] == furthest[:2] and footprint.is_vtable == furthest.is_vtable
        if footprint.start < furthest.end and not is_same:
            yield furthest, footprint
        if footprint.end > furthest.end:
            furthest = footprint


def _borrowing(evidence: Evidence, root: Objects) -> list[FoundField]:
    """The fields that only lead to objects which other offsets lead to, and may do so by chance."""
    links = [link for field in all_fields(root) for link in _links(evidence, field)]
    # An offset counts once, though several paths reach it if its table is shared.
    sites = {site for link in links for site in link.sites}
    uses = collections.Counter(site + evidence.word(site) for site in sites)
    borrowers: dict[FoundField, None] = {}
    trusted = {site for link in links if not link.is_doubtful for site in link.sites}
    suspects = [link for link in links if trusted.isdisjoint(link.sites)]
    for link in sorted(suspects, key=lambda link: link.credit):
        own = collections.Counter(at + evidence.word(at) for at in sites.intersection(link.sites))
        if link.field not in borrowers and all(uses[at] > count for at, count in own.items()):
            borrowers[link.field] = None
            sites.difference_update(link.sites)
            uses.subtract(own)
    return list(borrowers)


class _Link(NamedTuple):
    """The offsets that a field holds, or those that its vectors hold."""

    field: FoundField
    sites: list[int]
    is_doubtful: bool
    """Whether they could well be numbers."""
    credit: tuple[int, ...]
    """Of two links to one object, the one with more credit keeps it."""


def _links(evidence: Evidence, field: FoundField) -> Iterator[_Link]:
    own = list(field.sites.values()) if field.vectors or field.members else []
    vectors = field.vectors if field.members else []
    elements = [at for vector in vectors for at in evidence.elements(vector, OFFSET_SIZE)]
    has_strings = any(member.kind is ObjectKind.STRING for member in field.members.values())
    may_be_empty_strings = field.is_inline_vector and not any(map(evidence.word, field.vectors))
    for sites in filter(None, (own, elements)):
        offsets = set(map(evidence.word, sites))
        # The numbers that programs store are rounder than offsets, so they have fewer bits set.
        bits = max(map(int.bit_count, offsets))
        # Writers do share objects. They often share strings, and others mostly from afar.
        is_shared = bits > 2 and (has_strings or may_be_empty_strings or max(offsets) > _FAR)
        is_doubtful = len(offsets) < _CONVINCING_VARIETY and not is_shared
        yield _Link(field, sites, is_doubtful, (len(offsets), bits, -field.depth))


def _stray(tiling: Tiling, root: Objects) -> list[FoundField]:
    """The fields with vectors of which none has a place of its own among the other objects."""
    fields = [field for field in all_fields(root) if field.is_inline_vector]
    inside = [f for f in fields if all(_is_inside_vector(tiling, at) for at in f.vectors)]
    return inside or [f for f in fields if not any(_has_place(tiling, at) for at in f.vectors)]


def _is_inside_vector(tiling: Tiling, vector: int) -> bool:
    """Whether the vector before this one would reach past it, and end neatly, if it held ints."""
    outer = tiling.before(vector)
    if not (outer and outer.owner and outer.owner.is_inline_vector):
        return False
    end = tiling.evidence.elements(outer.start, OFFSET_SIZE).stop
    if not vector < end <= tiling.evidence.end(vector):
        return False
    covered = tiling.before(end)
    if not (covered and covered.start == vector and covered.end <= end):
        return False
    return tiling.is_padding(end, tiling.next_start(vector), OFFSET_SIZE - 1)


def _has_place(tiling: Tiling, vector: int) -> bool:
    previous = tiling.before(vector)
    if previous and tiling.is_padding(min(previous.padded_end, vector), vector, _MOST_PADDING):
        return True
    return tiling.evidence.word(vector) >= _CONVINCING_LENGTH or bool(element_sizes(tiling, vector))
