"""Finds the tables, strings and vectors, by following whatever could be an offset.

A field is taken for an offset only if it leads to the same kind of object in every table that
stores it. Chance seldom allows that in many tables, but often in one or two. `pruning` deals with
those.
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterable

from .._layout.wire import OFFSET_SIZE
from .._runtime import messages
from .buffers import Buffers
from .findings import NO_TAG, FoundField, ObjectKind, Objects

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x0c\x0e-\x1a\x1c-\x1f\x7f]")
_FIRST_ELEMENTS = 8
_OFFSET_ROOM = range(OFFSET_SIZE, 2 * OFFSET_SIZE)
"""An offset, and the padding that its own alignment can need."""

# What each step takes from the budget. Types and fields count too, so that a guess cannot grow far
# larger than its buffers.
_VALUE_WORK = 8
_FIELD_WORK = 16
_TYPE_WORK = 128


def discover(buffers: Buffers, roots: list[int]) -> Objects:
    root = Objects(ObjectKind.TABLE, roots)
    pending = [(root, 1)]
    known: dict[frozenset[int], Objects] = {}
    for tables, depth in pending:
        if depth > buffers.limits.max_depth:
            raise messages.too_deep(buffers.local(tables.positions[0]), buffers.limits.max_depth)
        tables.fields = _stored_fields(buffers, tables.positions, depth)
        for field_id, field in tables.fields.items():
            _follow(buffers, field, tables.fields.get(field_id - 1))
            for tag, member in field.members.items():
                if member.kind is ObjectKind.TABLE and member.positions:
                    # Two paths to the same tables get one type. Examining them again could double
                    # the work at each level.
                    field.members[tag] = known.setdefault(frozenset(member.positions), member)
                    if field.members[tag] is member:
                        pending.append((member, depth + 1))
    return root


def _stored_fields(buffers: Buffers, tables: list[int], depth: int) -> dict[int, FoundField]:
    fields: dict[int, FoundField] = {}
    for table in tables:
        vtable = buffers.vtable(table)
        assert vtable is not None
        buffers.charge(_VALUE_WORK * (len(vtable.slots) + 1), table)
        for field_id, offset, room in vtable.slots:
            field = fields.get(field_id) or fields.setdefault(field_id, FoundField(depth, room))
            field.sites[table] = table + offset
            field.room = min(field.room, room)
        if vtable.slots:
            # The size in a vtable may reach past the end of the buffer.
            field.room = min(field.room, buffers.end(table) - table - offset)
    buffers.charge(_TYPE_WORK + _FIELD_WORK * max(fields, default=0), tables[0])
    return dict(sorted(fields.items()))


def _follow(buffers: Buffers, field: FoundField, before: FoundField | None) -> None:
    """Fill in what the field leads to, if it is an offset. The surest readings are tried first."""
    if field.room < OFFSET_SIZE:
        return
    if before and _read_as_union(buffers, field, before):
        return
    targets = targets_of(buffers, field.sites.values())
    if not targets or (field.room not in _OFFSET_ROOM and not _has_padding(buffers, field)):
        return
    if before and _read_as_union_vector(buffers, field, before):
        field.vectors = targets
    elif elements := _elements_behind_offsets(buffers, targets):
        field.vectors, field.members = targets, {NO_TAG: elements}
    elif _look_like_text(buffers, targets):
        field.members = {NO_TAG: Objects(ObjectKind.STRING, targets)}
    elif all(map(buffers.vtable, targets)):
        field.members = {NO_TAG: Objects(ObjectKind.TABLE, targets)}
    elif all(buffers.fits_vector(target, 1) for target in targets):
        field.vectors = targets


def targets_of(buffers: Buffers, sites: Iterable[int], alignment: int = OFFSET_SIZE) -> list[int]:
    """Where the offsets at these sites point. Empty unless all of them can be offsets."""
    targets: dict[int, None] = {}
    for site in sites:
        buffers.charge(_VALUE_WORK, site)
        if not (target := buffers.target(site, alignment)):
            return []
        targets[target] = None
    return list(targets)


def _has_padding(buffers: Buffers, field: FoundField) -> bool:
    """Whether only zeros follow the field's first four bytes, and no `long` explains them."""
    sites = field.sites.values()
    if any(buffers.word(site + OFFSET_SIZE) for site in sites):
        return False
    return any(site % (2 * OFFSET_SIZE) for site in sites)


def _look_like_text(buffers: Buffers, targets: list[int]) -> bool:
    """Whether these are strings, and could hardly be vectors of small numbers."""
    balance = 0
    for target in targets:
        text = buffers.text(target)
        if text is None:
            return False
        # Numbers hardly ever make valid UTF-8 beyond ASCII.
        if text.isascii() and _CONTROL_CHARACTER.search(text):
            balance -= 2
        elif buffers.word(target) > 1:
            balance += 1
    return balance > 0


def _objects(buffers: Buffers, targets: list[int]) -> Objects | None:
    """The strings or the tables at positions that surely hold one of the two."""
    if not _look_like_text(buffers, targets) and all(map(buffers.vtable, targets)):
        return Objects(ObjectKind.TABLE, targets)
    if all(buffers.text(target) is not None for target in targets):
        return Objects(ObjectKind.STRING, targets)
    return None


