"""Builds objects from a buffer, with one closure for each plan."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable
from typing import Any, cast

from ..._errors import DecodeError
from ..._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from ..._runtime import messages
from ..._runtime.compiling import per_plan
from ..._runtime.origins import keep_containers, set_origins
from ..._runtime.place import Place
from ..._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    ScalarPlan,
    Slot,
    StructPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from ..._runtime.region import Region, Trail, opened, read_i32
from ..._runtime.sources import KeepSource
from ..._runtime.unknown_fields import only_zeros
from .losses import is_in_key_order, may_have_unknown_field
from .read_maps import Reader, ReadMap, ReadMapBuilder, constructor, is_bare_scalar

_MOST_CACHED_MAPS = 1024
_FEW_ELEMENTS = 8


def decode(place: Place) -> Any:
    return _decode(place, None)[0]


def decode_root(place: Place, keep: KeepSource) -> Any:
    trail = Trail()
    # Under an inexact layout, even a known number may be an offset.
    trail.is_lossy = not cast("TablePlan", place.plan).is_exact
    root, region = _decode(place, trail)
    if kept := keep(place, trail.is_lossy, min(region.nearest, place.position), region.farthest):
        set_origins(kept, trail.instances)
        if trail.containers:
            keep_containers(root, kept, trail.containers)
    return root


def _decode(place: Place, trail: Trail | None) -> tuple[Any, Region]:
    plan, source, options, base, end, position, depth, _, _ = place
    if type(source) is not bytes or type(plan) is not TablePlan:
        with opened(place) as region:
            region.trail = trail
            return _decode_located(region, place), region
    region = Region(source, base, end, options)
    region.trail = trail
    try:
        return content_reader(plan)(region, position, depth), region
    except RecursionError:
        raise messages.stack_exhausted(position) from None


def _decode_located(region: Region, place: Place) -> Any:
    plan, position = place.plan, place.position
    if isinstance(plan, VectorPlan):
        region.require("vector", position, place.length * plan.element.size)
        if isinstance(plan.element, UnionPlan):
            region.require("vector", place.tags, place.length * plan.element.element.size)
            return _unions(plan, region, (place.tags, position, place.length), place.depth)
        return _elements_reader(plan)(region, position, place.length, place.depth)
    if isinstance(plan, StructPlan):
        region.require("struct", position, plan.size)
    return content_reader(plan)(region, position, place.depth)


@per_plan
def reader(plan: Plan) -> Reader:
    """Reads a field or an element. The position holds the value if inline, or else its offset."""
    if isinstance(plan, ScalarPlan):
        unpack = plan.scalar.packer.unpack_from
        members = {} if plan.members is None else plan.members

        def read_scalar(region: Region, position: int, _: int) -> Any:
            (number,) = unpack(region.data, position)
            return members[number] if number in members else plan.member(number)

        return read_scalar
    if isinstance(plan, AdaptedPlan):
        read_wire = reader(plan.element)
        if not plan.is_users and (plan.form == "WRAPPER" or plan.type.is_map):
            return _container_reader(plan, read_wire)
        return lambda region, at, depth: plan.finish(read_wire(region, at, depth), at)
    far = plan.far
    if plan.kind == "string" and not far:
        return Region.string_behind
    if isinstance(plan, VectorPlan):
        return _vector_reader(plan)
    read = content_reader(plan)
    if plan.type.inline:
        return read
    return lambda region, position, depth: read(region, region.follow(position, far), depth)


@per_plan
def content_reader(plan: Plan) -> Reader:
    """Reads the value that starts at the position."""
    match plan:
        case TablePlan():
            return _table_reader(plan)
        case StructPlan():
            return _struct_reader(plan)
        case NestedPlan():
            return functools.partial(_read_nested, plan)
        case AdaptedPlan():
            read_wire = content_reader(plan.element)
            return lambda region, at, depth: plan.finish(read_wire(region, at, depth), at)
    return lambda region, position, _: region.string(position)


def _container_reader(plan: AdaptedPlan, read_wire: Reader) -> Reader:
    def read_container(region: Region, position: int, depth: int) -> Any:
        before = (trail := region.trail) and trail.nameless_unknowns
        value = plan.finish(read_wire(region, position, depth), position)
        if trail and trail.nameless_unknowns != before and isinstance(value, dict | list | set):
            trail.containers.append((value, region.follow(position, plan.element.far)))
        return value

    return read_container


def _read_nested(plan: NestedPlan, region: Region, position: int, depth: int) -> Any:
    with region.nested(plan, position) as (inner, root):
        value = content_reader(plan.element)(inner, root, depth)
    region.reach(inner.base, inner.end)
    if region.trail and not (
        only_zeros(
            region.data, inner.base + OFFSET_SIZE + IDENTIFIER_SIZE, min(inner.nearest, root)
        )
        and only_zeros(region.data, inner.farthest, inner.end)
    ):
        region.trail.is_lossy = True
    return value


def _vector_reader(plan: VectorPlan) -> Reader:
    read_elements, size = _elements_reader(plan), plan.element.size
    if plan.length:
        return lambda region, position, depth: read_elements(region, position, plan.length, depth)

    def read_vector(region: Region, position: int, depth: int) -> Any:
        start, count = region.vector_behind(position, size, plan)
        items = read_elements(region, start, count, depth)
        if count > 1 and (trail := region.trail) and not trail.is_lossy and plan.keyed:
            trail.is_lossy = not is_in_key_order(region, plan, start, items)
        return items

    return read_vector


@per_plan
def _elements_reader(plan: VectorPlan) -> Callable[[Region, int, int, int], Any]:
    element: Any = plan.element
    size, read = element.size, reader(element)
    code = element.scalar.code if is_bare_scalar(element) else ""
    few = [struct.Struct(f"<{count}{code or 'x'}").unpack_from for count in range(_FEW_ELEMENTS)]

    def gather_bytes(region: Region, start: int, count: int, _: int) -> Any:
        end = start + count * size
        if end - start < region.options.smallest_borrowed or not plan.may_borrow:
            return plan.gathers(region.data[start:end])
        borrowed = memoryview(region.data)[start:end]
        return borrowed.toreadonly() if plan.gathers is bytes else borrowed

    def unpack_scalars(region: Region, start: int, count: int, _: int) -> Any:
        if count < _FEW_ELEMENTS:
            return [*few[count](region.data, start)]
        return [*struct.unpack_from(f"<{count}{code}", region.data, start)]

    def read_each(region: Region, start: int, count: int, depth: int) -> Any:
        items = []
        try:
            for position in range(start, start + count * size, size):
                items.append(read(region, position, depth))
        except DecodeError as error:
            error._within(len(items))
            raise
        return items

    gather = gather_bytes if plan.gathers is not list else unpack_scalars if code else read_each
    if finish := plan.finish:
        return lambda region, start, count, depth: finish(gather(region, start, count, depth))
    return gather


def _union(plan: UnionPlan, region: Region, tag_at: int, position: int, depth: int) -> Any:
    tag = region.tag(plan, tag_at)
    if not tag:
        return None
    member = plan.by_tag.get(tag)
    if member is None:
        unknown = plan.unknown(tag)
        if region.trail:
            region.trail.is_lossy = True
            region.trail.instances.append((unknown.value, position, region.base))
        return unknown
    try:
        target = region.member(member, position)
        if member.plan.is_struct:
            region.farthest = max(region.farthest, target + member.plan.size)
        value = content_reader(member.plan)(region, target, depth) if target else None
    except DecodeError as error:
        error._within(member.name)
        raise
    return plan.wrap(member, value)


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
            tags, values, count = vectors
            region.charge(count * OFFSET_SIZE, position)
            ends = tags + count * slot_union.element.size, values + count * OFFSET_SIZE
            region.farthest = max(region.farthest, *ends)
            return _unions(plan, region, vectors, depth)
        region.require_tag(slot, table, tag_at)
        return _union(plan, region, tag_at, position, depth)

    slot_union: Any = plan.element if isinstance(plan, VectorPlan) else plan
    return read_union_field


def _struct_reader(plan: StructPlan) -> Reader:
    builder = ReadMapBuilder(plan)
    for index, slot in enumerate(plan.slots):
        builder.stored(index, slot.offset, reader(slot.plan))
    read_map, construct, finish = builder.build(), constructor(plan), plan.finish
    unpack, defaults, arrange, others = (
        read_map.unpack,
        read_map.defaults,
        read_map.arrange,
        read_map.others,
    )

    def read_struct(region: Region, position: int, depth: int) -> Any:
        values = [*arrange(unpack(region.data, position) + defaults)]
        try:
            for index, read, offset in others:
                values[index] = read(region, position + offset, depth)
        except DecodeError as error:
            error._within(plan.slots[index].name)
            raise
        instance = construct(values)
        if finish:
            finish(instance, position)
        return instance

    return read_struct


def _table_reader(plan: TablePlan) -> Reader:
    """The decoder's table loop. This must stay true, here and in decode.c:

    Damage is reported in the order of field ids, so both engines and the verifier meet the same
    damage first. The table is charged to the budget last, after its children and its validators.
    A map is cached only if all its fields were sound, under the vtable's bytes and the table's
    misalignment. A table that finds its map therefore needs only its bounds checked.
    """
    read_maps: dict[tuple[bytes, int], ReadMap] = {}
    construct: Any = None
    finish: Any = None
    widest = known_size = weight = 1
    has_identity = False

    def find_map(region: Region, table: int) -> ReadMap:
        nonlocal construct, finish, widest, known_size, weight, has_identity
        # Looked up on first use, because a table's type may lead back to itself, or never be met.
        construct, finish = constructor(plan), plan.finish
        widest, weight, has_identity = plan.widest_alignment, plan.weight, plan.has_identity
        known_size = plan.slots[-1].offset + 2 if plan.slots else 2
        vtable, size = region.vtable(table)
        read_map, is_sound = _table_map(plan, region, table, vtable, size)
        if len(read_maps) >= _MOST_CACHED_MAPS:
            read_maps.clear()
        if is_sound:
            entries = bytes(region.data[vtable : vtable + min(size or 2, known_size)])
            read_maps[entries, (table - region.base) % widest] = read_map
        return read_map

    def read_table(region: Region, table: int, depth: int) -> Any:
        data, base, end, read_map = region.data, region.base, region.end, None
        if depth >= region.max_depth:
            region.check_depth(table, depth)
        # These are the checks of `region.vtable`, inline. If one fails, `find_map` reports it.
        if table + 4 <= end and base <= (vtable := table - read_i32(data, table)[0]) <= end - 2:
            size = data[vtable] | data[vtable + 1] << 8
            if vtable + size <= end and not (vtable - base) & 1:
                entries = data[vtable : vtable + (size if size < known_size else known_size)]
                key = entries if type(entries) is bytes else bytes(entries)
                read_map = read_maps.get((key, (table - base) % widest))
                del entries  # In a traceback, it would hold the buffer open.
        if read_map is None or table + read_map.extent > end:
            read_map = find_map(region, table)
            vtable, size = region.vtable(table)
        unpack, arrange = read_map.unpack, read_map.arrange
        values = [*arrange(unpack(data, table) + read_map.defaults)]
        depth += 1
        try:
            for index, read, offset in read_map.others:
                values[index] = read(region, table + offset, depth)
        except DecodeError as error:
            error._within(plan.slots[index].name)
            raise
        instance = construct(values)
        if finish:
            finish(instance, table)
        if trail := region.trail:
            if has_identity:
                trail.instances.append((instance, table, base))
            is_news = size > plan.known_size and not (has_identity and trail.is_lossy)
            if is_news and may_have_unknown_field(region, plan, vtable, size):
                trail.is_lossy = True
                trail.nameless_unknowns += not has_identity
            if vtable < region.nearest:
                region.nearest = vtable
            stated = data[vtable + 2] | data[vtable + 3] << 8
            if table + stated > region.farthest or vtable + size > region.farthest:
                region.farthest = max(min(table + stated, end), vtable + size, region.farthest)
        heaviest = region.heaviest
        region.budget -= read_map.stored_size + (weight if weight < heaviest else heaviest)
        if region.budget < 0:
            region.charge(0, table)
        return instance

    return read_table


def _table_map(
    plan: TablePlan, region: Region, table: int, vtable: int, size: int
) -> tuple[ReadMap, bool]:
    """The table's map, and whether it is sound. If not, it fails at the first bad field."""
    builder, previous = ReadMapBuilder(plan), 0
    for index, slot in enumerate(plan.slots):
        try:
            position = region.field(slot, table, vtable, size)
        except DecodeError as error:
            builder.computed(index, functools.partial(_fail, error))
            return builder.build(), False
        offset = position and position - table
        if offset:
            is_read = not (slot.is_union or (slot.is_tag and plan.cls))
            builder.stored(index, offset, reader(slot.plan) if is_read else None)
        if slot.is_union and (offset or previous):
            builder.computed(index, _union_field_reader(slot, previous, offset))
        elif not offset:
            builder.absent(index)
        previous = offset
    return builder.build(), True


def _fail(error: DecodeError, *_: object) -> None:
    raise error
