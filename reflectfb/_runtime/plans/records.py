"""The plans of structs, tables and unions, and `plan_for`, which makes a plan of any type."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, cast

from ... import _layout as layout
from ..._errors import DecodeError
from ..._layout import Presence
from ..._layout.base import ORIGIN_SLOT, once
from ..._layout.tables import FIRST_USE_CHECKS
from ..._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE, WIDE_OFFSET_SIZE
from ..._tuples import NamedTuple
from .. import coercion, collector, hooks
from .values import (
    NO_OPTIONS,
    AdaptedPlan,
    NestedPlan,
    Plan,
    ScalarPlan,
    Storage,
    StringPlan,
    TagPlan,
    VectorPlan,
)

_FRESH_DEFAULT_WEIGHT = 8
_PLANS: layout.Derived[Plan] = layout.Derived()


class Slot(NamedTuple):
    """A field of a table or a struct, a union field's tag, or a member of a union."""

    name: str
    plan: Plan
    offset: int
    """In the vtable or in the struct. For a union's member, its tag."""
    descriptor: Any = None
    """How the class stores the attribute."""
    is_key: bool = False
    is_tag: bool = False
    is_union: bool = False
    """Whether the slot before this one holds its tag."""
    required: bool = False
    optional: bool = False
    default: Any = None
    make_default: Callable[[int], Any] | None = None
    """Takes the place of `default` where each object needs its own."""
    omitted: bytes | None = None
    """The stored form of a scalar's default."""
    forced: bool = False
    """Whether `force_defaults` writes the default."""

    def absent_value(self, table: int = 0) -> Any:
        """What it reads as if it is not stored. `table` is the position for errors."""
        return self.make_default(table) if self.make_default else self.default


class RecordPlan(Plan):
    """A struct, a table or a union. Its class and slots are worked out when it is first met."""

    type: layout.Definition

    @once
    def cls(self) -> Any:
        """None where values decode to dicts."""
        if inspect.isabstract(self.type.cls):
            raise self.type.error("an abstract class has no instances; use a subclass")
        return self.type.cls

    @once
    def slots(self) -> tuple[Slot, ...]:
        return tuple(self._make_slots())

    @once
    def by_name(self) -> dict[str, int]:
        return {slot.name: index for index, slot in enumerate(self.slots) if not slot.is_tag}

    @once
    def key_index(self) -> int | None:
        return next((index for index, slot in enumerate(self.slots) if slot.is_key), None)

    @once
    def finish(self) -> Callable[[Any, int | None], None] | None:
        return hooks.finisher(self.type) if self.cls else None

    @once
    def checks(self) -> tuple[hooks.Check, ...] | None:
        """If there are checks and an instance passes them all, `finish` has nothing to do."""
        if not (self.finish and hooks.only_validates(self.type)):
            return None
        return hooks.quick_checks(self.type, self.by_name)

    @once
    def validate(self) -> Callable[[Any], None] | None:
        """Called on an instance once its fields are written."""
        return hooks.write_validator(self.type) if self.cls else None

    @once
    def write_checks(self) -> tuple[hooks.Check, ...] | None:
        """What `checks` is to `finish`, for `validate`."""
        if not self.validate or hooks.rounding_matters(self.type):
            return None
        return hooks.quick_checks(self.type, self.by_name)

    @once
    def is_hidden(self) -> bool:
        """Whether decoded instances are hidden from the cyclic collector."""
        return collector.is_hidden(self.type)

    def slot_named(self, name: str) -> Slot:
        return self.slots[self.by_name[name]]

    def coerce(self, value: object) -> Any:
        return coercion.to_instance(value, self.type)

    def _slot(self, name: str, plan: Plan, offset: int, is_key: bool = False) -> Slot:
        # The C engine finds interned names by their address.
        return Slot(sys.intern(name), plan, offset, self._descriptor(name), is_key)

    def _descriptor(self, name: str) -> Any:
        found = next(
            (vars(c)[name] for c in getattr(self.cls, "__mro__", ()) if name in vars(c)), 0
        )
        return found if inspect.ismemberdescriptor(found) else None

    def _make_slots(self) -> list[Slot]:
        raise NotImplementedError


