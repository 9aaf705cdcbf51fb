"""Chooses what the page holds, so that it stays small whatever the size of the buffer."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ..annotations import Line, annotate, caption
from ..blocks import Block, Branch, Kind, path_text
from ..byte_map import ByteMap
from ..wording import printable

_MOST_OBJECTS = 30_000
_LINE_BUDGET = 100_000
_FEWEST_LINES, _MOST_LINES = 8, 1024
_PICTURED_OBJECTS = 400
_STRIP_CELLS = 1000


def page_content(byte_map: ByteMap, data: memoryview) -> dict[str, Any]:
    """Plain data for the page's scripts. Blocks and lines are arrays, as there are many."""
    largest = byte_map.largest(_PICTURED_OBJECTS)
    blocks = list(_sample(byte_map.blocks, {block.start for block in largest}))
    most_lines = min(max(_LINE_BUDGET // len(blocks), _FEWEST_LINES), _MOST_LINES)
    firsts: dict[Branch, int] = {}
    for block in blocks:
        if block.kind not in (Kind.VTABLE, Kind.PADDING):
            firsts.setdefault(block.branch, block.start)
        for part in block.parts:
            if not part.slot or part.slot.field.type.inline or part.slot.is_tag:
                firsts.setdefault(part.branch, block.start + part.offset)
    pictured = defaultdict(list)
    for block in largest:
        pictured[block.branch].append(block)
    return {
        "size": len(data),
        "tree": _tree(byte_map.root, firsts, pictured),
        "kinds": byte_map.kinds(),
        "unknown": [printable(finding) for finding in byte_map.report.unknown],
        "strip": _strip(byte_map.blocks, len(data)),
        "omitted": len(byte_map.blocks) - len(blocks),
        "blocks": [_block(block, data, most_lines) for block in blocks],
    }


def _sample(blocks: list[Block], wanted: set[int]) -> Iterator[Block]:
    """All blocks, or else equally many of the first ones of each kind at each field path."""
    counts = Counter((b.branch, b.kind) for b in blocks if b.kind is not Kind.PADDING)
    quota = bisect.bisect(
        range(1, _MOST_OBJECTS + 1),
        _MOST_OBJECTS,
        key=lambda tried: sum(min(count, tried) for count in counts.values()),
    )
    taken: Counter[tuple[Branch, Kind]] = Counter()
    is_shown = True
    for block in blocks:
        # Padding goes with the block before it.
        if block.kind is not Kind.PADDING:
            group = block.branch, block.kind
            taken[group] += 1
            is_shown = taken[group] <= max(quota, 1) or block.start in wanted
        if is_shown:
            yield block


def _tree(
    branch: Branch, firsts: dict[Branch, int], pictured: dict[Branch, list[Block]]
) -> dict[str, Any]:
    return {
        "name": branch.name,
        "type": branch.type_name,
        "size": branch.size,
        "count": branch.count,
        "shared": branch.shared,
        "first": firsts.get(branch),
        "kind": max(branch.own, key=branch.own.__getitem__, default=Kind.TABLE),
        "children": [_tree(child, firsts, pictured) for child in branch.largest_first()],
        "objects": [
            {"path": path_text(block.route), "size": block.end - block.start, "first": block.start}
            for block in pictured.get(branch, ())
        ],
    }


def _strip(blocks: list[Block], size: int) -> list[Kind]:
    """The kind of block at evenly spaced positions."""
    reached = list(itertools.accumulate((block.end for block in blocks), max))
    positions = (cell * size // _STRIP_CELLS for cell in range(_STRIP_CELLS))
    return [blocks[bisect.bisect(reached, position)].kind for position in positions]


def _block(block: Block, data: memoryview, most_lines: int) -> list[Any]:
    is_record = block.kind in (Kind.TABLE, Kind.VTABLE, Kind.STRUCT)
    lines = itertools.islice(annotate(block, data), _MOST_LINES if is_record else most_lines)
    return [
        block.start,
        block.end,
        block.kind,
        path_text(block.route) if block.type else "",
        printable(caption(block, data)),
        [_line(line, data) for line in lines],
    ]


def _line(line: Line, data: memoryview) -> list[Any]:
    fields = [line.start, data[line.start : line.start + line.size].hex(), *line[2:]]
    while fields[-1] is None:
        fields.pop()
    return fields
