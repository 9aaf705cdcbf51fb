"""Writes objects, children before their parents, with one closure for each plan."""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._errors import EncodeError
from ..._layout.scalars import SMALLEST_NORMAL_FLOAT32
from ..._layout.wire import OFFSET_SIZE
from ..._runtime import messages
from ..._runtime.compiling import per_plan
from ..._runtime.options import WriteOptions
from ..._runtime.packing import attribute_reader, checker, elements_packer, exact_range, format_code
from ..._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    ScalarPlan,
    Slot,
    StringPlan,
    StructPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from .output import LARGE_PAYLOAD, Chunk, Output
from .write_maps import body_writer

Writer = Callable[[Output, Any, int], Any]
"""Takes the output, a value and the number of enclosing tables. Gives the value's position."""

_NEVER = object()


class _FieldStep(NamedTuple):
    """How to write one field of a table."""

    bit: int
    """The number of the field's bit, among those that say which fields are present."""
    skipped: object
    """The value that is left out: None, a scalar's default, or `_NEVER`."""
    exact: type | None
    """A scalar of this type, from `low` to `high`, is stored as it is."""
    low: float
    high: float
    write: Writer
    """For all other values."""
    slot: Slot


def encode(
    plan: TablePlan, value: Any, options: WriteOptions, identifier: bytes, prefix_size: int
) -> bytes:
    return b"".join(_chunks(plan, value, options, identifier, prefix_size))


def encode_pieces(
    plan: TablePlan, value: Any, options: WriteOptions, identifier: bytes, prefix_size: int
) -> list[Chunk]:
    pieces: list[Chunk] = []
    chunks = _chunks(plan, value, options, identifier, prefix_size)
    for is_large, run in itertools.groupby(chunks, lambda chunk: len(chunk) >= LARGE_PAYLOAD):
        alike = list(run)
        pieces += alike if is_large else [b"".join(alike)]
    return pieces


def _chunks(
    plan: TablePlan, value: Any, options: WriteOptions, identifier: bytes, prefix_size: int
) -> list[Chunk]:
    out = Output(options)
    try:
        root = value_writer(plan)(out, value, 0)
        if out.work > out.heaviest:
            out.check_expansion()
        return out.close(root, identifier, prefix_size)
    except EncodeError as error:
        messages.add_advice(error, plan.type)
        raise
    except RecursionError:
        raise messages.value_exhausts_stack() from None
    finally:
        out.release()


@per_plan
def value_writer(plan: Plan) -> Writer:
    match plan:
        case AdaptedPlan():
            write_wire = value_writer(plan.element)
            return lambda out, value, depth: write_wire(out, plan.coerce(value), depth)
        case StringPlan():
            return _string_writer(plan)
        case StructPlan():
            return functools.partial(_write_member_struct, plan)
        case NestedPlan():
            return functools.partial(_write_nested, plan)
        case VectorPlan():
            return _vector_writer(plan)
        case TablePlan():
            return _table_writer(plan)
    raise AssertionError(plan.kind)


def _write_once(write: Any, plan: Plan, out: Output, value: Any, depth: int) -> int:
    key = (id(value), plan)
    if key not in out.objects:
        outer_deepest, out.deepest = out.deepest, depth
        before = out.work + out.total_size
        position: int = write(out, value, depth, may_share=False)
        cost = out.work + out.total_size - before
        out.objects[key] = (position, height := out.deepest - depth, cost, value)
        out.deepest = outer_deepest
    else:
        position, height, cost, _ = out.objects[key]
        if height:
            # Writing tables again could take exponential time, so `check_expansion` refuses.
            out.work += cost
        elif not out.may_reuse(cost):
            position = write(out, value, depth, may_share=False)
    if depth + height > out.options.max_depth:
        raise messages.value_too_deep(out.options.max_depth)
    out.deepest = max(out.deepest, depth + height)
    return position


def _string_writer(plan: StringPlan) -> Writer:
    is_usual = not (plan.shared or plan.far)

    def write_string(out: Output, value: Any, _: int) -> int:
        if is_usual and type(value) is str and value.isascii() and not out.share:
            return out.usual_vector(value.encode() + b"\0", len(value))
        text = plan.coerce(value)
        try:
            encoded = text.encode("utf-8", out.options.errors)
        except UnicodeEncodeError as error:
            raise messages.not_encodable(error) from None
        is_pooled = (plan.shared or out.share) and not plan.far
        return (out.pooled if is_pooled else out.vector)(plan, encoded + b"\0", len(encoded))

    return write_string


