"""Revises the values that hold no offsets: scalars, structs, vectors of those, and strings."""

from __future__ import annotations

from typing import Any

import attrs

from .._layout import BOOL
from .._layout.wire import OFFSET_SIZE
from .._runtime import messages
from .._runtime.packing import elements_packer, pack
from .._runtime.plans import Plan, ScalarPlan, Slot, StringPlan, VectorPlan
from .bits import with_stored_bits
from .image import Bytes, Piece
from .nodes import Blob, Table
from .source import Source
from .values import SMALLEST_BORROWED, read_elements, read_inline, read_string


def inline(slot: Slot, value: Any, stored_in: Table | None) -> bytes:
    """The bytes of a table's scalar or struct field."""
    if not (stored_in and stored_in.source and stored_in.stored_map):
        return pack(slot.plan, value)
    position = stored_in.position + stored_in.stored_map.offsets[slot.offset]
    return _packed_over(slot.plan, value, stored_in.source, position)


def string_or_struct(plan: Plan, value: Any, old: Blob | None, errors: str) -> Blob:
    if isinstance(plan, StringPlan):
        try:
            encoded = plan.coerce(value).encode("utf-8", errors)
        except UnicodeEncodeError as error:
            raise messages.not_encodable(error) from None
        # A handler such as "replace" does not give back the bytes that it read.
        if old and errors != "strict" and read_string(old) == value:
            return old
        return blob(encoded + b"\0", len(encoded), OFFSET_SIZE, OFFSET_SIZE, old)
    if old and old.source:
        return blob(_packed_over(plan, value, old.source, old.position), 0, 0, plan.alignment, old)
    return blob(pack(plan, value), 0, 0, plan.alignment, None)


def vector(plan: VectorPlan, items: Any, old: Blob | None, errors: str) -> Blob:
    """`items` is what `VectorPlan.coerce` gives."""
    element = plan.element
    pack_elements = elements_packer(element)
    payload = pack_elements(items)
    if old and old.stored_bytes(old.count_size) == payload:
        return old
    order = plan.order(items, errors) if plan.keyed else None
    if old and not _keeps_its_bits(element, items):
        old_items: Any = plan.coerce(read_elements(plan, old))
        if not is_in_order(order) and is_in_order(plan.order(old_items, errors)):
            payload = pack_elements(items, order)
        stored, round_tripped = old.stored_bytes(old.count_size), pack_elements(old_items)
        if stored != round_tripped:
            payload = with_stored_bits(plan, bytes(payload), bytes(stored), bytes(round_tripped))
    elif order:
        payload = pack_elements(items, order)
    return blob(payload, len(payload) // element.size, plan.count_size, plan.content_alignment, old)


def _keeps_its_bits(element: Plan, items: Any) -> bool:
    """Whether stored elements come back as they were, and need not be read again to be sure."""
    if not isinstance(element, ScalarPlan) or element.type is BOOL:
        return False
    return isinstance(items, memoryview) or not element.scalar.is_float


def is_in_order(order: list[int] | None) -> bool:
    return not order or order == sorted(order)


def blob(payload: Bytes, count: int, count_size: int, alignment: int, old: Blob | None) -> Blob:
    """`old` if it has this payload, or else a new node that is aligned at least as well."""
    size = count_size + len(payload)
    if old and old.size == size:
        if old.stored_bytes(count_size) == payload:
            return old
        alignment = old.alignment
    elif old:
        alignment = max(alignment, old.alignment)
    if count >= 1 << 8 * count_size:
        raise messages.buffer_too_large()
    head = count.to_bytes(count_size, "little")
    pieces: list[Piece] = [(0, head), (count_size, payload)]
    return Blob(
        origin=old,
        size=size,
        count_size=count_size,
        alignment=max(count_size, alignment if payload else 1),
        pieces=pieces if size >= SMALLEST_BORROWED else [(0, head + payload)],
    )


def aligned_for(plan: Plan, stored: Blob) -> Blob:
    """A stored vector for another field, which may ask for more alignment than it has."""
    if stored.alignment >= plan.content_alignment:
        return stored
    return attrs.evolve(
        stored, source=None, origin=None, pieces=stored.content(), alignment=plan.content_alignment
    )


def _packed_over(plan: Plan, value: Any, source: Source, position: int) -> bytes:
    """The bytes of an inline value that replaces the one at `position`."""
    new, stored = pack(plan, value), bytes(source.data[position : position + plan.size])
    if new == stored:
        return stored
    return with_stored_bits(plan, new, stored, pack(plan, read_inline(plan, source, position)))
