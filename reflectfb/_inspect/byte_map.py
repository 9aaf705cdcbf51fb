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
from .._walker import Stored, root_object
from .object_sections import object_sections
from .outside import OutsideBytes
from .sections import Branch, Kind, Section, SectionStore

_NOT_ZERO = re.compile(rb"[^\0]")
_MOST_LARGEST = 400
_LISTED_KINDS = (Kind.STRING, Kind.VECTOR, Kind.OUTSIDE)


class ByteMap:
    """Verifies a buffer, and accounts for its bytes.

    `on_section` is given each object that a field leads to, in the order of paths.
    """

    def __init__(self, root: Place, on_section: Callable[[Section], None] = lambda _: None) -> None:
        self.report = report_on(root)
        self.data = memoryview(root.source).cast("B")
        plan: Any = root.plan
        self.root = Branch(plan.type.name)
        self.root.count = 1
        self._store = SectionStore()
        self._largest: list[tuple[int, int, Section]] = []
        self._arrivals = itertools.count()
        self._offset_bytes = 0

        prefix = prefix_size_of(root)
        branch = self.root.child("(header)")
        self._store.add(Section(0, prefix + OFFSET_SIZE, Kind.HEADER, branch, head=prefix))
        if custom := self.report.header:
            branch = self.root.child("(custom header)")
            self._store.add(Section(custom.start, custom.stop, Kind.CUSTOM, branch))
        for section in self._with_outside(object_sections(root_object(root), self.root), root):
            self._add(section)
            on_section(section)
        self._charge()
        for branch in self.root.walk():
            branch.size = branch.own.total() + sum(c.size for c in branch.children.values())

    @property
    def sections(self) -> Iterator[Section]:
        """In the order of their starts, with no byte left out, and without `stored`.

        In a sound buffer a few may overlap.
        """
        reached, owner = 0, self.root
        for section in self._with_identifiers():
            if section.start > reached:
                yield self._gap(reached, section.start, owner)
            yield section
            if section.end > reached:
                reached, owner = section.end, section.branch
        if self.report.end > reached:
            yield self._gap(reached, self.report.end, owner)
        if (start := max(self.report.end, reached)) < len(self.data):
            yield self._trailing(start, len(self.data))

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

    def largest(self, count: int) -> list[Section]:
        """The largest strings, vectors and outside bytes, up to `_MOST_LARGEST`."""
        return [section for _, _, section in heapq.nlargest(count, self._largest)]

    def _add(self, section: Section) -> None:
        self._store.add(section)
        size, largest = section.end - section.start, self._largest
        is_full = len(largest) == _MOST_LARGEST
        if section.kind in _LISTED_KINDS and not (is_full and size <= largest[0][0]):
            push = heapq.heappushpop if is_full else heapq.heappush
            push(largest, (size, -next(self._arrivals), section))

    def _with_outside(self, sections: Iterator[Section], root: Place) -> Iterator[Section]:
        """Follow each table with the outside bytes that it addresses. Shared ones count once."""
        pending, counted = dict(OutsideBytes(root).positions.by_table), set()

        def owned(table: int, owner: Branch, stored: Stored | None) -> Iterator[Section]:
            start, end = (min(at, len(self.data)) for at in pending.pop(table).span)
            if start < end:
                branch = owner.child("(outside bytes)")
                branch.count += 1
                branch.shared += (start, end) in counted
                if (start, end) not in counted:
                    counted.add((start, end))
                    yield Section(start, end, Kind.OUTSIDE, branch, stored)

        for section in sections:
            yield section
            if section.start in pending and section.kind is Kind.TABLE:
                yield from owned(section.start, section.branch, section.stored)
        # The schema lacks these tables.
        for table in list(pending):
            yield from owned(table, self.root, None)

    def _with_identifiers(self) -> Iterator[Section]:
        """Count the four bytes after a root offset as its identifier, if no object lies there."""
        sections = iter(self._store)
        section = next(sections)
        for following in sections:
            if section.kind is Kind.HEADER:
                end = section.end + IDENTIFIER_SIZE
                if end <= following.start and any(self.data[section.end : end]):
                    section = section._replace(end=end)
            yield section
            section = following
        yield section

    def _trailing(self, start: int, end: int) -> Section:
        return Section(start, end, Kind.TRAILING, self.root.child("(trailing bytes)"))

    def _gap(self, start: int, end: int, previous: Branch) -> Section:
        if gap_kind(self.data, start, end) is Kind.UNKNOWN:
            if start >= self.report.end:
                return self._trailing(start, end)
            return Section(start, end, Kind.UNKNOWN, self.root.child("(unreached bytes)"))
        # Writers fill a buffer from its end, so padding serves to align the object before it.
        return Section(start, end, Kind.PADDING, previous)

    def _charge(self) -> None:
        """Count each section toward its branch. Where two overlap, the first has the bytes."""
        reached = 0

        def charge(branch: Branch, kind: Kind, end: int, is_offset: bool = False) -> None:
            nonlocal reached
            if end > reached:
                branch.own[kind] += end - reached
                if is_offset:
                    self._offset_bytes += end - reached
                reached = end

        for start, end, kind, branch, _, held, head, parts in self.sections:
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
