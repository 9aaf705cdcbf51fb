"""Gives every byte of a buffer to exactly one field path, so that the sizes add up."""

from __future__ import annotations

import heapq
import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._codec import Report
from .._codec.calls import report_on
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from .._runtime.place import WHOLE_BUFFER, Place
from .._runtime.region import opened
from .blocks import Block, Branch, Kind
from .survey import OnProgress, Survey

_NOT_ZERO = re.compile(rb"[^\0]")


class ByteMap(NamedTuple):
    root: Branch
    blocks: list[Block]
    """In the order of their starts, with no byte left out. Sound buffers may overlap a few."""
    objects: list[Block]
    """The blocks that fields lead to, in the order of their paths."""
    report: Report

    def kinds(self) -> list[tuple[Kind, int]]:
        """The bytes of each kind that occurs, largest first."""
        return sum((branch.own for branch in self.root.walk()), Counter[Kind]()).most_common()

    def largest(self, count: int) -> list[Block]:
        """The largest strings and vectors."""
        candidates = (block for block in self.objects if block.kind in (Kind.STRING, Kind.VECTOR))
        return heapq.nlargest(count, candidates, key=lambda block: block.end - block.start)


def map_buffer(root: Place, on_progress: OnProgress = lambda _: None) -> ByteMap:
    """Verify a buffer, and account for its bytes."""
    report = report_on(root)
    plan: Any = root.plan
    tree = Branch(plan.type.name)
    tree.count = 1
    prefix = 0 if root.end == WHOLE_BUFFER else plan.type.prefix_size
    header = Block(0, prefix + OFFSET_SIZE, Kind.HEADER, tree.child("(header)"), head=prefix)
    with opened(root) as region:
        survey = Survey(region, on_progress)
        survey.visit(plan, root.position, tree, None)
        found = [header, *survey.blocks]
        found.sort(key=operator.attrgetter("start"))
        _take_identifiers(found, region.data)
        blocks = list(_with_gaps(found, region.data, report.end, tree))
        _charge(blocks, region.data)
    for branch in tree.walk():
        branch.size = branch.own.total() + sum(child.size for child in branch.children.values())
    return ByteMap(tree, blocks, survey.blocks, report)


def _take_identifiers(found: list[Block], data: memoryview) -> None:
    """Count the four bytes after a root offset as its identifier, unless an object lies there."""
    for index, (block, following) in enumerate(itertools.pairwise(found)):
        end = block.end + IDENTIFIER_SIZE
        if block.kind is Kind.HEADER and end <= following.start and any(data[block.end : end]):
            found[index] = block._replace(end=end)


def _with_gaps(found: list[Block], data: memoryview, end: int, tree: Branch) -> Iterator[Block]:
    reached, previous = 0, found[0]
    for block in found:
        if block.start > reached:
            yield _gap(data, reached, block.start, previous, tree)
        yield block
        if block.end > reached:
            reached, previous = block.end, block
    if end > reached:
        yield _gap(data, reached, end, previous, tree)
    if (start := max(end, reached)) < len(data):
        yield Block(start, len(data), Kind.TRAILING, tree.child("(trailing bytes)"))


def _gap(data: memoryview, start: int, end: int, previous: Block, tree: Branch) -> Block:
    if gap_kind(data, start, end) is Kind.UNKNOWN:
        return Block(start, end, Kind.UNKNOWN, tree.child("(unreached bytes)"))
    # Writers fill a buffer from its end, so padding serves to align the object before it.
    return Block(start, end, Kind.PADDING, previous.branch, previous.route)


def gap_kind(data: memoryview, start: int, end: int) -> Kind:
    return Kind.UNKNOWN if _NOT_ZERO.search(data, start, end) else Kind.PADDING


def _charge(blocks: list[Block], data: memoryview) -> None:
    """Count each block toward its branch. Where two overlap, the first has the bytes."""
    reached = 0

    def charge(branch: Branch, kind: Kind, end: int) -> None:
        nonlocal reached
        if end > reached:
            branch.own[kind] += end - reached
            reached = end

    for block in blocks:
        if block.kind is not Kind.TABLE:
            charge(block.branch, block.kind, block.end)
            continue
        charge(block.branch, Kind.TABLE, block.start + OFFSET_SIZE)
        for part in block.parts:
            start = min(block.start + part.offset, block.end)
            if start > reached:
                charge(block.branch, gap_kind(data, reached, start), start)
            kind = Kind.TABLE if part.slot else Kind.UNKNOWN
            charge(part.branch, kind, min(start + part.size, block.end))
            part.branch.count += 1
