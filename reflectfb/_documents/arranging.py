"""Puts the nodes of a buffer in the order in which they are written.

Nodes keep their old order where they can, which keeps their padding and their alignment as it was.
A node is *pinned* if it has an unknown field or member that may lead somewhere. All that such
nodes lead to stays in one block, and each other node goes one of three ways:

- A *resident* lay within the block, and still fits there.
- A node that leads to a resident goes before the block, as offsets only point forward.
- Any other node may go on either side.

A pinned table that cannot be a resident gets a new start before the block, with a vtable that
points at its unknown fields within the block. A vtable reaches 64 KiB. Beyond that, or in another
buffer than its own, the table gets a block to itself, which repeats what it needs of the old bytes.
"""

from __future__ import annotations

import math

import attrs

from .blocks import Block, unknown_targets
from .nodes import Blob, Node, Offsets, Opaque, Table, slots_by_entry
from .patching import has_own_bytes
from .placements import old_placement
from .source import Source


@attrs.define
class Arrangement:
    order: list[tuple[float, Node | Block]] = attrs.Factory(list)
    """Everything but the residents, each after the old position that it is sorted by."""
    block: Block | None = None
    residents: set[Node] = attrs.Factory(set)
    homes: dict[Node, Block] = attrs.Factory(dict)
    """The block that holds the unknown parts of each pinned node."""


def arrange(nodes: list[Node], source: Source | None, apart: dict[Node, Block]) -> Arrangement:
    """`nodes` has parents first. The pinned nodes in `apart` have blocks to themselves."""
    result = Arrangement(homes=dict(apart))
    pinned = [node for node in nodes if node not in apart and unknown_targets(node)]
    in_front: set[Node] = set()
    start = end = math.inf
    if pinned and source:
        block = result.block = Block.around(pinned, source)
        result.homes |= dict.fromkeys(pinned, block)
        result.residents, in_front = _divide(nodes, set(pinned), _candidates(nodes, result, block))
        for node in result.residents:
            old_start, old_end = _old_span(node)
            block.start, block.end = min(block.start, old_start), max(block.end, old_end)
            if isinstance(node, Blob | Offsets):
                block.alignment = max(block.alignment, node.alignment)
        start, end = block.start, block.end
        result.order.append((start, block))

    earliest: dict[Node, float] = {}
    for node in nodes:
        old = node.stored
        wanted = old.position if old and old.source is source else 0
        key = max(earliest.pop(node, 0), wanted)
        if node in in_front:
            key = min(key, start - 0.5)
        elif start - 1 < key < end:
            key = end
        if node in result.residents:
            key = start
        elif isinstance(node, Opaque):
            result.order.append((key, apart[node]))
        else:
            result.order += [(key, node), (key, apart[node])] if node in apart else [(key, node)]
        for link, child in node.links():
            is_far = isinstance(node, Table) and slots_by_entry(node.plan)[link].plan.far
            # What 64-bit offsets lead to goes last, so that it takes nothing from the 2 GiB.
            earliest[child] = math.inf if is_far else max(earliest.get(child, 0), key)
    return result


def _candidates(nodes: list[Node], arrangement: Arrangement, block: Block) -> set[Node]:
    """The nodes that fit their old bytes in the block. Of two revisions of a node, one does."""
    chosen: dict[Node, Node] = {}
    for node in nodes:
        old, home = node.stored, arrangement.homes.get(node)
        if not old or old.source is not block.source or home not in (None, block):
            continue
        is_within = home or block.start <= old.position < block.end
        may_take = node is old or not (old in chosen or old.position in block.reached)
        if is_within and may_take and _fits(node, old):
            chosen[old] = node
    return set(chosen.values())


def _fits(node: Node, old: Node) -> bool:
    match node, old:
        case Table(), Table():
            return old_placement(node) is not None
        case Blob(), Blob():
            return node.size == old.size and node.alignment <= old.alignment and has_own_bytes(old)
        case Offsets(), Offsets():
            return node.size == old.size and has_own_bytes(old)
    return isinstance(node, Opaque)


def _divide(
    nodes: list[Node], pinned: set[Node], candidates: set[Node]
) -> tuple[set[Node], set[Node]]:
    """The residents, and the nodes that must go before the block."""
    residents: set[Node] = set()
    in_front: set[Node] = set()
    for node in reversed(nodes):
        children = [child for _, child in node.links()]
        inside = [
            child.stored.position for child in children if child in residents and child.stored
        ]
        is_held_back = not in_front.isdisjoint(children)
        may_stay = node in candidates and not is_held_back
        if may_stay and min(inside, default=math.inf) >= _old_span(node)[1]:
            residents.add(node)
        elif inside or is_held_back or node in pinned:
            in_front.add(node)
    return residents, in_front


def _old_span(node: Node) -> tuple[int, int]:
    """The bytes that a candidate would take."""
    old = node.stored
    assert old
    placement = old_placement(node) if isinstance(node, Table) else None
    size = placement.size if placement else node.size if isinstance(node, Blob | Offsets) else 1
    return old.position, old.position + size
