"""Makes a whole buffer, or a nested one, of its nodes and of what surrounds them."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import EncodeError
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, WIDE_OFFSET_SIZE, round_up
from .._runtime.plans import NestedPlan
from .image import Bytes, Image, Piece
from .nodes import Nested, Table
from .patching import patches
from .source import Source
from .writing import write

_LEAST_TAIL_ALIGNMENT = 64
_LARGEST_TAIL_ALIGNMENT = 64 * 1024


class Built(NamedTuple):
    image: Image
    end: int
    """Where the data ends, and the tail starts."""
    alignment: int
    """What the buffer's start must be aligned to, or 1 if nothing in it has moved."""


def build(root: Table, source: Source | None, header: bytes, tail: Bytes) -> Built:
    """`source` is the buffer that this one is a revision of."""
    prefix_size, identifier = (source.prefix_size, source.identifier) if source else (0, b"")
    front = (identifier.ljust(IDENTIFIER_SIZE, b"\0") if header else identifier) + header
    start = prefix_size + OFFSET_SIZE
    changes = patches(root, source) if source and len(header) == len(source.header) else None
    if source and changes is not None:
        end, alignment = source.end, 1
        pieces = Image(end, [(0, source.data[:end])]).patched([(start, front), *changes]).pieces
    else:
        kept = source if source and tail and source.tail else None
        data = write(root, source, start + len(front), lambda end: _padded(end, kept))
        end, alignment = data.end, data.alignment
        offset = (data.root - prefix_size).to_bytes(OFFSET_SIZE, "little")
        pieces = [(prefix_size, offset + front), *data.pieces]
    image = Image(end + len(tail), [*pieces, (end, tail)])
    if source and prefix_size:
        image = image.patched([_size_prefix(source, end, len(tail))])
    return Built(image, end, alignment)


def nested_node(plan: NestedPlan, root: Table, old: Nested | None) -> Nested:
    inner = old.inner if old else None
    header, tail = (inner.header, inner.tail) if inner else (b"", b"")
    built = build(root, inner, header, tail)
    if inner and (header or tail) and built.end != inner.end:
        raise EncodeError(
            "this edit changes the size of a nested buffer that has a header or a tail; declare "
            "the field as bytes, and edit those in a Document of their own, with on_move"
        )
    size, alignment = built.image.size, max(built.alignment, plan.count_size)
    is_same_size = old and old.size == plan.count_size + size
    alignment = max(alignment, old.alignment if old else 1)
    return Nested(
        origin=old,
        size=plan.count_size + size,
        count_size=plan.count_size,
        alignment=alignment if is_same_size else max(alignment, plan.content_alignment),
        pieces=[(0, size.to_bytes(plan.count_size, "little")), *built.image.moved(plan.count_size)],
        inner=None,
        root=root,
    )


def _padded(end: int, with_tail: Source | None) -> int:
    """Where the data ends after padding. A tail moves only by a multiple of its alignment."""
    if not with_tail:
        return round_up(end, WIDE_OFFSET_SIZE)
    start, first = with_tail.end, bytes(with_tail.tail[:_LARGEST_TAIL_ALIGNMENT])
    # What the tail really holds may start anywhere among its leading zeros.
    last = start + len(first) - len(first.lstrip(b"\0"))
    alignment = _LARGEST_TAIL_ALIGNMENT
    while alignment > _LEAST_TAIL_ALIGNMENT and round_up(start, alignment) > last:
        alignment //= 2
    return start + round_up(end - start, alignment)


def _size_prefix(source: Source, end: int, tail_size: int) -> Piece:
    """The prefix counts as much of the tail as it did."""
    stated_end = source.prefix_size + int.from_bytes(source.data[: source.prefix_size], "little")
    counted = stated_end - source.end
    counted = tail_size if counted and counted == len(source.tail) else min(counted, tail_size)
    return 0, (end + counted - source.prefix_size).to_bytes(source.prefix_size, "little")
