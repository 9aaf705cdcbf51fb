"""Gives each node a position, and writes the nodes there."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import NamedTuple

from .._errors import EncodeError
from .._layout.wire import (
    LARGEST_OFFSET,
    LARGEST_TABLE,
    OFFSET_SIZE,
    VTABLE_HEADER_SIZE,
)
from .._runtime import messages
from .arranging import Arrangement, arrange
from .blocks import Block, merged, unknown_span, unknown_targets
from .image import Piece
from .nodes import Blob, Node, Offsets, Opaque, Table, parents_first, slots_by_entry, steps_to
from .placements import Placement, new_placement, old_placement, vtable_bytes
from .source import Source
from .tracing import tracer

_LEAST_REPEATED, _MOST_REPEATED = 2**20, 2**26
"""Blocks for single nodes may add as many bytes as the buffer has, within these bounds."""


class Data(NamedTuple):
    pieces: list[Piece]
    root: int
    end: int
    alignment: int


def write(root: Table, source: Source | None, start: int, pad: Callable[[int], int]) -> Data:
    """Write the nodes from `start` on. `pad` says where data should end that could end sooner."""
    nodes = parents_first(root)
    apart: dict[Node, Block] = {}
    allowed = min(max(source.end if source else 0, _LEAST_REPEATED), _MOST_REPEATED)
    strays = [node for node in nodes if node.stored and node.stored.source is not source]
    if lost := next(filter(_points_into_its_file, strays), None):
        raise EncodeError(
            "this table stores a position in the file that it came from; "
            "put a new table here that holds the data itself"
        )._within(*steps_to(root, lost))
    strays = [node for node in strays if unknown_targets(node)]
    while True:
        for node in strays:
            assert node.stored
            assert node.stored.source
            if node in apart:
                raise _refusal(root, node)
            apart[node] = Block.around([node], node.stored.source)
            if (allowed := allowed - apart[node].size) < 0:
                raise _refusal(root, node)
        layout = _Layout(nodes, arrange(nodes, source, apart), source, start, pad)
        if not (strays := layout.out_of_reach()):
            return Data(layout.pieces(root), layout.positions[root], layout.end, layout.alignment)


def _points_into_its_file(node: Node) -> bool:
    """Whether a table still has a position as it was read, such as that of outside weights."""
    old = node.stored
    if not (isinstance(node, Table) and isinstance(old, Table)):
        return False
    return any(node.entries.get(entry) == old.entries.get(entry) for entry in old.file_positions())


def _refusal(root: Table, node: Node) -> EncodeError:
    old, what = node.stored, "this union member is not in the schema, and"
    if isinstance(old, Table) and old.source:
        field = next(field for field in old.unknown if tracer(old.source).targets([field]))
        field_id = (field.entry - VTABLE_HEADER_SIZE) // 2
        what = f"the field of {old.plan.type.name} with id {field_id} is not in the schema, and"
    reason = (
        f"{what} may be an offset to bytes that are too far away for this edit to keep; "
        "use a schema that has it, or put a new table here that has only the known fields"
    )
    return EncodeError(reason)._within(*steps_to(root, node))


class _Layout:
    def __init__(
        self,
        nodes: list[Node],
        arrangement: Arrangement,
        source: Source | None,
        start: int,
        pad: Callable[[int], int],
    ) -> None:
        self._nodes = nodes
        self._arrangement = arrangement
        self._placements: dict[Table, Placement] = {}
        self._vtables: dict[Table, Blob] = {}
        self._split: list[Table] = []
        """The tables whose unknown fields lie in a block, apart from their known ones."""
        self.positions: dict[Node | Block, int] = {}
        self.alignment = OFFSET_SIZE
        # The sort is stable, so a vtable comes before the table whose key it has.
        order = sorted([*self._plan_tables(source), *arrangement.order], key=operator.itemgetter(0))
        items = [item for _, item in order]
        if isinstance(items[-1], Block):
            # With a known object last, whoever opens this need not guess where the data ends.
            items.remove(vtable := next(iter(self._vtables.values())))
            items.append(vtable)
        end = start
        for item in items:
            size, alignment, skew = self._measure(item)
            self.positions[item] = position = end + -(end + skew) % alignment
            self.alignment = max(self.alignment, alignment)
            end = position + size
        self.end = pad(end)
        # Padding after the last object would be taken for a part of the tail, so it goes before.
        self.positions[item] += (self.end - end) // alignment * alignment
        for node, block in arrangement.homes.items():
            if isinstance(node, Opaque):
                self.positions[node] = node.position + self._shift(block)
        for node in arrangement.residents:
            assert node.stored
            assert arrangement.block
            self.positions[node] = node.stored.position + self._shift(arrangement.block)

    def out_of_reach(self) -> list[Node]:
        """The tables whose vtables cannot point at their unknown fields."""
        return [table for table in self._split if self._split_placement(table).size > LARGEST_TABLE]

    def pieces(self, root: Table) -> list[Piece]:
        for table in self._split:
            placement = self._split_placement(table)
            self._vtables[table].pieces = [(0, vtable_bytes(placement.offsets, placement.size))]
        main, residents = self._arrangement.block, self._arrangement.residents
        outside: list[Piece] = []
        inside: list[Piece] = []
        for item, position in self.positions.items():
            if isinstance(item, Block | Opaque):
                continue
            try:
                content = self._content(item, position)
            except EncodeError as error:
                raise error._within(*steps_to(root, item)) from None
            if main and item in residents:
                inside += [(position - self.positions[main] + at, data) for at, data in content]
            else:
                outside += [(position + at, data) for at, data in content]
        for item, position in self.positions.items():
            if isinstance(item, Block):
                outside += item.image(inside if item is main else []).moved(position)
        return outside

    def _plan_tables(self, source: Source | None) -> list[tuple[float, Node | Block]]:
        """Choose each table's placement. Gives the vtables, with the keys to sort them by."""
        arrangement, block = self._arrangement, self._arrangement.block
        keys = {item: key for key, item in arrangement.order}
        shared: dict[bytes, Blob] = {}
        order: list[tuple[float, Node | Block]] = []
        for table in self._nodes:
            if not isinstance(table, Table):
                continue
            old = table.stored
            is_split = table in arrangement.homes and table not in arrangement.residents
            placement = None if is_split else old_placement(table)
            placement = self._placements[table] = placement or new_placement(
                table, with_unknown=not is_split
            )
            offsets = placement.offsets
            if is_split and old:
                self._split.append(table)
                offsets = offsets | {field.entry: 0 for field in old.unknown}
            content = vtable_bytes(offsets, placement.size)
            vtable = None if is_split else shared.get(content)
            if not vtable:
                vtable = Blob(size=len(content), count_size=0, alignment=2, pieces=[(0, content)])
                key = keys.get(table, block.end if block else 0)
                if old and old.stored_map and old.source is source and not is_split:
                    key = old.stored_map.vtable.position
                    key = block.end if block and block.start <= key < block.end else key
                order.append((key, vtable))
                if not is_split:
                    shared[content] = vtable
            self._vtables[table] = vtable
        return order

    def _measure(self, item: Node | Block) -> tuple[int, int, int]:
        """Its size, its alignment, and how far before an aligned position it starts."""
        match item:
            case Table():
                placement = self._placements[item]
                return placement.size, placement.alignment, placement.skew
            case Blob():
                return item.size, item.alignment, item.count_size
            case Offsets():
                return item.size, item.alignment, OFFSET_SIZE
        assert isinstance(item, Block)
        return item.size, item.alignment, -item.start

    def _shift(self, block: Block) -> int:
        return self.positions[block] - block.start

    def _split_placement(self, table: Table) -> Placement:
        old, placement = table.stored, self._placements[table]
        assert old
        shift = self._shift(self._arrangement.homes[table]) - self.positions[table]
        offsets = placement.offsets | {field.entry: field.position + shift for field in old.unknown}
        size = max(unknown_span(old, field)[1] for field in old.unknown) + shift
        return placement._replace(offsets=offsets, size=size)

    def _content(self, node: Node, position: int) -> list[Piece]:
        if isinstance(node, Blob):
            return node.content()
        if isinstance(node, Offsets):
            numbers = [len(node.children)] + [0] * len(node.children)
            for index, child in node.links():
                numbers[1 + index] = self._near(position + OFFSET_SIZE * (1 + index), child)
            return [(0, struct.pack(f"<{len(numbers)}I", *numbers))]
        assert isinstance(node, Table)
        placement, slots = self._placements[node], slots_by_entry(node.plan)
        body = bytearray(placement.size)
        if abs(to_vtable := position - self.positions[self._vtables[node]]) > LARGEST_OFFSET:
            raise messages.buffer_too_large()
        struct.pack_into("<i", body, 0, to_vtable)
        for at, data in placement.unknown:
            body[at : at + len(data)] = data
        for entry, held in node.entries.items():
            at = placement.offsets[entry]
            if isinstance(held, bytes):
                body[at : at + len(held)] = held
            elif slots[entry].plan.far:
                struct.pack_into("<Q", body, at, self.positions[held] - position - at)
            else:
                struct.pack_into("<I", body, at, self._near(position + at, held))
        if node in self._arrangement.residents and node.stored and node.stored.stored_map:
            # Unknown objects may lie between the fields of a table that an earlier save split.
            unknown = [(at, at + len(data)) for at, data in placement.unknown]
            spans = merged([*node.stored.stored_map.spans, *unknown])
            return [(start, body[start:end]) for start, end in spans]
        return [(0, body)]

    def _near(self, position: int, child: Node) -> int:
        """The 32-bit offset from `position` to `child`."""
        target = self.positions[child]
        if target + (child.size if isinstance(child, Blob) else 0) >= LARGEST_OFFSET:
            raise messages.buffer_too_large()
        return target - position
