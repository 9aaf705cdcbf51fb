"""Objects to plain data, checked as `encode` checks them."""

from __future__ import annotations

import contextvars
import functools
import struct
from collections.abc import Sequence
from typing import Any

from .. import _engine
from .. import _layout as layout
from .._errors import EncodeError
from .._layout import NO_MEMBER
from .._runtime import coercion, hooks, messages, plans
from .._runtime.options import Limits, ReadOptions
from .._runtime.packing import attribute_reader, checker, elements_packer
from .._runtime.place import WHOLE_BUFFER, Place
from . import flexbuffers, python_types
from .direction import Convert, Direction, FieldConversion, common_case, each, or_none
from .floats import plain_float
from .long_vectors import numbers_for_text
from .names import TAG_KEY, VALUE_KEY, enum_name
from .outside_bytes import marking, may_hide_positions
from .scalars import exact_numbers, unpack_numbers
from .settings import note_loss

_NEVER = object()
_budgets: contextvars.ContextVar[dict[Limits, Any]] = contextvars.ContextVar("budgets")
"""What the FlexBuffers of the current call may still expand to, all together."""


class Unstructuring(Direction):
    failure = EncodeError

    def run(self, convert: Convert, value: Any) -> Any:
        # A call from within a user's hook goes on with the budget of the call around it.
        token = _budgets.set(_budgets.get({}))
        try:
            return super().run(convert, value)
        finally:
            _budgets.reset(token)

    def of(self, plan: plans.Plan, *, flexbuffer: bool = False) -> Convert:
        match plan:
            case plans.AdaptedPlan():
                convert = self.of(plan.element, flexbuffer=flexbuffer)
                return python_types.writer(
                    plan,
                    lambda value, depth: convert(plan.coerce(value), depth),
                    self.of,
                    self.settings.limits.max_depth,
                )
            case plans.ScalarPlan():
                return _scalar(plan)
            case plans.VectorPlan() if flexbuffer:
                return functools.partial(self._flexbuffer, plan)
            case plans.VectorPlan() if plan.element.type is layout.UINT8:
                return self._bytes(plan)
            case plans.VectorPlan():
                return self._vector(plan)
            case plans.NestedPlan():
                return self.of(plan.element)
            case plans.RecordPlan():
                return self.record(plan.type)
        return common_case("string", self._string)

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
        limits, budgets = self.settings.limits, _budgets.get()
        if limits not in budgets:
            budgets[limits] = flexbuffers.new_budget(limits)
        return flexbuffers.to_plain(stored, limits, depth, budgets[limits])

    def _bytes(self, plan: plans.VectorPlan) -> Convert:
        pack, gather = elements_packer(plan.element), bytes if self.settings.for_text else list

        def unstructure_bytes(value: Any, _: int) -> Any:
            is_stored = type(value) is bytes and not plan.length
            return gather(value if is_stored else pack(plan.coerce(value)))

        return unstructure_bytes

    def _vector(self, plan: plans.VectorPlan) -> Convert:
        element, convert = plan.element, self.of(plan.element)
        if isinstance(element, plans.UnionPlan):
            convert = or_none(convert)

        def unstructure_vector(value: Any, depth: int) -> Any:
            return each(convert, _elements(plan, value), depth, EncodeError)

        is_scalar = isinstance(element, plans.ScalarPlan)
        otherwise = self._numbers(plan, convert) if is_scalar else unstructure_vector
        return _of_lists(otherwise, convert, plan.length)

    def _numbers(self, plan: Any, convert: Convert) -> Convert:
        """Checks a vector's numbers all at once, by packing them."""
        element, size, pack = plan.element, plan.element.size, elements_packer(plan.element)
        may_stay_packed = self.settings.for_text and not element.enum
        spell_all = _of_lists(lambda items, _: each(convert, items, 0, EncodeError), convert, 0)

        def unstructure_numbers(value: Any, _: int) -> Any:
            stored = pack(plan.coerce(value))

            def spell(start: int, stop: int) -> Any:
                numbers = unpack_numbers(element.scalar, stored[start * size : stop * size])
                return spell_all(numbers, 0) if _speller(element) else list(numbers)

            count = len(stored) // size
            return numbers_for_text(count, spell) if may_stay_packed else spell(0, count)

        return unstructure_numbers

    def _make_record(self, plan: Any) -> Convert:
        if isinstance(plan, plans.UnionPlan):
            split = or_none(self._splitter(plan, may_be_empty=True))
            return lambda value, depth: _lone_union(split(value, depth))
        is_table = isinstance(plan, plans.TablePlan)
        cls, read_attributes = plan.cls, attribute_reader(plan)
        max_depth, validate = self.settings.limits.max_depth, plan.validate
        # The fields are made on the first call, because a table may lead back to itself.
        fields = functools.cache(lambda: [self._field(plan, field) for field in plan.type.fields])

        def unstructure_record(value: Any, depth: int) -> dict[str, Any]:
            if type(value) is not cls:
                value = plan.coerce(value)
                if type(value) is cls:
                    # It was a view, and what it decoded to is the common case.
                    return convert(value, depth)  # type: ignore[no-any-return]
            if is_table and depth >= max_depth:
                raise messages.value_too_deep(max_depth)
            data = _entries(fields(), read_attributes(value), depth + is_table)
            if validate:
                validate(value)
            return data

        convert = common_case(
            "record to data",
            unstructure_record,
            cls=cls,
            describe=fields,
            finish=validate and (validate, _quick_checks(plan)),
            is_table=is_table,
            max_depth=max_depth,
            missing=coercion.MISSING,
            failure=EncodeError,
        )
        if self.settings.for_text or not may_hide_positions(plan):
            return convert

        def unstructure_model(value: Any, depth: int) -> Any:
            marked, root = marking(plan, convert, value)
            return marked(root, depth)

        return unstructure_model

    def _field(self, plan: plans.RecordPlan, field: Any) -> FieldConversion:
        slot = plan.slot_named(field.attr)
        usual = None if slot.optional else _NEVER
        if slot.is_union:
            split = self._union_field(slot)
            return FieldConversion(
                slot.name, slot.descriptor, field.name, field.tag_name, split, usual
            )
        convert = self.of(slot.plan, flexbuffer=getattr(field, "flexbuffer", False))
        dropped = None
        # flatc prints a key even when it is the default.
        is_kept = field.key or (slot.forced and self.settings.force_defaults)
        if slot.omitted and not is_kept:
            usual = _NEVER if slot.make_default else slot.default
            dropped = self._plain_default(slot.plan, slot.omitted)
        return FieldConversion(
            slot.name, slot.descriptor, field.name, None, convert, usual, dropped
        )

    def _plain_default(self, plan: Any, stored: bytes) -> Any:
        """It comes from the stored number, so that no function of a user's `fb.As` runs."""
        (number,) = plan.stored.scalar.packer.unpack(stored)
        if text := python_types.text_adapter(plan):
            return self.of(text)(text.finish(number, None), 0)
        return self.of(plan.stored)(number, 0)

    def _union_field(self, slot: plans.Slot) -> Convert:
        plan: Any = slot.plan
        if isinstance(plan, plans.UnionPlan):
            return self._splitter(plan, may_be_empty=not slot.required)
        split = or_none(self._splitter(plan.element, may_be_empty=False))

        def split_all(items: Any, depth: int) -> tuple[list[Any], list[Any]]:
            pairs = each(split, plan.coerce(items), depth, EncodeError)
            tags = [pair[0] if pair else NO_MEMBER for pair in pairs]
            return tags, [pair and pair[1] for pair in pairs]

        return split_all

    def _splitter(self, plan: plans.UnionPlan, *, may_be_empty: bool) -> Convert:
        """Gives the tag and the value of a union's instance, both as plain data."""
        known: dict[str, tuple[str, Convert]] = {}

        def split(value: Any, depth: int) -> tuple[str | int, Any]:
            if type(value) is plan.cls and isinstance(value.value, layout.UnknownMember):
                note_loss("the value of a union member that the schema lacks")
                return value.value.tag, None
            index, held = plan.coerce(value)
            member = plan.type.members[index]
            try:
                if held is not None:
                    if member.attr not in known:
                        known[member.attr] = member.name, self.of(plan.slots[index].plan)
                    return member.name, known[member.attr][1](held, depth)
                if not may_be_empty:
                    raise messages.member_without_value()
            except EncodeError as error:
                error._within(member.attr)
                raise
            return member.name, None

        return common_case(
            "union to data",
            split,
            cls=plan.cls,
            known=known,
            descriptors=plan.descriptors,
            failure=EncodeError,
        )


