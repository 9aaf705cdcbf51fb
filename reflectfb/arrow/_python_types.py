"""Arrow's UUIDs and intervals, and the check that a Python type can hold stored values."""

from __future__ import annotations

import sys
from array import array as Array
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._errors import EncodeError
from .._layout import STRING, Adapted
from .._runtime.coercion import from_wire

_MICROSECONDS_PER_DAY = 24 * 60 * 60 * 10**6
_UUID = r"(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def check_stored(adapter: Adapted, stored: Any) -> None:
    """Raise the `DecodeError` of a value that its type refuses, by trying only doubtful ones."""
    form: Any = adapter.form
    if form.limits:
        doubtful = pc.min_max(stored).as_py().values()
    elif adapter.wire is STRING:
        if form.surely_valid:
            stored = stored.filter(pc.invert(pc.match_substring_regex(stored, form.surely_valid)))
        doubtful = stored.unique().to_pylist()
    else:
        return
    for value in doubtful:
        if value is not None:
            from_wire(value, adapter, None)


def joined_uuids(halves: Any) -> Any:
    """Arrow's UUIDs, which are 16 bytes with the highest first, from structs of two numbers."""
    count = len(halves)
    words = Array("Q", bytes(16 * count))
    for index in (0, 1):
        words[index::2] = _words(halves.field(index), count)
    if sys.byteorder == "little":
        words.byteswap()
    buffers = [halves.buffers()[0], pa.py_buffer(words)]
    return pa.Array.from_buffers(pa.binary(16), count, buffers).cast(pa.uuid())


def split_uuids(uuids: Any) -> Any:
    count = len(uuids)
    words = _words(uuids, 2 * count)
    if sys.byteorder == "little":
        words.byteswap()
    halves = [
        pa.Array.from_buffers(pa.uint64(), count, [None, pa.py_buffer(words[index::2])])
        for index in (0, 1)
    ]
    return pa.StructArray.from_arrays(halves, ["high", "low"], mask=uuids.is_null())


def parsed_uuids(texts: Any) -> Any:
    """DuckDB gives UUIDs as text."""
    if not pc.all(pc.match_substring_regex(texts, _UUID)).as_py():
        raise EncodeError("expected the 16 bytes of a UUID, or its usual text", code="invalid")
    digits = pc.replace_substring(texts, "-", "").fill_null("0" * 32)
    data = bytes.fromhex(bytes(digits.buffers()[2][: 32 * len(texts)]).decode())
    uuids = pa.Array.from_buffers(pa.binary(16), len(texts), [None, pa.py_buffer(data)])
    return pc.if_else(texts.is_valid(), uuids, pa.scalar(None, uuids.type))


def durations_of(intervals: Any) -> Any:
    """DuckDB gives durations as intervals: 32-bit months and days, and 64-bit nanoseconds."""
    words = _words(intervals, 2 * len(intervals))
    halves, validity = Array("i", words.tobytes()), pa.concat_arrays([intervals]).buffers()[0]
    parts = (
        (pa.int32(), halves[::4]),
        (pa.int32(), halves[1::4]),
        (pa.duration("ns"), words[1::2]),
    )
    months, days, rest = (
        pa.Array.from_buffers(kind, len(intervals), [validity, pa.py_buffer(part)])
        for kind, part in parts
    )
    if pc.any(pc.not_equal(months, 0)).as_py():
        raise EncodeError(
            "an interval of months has no fixed length; give it in days", code="invalid"
        )
    wanted = pa.duration("us")
    whole_days = pc.multiply_checked(days.cast(pa.int64()), _MICROSECONDS_PER_DAY).view(wanted)
    return pc.add_checked(whole_days, rest.cast(wanted))


def _words(array: Any, count: int) -> Array[int]:
    words = Array("Q")
    if count:
        words.frombytes(array.buffers()[1].slice(array.offset * array.type.byte_width, 8 * count))
    return words
