"""An error in a text, and its line and column."""

from __future__ import annotations

from typing import NamedTuple

_EXCERPT_REACH = 80
_LONGEST_QUOTATION = 40


class LexingError(Exception):
    """`offset` counts characters. It is None for a literal that was parsed apart from its text."""

    def __init__(self, reason: str, offset: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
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
