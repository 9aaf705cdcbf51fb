"""Finds the front of a cut record among the bytes of an earlier one, which was cut too.

Such a record cannot be verified, so its first few bytes are all the evidence that there is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._layout.wire import OFFSET_SIZE, SMALLEST_BUFFER
from .._runtime.record_fronts import FRONT_SIZE, ROOT_AND_IDENTIFIER, is_usual
from .records import Format

_LIKELY_GROWTH = 4
"""A record is seldom more than this many times as large as the one before."""
_FARTHEST_ROOT = 1024


def cut_fronts(format: Format, data: memoryview, size: int, starts: Iterable[int]) -> Iterator[int]:
    """Those of `starts` at which a record seems to start, and to reach past the first `size` bytes.

    `data` is a record of `size` bytes that verifies, and the damaged bytes that follow it.
    """
    # After a whole record, a crash leaves zeros or the front of another record.
    after, width = data[size:], format.prefix_size
    is_front = _is_likely(format, after, size)
    if is_front and len(after) >= FRONT_SIZE:
        return
    # Any other bytes speak against the first record, so then a shorter front is evidence enough.
    least = 0 if any(after[:FRONT_SIZE]) and not is_front else FRONT_SIZE
    for start in starts:
        front = data[start:]
        if (
            start + width + int.from_bytes(front[:width], "little") > size
            and (
                _is_alike(format, front, data)
                or (len(front) >= least and _is_likely(format, front, size))
            )
            and is_usual(front[:_FARTHEST_ROOT], width, format.identifier)
        ):
            yield start


def is_plain_front(format: Format, front: memoryview) -> bool:
    """Whether a front of any size is usual, and has the aligned size and near root of most."""
    is_near = root_offset(front, format.prefix_size) < _FARTHEST_ROOT
    is_aligned = front[0] % OFFSET_SIZE == 0
    return is_near and is_aligned and is_usual(front, format.prefix_size, format.identifier)


def root_offset(front: memoryview, width: int) -> int:
    """As much of it as the front has, after a prefix of this width."""
    return int.from_bytes(front[width : width + OFFSET_SIZE], "little")


def _is_alike(format: Format, front: memoryview, other: memoryview) -> bool:
    """Whether a front has the identifier, or else goes on after its size as another does."""
    start, end = format.prefix_size, format.prefix_size + ROOT_AND_IDENTIFIER
    if len(front) < end:
        return front == other[: len(front)]
    start += OFFSET_SIZE if format.identifier else 0
    return front[start:end] == other[start:end]


def _is_likely(format: Format, front: memoryview, earlier_size: int) -> bool:
    """Whether a front, as far as it goes, has a likely size, and a vtable just before its root.

    Many pairs of small numbers would pass for a size and a root offset alone.
    """
    width = format.prefix_size
    size = int.from_bytes(front[:width], "little")
    if size % OFFSET_SIZE or not SMALLEST_BUFFER <= size <= _LIKELY_GROWTH * earlier_size:
        return False
    if len(front) <= width:
        return True
    start, root = width + OFFSET_SIZE + len(format.identifier), width + root_offset(front, width)
    if root % OFFSET_SIZE or not start < root < min(width + size, _FARTHEST_ROOT):
        return False
    # A vtable starts with its own size, and padding comes before it.
    if vtable := bytes(front[start:root]).lstrip(b"\0"):
        return vtable[0] == (len(vtable) + max(root - len(front), 0)) % 256
    return len(front) < min(root, width + FRONT_SIZE)
