"""Turns the user's objects back into nodes, and gives the stored node wherever nothing changed.

Each method takes a `place`: the stored node that lay where the value is now. A value that was read
from a node is compared with that node, wherever the user has moved it. Any other value is compared
with its place.
"""

from __future__ import annotations

import struct
from collections.abc import Hashable, Sequence
from typing import Any

import attrs

from .._errors import EncodeError
from .._layout import UnknownMember
from .._layout.wire import OFFSET_SIZE
from .._runtime import keys, messages
from .._runtime.coercion import MISSING
from .._runtime.options import ReadOptions
from .._runtime.plans import AdaptedPlan, NestedPlan, Plan, Slot, TablePlan, UnionPlan, VectorPlan
from . import heirs, leaves
from .buffers import nested_node
from .nodes import Blob, Entry, Node, Offsets, Table, are_equal
from .scanning import stored_tags
from .values import Builder, Origin, Origins, default_of

_IMMUTABLE = (int, float, str, bytes, type(None))


@attrs.define
class _Baselines:
    """What stored values with an `fb.As` give when they are read and written back unedited."""

    nodes: dict[tuple[Plan, Node], Node] = attrs.Factory(dict)
    remade: set[Node] = attrs.Factory(set)
    """The stored tables that users never see, because `to_wire` makes them anew."""


