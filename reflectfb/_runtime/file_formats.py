"""The formats that keep bytes outside the FlatBuffer, and where each stores their positions.

Fields are given by their ids, so that the positions can be found whatever the user's schema knows.
"""

from __future__ import annotations

from .._layout.wire import vtable_offset
from .._tuples import NamedTuple


class Address(NamedTuple):
    """The tables of one type, and their two uint64 fields that address outside bytes."""

    route: tuple[tuple[str, int], ...]
    """The name and the id of each vector of tables that leads from the root to them."""
    offset: int
    size: int
    inline: int | None = None
    """The byte vector that holds the content when it is not outside."""
    keys: tuple[str, str] | None = None
    """`inline` may instead be a FlexBuffer map with an offset and a size under these keys."""


class Header(NamedTuple):
    """It follows the identifier, and has four magic bytes, its length as a uint32, and uint64s.

    The last four attributes say where those lie in the file.
    """

    magic: bytes
    length: int
    data_offset: int | None
    data_size: int
    """With the offset, this gives where the FlatBuffer ends."""
    base: int
    """Offsets count from here. It is 0 if there are no outside bytes."""
    outside_size: int
    """An older header ends before this."""


class Format(NamedTuple):
    addresses: tuple[Address, ...]
    alignment: int
    """The least that new outside bytes get."""
    least_offset: int = 0
    """A smaller offset addresses nothing."""
    header: Header | None = None
    """Without one, offsets count from the file's start."""


def _executorch(segments: int, header: Header) -> Format:
    return Format((Address((("segments", segments),), 0, 1),), 128, header=header)


_BUFFERS = Address((("buffers", 4),), 1, 2, inline=0)
_OPERATORS = Address(
    (("subgraphs", 2), ("operators", 3)), 9, 10, inline=5, keys=("bytecode_offset", "bytecode_size")
)

FORMATS = {
    # TFLite's writers use an offset of 1 as a placeholder.
    b"TFL3": Format((_BUFFERS, _OPERATORS), 64, least_offset=2),
    b"ET12": _executorch(4, Header(b"eh00", 32, None, 16, 24, 32)),
    b"FT01": _executorch(1, Header(b"FH01", 40, 16, 24, 32, 40)),
}
"""By file identifier."""

ZIP_END, ZIP_END_SIZE = b"PK\5\6", 22
"""The signature and the size of a zip archive's last record, without its comment."""

IDENTIFIERS = b"".join(FORMATS)
"""For the C engine, which looks for positions only in these formats."""


class Search(NamedTuple):
    """An `Address` for the engines' `may_store_position`. C reads it by position.

    Each field is given as one byte, which is the offset of its entry in a vtable.
    """

    identifier: bytes
    magic: bytes
    route: bytes
    numbers: bytes
    """In ascending order. A table has no position in its fields if all these are 0."""
    inline: bytes
    key: bytes
    """It has none in `inline` unless that contains these bytes. Empty if it never has."""


def _search(identifier: bytes, known: Format, address: Address) -> Search:
    # Where an offset of 0 addresses nothing, the size needs no look.
    numbers = [address.offset] if known.least_offset else sorted(address[1:3])
    return Search(
        identifier,
        known.header.magic if known.header else b"",
        bytes(vtable_offset(field_id) for _, field_id in address.route),
        bytes(map(vtable_offset, numbers)),
        b"" if address.inline is None else bytes([vtable_offset(address.inline)]),
        address.keys[0].encode() if address.keys else b"",
    )


SEARCHES = tuple(
    _search(identifier, known, address)
    for identifier, known in FORMATS.items()
    for address in known.addresses
)
