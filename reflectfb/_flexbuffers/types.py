"""The format's type numbers, and the list that remembers which of them it was stored as.

A value's packed type is one byte, `type << 2 | log2(width)`. Null, numbers and booleans lie in
their parent's slot. For any other value the slot holds an offset, which counts backwards.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

NULL: Final = 0
INT: Final = 1
UINT: Final = 2
FLOAT: Final = 3
KEY: Final = 4
STRING: Final = 5
MAP: Final = 9
VECTOR: Final = 10
BLOB: Final = 25
BOOL: Final = 26

WIDTHS: Final = (1, 2, 4, 8)
INLINE: Final = frozenset({NULL, INT, UINT, FLOAT, BOOL})
INDIRECT: Final = {6: INT, 7: UINT, 8: FLOAT}
"""Numbers that lie behind an offset."""

TYPED_VECTORS: Final[dict[int, tuple[int, int | None]]] = {
    11: (INT, None),
    12: (UINT, None),
    13: (FLOAT, None),
    14: (KEY, None),
    # This obsolete vector of strings does not give the width of their lengths, so they are
    # read as keys.
    15: (KEY, None),
    36: (BOOL, None),
    **{16 + index: (INT + index % 3, 2 + index // 3) for index in range(9)},
}
"""For each type of typed vector: that of its elements, and its length if that is fixed."""

CODES: Final[dict[int, dict[int, str]]] = {
    INT: {1: "b", 2: "h", 4: "i", 8: "q"},
    UINT: {1: "B", 2: "H", 4: "I", 8: "Q"},
    FLOAT: {4: "f", 8: "d"},
}
"""The `struct` module's code for a number of each type and width."""


class TypedVector(list[Any]):
    """A list that is written with one type for all its elements, and not one for each.

    Other languages read the two kinds of vector with different calls, so a vector must be written
    back as the kind that it was.
    """

    def __init__(self, values: Iterable[Any], element: int, width: int, is_fixed: bool) -> None:
        super().__init__(values)
        self.element = element
        self.width = width
        self.is_fixed = is_fixed
