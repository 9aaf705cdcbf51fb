"""Gives every byte of a buffer to exactly one field path, so that the sizes add up."""

from __future__ import annotations

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .. import _layout as layout
from .._codec.decoding import report_on
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from .._runtime.place import Place, prefix_size_of
from .._runtime.region import opened
from .block_store import BlockStore
from .blocks import Block, Branch, Kind
from .survey import Survey

_NOT_ZERO = re.compile(rb"[^\0]")
_MOST_LARGEST = 400


class ByteMap:
    """Verifies a buffer, and accounts for its bytes.

    `on_block` is given each object that a field leads to, with its route, in the order of paths.
    """

    def __init__(self, root: Place, on_block: Callable[[Block], None] = lambda _: None) -> None:
        self.report = report_on(root)
        self.data = memoryview(root.source).cast("B")
        plan: Any = root.plan
        self.root = Branch(plan.type.name)
        self.root.count = 1
        self._on_block = on_block
        self._store = BlockStore()
        self._largest: list[tuple[int, int, Block]] = []
        self._arrivals = itertools.count()
        self._offset_bytes = 0

        prefix = prefix_size_of(root)
        branch = self.root.child("(header)")
        self._store.add(Block(0, prefix + OFFSET_SIZE, Kind.HEADER, branch, head=prefix))
        if custom := self.report.header:
            branch = self.root.child("(custom header)")
            self._store.add(Block(custom.start, custom.stop, Kind.CUSTOM, branch))
        with opened(root) as region:
            Survey(region, self._add).visit(plan, root.position, self.root, None)
        self._charge()
        for branch in self.root.walk():
            branch.size = branch.own.total() + sum(c.size for c in branch.children.values())

    @property
    def blocks(self) -> Iterator[Block]:
        """In the order of their starts, with no byte left out, and without their routes.

        In a sound buffer a few may overlap.
        """
        reached, owner = 0, self.root
        for block in self._with_identifiers():
            if block.start > reached:
                yield self._gap(reached, block.start, owner)
            yield block
            if block.end > reached:
                reached, owner = block.end, block.branch
        if self.report.end > reached:
            yield self._gap(reached, self.report.end, owner)
        if (start := max(self.report.end, reached)) < len(self.data):
            yield Block(start, len(self.data), Kind.TRAILING, self.root.child("(trailing bytes)"))

    def kinds(self) -> list[tuple[Kind, int]]:
        """The bytes of each kind that occurs, largest first."""
        return sum((branch.own for branch in self.root.walk()), Counter[Kind]()).most_common()

    def overhead(self) -> dict[str, int]:
        """The bytes that hold no value and only tie the values together."""
        sizes = dict(self.kinds())
        return {
            "offsets": self._offset_bytes,
            "vtables": sizes.get(Kind.VTABLE, 0),
            "padding": sizes.get(Kind.PADDING, 0),
        }

    def largest(self, count: int) -> list[Block]:
        """The largest strings and vectors, up to `_MOST_LARGEST`."""
        return [block for _, _, block in heapq.nlargest(count, self._largest)]

    def _add(self, block: Block) -> None:
        self._store.add(block)
        if block.kind is Kind.STRING or block.kind is Kind.VECTOR:
            push = heapq.heappush if len(self._largest) < _MOST_LARGEST else heapq.heappushpop
            push(self._largest, (block.end - block.start, -next(self._arrivals), block))
        self._on_block(block)

    def _with_identifiers(self) -> Iterator[Block]:
        """Count the four bytes after a root offset as its identifier, if no object lies there."""
        blocks = iter(self._store)
        block = next(blocks)
        for following in blocks:
            if block.kind is Kind.HEADER:
                end = block.end + IDENTIFIER_SIZE
                if end <= following.start and any(self.data[block.end : end]):
                    block = block._replace(end=end)
            yield block
            block = following
        yield block

    def _gap(self, start: int, end: int, previous: Branch) -> Block:
        if gap_kind(self.data, start, end) is Kind.UNKNOWN:
            return Block(start, end, Kind.UNKNOWN, self.root.child("(unreached bytes)"))
        # Writers fill a buffer from its end, so padding serves to align the object before it.
        return Block(start, end, Kind.PADDING, previous)

    def _charge(self) -> None:
        """Count each block toward its branch. Where two overlap, the first has the bytes."""
        reached = 0

        def charge(branch: Branch, kind: Kind, end: int, is_offset: bool = False) -> None:
            nonlocal reached
            if end > reached:
                branch.own[kind] += end - reached
                if is_offset:
                    self._offset_bytes += end - reached
                reached = end

        for start, end, kind, branch, _, held, head, parts in self.blocks:
            if kind is not Kind.TABLE:
                charge(branch, kind, start + head)
                if kind is Kind.HEADER:
                    charge(branch, kind, start + head + OFFSET_SIZE, is_offset=True)
                has_offsets = isinstance(held, layout.Vector) and not held.element.inline
                charge(branch, kind, end, has_offsets)
                continue
            charge(branch, kind, start + OFFSET_SIZE, is_offset=True)
            for part in parts:
                at = min(start + part.offset, end)
                if at > reached:
                    charge(branch, gap_kind(self.data, reached, at), at)
                own_kind = kind if part.slot else Kind.UNKNOWN
                charge(part.branch, own_kind, min(at + part.size, end), part.is_offset)
                part.branch.count += 1


def gap_kind(data: memoryview, start: int, end: int) -> Kind:
    return Kind.UNKNOWN if _NOT_ZERO.search(data, start, end) else Kind.PADDING
