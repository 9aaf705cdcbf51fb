"""Checks and packs the values that are stored inline: scalars, structs and arrays."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .._errors import DecodeError, EncodeError
from .._layout.scalars import LARGEST_FLOAT32
from .coercion import MISSING
from .compiling import per_plan
from .plans import AdaptedPlan, Plan, RecordPlan, ScalarPlan, StructPlan, VectorPlan

_LARGEST_FLATTENED_STRUCT = 256
_COMPARED_AT_ONCE = 4096
_FLOAT32_MAGNITUDE, _FLOAT32_INFINITY, _FLOAT32_QUIET = 0x7FFFFFFF, 0x7F800000, 0x00400000


def pack(plan: Plan, value: Any) -> bytes:
    """The stored bytes of an inline value."""
    return struct.pack(f"<{format_code(plan)}", checker(plan)(value))


def differing_parts(plan: Plan, packed: Any, stored: Any) -> Iterator[slice]:
    """Where two equally long runs of packed inline values read differently.

    Padding does not count, nor do the bits that decoding loses: those of a `bool` above 1, and the
    one that tells a signalling float32 NaN from a quiet one.
    """
    step = plan.size * _COMPARED_AT_ONCE
    for start in range(0, len(packed), step):
        end = min(start + step, len(packed))
        if bytes(packed[start:end]) != bytes(stored[start:end]):
            for position in range(start, end, plan.size):
                yield from _differing_scalars(plan, packed, stored, position)


def _differing_scalars(plan: Plan, packed: Any, stored: Any, position: int) -> Iterator[slice]:
    wire: Any = plan.stored
    part = slice(position, position + wire.size)
    if packed[part] == stored[part]:
        return
    if not isinstance(wire, ScalarPlan):
        for offset, inner in wire.inline_parts:
            yield from _differing_scalars(inner, packed, stored, position + offset)
        return
    new, old = (int.from_bytes(data[part], "little") for data in (packed, stored))
    if wire.kind == "bool":
        new, old = bool(new), bool(old)
    elif wire.kind == "float32" and old & _FLOAT32_MAGNITUDE > _FLOAT32_INFINITY:
        old |= _FLOAT32_QUIET
    if new != old:
        yield part


def format_code(plan: Plan) -> str:
    """How `struct` packs the results of `checker(plan)`."""
    stored = plan.stored
    return stored.scalar.code if isinstance(stored, ScalarPlan) else f"{plan.size}s"


@per_plan
def checker(plan: Plan) -> Callable[[Any], Any]:
    """Turns a scalar into a number that is in range, and a struct or an array into bytes."""
    match plan:
        case AdaptedPlan():
            check_wire = checker(plan.element)
            return lambda value: check_wire(plan.coerce(value))
        case VectorPlan():
            pack_elements = elements_packer(plan.element)
            return lambda value: bytes(pack_elements(plan.coerce(value)))
        case StructPlan():
            return _struct_checker(plan)
        case ScalarPlan():
            exact, low, high = exact_range(plan)
            return lambda v: v if type(v) is exact and low <= v <= high else plan.coerce(v)
    raise AssertionError(plan.kind)


def exact_range(plan: ScalarPlan) -> tuple[Any, float, float]:
    """The type and the range of the values that need no coercion."""
    if plan.scalar.is_float:
        return float, -LARGEST_FLOAT32, LARGEST_FLOAT32
    return plan.cls or plan.scalar.python_type, plan.scalar.minimum, plan.scalar.maximum


@per_plan
def elements_packer(element: Plan) -> Callable[..., bytes | memoryview]:
    """A function that packs what `VectorPlan.coerce` gives, optionally in another order."""
    code, check = format_code(element), checker(element)
    exact = {exact_range(element)[0]} if isinstance(element, ScalarPlan) else set()

    def pack_elements(items: Any, order: Iterable[int] | None = None) -> bytes | memoryview:
        if type(items) is memoryview:
            return items
        if exact and exact.issuperset(map(type, items)):
            try:
                return struct.pack(f"<{len(items)}{code}", *items)
            except (struct.error, OverflowError):
                pass  # The loop below finds the element that is out of range.
        checked = []
        try:
            for index in order or range(len(items)):
                checked.append(check(items[index]))
        except EncodeError as error:
            error._within(index)
            raise
        return (
            b"".join(checked) if code[-1] == "s" else struct.pack(f"<{len(items)}{code}", *checked)
        )

    return pack_elements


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
    pack_fields = _packer([(slot.offset, slot.plan) for slot in plan.slots], plan.size)
    checks = [checker(slot.plan) for slot in plan.slots]
    cls, read_attributes, validate = plan.cls, attribute_reader(plan), plan.validate

    def check_struct(value: Any) -> bytes:
        record = value if type(value) is cls else plan.coerce(value)
        values = read_attributes(record)
        checked: list[Any] = []
        try:
            checked.extend(map(operator.call, checks, values))
        except EncodeError as error:
            error._within(plan.slots[len(checked)].name)
            raise
        if validate:
            validate(record)
        return pack_fields(*checked)

    return _with_exact_path(plan, check_struct)


def _with_exact_path(plan: StructPlan, check: Callable[[Any], bytes]) -> Callable[[Any], bytes]:
    """Packs scalars of their exact types in one call, however deep in structs they are."""
    parts = list(_parts(plan, "", 0)) if plan.size <= _LARGEST_FLATTENED_STRUCT else []
    if len(parts) < 2 or not all(isinstance(part, ScalarPlan | StructPlan) for _, _, part in parts):
        return check
    if plan.validate or any(getattr(part, "validate", None) for _, _, part in parts):
        return check
    scalars = [entry for entry in parts if isinstance(entry[2], ScalarPlan)]
    parts = scalars + [entry for entry in parts if isinstance(entry[2], StructPlan)]
    get_parts = operator.attrgetter(*(name for name, _, _ in parts))
    exact = [part.cls or part.scalar.python_type for _, _, part in parts]
    pack_scalars = _packer([(offset, part) for _, offset, part in scalars], plan.size)
    cls, count = plan.cls, len(scalars)

    def pack_exact(value: Any) -> bytes:
        try:
            if type(value) is cls and [*map(type, found := get_parts(value))] == exact:
                return pack_scalars(*found[:count])
        except (AttributeError, struct.error, OverflowError, DecodeError):
            pass  # `check` meets the same problem, and knows its path.
        return check(value)

    return pack_exact


def _parts(plan: StructPlan, prefix: str, start: int) -> Iterator[tuple[str, int, Any]]:
    """The dotted name, the offset and the plan of each field, and of those in inner structs."""
    for slot in plan.slots:
        yield prefix + slot.name, start + slot.offset, slot.plan
        if isinstance(slot.plan, StructPlan):
            yield from _parts(slot.plan, f"{prefix}{slot.name}.", start + slot.offset)


def _packer(placed: list[tuple[int, Plan]], size: int) -> Callable[..., bytes]:
    codes, end = "<", 0
    for offset, plan in placed:
        codes += f"{offset - end}x{format_code(plan)}"
        end = offset + plan.size
    return struct.Struct(f"{codes}{size - end}x").pack
