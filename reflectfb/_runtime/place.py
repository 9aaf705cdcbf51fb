"""Where a value lies in a buffer."""

from __future__ import annotations

from typing import Any

from .._tuples import NamedTuple
from .options import ReadOptions
from .plans import Plan
from .size_prefixes import prefix_width

WHOLE_BUFFER = 2**63 - 1
"""As an `end`, the buffer's length at the time of reading."""


class Place(NamedTuple):
    """Where a table, a struct or the elements of a vector lie."""

    plan: Plan
    source: Any
    options: ReadOptions
    base: int
    """Where the buffer, or the nested buffer, starts. Alignment is measured from here."""
    end: int
    position: int
    depth: int = 0
    """The number of tables around it."""
    length: int = 0
    """The number of a vector's elements."""
    tags: int = 0
    """Where the tags of a vector of unions start."""


def prefix_size_of(root: Place) -> int:
    """The width of the size prefix that a root table was found behind, or 0 if there was none."""
    plan: Any = root.plan
    # `find_root` fixes the end only where a size prefix states it.
    if root.end == WHOLE_BUFFER:
        return 0
    with memoryview(root.source) as whole, whole.cast("B") as data:
        return prefix_width(data, plan.prefix_size)
