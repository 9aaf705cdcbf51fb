"""Gives types to scalars and structs: a size from their room, and a kind from their values."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Iterable, Sequence

from .. import _layout as layout
from .._layout.scalars import LARGEST_FLOAT32
from .._layout.wire import FORCED_ALIGNMENTS, OFFSET_SIZE
from .buffers import Buffers
from .findings import NO_TAG, FoundField, FoundStruct, Inline, ObjectKind, Objects, all_fields
from .footprints import Footprints

_INTEGERS = {8: layout.INT64, 4: layout.INT32, 2: layout.INT16, 1: layout.UINT8}
_FLOATS = {8: layout.FLOAT64, 4: layout.FLOAT32}
_LARGEST_STRUCT = 256
_MOST_PADDING = 2 * max(FORCED_ALIGNMENTS) - 1
_MOST_SAMPLES = 256
_USUAL_FLOATS = (1e-15, 1e15)


def assign_types(footprints: Footprints, root: Objects) -> None:
    for field in all_fields(root):
        if field.is_inline_vector:
            _type_elements(footprints, field)
        elif not field.members:
            sites = list(field.sites.values())
            field.inline = _type_of(
                footprints.buffers, sites, _size(footprints.buffers, sites, field.room)
            )
        for member in field.members.values():
            if member.kind is ObjectKind.STRUCT:
                member.inline = _union_struct(footprints, member.positions)


def element_sizes(footprints: Footprints, vector: int) -> range:
    """The sizes with which a vector's elements leave only padding before the next object."""
    buffers = footprints.buffers
    count, start, end = buffers.word(vector), vector + OFFSET_SIZE, footprints.next_start(vector)
    # Zeros that are too many to be padding count as used.
    used = _used(buffers, max(start, end - _MOST_PADDING), end) - start
    if not count:
        return range(0) if used > 0 else range(1, _LARGEST_STRUCT + 1)
    return range(max(-(-used // count), 1), min((end - start) // count, _LARGEST_STRUCT) + 1)


def _used(buffers: Buffers, start: int, end: int) -> int:
    """The position after the last byte that is not 0."""
    return start + len(bytes(buffers.data[start:end]).rstrip(b"\0"))


def _size(buffers: Buffers, sites: list[int], room: int) -> int:
    """The size of an inline value. What follows it within `room` is padding, which is zeros."""
    alignment = math.gcd(8, *sites)
    if room in _INTEGERS and room <= alignment:
        return room
    used = max(_used(buffers, site, site + room) - site for site in sites)
    # A writer pads only to align the value, so the padding is shorter than the alignment.
    size = room - room % alignment or next(size for size in _INTEGERS if size <= room)
    return size if size >= used else room


def _type_elements(footprints: Footprints, field: FoundField) -> None:
    buffers = footprints.buffers
    vectors = [vector for vector in field.vectors if buffers.word(vector)]
    size = _element_size(footprints, vectors) if vectors else None
    are_letters = bool(vectors) and _are_letters(buffers, field.vectors)
    if are_letters:
        field.doubts.append("this may be an [int], since one number is stored like one letter")
    if are_letters or (size in (None, 1) and _are_strings(footprints, field.vectors)):
        field.members, field.vectors = {NO_TAG: Objects(ObjectKind.STRING, field.vectors)}, []
    elif size:
        sites = [buffers.elements(vector, size) for vector in _spread(vectors, _MOST_SAMPLES)]
        each = max(_MOST_SAMPLES // len(sites), 4)
        sample = list(itertools.chain.from_iterable(_spread(run, each) for run in sites))
        is_aligned = all((vector + OFFSET_SIZE) % size == 0 for vector in vectors)
        field.inline = _type_of(buffers, sample, size, is_aligned)
    else:
        field.inline = layout.UINT8
        why = "no size of element fills the room" if vectors else "every vector was empty"
        field.doubts.append(f"{why}, so the type of the elements is unknown")


def _element_size(footprints: Footprints, vectors: list[int]) -> int | None:
    """The size that most of the vectors agree on, of those that all have room for."""
    buffers = footprints.buffers
    most = min((footprints.next_start(at) - at - OFFSET_SIZE) // buffers.word(at) for at in vectors)
    votes: collections.Counter[int] = collections.Counter()
    for sizes, count in collections.Counter(
        element_sizes(footprints, at) for at in vectors
    ).items():
        votes.update({size: count for size in sizes if size <= most})
    alignment = math.gcd(8, *(vector + OFFSET_SIZE for vector in vectors))

    def merit(size: int) -> tuple[int, bool, bool, bool, int]:
        # Between equals: scalars before structs, and any size before the rare `short`.
        is_scalar = size in _INTEGERS and size <= alignment
        return votes[size], is_scalar, size != 2, size % OFFSET_SIZE == 0, size

    return max(votes, key=merit, default=None)


def _are_letters(buffers: Buffers, vectors: list[int]) -> bool:
    texts = map(buffers.text, vectors)
    return all(text is not None and len(text) <= 1 and f"a{text}".isalpha() for text in texts)


def _are_strings(footprints: Footprints, vectors: list[int]) -> bool:
    """Whether bytes that do not read as words are strings still, by the room for a terminator."""
    buffers = footprints.buffers
    if not all(buffers.text(at) is not None for at in vectors):
        return False
    spare = [footprints.next_start(at) - buffers.elements(at).stop for at in vectors]
    return min(spare) >= 1 and OFFSET_SIZE <= max(spare) <= OFFSET_SIZE + 2


def _union_struct(footprints: Footprints, positions: list[int]) -> Inline:
    room = min(_LARGEST_STRUCT, *(footprints.next_start(at) - at for at in positions))
    found = _type_of(footprints.buffers, positions, _size(footprints.buffers, positions, room))
    return found if isinstance(found, FoundStruct) else FoundStruct(found.size, (found,))


def _type_of(buffers: Buffers, sites: list[int], size: int, is_aligned: bool = True) -> Inline:
    alignment = math.gcd(8 if is_aligned else OFFSET_SIZE, *sites)
    sample = _spread(sites, _MOST_SAMPLES)
    if size in _INTEGERS and size <= alignment:
        return _scalar(buffers, sample, size)
    if size % OFFSET_SIZE or alignment < OFFSET_SIZE or size > _LARGEST_STRUCT:
        return FoundStruct(size)
    columns = ([site + offset for site in sample] for offset in range(0, size, OFFSET_SIZE))
    return FoundStruct(size, tuple(_scalar(buffers, column, OFFSET_SIZE) for column in columns))


def _scalar(buffers: Buffers, sites: Iterable[int], size: int) -> layout.Scalar:
    """A float if most values are of a usual size as floats. The bits of an integer seldom are."""
    if size not in _FLOATS:
        return _INTEGERS[size]
    low, high = _USUAL_FLOATS
    read = _FLOATS[size].packer.unpack_from
    values = [value for site in sites if (value := abs(read(buffers.data, site)[0]))]
    usual = sum(low < value < high or value in (math.inf, LARGEST_FLOAT32) for value in values)
    return _FLOATS[size] if 2 * usual > len(values) else _INTEGERS[size]


def _spread(items: Sequence[int], most: int) -> Sequence[int]:
    return items[:: -(-len(items) // most)]