def _elements_behind_offsets(buffers: Buffers, vectors: list[int]) -> Objects | None:
    if not all(buffers.fits_vector(vector, OFFSET_SIZE) for vector in vectors):
        return None

    def first(count: int | None) -> Objects | None:
        runs = (buffers.elements(vector, OFFSET_SIZE) for vector in vectors)
        targets = targets_of(buffers, itertools.islice(itertools.chain.from_iterable(runs), count))
        return _objects(buffers, targets) if targets else None

    # Many numbers in a row can pass for offsets, but a few already fail to lead to objects.
    return first(_FIRST_ELEMENTS) and first(None)


def _read_as_union(buffers: Buffers, field: FoundField, tags: FoundField) -> bool:
    """A union's value always has a byte in the slot before it, and that byte is not 0."""
    if tags.room != 1 and not any(site % 2 for site in tags.sites.values()):
        return False
    by_tag: dict[int, list[int]] = {buffers.data[site]: [] for site in tags.sites.values()}
    for table, site in field.sites.items():
        if table not in tags.sites:
            return False
        by_tag[buffers.data[tags.sites[table]]].append(site)
    if by_tag.pop(NO_TAG, None):
        return False
    lone_tags = {buffers.data[at] for table, at in tags.sites.items() if table not in field.sites}
    members = _members(buffers, by_tag)
    if not members or any(members[tag].kind is ObjectKind.STRUCT for tag in lone_tags - {NO_TAG}):
        return False
    if len(members) == 1:
        if lone_tags - {NO_TAG}:
            return False
        field.doubts.append("one tag was seen, so this may be a byte and a table, and no union")
    field.members, field.tags = members, tags
    return True


def _read_as_union_vector(buffers: Buffers, field: FoundField, tags: FoundField) -> bool:
    """A vector of unions has a vector of as many tags in the slot before it."""
    if tags.room < OFFSET_SIZE or tags.sites.keys() != field.sites.keys() or tags.tags:
        return False
    # A name that happens to be as long as the vector is far likelier than tags that spell one.
    if any(member.kind is ObjectKind.STRING for member in tags.members.values()):
        return False
    by_tag: dict[int, list[int]] = {}
    longest = 0
    for table, site in field.sites.items():
        tag_vector, vector = buffers.target(tags.sites[table]), buffers.target(site)
        if not (tag_vector and buffers.word(tag_vector) == buffers.word(vector)):
            return False
        if not (buffers.fits_vector(tag_vector, 1) and buffers.fits_vector(vector, OFFSET_SIZE)):
            return False
        longest = max(longest, buffers.word(vector))
        buffers.charge(_VALUE_WORK * buffers.word(vector), vector)
        pairs = zip(
            buffers.elements(tag_vector), buffers.elements(vector, OFFSET_SIZE), strict=True
        )
        for tag_site, element in pairs:
            by_tag.setdefault(buffers.data[tag_site], []).append(element)
    # The bytes of a vector of wider numbers are mostly 0, beside offsets that lead somewhere.
    if any(map(buffers.word, by_tag.pop(NO_TAG, ()))) or (longest < 2 and len(by_tag) < 2):
        return False
    members = _members(buffers, by_tag)
    if members:
        field.members, field.tags = members, tags
        tags.vectors, tags.members = targets_of(buffers, tags.sites.values()), {}
    return bool(members)


def _members(buffers: Buffers, by_tag: dict[int, list[int]]) -> dict[int, Objects]:
    """The members of a union with offsets at these sites. Empty if it seems to be no union."""
    members: dict[int, Objects] = {}
    for tag, sites in sorted(by_tag.items()):
        if not sites:
            members[tag] = Objects(ObjectKind.TABLE, [])
        elif (targets := targets_of(buffers, sites)) and (found := _objects(buffers, targets)):
            members[tag] = found
        elif targets := targets_of(buffers, sites, alignment=1):
            members[tag] = Objects(ObjectKind.STRUCT, targets)
        else:
            return {}
    seen = [member for member in members.values() if member.positions]
    return members if _are_union_members(buffers, seen) else {}


def _are_union_members(buffers: Buffers, members: list[Objects]) -> bool:
    """Whether a union explains these better than one type does, with a number beside it."""
    kinds = collections.Counter(member.kind for member in members)
    if kinds[ObjectKind.STRUCT]:
        # Any number can pass for an offset to a struct, and so can an offset to a vector.
        structs = [
            at for member in members if member.kind is ObjectKind.STRUCT for at in member.positions
        ]
        if all(at % OFFSET_SIZE == 0 and buffers.fits_vector(at, 1) for at in structs):
            return kinds[ObjectKind.TABLE] >= kinds[ObjectKind.STRUCT]
        return len(kinds) > 1
    return bool(kinds[ObjectKind.TABLE]) and not _have_one_shape(buffers, members)


def _have_one_shape(buffers: Buffers, members: list[Objects]) -> bool:
    """Whether several tags all go with tables of the same several fields, as an enum's would."""
    if len(members) < 2 or any(member.kind is not ObjectKind.TABLE for member in members):
        return False
    vtables = {buffers.vtable(table) for member in members for table in member.positions}
    shapes = {tuple(slot[:2] for slot in vtable.slots) for vtable in vtables if vtable}
    return len(shapes) == 1 and len(shapes.pop()) > 1
