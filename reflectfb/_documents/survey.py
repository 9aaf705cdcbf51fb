"""The graph of a source's known objects, which an edit is compared with and laid out around.

Its nodes are the walker's `Stored` objects, one for each object however many offsets lead to it.
A node's `note` holds its children, by field id or by index, and its `region` is a `Buffer`.
"""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

from .. import _layout as layout
from .._layout.wire import ALWAYS_KEPT_ALIGNMENT, OFFSET_SIZE, VECTOR_ALIGNMENTS
from .._paths import Step
from .._runtime import messages
from .._runtime.place import Place
from .._runtime.region import Region, read_u16, read_u32
from .._walker import Shape, Stored, root_object
from .spans import Span, Spans, kept_alignment

LARGEST_SCALAR = 8
_NO_CHILDREN: dict[int, Stored] = {}


class Outline(NamedTuple):
    """The bytes that the tables of one shape surely take, counted from a table's start."""

    known: list[Span]
    unknown: dict[int, Span]
    """By field id. A field goes up to the next one, or has only its first byte if it is open."""
    open: dict[int, int | None]
    """The unknown fields whose ends nothing shows, each with where the next field starts.

    That is the last field, and any that is far from the next: other objects may lie between them.
    """


class Buffer(Region):
    """The whole source or a buffer nested in it, with the objects that lie directly in it."""

    def __init__(self, root: Stored, outermost: layout.Table) -> None:
        found = root.region
        super().__init__(found.data, found.base, found.end, found.options)
        self.root, root.region = root, self
        self.objects: dict[tuple[int, Hashable], Stored] = {}
        self.repeats: Counter[Stored] = Counter()
        """How many known offsets lead to each object, besides the first."""
        self.members: dict[int, Stored] = {}
        """The union members that the schema lacks, by where their offsets lie."""
        self.with_unknown: list[Stored] = []
        """The tables that have unknown fields."""
        self.is_guess = outermost.is_guess
        self._outlines: dict[Shape, Outline] = {}
        # A type table does not say which vectors ask for alignment.
        is_unsure = outermost.from_type_table
        self._least_kept = VECTOR_ALIGNMENTS[-1] if is_unsure else ALWAYS_KEPT_ALIGNMENT

    def outline(self, table: Stored) -> Outline:
        if (outline := self._outlines.get(table.shape)) is None:
            outline = self._outlines[table.shape] = _outline(table.shape)
        return outline

    def known_spans(self, stored: Stored) -> list[Span]:
        if stored.kind != "table":
            return [(stored.position, stored.end)]
        at = stored.position
        return [(at + start, at + end) for start, end in self.outline(stored).known]

    def unknown_spans(self, stored: Stored) -> list[Span]:
        """The bytes that surely belong to an object's own unknown fields."""
        if not has_unknown_fields(stored):
            return []
        at = stored.position
        return [(at + start, at + end) for start, end in self.outline(stored).unknown.values()]

    def spans(self, stored: Stored) -> list[Span]:
        return self.known_spans(stored) + self.unknown_spans(stored)

    def vtable_span(self, position: int) -> Span:
        return position, position + max(read_u16(self.data, position)[0], 2)

    def alignment(self, stored: Stored) -> int:
        """What the elements of a vector, a nested buffer or a struct must stay aligned to."""
        plan, size = stored.plan, stored.end - stored.start
        if stored.kind == "struct":
            return int(plan.alignment)
        if stored.kind == "string" or not size:
            return int(plan.count_size)
        least = max(plan.content_alignment, OFFSET_SIZE)
        if stored.kind == "vector" and not plan.element.inline:
            return kept_alignment(stored.start - self.base, 0, least)
        return kept_alignment(stored.start - self.base, size, max(least, self._least_kept))

    @cached_property
    def vtables(self) -> Counter[int]:
        """How many known tables use the vtable at each position."""
        return Counter(each.vtable for each in self.objects.values() if each.kind == "table")

    @cached_property
    def vtable_with(self) -> dict[bytes, int]:
        """Where a vtable with the given bytes lies."""
        return {bytes(self.data[slice(*self.vtable_span(at))]): at for at in self.vtables}

    @cached_property
    def covered(self) -> Spans:
        """All the bytes of known objects and their vtables."""
        return Spans((start, end) for start, end, _, _ in self._parts())

    @cached_property
    def overlapping(self) -> dict[Stored | int, bool]:
        """The objects and vtables that share bytes with others, and whether known bytes do.

        No builder writes this, apart from an empty vector that stands for several types.
        """
        found: dict[Stored | int, bool] = {}
        farthest: tuple[int, int, Any, bool] = (0, 0, None, False)
        for part in sorted(self._parts(), key=operator.itemgetter(0)):
            if part[0] < min(farthest[1], part[1]):
                for _, _, owner, is_known in (part, farthest):
                    found[owner] = found.get(owner, False) or is_known
            if part[1] > farthest[1]:
                farthest = part
        return found

    @cached_property
    def aligned(self) -> list[tuple[int, Stored]]:
        """The objects that keep more than the usual alignment, the most aligned first."""
        step = 2 * ALWAYS_KEPT_ALIGNMENT
        candidates = (
            each
            for each in self.objects.values()
            if not (each.start - self.base) % step and each.kind in ("vector", "nested")
        )
        pairs = [(self.alignment(each), each) for each in candidates]
        return sorted(pairs, key=operator.itemgetter(0), reverse=True)

    def _parts(self) -> list[tuple[int, int, Stored | int, bool]]:
        """Each span, with the object or the vtable that has it, and whether it is known."""
        parts: list[tuple[int, int, Stored | int, bool]] = []
        parts += [(*self.vtable_span(at), at, True) for at in self.vtables]
        for each in self.objects.values():
            if each.kind != "table":
                parts.append((each.position, each.end, each, True))
                continue
            for start, end in self.outline(each).known:
                parts.append((each.position + start, each.position + end, each, True))
        for each in self.with_unknown:
            parts += [(start, end, each, False) for start, end in self.unknown_spans(each)]
        return parts


