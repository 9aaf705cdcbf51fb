"""Objects to plain data, checked as `encode` checks them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cattrs

from .. import _engine
from .. import _layout as layout
from .._errors import EncodeError
from .._layout import NO_MEMBER
from .._runtime import coercion, messages, plans
from .._runtime.options import ReadOptions
from .._runtime.packing import attribute_reader, checker, elements_packer
from .._runtime.place import WHOLE_BUFFER, Place
from . import flexbuffers
from .converters import (
    Convert,
    Direction,
    UnstructureHook,
    definition_of,
    each,
    is_record,
    unstructurer,
)
from .floats import plain_float32, plain_float64
from .names import TAG_KEY, VALUE_KEY, enum_name
from .scalars import unpack_numbers
from .settings import Settings, note_loss

_Put = Callable[[dict[str, Any], Any, int], None]
"""Adds a field's keys to its table's dict, or none if the field is not stored."""

_NEVER = object()


class Unstructuring(Direction):
    @classmethod
    def register(cls, converter: cattrs.BaseConverter, settings: Settings) -> None:
        def make_hook(key: Any, asking: cattrs.BaseConverter) -> Any:
            plan = plans.plan_for(definition_of(key))
            return UnstructureHook(cls(asking, settings)._record(plan))

        converter.register_unstructure_hook_factory(is_record, make_hook)

    def of(self, plan: plans.Plan, *, flexbuffer: bool = False) -> Convert:
        match plan:
            case plans.AdaptedPlan():
                convert = self.of(plan.element, flexbuffer=flexbuffer)
                return lambda value, depth: convert(plan.coerce(value), depth)
            case plans.ScalarPlan():
                check, spell, stored = checker(plan), _speller(plan), plan.scalar.stored
                if spell:
                    return lambda value, _: spell(stored(check(value)))
                return lambda value, _: check(value)
            case plans.VectorPlan() if flexbuffer:
                return functools.partial(self._flexbuffer, plan)
            case plans.VectorPlan(element=plans.ScalarPlan() as element):
                return functools.partial(self._scalars, plan, element)
            case plans.VectorPlan():
                return self._vector(plan)
            case plans.NestedPlan():
                return self.of(plan.element)
            case plans.RecordPlan():
                return unstructurer(self.converter, plan.type)
        return self._string

    def _string(self, value: Any, _: int) -> str:
        text = value if type(value) is str else coercion.to_string(value)
        if text.isascii():
            return text
        try:
            return text.encode(errors=self.settings.errors).decode(errors="surrogateescape")
        except UnicodeEncodeError as error:
            raise messages.not_encodable(error) from None

    def _flexbuffer(self, plan: plans.VectorPlan, value: Any, depth: int) -> Any:
        stored = bytes(elements_packer(plan.element)(plan.coerce(value)))
        return flexbuffers.to_plain(stored, self.settings.limits, depth)

    def _scalars(
        self, plan: plans.VectorPlan, element: plans.ScalarPlan, value: Any, _: int
    ) -> Sequence[Any]:
        stored, spell = elements_packer(element)(plan.coerce(value)), _speller(element)
        if element.type is layout.UINT8:
            return bytes(stored) if self.settings.for_text else list(stored)
        numbers = unpack_numbers(element.scalar, stored)
        return list(map(spell, numbers) if spell else numbers)

    def _vector(self, plan: plans.VectorPlan) -> Convert:
        convert = self.of(plan.element)
        if isinstance(plan.element, plans.UnionPlan):
            convert = _or_none(convert)
        return lambda value, depth: each(convert, _elements(plan, value), depth, EncodeError)

    def _record(self, plan: Any) -> Convert:
        if isinstance(plan, plans.UnionPlan):
            split = _or_none(self._splitter(plan, may_be_empty=True))
            return lambda value, depth: _keyed(split(value, depth), TAG_KEY, VALUE_KEY)
        is_table = isinstance(plan, plans.TablePlan)
        cls, read_attributes = plan.cls, attribute_reader(plan)
        max_depth = self.settings.limits.max_depth
        # The steps are made on the first call, because a table may lead back to itself.
        steps = functools.cache(lambda: self._steps(plan))

        def unstructure_record(value: Any, depth: int) -> dict[str, Any]:
            if type(value) is not cls:
                value = plan.coerce(value)
            if is_table and depth >= max_depth:
                raise messages.value_too_deep(max_depth)
            depth += is_table
            data: dict[str, Any] = {}
            for item, (skipped, put, attr) in zip(read_attributes(value), steps(), strict=True):
                if item is not skipped:
                    try:
                        put(data, item, depth)
                    except EncodeError as error:
                        error._within(attr)
                        raise
            return data

        return unstructure_record

    def _steps(self, plan: Any) -> list[tuple[object, _Put, str]]:
        steps: list[tuple[object, _Put, str]] = []
        for field in plan.type.fields:
            slot = plan.slots[plan.by_name[field.attr]]
            skipped = None if slot.optional else _NEVER
            # flatc prints a key even when it is the default.
            is_kept = field.key or (slot.forced and self.settings.force_defaults)
            if slot.is_union:
                put = self._union_field(field, slot)
            elif slot.omitted and not is_kept:
                put = _scalar_field(field.name, slot)
                skipped = _NEVER if slot.make_default else slot.default
            else:
                convert = self.of(slot.plan, flexbuffer=getattr(field, "flexbuffer", False))
                put = _stored_field(field.name, convert)
            steps.append((skipped, put, field.attr))
        return steps

    def _union_field(self, field: layout.Field, slot: plans.Slot) -> _Put:
        plan: Any = slot.plan
        tag_name, name = field.tag_name, field.name
        if isinstance(plan, plans.UnionPlan):
            split = self._splitter(plan, may_be_empty=not slot.required)
            return lambda data, item, depth: data.update(_keyed(split(item, depth), tag_name, name))
        split_element = _or_none(self._splitter(plan.element, may_be_empty=False))

        def put_unions(data: dict[str, Any], items: Any, depth: int) -> None:
            pairs = each(split_element, plan.coerce(items), depth, EncodeError)
            data[tag_name] = [pair[0] if pair else NO_MEMBER for pair in pairs]
            data[name] = [pair and pair[1] for pair in pairs]

        return put_unions

    def _splitter(self, plan: plans.UnionPlan, *, may_be_empty: bool) -> Convert:
        """Gives the tag and the value of a union's instance, both as plain data."""
        converter_of = functools.cache(lambda index: self.of(plan.slots[index].plan))

        def split(value: Any, depth: int) -> tuple[str | int, Any]:
            if type(value) is plan.cls and isinstance(value.value, layout.UnknownMember):
                note_loss("the value of a union member that the schema lacks")
                return value.value.tag, None
            index, held = plan.coerce(value)
            member = plan.type.members[index]
            try:
                if held is not None:
                    return member.name, converter_of(index)(held, depth)
                if not may_be_empty or isinstance(member.type, layout.Struct):
                    raise messages.member_without_value()
            except EncodeError as error:
                error._within(member.attr)
                raise
            return member.name, None

        return split