def _write_member_struct(plan: StructPlan, out: Output, value: Any, _: int) -> int:
    packed = checker(plan)(value)
    out.align(plan.alignment)
    return out.push(packed)


def _write_nested(plan: NestedPlan, out: Output, value: Any, depth: int) -> int:
    inner = Output(out.options, out)
    try:
        buffer = inner.finish(value_writer(plan.element)(inner, value, depth), b"", 0)
    finally:
        inner.release()
    out.deepest, out.work = max(out.deepest, inner.deepest), inner.work
    return (out.pooled if out.share else out.vector)(plan, buffer, len(buffer), inner.alignment)


def _vector_writer(plan: VectorPlan) -> Writer:
    element = plan.element
    pack = elements_packer(element) if element.inline else None
    is_usual = not plan.far and plan.content_alignment <= OFFSET_SIZE

    def write_vector(out: Output, value: Any, depth: int, may_share: bool = not plan.far) -> int:
        if out.share and may_share:
            return _write_once(write_vector, plan, out, value, depth)
        items: Any = tuple(value) if type(value) is list else plan.coerce(value)
        order = None
        if plan.keyed and out.options.sort_vectors and len(items) > 1:
            order = plan.order(items, out.options.errors)
        if pack:
            payload = pack(items, order)
            count = len(payload) // element.size
            if out.share and count:
                return out.pooled(plan, payload, count)
            return (
                out.usual_vector(payload, count) if is_usual else out.vector(plan, payload, count)
            )
        write, positions = value_writer(element), []
        try:
            for index in order or range(len(items)):
                positions.append(write(out, items[index], depth))
        except EncodeError as error:
            error._within(index)
            raise
        return write_offsets(plan, out, positions)

    return write_vector


def write_offsets(plan: VectorPlan, out: Output, positions: Sequence[int]) -> int:
    """A position of 0, for an element of a vector of unions that is None, stays 0."""
    size = OFFSET_SIZE * len(positions)
    out.align(max(OFFSET_SIZE, plan.content_alignment if size else 1), size)
    first = out.size + size
    offsets = [at and first - OFFSET_SIZE * index - at for index, at in enumerate(positions)]
    return out.vector(plan, struct.pack(f"<{len(offsets)}I", *offsets), len(offsets))


def _write_member(
    member: Slot, out: Output, held: Any, depth: int, *, may_be_empty: bool
) -> int | None:
    try:
        if held is not None:
            position: int = value_writer(member.plan)(out, held, depth)
            return position
        if not may_be_empty:
            raise messages.member_without_value()
    except EncodeError as error:
        error._within(member.name)
        raise
    return None


def _write_union(slot: Slot, out: Output, value: Any, depth: int) -> tuple[int, int | None]:
    plan: Any = slot.plan
    index, held = plan.coerce(value)
    member = plan.slots[index]
    return member.offset, _write_member(member, out, held, depth, may_be_empty=not slot.required)


def _write_unions(
    tags_plan: Plan, plan: VectorPlan, out: Output, value: Any, depth: int
) -> tuple[int, int]:
    union: Any = plan.element
    chosen: list[tuple[Slot, Any] | None] = []
    positions: list[int] = []
    items, index = plan.coerce(value), 0
    try:
        for index, item in enumerate(items):  # noqa: B007 - the error needs it
            pair = None if item is None else union.coerce(item)
            chosen.append(pair and (union.slots[pair[0]], pair[1]))
    except EncodeError as error:
        error._within(index)
        raise
    tags = [choice[0].offset if choice else 0 for choice in chosen]
    packed = struct.pack(f"<{len(tags)}{union.element.scalar.code}", *tags)
    tags_position = out.vector(tags_plan, packed, len(tags), union.element.size)
    try:
        for choice in chosen:
            written = choice and _write_member(choice[0], out, choice[1], depth, may_be_empty=False)
            positions.append(written or 0)
    except EncodeError as error:
        error._within(len(positions))
        raise
    return tags_position, write_offsets(plan, out, positions)


