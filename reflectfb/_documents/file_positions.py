"""Finds the positions in the file that known formats store, which change when the tail moves.

Each format is read from the bytes themselves, so this works whatever the user's schema knows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .._errors import EncodeError
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, vtable_offset
from . import zips
from .image import Image, Piece

_MODEL_SUBGRAPHS, _MODEL_BUFFERS, _SUBGRAPH_OPERATORS = 2, 4, 3
_BUFFER_OFFSET, _OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET = 1, 9
_EXECUTORCH_MAGIC = b"eh00"
_EXECUTORCH_PROGRAM_SIZE, _EXECUTORCH_SEGMENT_BASE = 16, 24
_POSITION_SIZE = 8


class File(NamedTuple):
    """What the formats need to know of a file, besides its bytes."""

    prefix_size: int
    identifier: bytes
    header_size: int
    old_end: int
    """Where the data ended when the positions were stored."""


class Positions(NamedTuple):
    """The numbers in one format's file that must follow the tail."""

    sites: list[tuple[int, int]]
    """Where each is stored, and its size."""
    tail_start: int | None
    """Where the format says that the tail's content starts."""
    explains_tail: bool
    explains_header: bool = False
    is_archive: bool = False

    def values(self, image: Image) -> list[int]:
        return [image.number(*site) for site in self.sites]

    def shifted(self, image: Image, shift: int) -> list[Piece]:
        try:
            return [
                (at, (image.number(at, size) + shift).to_bytes(size, "little"))
                for at, size in self.sites
            ]
        except OverflowError:
            reason = f"a stored position does not fit its field once it moves by {shift} bytes"
            raise EncodeError(reason, code="out_of_range") from None


Format = Callable[[Image, File, int], Positions | None]
"""Takes a revision of the source whose positions are not corrected yet, and where its data ends."""


def find(image: Image, file: File, end: int) -> dict[Format, Positions]:
    """What each format that the file has says of it."""
    found: dict[Format, Positions] = {}
    for read in (_tflite, _executorch, _zip):
        try:
            if positions := read(image, file, end):
                found[read] = positions
        except IndexError:
            # Its offsets lead out of the file, so it only looks like this format.
            continue
    return found


def _tflite(image: Image, file: File, end: int) -> Positions | None:
    if file.identifier != b"TFL3":
        return None
    model = [file.prefix_size + image.number(file.prefix_size, OFFSET_SIZE)]
    buffers = _elements(image, model, _MODEL_BUFFERS)
    operators = _elements(image, _elements(image, model, _MODEL_SUBGRAPHS), _SUBGRAPH_OPERATORS)
    fields = _fields(image, buffers, _BUFFER_OFFSET)
    fields |= _fields(image, operators, _OPERATOR_LARGE_CUSTOM_OPTIONS_OFFSET)
    # The converter writes 1 as a placeholder.
    stored = {at: value for at in sorted(fields) if (value := image.number(at, _POSITION_SIZE)) > 1}
    sites = [(at, _POSITION_SIZE) for at in stored]
    return Positions(sites, min(stored.values(), default=None), explains_tail=True)


def _fields(image: Image, tables: Iterable[int], field_id: int) -> set[int]:
    """Where those of the tables that store a field have it."""
    found, entry = set(), vtable_offset(field_id)
    for table in tables:
        vtable = table - image.number(table, OFFSET_SIZE, signed=True)
        if entry < image.number(vtable, 2) and (offset := image.number(vtable + entry, 2)):
            found.add(table + offset)
    return found


def _elements(image: Image, tables: Iterable[int], field_id: int) -> set[int]:
    """Where the elements lie of a field that is a vector of tables."""
    vectors = {at + image.number(at, OFFSET_SIZE) for at in _fields(image, tables, field_id)}
    found, done = set(), 0
    for vector in sorted(vectors):
        end = vector + OFFSET_SIZE * (1 + image.number(vector, OFFSET_SIZE))
        # Vectors that overlap are read only once.
        for at in range(max(vector + OFFSET_SIZE, done), end, OFFSET_SIZE):
            found.add(at + image.number(at, OFFSET_SIZE))
        done = max(done, end)
    return found


def _executorch(image: Image, file: File, end: int) -> Positions | None:
    start = OFFSET_SIZE + IDENTIFIER_SIZE
    if file.prefix_size or file.header_size < _EXECUTORCH_SEGMENT_BASE + _POSITION_SIZE - start:
        return None
    if image.read(start, len(_EXECUTORCH_MAGIC)) != _EXECUTORCH_MAGIC:
        return None
    sites = [(_EXECUTORCH_PROGRAM_SIZE, _POSITION_SIZE)]
    # Without segments, the base is 0.
    if image.number(_EXECUTORCH_SEGMENT_BASE, _POSITION_SIZE):
        sites.append((_EXECUTORCH_SEGMENT_BASE, _POSITION_SIZE))
    return Positions(sites, image.number(*sites[0]), explains_tail=True, explains_header=True)


def _zip(image: Image, file: File, end: int) -> Positions | None:
    archive = zips.find(image, end)
    if not archive:
        return None
    gap = archive.start - end
    is_whole_tail = gap <= zips.LONGEST_COMMENT and not any(image.read(end, gap))
    is_whole_tail &= not any(image.read(archive.end, image.size - archive.end))
    if archive.origin == end - file.old_end:
        return Positions(
            archive.sites, archive.start - archive.origin, is_whole_tail, is_archive=True
        )
    return Positions([], None, is_whole_tail, is_archive=True)
