"""Old bytes that keep their distances, because unknown offsets among them cannot be corrected."""

from __future__ import annotations

import attrs

from .._layout.wire import LARGEST_TABLE
from .image import Image, Piece
from .nodes import Node, Opaque, Table
from .source import Source, Span, UnknownField, alignment_of, alignment_to_keep
from .tracing import Target, tracer


@attrs.define(eq=False)
class Block:
    """Some unknown fields and members, and all that they may lead to. The rest of it is zeros."""

    source: Source
    kept: list[Span]
    reached: set[int]
    """Where the objects start that unknown offsets may lead to. Those must not change."""
    start: int
    end: int
    alignment: int
    """The block may move by any multiple of this."""

    @classmethod
    def around(cls, nodes: list[Node], source: Source) -> Block:
        trace = tracer(source)
        reach = trace.reach(target for node in nodes for target in unknown_targets(node))
        spans = [trace.to_keep(extent) for extent in reach.extents]
        alignments = [alignment_of(start, alignment_to_keep(end - start)) for start, end in spans]
        alignment = max([alignment_to_keep(0), *alignments])
        for table in nodes:
            if isinstance(table, Table) and (old := table.stored):
                spans += [unknown_span(old, field) for field in old.unknown]
        kept = merged(spans)
        return cls(source, kept, reach.objects, kept[0][0], kept[-1][1], alignment)

    @property
    def size(self) -> int:
        return self.end - self.start

    def image(self, residents: list[Piece]) -> Image:
        """`residents` are the known objects that lie in the block, counted from its start."""
        data = self.source.data
        kept = [(start - self.start, data[start:end]) for start, end in self.kept]
        return Image(self.size, kept).patched(residents)


def unknown_targets(node: Node) -> list[Target]:
    """Where the unknown parts of a node may lead. Without any, the node can be written anywhere."""
    if isinstance(node, Opaque):
        return [Target(node.position, may_be_struct=True)]
    old = node.stored
    if isinstance(old, Table) and old.unknown and old.source:
        return tracer(old.source).targets(old.unknown)
    return []


def unknown_span(table: Table, field: UnknownField) -> Span:
    """The bytes of an unknown field, and any padding after it."""
    assert table.source
    assert table.stored_map
    stated_end = table.position + table.stored_map.stated_size
    end = stated_end if stated_end > field.position else table.position + LARGEST_TABLE
    return field.position, max(min(end, table.source.room(field.position)), field.position + 1)


def merged(spans: list[Span]) -> list[Span]:
    """The same bytes, as sorted spans that do not touch."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result