class StructPlan(RecordPlan):
    kind = "struct"
    type: layout.Struct

    @once
    def inline_parts(self) -> list[tuple[int, Plan]]:
        return [(slot.offset, slot.plan) for slot in self.slots]

    def _make_slots(self) -> list[Slot]:
        return [
            self._slot(
                field.attr, plan_for(field.type, Storage(hashed=field.hashed)), offset, field.key
            )
            for field, offset in zip(self.type.fields, self.type.offsets, strict=True)
        ]


class UnresolvedPlan(StructPlan):
    type: layout.Unresolved
    checks: Any = None

    @once
    def finish(self) -> Callable[[Any, int | None], None]:
        def refuse(_: object, position: int | None) -> None:
            cause = self.type.failure()
            raise DecodeError(str(cause), position, code="unsupported") from cause

        return refuse


class TablePlan(RecordPlan):
    kind = "table"
    type: layout.Table

    def __init__(self, declared: layout.Table) -> None:
        for check in FIRST_USE_CHECKS:
            check(declared)
        super().__init__(declared)

    @once
    def identifier(self) -> bytes:
        return (self.type.identifier or "").encode()

    @once
    def prefix_size(self) -> int:
        return self.type.prefix_size

    @once
    def written_prefix_size(self) -> int:
        return self.type.written_prefix_size

    @once
    def write_order(self) -> tuple[int, ...]:
        """Indexes of `slots`, from the table's last byte to its first."""
        index_of = {slot.id: index for index, slot in enumerate(self.type.vtable_slots)}
        return tuple(index_of[slot.id] for slot in self.type.write_order)

    @once
    def weight(self) -> int:
        """What building an object is charged to the budget, even if no field is stored."""
        return sum(_FRESH_DEFAULT_WEIGHT if slot.make_default else 1 for slot in self.slots)

    @once
    def widest_alignment(self) -> int:
        """What the table's own bytes need: its start's, or that of a field."""
        return max([OFFSET_SIZE, *(slot.alignment for slot in self.type.vtable_slots)])

    @once
    def known_size(self) -> int:
        """The size of the longest vtable that cannot hold a field that the layout lacks."""
        ids = [slot.id for slot in self.type.vtable_slots]
        return VTABLE_HEADER_SIZE + 2 * sum(index == known for index, known in enumerate(ids))

    @once
    def vtable_offsets(self) -> frozenset[int]:
        return frozenset(slot.offset for slot in self.slots)

    @once
    def has_identity(self) -> bool:
        """Whether users hold its instances, which therefore get origins."""
        # Users hold a named tuple or a dict in place of an instance of its table's class.
        is_converted = self.type.is_synthetic or isinstance(self.type.declared_as, type)
        return self.cls is not None and not is_converted

    @once
    def is_entry(self) -> bool:
        """Whether it is a dict's entry, which its key identifies."""
        return self.type.is_synthetic and self.key_index is not None

    @once
    def origin_descriptor(self) -> Any:
        return self._descriptor(ORIGIN_SLOT)

    @once
    def is_exact(self) -> bool:
        """Whether the layout states all of each field, unlike a guess or a type table."""
        return not (self.type.is_guess or self.type.from_type_table)

    def reads_as_absent(self, index: int, value: Any) -> bool:
        """Whether `value` is what a slot decodes to if the table does not store it."""
        slot = self.slots[index]
        if slot.optional or slot.required or value is None:
            return slot.optional and value is None
        plan: Any = slot.plan
        field = self.type.vtable_slots[index].field
        while isinstance(plan, AdaptedPlan):
            plan, value = plan.element, plan.coerce(value)
        if isinstance(plan, ScalarPlan):
            pack = plan.scalar.packer.pack
            return pack(plan.coerce(value)) == pack(field.default)
        if isinstance(plan, VectorPlan):
            return not plan.coerce(value)
        return bool(coercion.to_string(value) == field.default)

    def _make_slots(self) -> list[Slot]:
        return [
            _tag_slot(slot) if slot.is_tag else self._value_slot(slot)
            for slot in self.type.vtable_slots
        ]

    def _value_slot(self, slot: layout.VtableSlot) -> Slot:
        field = slot.field
        count_size = WIDE_OFFSET_SIZE if field.vector64 else OFFSET_SIZE
        storage = Storage(
            field.far, count_size, field.content_alignment, field.shared, field.hashed
        )
        plan = plan_for(field.type, storage)
        result = self._slot(field.attr, plan, slot.vtable_offset, field.key)._replace(
            is_union=field.union is not None,
            required=field.presence is Presence.REQUIRED,
            optional=field.presence is Presence.OPTIONAL,
        )
        if field.presence is not Presence.DEFAULT:
            return result
        if (scalar := layout.scalar_of(field.type)) and not field.always_stored:
            omitted = scalar.packer.pack(field.default)
            result = result._replace(omitted=omitted, forced=not field.deprecated)
        make_default = functools.partial(_default_value, plan, field.default)
        if isinstance(plan, ScalarPlan | StringPlan):
            return result._replace(default=make_default(0))
        return result._replace(make_default=make_default)


