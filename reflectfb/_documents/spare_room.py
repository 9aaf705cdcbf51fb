"""Tells a message from the spare room after it, which may hold the remains of earlier messages.

An unknown number can look like an offset into those remains. But a builder leaves only zeros
between its objects, so the message ends at the first other byte that nothing leads to.
"""

from __future__ import annotations

from .. import _engine
from .._codec.roots import padded_end
from .._errors import DecodeError
from .._runtime.unknown_fields import UnknownFields, only_zeros
from .bounds import chained
from .originals import Original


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
    extents = [extent for _, extent in trace.all_extents()]
    vtables = [*map(trace.buffer.vtable_span, trace.vtables)]

    def reach(bound: str) -> int:
        spans = [(each.start, getattr(each, bound)) for each in extents]
        return min(chained(data, known_end, spans + vtables), size)

    end = reach("likely")
    if only_zeros(data, end, size):
        return padded_end(data, reach("most"), alignment, size)
    # A table or a vector past the end may be real, with an unused object before it. Any bytes at
    # all read as a union's struct, so such a reading shows nothing.
    is_led_past = any(
        each.position >= end and (each.vtable or len(each.extents) > 1) for each in trace.readings
    )
    if is_led_past or not only_zeros(data, reach("least"), end):
        return 0
    return padded_end(data, end, alignment, size)
