"""Builds objects from a buffer, with one closure for each plan."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._errors import DecodeError
from ..._layout.wire import OFFSET_SIZE
from .. import faults
from ..plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    RecordPlan,
    ScalarPlan,
    Slot,
    StructPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from ..protocol import Place
from .compiling import per_plan
from .region import Region, opened, read_i32

Reader = Callable[[Region, int, int], Any]
"""Takes the region, a position and the number of enclosing tables."""
Setter = Callable[[Any, Any], None]

_MOST_CACHED_SHAPES = 1024


def decode(place: Place) -> Any:
    plan, position = place.plan, place.position
    with opened(place) as region:
        if isinstance(plan, VectorPlan):
            region.require("vector", position, place.length * plan.element.size)
            if isinstance(plan.element, UnionPlan):
                region.require("vector", place.tags, place.length * plan.element.element.size)
                return _unions(plan, region, (place.tags, position, place.length), place.depth)
            return _elements_reader(plan)(region, position, place.length, place.depth)
        if isinstance(plan, StructPlan):
            region.require("struct", position, plan.size)
        return _content_reader(plan)(region, position, place.depth)


@per_plan
def reader(plan: Plan) -> Reader:
    """Reads the value whose parent holds it, or an offset to it, at the position."""
    if isinstance(plan, ScalarPlan):
        unpack = plan.scalar.packer.unpack_from
        if plan.members is None:
            return lambda region, position, _: unpack(region.data, position)[0]
        return lambda region, position, _: plan.member(unpack(region.data, position)[0])
    if isinstance(plan, AdaptedPlan):
        read_wire = reader(plan.element)
        return lambda region, at, depth: plan.finish(read_wire(region, at, depth), at)
    far = plan.far
    if plan.kind == "string":
        return lambda region, position, _: region.string(region.follow(position, far))
    read = _content_reader(plan)
    if plan.type.inline:
        return read
    return lambda region, position, depth: read(region, region.follow(position, far), depth)


@per_plan
def _content_reader(plan: Plan) -> Reader:
    """Reads the value that starts at the position."""
    match plan:
        case TablePlan():
            return _table_reader(plan)
        case StructPlan():
            return _struct_reader(plan)
        case VectorPlan():
            return _vector_reader(plan)
        case NestedPlan():
            return functools.partial(_read_nested, plan)
    return lambda region, position, _: region.string(position)


def _read_nested(plan: NestedPlan, region: Region, position: int, depth: int) -> Any:
    with region.nested(plan, position) as (inner, root):
        return _content_reader(plan.element)(inner, root, depth)


def _vector_reader(plan: VectorPlan) -> Reader:
    read_elements = _elements_reader(plan)
    size, count_size = plan.element.size, plan.count_size
    if plan.length:
        return lambda region, position, depth: read_elements(region, position, plan.length, depth)

    def read_vector(region: Region, position: int, depth: int) -> Any:
        start, count = region.vector(position, size, count_size)
        region.charge(count * size, position)
        return read_elements(region, start, count, depth)

    return read_vector


@per_plan
def _elements_reader(plan: VectorPlan) -> Callable[[Region, int, int, int], Any]:
    element, size, finish = plan.element, plan.element.size, plan.finish
    code = element.scalar.code if isinstance(element, ScalarPlan) and _is_plain(element) else None
    read = reader(element)

    def read_elements(region: Region, start: int, count: int, depth: int) -> Any:
        if plan.gathers is not list:
            items = plan.gathers(region.data[start : start + count * size])
        elif code:
            items = list(struct.unpack_from(f"<{count}{code}", region.data, start))
        else:
            items = []
            try:
                for position in range(start, start + count * size, size):
                    items.append(read(region, position, depth))
            except DecodeError as error:
                error._within(len(items))
                raise
        return finish(items) if finish else items

    return read_elements


def wrap_member(plan: UnionPlan, member: Slot, value: Any) -> Any:
    if plan.cls is None:
        return value
    instance = object.__new__(plan.cls)
    value_descriptor, tag_descriptor = plan.descriptors
    value_descriptor.__set__(instance, value)
    tag_descriptor.__set__(instance, member.name)
    return instance


def _union(plan: UnionPlan, region: Region, tag_at: int, position: int, depth: int) -> Any:
    tag = region.tag(plan, tag_at)
    if not tag:
        return None
    member = plan.by_tag.get(tag)
    if member is None:
        return plan.unknown(tag)
    try:
        target = region.member(member, tag_at, position)
        value = _content_reader(member.plan)(region, target, depth) if target else None
    except DecodeError as error:
        error._within(member.name)
        raise
    return wrap_member(plan, member, value)


def _unions(plan: Any, region: Region, vectors: tuple[int, int, int], depth: int) -> Any:
    tags, values, count = vectors
    union, items = plan.element, []
    for index in range(count):
        tag_at, position = tags + index * union.element.size, values + index * OFFSET_SIZE
        try:
            items.append(_union(union, region, tag_at, position, depth))
        except DecodeError as error:
            error._within(index)
            raise
    return plan.finish(items) if plan.finish else items


def _union_field_reader(slot: Slot, tag_offset: int, value_offset: int) -> Reader:
    """Reads a union or a vector of them, given the position of the table."""
    plan: Any = slot.plan

    def read_union_field(region: Region, table: int, depth: int) -> Any:
        tag_at, position = tag_offset and table + tag_offset, value_offset and table + value_offset
        if isinstance(plan, VectorPlan):
            vectors = region.union_vectors(slot_union, tag_at, position)
            region.charge(vectors[2] * OFFSET_SIZE, position)
            return _unions(plan, region, vectors, depth)
        if slot.required and not region.tag(plan, tag_at):
            raise faults.required(table)
        return _union(plan, region, tag_at, position, depth)

    slot_union: Any = plan.element if isinstance(plan, VectorPlan) else plan
    return read_union_field


class _Shape(NamedTuple):
    """How to build an object from the bytes at a position, for a struct or for one vtable."""

    unpack: Callable[[memoryview, int], tuple[Any, ...]]
    """Reads all plain scalars at once, for `setters`."""
    setters: list[Setter]
    defaults: list[tuple[Setter, Any]]
    others: list[tuple[Setter, Reader, int, str]]
    """The remaining fields in id order, with their offsets and names."""
    extent: int
    stored_size: int


class _ShapeBuilder:
    def __init__(self, plan: RecordPlan) -> None:
        self._is_dict = plan.cls is None
        self._scalars: dict[int, Slot] = {}
        self._taken: set[int] = set()
        self._defaults: list[tuple[Setter, Any]] = []
        self._others: list[tuple[Setter, Reader, int, str]] = []
        self._extent = self._stored_size = OFFSET_SIZE

    def stored(self, slot: Slot, offset: int) -> None:
        self._extent = max(self._extent, offset + slot.plan.size)
        self._stored_size += slot.plan.size
        if slot.is_union or (slot.is_tag and not self._is_dict):
            return
        # A dict keeps its keys in id order, and one `Struct` cannot read fields that overlap.
        span = range(offset, offset + slot.plan.size)
        if _is_plain(slot.plan) and not self._is_dict and self._taken.isdisjoint(span):
            self._taken.update(span)
            self._scalars[offset] = slot
        else:
            self.computed(slot, reader(slot.plan), offset)

    def computed(self, slot: Slot, read: Reader, offset: int = 0) -> None:
        self._others.append((self._setter(slot), read, offset, slot.name))

    def absent(self, slot: Slot) -> None:
        if self._is_dict or slot.is_tag:
            return
        if make_default := slot.make_default:
            self.computed(slot, lambda _, table, __: make_default(table))
        else:
            self._defaults.append((self._setter(slot), slot.default))

    def build(self) -> _Shape:
        codes, end, setters = "<", 0, []
        for offset, slot in sorted(self._scalars.items()):
            plan: Any = slot.plan
            codes += f"{offset - end}x{plan.scalar.code}"
            end = offset + plan.size
            setters.append(self._setter(slot))
        unpack = struct.Struct(codes).unpack_from
        return _Shape(
            unpack, setters, self._defaults, self._others, self._extent, self._stored_size
        )

    def _setter(self, slot: Slot) -> Setter:
        if self._is_dict:
            return lambda items, value: None if value is None else items.update({slot.name: value})
        if slot.descriptor:
            setter: Setter = slot.descriptor.__set__
            return setter
        return lambda instance, value: object.__setattr__(instance, slot.name, value)


def _is_plain(plan: Plan) -> bool:
    return isinstance(plan, ScalarPlan) and plan.members is None


def _build(plan: RecordPlan, shape: _Shape, region: Region, position: int, depth: int) -> Any:
    unpack, setters, defaults, others, _, _ = shape
    instance = object.__new__(plan.cls) if plan.cls else {}
    for setter, value in defaults:
        setter(instance, value)
    # `strict` costs a tenth of the time that a small table takes.
    for setter, value in zip(setters, unpack(region.data, position)):  # noqa: B905
        setter(instance, value)
    for setter, read, offset, name in others:
        try:
            setter(instance, read(region, position + offset, depth))
        except DecodeError as error:
            error._within(name)
            raise
    if plan.finish:
        plan.finish(instance, position)
    return instance


def _struct_reader(plan: StructPlan) -> Reader:
    builder = _ShapeBuilder(plan)
    for slot in plan.slots:
        builder.stored(slot, slot.offset)
    return functools.partial(_build, plan, builder.build())


def _table_reader(plan: TablePlan) -> Reader:
    by_content: dict[tuple[bytes, int], _Shape] = {}

    def find_shape(region: Region, table: int) -> _Shape:
        vtable, size = region.vtable(table)
        skew = (table - region.base) % plan.widest_alignment
        known_size = min(size, plan.slots[-1].offset + 2) if plan.slots else 0
        content = (bytes(region.data[vtable + 4 : vtable + known_size]), skew)
        shape = by_content.get(content)
        if shape is None or table + shape.extent > region.end:
            shape, is_sound = _table_shape(plan, region, table, vtable, size)
            if not is_sound:
                return shape
            if len(by_content) < _MOST_CACHED_SHAPES:
                by_content[content] = shape
        if len(region.shapes) < _MOST_CACHED_SHAPES:
            region.shapes[plan, vtable, skew] = shape
        return shape

    def read_table(region: Region, table: int, depth: int) -> Any:
        if depth >= region.options.max_depth:
            region.check_depth(table, depth)
        shape = None
        if table + OFFSET_SIZE <= region.end:
            vtable = table - read_i32(region.data, table)[0]
            shape = region.shapes.get((plan, vtable, (table - region.base) % plan.widest_alignment))
        if shape is None or table + shape.extent > region.end:
            shape = find_shape(region, table)
        instance = _build(plan, shape, region, table, depth + 1)
        region.charge(shape.stored_size, table)
        return instance

    return read_table


def _table_shape(
    plan: TablePlan, region: Region, table: int, vtable: int, size: int
) -> tuple[_Shape, bool]:
    """The table's shape, and whether it is sound. If not, it fails at the first bad field."""
    builder, previous = _ShapeBuilder(plan), 0
    for slot in plan.slots:
        try:
            position = region.field(slot, table, vtable, size)
        except DecodeError as error:
            builder.computed(slot, functools.partial(_fail, error))
            return builder.build(), False
        offset = position and position - table
        if offset:
            builder.stored(slot, offset)
        if slot.is_union and (offset or previous):
            builder.computed(slot, _union_field_reader(slot, previous, offset))
        elif not offset:
            builder.absent(slot)
        previous = offset
    return builder.build(), True


def _fail(error: DecodeError, *_: object) -> None:
    raise error
