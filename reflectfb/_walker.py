"""Finds the stored objects of a verified buffer, with their places and their paths.

An *object* is what an offset leads to: a table, a vector, a string, a nested buffer, or a union's
member. Scalars and structs lie inside their table or vector, and its `shape` or `plan` says where.

    for stored in walk(root_object(place)):
        if stored.kind == "string":
            print(stored.path, stored.end - stored.start)

To build something from the leaves up, call `Stored.children` recursively in place of `walk`.
Nothing here checks bounds, so verify the buffer first. All positions count from the start of the
outermost buffer.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Hashable, Iterator
from typing import Any, Literal, NamedTuple

from . import _layout as layout
from ._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE
from ._paths import Step, spell_briefly
from ._runtime.place import Place
from ._runtime.plans import Plan, Slot, TablePlan, UnionPlan
from ._runtime.region import Region, read_i32, read_u16, read_u32, read_u64

Kind = Literal["table", "vector", "string", "struct", "nested", "union"]
"""The `kind` of an object's plan. It is "union" only for a member that the schema lacks."""

_MOST_RECENT_VTABLES = 4096
_BYTES_PER_MASK = 1024
_VTABLE_BYTES_PER_UNIT = 8


class Vtable(NamedTuple):
    """What a vtable says. Reading it needs no schema."""

    size: int
    table_size: int
    """Readers ignore this, so a writer may leave it wrong or 0."""
    offsets: dict[int, int]
    """For the id of each stored field, how far into the table it lies."""

    def rooms(self) -> dict[int, int]:
        """For each field's offset, in order, the bytes up to the next field or the table's end.

        Nothing else tells the size of a field whose type is not known.
        """
        bounds = [*sorted(set(self.offsets.values())), self.table_size]
        return {start: end - start for start, end in itertools.pairwise(bounds)}


