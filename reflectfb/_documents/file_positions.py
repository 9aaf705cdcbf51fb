"""Reads the positions that a built-in format stores, from the bytes and with no schema."""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._codec.position_fields import Site, flexbuffer_sites
from .._errors import DecodeError
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, vtable_offset
from .._paths import Step
from .._runtime.file_formats import FORMATS, Address, Format, Header
from .image import Image
from .spans import LARGEST_KEPT_ALIGNMENT, Span, alignment_of

_HEADER_START = OFFSET_SIZE + IDENTIFIER_SIZE
POSITION_SIZE = 8
_LEAST_VISITS = 2**16
_INT32 = struct.Struct("<i")


class Position(NamedTuple):
    """One table's reference to outside bytes."""

    address: Address
    indexes: tuple[int, ...]
    """The table's index in each vector of the address's route."""
    table: int
    numbers: tuple[int, int]
    """The offset and the size, as they are stored."""
    sites: tuple[Site | None, Site | None]
    """Where those lie. A number that is 0 may be absent."""
    span: Span
    has_inline: bool
    """Whether the table also has content in its byte vector."""

    @property
    def steps(self) -> list[Step]:
        pairs = zip(self.address.route, self.indexes, strict=True)
        return [step for (name, _), index in pairs for step in (name, index)]

    def check_within(self, size: int) -> None:
        """Refuse a position that leads out of a file of this size."""
        start, end = self.span
        if end > size:
            problem = f"this addresses bytes {start} to {end}, and the file has only {size}"
            raise DecodeError(problem, self.table, code="out_of_bounds")._within(*self.steps)


class Positions:
    """All that one file stores. It has none if it is of no built-in format."""

    def __init__(self, image: Image, prefix_size: int, known: Format | None = None) -> None:
        self._image = image
        self.format = known or FORMATS.get(_identifier_of(image, prefix_size))
        self.header: Header | None = None
        self.header_end = self.base = self.data_end = 0
        """The last two are what the header says."""
        self.all: list[Position] = []
        if not self.format:
            return
        try:
            if self.format.header:
                # Without the header there is no base, and so any bytes lie past the file's end.
                self.base = image.size
                self._read_header(self.format.header)
            root = prefix_size + image.number(prefix_size, OFFSET_SIZE)
            least = self.format.least_offset
            self.all = [p for each in self.format.addresses for p in self._read(root, each, least)]
        except IndexError:
            # Its offsets lead out of the file, so it only looks like this format.
            self.format = None

    @functools.cached_property
    def by_table(self) -> dict[int, Position]:
        return {each.table: each for each in reversed(self.all)}

    @functools.cached_property
    def by_numbers(self) -> dict[tuple[int, int], Position]:
        return {each.numbers: each for each in self.all}

    @functools.cached_property
    def spans(self) -> list[Span]:
        """The addressed bytes, in order. Empty ranges are left out."""
        return sorted({each.span for each in self.all if each.numbers[1]})

    @functools.cached_property
    def common_alignment(self) -> int:
        """What the file's writer evidently gave to all its parts. One part alone shows nothing."""
        found = [alignment_of(start, LARGEST_KEPT_ALIGNMENT) for start, _ in self.spans]
        least = self.format.alignment if self.format else 1
        return max(min(found), least) if len(found) > 1 else least

    @functools.cached_property
    def alignments(self) -> dict[Span, int]:
        """What each part keeps if it moves.

        To keep every accident would waste more space with each save. So an alignment counts only as
        far as the other parts share it, or the part's size or the padding before it justify it.
        """
        found, reached = {}, 0
        for start, end in self.spans:
            most = max(self.common_alignment, end - start, 2 * (start - reached))
            found[start, end] = alignment_of(start, min(most, LARGEST_KEPT_ALIGNMENT))
            reached = max(reached, end)
        return found

    def sites(self) -> frozenset[int]:
        """Where the offsets and sizes are stored."""
        sites = [*self.header_sites(), *(site for each in self.all for site in each.sites)]
        return frozenset(site[0] for site in sites if site)

    def header_sites(self) -> list[Site]:
        """The header's numbers that change by as much as the data's size."""
        if not self.header:
            return []
        sites = [self.header.data_size, *([self.header.base] if self.base else [])]
        return [(at, POSITION_SIZE) for at in sites]

    def _read_header(self, header: Header) -> None:
        number = self._image.number
        if self._image.read(_HEADER_START, len(header.magic)) != header.magic:
            return
        end = _HEADER_START + number(_HEADER_START + len(header.magic), OFFSET_SIZE)
        if header.base + POSITION_SIZE <= end <= self._image.size:
            self.header, self.header_end = header, end
            self.base = number(header.base, POSITION_SIZE)
            parts = header.data_offset, header.data_size
            self.data_end = sum(number(at, POSITION_SIZE) for at in parts if at)

    def _read(self, root: int, address: Address, least: int) -> Iterator[Position]:
        image = self._image
        in_options = functools.cache(lambda vector: self._sites_in_options(vector, address))
        tables = _stored_fields(image, _tables(image, root, address), address[1:4])
        for indexes, table, offsets in tables:
            # A segment that stores neither number is an empty one at the base.
            if least and not (offsets[0] or (offsets[2] and address.keys)):
                continue
            offset, size, inline = (table + each if each else 0 for each in offsets)
            vector = inline and inline + image.number(inline, OFFSET_SIZE)
            in_fields = [(at, POSITION_SIZE) if at else None for at in (offset, size)]
            in_vector: list[Any] = in_options(vector) if vector and address.keys else []
            for sites in filter(None, [in_fields, in_vector]):
                first, count = (image.number(*site) if site else 0 for site in sites)
                if first >= least:
                    span = self.base + first, self.base + first + count
                    has_inline = bool(
                        vector and not in_vector and image.number(vector, OFFSET_SIZE)
                    )
                    numbers = (first, count), (sites[0], sites[1])
                    yield Position(address, indexes, table, *numbers, span, has_inline)

    def _sites_in_options(self, vector: int, address: Address) -> list[Site]:
        start = vector + OFFSET_SIZE
        options = self._image.read(start, self._image.number(vector, OFFSET_SIZE))
        return [(start + at, size) for at, size in flexbuffer_sites(options, address.keys)]


