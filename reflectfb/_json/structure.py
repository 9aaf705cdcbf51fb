"""Plain data to objects, built as `decode` builds them. An error's path uses the data's keys."""

from __future__ import annotations

import contextlib
import functools
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import attrs

from .. import _layout as layout
from .._codec import decode
from .._errors import DecodeError, EncodeError, Step
from .._lexing import is_name
from .._lexing.errors import shorten
from .._runtime import messages, plans
from . import flexbuffers, python_types
from .converters import Convert, Direction, Field, common_case, each, or_none
from .expansion import check_expansion
from .long_vectors import ParsedBytes, unpacked
from .names import TAG_KEY, VALUE_KEY, name_and_nearest
from .scalars import (
    allowing_quoted_null,
    pack_numbers,
    read_string,
    refusal,
    scalar_reader,
    unpack_numbers,
    wrong_kind,
)
from .settings import Settings, check_depth
from .unions import UnionReader

_BYTES = plans.VectorPlan(layout.Vector.loaded(layout.UINT8))
_IGNORED_KEY = "$schema"
_PIECE_LENGTH = 1 << 20


class Structuring(Direction):
    failure = DecodeError

    def run(self, convert: Convert, value: Any) -> Any:
        # Text cannot share its parts.
        if not self.settings.for_text:
            check_expansion(value, self.settings.limits)
        try:
            return convert(value, 0)
        except RecursionError:
            raise DecodeError("the data nests too deep for this thread's stack") from None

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
            return _LoneUnionReader(self, plan).read
        return _RecordReader(self, plan).reader()

    def _vector(self, plan: plans.VectorPlan) -> Convert:
        element: Any = plan.element
        convert = self.of(element)
        if isinstance(element, plans.UnionPlan):
            convert = or_none(convert)
        holds_numbers = isinstance(element, plans.ScalarPlan) and not element.enum

        def read_vector(data: Any, depth: int) -> Any:
            items = data if type(data) is list and not plan.length else _elements(plan, data)
            result: Any = _in_bulk(plan, items) if holds_numbers else None
            if result is None:
                result = each(convert, items, depth, DecodeError)
                if plan.gathers is not list:
                    result = plan.gathers(pack_numbers(element.scalar, result))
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
        is_bytes = plan.gathers is bytes and holds_numbers
        return common_case("bytes", read_vector, length=plan.length) if is_bytes else read_vector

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
                    plan.element.cls, buffer, identifier=None, limits=remaining, errors=errors
                )
            except DecodeError as error:
                raise DecodeError(f"these bytes are not a {plan.type} buffer: {error}") from error

        return read_nested


