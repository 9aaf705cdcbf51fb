"""Splits a schema or a JSON text into tokens, and steps through them for a parser."""

from __future__ import annotations

import itertools
import re
from typing import ClassVar, Final

from .._errors import Code
from .._layout import Scalar
from .errors import LexingError, shorten
from .numbers import FUNCTIONS, call, parse_float, parse_scalar
from .strings import is_string, unquote

END: Final = ""
"""The token after the last."""

_DEEPEST_CALL = 64
# Keep every group that is repeated with `*+` atomic. Before Python 3.11.5, a plain group that
# failed halfway left the scan at the wrong place (CPython's gh-106052).
_SKIPPED = r"(?> [ \t\r\n\ufeff]++ | //[^\r\n]*+ | /\*.*?\*/ )*+"
_TOKEN = r"""
      [+-]?[A-Za-z_]\w*+
    | [+-]?\.?\d (?> [eEpP][+-] | [\w.] )*+
    | "(?> [^"\\\n]++ | \\. )*+" | '(?> [^'\\\n]++ | \\. )*+'
    | (?: /\* | ["'] ) .*+  # Never closed. Taking the rest keeps the scan linear.
    | . | \Z
"""
_CLOSED_STRING = r"""(?s)"(?>[^"\\\n]++|\\.)*+"|'(?>[^'\\\n]++|\\.)*+'"""
_COMMENT = r"(?s)/\*.*?\*/|//[^\r\n]*|[\r\n]"


def token_pattern(extra: str = "") -> str:
    """The lexer. `extra` is verbose patterns for more kinds of token, each followed by `|`."""
    return f"(?asx) {_SKIPPED} ({extra} {_TOKEN})"


def is_name(token: str) -> bool:
    return token.isidentifier() and token.isascii()


def describe(token: str) -> str:
    """A token as a message should call it."""
    if token == END:
        return "the end of the text"
    if token == "/*":
        return "a comment that is never closed"
    if token in ('"', "'"):
        return "a string that is not closed on its line"
    if token == "\0":
        return "a NUL character, as in UTF-16; save the text as UTF-8"
    return repr(shorten(token))


class Tokens:
    """A text's tokens, as strings, and a cursor. Positions are worked out only for errors.

    A token is a name or number with its sign, a string with its quotes, or one other character.
    A fast reader may walk `items` itself. The last item is always `END`.
    """

    pattern: ClassVar[str] = token_pattern()
    """It is compiled on first use, as that takes longer than the rest of the import."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.index = 0
        self.items: list[str] = re.findall(self.pattern, text)
        if self.items[-2:] == [END, END]:
            self.items.pop()
        last = self.items[-2] if len(self.items) > 1 else END
        if last.startswith("/*"):
            self.items[-2] = "/*"
        elif is_string(last) and not re.fullmatch(_CLOSED_STRING, last):
            self.items[-2] = last[0]

    def peek(self) -> str:
        return self.items[self.index]

    def take(self) -> str:
        """The next token. The cursor stays at `END`."""
        token = self.items[self.index]
        if token:
            self.index += 1
        return token

    def accept(self, token: str) -> bool:
        """Take the next token if it is this one."""
        if self.items[self.index] != token:
            return False
        self.index += 1
        return True

    def expect(self, token: str) -> None:
        if self.items[self.index] != token:
            raise self.unexpected(repr(token))
        self.index += 1

    def name(self, wanted: str = "a name") -> str:
        token = self.items[self.index]
        if not is_name(token):
            raise self.unexpected(wanted)
        self.index += 1
        return token

    def string(self, errors: str = "strict") -> str:
        if not is_string(self.peek()):
            raise self.unexpected("a string")
        try:
            return unquote(self.take(), errors)
        except LexingError as fault:
            raise self.error(fault.reason, self.index - 1, code=fault.code) from None

    def literal(self, *, calls: bool = False) -> str:
        """The text of a bare or quoted value. With `calls`, `rad(90)` gives its result's text."""
        functions: list[str] = []
        while calls and is_name(self.peek()) and self.items[self.index + 1] == "(":
            if self.peek() not in FUNCTIONS:
                if not functions and self.peek().lower() in ("nan", "inf", "infinity", "null"):
                    break  # In a schema, attributes follow.
                raise self.unexpected(f"a number, or one of the functions {', '.join(FUNCTIONS)}")
            if len(functions) == _DEEPEST_CALL:
                raise self.error(f"functions nest more than {_DEEPEST_CALL} deep")
            functions.append(self.take())
            self.take()
        start, token = self.index, self.peek()
        if is_string(token):
            text = self.string().strip(" ")
        elif len(token.strip("/*")) > 1 or token.isalnum() or token == "_":
            text = self.take()
        else:
            raise self.unexpected("a value")
        for function in reversed(functions):
            self.expect(")")
            try:
                text = call(function, parse_float(text))
            except LexingError as fault:
                raise self.error(fault.reason, start, code=fault.code) from None
        return text

    def scalar(self, scalar: Scalar) -> float:
        """A bool, int or float of this type, in any spelling but an enum member's name."""
        start = self.index
        text = self.literal(calls=scalar.is_float)
        try:
            return parse_scalar(text, scalar)
        except LexingError as fault:
            raise self.error(fault.reason, start, code=fault.code) from None

    def doc_comments(self) -> dict[int, tuple[str, ...]]:
        """The lines of `///` comments, by the index of the token that they precede."""
        found: dict[int, tuple[str, ...]] = {}
        if "///" not in self.text:
            return found
        for index, match in enumerate(re.finditer(self.pattern, self.text)):
            if "///" not in match[0]:
                continue
            lines, starts_line = [], index == 0
            for comment in re.compile(_COMMENT).finditer(self.text, match.start(), match.start(1)):
                starts_line = starts_line or "\n" in comment[0] or comment[0] == "\r"
                if comment[0].startswith("///"):
                    if not starts_line:
                        reason = "a /// comment needs a line of its own; use // after code"
                        raise LexingError(reason, comment.start())
                    lines.append(comment[0].removeprefix("///"))
            found[index] = tuple(lines)
        return found

    def offset(self, index: int) -> int:
        """Where a token starts. It scans the text again."""
        return next(itertools.islice(re.finditer(self.pattern, self.text), index, None)).start(1)

    def error(self, reason: str, index: int | None = None, *, code: Code = "syntax") -> LexingError:
        """An error at the token with this index, or else at the next token."""
        return LexingError(reason, self.offset(self.index if index is None else index), code=code)

    def unexpected(self, wanted: str) -> LexingError:
        return self.error(f"expected {wanted}, not {describe(self.peek())}")
