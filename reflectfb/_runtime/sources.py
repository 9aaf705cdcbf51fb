"""The bytes that a decoded root keeps so that it can be written back whole, and which to keep."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from .._layout.wire import IDENTIFIER_SIZE, MOST_TRAILING_ZEROS, OFFSET_SIZE
from .file_formats import FORMATS, ZIP_END, ZIP_END_SIZE
from .options import ReadOptions
from .place import Place, prefix_size_of
from .unknown_fields import find_header, is_padding, only_zeros


@attrs.frozen(eq=False, repr=False, weakref_slot=False)
class Source:
    """A buffer that a root was decoded from, and how it was read."""

    data: bytes | memoryview
    root: Any
    """The root's class, with its arguments if it is generic."""
    position: int
    """Where the root table lies."""
    prefix_size: int
    options: ReadOptions
    surrounded: bool
    """Whether anything but padding lies before or after the data that the schema describes."""
    lost_tail: bool = False
    """Whether `data` lacks a tail of the buffer, or bytes that may be stale or may be data."""
    is_document: bool = False
    containers: dict[int, tuple[Any, int]] | None = None
    """By id, each dict or inner list whose own tables have unknown fields, and its position.

    Those cannot record an origin themselves. `origins.keep_containers` says who holds them.
    """

    def same_as(self, other: Source) -> bool:
        """Unpickling makes a new object, so equal bytes count as the same source."""
        return self is other or self.data is other.data or self.data == other.data

    def holding(self, containers: Iterable[tuple[Any, int]]) -> Source:
        return attrs.evolve(self, containers={id(each[0]): each for each in containers})

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        import copy

        held = self._held()
        return self.holding(copy.deepcopy(held, memo)) if held else self

    def __reduce__(self) -> tuple[Any, ...]:
        limits = self.options.max_depth, self.options.max_expansion, self.options.errors
        flags = self.surrounded, self.lost_tail, self.is_document
        where = self.root, self.position, self.prefix_size
        arguments, held = (bytes(self.data), *where, limits, *flags), self._held()
        return (_unpickled_holding, (held, *arguments)) if held else (_unpickled, arguments)

    def _held(self) -> list[tuple[Any, int]]:
        return [*self.containers.values()] if self.containers and not self.is_document else []


KeepSource = Callable[[Place, bool, int, int], Source | None]
"""`source_to_keep` or `whole_source`."""


def _unpickled(
    data: bytes, root: Any, position: int, prefix_size: int, limits: Any, *flags: Any
) -> Source:
    """Stored pickles name this function, so its name and its arguments must stay."""
    return Source(data, root, position, prefix_size, ReadOptions(*limits), *flags)


def _unpickled_holding(containers: list[tuple[Any, int]], *arguments: Any) -> Source:
    """Stored pickles name this function too."""
    return _unpickled(*arguments).holding(containers)


def writer() -> Any:
    """The lossless writer. It is built on the engines, so it is imported only when it is needed."""
    return importlib.import_module("reflectfb._documents.rewriting")


def source_to_keep(
    root: Place, is_lossy: bool, start: int, end: int, borrows: bool = False
) -> Source | None:
    """What a plain `decode` keeps, or None if a fresh encoding would lose nothing.

    The known data lies from `start` to `end`, and `is_lossy` says whether it holds something that
    would be lost. The C engine decides the commonest cases itself, in `trail.c`.
    """
    buffer = root.source
    is_usual = not is_lossy and type(buffer) is bytes and len(buffer) - end <= MOST_TRAILING_ZEROS
    if is_usual and not any(buffer[OFFSET_SIZE + IDENTIFIER_SIZE : start] + buffer[end:]):
        return None
    prefix_size = prefix_size_of(root)
    # A size prefix states the whole message. What follows it belongs to the next one.
    may_keep_tail = bool(prefix_size) or borrows or type(root.source) is bytes
    with memoryview(root.source) as whole, whole.cast("B") as flat, flat[: root.end] as data:
        has_header = bool(find_header(data, prefix_size, start))
        has_spare_room = not (prefix_size or data.readonly)
        size, lost_tail = len(data), False
        is_followed = not is_padding(data, end, size)
        if is_followed:
            is_spare = has_spare_room or only_zeros(data, end, size)
            if is_spare and not (is_lossy or has_header or _may_address_tail(data, prefix_size)):
                return None
            if not prefix_size and (is_spare or not may_keep_tail):
                size, lost_tail = _size_to_keep(root, data, is_spare, may_keep_tail)
                is_followed = lost_tail or not is_padding(data, end, size)
        if not (is_lossy or has_header or is_followed):
            return None
        kept: bytes | memoryview
        if type(root.source) is bytes and size == len(flat):
            kept = root.source
        else:
            kept = data[:size].toreadonly() if borrows else bytes(data[:size])
    return _source(root, kept, has_header or is_followed, lost_tail=lost_tail)


def _size_to_keep(
    root: Place, data: memoryview, is_spare: bool, may_keep_tail: bool
) -> tuple[int, bool]:
    """How many of the bytes to keep, and whether that leaves a tail behind."""
    end = writer().spare_room_start(root) if is_spare else writer().data_end(root)
    if end == len(data):
        return end, False
    if writer().addresses_tail(root, end) or not (is_spare or only_zeros(data, end, len(data))):
        return (len(data), False) if may_keep_tail else (end, True)
    return end, not end


def whole_source(root: Place, _is_lossy: bool, start: int, end: int) -> Source:
    """What a `Document` keeps: all of its buffer, where it lies."""
    data = root.source if type(root.source) is bytes else memoryview(root.source).cast("B")
    flat = memoryview(data)
    has_header = bool(find_header(flat, prefix_size_of(root), start))
    return _source(root, data, has_header or not is_padding(flat, end, len(data)), is_document=True)


def _source(root: Place, data: bytes | memoryview, surrounded: bool, **flags: Any) -> Source:
    table: Any = root.plan.type
    prefix_size = prefix_size_of(root)
    return Source(data, table.hint, root.position, prefix_size, root.options, surrounded, **flags)


def _has_positions(data: memoryview, prefix_size: int) -> bool:
    """Whether this is of a built-in format, whose tables may address outside bytes."""
    return bytes(data[prefix_size + OFFSET_SIZE :][:IDENTIFIER_SIZE]) in FORMATS


def _may_address_tail(data: memoryview, prefix_size: int) -> bool:
    """Whether this may be a built-in format that has no header, and yet uses a tail."""
    return _has_positions(data, prefix_size) or data[-ZIP_END_SIZE:][: len(ZIP_END)] == ZIP_END
