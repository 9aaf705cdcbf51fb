"""Finds the nodes of a buffer that has passed verification."""

from __future__ import annotations

import struct
from collections.abc import Hashable
from typing import Any

from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, VTABLE_HEADER_SIZE
from .._runtime import messages
from .._runtime.compiling import per_plan
from .._runtime.plans import NestedPlan, Plan, Slot, TablePlan, UnionPlan, VectorPlan
from .._runtime.region import read_i32, read_u16, read_u32, read_u64
from .._runtime.unknown_fields import find_header, is_padding
from .nodes import Blob, Entry, Nested, Node, Offsets, Opaque, StoredMap, Table, slots_by_entry
from .source import Source, Span, UnknownField, alignment_of, alignment_to_keep
from .tracing import data_end, data_start


def scan(plan: TablePlan, source: Source) -> Table:
    """The root node. This also fills in `source`, whose `end` is then that of the known objects."""
    scanner = _Scanner(source)
    source.root = scanner.follow(source.prefix_size)
    root = scanner.table(plan, source.root)
    start = min(source.spans)[0]
    end = max(scanner.last_table_end, *(end for _, end in source.spans))
    source.end = min(end, source.limit)
    identifier_start = source.prefix_size + OFFSET_SIZE
    header_start = identifier_start + IDENTIFIER_SIZE
    source.spans.append((0, identifier_start))
    header = find_header(source.data, source.prefix_size, start)
    if header and root.has_unknown:
        start = data_start(source, start)
        header = find_header(source.data, source.prefix_size, start)
    source.header = bytes(source.data[header.start : header.stop])
    identifier = bytes(source.data[identifier_start:header_start])
    # A damaged table may take the identifier's bytes for a part of its vtable.
    if identifier == plan.identifier or (start >= header_start and (header or any(identifier))):
        source.identifier = identifier
    return root


