"""Checks and packs the values that are stored inline: scalars, structs and arrays."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..._errors import EncodeError
from ..coercion import MISSING
from ..plans import AdaptedPlan, Plan, RecordPlan, ScalarPlan, StructPlan, VectorPlan
from .compiling import per_plan

_LARGEST_FLOAT32 = 3.4028234663852886e38


def pack(plan: Plan, value: Any) -> bytes:
    """The stored bytes of an inline value."""
    return struct.pack(f"<{format_code(plan)}", checker(plan)(value))


def format_code(plan: Plan) -> str:
    """How `struct` packs the results of `checker(plan)`."""
    if isinstance(plan, AdaptedPlan):
        return format_code(plan.element)
    return plan.scalar.code if isinstance(plan, ScalarPlan) else f"{plan.size}s"


@per_plan
def checker(plan: Plan) -> Callable[[Any], Any]:
    """Turns a scalar into a number that is in range, and a struct or an array into bytes."""
    match plan:
        case AdaptedPlan():
            check_wire = checker(plan.element)
            return lambda value: check_wire(plan.coerce(value))
        case VectorPlan():
            return lambda value: bytes(pack_elements(plan.element, plan.coerce(value)))
        case StructPlan():
            return _struct_checker(plan)
        case ScalarPlan():
            exact, low, high = exact_range(plan)
            return lambda v: v if type(v) is exact and low <= v <= high else plan.coerce(v)
    raise AssertionError(plan.kind)


def exact_range(plan: ScalarPlan) -> tuple[Any, float, float]:
    """The type and the range of the values that need no coercion."""
    if plan.scalar.is_float:
        return float, -_LARGEST_FLOAT32, _LARGEST_FLOAT32
    return plan.cls or plan.scalar.python_type, plan.scalar.minimum, plan.scalar.maximum


def pack_elements(
    element: Plan, items: Sequence[Any] | memoryview, order: Iterable[int] | None = None
) -> bytes | memoryview:
    if isinstance(items, memoryview):
        return items
    code = format_code(element)
    if isinstance(element, ScalarPlan) and {exact_range(element)[0]}.issuperset(map(type, items)):
        try:
            return struct.pack(f"<{len(items)}{code}", *items)
        except (struct.error, OverflowError):
            pass  # The loop below finds the element that is out of range.
    check, checked = checker(element), []
    for index in order or range(len(items)):
        try:
            checked.append(check(items[index]))
        except EncodeError as error:
            error._within(index)
            raise
    return b"".join(checked) if code[-1] == "s" else struct.pack(f"<{len(items)}{code}", *checked)


def attribute_reader(plan: RecordPlan) -> Callable[[Any], Sequence[Any]]:
    """Gives an object's attributes in the order of their slots."""
    names = list(plan.by_name)
    get_all = operator.attrgetter(*names) if len(names) > 1 else None

    def read_attributes(instance: Any) -> Sequence[Any]:
        try:
            if get_all:
                values: Sequence[Any] = get_all(instance)
                return values
        except AttributeError:
            pass
        return [getattr(instance, name, MISSING) for name in names]

    return read_attributes


def _struct_checker(plan: StructPlan) -> Callable[[Any], bytes]:
    codes, end = "<", 0
    for slot in plan.slots:
        codes += f"{slot.offset - end}x{format_code(slot.plan)}"
        end = slot.offset + slot.plan.size
    pack_fields = struct.Struct(f"{codes}{plan.size - end}x").pack
    checks = [checker(slot.plan) for slot in plan.slots]
    cls, read_attributes = plan.cls, attribute_reader(plan)

    def check_struct(value: Any) -> bytes:
        values = read_attributes(value if type(value) is cls else plan.coerce(value))
        checked: list[Any] = []
        try:
            checked.extend(map(operator.call, checks, values))
        except EncodeError as error:
            error._within(plan.slots[len(checked)].name)
            raise
        return pack_fields(*checked)

    return check_struct
