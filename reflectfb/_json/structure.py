"""Plain data to objects, built as `decode` builds them. An error's path uses the data's keys."""

from __future__ import annotations

import contextlib
import functools
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import cattrs

from .. import _layout as layout
from .._codec import decode
from .._errors import DecodeError, EncodeError
from .._lexing import is_name
from .._lexing.errors import shorten
from .._runtime import messages, plans
from . import flexbuffers
from .converters import (
    Convert,
    Direction,
    StructureHook,
    definition_of,
    each,
    is_record,
    structurer,
)
from .names import TAG_KEY, VALUE_KEY, name_and_nearest
from .scalars import (
    allowing_quoted_null,
    number_reader,
    pack_numbers,
    read_string,
    refusal,
    unpack_numbers,
    wrong_kind,
)
from .settings import Settings
from .unions import UnionReader

_BYTES = plans.VectorPlan(layout.Vector.loaded(layout.UINT8))
_IGNORED_KEY = "$schema"
_PIECE_LENGTH = 1 << 20


class Structuring(Direction):
    @classmethod
    def register(cls, converter: cattrs.BaseConverter, settings: Settings) -> None:
        def make_hook(key: Any, asking: cattrs.BaseConverter) -> Any:
            definition = definition_of(key)
            scoped = settings._replace(root=settings.root or definition)
            plan: Any = plans.plan_for(definition)
            kind = _LoneUnionReader if isinstance(plan, plans.UnionPlan) else _RecordReader
            return StructureHook(kind(cls(asking, scoped), plan).read, settings)

        converter.register_structure_hook_factory(is_record, make_hook)

    def of(self, plan: plans.Plan, *, flexbuffer: bool = False) -> Convert:
        match plan:
            case plans.AdaptedPlan():
                convert = self.of(plan.element, flexbuffer=flexbuffer)
                return lambda data, depth: plan.finish(convert(data, depth), None)
            case plans.ScalarPlan():
                read = number_reader(plan, self.settings)
                return (lambda data, depth: plan.member(read(data, depth))) if plan.enum else read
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
                return structurer(self.converter, plan.type)
        errors = self.settings.errors
        return lambda data, _: read_string(data, errors)

    def _vector(self, plan: plans.VectorPlan) -> Convert:
        element: Any = plan.element
        convert = self.of(element)
        holds_numbers = isinstance(element, plans.ScalarPlan) and not element.enum

        def read_vector(data: Any, depth: int) -> Any:
            items = data if type(data) is list and not plan.length else _elements(plan, data)
            result: Any = _in_bulk(plan, items) if holds_numbers else None
            if result is None:
                result = each(convert, items, depth, DecodeError)
                if plan.gathers is not list:
                    result = plan.gathers(pack_numbers(element.scalar, result))
            return plan.finish(result) if plan.finish else result

        return read_vector

    def _nested(self, plan: plans.NestedPlan) -> Convert:
        read_table, read_bytes = self.of(plan.element), self._vector(_BYTES)
        limits, errors = self.settings.limits, self.settings.errors

        def read_nested(data: Any, depth: int) -> Any:
            if not isinstance(data, list | tuple | bytes):
                return read_table(data, depth)
            _check_depth(depth, limits.max_depth)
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
        self._plan = plan
        self._is_table = isinstance(plan, plans.TablePlan)
        self._fields = [(f, plan.slots[plan.by_name[f.attr]]) for f in plan.type.fields]
        self._keys = [
            part.name for part in (plan.type.vtable_slots if self._is_table else plan.type.fields)
        ]
        self._defaults = {slot.name: slot.default for _, slot in self._fields}
        self._needed = [
            (field.name, slot)
            for field, slot in self._fields
            if slot.required or slot.make_default or not self._is_table
        ]

    @functools.cached_property
    def _readers(self) -> dict[str, tuple[str, Convert | None, UnionReader | None, bool]]:
        """Made on first use, because a table may lead back to itself."""
        readers: dict[str, tuple[str, Convert | None, UnionReader | None, bool]] = {}
        structuring = self._structuring
        for field, slot in self._fields:
            if slot.is_union:
                keys = (field.tag_name, field.name)
                alike = [
                    f.tag_name for f, _ in self._fields if f.type is field.type and f is not field
                ]
                union = UnionReader(slot, keys, structuring.of, structuring.settings, alike)
                readers |= dict.fromkeys(keys, (slot.name, None, union, True))
            else:
                convert = structuring.of(slot.plan, flexbuffer=getattr(field, "flexbuffer", False))
                may_be_null = self._is_table and not slot.omitted
                if slot.optional and structuring.settings.for_text:
                    convert = allowing_quoted_null(convert, slot.plan)
                readers[field.name] = (slot.name, convert, None, may_be_null)
        return readers

    def read(self, data: Any, depth: int) -> Any:
        settings, readers = self._structuring.settings, self._readers
        if type(data) is not dict:
            data = self._as_mapping(data, depth)
        if self._is_table:
            _check_depth(depth, settings.limits.max_depth)
            depth += 1
        values: dict[str, Any] = {}
        for key, item in data.items():
            if key not in readers:
                _refuse_key(key, self._plan.type, readers, settings)
                continue
            attr, convert, union, may_be_null = readers[key]
            if item is None and may_be_null:
                continue
            if convert:
                try:
                    values[attr] = convert(item, depth)
                except DecodeError as error:
                    error._within(key)
                    raise
            elif union and attr not in values:
                values[attr] = union.read(data, depth)
        return self._build(values)

    def _as_mapping(self, data: Any, depth: int) -> Mapping[Any, Any]:
        if isinstance(data, Mapping):
            return data
        name, keys = self._plan.type.name, self._keys
        if not isinstance(data, list | tuple) or (self._is_table and not depth):
            raise wrong_kind(f"an object with the fields of {name}", data)
        if len(data) != len(keys):
            raise DecodeError(
                f"expected an object, or a list of all {len(keys)} fields of {name}, "
                f"got a list of {len(data)}"
            )
        return dict(zip(keys, data, strict=True))

    def _build(self, values: dict[str, Any]) -> Any:
        for key, slot in self._needed:
            if slot.name not in values:
                try:
                    values[slot.name] = self._stand_in(slot)
                except DecodeError as error:
                    error._within(key)
                    raise
        instance, set_attribute = object.__new__(self._plan.cls), object.__setattr__
        for attr, value in (self._defaults | values).items():
            set_attribute(instance, attr, value)
        if finish := self._plan.finish:
            try:
                finish(instance, None)
            except DecodeError as error:
                keys = {field.attr: field.name for field, _ in self._fields}
                error._steps_outward = [keys.get(step, step) for step in error._steps_outward]
                raise
        return instance

    def _stand_in(self, slot: Any) -> Any:
        if slot.make_default:
            return slot.make_default(None)
        if self._is_table:
            raise DecodeError(messages.required(0).reason)
        raise DecodeError("this field is missing, and a struct needs all of its fields")


