"""The format's fixed numbers."""

from typing import Final

OFFSET_SIZE: Final = 4
WIDE_OFFSET_SIZE: Final = 8
IDENTIFIER_SIZE: Final = 4
VTABLE_HEADER_SIZE: Final = 4
SMALLEST_BUFFER: Final = 12
LARGEST_OFFSET: Final = 2**31 - 1
LARGEST_PAYLOAD: Final = LARGEST_OFFSET - 128
"""The most bytes that may lie behind 32-bit offsets, with room left for a header and padding."""
LARGEST_TABLE: Final = 0xFFFF
LARGEST_ID: Final = (LARGEST_TABLE - VTABLE_HEADER_SIZE) // 2 - 1
LONGEST_ARRAY: Final = 0xFFFF
FORCED_ALIGNMENTS: Final = (1, 2, 4, 8, 16, 32)
"""What `force_align` can be on a struct, and on a vector that flatc is to write."""
VECTOR_ALIGNMENTS: Final = tuple(2**exponent for exponent in range(13))
"""What `force_align` can be on a vector. Real schemas ask for up to a page, which flatc reads."""
FLEXBUFFER_ALIGNMENT: Final = 8
DEEPEST_STRUCT: Final = 64
MOST_TRAILING_ZEROS: Final = 63
"""How many zeros can end a file and still be padding: some writers align to 64."""
ALWAYS_KEPT_ALIGNMENT: Final = 64
"""Stored bytes keep their alignment up to this when they move, as a reader may rely on it."""


def is_one_of(alignments: tuple[int, ...], alignment: object) -> bool:
    return isinstance(alignment, int) and alignment in alignments


def round_up(position: int, alignment: int) -> int:
    return position + -position % alignment


def vtable_offset(field_id: int) -> int:
    """Where a vtable keeps the entry of a field."""
    return VTABLE_HEADER_SIZE + 2 * field_id
