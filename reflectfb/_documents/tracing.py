"""Works out what unknown fields may lead to.

An unknown field could be a number or an offset, and nothing in a buffer says which. So every
reading that the bytes allow is followed, as a conservative garbage collector would do. The result
may include too much, but never too little.

A field has one type in all the tables that have it, so a reading counts only if it fits all of
them. The same holds for the elements of a vector, for the fields of the unknown tables that a
field leads to, and for a union's members that have the same tag.

Two things are assumed. No offset leads into the middle of a known object. And numbers do not
imitate well-formed objects in all the tables of a type: a field is *surely* an offset if it always
leads to text, once of eight characters or more, or always to tables, one of which directly follows
a consistent vtable of its own.

Under that assumption a sure object limits the size of those before it, and a sure table is no
vector of numbers. Without it, nearly every table could be part of a vector, and none be removed.
"""

from __future__ import annotations

import bisect
import enum
import itertools
import operator
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import attrs

from .._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE, WIDE_OFFSET_SIZE
from .._runtime import messages
from .._runtime.plans import Plan
from .._runtime.region import read_i32, read_u16, read_u32, read_u64
from .._walker import Stored, Vtable, read_vtable
from .spans import Span, Spans, alignment_of
from .survey import LARGEST_SCALAR, Buffer

LARGEST_STRUCT = 256
"""How large an unknown struct is taken to be at most, where only a tail comes after it."""
_TEXT_SAMPLE = 64
_SHORTEST_TEXT, _SHORTEST_SURE_TEXT = 3, 8
_COST_OF_A_STEP = 16
"""A step in Python counts as this many bytes that an engine visits."""
_ENTRIES_PER_STEP = 16


@attrs.define(eq=False)
class Extent:
    """Bytes that may belong to something unknown, whose size is not stored."""

    start: int
    least: int
    """Where they end at the least."""
    likely: int
    """Where they end at the most if the data ends with them, and a tail may follow."""
    most: int
    count: int = 0
    """How many equal elements they consist of, if they are a vector's or a struct's."""
    is_open: bool = False
    """Whether they are a table's last field, which goes on until something else starts."""


@attrs.define(eq=False)
class Reading:
    """An object that an unknown offset leads to, if it is an offset of one type."""

    position: int
    owner: Object
    """The first object that was found to lead here."""
    extents: list[Extent]
    siblings: list[Reading]
    """All the objects of this field under this reading."""
    vtable: int = 0
    is_doubtful: bool = False
    """Whether the same bytes read well as another kind of object."""
    is_text: bool = False
    is_sure: bool = False
    """Whether its field is surely an offset to objects of this kind."""


Object: TypeAlias = Stored | Reading


def owner_of(found: Object) -> Stored:
    """The known object whose unknown fields lead to `found`, or `found` itself if it is known."""
    while isinstance(found, Reading):
        found = found.owner
    return found


class _Fit(enum.IntEnum):
    """How well some objects read as tables or as text."""

    POORLY = 0
    WELL = 1
    SURE = 2


class _Field(NamedTuple):
    """An unknown field of one table, or an element of an unknown vector."""

    owner: Object
    site: int
    room: int
    """The most bytes that it can have."""
    before: Span | None = None
    """The field with the id before, if that is unknown too. It could be a union's tag."""


_Link = tuple[_Field, int]
"""A field, and where it leads if it is an offset."""


