"""Builds tables, structs and unions from the entries of plain data."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from .. import _layout as layout
from .._declare.constructor_defaults import default_factory, must_be_given
from .._errors import DecodeError, Step
from .._layout.base import once
from .._lexing.errors import name_and_nearest, shorten
from .._runtime import messages, plans
from .direction import Convert, FieldConversion, common_case
from .long_vectors import unpacked
from .names import OUTSIDE_KEY, TAG_KEY, VALUE_KEY
from .scalars import allowing_quoted_null, wrong_kind
from .settings import Settings, check_depth
from .unions import UnionReader

_IGNORED_KEY = "$schema"


class RecordReader:
    """Reads a table or a struct."""

    def __init__(self, plan: Any, reader_of: Callable[..., Convert], settings: Settings) -> None:
        self._reader_of = reader_of
        self._settings = settings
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
            unknown_key=None if self._settings.skip_unknown else self._unknown_key,
            finish=self._plan.finish and self._finish,
            untracked=self._plan.is_hidden,
            failure=DecodeError,
        )

    @once
    def _fields(self) -> list[FieldConversion]:
        """Made on first use, because a table may lead back to itself."""
        return [self._field(field) for field in self._plan.type.fields]

    @once
    def _by_key(self) -> dict[str, FieldConversion]:
        return {key: field for field in self._fields for key in (field.tag_key, field.key) if key}

    def _field(self, field: Any) -> FieldConversion:
        slot, of = self._plan.slot_named(field.attr), self._reader_of
        tag_key = field.tag_name if slot.is_union else None
        if tag_key:
            convert = UnionReader(slot, (tag_key, field.name), of, self._settings).reader()
        else:
            convert = of(slot.plan, flexbuffer=getattr(field, "flexbuffer", False))
            if slot.optional and self._settings.for_text:
                convert = allowing_quoted_null(convert, slot.plan)
        return FieldConversion(
            slot.name,
            slot.descriptor,
            field.name,
            tag_key,
            convert,
            slot.default,
            make_default=self._default_maker(slot, field),
            may_be_null=self._is_table and not slot.omitted,
        )

    def _default_maker(self, slot: Any, field: Any) -> Any:
        if self._settings.as_constructor and self._is_table:
            if must_be_given(self._plan.type, field):
                return _refuse_required_field
            if factory := default_factory(self._plan.type, field):
                return factory
        if slot.make_default:
            is_empty = isinstance(slot.plan, plans.VectorPlan) and not slot.plan.finish
            return slot.plan.gathers if is_empty else functools.partial(slot.make_default, None)
        if not self._is_table:
            return _refuse_incomplete_struct
        return _refuse_required_field if slot.required else None

    def _read(self, data: Any, depth: int) -> Any:
        # The copy is safe from other threads, which may change the dict while it is read.
        data = data.copy() if type(data) is dict else self._as_mapping(unpacked(data), depth)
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
                # A union reads both of its keys, and itself adds the one at fault to the path.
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
                f"got a list of {len(data)}",
                code="wrong_length",
            )
        return dict(zip(keys, data, strict=True))

    def _build(self, values: dict[str, Any]) -> Any:
        for field in self._fields:
            if field.attr not in values:
                try:
                    values[field.attr] = field.make_default() if field.make_default else field.usual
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


class LoneUnionReader:
    """Reads a union that is not in a table, and so has no field to name its two keys."""

    def __init__(
        self, plan: plans.UnionPlan, reader_of: Callable[..., Convert], settings: Settings
    ) -> None:
        self._settings = settings
        self._union = plan.type
        slot = plans.Slot(VALUE_KEY, plan, 0, required=True)
        keys = (TAG_KEY, VALUE_KEY)
        self._read = UnionReader(slot, keys, reader_of, self._settings).reader()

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
    if key == OUTSIDE_KEY:
        raise DecodeError(
            "this is of a model with bytes outside the FlatBuffer, such as its weights, which JSON "
            "does not hold; edit the model as an fb.Document, or delete this key to do without",
            code="unknown_name",
        )._within(key)
    error = DecodeError(
        f"{owner.name} has no field {name_and_nearest(key, known)}", code="unknown_name"
    )
    # A key that is long would drown the message, so it is left out of the path.
    raise error._within(key) if shorten(key) == key else error


def _refuse_required_field() -> NoReturn:
    raise DecodeError._like(messages.required(0))


def _refuse_incomplete_struct() -> NoReturn:
    raise DecodeError("this field is missing, and a struct needs all of its fields", code="missing")
