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
    pieces: list[str] = []

    def keep(piece: str) -> None:
        """Python code, unlike `pieces.append`, lets other threads and Ctrl-C in."""
        pieces.append(piece)

    write_json(data, keep, indent, ensure_ascii=ensure_ascii, convert=convert)
    return "".join(pieces)


def write_json(
    data: Any,
    write: Callable[[str], object],
    indent: int | None = 2,
    *,
    ensure_ascii: bool = True,
    convert: Convert = _unchanged,
) -> None:
    """Pass the text to `write` in pieces. It has no final newline.

    `bytes` count as a list of numbers. With `indent=None` all is on one line. Where `data` is an
    object, `convert` turns it into plain data, which the C engine does as it writes.
    """
    loops().write_json(data, convert, write, indent, _quote if ensure_ascii else _quote_naturally)


def _quote_naturally(text: str) -> str:
    """Control characters could drive a terminal, and UTF-8 cannot hold a lone surrogate."""
    quoted = json.encoder.encode_basestring(text)
    return _UNPRINTABLE.sub(lambda found: _quote(found[0])[1:-1], quoted)