def read_vtable(data: Any, position: int) -> Vtable:
    size = max(read_u16(data, position)[0], 2)
    numbers = struct.unpack_from(f"<{size // 2}H", data, position)
    entries = numbers[VTABLE_HEADER_SIZE // 2 :]
    offsets = {field_id: offset for field_id, offset in enumerate(entries) if offset}
    return Vtable(size, numbers[1] if size >= VTABLE_HEADER_SIZE else 0, offsets)


class StoredField(NamedTuple):
    """Where a table holds a field that the schema has. A union's tag is a field of its own."""

    offset: int
    slot: Slot
    declared: layout.VtableSlot


class Shape:
    """Where the fields lie in all the tables of one type whose vtables have the same bytes."""

    def __init__(self, plan: TablePlan, vtable: Vtable) -> None:
        self.vtable = vtable
        offsets = dict(vtable.offsets)
        self.fields = {
            declared.name: StoredField(offsets.pop(declared.id), slot, declared)
            for declared, slot in zip(plan.type.vtable_slots, plan.slots, strict=True)
            if declared.id in offsets
        }
        """The known fields that are stored, by their names in the schema, in the order of ids."""
        self.unknown = offsets
        """For the id of each stored field that the schema lacks, its offset."""
        ends = [field.offset + field.declared.size for field in self.fields.values()]
        self.size = max([OFFSET_SIZE, *ends])
        """Where the last known field ends."""
        self.links = [field for field in self.fields.values() if not field.slot.plan.inline]
        """The fields that hold offsets."""
        self.work = OFFSET_SIZE + len(vtable.offsets)


class _Shared:
    """What all objects under one root have in common: the budget, and the shapes met so far."""

    def __init__(self, region: Region) -> None:
        self.charge = region.charge
        self._data = region.data
        self._by_content: dict[tuple[TablePlan, bytes], Shape] = {}
        self.recent: dict[tuple[TablePlan, int], Shape] = {}
        """By the vtable's position. Some writers give each table its own, so this is bounded."""

    def shape(self, plan: TablePlan, vtable: int) -> Shape:
        content = bytes(self._data[vtable : vtable + read_u16(self._data, vtable)[0]])
        self.charge(len(content) // _VTABLE_BYTES_PER_UNIT, vtable)
        if (shape := self._by_content.get((plan, content))) is None:
            shape = self._by_content[plan, content] = Shape(plan, read_vtable(self._data, vtable))
        if len(self.recent) == _MOST_RECENT_VTABLES:
            self.recent.clear()
        self.recent[plan, vtable] = shape
        return shape


class Stored:
    """One object, as one offset leads to it.

    Attributes:
        plan: How it is stored, so never an adapted plan. `kind` is the plan's.
        position: Where it starts, at its length if it has one.
        start: Where its elements, its text or its nested buffer start; or else `position`.
        end: Where what is known of it ends. A string's terminator is included.
        count: The length of a vector, a string or a nested buffer.
        region: The buffer, whole or nested, that holds it.
        parent: The object that holds the offset. None for the root.
        site: Where that offset lies.
        step: The field's name or the element's index. None for the root of a buffer.
        field: The field that holds the offset, if `parent` is a table.
        tag: Its tag if it is a union's member, and otherwise 0.
        tags: For a vector of unions, where its tags start, and otherwise 0.
        shape: For a table, where its fields lie. `vtable` is the position of its vtable.
        is_repeat: Whether `walk` has met it before, through another offset.
        note: Free for the caller, who finds it again as `parent.note`.
    """

    __slots__ = (
        *("_is_skipped", "_shared", "count", "end", "field", "is_repeat", "kind", "note", "parent"),
        *("plan", "position", "region", "shape", "site", "start", "step", "tag", "tags", "vtable"),
    )
    note: Any

    def __init__(
        self,
        shared: _Shared,
        region: Region,
        plan: Any,
        position: int,
        parent: Stored | None = None,
        site: int = 0,
        step: Step | None = None,
        field: StoredField | None = None,
    ) -> None:
        self._shared = shared
        self.region = region
        self.plan = plan
        self.kind: Kind = plan.kind
        self.position = self.start = position
        self.parent = parent
        self.site = site
        self.step = step
        self.field = field
        self.tag = self.tags = self.count = 0
        self.is_repeat = self._is_skipped = False
        if (kind := self.kind) == "table":
            self.vtable: int = position - read_i32(region.data, position)[0]
            self.shape = shared.recent.get((plan, self.vtable)) or shared.shape(plan, self.vtable)
            self.end: int = position + self.shape.size
        elif kind == "struct" or kind == "union":
            self.end = position + (plan.size if kind == "struct" else 0)
        else:
            read_count = read_u32 if plan.count_size == OFFSET_SIZE else read_u64
            self.count = count = read_count(region.data, position)[0]
            self.start = start = position + plan.count_size
            size = count * plan.element.size if kind == "vector" else count + (kind == "string")
            self.end = start + size

    @property
    def steps(self) -> list[Step]:
        """The path from the root. Like a path through JSON, it names no union's member."""
        steps = []
        stored: Stored | None = self
        while stored:
            if stored.step is not None:
                steps.append(stored.step)
            stored = stored.parent
        return steps[::-1]

    @property
    def path(self) -> str:
        return spell_briefly(self.steps)

    @property
    def member(self) -> layout.UnionMember | None:
        """The member of a union that it is, if it is one and the schema has it."""
        union: Any = self.tag and self.declared_type
        return union.by_tag.get(self.tag) if union else None

    @property
    def place(self) -> Place:
        """Where a table lies, as the engines take it."""
        region = self.region
        return Place(self.plan, region.data, region.options, region.base, region.end, self.position)

    @property
    def declared_type(self) -> layout.Type:
        """The type of the field or the element that leads to it, which may be adapted."""
        if self.field:
            return self.field.slot.plan.type
        return (self.parent.plan.element if self.parent else self.plan).type  # type: ignore[no-any-return]

    @property
    def identity(self) -> Hashable:
        """With `position`, tells objects apart: the same bytes can be read as two types."""
        plan = self.plan
        if self.kind == "vector" or self.kind == "nested":
            return self.kind, plan.count_size, plan.element.stored.type, self.tags
        return plan.type  # type: ignore[no-any-return]

    def skip(self) -> None:
        """Keep `walk` from going on to what this object leads to."""
        self._is_skipped = True

    def children(self) -> Iterator[Stored]:
        """The objects that its offsets lead to, in the order of ids or indexes.

        A union that is NONE has none, and nor has an unknown member whose offset leads nowhere.
        """
        if self.kind == "table":
            self._shared.charge(self.shape.work, self.position)
            return filter(None, map(self.follow, self.shape.links))
        if self.kind == "nested":
            region = Region(self.region.data, self.start, self.end, self.region.options)
            root = self.start + read_u32(region.data, self.start)[0]
            return iter([Stored(self._shared, region, self.plan.element, root, self, self.start)])
        if self.kind == "vector" and not self.plan.element.inline:
            self._shared.charge(self.end - self.start, self.position)
            return filter(None, map(self.element, range(self.count)))
        return iter(())

    def follow(self, field: StoredField) -> Stored | None:
        """What one of a table's `shape.links` leads to."""
        offset, slot, declared = field
        data, site, plan = self.region.data, self.position + offset, slot.plan.stored
        tag_site = 0
        if slot.is_union:
            if not (tag_offset := self.shape.vtable.offsets.get(declared.id - 1)):
                return None
            tag_site = self.position + tag_offset
            if isinstance(plan, UnionPlan):
                return self._member(plan, tag_site, site, declared.name, field)
        target = site + (read_u64 if plan.far else read_u32)(data, site)[0]
        child = Stored(self._shared, self.region, plan, target, self, site, declared.name, field)
        if tag_site:
            child.tags = tag_site + read_u32(data, tag_site)[0] + OFFSET_SIZE
        return child

    def element(self, index: int) -> Stored | None:
        """What an element of a vector of offsets leads to."""
        site, plan = self.start + index * OFFSET_SIZE, self.plan.element.stored
        if self.tags:
            return self._member(plan, self.tags + index * plan.element.size, site, index, None)
        target = site + read_u32(self.region.data, site)[0]
        return Stored(self._shared, self.region, plan, target, self, site, index)

    def _member(
        self, union: UnionPlan, tag_site: int, site: int, step: Step, field: StoredField | None
    ) -> Stored | None:
        region = self.region
        tag, target = region.tag(union, tag_site), site + read_u32(region.data, site)[0]
        plan: Plan = union
        if member := union.by_tag.get(tag):
            plan = member.plan.stored
        elif not (tag and site < target < region.end):
            return None
        child = Stored(self._shared, region, plan, target, self, site, step, field)
        child.tag = tag
        return child


def root_object(place: Place) -> Stored:
    """The table at `place`. All that is reached from it is charged to one budget."""
    region = Region(memoryview(place.source).cast("B"), place.base, place.end, place.options)
    return Stored(_Shared(region), region, place.plan, place.position)


class PositionSet:
    """Remembers the positions at which things of several kinds were met, in a bit for each."""

    def __init__(self) -> None:
        self._masks: dict[tuple[Hashable, int], int] = {}

    def add(self, kind: Hashable, position: int) -> bool:
        """Returns whether it is new."""
        key = kind, position // _BYTES_PER_MASK
        before = self._masks.get(key, 0)
        after = self._masks[key] = before | 1 << position % _BYTES_PER_MASK
        return after != before


def walk(root: Stored) -> Iterator[Stored]:
    """`root` and all that it leads to, each object before its children.

    An object is yielded for each offset that leads to it, but is entered only the first time.
    """
    add = PositionSet().add
    stack = [iter([root])]
    while stack:
        for stored in stack[-1]:
            stored.is_repeat = not add(stored.identity, stored.position)
            yield stored
            kind = stored.kind
            is_leaf = kind == "string" or (kind == "vector" and stored.plan.element.inline)
            if not (is_leaf or stored.is_repeat or stored._is_skipped):
                stack.append(stored.children())
                break
        else:
            stack.pop()