class Trace:
    """All that the unknown fields and members of one buffer may lead to.

    No offset leads past `limit`. `positions` has the fields that a built-in format says are
    positions in the file, and so neither offsets nor tags.
    """

    def __init__(self, buffer: Buffer, limit: int, positions: frozenset[int]) -> None:
        self.buffer = buffer
        self.readings: list[Reading] = []
        self.leads: dict[Object, list[Object]] = {}
        """What the unknown offsets of each object lead to."""
        self.open_fields: dict[Stored, list[Extent]] = {}
        self._data, self._limit, self._positions = buffer.data, limit, positions
        self._vtables: dict[int, Vtable | None] = {}
        self._pending: deque[list[_Field]] = deque()
        """In the order of ids, so that a field is judged before it is taken for a tag."""
        self._no_tags = set(positions)
        self._made: dict[Hashable, dict[int, Reading]] = {}
        self._sure: list[list[Reading]] = []
        self._known_at: dict[int, Stored] = {}
        self._field_ends: dict[int, int] = {}
        """Where each unknown field of a known table ends at the least. A table that an earlier
        save split may share such a field with the table that it was a copy of."""
        self._allowance = 2 * (limit - buffer.base) + buffer.budget // _COST_OF_A_STEP
        if buffer.with_unknown or buffer.members:
            self._trace()

    @cached_property
    def users(self) -> Counter[Object]:
        """How many unknown offsets may lead to each object."""
        return Counter(itertools.chain.from_iterable(self.leads.values()))

    @cached_property
    def vtables(self) -> Counter[int]:
        """How many tables, known or not, use the vtable at each position."""
        return self.buffer.vtables + Counter(each.vtable for each in self.readings if each.vtable)

    def extents(self, found: Object) -> list[Extent]:
        if isinstance(found, Reading):
            return found.extents
        return self.open_fields.get(found, [])

    def all_extents(self) -> Iterator[tuple[Object, Extent]]:
        yield from ((each, e) for each, extents in self.open_fields.items() for e in extents)
        yield from ((each, extent) for each in self.readings for extent in each.extents)

    def below(self, owner: Object) -> set[Object]:
        """All that the unknown offsets of `owner` may lead to, and all that those lead to."""
        pending = list(found := set(self.leads.get(owner, ())))
        while pending:
            parent = pending.pop()
            known = parent.note.values() if isinstance(parent, Stored) else ()
            pending += (fresh := {*known, *self.leads.get(parent, ())} - found)
            found |= fresh
        return found

    def next_start(self, position: int, limit: int) -> int:
        """Where the next object starts, known or not, from `position` on."""
        index = bisect.bisect_left(self._starts, position)
        limit = min(self._starts[index], limit) if index < len(self._starts) else limit
        return self.buffer.covered.free_until(position, limit)

    @cached_property
    def _starts(self) -> list[int]:
        return sorted({at for each in self.readings for at in (each.position, each.vtable)})

    def _trace(self) -> None:
        buffer = self.buffer
        known = (each for each in buffer.objects.values() if each.kind != "union")
        self._known_at = {each.position: each for each in known}
        self._charge(sum(len(each.shape.unknown) for each in buffer.with_unknown), buffer.base)
        spans_of_all = itertools.chain.from_iterable(map(buffer.unknown_spans, buffer.with_unknown))
        self._field_ends = dict(sorted(spans_of_all))
        by_id: dict[tuple[Plan, int], list[_Field]] = defaultdict(list)
        for table in buffer.with_unknown:
            outline, at = buffer.outline(table), table.position
            spans = {key: (at + start, at + end) for key, (start, end) in outline.unknown.items()}
            if (farthest := max(spans.values())[0]) >= self._limit:
                raise messages.outside("unknown field", farthest)
            for key, after in outline.open.items():
                start = spans[key][0]
                if after:
                    end = min(at + after, self._field_room(start))
                    extent = Extent(start, start + 1, end, end)
                else:
                    extent = self._last_field(start, at + table.shape.vtable.table_size)
                self.open_fields.setdefault(table, []).append(extent)
                spans[key] = start, extent.most
            for key, (start, end) in spans.items():
                field = _Field(table, start, end - start, spans.get(key - 1))
                by_id[table.plan, key].append(field)
        self._pending += (by_id[key] for key in sorted(by_id, key=operator.itemgetter(1)))
        by_tag: dict[Hashable, list[_Link]] = defaultdict(list)
        for member in dict.fromkeys(buffer.members.values()):
            field = _Field(member, member.position, 0)
            by_tag[member.plan, member.tag].append((field, member.position))
        for links in by_tag.values():
            # These surely are offsets, so one that is damaged says nothing of the others.
            if not self._read_members(links):
                for link in links:
                    self._read_members([link])
        while self._pending:
            self._read_fields(self._pending.popleft())
        self._mark_sure()
        starts = [each.position for each in self.readings if each.is_sure]
        starts += [member.position for member in buffer.members.values()]
        sure = Spans((at, at + 1) for at in starts)
        for _, extent in self.all_extents():
            extent.most = sure.free_until(extent.least, extent.most)
            extent.likely = min(extent.likely, extent.most)
            if extent.is_open:
                extent.most = self.next_start(extent.likely, extent.most)
                if extent.most == self._limit:
                    extent.most = min(extent.most, extent.likely + LARGEST_STRUCT)

    def _mark_sure(self) -> None:
        """What leads to a sure object is sure too, in all its tables."""
        pending = self._sure
        while pending:
            if (siblings := pending.pop()) and not siblings[0].is_sure:
                for each in siblings:
                    each.is_sure = True
                    pending += [each.owner.siblings] if isinstance(each.owner, Reading) else []

    def _charge(self, steps: int, position: int) -> None:
        self._allowance -= steps
        if self._allowance < 0:
            raise messages.too_much_work(position, self.buffer.options.max_expansion)

    def _room(self, position: int) -> int:
        """How far unknown bytes can go from `position` without running into a known object."""
        return self.buffer.covered.free_until(position, self._limit)

    def _is_word(self, position: int, size: int = OFFSET_SIZE) -> bool:
        return not (position - self.buffer.base) % size and position + size <= self._room(position)

    def _field_room(self, start: int) -> int:
        return self._room(self._field_ends.get(start, start))

    def _last_field(self, start: int, stated_end: int) -> Extent:
        """Some builders share a vtable among tables of several sizes, so its size may be wrong."""
        room = self._field_room(start)
        widest = alignment_of(start - self.buffer.base, LARGEST_SCALAR)
        likely = min(max(stated_end, start + widest), room)
        least = min(max(stated_end, start + 1), room)
        return Extent(start, least, likely, room, is_open=True)

    def _read_fields(self, fields: list[_Field]) -> None:
        """Follow one field, in all the tables that have it, under each reading that fits."""
        base, data = self.buffer.base, self._data
        self._charge(len(fields), fields[0].site)
        if not self._positions.isdisjoint(field.site for field in fields):
            return
        if any(field.room < OFFSET_SIZE or (field.site - base) % OFFSET_SIZE for field in fields):
            return
        links = [(field, field.site + read_u32(data, field.site)[0]) for field in fields]
        if self._read_objects(links) is _Fit.SURE:
            self._no_tags.update(field.site for field in fields)
        # Up to 4 GiB, a 64-bit offset leads where its first half does.
        if self._limit >> 32 and all(field.room >= WIDE_OFFSET_SIZE for field in fields):
            self._read_vectors(
                [(each, each.site + read_u64(data, each.site)[0]) for each in fields]
            )
        tags = [field.before[0] for field in fields if field.before]
        if self._no_tags.isdisjoint(tags):
            self._read_union([link for link in links if link[0].before])

    def _read_objects(self, links: list[_Link]) -> _Fit:
        if not all(field.site + min(field.room, OFFSET_SIZE) <= at for field, at in links):
            return _Fit.POORLY
        self._charge(len(links), links[0][1])
        fit = self._read_tables(links)
        # A vector that follows a vtable looks like a table if its length is that vtable's size.
        if fit is _Fit.SURE and not all(self._may_hold_offsets(at) for _, at in links):
            return fit
        return max(fit, self._read_vectors(links, is_doubtful=bool(fit)))

    def _read_union(self, links: list[_Link]) -> None:
        """Read each field as a member, and the field before it as its tag.

        Where the tag is NONE, the offset can be anything. The tag's size is not known.
        """
        by_tag: dict[bytes, list[_Link]] = defaultdict(list)
        for link in links:
            start, end = link[0].before or (0, 0)
            by_tag[bytes(self._data[start : min(end, start + LARGEST_SCALAR)])].append(link)
        fitting = {tag: all(map(self._may_be_member, alike)) for tag, alike in by_tag.items()}
        if all(fits for tag, fits in fitting.items() if tag[0]):
            for tag, alike in by_tag.items():
                if fitting[tag] and any(tag):
                    self._read_members(alike)

    def _may_be_member(self, link: _Link) -> bool:
        field, at = link
        is_ahead = field.site + min(field.room, OFFSET_SIZE) <= at
        return is_ahead and (at in self._known_at or at < self._room(at))

    def _read_members(self, links: list[_Link]) -> bool:
        """Members of one type: tables, strings or structs."""
        if not all(map(self._may_be_member, links)):
            return False
        fit = self._read_objects(links)
        is_other = bool(fit)
        if fit is _Fit.SURE or not self._fits_known(links, ("struct",)):
            return is_other
        rooms = self._rooms(links)
        size = min((end - at for at, end in rooms.items()), default=0)

        def extents(at: int) -> list[Extent]:
            likely = at + (1 if is_other else min(size, LARGEST_STRUCT))
            return [Extent(at, at + 1, likely, at + size, 1)]

        self._add("struct", links, extents, is_doubtful=is_other)
        return True

    def _read_tables(self, links: list[_Link]) -> _Fit:
        if not self._fits_known(links, ("table",)):
            return _Fit.POORLY
        placed: dict[int, tuple[dict[int, Span], list[Extent]]] = {}
        for _, at in links:
            if at not in self._known_at and at not in placed:
                if not (found := self._table_at(at)):
                    return _Fit.POORLY
                placed[at] = found
        by_id: dict[int, list[_Field]] = defaultdict(list)
        for table in (tables := self._add("table", links, lambda at: placed[at][1])):
            table.vtable = table.position - read_i32(self._data, table.position)[0]
            spans = placed[table.position][0]
            for key, (start, end) in spans.items():
                by_id[key].append(_Field(table, start, end - start, spans.get(key - 1)))
        self._pending += (by_id[key] for key in sorted(by_id))
        if any(map(self._follows_its_vtable, placed)):
            self._sure.append(tables)
            return _Fit.SURE
        return _Fit.WELL

    def _follows_its_vtable(self, table: int) -> bool:
        position = table - read_i32(self._data, table)[0]
        vtable = self._vtables[position]
        if not (vtable and vtable.offsets and position + vtable.size == table):
            return False
        end = table + vtable.table_size
        return max(vtable.offsets.values()) < vtable.table_size and end <= self._room(table)

    def _table_at(self, at: int) -> tuple[dict[int, Span], list[Extent]] | None:
        """Where the fields lie, and which bytes it takes, if a table can start here."""
        if not self._is_word(at):
            return None
        position = at - read_i32(self._data, at)[0]
        if position not in self._vtables:
            self._vtables[position] = self._vtable_at(position)
        if not (vtable := self._vtables[position]):
            return None
        self._charge(len(vtable.offsets), at)
        starts = sorted({at + offset for offset in vtable.offsets.values()})
        if any(self._field_room(start) <= start for start in starts):
            return None
        # A table that an earlier save split has other objects between its fields.
        ends = {
            start: min(end, self._field_room(start)) for start, end in itertools.pairwise(starts)
        }
        extents = [Extent(at, at + OFFSET_SIZE, at + OFFSET_SIZE, at + OFFSET_SIZE)]
        for start, end in ends.items():
            if start == extents[-1].most:
                start = extents.pop().start
            extents.append(Extent(start, end, end, end))
        if starts:
            extents.append(self._last_field(starts[-1], at + vtable.table_size))
            ends[starts[-1]] = extents[-1].most
        return {key: (at + off, ends[at + off]) for key, off in vtable.offsets.items()}, extents

    def _vtable_at(self, position: int) -> Vtable | None:
        if position not in self.buffer.vtables:
            if position <= self.buffer.base or not self._is_word(position, 2):
                return None
            (size,) = read_u16(self._data, position)
            if size < VTABLE_HEADER_SIZE or size % 2 or position + size > self._room(position):
                return None
            self._charge(size // _ENTRIES_PER_STEP, position)
        vtable = read_vtable(self._data, position)
        return vtable if min(vtable.offsets.values(), default=OFFSET_SIZE) >= OFFSET_SIZE else None

    def _read_vectors(self, links: list[_Link], *, is_doubtful: bool = False) -> _Fit:
        """Vectors or strings; returns how well they read as text.

        The one with the least room bounds the size of the elements of all.
        """
        if not self._fits_known(links, ("vector", "string", "nested")):
            return _Fit.POORLY
        data, rooms, counts = self._data, self._rooms(links), {}
        for at, end in rooms.items():
            if not self._is_word(at) or at + OFFSET_SIZE + (count := read_u32(data, at)[0]) > end:
                return _Fit.POORLY
            counts[at] = count
        size = min(
            ((rooms[at] - at - OFFSET_SIZE) // n for at, n in counts.items() if n), default=1
        )
        # The length may have 64 bits. Otherwise a string's terminator may follow the elements.
        is_wide = all(self._is_word(at, 8) and not read_u32(data, at + 4)[0] for at in rooms)
        length = self._longest_text(counts)
        likely_size = size if length < _SHORTEST_TEXT else min(size, LARGEST_SCALAR)
        likely_size = 1 if length >= _SHORTEST_SURE_TEXT else min(likely_size, LARGEST_STRUCT)

        def extents(at: int) -> list[Extent]:
            start, count, room = at + OFFSET_SIZE, counts[at], rooms[at]
            least, is_text = start + count, length > 0
            likely = start + count * likely_size + is_text
            most = min(start + count * size + 1, room)
            found = [Extent(start, least + is_text, min(likely, most), most, count)]
            if is_wide:
                start += OFFSET_SIZE
                ends = (min(end + OFFSET_SIZE, room) for end in (likely, most))
                found.insert(0, Extent(start, start, next(ends), next(ends), count))
            return [Extent(at, at + OFFSET_SIZE, at + OFFSET_SIZE, at + OFFSET_SIZE), *found]

        vectors = self._add("vector", links, extents, is_doubtful=is_doubtful)
        for vector in vectors:
            vector.is_text = length >= _SHORTEST_TEXT
        if vectors and size >= OFFSET_SIZE:
            if all(self._may_hold_offsets(each.position) for each in vectors):
                sites = ((each, site) for each in vectors for site in self._sites(each.position))
                self._pending += filter(None, [[_Field(*each, OFFSET_SIZE) for each in sites]])
            self._read_union_vectors(vectors, links)
        if length >= _SHORTEST_SURE_TEXT:
            self._sure.append(vectors)
            return _Fit.SURE
        return _Fit(length >= _SHORTEST_TEXT)

    def _may_hold_offsets(self, vector: int) -> bool:
        """Most vectors hold no offsets, and their first few elements show it."""
        sites = self._sites(vector)
        if vector in self._known_at or sites.stop > self._room(vector):
            return False
        targets = ((site, site + read_u32(self._data, site)[0]) for site in sites)
        return all(
            at > site and (at in self._known_at or self._is_word(at)) for site, at in targets
        )

    def _read_union_vectors(self, vectors: list[Reading], links: list[_Link]) -> None:
        """Read the vectors as members, if the field before each leads to as many tags."""
        data, first_tags = self._data, {}
        for field, at in links:
            site, end = field.before or (0, 0)
            if end - site < OFFSET_SIZE:
                return
            tags = site + read_u32(data, site)[0]
            if not (tags in self._known_at or self._is_word(tags)):
                return
            if read_u32(data, tags) != read_u32(data, at):
                return
            first_tags[at] = tags + OFFSET_SIZE
        sites = [(vector, self._sites(vector.position)) for vector in vectors]
        self._charge(sum(len(each) for _, each in sites), links[0][1])
        for size in (1, 2, 4, 8):
            ends = ((first_tags[vector.position], len(each) * size) for vector, each in sites)
            if size > 1 and any(start + length > self._room(start) for start, length in ends):
                return
            by_tag: dict[bytes, list[_Link]] = defaultdict(list)
            for vector, elements in sites:
                for tag, site in zip(itertools.count(first_tags[vector.position], size), elements):
                    link = _Field(vector, site, OFFSET_SIZE), site + read_u32(data, site)[0]
                    by_tag[bytes(data[tag : tag + size])].append(link)
            members = [alike for tag, alike in by_tag.items() if any(tag)]
            if all(self._may_be_member(link) for alike in members for link in alike):
                for alike in members:
                    self._read_members(alike)

    def _sites(self, vector: int) -> range:
        """Where the elements lie if they are offsets."""
        start, (count,) = vector + OFFSET_SIZE, read_u32(self._data, vector)
        return range(start, start + OFFSET_SIZE * count, OFFSET_SIZE)

    def _longest_text(self, counts: dict[int, int]) -> int:
        """The length of the longest of these vectors if all look like strings, or else 0."""
        for at, count in counts.items():
            start = at + OFFSET_SIZE
            if start + count >= self._limit or self._data[start + count]:
                return 0
            sample = self._data[start : start + min(count, _TEXT_SAMPLE)]
            text = str(sample, "utf-8", "surrogateescape")
            # The sample may end within a character.
            if not (text[:-3] if count > _TEXT_SAMPLE else text).isprintable():
                return 0
        return max(counts.values(), default=0)

    def _fits_known(self, links: list[_Link], kinds: tuple[str, ...]) -> bool:
        """Whether all the known objects that the fields lead to are of these kinds."""
        known = self._known_at
        return all(known[at].kind in kinds for _, at in links if at in known)

    def _rooms(self, links: list[_Link]) -> dict[int, int]:
        """How far each unknown object can go, given that the others are objects too."""
        starts = sorted({at for _, at in links if at not in self._known_at})
        pairs = itertools.pairwise([*starts, self._limit])
        return {at: min(self._room(at), end) for at, end in pairs}

    def _add(
        self,
        kind: str,
        links: list[_Link],
        extents: Callable[[int], list[Extent]],
        *,
        is_doubtful: bool = False,
    ) -> list[Reading]:
        """Record where the fields lead under one reading. Gives the objects that are new.

        Two readings of a parent often have the same fields, which then share their objects.
        """
        made = self._made.setdefault((kind, *(link[0].site for link in links)), {})
        siblings: list[Reading] = []
        for (owner, *_), at in links:
            found: Object | None = self._known_at.get(at) or made.get(at)
            if not found:
                found = made[at] = Reading(at, owner, extents(at), siblings, 0, is_doubtful)
                siblings.append(found)
            self.leads.setdefault(owner, []).append(found)
        self.readings += siblings
        return siblings