def _speller(plan: plans.ScalarPlan) -> Callable[[Any], Any] | None:
    """The function that turns a stored number into plain data, or None if it needs none."""
    if plan.enum:
        return functools.partial(enum_name, plan.enum)
    if plan.scalar.is_float:
        return plain_float32 if plan.scalar is layout.FLOAT32 else plain_float64
    return None


def _stored_field(name: str, convert: Convert) -> _Put:
    def put(data: dict[str, Any], item: Any, depth: int) -> None:
        data[name] = convert(item, depth)

    return put


def _scalar_field(name: str, slot: plans.Slot) -> _Put:
    plan: Any = slot.plan.stored
    check = checker(slot.plan)
    packer, spell = plan.scalar.packer, _speller(plan)

    def put_unless_default(data: dict[str, Any], item: Any, _: int) -> None:
        number = check(item)
        # Comparing bytes keeps -0.0 apart from 0.0.
        if (stored := packer.pack(number)) != slot.omitted:
            data[name] = spell(packer.unpack(stored)[0]) if spell else number

    return put_unless_default


def _keyed(pair: tuple[Any, Any] | None, tag_key: str, value_key: str) -> dict[str, Any]:
    tag, held = pair or (NO_MEMBER, None)
    return {tag_key: tag} if held is None else {tag_key: tag, value_key: held}


def _or_none(convert: Convert) -> Convert:
    return lambda value, depth: None if value is None else convert(value, depth)


def _elements(plan: plans.VectorPlan, value: Any) -> Sequence[Any]:
    elements = value if type(value) is list and not plan.length else plan.coerce(value)
    if not isinstance(elements, memoryview):
        return elements
    # numpy records, which are laid out as the structs are stored.
    element, options = plan.element, ReadOptions()
    return [
        _engine.active.decode(Place(element, elements, options, 0, WHOLE_BUFFER, position))
        for position in range(0, len(elements), element.size)
    ]
