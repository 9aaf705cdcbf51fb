"""Plans: the flat description of a layout that drives both engines.

A plan says how one kind of value is stored and which Python object stands for it. Its methods
handle the uncommon cases for both engines.
"""

from __future__ import annotations

import enum
import functools
import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._layout import Container, Form, Presence
from .._layout.base import once
from .._layout.wire import OFFSET_SIZE, VTABLE_HEADER_SIZE, WIDE_OFFSET_SIZE
from . import coercion, collector, hooks, keys, validators


class Storage(NamedTuple):
    """A field's options that change how its string or vector is stored."""

    far: bool = False
    count_size: int = OFFSET_SIZE
    content_alignment: int = 1
    shared: bool = False
    hashed: str | None = None


_NO_OPTIONS = Storage()
_FRESH_DEFAULT_WEIGHT = 8
_PLANS: layout.Derived[Plan] = layout.Derived()


class Plan:
    kind: str

    def __init__(self, declared: layout.Type, storage: Storage = _NO_OPTIONS) -> None:
        self.type = declared
        self.far, self.count_size, self.content_alignment, self.shared, self.hashed = storage
        self.size = WIDE_OFFSET_SIZE if self.far else declared.size
        self.alignment = WIDE_OFFSET_SIZE if self.far else declared.alignment
        self.inline = layout.wire_type(declared).inline
        self.is_struct = isinstance(layout.wire_type(declared), layout.Struct)
        self.compiled: dict[object, Any] = {}
        """What each engine has built from this plan."""

    @property
    def stored(self) -> Plan:
        """The plan of what is really stored: this one, unless the type is adapted."""
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A class that cloudpickle copies gets None here, and makes its own plan."""
        return type(None), ()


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


class ScalarPlan(Plan):
    def __init__(self, declared: layout.Type, storage: Storage = _NO_OPTIONS) -> None:
        super().__init__(declared, storage)
        self.scalar = cast("layout.Scalar", layout.scalar_of(declared))
        self.kind = self.scalar.name
        self.enum = declared if isinstance(declared, layout.Enum) else None
        self.cls = self.enum.cls if self.enum else None
        self.members: dict[int, Any] | None = {} if self.enum else None
        """The results of `member` so far, except numbers that the enum does not list."""

    def coerce(self, value: object) -> Any:
        return coercion.to_scalar(value, self.scalar, self.enum, self.hashed)

    def member(self, number: int) -> Any:
        """What a stored number decodes to."""
        if self.members is None:
            return number
        if number not in self.members and (found := self._look_up(number)) is not None:
            self.members[number] = found
        return self.members.get(number, number)

    def _look_up(self, number: int) -> Any:
        listed = cast("layout.Enum", self.enum).by_value
        if self.cls is None:
            return listed[number].name if number in listed else None
        if issubclass(self.cls, enum.Flag):
            return None if number & ~functools.reduce(operator.or_, listed, 0) else self.cls(number)
        return self.cls(number) if number in listed else None


class TagPlan(ScalarPlan):
    """A union's tag, which decoding without classes shows as a field of its own."""

    def __init__(self, union: layout.Union) -> None:
        super().__init__(union.tag_type)
        self.members = {0: layout.NO_MEMBER}
        self._union = union

    def _look_up(self, number: int) -> Any:
        member = self._union.by_tag.get(number)
        return member.name if member else None


class StringPlan(Plan):
    kind = "string"
    coerce = staticmethod(coercion.to_string)


