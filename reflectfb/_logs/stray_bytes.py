"""Signs that a record which verifies is not what a writer wrote."""

from __future__ import annotations

from .._codec.roots import find_root
from .._layout.wire import OFFSET_SIZE
from .._runtime.record_fronts import inner_starts
from .._runtime.unknown_fields import Report, only_zeros
from .._walker import root_object, walk
from .records import Format

_LONGEST_CHAIN = 8
"""How many records are followed back from the end. Each takes a search through the bytes."""


def has_tail(report: Report, size: int) -> bool:
    """Whether a record ends with bytes that no field, not even an unknown one, can lead to."""
    return report.end < size and not report.unknown


def overlies_another(format: Format, record: memoryview) -> bool:
    """Whether another record ends where this one does, and is not all content of its fields.

    That is what a cut record looks like when later ones fill it exactly.
    """
    starts, front = [len(record)], (format.prefix_size, format.identifier)
    for _ in range(_LONGEST_CHAIN):
        if not (start := next(inner_starts(record[: starts[-1]], *front), 0)):
            break
        starts.append(start)
    if len(starts) == 1:
        return False
    root, inner = root_object(find_root(format.plan, record, **format.keywords)), starts[1]
    if starts[-1] <= root.position:
        return True
    unused = memoryview(bytearray(record))
    for stored in walk(root):
        spans = [(stored.position, stored.end)]
        if stored.kind == "union" or (stored.kind == "table" and stored.shape.unknown):
            # What the schema lacks may use any bytes.
            return False
        if stored.kind == "table":
            spans.append((stored.vtable, stored.vtable + stored.shape.vtable.size))
        elif stored.kind == "nested":
            stored.skip()
        elif stored.tags:
            spans.append(
                (
                    stored.tags - OFFSET_SIZE,
                    stored.tags + stored.count * stored.plan.element.element.size,
                )
            )
        for start, end in () if stored.is_repeat else spans:
            unused[start:end] = bytes(end - start)
    return not only_zeros(unused, inner, len(unused))