class Survey:
    """Walks a verified buffer once. `buffers` has it and those nested in it, by their starts."""

    def __init__(self, place: Place) -> None:
        self.buffers: dict[int, Buffer] = {}
        root = root_object(place)
        self._data, self._outermost = root.region.data, root.plan.type
        self.whole = self._buffer(root)
        self.has_unknown = any(each.with_unknown or each.members for each in self.buffers.values())

    def __del__(self) -> None:
        # The graph has cycles, and would hold the user's buffer until the next collection.
        self._data.release()

    def _buffer(self, root: Stored) -> Buffer:
        buffer = self.buffers[root.region.base] = Buffer(root, self._outermost)
        buffer.objects[root.position, root.identity] = root
        self._enter(root, buffer)
        return buffer

    def _enter(self, stored: Stored, buffer: Buffer) -> None:
        objects, children = buffer.objects, {}
        if stored.kind == "table" and stored.shape.unknown:
            buffer.with_unknown.append(stored)
        for child in stored.children():
            first = objects.setdefault((child.position, child.identity), child)
            children[child.field.declared.id if child.field else child.step] = first
            if (kind := child.kind) == "union":
                buffer.members[child.site] = first
            if first is not child:
                buffer.repeats[first] += 1
            elif kind == "table" or (kind == "vector" and not child.plan.element.inline):
                self._enter(child, buffer)
            else:
                child.note = _NO_CHILDREN
                if kind == "nested":
                    self._buffer(next(child.children()))
        stored.note = children
        if stored.kind == "table" and len(children) < len(stored.shape.links):
            _check_required(stored)


def buffer_of(stored: Stored) -> Buffer:
    return stored.region  # type: ignore[return-value]


def has_unknown_fields(stored: Stored) -> bool:
    return stored.kind == "table" and bool(stored.shape.unknown)


def steps_in_buffer(stored: Stored) -> list[Step]:
    """The path to an object from the root of the buffer that it lies in."""
    return stored.steps[len(buffer_of(stored).root.steps) :]


def _check_required(table: Stored) -> None:
    """Verification does not follow an unknown member, but a required one has to be kept."""
    for offset, slot, declared in table.shape.links:
        if slot.required and declared.id not in table.note:
            site = table.position + offset
            raise messages.bad_offset(site, read_u32(table.region.data, site)[0])


def _outline(shape: Shape) -> Outline:
    fields = [(0, OFFSET_SIZE)]
    fields += [
        (field.offset, field.offset + field.declared.size) for field in shape.fields.values()
    ]
    known: list[Span] = []
    unknown_starts = sorted(shape.unknown.values())
    others = Spans((start, start + 1) for start in unknown_starts)
    for start, end in sorted(fields):
        # Known fields become one span if only padding can lie between them.
        gap = start - known[-1][1] if known else -1
        if 0 <= gap < OFFSET_SIZE and others.free_until(start - gap, start) == start:
            known[-1] = known[-1][0], end
        else:
            known.append((start, end))
    starts = sorted({*unknown_starts, *(start for start, _ in fields)})
    following = dict(itertools.pairwise(starts))
    unknown, open_fields = {}, {}
    for key, start in shape.unknown.items():
        after = following.get(start)
        if after and after - start <= LARGEST_SCALAR:
            unknown[key] = start, after
        else:
            unknown[key], open_fields[key] = (start, start + 1), after
    return Outline(known, unknown, open_fields)