def _check_struct_field(alignment: int, check: Any, out: Output, value: Any, _: int) -> Any:
    # flatc pads here too, and we write the same bytes as it does.
    out.align(alignment)
    return check(value)


def _field_writer(slot: Slot, before: Slot) -> Writer:
    """Gives what the table itself stores: a number, bytes or a position; None to leave it out."""
    plan = slot.plan
    if isinstance(plan, UnionPlan):
        return functools.partial(_write_union, slot)
    if slot.is_union and isinstance(plan, VectorPlan):
        return functools.partial(_write_unions, before.plan, plan)
    if not plan.inline:
        return value_writer(plan)
    check = checker(plan)
    if plan.is_struct:
        return functools.partial(_check_struct_field, plan.alignment, check)
    if slot.omitted is None:
        return lambda _, value, __: check(value)
    pack = struct.Struct(f"<{format_code(plan)}").pack

    def write_scalar(out: Output, value: Any, _: int) -> Any:
        number = check(value)
        # Comparing bytes keeps -0.0 apart from 0.0.
        if pack(number) != slot.omitted or (slot.forced and out.options.force_defaults):
            return number
        return None

    return write_scalar


@per_plan
def _field_steps(plan: TablePlan) -> dict[bool, list[tuple[Any, ...]]]:
    """For each setting of `force_defaults`, a `_FieldStep` for each field."""
    steps: dict[bool, list[tuple[Any, ...]]] = {False: [], True: []}
    for index in plan.by_name.values():
        slot = plan.slots[index]
        write = _field_writer(slot, plan.slots[index - 1])
        exact: tuple[type | None, float, float] = (None, 0, 0)
        if isinstance(slot.plan, ScalarPlan):
            exact = exact_range(slot.plan)
            if slot.plan.scalar.is_float:
                # Only a float that is well above the default is sure not to be stored as it.
                floor = 2 * abs(slot.default or 0.0) + SMALLEST_NORMAL_FLOAT32
                exact = (float, floor, exact[2])
        for force_defaults, listed in steps.items():
            skipped: object = None if slot.optional else _NEVER
            is_forced = force_defaults and slot.forced
            if slot.omitted and not slot.make_default and not is_forced:
                skipped = slot.default
            # The interpreter unpacks an exact tuple faster than a named one.
            listed.append(tuple(_FieldStep(index, skipped, *exact, write, slot)))
    return steps


def _table_writer(plan: TablePlan) -> Writer:
    """The encoder's table loop. This must stay true, here and in encode_tables.c:

    Fields are visited in the order of their ids, which fixes both the order of the children in
    the buffer and the error that is met first. The loop writes only children. What the table
    itself stores waits in `stored`, one value for each bit of `present`, lowest bit first. A
    union gives two values, and its tag has the bit before its own.
    """
    parts: list[Any] = []

    def write_table(out: Output, value: Any, depth: int, may_share: bool = True) -> int:
        if out.share and may_share:
            return _write_once(write_table, plan, out, value, depth)
        if not parts:
            # Built on first use, because a table's type may lead back to itself.
            parts[:] = (
                attribute_reader(plan),
                _field_steps(plan),
                body_writer(plan),
                plan.validate,
                plan.weight,
            )
        read_attributes, steps, write_body, validate, weight = parts
        if type(value) is not plan.cls:
            value = plan.coerce(value)
        options = out.options
        if depth >= options.max_depth:
            raise messages.value_too_deep(options.max_depth)
        depth += 1
        if depth > out.deepest:
            out.deepest = depth
        present, stored = 0, []
        for item, step in zip(read_attributes(value), steps[options.force_defaults]):  # noqa: B905
            if item is step[1]:  # `skipped`: most fields end here, without the unpacking.
                continue
            bit, skipped, exact, low, high, write, slot = step
            if type(item) is exact and low <= item <= high:
                if item == skipped:
                    continue
            else:
                try:
                    item = write(out, item, depth)
                except EncodeError as error:
                    error._within(slot.name)
                    raise
                if slot.is_union:
                    present |= 1 << (bit - 1)
                    stored.append(item[0])
                    item = item[1]
                if item is None:
                    continue
            present |= 1 << bit
            stored.append(item)
        if validate:
            validate(value)
        out.work += weight if weight < out.heaviest else out.heaviest
        position: int = write_body(out, present, stored)
        return position

    return write_table
