"""A small record, and logs of it with faults in known places."""

import itertools
import struct

import reflectfb as fb

from ..support.handmade import field_position, patched


@fb.table(identifier="TICK", kw_only=False)
class Tick:
    number: fb.int32 = 0
    text: str | None = None


def ticks(count):
    return [Tick(number, "x" * (number % 23)) for number in range(count)]


def records(values):
    return [fb.encode(value, size_prefixed=True) for value in values]


def starts(parts):
    return list(itertools.accumulate(map(len, parts), initial=0))


def with_bad_text(record):
    """The offset of `text` leads outside, and the size prefix still holds. Also gives its place."""
    position = field_position(record, 1, 4 + struct.unpack_from("<I", record, 4)[0])
    return patched(record, position, "I", 1 << 20), position
