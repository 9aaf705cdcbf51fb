"""The reading half of views: each access opens the buffer, and checks what it touches."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from ..._errors import DecodeError, Step, within
from ..._layout.wire import OFFSET_SIZE
from ..._runtime.place import Place
from ..._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    Slot,
    StructPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from ..._runtime.region import Region, opened
from ..._runtime.sources import source_to_keep
from .decoder import content_reader, decode, decode_root, reader
from .losses import has_rising_keys

_VIEW_CLASSES: dict[bool, Any] = {}


def set_view_classes(record: type, vector: type) -> None:
    _VIEW_CLASSES.update({False: record, True: vector})


def view(place: Place) -> Any:
    with opened(place) as region:
        region.vtable(place.position)
    return _make(place, (), None)


class _Cursor:
    __slots__ = ("_fb_at", "_fb_parent", "_fb_path", "_fb_shared")
    _fb_at: Place
    _fb_path: tuple[Step, ...]
    _fb_parent: _Cursor | None
    _fb_shared: dict[Any, Any]

    @property
    def _fb_plan(self) -> Any:
        return self._fb_at.plan

    def _fb_place(self) -> Place:
        return self._fb_at

    def _fb_steps(self) -> tuple[Step, ...]:
        """The path from the root to this view."""
        return self._fb_path

    def _fb_materialize(self) -> Any:
        with within(*self._fb_path):
            return decode(self._fb_at)


class RecordCursor(_Cursor):
    __slots__ = ()

    def _fb_with_source(self) -> Any:
        """`_fb_materialize`, but a root keeps what `decode` would."""
        if self._fb_at.depth or not isinstance(self._fb_plan, TablePlan):
            return self._fb_materialize()
        return decode_root(self._fb_at, source_to_keep)

    def _fb_has(self, name: str) -> bool:
        plan, table = self._fb_plan, self._fb_at.position
        slot = self._fb_slot(name)
        with opened(self._fb_at, (*self._fb_path, name)) as region:
            if isinstance(plan, StructPlan):
                region.require("struct", table, plan.size)
                return True
            # A union is stored if its tag is, and is not NONE.
            is_union = isinstance(slot.plan, UnionPlan)
            sought = plan.slots[plan.by_name[name] - 1] if is_union else slot
            found = region.field(sought._replace(required=False), table, *region.vtable(table))
            return bool(region.tag(slot.plan, found) if is_union else found)

    def __getattr__(self, name: str) -> Any:
        plan = self._fb_plan
        if name not in plan.by_name:
            return self._fb_not_a_field(name)
        index, place = plan.by_name[name], self._fb_at
        path = (*self._fb_path, name)
        with opened(place, path) as region:
            if isinstance(plan, TablePlan):
                return _Access(region, self, place.depth + 1, path).field(plan, index)
            slot = plan.slots[index]
            region.require("struct", place.position, plan.size)
            access = _Access(region, self, place.depth, path)
            return access.value(slot.plan, place.position + slot.offset)


class VectorCursor(_Cursor):
    __slots__ = ()

    def _fb_extent(self) -> tuple[Any, int, int]:
        """The buffer, where the elements start in it, and their number, after a check."""
        place = self._fb_at
        with opened(place, self._fb_path) as region:
            region.require("vector", place.position, place.length * self._fb_plan.element.size)
        return place.source, place.position, place.length

    def _fb_is_in_key_order(self) -> bool:
        """Whether the stored keys are sorted. The elements must have a key."""
        place, plan = self._fb_at, self._fb_plan
        with opened(place) as region:
            region.require("vector", place.position, place.length * plan.element.size)
            return has_rising_keys(region, plan, place.position, place.length)

    def _fb_notes(self) -> dict[Any, Any]:
        """A dict that all views under one root share."""
        return self._fb_shared

    def __len__(self) -> int:
        return self._fb_at.length

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, slice):
            return self._fb_slice(key)
        place, index = self._fb_at, operator.index(key)
        if not -place.length <= index < place.length:
            raise IndexError("vector index out of range")
        index %= place.length
        element, path = place.plan.element, (*self._fb_path, index)
        position = place.position + index * element.size
        with opened(place, path) as region:
            region.require("vector", position, element.size)
            access = _Access(region, self, place.depth, path)
            if not isinstance(element, UnionPlan):
                return access.value(element, position)
            tag_at = place.tags + index * element.element.size
            region.require("vector", tag_at, element.element.size)
            return access.union(element, tag_at, position)


class _Access:
    """One read of a field or an element."""

    def __init__(self, region: Region, parent: _Cursor, depth: int, path: tuple[Step, ...]) -> None:
        self._region = region
        self._place = parent._fb_at._replace(depth=depth, length=0, tags=0)
        self._parent = parent
        self._path = path

    def field(self, plan: TablePlan, index: int) -> Any:
        region, table, slot = self._region, self._place.position, plan.slots[index]
        vtable = region.vtable(table)
        tag_at = region.field(plan.slots[index - 1], table, *vtable) if slot.is_union else 0
        position = region.field(slot, table, *vtable)
        if not (position or tag_at):
            return slot.absent_value(table)
        if slot.is_union:
            return self._union_field(slot, tag_at, position)
        return self.value(slot.plan, position)

    def value(self, plan: Plan, position: int) -> Any:
        if isinstance(plan, AdaptedPlan) and (wrap := _VIEW_CLASSES[False]._fb_wrapper(plan)):
            return wrap(self.value(plan.element, position))
        if plan.kind not in _LAZY_KINDS:
            return reader(plan)(self._region, position, self._place.depth)
        target = position if plan.type.inline else self._region.follow(position, plan.far)
        return self._content(plan, target)

    def union(self, plan: UnionPlan, tag_at: int, position: int) -> Any:
        tag = self._region.tag(plan, tag_at)
        if not tag:
            return None
        member = plan.by_tag.get(tag)
        if member is None:
            return plan.unknown(tag)
        self._path += (member.name,)
        try:
            target = self._region.member(member, position)
            return plan.wrap(member, self._content(member.plan, target) if target else None)
        except DecodeError as error:
            error._within(member.name)
            raise

    def _union_field(self, slot: Slot, tag_at: int, position: int) -> Any:
        plan: Any = slot.plan
        if isinstance(plan, UnionPlan):
            self._region.require_tag(slot, self._place.position, tag_at)
            return self.union(plan, tag_at, position)
        tags, values, count = self._region.union_vectors(plan.element, tag_at, position)
        return self._child(plan=plan, position=values, length=count, tags=tags)

    def _content(self, plan: Plan, position: int) -> Any:
        region = self._region
        match plan:
            case AdaptedPlan():
                return content_reader(plan)(region, position, self._place.depth)
            case StructPlan():
                return self._child(plan=plan, position=position)
            case VectorPlan() if plan.length:
                return self._child(plan=plan, position=position, length=plan.length)
            case VectorPlan():
                start, count = region.vector(position, plan.element.size, plan.count_size)
                return self._child(plan=plan, position=start, length=count)
            case NestedPlan():
                with region.nested(plan, position) as (self._region, root):
                    self._place = self._place._replace(base=self._region.base, end=self._region.end)
                    return self._content(plan.element, root)
            case TablePlan():
                region.check_depth(position, self._place.depth)
                region.require("table", position, OFFSET_SIZE, OFFSET_SIZE)
                return self._child(plan=plan, position=position)
        return region.string(position)

    def _child(self, **changes: Any) -> Any:
        return _make(self._place._replace(**changes), self._path, self._parent)


_LAZY_KINDS = frozenset({"struct", "array", "vector", "nested", "table"})


def _make(place: Place, path: tuple[Step, ...], parent: _Cursor | None) -> Any:
    cursor = object.__new__(_VIEW_CLASSES[isinstance(place.plan, VectorPlan)])
    object.__setattr__(cursor, "_fb_at", place)
    object.__setattr__(cursor, "_fb_path", path)
    object.__setattr__(cursor, "_fb_parent", parent)
    object.__setattr__(cursor, "_fb_shared", {} if parent is None else parent._fb_shared)
    return cursor
