"""Turns the user's objects into nodes, and gives the stored object wherever nothing changed.

A table instance is compared with the table that it was read from, wherever the user has moved it.
Any other value is compared with its `place`: the stored object that lay where the value is now.

The engine's `compare` skips what is unchanged. Its result is passed down as `changes`, which is a
dict if it says which parts of a value may differ.
"""

from __future__ import annotations

import enum
import math
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from .. import _engine
from .._errors import EncodeError
from .._layout import UnknownMember
from .._layout.wire import FORCED_ALIGNMENTS, OFFSET_SIZE, VTABLE_HEADER_SIZE
from .._runtime import keys, messages
from .._runtime.coercion import MISSING
from .._runtime.options import WriteOptions
from .._runtime.origins import DROPPED, origin_of, stored_origin
from .._runtime.packing import pack
from .._runtime.place import Place
from .._runtime.plans import (
    AdaptedPlan,
    NestedPlan,
    Plan,
    Slot,
    StringPlan,
    TablePlan,
    UnionPlan,
    VectorPlan,
)
from .._walker import Stored
from . import pairing, stored_values
from .converted_values import hides_tables, table_plan_of
from .image import Bytes, Piece
from .nodes import Blob, Node, Offsets, Table, content_of, copied, inline_fields
from .originals import Originals
from .stored_values import holds, is_in_order, read
from .survey import Buffer, buffer_of

_SMALLEST_REUSED = 256
"""A new table leads to an old vector only if it is large, as the table must then go before it."""
_SMALLEST_UNCOPIED = 4096


class Tie(enum.IntEnum):
    """What a value has to do with its place."""

    DROPPED = 0
    """It is below a table that `drop_unknown` has marked."""
    NONE = 1
    """It is below a constructed table."""
    SAME_FIELD = 2
    SAME_VALUE = 3
    """It has no instance to record its origin, but is known to have been read from there."""


class OldPlace(NamedTuple):
    """The stored object that lay where a value is now, or None."""

    old: Any
    tie: Tie


_NOWHERE = OldPlace(None, Tie.NONE)
NestedWriter = Callable[[NestedPlan, Node, Buffer | None], Blob]