class _LoneUnionReader:
    """Reads a union that is not in a table, and so has no field to name its two keys."""

    def __init__(self, structuring: Structuring, plan: plans.UnionPlan) -> None:
        self._settings = structuring.settings
        self._union = plan.type
        slot = plans.Slot(VALUE_KEY, plan, 0, required=True)
        self._reader = UnionReader(slot, (TAG_KEY, VALUE_KEY), structuring.of, self._settings)

    def read(self, data: Any, depth: int) -> Any:
        if not isinstance(data, Mapping):
            raise wrong_kind(f"an object with the keys {TAG_KEY} and {VALUE_KEY}", data)
        for key in data:
            if key not in (TAG_KEY, VALUE_KEY):
                _refuse_key(key, self._union, (TAG_KEY, VALUE_KEY), self._settings)
        return self._reader.read(data, max(depth, 1))


def _refuse_key(key: Any, owner: layout.Definition, known: Any, settings: Settings) -> None:
    if settings.skip_unknown or key == _IGNORED_KEY:
        return
    if not isinstance(key, str):
        raise wrong_kind("a string as a key", key)
    error = DecodeError(f"{owner.name} has no field {name_and_nearest(key, known)}")
    # A key that is long, or is no name, would garble the path, so it is left out of it.
    raise error._within(key) if is_name(key) and shorten(key) == key else error


def _check_depth(depth: int, max_depth: int) -> None:
    if depth >= max_depth:
        raise DecodeError(messages.too_deep(0, max_depth).reason)


def _elements(plan: plans.VectorPlan, data: Any) -> Sequence[Any] | memoryview:
    if isinstance(data, str):
        raise wrong_kind("a list", data)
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