def positions_in(data: Any, prefix_size: int) -> Positions:
    flat = memoryview(data).cast("B")
    return Positions(Image(len(flat), [(0, flat)]), prefix_size)


def _identifier_of(image: Image, prefix_size: int) -> bytes:
    start = prefix_size + OFFSET_SIZE
    return image.read(start, IDENTIFIER_SIZE) if start + IDENTIFIER_SIZE <= image.size else b""


_Table = tuple[tuple[int, ...], int]
"""Its indexes along a route, and where it lies."""


def _tables(image: Image, root: int, address: Address) -> list[_Table]:
    tables: list[_Table] = [((), root)]
    for _, field_id in address.route:
        parents, tables = tables, []
        for indexes, parent, (offset,) in _stored_fields(image, parents, (field_id,)):
            if offset:
                vector = parent + offset + image.number(parent + offset, OFFSET_SIZE)
                start, count = vector + OFFSET_SIZE, image.number(vector, OFFSET_SIZE)
                # Only vectors that overlap can have more elements than this.
                if len(tables) + count > max(image.size // OFFSET_SIZE, _LEAST_VISITS):
                    raise IndexError(vector)
                distances = struct.unpack(f"<{count}I", image.read(start, OFFSET_SIZE * count))
                places = map(int.__add__, distances, itertools.count(start, OFFSET_SIZE))
                tables += [((*indexes, index), at) for index, at in enumerate(places)]
    return tables


def _stored_fields(
    image: Image, tables: list[_Table], ids: tuple[int | None, ...]
) -> Iterator[tuple[tuple[int, ...], int, list[int]]]:
    """Each table, with how far into it each of these fields lies, or 0 for an absent one."""

    @functools.cache
    def offsets(vtable: int) -> list[int]:
        size = image.number(vtable, 2)
        entries = (size if each is None else vtable_offset(each) for each in ids)
        return [image.number(vtable + entry, 2) if entry < size else 0 for entry in entries]

    for indexes, table in tables:
        yield indexes, table, offsets(table - image.unpack(_INT32, table))
