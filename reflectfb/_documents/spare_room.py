"""Tells a message from the spare room after it, which may hold the remains of earlier messages.

An unknown number can look just like an offset into those remains, and the elements of an unknown
vector can be of any size. So past the known data, bytes count as the message's only if that is
proven, or if they end exactly where the buffer does. Otherwise the message's end is not known.
"""

from __future__ import annotations

from .. import _engine
from .._codec.roots import padded_end
from .._errors import DecodeError
from .._layout.wire import ALWAYS_KEPT_ALIGNMENT, WIDE_OFFSET_SIZE
from .._runtime.unknown_fields import UnknownFields, only_zeros
from .._walker import Stored
from .bounds import chained, extents_after, possible_ends
from .originals import Original
from .spans import alignment_of
from .tracing import Extent, Reading

_LARGEST_ELEMENT = 64


def message_end(original: Original) -> int:
    """Where the message ends with its padding, or 0 if it cannot be told from what follows."""
    data, size = original.data, len(original.data)
    known_end, alignment, _ = _engine.active.verify(original.place, unknown := UnknownFields(data))
    if not unknown.found:
        return padded_end(data, known_end, alignment, size)
    try:
        trace = original.trace_of(original.survey.whole)
    except DecodeError:
        return size if only_zeros(data, known_end, size) else 0
    found = extents_after(trace, known_end)
    proven = _proven(trace.readings, known_end)
    spans = [(e.start, e.least) for each, e in found if not each or each in proven]
    end = chained(data, known_end, spans)
    reach = chained(data, end, [(extent.start, extent.likely) for _, extent in found])
    if only_zeros(data, end, size):
        return padded_end(data, reach, alignment, size)
    is_slice = memoryview(data.obj).nbytes > size
    for each, extent in found:
        if (is_slice or extent.start <= reach) and _ends_buffer(data, each, extent, is_slice):
            return size
    # A table or a vector farther on may be real, with an unused object before it. Any bytes at all
    # read as a union's struct, so that counts only if it follows the message directly.
    is_led_past = any(
        extent.least > end and each and (each.vtable or len(each.extents) > 1)
        for each, extent in found
    )
    if is_led_past or not only_zeros(data, end, reach):
        return 0
    return padded_end(data, reach, alignment, size)


def _proven(readings: list[Reading], known_end: int) -> set[Reading]:
    """The tables and strings of fields that are shown to be offsets by more than spare room.

    Such a field holds a union's member, or also leads to a sure object within the known data.
    """
    proven: set[Reading] = set()
    for first in readings:
        if first is first.siblings[0] and (first.vtable or first.is_text) and not first.is_doubtful:
            is_member = isinstance(first.owner, Stored) and first.owner.kind == "union"
            is_within = any(each.position < known_end for each in first.siblings)
            proven.update(first.siblings if is_member or (first.is_sure and is_within) else ())
    return proven


def _ends_buffer(data: memoryview, owner: Reading | None, extent: Extent, is_slice: bool) -> bool:
    """Whether no more zeros can follow it than a builder needs to align it.

    A slice is mostly cut to its message, so there small structs may fill it as well as scalars.
    """
    size = len(data)
    padding = max(alignment_of(extent.start | size, ALWAYS_KEPT_ALIGNMENT), WIDE_OFFSET_SIZE)
    ends = possible_ends(owner, extent, 0)
    if is_slice and owner and extent.count and not owner.is_text:
        element = min((extent.most - extent.start) // extent.count, _LARGEST_ELEMENT)
        end = extent.start + extent.count * element
        ends += [] if only_zeros(data, end - element, end) else [end]
    return any(size - end < padding and only_zeros(data, end, size) for end in ends)
