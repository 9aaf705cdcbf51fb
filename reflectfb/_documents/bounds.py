"""Tells a buffer's data from the header before it and the tail after it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _engine
from .._codec.roots import padded_end
from .._layout.wire import (
    ALWAYS_KEPT_ALIGNMENT,
    IDENTIFIER_SIZE,
    LARGEST_TABLE,
    OFFSET_SIZE,
    WIDE_OFFSET_SIZE,
    round_up,
)
from .._runtime.place import Place, prefix_size_of
from .._runtime.unknown_fields import UnknownFields, find_header, is_padding, only_zeros
from . import zips
from .file_positions import Positions
from .image import Image
from .spans import LARGEST_KEPT_ALIGNMENT, Span
from .tracing import LARGEST_STRUCT, Extent, Reading, Trace

_SCALAR_SIZES = (1, 2, 4, 8)


class Bounds(NamedTuple):
    """Where the parts of a buffer lie.

    In order, it has a size prefix, the root offset, an identifier, a header, the data and a tail.
    Bytes that could belong to either of two parts are in both, so that neither loses them.
    """

    base: int
    prefix_size: int
    identifier: bytes
    header: bytes
    start: int
    end: int
    tail_start: int
    size: int
    """Where the tail ends."""
    limit: int
    """No offset leads past this."""
    positions: frozenset[int]
    """Where a built-in format stores positions that concern the tail."""
    has_unknown: bool
    is_tail_stated: bool
    """Whether a built-in format says where the tail starts."""
    tail_alignment: int
    """The largest among the parts that positions lead to."""

    def padded(self, end: int, data: memoryview) -> int:
        """Where data of `end` bytes must end, for the tail to keep its alignment."""
        start = self.tail_start - self.base
        first = bytes(data[self.tail_start : self.size][:LARGEST_KEPT_ALIGNMENT])
        if not first:
            return round_up(end, WIDE_OFFSET_SIZE)
        # What the tail really holds may start anywhere among its leading zeros.
        last = start + len(first) - len(first.lstrip(b"\0"))
        alignment = LARGEST_KEPT_ALIGNMENT
        while alignment > ALWAYS_KEPT_ALIGNMENT and round_up(start, alignment) > last:
            alignment //= 2
        return start + round_up(end - start, max(alignment, self.tail_alignment))


def find_bounds(
    place: Place,
    data: memoryview,
    trace: Callable[[int, frozenset[int]], Trace],
    stored: Positions | None = None,
    *,
    expects_tail: bool = False,
) -> Bounds:
    """`trace` takes the last two arguments of a `Trace`, and is called only if need be."""
    plan: Any = place.plan
    base, unknown = place.base, UnknownFields(data)
    prefix_size, size = (0, place.end) if base else (prefix_size_of(place), len(data))
    limit, root_site = min(place.end, size), base + prefix_size
    known_end, alignment, start = _engine.active.verify(place, unknown)
    end = base + padded_end(data[base:], known_end - base, alignment, limit - base)
    header = find_header(data, root_site, start)
    identifier_end = root_site + OFFSET_SIZE + IDENTIFIER_SIZE
    identifier = bytes(data[root_site + OFFSET_SIZE : identifier_end])

    stated, positions, tail_alignment = None, frozenset[int](), 1
    if end < size and stored:
        starts = [stored.data_end, *(first for first, _ in stored.spans)]
        reached = max([known_end, *(last for _, last in stored.spans)])
        if archive := zips.find(Image(size, [(0, data)]), reached):
            expects_tail = True
            starts += [archive.span[0]] if archive.sites else []
        stated = min((at for at in starts if known_end <= at <= limit), default=None)
        limit, positions = stated or limit, stored.sites()
        tail_alignment = max(stored.alignments.values(), default=1)
    tail_start = end = min(end, limit)
    if unknown.found and (header or end < limit):
        traced = trace(limit, positions)
        vtables = sorted(map(traced.buffer.vtable_span, traced.vtables), reverse=True)
        header = find_header(data, root_site, _chained_back(data, start, vtables))
        start = min(start, vtables[-1][0])
        tail_start, end = _data_end(data, traced, known_end, end, limit, expects_tail)
        if stated and end > known_end:
            tail_start = end = stated
    # Under a guess, any number may be an offset to what seems to be a tail.
    if not stated and (plan.type.is_guess or only_zeros(data, tail_start, size)):
        tail_start = end = limit

    # A damaged table may take the identifier's bytes for a part of its vtable.
    is_declared = identifier == plan.identifier
    if not (is_declared or (start >= identifier_end and (header or any(identifier)))):
        identifier = b""
    header_bytes = bytes(data[header.start : header.stop])
    parts = identifier, header_bytes, start, end, tail_start, size, limit, positions
    return Bounds(
        base, prefix_size, *parts, bool(unknown.found), stated is not None, tail_alignment
    )


def _chained_back(data: memoryview, start: int, vtables: list[Span]) -> int:
    """The vtables of unknown tables may lie before all that is known, and are no header."""
    for first, end in vtables:
        if first < start and is_padding(data, end, start):
            start = first
    return start


def _data_end(
    data: memoryview, trace: Trace, known_end: int, padded: int, limit: int, expects_tail: bool
) -> tuple[int, int]:
    """Where the tail starts, and where the data ends.

    If unknown objects can explain every byte after the known ones, there is no tail. Otherwise
    the tail starts as early as it can, so that none of it is left behind when it moves, and the
    data ends as late as it can. With `expects_tail`, only sure bytes count as explained.
    """
    found = extents_after(trace, known_end)
    extents = [extent for _, extent in found]
    reach = chained(data, known_end, [(each.start, each.likely) for each in extents])
    reached = [(owner, extent) for owner, extent in found if extent.start <= reach]
    plausible = [(each, extent) for each, extent in found if not (each and each.is_doubtful)]
    if expects_tail:
        ends = [extent.least for _, extent in plausible if extent.start <= reach]
    else:
        ends = [end for each in reached for end in possible_ends(*each, trace.buffer.base)]
    if only_zeros(data, max([known_end, *ends]), limit):
        return limit, limit
    # A vector of unknown size may lie between sure objects. No tail starts within it.
    last_sure = max([known_end, *(each.position for each, _ in reached if each and each.is_sure)])
    tail_start = chained(data, last_sure, [(each.start, each.least) for _, each in plausible])
    aligned = min(round_up(tail_start, OFFSET_SIZE), limit)
    tail_start = max(aligned if is_padding(data, tail_start, aligned) else tail_start, padded)

    def kept(each: Extent) -> int:
        # What was taken for a tail may be the rest of a vector of structs after all.
        end = min(each.most, each.start + each.count * LARGEST_TABLE)
        if each.count and only_zeros(data, max(_whole_elements(each, end), each.least), limit):
            return limit
        return min(each.most, each.least + max(each.count, 1) * LARGEST_STRUCT)

    return tail_start, max([tail_start, *map(kept, extents)])


def extents_after(trace: Trace, end: int) -> list[tuple[Reading | None, Extent]]:
    """The unknown bytes that may lie past `end`, each with its object unless that is known."""
    found = [(each if isinstance(each, Reading) else None, e) for each, e in trace.all_extents()]
    for start, stop in map(trace.buffer.vtable_span, trace.vtables):
        found.append((None, Extent(start, stop, stop, stop)))
    return [(each, extent) for each, extent in found if extent.most > end]


def possible_ends(owner: Reading | None, extent: Extent, base: int) -> list[int]:
    """Where unknown bytes may be taken to end if no other object follows them.

    Any bytes after a vector pass for more of it, if its elements are large enough. So they count
    only as aligned scalars, unless the same field of another table limits their size.
    """
    if not (owner and extent.count):
        return [extent.likely]
    if owner.is_text:
        return [extent.least]
    sizes = (size for size in _SCALAR_SIZES if not (extent.start - base) % size)
    ends = [extent.start + extent.count * size for size in sizes]
    if any(each is not owner and each.extents[-1].count for each in owner.siblings):
        ends.append(_whole_elements(extent, extent.likely))
    return [extent.least, *(end for end in ends if end <= extent.likely)]


def _whole_elements(extent: Extent, end: int) -> int:
    return end - (end - extent.start) % extent.count


def chained(data: memoryview, end: int, spans: list[Span]) -> int:
    """How far spans go on from `end`, with nothing but zeros between them."""
    for start, stop in sorted(spans):
        if start > end and not only_zeros(data, end, start):
            break
        end = max(end, stop)
    return end