def _quick_checks(plan: Any) -> tuple[hooks.Check, ...] | None:
    """The plan's `write_checks`, by the index of each field and not of its slot."""
    indexes = {field.attr: index for index, field in enumerate(plan.type.fields)}
    return None if plan.write_checks is None else hooks.quick_checks(plan.type, indexes)


def _entries(fields: Sequence[FieldConversion], items: Sequence[Any], depth: int) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field, item in zip(fields, items, strict=True):
        attr, _, key, tag_key, convert, usual, dropped, _, _ = field
        if item is usual:
            continue
        try:
            plain = convert(item, depth)
        except EncodeError as error:
            error._within(attr)
            raise
        if tag_key:
            data[tag_key], held = plain
            if held is not None:
                data[key] = held
        # Comparing the text keeps -0.0 apart from 0.0.
        elif dropped is None or plain != dropped or repr(plain) != repr(dropped):
            data[key] = plain
    return data


def _scalar(plan: plans.ScalarPlan) -> Convert:
    check, spell, stored = checker(plan), _speller(plan), plan.scalar.stored

    def unstructure_scalar(value: Any, _: int) -> Any:
        return spell(stored(check(value))) if spell else check(value)

    if plan.enum:
        names = {number: member.name for number, member in plan.enum.by_value.items()}
        return common_case("known", unstructure_scalar, cls=plan.cls, known=names)
    if plan.scalar is layout.FLOAT32:
        return common_case("short float32", unstructure_scalar)
    return exact_numbers(plan.scalar, unstructure_scalar)


