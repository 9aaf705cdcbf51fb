"""Reads stored values again, to compare the user's with them, and packs values without offsets.

A signalling NaN, a `bool` of 2, a struct's padding and whatever an `fb.As` rounds off all change
when they are read and written again. So a new value is compared with the stored one after that
same round trip, and wherever the two agree, the stored bytes are kept.
"""

from __future__ import annotations

from typing import Any

from .. import _engine
from .._layout import BOOL
from .._runtime.packing import elements_packer, pack
from .._runtime.place import Place
from .._runtime.plans import AdaptedPlan, NestedPlan, Plan, ScalarPlan, StructPlan, VectorPlan
from .._runtime.region import read_u32
from .._walker import Stored
from .image import Bytes

_COMPARED_AT_ONCE = 1 << 16


def place_of(plan: Plan, stored: Stored, position: int, depth: int = 0) -> Place:
    region = stored.region
    return Place(plan, region.data, region.options, region.base, region.end, position, depth)


def read(plan: Plan, stored: Stored) -> Any:
    """What a stored object decodes to."""
    data = stored.region.data
    if isinstance(plan, AdaptedPlan):
        return plan.finish(read(plan.element, stored), stored.position)
    if stored.kind == "string":
        return str(data[stored.start : stored.end - 1], "utf-8", stored.region.options.errors)
    place = place_of(plan, stored, stored.start)
    if isinstance(plan, NestedPlan):
        root = stored.start + read_u32(data, stored.start)[0]
        place = place._replace(plan=plan.element, base=stored.start, end=stored.end, position=root)
    return _engine.active.decode(place._replace(length=stored.count, tags=stored.tags))


def holds(stored: Stored, payload: Bytes) -> bool:
    """Whether these bytes follow the object's length. Memoryviews are slow to compare."""
    data, given = stored.region.data[stored.start : stored.end], memoryview(payload)
    parts = (slice(at, at + _COMPARED_AT_ONCE) for at in range(0, len(data), _COMPARED_AT_ONCE))
    return len(data) == len(given) and all(bytes(data[at]) == bytes(given[at]) for at in parts)


def packed_over(plan: Plan, value: Any, owner: Stored, position: int) -> bytes:
    """The bytes of a scalar or a struct that replaces the one at `position`."""
    new, stored = pack(plan, value), bytes(owner.region.data[position : position + plan.size])
    if new == stored:
        return stored
    return _with_stored_bits(plan, new, stored, pack(plan, _read_inline(plan, owner, position)))


def packed_elements(
    plan: VectorPlan, items: Any, old: Stored | None, errors: str, *, may_sort: bool
) -> Bytes:
    """The elements of a vector of scalars or structs. `items` is what `coerce` gives."""
    element = plan.element
    pack_elements = elements_packer(element)
    payload = pack_elements(items)
    order = plan.order(items, errors) if plan.keyed and may_sort else None
    if not old or _keeps_its_bits(element, items) or holds(old, payload):
        return pack_elements(items, order) if order and not old else payload
    old_items: Any = plan.coerce(read(plan, old))
    if not is_in_order(order) and is_in_order(plan.order(old_items, errors)):
        payload = pack_elements(items, order)
    stored, round_tripped = old.region.data[old.start : old.end], pack_elements(old_items)
    if stored == round_tripped:
        return payload
    return _with_stored_bits(plan, bytes(payload), bytes(stored), bytes(round_tripped))


def is_in_order(order: list[int] | None) -> bool:
    return not order or order == sorted(order)


def _keeps_its_bits(element: Plan, items: Any) -> bool:
    """Whether stored elements come back as they were, and need not be read again to be sure."""
    if not isinstance(element, ScalarPlan) or element.type is BOOL:
        return False
    return isinstance(items, memoryview) or not element.scalar.is_float


def _read_inline(plan: Plan, owner: Stored, position: int) -> Any:
    if isinstance(plan, ScalarPlan):
        return plan.member(plan.scalar.packer.unpack_from(owner.region.data, position)[0])
    if isinstance(plan, AdaptedPlan):
        return plan.finish(_read_inline(plan.element, owner, position), position)
    return _engine.active.decode(place_of(plan, owner, position))


def _with_stored_bits(plan: Plan, new: bytes, stored: bytes, round_tripped: bytes) -> bytes:
    """`new`, with the stored bytes of each part that the user did not change."""
    if new == round_tripped:
        return stored
    if stored == round_tripped:
        return new
    wire = plan.stored
    if isinstance(wire, VectorPlan):
        return _with_stored_elements(wire.element, new, stored, round_tripped)
    if not isinstance(wire, StructPlan):
        return new
    merged = bytearray(stored)
    for slot in wire.slots:
        part = slice(slot.offset, slot.offset + slot.plan.size)
        merged[part] = _with_stored_bits(slot.plan, new[part], stored[part], round_tripped[part])
    return bytes(merged)


def _with_stored_elements(element: Plan, new: bytes, stored: bytes, round_tripped: bytes) -> bytes:
    def split(data: bytes) -> list[bytes]:
        return [data[start : start + element.size] for start in range(0, len(data), element.size)]

    olds = list(zip(split(stored), split(round_tripped), strict=True))
    # An insertion or a removal moves elements to other indexes.
    moved = {after: before for before, after in olds}
    merged = []
    for index, item in enumerate(split(new)):
        if item in moved and (index >= len(olds) or item != olds[index][1]):
            merged.append(moved[item])
        elif len(new) == len(stored) or item in moved:
            merged.append(_with_stored_bits(element, item, *olds[index]))
        else:
            merged.append(item)
    return b"".join(merged)