class Reviser:
    def __init__(
        self, origins: Origins, options: ReadOptions, baselines: _Baselines | None = None
    ) -> None:
        self._origins = origins
        self._options = options
        self._is_for_baseline = baselines is not None
        self._baselines = baselines or _Baselines()
        self._large: dict[tuple[int, Plan], tuple[Any, Blob]] = {}
        """Each new buffer that the user gave, so that one that is given twice is stored once."""

    def table(self, plan: TablePlan, value: Any, place: Any, depth: int = 0) -> Table:
        if type(value) is not plan.cls:
            value = plan.coerce(value)
        if depth >= self._options.max_depth:
            raise messages.value_too_deep(self._options.max_depth)
        fields = _fields_of(plan, value)
        origin = self._origins.find(plan, value) or self._adopted(plan, fields, place)
        old: Any = origin.node
        was, as_read = old.entries if old else {}, origin.fields
        entries: dict[int, Entry] = {}
        for index, (slot, held) in enumerate(zip(plan.slots, fields, strict=True)):
            if slot.is_tag:
                continue
            at = slot.offset
            try:
                if as_read and held is as_read[index] and isinstance(held, _IMMUTABLE):
                    tags, entry = was.get(at - 2) if slot.is_union else None, was.get(at)
                elif held is None and slot.optional:
                    continue
                elif slot.is_union:
                    tags, entry = self._union_field(slot, held, was, depth + 1)
                else:
                    tags, entry = None, self._field(slot, held, old, depth + 1)
            except EncodeError as error:
                error._within(slot.name)
                raise
            if tags is not None:
                entries[at - 2] = tags
            if entry is not None:
                entries[at] = entry
        result: Table = (
            old if old and entries == was else Table(plan=plan, entries=entries, origin=old)
        )
        return result

    def _adopted(self, plan: TablePlan, fields: list[Any], place: Node | None) -> Origin:
        """The origin of an instance that was not read from any document."""
        if self._is_for_baseline and place:
            self._baselines.remade.add(place)
        inherited = place if self._inherits(plan, place) else None
        return self._origins.find_copied(plan, fields) or Origin(None, inherited)

    def _inherits(self, plan: Plan, place: Node | None) -> bool:
        """Whether a new value counts as an edit of its place, because no other edit is possible."""
        if place is None:
            return False
        is_remade = self._is_for_baseline or place in self._baselines.remade
        return is_remade or isinstance(plan, AdaptedPlan) or _is_frozen(plan)

    def _field(self, slot: Slot, value: Any, table: Table | None, depth: int) -> Entry | None:
        """None leaves the field out. One that is stored stays so, even if it is the default."""
        old: Any = table.entries.get(slot.offset) if table else None
        entry: Entry
        if slot.plan.inline:
            entry = leaves.inline(slot, value, table if old else None)
            return None if not old and entry == slot.omitted else entry
        entry = self._node(slot.plan, value, old, depth)
        if table and not (old or slot.required or slot.optional):
            default = self._node(slot.plan, default_of(slot, 0), None, depth)
            return None if are_equal(entry, default) else entry
        return entry

    def _node(self, plan: Plan, value: Any, place: Any, depth: int) -> Node:
        if isinstance(plan, TablePlan):
            return self.table(plan, value, place, depth)
        origin = self._origins.find(plan, value)
        old: Any = (origin and origin.node) or place
        node: Node
        if origin and origin.is_borrowed:
            node = old
        elif isinstance(plan, AdaptedPlan):
            baseline = old and self._baseline(plan, old, depth)
            node = self._node(plan.element, plan.coerce(value), old, depth)
            node = old if are_equal(node, baseline) else node
        elif isinstance(plan, NestedPlan):
            root = self.table(plan.element, value, old and old.root, depth)
            node = old if old and root is old.root else nested_node(plan, root, old)
        elif not isinstance(plan, VectorPlan):
            node = leaves.string_or_struct(plan, value, old, self._options.errors)
        elif plan.element.inline:
            node = self._flat_vector(plan, value, old)
        else:
            node = self._vector(plan, value, old, depth)
        is_moved = node.source and node is not place
        return leaves.aligned_for(plan, node) if is_moved and isinstance(node, Blob) else node

    def _baseline(self, plan: AdaptedPlan, old: Node, depth: int) -> Node:
        nodes = self._baselines.nodes
        if (plan, old) not in nodes:
            origins = Origins()
            wire = plan.coerce(Builder(origins).value(plan, old))
            reviser = Reviser(origins, self._options, self._baselines)
            nodes[plan, old] = reviser._node(plan.element, wire, old, depth)
        return nodes[plan, old]

    def _flat_vector(self, plan: VectorPlan, value: Any, old: Blob | None) -> Blob:
        if known := self._large.get((id(value), plan)):
            return known[1]
        items = plan.coerce(value)
        blob = leaves.vector(plan, items, old, self._options.errors)
        if isinstance(items, memoryview) and len(items) > 1 and not blob.source:
            self._large[id(value), plan] = (value, blob)
        return blob

    def _vector(self, plan: VectorPlan, value: Any, old: Offsets | None, depth: int) -> Offsets:
        items: Any = plan.coerce(value)
        places = self._places(plan, items, old) if old else {}
        children: list[Node | None] = []
        try:
            for index, item in enumerate(items):
                children.append(self._node(plan.element, item, places.get(index), depth))
        except EncodeError as error:
            error._within(len(children))
            raise
        if old and children == old.children:
            return old
        errors = self._options.errors
        order = plan.order(items, errors) if plan.keyed else None
        if order and not leaves.is_in_order(order):
            was_sorted = not old or leaves.is_in_order(plan.order(_read_again(plan, old), errors))
            children = [children[index] for index in order] if was_sorted else children
        return _offsets(plan, children, old)

    def _node_behind(self, plan: Plan, value: Any) -> Node | None:
        """The node that a value, or the table that it is a copy of, was read from."""
        origin = self._origins.find(plan, value)
        if not origin and isinstance(plan, TablePlan) and type(value) is plan.cls:
            origin = self._origins.find_copied(plan, _fields_of(plan, value))
        return origin.node if origin else None

    def _places(self, plan: VectorPlan, items: Sequence[Any], old: Offsets) -> dict[int, Node]:
        """For each element that was not read from a node, the stored one that it replaces."""
        element, fresh, present = plan.element, {}, set()
        for index, item in enumerate(items):
            if node := self._node_behind(element, item):
                present.add(node)
            else:
                fresh[index] = item
        if not fresh:
            return {}
        displaced = {index: child for index, child in old.links() if child not in present}
        inherited = [child for child in displaced.values() if self._inherits(element, child)]
        is_same_length = len(items) == len(old.children)
        if not (inherited and plan.keyed) and not any(child.has_unknown for child in inherited):
            # Only alignment and the like is at stake, which is not worth reading the vector again.
            return displaced if is_same_length else {}

        def identify(item: Any) -> Hashable:
            try:
                errors = self._options.errors
                return keys.element_rank(element.type, item, errors) if plan.keyed else repr(item)
            except (EncodeError, UnicodeEncodeError):
                # Revising the element meets the same value, and reports it with its path.
                return None

        places = heirs.match(fresh, displaced, _read_again(plan, old), identify)
        if plan.keyed and inherited[0] in self._baselines.remade:
            # Another key makes another entry of a dict.
            return places
        return places | heirs.match_by_index(fresh, displaced, is_same_length=is_same_length)

    def _union_field(
        self, slot: Slot, value: Any, was: dict[int, Any], depth: int
    ) -> tuple[Entry | None, Node | None]:
        plan: Any = slot.plan
        union: UnionPlan = plan if isinstance(plan, UnionPlan) else plan.element
        old_tags, old = was.get(slot.offset - 2), was.get(slot.offset)
        code = union.element.scalar.code
        numbers = stored_tags(union, old_tags)
        if plan is union:
            place = (numbers[0] if numbers else 0, old)
            tag, node = self._member(union, value, place, depth, may_be_empty=not slot.required)
            if slot.required and not node:
                raise messages.member_without_value()
            return struct.pack(f"<{code}", tag), node
        chosen: list[tuple[int, Node | None]] = []
        items = plan.coerce(value)
        places = self._union_places(union, items, numbers, old) if old else {}
        try:
            for index, item in enumerate(items):
                place = (numbers[index], places[index]) if index in places else (0, None)
                chosen.append(
                    (0, None) if item is None else self._member(union, item, place, depth)
                )
        except EncodeError as error:
            error._within(len(chosen))
            raise
        if not (old or chosen or slot.required or slot.optional):
            return None, None
        packed = struct.pack(f"<{len(chosen)}{code}", *(tag for tag, _ in chosen))
        tags = leaves.blob(packed, len(chosen), OFFSET_SIZE, union.element.size, old_tags)
        return tags, _offsets(plan, [node for _, node in chosen], old)

    def _union_places(
        self, union: UnionPlan, items: Sequence[Any], tags: list[int], old: Offsets
    ) -> dict[int, Node]:
        """`_places` for a vector of unions."""
        fresh, present = [], set()
        for index, item in enumerate(items):
            if type(item) is union.cls and item.tag in union.by_name:
                node = self._node_behind(union.slots[union.by_name[item.tag]].plan, item.value)
                present.add(node)
                fresh += [] if node else [index]
        displaced = {index: child for index, child in old.links() if child not in present}
        inherited = {
            index: child
            for index, child in displaced.items()
            if tags[index] in union.by_tag and self._inherits(union.by_tag[tags[index]].plan, child)
        }
        is_same_length = len(items) == len(tags)
        heirs.match_by_index(fresh, inherited, is_same_length=is_same_length)
        return displaced if is_same_length else {}

    def _member(
        self,
        union: UnionPlan,
        value: Any,
        place: tuple[int, Node | None],
        depth: int,
        *,
        may_be_empty: bool = False,
    ) -> tuple[int, Node | None]:
        unknown = getattr(value, "value", None) if type(value) is union.cls else None
        if isinstance(unknown, UnknownMember) and (origin := self._origins.find(union, unknown)):
            return unknown.tag, origin.node
        index, held = union.coerce(value)
        member = union.slots[index]
        old = place[1] if place[0] == member.offset else None
        try:
            if held is not None:
                return member.offset, self._node(member.plan, held, old, depth)
            if member.plan.is_struct or not (may_be_empty or place == (member.offset, None)):
                raise messages.member_without_value()
        except EncodeError as error:
            error._within(member.name)
            raise
        return member.offset, None


def _fields_of(plan: TablePlan, instance: Any) -> list[Any]:
    return [None if slot.is_tag else getattr(instance, slot.name, MISSING) for slot in plan.slots]


def _is_frozen(plan: Plan) -> bool:
    # Both attrs and dataclasses freeze a class by replacing this method.
    return isinstance(plan, TablePlan) and plan.cls.__delattr__ is not object.__delattr__


def _read_again(plan: VectorPlan, old: Offsets) -> tuple[Any, ...]:
    """The elements as they are stored, before the user's edits."""
    return tuple(Builder(Origins()).value(plan, old))


def _offsets(plan: VectorPlan, children: list[Node | None], old: Offsets | None) -> Offsets:
    if old and children == old.children:
        return old
    alignment = old.alignment if old else max(plan.content_alignment, OFFSET_SIZE)
    return Offsets(children=children, origin=old, alignment=alignment)
