"""Builds the user's objects from stored nodes, and remembers which node each one came from."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from .. import _engine
from .._errors import DecodeError
from .._runtime.place import Place
from .._runtime.plans import AdaptedPlan, Plan, ScalarPlan, Slot, TablePlan, UnionPlan, VectorPlan
from .nodes import Blob, Nested, Node, Offsets, Table
from .scanning import storage_key, stored_tags
from .source import Source

SMALLEST_BORROWED = 4096
"""Byte and numpy vectors of this many bytes are left in the source, and not copied."""

_LARGEST_CACHED_INT = 256
_CONSTANTS = (int, float, str, bytes, enum.Enum, type(None))


class Origin(NamedTuple):
    value: Any
    """The object itself, which keeps its id from being used again."""
    node: Node | None
    """None if the object came from several nodes, as Python's shared constants do."""
    fields: tuple[Any, ...] = ()
    """For a table, what each of its plan's slots held when it was read."""
    is_borrowed: bool = False


_IN_ANY_DOCUMENT: dict[tuple[int, Hashable], Node | None] = {}
"""The nodes of living objects that another document could not save from their values alone."""


class Origins:
    """The node that each of a document's objects was read from."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, Hashable], Origin] = {}

    def add(self, plan: Plan, origin: Origin) -> None:
        key = (id(origin.value), storage_key(plan))
        if self._known.setdefault(key, origin).node is not origin.node:
            self._known[key] = Origin(origin.value, None)

    def publish(self, plan: Plan, value: Any, node: Node | None) -> None:
        """Let every document find `node` for as long as `value` lives."""
        key = (id(value), storage_key(plan))
        _IN_ANY_DOCUMENT[key] = node
        # Without weak references to it, the object is known for as long as this document lives.
        owner = value if hasattr(value, "__weakref__") else self
        weakref.finalize(owner, _IN_ANY_DOCUMENT.pop, key, None).atexit = False

    def find(self, plan: Plan, value: Any) -> Origin | None:
        key = (id(value), storage_key(plan))
        if key in _IN_ANY_DOCUMENT and key not in self._known:
            return Origin(value, _IN_ANY_DOCUMENT.get(key))
        return self._known.get(key)

    def find_copied(self, plan: TablePlan, fields: list[Any]) -> Origin | None:
        """The table that a new instance is a shallow copy of, as `attrs.evolve` makes.

        In at least half of that table's stored fields, a copy holds the very object that was read.
        """
        # A dict's entry is made anew on each save, and goes by its key.
        for index, held in enumerate([] if plan.type.is_synthetic else fields):
            origin = self._holders.get((id(held), index))
            if origin and isinstance(origin.node, Table) and origin.node.plan is plan:
                triples = zip(plan.slots, fields, origin.fields, strict=True)
                stored = origin.node.entries
                kept = [
                    new is old for s, new, old in triples if s.offset in stored and not s.is_tag
                ]
                if 2 * sum(kept) >= len(kept):
                    return origin
        return None

    @cached_property
    def _holders(self) -> dict[tuple[int, int], Origin]:
        return {
            (id(held), index): origin
            for origin in self._known.values()
            for index, held in _own_objects(origin)
        }


def _own_objects(origin: Origin) -> Iterator[tuple[int, Any]]:
    """The fields of a table whose objects no other table can hold by chance, with their indexes."""
    table = origin.node
    if not isinstance(table, Table):
        return
    for index, (slot, held) in enumerate(zip(table.plan.slots, origin.fields, strict=False)):
        if slot.offset not in table.entries or held is None or isinstance(slot.plan, AdaptedPlan):
            continue
        if isinstance(held, int):
            is_own = type(held) is int and abs(held) > _LARGEST_CACHED_INT
        else:
            is_own = not isinstance(held, str | bytes | tuple) or len(held) > 1
        if is_own:
            yield index, held


def read_inline(plan: Plan, source: Source, position: int) -> Any:
    """The scalar or the struct at `position`."""
    if isinstance(plan, ScalarPlan):
        return plan.member(plan.scalar.packer.unpack_from(source.data, position)[0])
    if isinstance(plan, AdaptedPlan):
        return plan.finish(read_inline(plan.element, source, position), source.base + position)
    return _engine.active.decode(_place(plan, source, position))


def read_elements(plan: VectorPlan, blob: Blob) -> Any:
    """A stored vector of scalars or structs."""
    assert blob.source
    place = _place(plan, blob.source, blob.position + blob.count_size)
    length = (blob.size - blob.count_size) // plan.element.size
    return _engine.active.decode(place._replace(length=length))


def read_string(blob: Blob) -> str:
    assert blob.source
    return str(blob.stored_bytes(blob.count_size)[:-1], "utf-8", blob.source.options.errors)


def default_of(slot: Slot, position: int) -> Any:
    return slot.make_default(position) if slot.make_default else slot.default


def _place(plan: Plan, source: Source, position: int) -> Place:
    base = source.base
    return Place(plan, source.file, source.options, base, base + source.limit, base + position)


class Builder:
    """Gives what `decode` would. A node that is shared gives a separate object each time."""

    def __init__(self, origins: Origins, *, is_for_user: bool = False) -> None:
        self._origins = origins
        self._is_for_user = is_for_user

    def value(self, plan: Plan, node: Any) -> Any:
        source: Source = node.source
        is_borrowed = False
        if isinstance(plan, AdaptedPlan):
            wire = self.value(plan.element, node)
            value = plan.finish(wire, source.base + node.position)
            if value is wire:
                return value
            # Python shares its constants, so they cannot stand for one node in every document.
            if node.has_unknown and self._is_for_user and not isinstance(value, _CONSTANTS):
                self._origins.publish(plan, value, node)
        elif isinstance(node, Table):
            return self._table(node)
        elif isinstance(node, Nested):
            value = self._table(node.root)
        elif plan.is_struct:
            value = read_inline(plan, source, node.position)
        elif not isinstance(plan, VectorPlan):
            value = read_string(node)
        elif isinstance(node, Offsets):
            value = self._vector(plan, node, None)
        else:
            value = read_elements(plan, node)
            flags = getattr(value, "flags", None)
            is_borrowed = isinstance(value, memoryview) or bool(flags and not flags.writeable)
        self._origins.add(plan, Origin(value, node, (), is_borrowed))
        return value

    def _table(self, table: Table) -> Any:
        plan, source = table.plan, table.source
        assert source
        instance, fields = object.__new__(plan.cls), []
        for slot in plan.slots:
            held = None
            if not slot.is_tag:
                try:
                    held = self._field(slot, table, source)
                except DecodeError as error:
                    error._within(slot.name)
                    raise
                object.__setattr__(instance, slot.name, held)
            fields.append(held)
        if plan.finish:
            plan.finish(instance, source.base + table.position)
        self._origins.add(plan, Origin(instance, table, tuple(fields)))
        if self._is_for_user and (table.has_unknown or table.file_positions()):
            self._origins.publish(plan, instance, table)
        return instance

    def _field(self, slot: Slot, table: Table, source: Source) -> Any:
        plan: Any = slot.plan
        entry: Any = table.entries.get(slot.offset)
        if slot.is_union and (tags := table.entries.get(slot.offset - 2)):
            if isinstance(plan, UnionPlan):
                return self._union(plan, stored_tags(plan, tags)[0], entry)
            value = self._vector(plan, entry, stored_tags(plan.element, tags))
            self._origins.add(plan, Origin(value, entry))
            return value
        if entry is None:
            return default_of(slot, source.base + table.position)
        if isinstance(entry, Node):
            return self.value(plan, entry)
        assert table.stored_map
        return read_inline(plan, source, table.position + table.stored_map.offsets[slot.offset])

    def _vector(self, plan: VectorPlan, offsets: Offsets, tags: list[int] | None) -> Any:
        element: Any = plan.element
        items: list[Any] = []
        try:
            for index, child in enumerate(offsets.children):
                if tags is None:
                    items.append(self.value(element, child))
                else:
                    items.append(self._union(element, tags[index], child))
        except DecodeError as error:
            error._within(len(items))
            raise
        return plan.finish(items) if plan.finish else items

    def _union(self, plan: UnionPlan, tag: int, node: Node | None) -> Any:
        if not tag:
            return None
        if not (member := plan.by_tag.get(tag)):
            instance = plan.unknown(tag)
            self._origins.add(plan, Origin(instance.value, node))
            if self._is_for_user:
                self._origins.publish(plan, instance.value, node)
            return instance
        try:
            return plan.wrap(member, node and self.value(member.plan, node))
        except DecodeError as error:
            error._within(member.name)
            raise