@per_plan
def storage_key(plan: Plan) -> Hashable:
    """Equal for two plans if the same bytes mean the same under both."""
    stored = plan.stored
    if isinstance(stored, VectorPlan | NestedPlan):
        return stored.kind, stored.count_size, stored.element.stored.type
    return stored.type


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.last_table_end = 0
        self._source = source
        self._data = source.data
        self._nodes: dict[Hashable, Any] = {}
        self._stored_maps: dict[tuple[TablePlan, int], StoredMap] = {}

    def follow(self, position: int, far: bool = False) -> int:
        offset: int = (read_u64 if far else read_u32)(self._data, position)[0]
        return position + offset

    def node(self, plan: Plan, position: int) -> Node:
        if isinstance(plan, TablePlan):
            return self.table(plan, position)
        if plan.is_struct:
            return self._blob(position, 0, plan.size, plan.alignment)
        count_size = plan.count_size
        count = int.from_bytes(self._data[position : position + count_size], "little")
        if isinstance(plan, NestedPlan):
            return self._nested(plan, position, count)
        if not isinstance(plan, VectorPlan):
            return self._blob(position, count_size, count + 1, count_size)
        if not plan.element.inline:
            return self._offsets(plan, position, count)
        size = count * plan.element.size
        return self._blob(position, count_size, size, _kept(position + count_size, size, plan))

    def table(self, plan: TablePlan, position: int) -> Table:
        table: Table | None = self._seen((position, plan))
        if table:
            return table
        data, source = self._data, self._source
        vtable = position - read_i32(data, position)[0]
        stored_map = self._stored_maps.get((plan, vtable)) or self._stored_map(plan, vtable)
        entries: dict[int, Entry] = {}
        has_unknown = bool(stored_map.unknown)
        for slot in stored_map.known:
            at = position + stored_map.offsets[slot.offset]
            if slot.plan.inline:
                entries[slot.offset] = bytes(data[at : at + slot.plan.size])
                continue
            if slot.is_union:
                child = self._union_field(slot, entries.get(slot.offset - 2), at)
            else:
                child = self.node(slot.plan.stored, self.follow(at, slot.plan.far))
            if child:
                entries[slot.offset] = child
                has_unknown |= child.has_unknown
            elif slot.required:
                # Verification does not follow an unknown member, but a save has to keep it.
                raise messages.bad_offset(source.base + at, self.follow(at) - at)
        table = Table(
            source=source,
            position=position,
            plan=plan,
            entries=entries,
            stored_map=stored_map,
            has_unknown=has_unknown,
            unknown=self._unknown_fields(stored_map, position) if stored_map.unknown else (),
        )
        source.spans += [(position + start, position + end) for start, end in stored_map.spans]
        self.last_table_end = max(self.last_table_end, position + stored_map.stated_size)
        self._keep((position, plan), table)
        return table

    def _unknown_fields(self, stored_map: StoredMap, table: int) -> tuple[UnknownField, ...]:
        self._source.charge(len(stored_map.unknown), table)
        fields: list[UnknownField] = []
        for entry in stored_map.unknown:
            position = table + stored_map.offsets[entry]
            if position >= self._source.limit:
                raise messages.outside("unknown field", self._source.base + position)
            follows = fields and fields[-1].entry == entry - 2
            fields.append(UnknownField(entry, position, fields[-1].position if follows else 0))
        self._source.unknown_fields += fields
        return tuple(fields)

    def _stored_map(self, plan: TablePlan, position: int) -> StoredMap:
        size = max(read_u16(self._data, position)[0], 2)
        numbers = struct.unpack_from(f"<{size // 2}H", self._data, position)
        entries = range(VTABLE_HEADER_SIZE, size, 2)
        offsets = {entry: numbers[entry // 2] for entry in entries if numbers[entry // 2]}
        slots = slots_by_entry(plan)
        known = [slots[entry] for entry in offsets if entry in slots]
        unknown = [entry for entry in offsets if entry not in slots]
        fields = [(offsets[slot.offset], offsets[slot.offset] + slot.plan.size) for slot in known]
        spans = _joined([(0, OFFSET_SIZE), *fields], [offsets[entry] for entry in unknown])
        vtable = self._nodes.get(position)
        if not vtable:
            vtable = self._nodes[position] = Blob(
                source=self._source, position=position, size=size, count_size=0, alignment=2
            )
            self._source.spans.append((position, position + size))
            self._source.vtables.add(position)
        stated_size = numbers[1] if size >= VTABLE_HEADER_SIZE else 0
        stored_map = StoredMap(vtable, offsets, known, unknown, spans, stated_size)
        self._stored_maps[plan, position] = stored_map
        return stored_map

    def _blob(self, position: int, count_size: int, size: int, alignment: int) -> Node:
        key = (position, count_size, size)
        blob: Blob = self._seen(key) or self._keep(
            key,
            Blob(
                source=self._source,
                position=position,
                size=count_size + size,
                count_size=count_size,
                alignment=alignment,
            ),
        )
        # Structs of two types may share their bytes.
        blob.alignment = max(blob.alignment, alignment)
        return blob

    def _nested(self, plan: NestedPlan, position: int, size: int) -> Node:
        key, outer = (position, storage_key(plan)), self._source
        nested: Nested | None = self._seen(key)
        if not nested:
            start = position + plan.count_size
            inner = Source(outer.file, outer.base + start, size, outer.options, outer.allowance)
            root = scan(plan.element, inner)
            inner.end = size if is_padding(inner.data, inner.end, size) else data_end(inner)
            nested = Nested(
                source=outer,
                position=position,
                size=plan.count_size + size,
                count_size=plan.count_size,
                alignment=_kept(start, size, plan),
                inner=inner,
                root=root,
                has_unknown=root.has_unknown,
            )
            self._keep(key, nested)
        return nested

    def _offsets(self, plan: VectorPlan, position: int, count: int, tags: Any = None) -> Node:
        key = (position, storage_key(plan), tags)
        offsets: Offsets | None = self._seen(key)
        if not offsets:
            element = plan.element.stored
            places = range(
                position + OFFSET_SIZE, position + OFFSET_SIZE * (count + 1), OFFSET_SIZE
            )
            children: list[Node | None]
            if isinstance(element, UnionPlan):
                pairs = zip(stored_tags(element, tags), places, strict=True)
                children = [self._member(element, tag, at) for tag, at in pairs]
            else:
                children = [self.node(element, self.follow(at)) for at in places]
            offsets = Offsets(
                source=self._source,
                position=position,
                children=children,
                alignment=alignment_of(places.start, max(plan.content_alignment, OFFSET_SIZE)),
                has_unknown=any(child and child.has_unknown for child in children),
            )
            self._keep(key, offsets)
        return offsets

    def _union_field(self, slot: Slot, tags: Entry | None, position: int) -> Node | None:
        plan: Any = slot.plan.stored
        if isinstance(plan, UnionPlan):
            return self._member(plan, stored_tags(plan, tags)[0], position) if tags else None
        target = self.follow(position)
        return self._offsets(plan, target, read_u32(self._data, target)[0], tags)

    def _member(self, union: UnionPlan, tag: int, position: int) -> Node | None:
        target = self.follow(position)
        if member := union.by_tag.get(tag):
            return self.node(member.plan.stored, target)
        if not tag or not position < target < self._source.limit:
            return None
        key = (target, Opaque)
        opaque: Opaque | None = self._seen(key)
        if not opaque:
            opaque = Opaque(source=self._source, position=target, has_unknown=True)
            self._source.unknown_members.append(target)
            self._keep(key, opaque)
        return opaque

    def _seen(self, key: Hashable) -> Any:
        if node := self._nodes.get(key):
            node.is_shared = True
        return node

    def _keep(self, key: Hashable, node: Node) -> Any:
        self._nodes[key] = node
        self._source.objects.add(node.position)
        if isinstance(node, Blob | Offsets):
            self._source.spans.append((node.position, node.position + node.size))
        return node


def stored_tags(union: UnionPlan, entry: Entry | None) -> list[int]:
    """The numbers in a stored tag field, or in a stored vector of tags."""
    data: Any = entry.stored_bytes(OFFSET_SIZE) if isinstance(entry, Blob) else entry or b""
    return [tag for (tag,) in union.element.scalar.packer.iter_unpack(data)]


def _kept(start: int, size: int, plan: Plan) -> int:
    """The alignment that a stored vector's elements keep when they move."""
    most = max(alignment_to_keep(size), plan.content_alignment) if size else plan.count_size
    return alignment_of(start, most)


def _joined(known: list[Span], unknown: list[int]) -> list[Span]:
    """A table's spans. Known fields become one span if only padding can lie between them."""
    spans: list[Span] = []
    may_join = False
    fields = [(*span, True) for span in known] + [(start, start + 1, False) for start in unknown]
    for start, end, is_known in sorted(fields):
        if may_join and is_known and 0 <= start - spans[-1][1] < OFFSET_SIZE:
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
        may_join = is_known
    return spans