class Reviser:
    """Without `originals`, it treats every value as constructed."""

    def __init__(
        self, originals: Originals | None, options: WriteOptions, write_nested: NestedWriter
    ) -> None:
        self.replaced: dict[Stored, bool] = {}
        """Each stored object that a new value stands in for, and whether that is an instance."""
        self.retyped: list[Stored] = []
        """The source of each converted value that is now stored as tables of another type."""
        self.displaced: set[Stored] = set()
        """The places that such values have taken."""
        self.carried: set[Stored] = set()
        """The source of each converted value that is in another place now."""
        self.inherited: set[Stored] = set()
        """The tables that a value of no known source has taken over, by their keys."""
        self._arrivals: list[tuple[TablePlan, Any, Stored | None]] = []
        """The new and the changed tables that no instance stands for, and what they revise."""
        self._originals = originals
        self._options = options
        self._write_nested = write_nested
        self._vectors: dict[tuple[int, Plan], tuple[Any, Blob]] = {}
        """Each new buffer that the user gave, so that one that is given twice is stored once."""
        self._instances_met = self._origins_met = 0
        self._is_converted = False
        """Whether the walk is inside what a user's `to_wire` made."""
        is_unsure = originals and originals.own.plan.type.from_type_table
        self._least_alignment = FORCED_ALIGNMENTS[-1] if is_unsure else 1

    def node(
        self, plan: Plan, value: Any, place: OldPlace, depth: int, changes: Any = None
    ) -> Node:
        if isinstance(plan, TablePlan):
            return self._table(plan, value, place, depth, changes)
        if isinstance(plan, AdaptedPlan):
            return self._adapted(plan, value, place, depth)
        if isinstance(plan, NestedPlan):
            return self._nested(plan, value, place, depth, changes)
        if isinstance(plan, StringPlan):
            return self._string(plan, value, place)
        if not isinstance(plan, VectorPlan):
            return self._member_struct(plan, value, place)
        if plan.element.inline:
            return self._flat_vector(plan, value, place)
        return self._vector(plan, value, place, depth, changes)

    def _table(
        self, plan: TablePlan, value: Any, place: OldPlace, depth: int, changes: Any
    ) -> Node:
        options = self._options
        if depth >= options.max_depth:
            raise messages.value_too_deep(options.max_depth)
        instance = value if type(value) is plan.cls else plan.coerce(value)
        self._instances_met += plan.has_identity
        old = self._read_from(value)
        if old and self._originals:
            self._origins_met += 1
            if type(changes) is not dict and old.plan is plan and self._may_compare(plan):
                at = stored_values.place_of(plan, old, old.position, depth)
                at = at._replace(options=at.options._replace(max_depth=options.max_depth))
                source = self._originals.holding(old).source
                if not (changes := _engine.active.compare(at, instance, source)):
                    return old
        elif origin_of(value) is DROPPED:
            place = OldPlace(place.old, Tie.DROPPED)
        elif place.tie is Tie.SAME_VALUE:
            old = place.old
        elif place.old and place.tie:
            self._note_replaced(plan, place)
        is_hidden = self._is_converted or not plan.has_identity
        may_have_moved = is_hidden and place.tie and self._originals
        place = (
            OldPlace(old, Tie.SAME_FIELD) if old else OldPlace(place.old, min(place.tie, Tie.NONE))
        )

        inline, children = (inline_fields(old), old.note) if old else ({}, {})
        table = Table(old=old, plan=plan, inline=dict(inline), children=dict(children))
        is_listed = type(changes) is dict
        for index in changes if is_listed else plan.by_name.values():
            slot = plan.slots[index]
            held = getattr(instance, slot.name, MISSING)
            try:
                self._field(table, index, held, place, depth + 1, is_listed and changes[index])
            except EncodeError as error:
                error._within(slot.name)
                raise
        if plan.validate:
            plan.validate(instance)
        if old and table.inline == inline and table.children == children:
            return old
        if may_have_moved:
            self._arrivals.append((plan, instance, old))
        return table

    def moved(self, written: Callable[[], set[Stored]]) -> list[Stored]:
        """The tables with unknown fields that are not `written`, but whose values seem to be.

        A dict's entry or an inner list has no instance that could take those fields to another
        place. If it left its dict, only an equal key or an equal value shows that it went there.
        """
        assert self._originals
        kinds = {_kind_of(plan) for plan, _, _ in self._arrivals}
        buffers = self._originals.own.survey.buffers.values() if kinds else ()
        stored = {each for b in buffers for each in b.with_unknown if _kind_of(each.plan) in kinds}
        if not (stored and (gone := stored - written())):
            return []
        arrived = {
            (_kind_of(plan), (self._content if old else self._key)(plan, instance))
            for plan, instance, old in self._arrivals
        }
        return [
            each
            for each in gone
            for identify in (self._key, self._content)
            if (_kind_of(each.plan), identify(each.plan, read(each.plan, each))) in arrived
        ]

    def _may_compare(self, plan: Plan) -> bool:
        """The engine goes by value, so it would miss that two dicts have changed places."""
        own = self._originals.own if self._originals else None
        knows_dicts = own and (own.converted or own.source.containers)
        return not (self._options.force_defaults or (knows_dicts and hides_tables(plan)))

    def _read_from(self, instance: object) -> Stored | None:
        found = self._originals and self._originals.find(instance)
        return found[0].table_at(found[1], instance) if found else None

    def _note_replaced(self, plan: Plan, place: OldPlace) -> None:
        is_instance = isinstance(plan, TablePlan) and plan.has_identity and not self._is_converted
        if is_instance or place.tie is Tie.SAME_FIELD:
            self.replaced[place.old] = is_instance

    def _field(
        self, table: Table, index: int, value: Any, owner: OldPlace, depth: int, changes: Any
    ) -> None:
        """A field that is stored stays so, even if it is the default, and an absent one absent."""
        slot = table.plan.slots[index]
        key, old = (slot.offset - VTABLE_HEADER_SIZE) // 2, table.old
        is_stored = key in table.inline or key in table.children
        place = OldPlace(owner.old and owner.old.note.get(key), owner.tie)
        if slot.is_union:
            self._union_field(table, index, value, owner, depth, changes)
        elif value is None and slot.optional:
            table.inline.pop(key, None)
            table.children.pop(key, None)
        elif not slot.plan.inline:
            if is_stored or not (old and table.plan.reads_as_absent(index, value)):
                table.children[key] = self.node(slot.plan, value, place, depth, changes)
        elif old and is_stored:
            position = old.position + old.shape.vtable.offsets[key]
            table.inline[key] = stored_values.packed_over(slot.plan, value, old, position)
        elif (packed := pack(slot.plan, value)) != slot.omitted or (
            slot.forced and self._options.force_defaults
        ):
            table.inline[key] = packed

    def _adapted(self, plan: AdaptedPlan, value: Any, place: OldPlace, depth: int) -> Node:
        is_users, originals = plan.type.form is None, self._originals
        retyped = len(self.retyped)
        if place.tie and (known := self._converted_from(plan, value)):
            if known is not place.old:
                self.carried.add(known)
            place = OldPlace(known, Tie.SAME_VALUE)
        elif originals and place.tie is Tie.SAME_FIELD and not originals.own.survey.has_unknown:
            place = OldPlace(place.old, Tie.SAME_VALUE)
        if len(self.retyped) > retyped:
            self.displaced.add(place.old)
        before, outer = (self._instances_met, self._origins_met), self._is_converted
        self._is_converted |= is_users
        node = self.node(plan.element, plan.coerce(value), place, depth)
        self._is_converted = outer
        old = place.old
        if isinstance(node, Stored) or not old or place.tie < Tie.SAME_FIELD:
            return node
        if (plan.type.is_map or plan.type.is_set) and isinstance(node, Offsets):
            is_reordered = node.count == old.count and {*node.children.values()} == {
                *old.note.values()
            }
            if is_reordered:
                return old  # type: ignore[no-any-return]
        # Instances can differ in what their values do not show.
        if before[is_users] != (self._instances_met, self._origins_met)[is_users]:
            return node
        is_same = self._content(plan, value) == self._content(plan, read(plan, old))
        return old if is_same and not self._options.force_defaults else node

    def _converted_from(self, plan: AdaptedPlan, value: Any) -> Stored | None:
        stored = self._originals.converted_from(plan, value) if self._originals else None
        if stored and table_plan_of(stored.plan).type is not table_plan_of(plan.stored).type:
            self.retyped.append(stored)
            return None
        return stored

    def _content(self, plan: Plan, value: Any) -> Hashable:
        """Equal for two values that `encode` writes alike."""
        if type(value) is str and isinstance(plan, StringPlan):
            return value
        try:
            return content_of(
                Reviser(None, self._options, self._write_nested).node(plan, value, _NOWHERE, 0)
            )
        except EncodeError:
            return object()

    def _nested(
        self, plan: NestedPlan, value: Any, place: OldPlace, depth: int, changes: Any
    ) -> Node:
        buffer = None
        if place.old and self._originals:
            buffer = self._originals.holding(place.old).survey.buffers[place.old.start]
        root = self._table(
            plan.element, value, OldPlace(buffer and buffer.root, place.tie), depth, changes
        )
        old = root if isinstance(root, Stored) else root.old
        holder = place.old
        if old and old.parent and old.parent.kind == "nested":
            holder, buffer = old.parent, buffer_of(old)
        elif place.tie < Tie.SAME_FIELD or origin_of(value) is DROPPED:
            buffer = None
        if buffer and root is buffer.root:
            if holder is place.old:
                return holder  # type: ignore[no-any-return]
            blob: Any = copied(holder)
            if holder.plan.count_size != plan.count_size:
                blob = self._write_nested(plan, root, buffer)
        else:
            blob = self._write_nested(plan, root, buffer)
        blob.root, blob.is_far = root, plan.far
        blob.old = holder if buffer and holder is place.old else None
        kept = buffer_of(holder).alignment(holder) if holder else 1
        blob.alignment = max(blob.alignment, kept, plan.content_alignment)
        return blob  # type: ignore[no-any-return]

    def _string(self, plan: StringPlan, value: Any, place: OldPlace) -> Node:
        text, old = plan.coerce(value), place.old
        # A handler such as "replace" does not give back the bytes that it read.
        is_lenient = old and old.region.options.errors != "strict"
        if is_lenient and place.tie >= Tie.SAME_FIELD and read(plan, old) == text:
            return old  # type: ignore[no-any-return]
        try:
            encoded = text.encode("utf-8", self._options.errors)
        except UnicodeEncodeError as error:
            raise messages.not_encodable(error) from None
        return self._blob(plan, encoded + b"\0", len(encoded), place)

    def _member_struct(self, plan: Plan, value: Any, place: OldPlace) -> Node:
        old = place.old if place.tie >= Tie.SAME_FIELD else None
        packed = (
            stored_values.packed_over(plan, value, old, old.position) if old else pack(plan, value)
        )
        if old and holds(old, packed):
            return old  # type: ignore[no-any-return]
        pieces: list[Piece] = [(0, packed)]
        alignment = max(plan.alignment, math.gcd(plan.size, self._least_alignment))
        return Blob(old=old, size=plan.size, count_size=0, alignment=alignment, pieces=pieces)

    def _flat_vector(self, plan: VectorPlan, value: Any, place: OldPlace) -> Node:
        items, options = plan.coerce(value), self._options
        old = place.old if place.tie >= Tie.SAME_FIELD else None
        payload = stored_values.packed_elements(
            plan, items, old, options.errors, may_sort=options.sort_vectors
        )
        node = self._blob(plan, payload, len(payload) // plan.element.size, place)
        if isinstance(node, Blob) and isinstance(items, memoryview) and len(items) > 1:
            return self._vectors.setdefault((id(value), plan), (value, node))[1]
        return node

    def _blob(self, plan: Plan, payload: Bytes, count: int, place: OldPlace) -> Node:
        """The place if it has this payload, or else a new node that is aligned at least as well."""
        old, is_own, count_size = place.old, place.tie >= Tie.SAME_FIELD, plan.count_size
        if old and (is_own or len(payload) >= _SMALLEST_REUSED) and holds(old, payload):
            return old  # type: ignore[no-any-return]
        if count >= 1 << 8 * count_size:
            raise messages.buffer_too_large()
        alignment = max(plan.content_alignment, buffer_of(old).alignment(old) if old else 1)
        if isinstance(plan, VectorPlan):
            alignment = max(alignment, self._least_alignment)
        head = count.to_bytes(count_size, "little")
        is_large = len(payload) >= _SMALLEST_UNCOPIED
        return Blob(
            old=old if is_own else None,
            size=count_size + len(payload),
            count_size=count_size,
            alignment=max(count_size, alignment if payload else 1),
            pieces=[(0, head), (count_size, payload)] if is_large else [(0, head + payload)],
            is_far=plan.far,
            is_pooled=plan.shared,
        )

    def _vector(
        self, plan: VectorPlan, value: Any, place: OldPlace, depth: int, changes: Any
    ) -> Node:
        items: Any = plan.coerce(value)
        old, is_listed = place.old, type(changes) is dict
        children: dict[int, Node] = dict(old.note) if is_listed else {}
        if old and not is_listed:
            children = self._unchanged(plan.element, items, old, depth)
        indexes = changes if is_listed else [at for at in range(len(items)) if at not in children]
        kept = {at: child for at, child in children.items() if not (is_listed and at in changes)}
        elements = {index: (plan.element, items[index]) for index in indexes}
        places = self._places(elements, len(items), place, kept, changes if is_listed else {})
        try:
            for index in indexes:
                inner = is_listed and changes[index]
                children[index] = self.node(plan.element, items[index], places[index], depth, inner)
        except EncodeError as error:
            error._within(index)
            raise
        children = dict(sorted(children.items()))
        is_own, errors = old and place.tie >= Tie.SAME_FIELD, self._options.errors
        may_sort = plan.keyed and self._options.sort_vectors and not is_listed
        if may_sort and not (is_own and children == old.note):
            order = plan.order(items, errors) or []
            if not is_in_order(order) and (
                not is_own or is_in_order(plan.order(tuple(read(plan, old)), errors))
            ):
                children = {index: children[source] for index, source in enumerate(order)}
        return _offsets(plan, children, len(items), place)

    def _unchanged(
        self, plan: Plan, items: Sequence[Any], old: Stored, depth: int
    ) -> dict[int, Any]:
        """The tables of a vector that are just as they were read. This is only quicker."""
        options, buffer = self._options, buffer_of(old)
        if not (self._originals and isinstance(plan, TablePlan) and depth < options.max_depth):
            return {}
        source, compare = self._originals.holding(old).source, _engine.active.compare
        if not self._may_compare(plan):
            return {}
        at = stored_values.place_of(plan, old, 0, depth)
        at = at._replace(options=at.options._replace(max_depth=options.max_depth))
        before, after, found = at[:5], at[6:], {}
        for index, item in enumerate(items):
            origin: Any = stored_origin(item) if type(item) is plan.cls else None
            is_here = type(origin) is tuple and origin[0] is source and origin[2] == buffer.base
            if is_here and not compare(Place(*before, origin[1], *after), item, source):
                found[index] = buffer.objects[origin[1], plan.type]
        self._instances_met += len(found)
        self._origins_met += len(found)
        return found

    def _places(
        self,
        elements: dict[int, tuple[Plan, Any]],
        count: int,
        vector: OldPlace,
        kept: dict[int, Any],
        changes: dict[int, Any],
    ) -> dict[int, OldPlace]:
        """The place of each of these elements. `kept` has the others that are stored ones."""
        old, tie = vector.old, min(vector.tie, Tie.SAME_FIELD)
        places = dict.fromkeys(elements, OldPlace(None, tie))
        if not old:
            return places
        paired = dict(kept)
        for index, (plan, item) in elements.items():
            if type(changes.get(index)) is dict:
                paired[index] = old.note[index]
            elif found := self._element_read_from(plan, item, tie):
                paired[index] = found
        places |= {index: OldPlace(paired[index], tie) for index in elements if index in paired}
        if tie is Tie.SAME_FIELD:
            nameless = {
                index: pair
                for index, pair in elements.items()
                if index not in paired and not getattr(pair[0], "has_identity", False)
            }
            alike, twins = pairing.by_key(nameless, paired, old.note, self._key)
            paired |= alike
            if vector.tie is Tie.SAME_FIELD:
                self.inherited.update(alike.values())
            places |= {index: OldPlace(child, Tie.SAME_VALUE) for index, child in alike.items()}
            self.replaced |= dict.fromkeys(twins, False)
        suspects: dict[Stored, Plan] = {}
        is_any_hidden = False
        for index, rivals in pairing.by_position(count, paired, old.note).items():
            # Another key makes another entry of a dict.
            if index in elements and not getattr(elements[index][0], "is_entry", False):
                plan, item = elements[index]
                fitting = [each for each in rivals if each.plan.type is plan.stored.type]
                places[index] = OldPlace(next(iter(fitting), None), tie)
                if tie and plan.stored.kind == "table" and origin_of(item) is not DROPPED:
                    # A value without an instance may be any of the stored ones, changed and moved.
                    is_hidden = isinstance(plan, AdaptedPlan) or self._is_converted
                    if is_hidden and not is_any_hidden:
                        fitting, is_any_hidden = list(old.note.values()), True
                    suspects |= dict.fromkeys(fitting, plan)
        for stored in suspects.keys() - paired.values():
            self._note_replaced(suspects[stored], OldPlace(stored, tie))
        return places

    def _element_read_from(self, plan: Plan, item: Any, tie: Tie) -> Stored | None:
        if isinstance(plan, AdaptedPlan):
            return self._converted_from(plan, item) if tie else None
        if isinstance(plan, UnionPlan):
            return self._unknown_member(item)[1]
        return self._read_from(item) if isinstance(plan, TablePlan) else None

    def _key(self, plan: Plan, item: Any) -> Hashable:
        """What identifies an element that has no instance: a dict entry's key, or all its value."""
        if not getattr(plan, "is_entry", False):
            return self._content(plan, item)
        try:
            return keys.element_rank(plan.type, item, self._options.errors)  # type: ignore[no-any-return]
        except (EncodeError, UnicodeEncodeError):
            # Revising the element meets the same value, and reports it with its path.
            return object()

    def _union_field(
        self, table: Table, index: int, value: Any, owner: OldPlace, depth: int, changes: Any
    ) -> None:
        slot = table.plan.slots[index]
        plan: Any = slot.plan.stored
        key = (slot.offset - VTABLE_HEADER_SIZE) // 2
        place = OldPlace(owner.old and owner.old.note.get(key), owner.tie)
        old_tag = table.inline.pop(key - 1, None)
        table.children.pop(key - 1, None)
        is_stored = bool(table.children.pop(key, None))
        if value is None and slot.optional:
            table.inline |= {key - 1: old_tag} if old_tag and not any(old_tag) else {}
        elif isinstance(plan, UnionPlan):
            tag, member, held = self._choice(plan, value)
            table.inline[key - 1] = plan.element.scalar.packer.pack(tag)
            if member and place.old and place.old.plan.type is not member.plan.stored.type:
                place = OldPlace(None, place.tie)
            if node := self._member(member, held, place, depth, changes, not slot.required):
                table.children[key] = node
        elif is_stored or not (table.old and table.plan.reads_as_absent(index, value)):
            tags = OldPlace(owner.old and owner.old.note.get(key - 1), owner.tie)
            payload, table.children[key] = self._unions(plan, plan.coerce(value), place, depth)
            count = len(payload) // plan.element.element.size
            table.children[key - 1] = self._blob(
                table.plan.slots[index - 1].plan, payload, count, tags
            )

    def _unions(
        self, plan: Any, items: Sequence[Any], place: OldPlace, depth: int
    ) -> tuple[bytes, Node]:
        """The tags and the members of a vector of unions."""
        union, choices, children = plan.element, {}, {}
        try:
            for index, item in enumerate(items):
                if item is not None:
                    choices[index] = self._choice(union, item)
            elements = {i: (m.plan if m else union, held) for i, (_, m, held) in choices.items()}
            places = self._places(elements, len(items), place, {}, {})
            for index, (_, member, held) in choices.items():
                if node := self._member(member, held, places[index], depth, None, not member):
                    children[index] = node
        except EncodeError as error:
            error._within(index)
            raise
        tags = [choices[index][0] if index in choices else 0 for index in range(len(items))]
        packed = struct.pack(f"<{len(tags)}{union.element.scalar.code}", *tags)
        return packed, _offsets(plan, children, len(items), place)

    def _choice(self, union: UnionPlan, value: Any) -> tuple[int, Slot | None, Any]:
        """The tag, the member unless it is unknown, and what the union holds."""
        held = getattr(value, "value", None) if type(value) is union.cls else None
        if isinstance(held, UnknownMember) and self._unknown_member(held)[0]:
            return held.tag, None, held
        index, held = union.coerce(value)
        return union.slots[index].offset, union.slots[index], held

    def _unknown_member(self, member: UnknownMember) -> tuple[bool, Stored | None]:
        """Whether it may be written here, and its stored value if it has one."""
        if not (found := self._originals and self._originals.find(member)):
            return False, None
        original, origin = found
        return True, original.survey.buffers[origin.base].members.get(origin.position)

    def _member(
        self,
        member: Slot | None,
        held: Any,
        place: OldPlace,
        depth: int,
        changes: Any,
        may_be_empty: bool,
    ) -> Node | None:
        node: Node | None = None
        try:
            if not member:
                node = self._unknown_member(held)[1]
            elif held is not None:
                node = self.node(member.plan, held, place, depth, changes)
            if not (node or may_be_empty):
                raise messages.member_without_value()
        except EncodeError as error:
            error._within(*[member.name] if member else [])
            raise
        return node


def _kind_of(plan: TablePlan) -> Hashable:
    """Equal for tables that can hold the same value. Each field has synthetic tables of its own."""
    return tuple(slot.plan.kind for slot in plan.slots) if plan.type.is_synthetic else plan.type


def _offsets(plan: VectorPlan, children: dict[int, Node], count: int, place: OldPlace) -> Node:
    old: Stored | None = place.old if place.tie >= Tie.SAME_FIELD else None
    if old and count == old.count and children == old.note:
        return old
    alignment = buffer_of(old).alignment(old) if old and old.count else plan.content_alignment
    return Offsets(old=old, children=children, count=count, alignment=max(alignment, OFFSET_SIZE))
