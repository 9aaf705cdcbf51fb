"""Plain data to objects, built as `decode` builds them. An error's path uses the data's keys."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .. import _layout as layout
from .._codec import decode
from .._errors import DecodeError, EncodeError
from .._runtime import plans
from . import flexbuffers, python_types
from .direction import Convert, Direction, common_case, each, or_none
from .expansion import check_expansion
from .long_vectors import ParsedBytes
from .records import LoneUnionReader, RecordReader
from .scalars import (
    pack_numbers,
    read_string,
    scalar_reader,
    unpack_numbers,
    wrong_kind,
)
from .settings import check_depth

_BYTES = plans.VectorPlan(layout.Vector.loaded(layout.UINT8), plans.plan_for(layout.UINT8))
_PIECE_LENGTH = 1 << 20


class Structuring(Direction):
    failure = DecodeError

    def run(self, convert: Convert, value: Any) -> Any:
        # Parsed JSON is a tree, so only dicts from the caller can expand through shared objects.
        if not self.settings.for_text:
            check_expansion(value, self.settings.limits)
        return super().run(convert, value)

    def of(self, plan: plans.Plan, *, flexbuffer: bool = False) -> Convert:
        match plan:
            case plans.AdaptedPlan():
                convert = self.of(plan.element, flexbuffer=flexbuffer)
                return python_types.reader(
                    plan,
                    lambda data, depth: plan.finish(convert(data, depth), None),
                    self.of,
                    self.settings.limits.max_depth,
                )
            case plans.ScalarPlan():
                return scalar_reader(plan, self.settings)
            case plans.VectorPlan() if flexbuffer:
                read_bytes, settings = self._vector(plan), self.settings
                return lambda data, depth: read_bytes(
                    flexbuffers.from_plain(data, settings.limits, depth), depth
                )
            case plans.VectorPlan():
                return self._vector(plan)
            case plans.NestedPlan():
                return self._nested(plan)
            case plans.RecordPlan():
                return self.record(plan.type)
        errors = self.settings.errors
        return common_case("string", lambda data, _: read_string(data, errors))

    def _make_record(self, plan: Any) -> Convert:
        if isinstance(plan, plans.UnionPlan):
            return LoneUnionReader(plan, self.of, self.settings).read
        return RecordReader(plan, self.of, self.settings).reader()

    def _vector(self, plan: plans.VectorPlan) -> Convert:
        element: Any = plan.element
        convert = self.of(element)
        if isinstance(element, plans.UnionPlan):
            convert = or_none(convert)
        holds_numbers = isinstance(element, plans.ScalarPlan) and not element.enum
        is_bytes = holds_numbers and plan.gathers is bytes

        def read_vector(data: Any, depth: int) -> Any:
            if isinstance(data, ParsedBytes) and element.type is layout.UINT8:
                data = data.stored
            if type(data) is bytes and is_bytes and not plan.length:
                return data
            items = data if type(data) is list and not plan.length else _elements(plan, data)
            result: Any = _in_bulk(plan, items) if holds_numbers else None
            if result is None:
                result = each(convert, items, depth, DecodeError)
                if plan.gathers is not list:
                    stored = result if holds_numbers else [*map(element.coerce, result)]
                    result = plan.gathers(pack_numbers(element.stored.scalar, stored))
            return plan.finish(result) if plan.finish else result

        if plan.gathers is list:
            return common_case(
                "list",
                read_vector,
                element=convert,
                length=plan.length,
                finish=plan.finish,
                failure=DecodeError,
            )
        if element.type is not layout.UINT8:
            return read_vector
        to_array = plan.finish
        finish = to_array and (lambda stored: to_array(bytearray(stored)))
        return common_case("bytes", read_vector, length=plan.length, finish=finish)

    def _nested(self, plan: plans.NestedPlan) -> Convert:
        read_table, read_bytes = self.of(plan.element), self._vector(_BYTES)
        limits, errors = self.settings.limits, self.settings.errors

        def read_nested(data: Any, depth: int) -> Any:
            if not isinstance(data, list | tuple | bytes | ParsedBytes):
                return read_table(data, depth)
            check_depth(depth, limits.max_depth)
            remaining = attrs.evolve(limits, max_depth=limits.max_depth - depth)
            buffer = read_bytes(data, depth)
            try:
                return decode(
                    plan.element.type.hint, buffer, identifier=None, limits=remaining, errors=errors
                )
            except DecodeError as error:
                raise DecodeError(
                    f"these bytes are not a {plan.type} buffer: {error}", code="malformed"
                ) from error

        return read_nested


def _elements(plan: plans.VectorPlan, data: Any) -> Sequence[Any] | memoryview:
    if isinstance(data, str):
        raise wrong_kind("a list", data)
    try:
        elements = plan.coerce(data)
    except EncodeError as error:
        raise (
            wrong_kind("a list", data) if _is_not_sized(data) else DecodeError._like(error)
        ) from None
    if not isinstance(elements, memoryview):
        return elements
    if scalar := layout.scalar_of(plan.element.type):
        return elements if scalar is layout.UINT8 else unpack_numbers(scalar, elements)
    raise wrong_kind("a list", data)


def _is_not_sized(data: object) -> bool:
    return isinstance(data, Mapping) or not hasattr(data, "__len__")


def _in_bulk(plan: Any, items: Sequence[Any] | memoryview) -> Any:
    """The gathered elements if all are numbers of the right type and in range, or else None."""
    scalar: layout.Scalar = plan.element.scalar
    if isinstance(items, memoryview):
        return plan.gathers(items)
    if _are_all(scalar.python_type, items):
        with contextlib.suppress(struct.error, OverflowError, ValueError):
            stored = bytes(items) if scalar is layout.UINT8 else pack_numbers(scalar, items)
            return plan.gathers(unpack_numbers(scalar, stored) if plan.gathers is list else stored)
    return None


def _are_all(kind: type, items: Sequence[Any]) -> bool:
    """Whether each item has exactly this type. It works in pieces, so other threads can run."""
    for start in range(0, len(items), _PIECE_LENGTH):
        if not {kind}.issuperset(map(type, items[start : start + _PIECE_LENGTH])):
            return False
    return True
