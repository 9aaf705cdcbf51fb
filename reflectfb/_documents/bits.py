"""Keeps the stored bits that Python's values cannot hold.

A signalling NaN, a `bool` of 2, a struct's padding and whatever an `fb.As` rounds off all change
when they are read and written again. So a new value is compared with the stored one after that
same round trip, and wherever the two agree, the stored bytes are kept.
"""

from __future__ import annotations

from .._runtime.plans import Plan, StructPlan, VectorPlan


def with_stored_bits(plan: Plan, new: bytes, stored: bytes, round_tripped: bytes) -> bytes:
    """`new`, with the stored bytes of each part that the user did not change."""
    if new == round_tripped:
        return stored
    if stored == round_tripped:
        return new
    wire = plan.stored
    if isinstance(wire, VectorPlan):
        return _elements(wire.element, new, stored, round_tripped)
    if not isinstance(wire, StructPlan):
        return new
    merged = bytearray(stored)
    for slot in wire.slots:
        part = slice(slot.offset, slot.offset + slot.plan.size)
        merged[part] = with_stored_bits(slot.plan, new[part], stored[part], round_tripped[part])
    return bytes(merged)


def _elements(element: Plan, new: bytes, stored: bytes, round_tripped: bytes) -> bytes:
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
            merged.append(with_stored_bits(element, item, *olds[index]))
        else:
            merged.append(item)
    return b"".join(merged)
