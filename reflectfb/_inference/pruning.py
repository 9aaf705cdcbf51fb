"""Gives up the fields that are numbers, and only happen to point at something."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import NamedTuple

from .._layout.wire import OFFSET_SIZE
from .buffers import Buffers
from .discovery import targets_of
from .findings import FoundField, ObjectKind, Objects, all_fields
from .footprints import Footprint, Footprints
from .inline_types import element_sizes

_MOST_ROUNDS = 8
"""One mistake can hide another, so pruning is repeated. What is left after that still reads."""
_MOST_PADDING = 7
_CONVINCING_VARIETY = 4
"""This many different numbers do not all point at the start of an object by chance."""
_FAR = 128
"""An offset that leads further than this to a shared object is believed."""
_CONVINCING_LENGTH = 32
"""A vector this long that overlaps nothing is kept, as raw bytes if need be."""


def prune(buffers: Buffers, root: Objects) -> Footprints:
    """Change the fields in place, and return the footprints of the objects that remain."""
    footprints = Footprints(buffers, root)
    for _ in range(_MOST_ROUNDS):
        mistakes = (
            _overlapping(footprints) or _only_sharing(buffers, root) or _stray(footprints, root)
        )
        if not mistakes:
            break
        for field in mistakes:
            _give_up(buffers, field)
        footprints = Footprints(buffers, root)
    return footprints


def _give_up(buffers: Buffers, field: FoundField) -> None:
    """Fall back on the next reading: a vector of scalars, and after that a number."""
    targets = targets_of(buffers, field.sites.values()) if field.members else []
    field.vectors = targets if all(buffers.fits_vector(at, 1) for at in targets) else []
    field.members, field.tags, field.doubts = {}, None, []


def _overlapping(footprints: Footprints) -> list[FoundField]:
    """Of each two fields whose objects overlap, the less believable."""
    pairs = list(_overlaps(footprints.in_order))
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


def _only_sharing(buffers: Buffers, root: Objects) -> list[FoundField]:
    """The fields that lead only to objects of other fields, as a number may do by chance."""
    links = [link for field in all_fields(root) for link in _links(buffers, field)]
    # An offset counts once, though several paths reach it if its table is shared.
    sites = {site for link in links for site in link.sites}
    uses = collections.Counter(site + buffers.word(site) for site in sites)
    sharers: dict[FoundField, None] = {}
    trusted = {site for link in links if not link.is_doubtful for site in link.sites}
    suspects = [link for link in links if trusted.isdisjoint(link.sites)]
    for link in sorted(suspects, key=lambda link: link.credit):
        own = collections.Counter(at + buffers.word(at) for at in sites.intersection(link.sites))
        if link.field not in sharers and all(uses[at] > count for at, count in own.items()):
            sharers[link.field] = None
            sites.difference_update(link.sites)
            uses.subtract(own)
    return list(sharers)


class _Link(NamedTuple):
    """The offsets that a field holds, or those that its vectors hold."""

    field: FoundField
    sites: list[int]
    is_doubtful: bool
    """Whether they could well be numbers."""
    credit: tuple[int, ...]
    """Of two links to one object, the one with more credit keeps it."""


def _links(buffers: Buffers, field: FoundField) -> Iterator[_Link]:
    own = list(field.sites.values()) if field.vectors or field.members else []
    vectors = field.vectors if field.members else []
    elements = [at for vector in vectors for at in buffers.elements(vector, OFFSET_SIZE)]
    has_strings = any(member.kind is ObjectKind.STRING for member in field.members.values())
    may_be_empty_strings = field.is_inline_vector and not any(map(buffers.word, field.vectors))
    for sites in filter(None, (own, elements)):
        offsets = set(map(buffers.word, sites))
        # The numbers that programs store are rounder than offsets, so they have fewer bits set.
        bits = max(map(int.bit_count, offsets))
        # Writers do share objects. They often share strings, and others mostly from afar.
        is_shared = bits > 2 and (has_strings or may_be_empty_strings or max(offsets) > _FAR)
        is_doubtful = len(offsets) < _CONVINCING_VARIETY and not is_shared
        yield _Link(field, sites, is_doubtful, (len(offsets), bits, -field.depth))


def _stray(footprints: Footprints, root: Objects) -> list[FoundField]:
    """The fields whose supposed vectors do not fit between the other objects."""
    fields = [field for field in all_fields(root) if field.is_inline_vector]
    inside = [f for f in fields if all(_is_inside_vector(footprints, at) for at in f.vectors)]
    return inside or [f for f in fields if not any(_has_place(footprints, at) for at in f.vectors)]


def _is_inside_vector(footprints: Footprints, vector: int) -> bool:
    """Whether the vector before this one would reach past it, and end neatly, if it held ints."""
    outer = footprints.before(vector)
    if not (outer and outer.owner and outer.owner.is_inline_vector):
        return False
    end = footprints.buffers.elements(outer.start, OFFSET_SIZE).stop
    if not vector < end <= footprints.buffers.end(vector):
        return False
    covered = footprints.before(end)
    if not (covered and covered.start == vector and covered.end <= end):
        return False
    return footprints.is_padding(end, footprints.next_start(vector), OFFSET_SIZE - 1)


def _has_place(footprints: Footprints, vector: int) -> bool:
    previous = footprints.before(vector)
    if previous and footprints.is_padding(min(previous.padded_end, vector), vector, _MOST_PADDING):
        return True
    return footprints.buffers.word(vector) >= _CONVINCING_LENGTH or bool(
        element_sizes(footprints, vector)
    )