class UnionPlan(RecordPlan):
    kind = "union"
    type: layout.Union

    def __init__(self, declared: layout.Union) -> None:
        super().__init__(declared)
        self.element = TagPlan(declared)

    @once
    def by_tag(self) -> dict[int, Slot]:
        return {slot.offset: slot for slot in self.slots}

    @once
    def descriptors(self) -> tuple[Any, Any]:
        return self._descriptor("value"), self._descriptor("tag")

    def coerce(self, value: object) -> tuple[int, Any]:
        """The index in `slots` of the member that `value` holds, and what it holds."""
        member, held = coercion.to_member(value, self.type)
        return self.by_name[member.attr], held

    def wrap(self, member: Slot, value: Any) -> Any:
        """The union's instance that holds `value` as `member`, made without checks."""
        if self.cls is None:
            return value
        instance = object.__new__(self.cls)
        value_descriptor, tag_descriptor = self.descriptors
        value_descriptor.__set__(instance, value)
        tag_descriptor.__set__(instance, member.name)
        return instance

    def unknown(self, tag: int) -> Any:
        value = layout.UnknownMember(tag)
        return self.cls(value) if self.cls else value

    def _make_slots(self) -> list[Slot]:
        return [self._slot(m.attr, plan_for(m.type), m.tag) for m in self.type.members]


def table_plan(table: layout.Table) -> TablePlan:
    return cast("TablePlan", _PLANS.get(table) or plan_for(table))


def plan_for(declared: layout.Type, storage: Storage = NO_OPTIONS) -> Plan:
    match declared:
        case layout.Scalar() | layout.Enum():
            return ScalarPlan(declared, Storage(hashed=storage.hashed))
        case layout.Vector() | layout.Array():
            element = plan_for(declared.element, Storage(hashed=storage.hashed))
            return VectorPlan(declared, element, storage)
        case layout.Nested():
            return NestedPlan(declared, table_plan(cast("layout.Table", declared.table)), storage)
        case layout.Adapted():
            return AdaptedPlan(declared, plan_for(declared.wire, storage), storage)
        case layout.Definition():
            return _PLANS.cached(declared, _RECORD_PLANS[type(declared)])
    return StringPlan(declared, storage)


_RECORD_PLANS: dict[type, Callable[[Any], Plan]] = {
    layout.Struct: StructPlan,
    layout.Unresolved: UnresolvedPlan,
    layout.Table: TablePlan,
    layout.Union: UnionPlan,
}


def _tag_slot(slot: layout.VtableSlot) -> Slot:
    union = cast("layout.Union", slot.field.union)
    plan: Plan = TagPlan(union)
    if isinstance(slot.field.type, layout.Vector):
        plan = VectorPlan(layout.Vector(union.tag_type), plan)
    return Slot(slot.name, plan, slot.vtable_offset, is_tag=True)


def _default_value(plan: Plan, default: Any, position: int) -> Any:
    match plan:
        case AdaptedPlan():
            return plan.finish(_default_value(plan.element, default, position), position)
        case VectorPlan():
            return plan.finish(plan.gathers()) if plan.finish else plan.gathers()
        case ScalarPlan():
            return plan.member(plan.scalar.python_type(default))
    return default
