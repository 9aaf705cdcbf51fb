"""Where a value lies in a buffer."""

from __future__ import annotations

from typing import Any, NamedTuple

from .options import ReadOptions
from .plans import Plan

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
