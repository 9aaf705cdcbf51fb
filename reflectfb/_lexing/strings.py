"""String literals."""

from __future__ import annotations

import re

from .errors import LexingError

_UNESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"} | {c: c for c in "\"'\\/"}
_ESCAPED = {char: f"\\{letter}" for letter, char in _UNESCAPED.items() if letter not in "'/"}
_ESCAPE = r"(?s)((?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\.|[\x00-\x1f])"


def is_string(token: str) -> bool:
    """Whether a token is a whole string. A quote that nothing closes is a token by itself."""
    return len(token) > 1 and token[0] in "\"'"


def unquote(token: str, errors: str = "strict") -> str:
    """The text of a string token. `errors` treats `\\x` escapes that do not make UTF-8."""
    body = token[1:-1]
    if "\\" not in body and body.isprintable():
        return body
    try:
        pieces = enumerate(re.split(_ESCAPE, body))
        encoded = (
            _unescape(piece) if i % 2 else piece.encode(errors=errors) for i, piece in pieces
        )
        return b"".join(encoded).decode(errors=errors)
    except UnicodeError:
        raise LexingError("this string is not valid UTF-8", code="not_utf8") from None


def quote(text: str) -> str:
    """A literal in ASCII that `unquote` and flatc read as `text`."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda match: escaped(match[0]), text) + '"'


def _unescape(escape: str) -> bytes:
    if not escape.startswith("\\"):
        raise LexingError(f"a string cannot hold a raw control character; write {escaped(escape)}")
    if escape[1:] in _UNESCAPED:
        return _UNESCAPED[escape[1]].encode()
    if len(escape) == 2:
        digits = {"x": "two", "u": "four"}.get(escape[1])
        problem = f"needs {digits} hexadecimal digits" if digits else "is not an escape"
        raise LexingError(f"{escape} {problem}")
    if escape[1] == "x":
        return bytes.fromhex(escape[2:])
    try:
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be").encode()
    except UnicodeError:
        raise LexingError("this string has half of a surrogate pair", code="not_utf8") from None


def escaped(char: str) -> str:
    """The escape of one character, as flatc and its C++ runtime write it."""
    if char in _ESCAPED:
        return _ESCAPED[char]
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
    return "".join(f"\\u{unit}" for unit in units)