def _speller(plan: plans.ScalarPlan) -> Any:
    """The function that turns a stored number into plain data, or None if it needs none."""
    if plan.enum:
        return functools.partial(enum_name, plan.enum)
    if plan.scalar.is_float:
        return lambda number: plain_float(number, plan.scalar)
    return None


def _of_lists(otherwise: Convert, element: Convert, length: int) -> Convert:
    return common_case("list", otherwise, element=element, length=length, failure=EncodeError)


def _lone_union(pair: tuple[Any, Any] | None) -> dict[str, Any]:
    tag, held = pair or (NO_MEMBER, None)
    return {TAG_KEY: tag} if held is None else {TAG_KEY: tag, VALUE_KEY: held}


def _elements(plan: plans.VectorPlan, value: Any) -> Sequence[Any]:
    elements = value if type(value) is list and not plan.length else plan.coerce(value)
    if not isinstance(elements, memoryview):
        return elements
    element: Any = plan.element
    if isinstance(element, plans.AdaptedPlan):
        # The bits of 16-bit floats.
        return [element.finish(bits, None) for (bits,) in struct.iter_unpack("<H", elements)]
    # numpy records, which are laid out as the structs are stored.
    options = ReadOptions()
    return [
        _engine.active.decode(Place(element, elements, options, 0, WHOLE_BUFFER, position))
        for position in range(0, len(elements), element.size)
    ]
