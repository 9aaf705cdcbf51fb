"""The Arrow types of times and UUIDs, and the check that Python's type can hold stored values."""

from __future__ import annotations

import sys
from array import array as Array
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from .._layout import Adapted, Form
from .._runtime.coercion import from_wire

TIMES: Final = {
    Form.DATETIME: pa.timestamp("us", "UTC"),
    Form.DATE: pa.date32(),
    Form.TIME: pa.time64("us"),
    Form.TIMEDELTA: pa.duration("us"),
}
_USUAL_DECIMAL = r"^-?[0-9]+(\.[0-9]+)?(E[-+][0-9]{1,4})?$"


def check_stored(adapter: Adapted, stored: Any) -> None:
    """Raise the `DecodeError` of a value that its type refuses, by trying only doubtful ones."""
    if adapter.form in TIMES:
        doubtful = pc.min_max(stored).as_py().values()
    elif adapter.form is Form.CHOICE:
        doubtful = stored.unique().to_pylist()
    elif adapter.form is Form.DECIMAL:
        is_usual = pc.match_substring_regex(stored, _USUAL_DECIMAL)
        doubtful = stored.filter(pc.invert(is_usual)).unique().to_pylist()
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


def _words(array: Any, count: int) -> Array[int]:
    words = Array("Q")
    if count:
        words.frombytes(array.buffers()[1].slice(array.offset * array.type.byte_width, 8 * count))
    return words
