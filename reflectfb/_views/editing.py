"""Finds where a view's field or element is stored, and overwrites just those bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._errors import EncodeError, PathError, Step
from .._runtime.packing import pack
from .._runtime.place import Place
from .._runtime.plans import Plan, Slot, TablePlan
from .._runtime.region import Region, opened


@contextmanager
def blamed_on(view: Any, *steps: Step) -> Iterator[None]:
    """Give errors the path of a view, or of something in it."""
    try:
        yield
    except PathError as error:
        error._within(*view._fb_steps(), *steps)
        raise


def locate(region: Region, place: Place, slot: Slot) -> int:
    """Where a table or a struct stores a field, or 0 if it does not."""
    if isinstance(place.plan, TablePlan):
        optional = slot._replace(required=False)
        return region.field(optional, place.position, *region.vtable(place.position))
    region.require("struct", place.position, place.plan.size)
    return place.position + slot.offset


def set_field(view: Any, slot: Slot, value: object) -> None:
    place = view._fb_place()
    if value is None and slot.optional and not view._fb_has(slot.name):
        return
    with blamed_on(view, slot.name):
        check_editable(slot.plan)
        packed = None if value is None and slot.optional else pack(slot.plan, value)
        with _writable(place) as region:
            position = locate(region, place, slot)
            if position and packed is not None:
                if (slot.is_key and _is_element(view)) or _is_within_key(view):
                    _keep_key(region, position, packed)
                region.data[position : position + len(packed)] = packed
            elif position:
                raise not_editable("a stored field cannot be removed in place; use fb.Document")
            elif packed != slot.omitted:
                raise not_editable(
                    "the buffer does not store this field, so there are no bytes to change; "
                    "use fb.Document, or encode it with a value or with force_defaults=True"
                )


def set_elements(view: Any, indexes: range, packed: bytes) -> None:
    """Overwrite the elements at `indexes` with consecutive pieces of `packed`."""
    place = view._fb_place()
    size = place.plan.element.size
    with blamed_on(view), _writable(place) as region:
        region.require("vector", place.position, place.length * size)
        if place.plan.keyed:
            key = next(slot for slot in place.plan.element.stored.slots if slot.is_key)
            for number, index in enumerate(indexes):
                start = number * size + key.offset
                new = packed[start : start + key.plan.size]
                _keep_key(region, place.position + index * size + key.offset, new)
        if _is_within_key(view):
            for number, index in enumerate(indexes):
                new = packed[number * size : (number + 1) * size]
                _keep_key(region, place.position + index * size, new)
        runs: Sequence[tuple[int, int]] = [(indexes.start, len(indexes))]
        if indexes.step != 1:
            runs = [(index, 1) for index in indexes]
        for number, (first, count) in enumerate(runs):
            start = place.position + first * size
            region.data[start : start + count * size] = packed[
                number * size : (number + count) * size
            ]


def _is_element(view: Any) -> bool:
    steps = view._fb_steps()
    return bool(steps) and isinstance(steps[-1], int)


def _is_within_key(view: Any) -> bool:
    """Whether a struct or an array is the key of a vector's element, or a part of that key."""
    while view._fb_plan.inline and (parent := view._fb_parent) is not None:
        if _is_element(parent):
            step = view._fb_steps()[len(parent._fb_steps())]
            if isinstance(step, str) and parent._fb_slot(step).is_key:
                return True
        view = parent
    return False


def _keep_key(region: Region, position: int, packed: bytes) -> None:
    if region.data[position : position + len(packed)] != packed:
        raise not_editable(
            "a key cannot be changed in place, as its vector must stay sorted; use fb.Document"
        )


def not_editable(reason: str) -> EncodeError:
    return EncodeError(reason, code="not_editable")


def check_editable(plan: Plan) -> None:
    if not plan.inline:
        raise not_editable(
            f"only scalars, enums and structs can be assigned in place, not {plan.type}; "
            "assign to its own fields or elements, or use fb.Document"
        )


@contextmanager
def _writable(place: Place) -> Iterator[Region]:
    with opened(place) as region:
        if region.data.readonly:
            raise not_editable("the buffer is read-only; view a bytearray or a writable mmap")
        yield region
