"""Draws valid values of a layout: objects where it has classes, and dicts where it has none."""

from __future__ import annotations

import contextlib
import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any, cast

from hypothesis import reject
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._runtime import keys
from .._runtime.checks import passes
from .._runtime.hooks import unchecked_instance
from .._runtime.packing import pack
from .._runtime.plans import RecordPlan, ScalarPlan, VectorPlan, plan_for, table_plan
from . import _scalars_and_text as basic
from ._choices import Choices
from ._constraints import FREE, Bound, Wanted
from ._type_facts import Record, TypeFacts

_ROOM = 24
"""About how many small tables one value may hold, beyond those that it must."""
_FIELDS_OF_A_SMALL_TABLE = 12
_MOST_DRAWN_ELEMENTS = 6
_ATTEMPTS = 12


def values_of(
    declared: layout.Type, overrides: Mapping[str, st.SearchStrategy[Any]]
) -> st.SearchStrategy[Any]:
    return _drawn(declared, TypeFacts(declared, overrides))


@st.composite
def _drawn(draw: st.DrawFn, declared: layout.Type, facts: TypeFacts) -> Any:
    return _Drawer(draw, facts).value(declared, FREE)


class _Drawer:
    """Draws one value."""

    def __init__(self, draw: st.DrawFn, facts: TypeFacts) -> None:
        self._draw = draw
        self._choices = Choices(draw)
        self._facts = facts
        self._room = _ROOM

    def value(self, declared: layout.Type, wanted: Wanted) -> Any:
        if not wanted.tests:
            return self._candidate(declared, wanted)
        for _ in range(_ATTEMPTS):
            if passes(wanted.tests, drawn := self._choices.unit(self._candidate, declared, wanted)):
                return drawn
        return reject()

    def _candidate(self, declared: layout.Type, wanted: Wanted) -> Any:
        if wanted.step:
            return _nearby_multiple(self._candidate(declared, wanted._replace(step=None)), wanted)
        if wanted.alternatives:
            return self._candidate(declared, self._choices.pick(wanted.alternatives))
        if wanted.options:
            option = self._choices.pick(wanted.options)
            is_float = isinstance(declared, layout.Scalar) and declared.is_float
            return float(option) if is_float and option is not None else option
        if (registered := self._facts.registered(declared)) is not None:
            return self._draw(registered)
        match declared:
            case layout.Scalar():
                nan = not wanted.is_key
                return self._draw(basic.scalars(declared, wanted.low, wanted.high, nan))
            case layout.Enum():
                return ScalarPlan(declared).member(self._draw(basic.enum_numbers(declared)))
            case layout.Vector() | layout.Array():
                return self._elements(declared, wanted)
            case layout.Adapted(form=None):
                return self._adapted(declared)
            case layout.Adapted():
                return self._in_form(declared, wanted)
            case layout.Nested():
                return self.value(declared.table, FREE)
            case layout.Union():
                return self._member(declared)
            case layout.Table():
                return self._table(declared, wanted.fields)
            case layout.Struct():
                return self._record(declared, wanted.is_key)
        return self._draw(basic.strings(wanted))

    def _has_room(self, declared: layout.Type) -> bool:
        return self._facts.height(declared) <= max(self._room, 0)

    def _table(self, table: layout.Table, wishes: tuple[Wanted, ...]) -> Any:
        # Some room is held back, so that one deep field does not leave none for its siblings.
        held_back = 0 if self._room == _ROOM else max(self._room, 0) // 5
        self._room -= held_back + 1 + len(table.fields) // _FIELDS_OF_A_SMALL_TABLE
        result = self._record(table, is_key=False, wishes=wishes)
        self._room += held_back
        return result

    def _record(self, record: Record, is_key: bool, wishes: tuple[Wanted, ...] = ()) -> Any:
        given = dict(zip((field.attr for field in record.fields), wishes, strict=False))

        def draw_field(field: layout.AnyField) -> Any:
            wanted = given.get(field.attr) or self._facts.wanted(record, field)
            wanted = wanted._replace(is_key=True) if is_key or field.key else wanted
            return self._choices.unit(self._field, record, field, wanted)

        drawn = {field.attr: draw_field(field) for field in record.fields}
        if record.cls is None:
            return _as_dict(record, drawn)
        for _ in range(_ATTEMPTS):
            # As in decoding, converters do not run: these values are already their results.
            instance = unchecked_instance(record, drawn.items())
            refused = _refused_fields(record, instance)
            if not refused:
                return instance
            drawn.update((field.attr, draw_field(field)) for field in refused)
        return reject()

    def _field(self, record: Record, field: layout.AnyField, wanted: Wanted) -> Any:
        if (override := self._facts.overrides.get((record, field.attr))) is not None:
            return self._draw(override)
        if isinstance(record, layout.Table) and isinstance(field, layout.Field):
            is_position = (record, field.attr) in self._facts.positions
            if not self._facts.is_needed(field, wanted) and (
                is_position or not self._is_stored(record, field)
            ):
                return _absent_value(record, field)
            if field.flexbuffer and isinstance(field.type, layout.Vector):
                return _contained(field.type, list(self._draw(basic.flexbuffers())))
        return self.value(field.type, wanted)

    def _is_stored(self, table: layout.Table, field: layout.Field) -> bool:
        is_vector = isinstance(layout.wire_type(field.type), layout.Vector)
        if not (is_vector or self._has_room(field.type)):
            return False
        if self._facts.height(field.type) or field.union:
            return self._choices.chance(3, 4)
        return self._choices.chance(2, max(3, len(table.fields) // 4))

    def _member(self, union: layout.Union) -> Any:
        height = self._facts.height
        tallest = max(self._room, height(union))
        member = self._choices.pick([m for m in union.members if height(m.type) <= tallest])
        value = self.value(member.type, FREE)
        return union.cls(value, member.attr) if union.cls else (member.name, value)

    def _elements(self, declared: layout.Vector | layout.Array, wanted: Wanted) -> Any:
        element, is_array = declared.element, isinstance(declared, layout.Array)
        if isinstance(declared, layout.Array):
            wanted = wanted._replace(shortest=declared.length, longest=declared.length)
        if element is layout.UINT8 and wanted.element is None and not is_array:
            return _contained(declared, list(self._draw(basic.byte_strings(wanted))))
        each = (wanted.element or FREE)._replace(is_key=wanted.is_key)
        is_keyed = not is_array and keys.key_field(element) is not None
        least = wanted.shortest if is_keyed else min(wanted.shortest, _MOST_DRAWN_ELEMENTS)
        most = min(_MOST_DRAWN_ELEMENTS, math.inf if wanted.longest is None else wanted.longest)
        items = self._choices.several(
            lambda: self.value(element, each),
            least,
            int(most),
            has_room=lambda: self._has_room(element),
        )
        if is_keyed:
            items = self._sorted_by_key(element, each, items, least)
        # Hypothesis bounds the number of draws, so a long array repeats its first elements.
        length = max(len(items), wanted.shortest)
        return _contained(declared, list(itertools.islice(itertools.cycle(items), length)))

    def _sorted_by_key(
        self, element: layout.Type, each: Wanted, items: list[Any], least: int
    ) -> list[Any]:
        """`items` sorted and without repeated keys. If too few remain, more are drawn."""
        by_rank = {keys.element_rank(element, item, "strict"): item for item in items}
        for _ in range(_ATTEMPTS):
            if len(by_rank) >= least:
                return [by_rank[rank] for rank in sorted(by_rank)]
            item = self._choices.unit(self.value, element, each)
            by_rank[keys.element_rank(element, item, "strict")] = item
        return sorted(items, key=lambda item: keys.element_rank(element, item, "strict"))

    def _in_form(self, adapter: layout.Adapted, wanted: Wanted) -> Any:
        form: Any = adapter.form
        if form.strategy:
            low, high = (bound and bound.number for bound in (wanted.low, wanted.high))
            return self._draw(self._facts.strategy(form.strategy, low, high))
        if form.limits:
            least, most = (Bound(limit, is_open=False) for limit in form.limits)
            low, high = (
                Bound(adapter.to_wire(bound.number), bound.is_open)
                for bound in (wanted.low or least, wanted.high or most)
            )
            return adapter.from_wire(self._draw(basic.scalars(layout.INT64, low, high)))
        if adapter.is_map:
            entry = Wanted(fields=(wanted.element or FREE, wanted.value or FREE))
            wanted = wanted._replace(element=entry)
        elif adapter.is_wrapper:
            wanted = Wanted(fields=(wanted,))
        is_set, wanted = adapter.is_set, wanted._replace(tests=())
        for _ in range(_ATTEMPTS):
            stored = self._choices.unit(self.value, adapter.wire, wanted._replace(is_key=is_set))
            # Two keys or elements may be equal in Python and not when stored, or the reverse.
            with contextlib.suppress(DecodeError, EncodeError):
                return adapter.from_wire(adapter.to_wire(set(stored)) if is_set else stored)
        return reject()

    def _adapted(self, adapter: layout.Adapted) -> Any:
        """A value for `fb.As`: drawn from its Python type, or if that fails, from its wire type."""
        for _ in range(_ATTEMPTS):
            try:
                drawn = self._draw(st.from_type(adapter.python_type))
            except InvalidArgument:
                break
            with contextlib.suppress(Exception):
                stored = adapter.to_wire(drawn)
                if isinstance(adapter.wire, layout.Scalar):
                    stored = adapter.wire.stored(stored)
                return adapter.from_wire(stored)
        for _ in range(_ATTEMPTS):
            stored = self._choices.unit(self.value, adapter.wire, FREE)
            with contextlib.suppress(Exception):
                return adapter.from_wire(stored)
        return reject()


def _nearby_multiple(value: Any, wanted: Wanted) -> Any:
    """The next multiple toward 0, or the one after it if that is out of bounds."""
    with contextlib.suppress(ArithmeticError, TypeError):
        step = abs(wanted.step) * (1 if value >= value * 0 else -1)
        nearer = value - value % step
        is_within = all(
            not bound
            or ((nearer != bound.number or not bound.is_open) and is_inside(nearer, bound.number))
            for bound, is_inside in ((wanted.low, operator.ge), (wanted.high, operator.le))
        )
        return nearer if is_within else nearer + step
    return value


def _absent_value(table: layout.Table, field: layout.Field) -> Any:
    if table.cls is None:
        return None
    return table_plan(table).slot_named(field.attr).absent_value()


def _refused_fields(record: Record, instance: Any) -> list[layout.AnyField]:
    """What to draw again: the field that a validator blames, or else all of them."""
    finish = cast("RecordPlan", plan_for(record)).finish
    try:
        if finish:
            finish(instance, None)
    except DecodeError as error:
        blamed: list[layout.AnyField] = [f for f in record.fields if error.path == f"$.{f.attr}"]
        return blamed or list(record.fields)
    return []


def _contained(declared: layout.Vector | layout.Array, items: list[Any]) -> Any:
    plan = VectorPlan(declared, plan_for(declared.element))
    gathered: Any = items
    if plan.gathers is not list:
        gathered = plan.gathers(b"".join(pack(plan.element, item) for item in items))
    return plan.finish(gathered) if plan.finish else gathered


def _as_dict(record: Record, drawn: dict[str, Any]) -> dict[str, Any]:
    """The stored fields, with each union's tags beside its values, as `decode_dynamic` has them."""
    result = {}
    for field in record.fields:
        value = drawn[field.attr]
        if value is None:
            continue
        if isinstance(field, layout.Field) and field.union:
            is_vector = isinstance(field.type, layout.Vector)
            result[field.tag_name] = [tag for tag, _ in value] if is_vector else value[0]
            value = [held for _, held in value] if is_vector else value[1]
        result[field.attr] = value
    return result
