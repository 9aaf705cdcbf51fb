"""An error in a text, and its line and column."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._errors import Code, Error

_EXCERPT_REACH = 80
_LONGEST_QUOTATION = 40
_LONGEST_COMPARED_NAME = 200


class LexingError(Error):
    """`offset` counts characters. It is None for a literal that was parsed apart from its text."""

    def __init__(self, reason: str, offset: int | None = None, *, code: Code = "syntax") -> None:
        super().__init__(reason, code=code)
        self.offset = offset


class Location(NamedTuple):
    line: int
    column: int
    excerpt: str
    """The source line, and a caret under the column."""


def locate(text: str, offset: int) -> Location:
    start = text.rfind("\n", 0, offset) + 1
    before = text[max(start, offset - _EXCERPT_REACH) : offset]
    after = text[offset : offset + _EXCERPT_REACH].partition("\n")[0]
    shown = "".join(char if char.isprintable() else " " for char in before + after).rstrip()
    excerpt = f"    {shown}\n    {' ' * len(before)}^"
    return Location(text.count("\n", 0, offset) + 1, offset - start + 1, excerpt)


def shorten(text: str) -> str:
    """As much of a user's text as a message should repeat."""
    return text if len(text) <= _LONGEST_QUOTATION else f"{text[:_LONGEST_QUOTATION]}..."


def name_and_nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    by_lowercase = {candidate.lower(): candidate for candidate in known}
    start = name[:_LONGEST_COMPARED_NAME]
    nearest = difflib.get_close_matches(start.lower(), by_lowercase, n=1, cutoff=0)
    hint = f"; the nearest is {by_lowercase[nearest[0]]!r}" if nearest else ""
    return f"{shorten(name)!r}{hint}"