class VectorPlan(Plan):
    """A vector, or with a `length` a fixed array."""

    def __init__(
        self, declared: layout.Vector | layout.Array, storage: Storage = _NO_OPTIONS
    ) -> None:
        super().__init__(declared, storage)
        self.length = declared.length if isinstance(declared, layout.Array) else 0
        self.kind = "array" if self.length else "vector"
        self.element = plan_for(declared.element, Storage(hashed=storage.hashed))
        self.container = declared.container
        self.gathers: type = {Container.BYTES: bytes, Container.NUMPY: bytearray}.get(
            self.container, list
        )
        """What the engine collects the elements in, before `finish`."""
        finishers: dict[Container, Callable[[Any], Any]] = {
            Container.TUPLE: tuple,
            Container.NUMPY: self._to_numpy,
        }
        self.finish = finishers.get(self.container)
        self.may_borrow = self.gathers is not list and not self.length
        """Whether `copy=False` makes it a slice of the buffer."""

    def coerce(self, value: object) -> tuple[Any, ...] | memoryview:
        elements = coercion.to_elements(value, self.element.type)
        count = len(elements) if isinstance(elements, tuple) else len(elements) // self.element.size
        if self.length and count != self.length:
            raise EncodeError(f"expected {self.length} elements, got {count}")
        return elements

    @once
    def keyed(self) -> bool:
        return not self.length and keys.key_field(self.element.type) is not None

    def order(self, elements: tuple[Any, ...], errors: str) -> list[int] | None:
        """The indexes in the order of their keys, or None to keep the order."""
        return keys.sorted_order(self.element.type, elements, errors)

    def _to_numpy(self, data: bytearray | memoryview) -> Any:
        import numpy

        if self.element.type is layout.BOOL:
            return numpy.frombuffer(data, numpy.uint8) != 0
        return numpy.frombuffer(data, self._dtype)

    @once
    def _dtype(self) -> Any:
        return coercion.numpy_dtype(self.element.type)


class NestedPlan(Plan):
    kind = "nested"

    def __init__(self, declared: layout.Nested, storage: Storage) -> None:
        super().__init__(declared, storage)
        self.element = table_plan(cast("layout.Table", declared.table))


class AdaptedPlan(Plan):
    kind = "adapted"

    def __init__(self, declared: layout.Adapted, storage: Storage) -> None:
        super().__init__(declared, storage)
        self.element = plan_for(declared.wire, storage)
        self._adapter = declared
        self.form = declared.form and declared.form.name
        self.zero: object = None
        """For the types that the C engine converts itself, the value that is stored as zeros."""
        if declared.form is Form.DATETIME:
            self.zero = declared.from_wire(0)
        elif declared.form is Form.UUID:
            self.zero = declared.python_type(int=0)
        if isinstance(self.element, VectorPlan):
            # `from_wire` always gets the type that it was declared for.
            self.element.may_borrow = False

    @property
    def stored(self) -> Plan:
        return self.element.stored

    def coerce(self, value: object) -> Any:
        return coercion.to_wire(value, self._adapter)

    def finish(self, stored: object, position: int | None) -> Any:
        return coercion.from_wire(stored, self._adapter, position)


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
    def finish(self) -> Callable[[Any, int | None], None] | None:
        return hooks.finisher(self.type) if self.cls else None

    @once
    def checks(self) -> tuple[validators.Check, ...] | None:
        """If there are checks and an instance passes them all, `finish` has nothing to do."""
        if not (self.finish and hooks.only_validates(self.type)):
            return None
        return validators.quick_checks(self.cls, self.by_name)

    @once
    def is_hidden(self) -> bool:
        """Whether decoded instances are hidden from the cyclic collector."""
        return collector.is_hidden(self.type)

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
            raise DecodeError(str(cause), position) from cause

        return refuse


class TablePlan(RecordPlan):
    kind = "table"
    type: layout.Table

    @once
    def identifier(self) -> bytes:
        return (self.type.identifier or "").encode()

    @once
    def prefix_size(self) -> int:
        return self.type.prefix_size

    @once
    def write_order(self) -> tuple[int, ...]:
        """Indexes of `slots`, from the table's last byte to its first."""
        index_of = {slot.id: index for index, slot in enumerate(self.type.vtable_slots)}
        return tuple(index_of[slot.id] for slot in self.type.write_order)

    @once
    def weight(self) -> int:
        """What building an object costs even if nothing is stored, in the units of `Limits`."""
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


def plan_for(declared: layout.Type, storage: Storage = _NO_OPTIONS) -> Plan:
    match declared:
        case layout.Scalar() | layout.Enum():
            return ScalarPlan(declared, Storage(hashed=storage.hashed))
        case layout.Vector() | layout.Array():
            return VectorPlan(declared, storage)
        case layout.Nested():
            return NestedPlan(declared, storage)
        case layout.Adapted():
            return AdaptedPlan(declared, storage)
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
        tags = VectorPlan(layout.Vector(union.tag_type))
        tags.element, plan = plan, tags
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
