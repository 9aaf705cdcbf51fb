"""Plain data as standard JSON text. The loop that lays it out is the engine's."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from .direction import Convert, loops

_UNPRINTABLE = re.compile("[\x7f-\x9f\ud800-\udfff]")
_quote: Callable[[str], str] = json.encoder.encode_basestring_ascii


def _unchanged(data: Any, _: int) -> Any:
    return data


def format_json(
    data: Any, indent: int | None = 2, *, ensure_ascii: bool = True, convert: Convert = _unchanged
) -> str:
    """Where `data` is an object, `convert` turns it into plain data, which C does as it writes."""
    text: str = loops().write_json(data, convert, None, indent, QUOTES[bool(ensure_ascii)])
    return text


def write_json(
    data: Any, write: Callable[[str], object], indent: int | None = 2, *, ensure_ascii: bool = True
) -> None:
    """Pass the text to `write` in pieces. It has no final newline.

    `bytes` count as a list of numbers. With `indent=None` all is on one line.
    """
    loops().write_json(data, _unchanged, write, indent, QUOTES[bool(ensure_ascii)])


def _quote_naturally(text: str) -> str:
    """Control characters could drive a terminal, and UTF-8 cannot hold a lone surrogate."""
    quoted = json.encoder.encode_basestring(text)
    return _UNPRINTABLE.sub(lambda found: _quote(found[0])[1:-1], quoted)


QUOTES = (_quote_naturally, _quote)
"""The functions that give a string's text, without `ensure_ascii` and with it."""