class _RecordReader:
    """Reads a table or a struct."""

    def __init__(self, structuring: Structuring, plan: Any) -> None:
        self._structuring = structuring
        self._settings = structuring.settings
        self._plan = plan
        self._is_table = isinstance(plan, plans.TablePlan)

    def reader(self) -> Convert:
        return common_case(
            "data to record",
            self._read,
            cls=self._plan.cls,
            describe=lambda: self._fields,
            is_table=self._is_table,
            max_depth=self._settings.limits.max_depth,
            unknown_key=self._unknown_key,
            finish=self._plan.finish and self._finish,
            untracked=not self._plan.type.gc,
            failure=DecodeError,
        )

    @functools.cached_property
    def _fields(self) -> list[Field]:
        """Made on first use, because a table may lead back to itself."""
        return [self._field(field) for field in self._plan.type.fields]

    @functools.cached_property
    def _by_key(self) -> dict[str, Field]:
        return {key: field for field in self._fields for key in (field.tag_key, field.key) if key}

    def _field(self, field: Any) -> Field:
        slot, of = self._plan.slots[self._plan.by_name[field.attr]], self._structuring.of
        tag_key = field.tag_name if slot.is_union else None
        if tag_key:
            fields = self._plan.type.fields
            alike = [f.tag_name for f in fields if f.type is field.type and f is not field]
            convert = UnionReader(slot, (tag_key, field.name), of, self._settings, alike).reader()
        else:
            convert = of(slot.plan, flexbuffer=getattr(field, "flexbuffer", False))
            if slot.optional and self._settings.for_text:
                convert = allowing_quoted_null(convert, slot.plan)
        return Field(
            slot.name,
            slot.descriptor,
            field.name,
            tag_key,
            convert,
            slot.default,
            stand_in=self._stand_in(slot),
            may_be_null=self._is_table and not slot.omitted,
        )

    def _stand_in(self, slot: Any) -> Any:
        if slot.make_default:
            is_empty = isinstance(slot.plan, plans.VectorPlan) and not slot.plan.finish
            return slot.plan.gathers if is_empty else functools.partial(slot.make_default, None)
        if not self._is_table:
            return _refuse_incomplete_struct
        return _refuse_required_field if slot.required else None

    def _read(self, data: Any, depth: int) -> Any:
        if type(data) is not dict:
            data = self._as_mapping(unpacked(data), depth)
        if self._is_table:
            check_depth(depth, self._settings.limits.max_depth)
            depth += 1
        by_key = self._by_key
        values: dict[str, Any] = {}
        for key, item in data.items():
            if key not in by_key:
                self._unknown_key(key)
                continue
            attr, _, _, tag_key, convert, _, _, _, may_be_null = by_key[key]
            if attr in values or (item is None and may_be_null):
                continue
            try:
                values[attr] = convert(data if tag_key else item, depth)
            except DecodeError as error:
                # A union reads both of its keys, and knows which to blame.
                if not tag_key:
                    error._within(key)
                raise
        return self._build(values)

    def _unknown_key(self, key: Any) -> None:
        _refuse_key(key, self._plan.type, self._by_key, self._settings)

    def _as_mapping(self, data: Any, depth: int) -> Mapping[Any, Any]:
        if isinstance(data, Mapping):
            return data
        name, keys = self._plan.type.name, self._by_key
        if not isinstance(data, list | tuple) or (self._is_table and not depth):
            raise wrong_kind(f"an object with the fields of {name}", data)
        if len(data) != len(keys):
            raise DecodeError(
                f"expected an object, or a list of all {len(keys)} fields of {name}, "
                f"got a list of {len(data)}"
            )
        return dict(zip(keys, data, strict=True))

    def _build(self, values: dict[str, Any]) -> Any:
        for field in self._fields:
            if field.attr not in values:
                try:
                    values[field.attr] = field.stand_in() if field.stand_in else field.usual
                except DecodeError as error:
                    error._within(field.key)
                    raise
        instance, set_attribute = object.__new__(self._plan.cls), object.__setattr__
        for field in self._fields:
            set_attribute(instance, field.attr, values[field.attr])
        return self._finish(instance) if self._plan.finish else instance

    def _finish(self, instance: Any) -> Any:
        try:
            self._plan.finish(instance, None)
        except DecodeError as error:
            keys: dict[Step, Step] = {field.attr: field.key for field in self._fields}
            error._steps_outward = [keys.get(step, step) for step in error._steps_outward]
            raise
        return instance


class _LoneUnionReader:
    """Reads a union that is not in a table, and so has no field to name its two keys."""

    def __init__(self, structuring: Structuring, plan: plans.UnionPlan) -> None:
        self._settings = structuring.settings
        self._union = plan.type
        slot = plans.Slot(VALUE_KEY, plan, 0, required=True)
        keys = (TAG_KEY, VALUE_KEY)
        self._read = UnionReader(slot, keys, structuring.of, self._settings).reader()

    def read(self, data: Any, depth: int) -> Any:
        if not isinstance(data, Mapping):
            raise wrong_kind(f"an object with the keys {TAG_KEY} and {VALUE_KEY}", data)
        for key in data:
            if key not in (TAG_KEY, VALUE_KEY):
                _refuse_key(key, self._union, (TAG_KEY, VALUE_KEY), self._settings)
        return self._read(data, max(depth, 1))


def _refuse_key(key: Any, owner: layout.Definition, known: Any, settings: Settings) -> None:
    if settings.skip_unknown or key == _IGNORED_KEY:
        return
    if not isinstance(key, str):
        raise wrong_kind("a string as a key", key)
    error = DecodeError(f"{owner.name} has no field {name_and_nearest(key, known)}")
    # A key that is long, or is no name, would garble the path, so it is left out of it.
    raise error._within(key) if is_name(key) and shorten(key) == key else error


def _refuse_required_field() -> NoReturn:
    raise DecodeError(messages.required(0).reason)


def _refuse_incomplete_struct() -> NoReturn:
    raise DecodeError("this field is missing, and a struct needs all of its fields")


def _elements(plan: plans.VectorPlan, data: Any) -> Sequence[Any] | memoryview:
    if isinstance(data, str):
        raise wrong_kind("a list", data)
    if isinstance(data, ParsedBytes) and plan.element.type is layout.UINT8:
        data = data.stored
    try:
        elements = plan.coerce(data)
    except EncodeError as error:
        raise (wrong_kind("a list", data) if _is_not_sized(data) else refusal(error)) from None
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
        # A view of a whole `bytes` object needs no copy.
        is_whole = type(items.obj) is bytes and len(items.obj) == len(items)
        return plan.gathers(items.obj if is_whole else items)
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
