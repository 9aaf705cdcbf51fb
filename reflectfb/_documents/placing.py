"""Decides where each new node goes, so that the old data can stay as it lies.

Offsets point forward, which leaves three places:

- A node *stays* in the bytes of the object that it revises, if it fits them and nothing else
  may lead there.
- It goes to the *back*, after the old data, if all its children are there too.
- Otherwise it goes to the *front*, before the old data, and so do all its ancestors.

A table that cannot stay takes its unknown fields along. If they may be offsets, they must keep
their distance to what they lead to. So the table is *split*: it goes to the front, and its vtable
points at those fields where they lie. A vtable reaches only 64 KiB. From farther away, or from
another buffer, the table *carries* a copy of those fields and of all that they may lead to.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE, WIDE_OFFSET_SIZE
from .._walker import Stored
from . import removal
from .bounds import Bounds
from .nodes import Blob, Member, New, Node, Offsets, Table, content_of, copied, known_ids
from .survey import Buffer
from .tracing import Object, Trace

_FARTHEST_SPLIT = 48 * 1024
"""What a vtable reaches, less some room for the front."""
_LARGEST_COPIED = 256


class Old(NamedTuple):
    """The buffer that a new one is a revision of."""

    buffer: Buffer
    bounds: Bounds
    trace: Trace


class Placing:
    """`too_far` has the tables that could not be split in an earlier attempt.

    With `ignores_doubt`, objects are changed in place even if an unknown field may lead to them.
    """

    def __init__(
        self, root: Node, old: Old | None, too_far: set[New], *, share: bool, ignores_doubt: bool
    ) -> None:
        self.old = old
        self.nodes: list[New] = []
        """Children before their parents, as are `front` and `back`."""
        self.copies: set[Stored] = set()
        """The stored objects that are written again as they are."""
        self.front: list[New] = []
        self.back: list[New] = []
        self.stays: dict[New, Stored] = {}
        self.split: dict[New, Stored] = {}
        self.free: set[Object] = set()
        """What nothing may lead to any more, unless it is in `carried`."""
        self._share = share
        self._listed: dict[Hashable, Node] = {}
        self.root = self._list(root)
        children = list(self._children())
        self.shares_more = len(set(children)) < len(children)
        self.held: list[Object] = [each for each in children if isinstance(each, Stored)]
        """The old objects that new offsets lead to."""
        if old:
            leads = [each for node in self.revisions for each in old.trace.leads.get(node.old, ())]  # type: ignore[arg-type]
            trace = None if ignores_doubt else old.trace
            self.free = removal.unused(old.buffer, self.held + leads, trace)
        self._place(too_far)

    @property
    def revisions(self) -> list[New]:
        """The new tables that revise one in the old buffer."""
        return [node for node in self.nodes if isinstance(node, Table) and self._is_own(node.old)]

    def _is_own(self, stored: Stored | None) -> bool:
        return bool(stored and self.old and stored.region is self.old.buffer)

    def _children(self) -> Iterator[Node]:
        yield self.root
        for node in self.nodes:
            yield from node.children.values()

    def _list(self, node: Node) -> Node:
        """The node to write for `node`. What lies in another buffer is copied."""
        if isinstance(node, Stored) and self.old and node.region is self.old.buffer:
            return node
        if found := self._listed.get(node):
            return found
        given = node
        if isinstance(node, Stored):
            self.copies.add(node)
            node = copied(node)
        if isinstance(node, Table):
            self._keep_small_children_near(node)
        node.children = {key: self._list(child) for key, child in node.children.items()}
        if not node.old and (self._share or (isinstance(node, Blob) and node.is_pooled)):
            storage = [getattr(node, name, None) for name in ("plan", "alignment", "is_far")]
            key: Any = (type(node), *storage, content_of(node))
            if (pooled := self._listed.setdefault(key, node)) is not node:
                return pooled
        self._listed[given] = self._listed[node] = node
        self.nodes.append(node)
        return node

    def _keep_small_children_near(self, table: Table) -> None:
        """A table that gains a field far into the buffer goes to the back, if that copies little.

        In the front it would need all its ancestors there, and those may have to carry much.
        """
        old = table.old
        if not (self.old and old and self._is_own(old) and self._is_far(old)):
            return
        if table.ids() <= old.shape.vtable.offsets.keys():
            return
        buffer, users = self.old.buffer, self.old.trace.users
        children = {k: each for k, each in table.children.items() if isinstance(each, Stored)}
        if all(
            each.kind in ("string", "vector")
            and not (each.note or each in buffer.repeats or each in users)
            and each.end - each.start <= _LARGEST_COPIED
            for each in children.values()
        ):
            self.copies.update(children.values())
            table.children |= {key: copied(each) for key, each in children.items()}
            for child in table.children.values():
                if isinstance(child, Blob):
                    child.old = None

    def _is_far(self, table: Stored) -> bool:
        assert self.old
        last = table.position + max(table.shape.unknown.values(), default=0)
        return last - self.old.bounds.start > _FARTHEST_SPLIT

    @property
    def has_near_back(self) -> bool:
        """Whether 32-bit offsets reach past the old data. Wide offsets may have filled it."""
        if not self.old or self.old.bounds.end < LARGEST_OFFSET // 2:
            return True
        return bool(self.old.buffer.root.plan.prefix_size < WIDE_OFFSET_SIZE)

    def _place(self, too_far: set[New]) -> None:
        where: dict[Node, float] = {}
        taken: set[Stored] = set()
        has_near_back = self.has_near_back
        for node in self.nodes:
            old = node.old if self._is_own(node.old) else None
            targets = {
                key: child.position if isinstance(child, Stored) else where[child]
                for key, child in node.children.items()
            }
            if old and old not in taken and self._fits(node, old, targets):
                taken.add(old)
                self.stays[node], where[node] = old, old.position
                continue
            may_be_offsets = self.old and isinstance(node, Table) and old in self.old.trace.leads
            if old and may_be_offsets and node not in too_far and not self._is_far(old):
                self.split[node] = old
            is_reached = has_near_back or (isinstance(node, Blob) and node.is_far)
            leads_back = min(targets.values(), default=math.inf) < math.inf
            if node in self.split or leads_back or not is_reached:
                self.front.append(node)
                where[node] = -math.inf
            else:
                self.back.append(node)
                where[node] = math.inf

    def _fits(self, node: New, old: Stored, targets: dict[int, float]) -> bool:
        assert self.old
        if old not in self.free or self.old.buffer.overlapping.get(old) or isinstance(node, Member):
            return False
        if isinstance(node, Table):
            offsets = old.shape.vtable.offsets
            if not node.ids() <= known_ids(old):
                return False
            return all(target > old.position + offsets[key] for key, target in targets.items())
        if isinstance(node, Offsets):
            end = old.start + OFFSET_SIZE * node.count
            return end <= old.end and min(targets.values(), default=end) >= end
        assert isinstance(node, Blob)
        size = old.end - old.position
        if self.old.buffer.is_guess:
            return False
        # A file that ignores its own `force_align` is not realigned.
        is_aligned = not (old.start - self.old.buffer.base) % node.alignment
        return node.size == size or (node.size < size and is_aligned)
