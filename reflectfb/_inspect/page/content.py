"""Chooses what the page holds, so that it stays small whatever the size of the buffer."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..._layout.wire import OFFSET_SIZE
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
    blocks = list(_sample(byte_map, largest))
    needs = [(block.end - block.start) // OFFSET_SIZE for block in blocks]
    most_lines = max(_fair_share(needs, _LINE_BUDGET, _MOST_LINES), _FEWEST_LINES)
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
        "omitted": _count_objects(byte_map.blocks) - _count_objects(blocks),
        "blocks": [_block(block, data, most_lines) for block in blocks],
    }


def _sample(byte_map: ByteMap, largest: list[Block]) -> Iterator[Block]:
    """All blocks, or else the largest and equally many of the first ones at each field path."""
    unreached = (block for block in byte_map.blocks if block.kind is Kind.UNKNOWN)
    starts = defaultdict(list)
    for block in itertools.chain(byte_map.objects, unreached):
        starts[block.branch, block.kind].append(block.start)
    quota = _fair_share([len(group) for group in starts.values()], _MOST_OBJECTS, _MOST_OBJECTS)
    chosen = {start for group in starts.values() for start in group[:quota]}
    chosen.update((0,), (block.start for block in largest))
    is_shown = True
    for block in byte_map.blocks:
        # Padding goes with the block before it.
        if block.kind is not Kind.PADDING:
            is_shown = block.start in chosen or block.kind is Kind.TRAILING
        if is_shown:
            yield block


def _count_objects(blocks: list[Block]) -> int:
    return sum(block.kind is not Kind.PADDING for block in blocks)


def _fair_share(needs: list[int], budget: int, most: int) -> int:
    """The highest cap, from 1 to `most`, under which the needs add up to no more than `budget`."""
    caps = range(2, most + 1)
    return 1 + bisect.bisect(caps, budget, key=lambda cap: sum(min(need, cap) for need in needs))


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
