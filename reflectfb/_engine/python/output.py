"""A buffer under construction. As in flatc it grows from its end, so offsets point forward."""

from __future__ import annotations

import struct
from typing import Any

from ..._layout.wire import LARGEST_PAYLOAD, OFFSET_SIZE, round_up
from ..._runtime import messages
from ..._runtime.options import SMALLEST_CHARGED_SIZE, WriteOptions
from ..._runtime.plans import Plan
from ..._runtime.region import TEXT_PER_UNIT

Chunk = bytes | memoryview
LARGE_PAYLOAD = 1024
"""A vector of this many bytes or more is copied only once, to where it ends up."""

_pack_u32 = struct.Struct("<I").pack
_PACK_COUNT = {4: _pack_u32, 8: struct.Struct("<Q").pack}
_ZEROS = [bytes(size) for size in range(OFFSET_SIZE)]


class Output:
    """A position is the distance back from the end of the 32-bit data.

    Data behind 64-bit offsets follows that end, so its positions are zero or negative.
    """

    def __init__(self, options: WriteOptions, outer: Output | None = None) -> None:
        self.options = options
        self.share = options.share
        self.chunks: list[Chunk] = []
        """The last bytes first."""
        self.size = 0
        self.alignment = OFFSET_SIZE
        self.vtables: dict[bytes, int] = {}
        self.objects: dict[tuple[int, Plan], tuple[int, int, int, Any]] = {}
        """With `share`: each object's position, height and cost. It is held to keep its id."""
        self.deepest = 0
        self._far_chunks: list[Chunk] = []
        self._far_size = 0
        self._equal_bytes: dict[tuple[Any, ...], int] = {}
        self.work: int = outer.work if outer else 0
        """What a reader is charged besides the bytes: tables' weights, and each repeated use."""
        self.heaviest = OFFSET_SIZE * (options.max_expansion - 1)
        """The most that a table's weight counts for, as in `Region`."""
        self._outer_size: int = outer.total_size if outer else 0

    @property
    def total_size(self) -> int:
        """With what the buffers around a nested one have so far."""
        return self._outer_size + self.size + self._far_size

    @property
    def has_far_data(self) -> bool:
        return bool(self._far_size)

    def align(self, alignment: int, upcoming: int = 0) -> None:
        """Pad so that the position is aligned once `upcoming` more bytes are written."""
        if alignment > self.alignment:
            self.alignment = alignment
        if padding := -(self.size + upcoming) % alignment:
            self.push(bytes(padding))

    def push(self, data: Chunk) -> int:
        self.chunks.append(data)
        self.size += len(data)
        return self.size

    def vector(self, plan: Plan, payload: Chunk, count: int, alignment: int = 1) -> int:
        """Write a vector or a string. Like flatc, this does not align what has no elements."""
        size, count_size = len(payload), plan.count_size
        alignment = _vector_alignment(plan, count, alignment)
        if count_size == OFFSET_SIZE and size + (0 if plan.far else self.size) > LARGEST_PAYLOAD:
            raise messages.buffer_too_large()
        if plan.far:
            return self._far_vector(_PACK_COUNT[count_size](count), payload, alignment)
        self.align(alignment, size)
        self.chunks += (payload, _PACK_COUNT[count_size](count))
        self.size += count_size + size
        return self.size

    def pooled(self, plan: Plan, payload: Chunk, count: int, alignment: int = 1) -> int:
        """`vector`, unless the same bytes were written before, and stored in the same way."""
        is_string = plan.kind == "string"
        storage = (is_string, plan.far, plan.count_size, _vector_alignment(plan, count, alignment))
        key = (bytes(payload), count, storage)
        cost = OFFSET_SIZE + count // TEXT_PER_UNIT if is_string else len(payload)
        if key in self._equal_bytes and self.may_reuse(cost):
            return self._equal_bytes[key]
        position = self.vector(plan, payload, count, alignment)
        self._equal_bytes.setdefault(key, position)
        return position

    def usual_vector(self, payload: Chunk, count: int) -> int:
        """`vector` for the usual case: near, and aligned no further than its count."""
        end = self.size + len(payload)
        if end > LARGEST_PAYLOAD:
            raise messages.buffer_too_large()
        padding = -end & 3
        self.chunks += (_ZEROS[padding], payload, _pack_u32(count))
        self.size = end = end + padding + OFFSET_SIZE
        return end

    def finish(self, root: int, identifier: bytes, prefix_size: int) -> bytes:
        return b"".join(self.close(root, identifier, prefix_size))

    def close(self, root: int, identifier: bytes, prefix_size: int) -> list[Chunk]:
        """Write the root offset, the identifier and the size prefix. Gives all chunks in order."""
        self.align(max(self.alignment, prefix_size), prefix_size + OFFSET_SIZE + len(identifier))
        self.push(identifier)
        self.push(_PACK_COUNT[OFFSET_SIZE](self.size + OFFSET_SIZE - root))
        far_size = round_up(self._far_size, self.alignment)
        if prefix_size:
            self.push(_PACK_COUNT[prefix_size](self.size + far_size))
        return [*reversed(self.chunks), *self._far_chunks, bytes(far_size - self._far_size)]

    def release(self) -> None:
        """Let go of the caller's buffers, which a traceback would otherwise hold open."""
        self.chunks.clear()
        self._far_chunks.clear()

    def may_reuse(self, cost: int) -> bool:
        """Whether one more use of something written leaves the buffer readable under its limits.

        A reader is charged for each use. Repeated uses may take seven eighths of its budget, and
        the rest is left for reading everything once.
        """
        if (self.work + cost) // self._charged_size() >= self.options.max_expansion * 7 // 8:
            return False
        self.work += cost
        return True

    def check_expansion(self) -> None:
        """Refuse a whole buffer that a reader would. Only repeated tables can bring that about."""
        if (self.work + self.total_size - 1) // self._charged_size() >= self.options.max_expansion:
            raise messages.value_too_expanded(self.options.max_expansion)

    def _charged_size(self) -> int:
        return max(self.total_size, SMALLEST_CHARGED_SIZE)

    def _far_vector(self, count: bytes, payload: Chunk, alignment: int) -> int:
        self.alignment = max(self.alignment, alignment)
        start = round_up(self._far_size + len(count), alignment) - len(count)
        self._far_chunks += (bytes(start - self._far_size), count, payload)
        self._far_size = start + len(count) + len(payload)
        return -start


def _vector_alignment(plan: Plan, count: int, alignment: int) -> int:
    return max(plan.count_size, plan.content_alignment, alignment) if count else plan.count_size
