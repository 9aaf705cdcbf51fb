"""The formats that keep bytes outside the FlatBuffer, and where each stores their positions.

Fields are given by their ids, so that the positions can be found whatever the user's schema knows.
"""

from __future__ import annotations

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

IDENTIFIERS = b"".join(FORMATS)
"""For the C engine, which leaves roots of these formats to the Python `encode`."""
