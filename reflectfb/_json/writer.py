"""Plain data as standard JSON text."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

_NUMBERS_PER_LINE = 16
_LINES_PER_PIECE = 4096
_BYTE_TEXTS = tuple(map(str, range(256)))
_CONSTANTS = {None: "null", True: "true", False: "false"}
_quote: Callable[[str], str] = json.encoder.encode_basestring_ascii
_UNPRINTABLE = re.compile("[\x7f-\x9f\ud800-\udfff]")


def format_json(data: Any, indent: int | None = 2, *, ensure_ascii: bool = True) -> str:
    pieces: list[str] = []
    write_json(data, pieces.append, indent, ensure_ascii=ensure_ascii)
    return "".join(pieces)


def write_json(
    data: Any, write: Callable[[str], object], indent: int | None = 2, *, ensure_ascii: bool = True
) -> None:
    """Pass the text to `write` in pieces. It has no final newline.

    `bytes` count as a list of numbers. With `indent=None` all is on one line.
    """
    step = " " * (indent or 0)
    quote = _quote if ensure_ascii else _quote_naturally
    spellers = _SPELLERS | {str: quote}

    def write_value(value: Any, newline: str) -> None:
        """`newline` leads to the column where the value's closing bracket goes."""
        if isinstance(value, dict):
            write_object(value, newline)
        elif isinstance(value, list | tuple | bytes):
            write_list(value, newline)
        else:
            write(spellers[type(value)](value))

    def write_object(entries: dict[str, Any], newline: str) -> None:
        inner = newline + step
        before, between = "{" + inner, "," + (inner or " ")
        for key, item in entries.items():
            if spell := spellers.get(type(item)):
                write(f"{before}{quote(key)}: {spell(item)}")
            else:
                write(f"{before}{quote(key)}: ")
                write_value(item, inner)
            before = between
        write(newline + "}" if entries else "{}")

    def write_list(items: Sequence[Any], newline: str) -> None:
        inner = newline + step
        before, between = "[" + inner, "," + (inner or " ")
        spell = _number_speller(items)
        if spell is None:
            for item in items:
                write(before)
                write_value(item, inner)
                before = between
        elif len(items) <= _NUMBERS_PER_LINE:
            write(f"[{', '.join(map(spell, items))}]")
            return
        else:
            size = _NUMBERS_PER_LINE * _LINES_PER_PIECE
            for start in range(0, len(items), size):
                write(before + between.join(_lines(items[start : start + size], spell)))
                before = between
        write(newline + "]")

    write_value(data, "" if indent is None else "\n")


def _quote_naturally(text: str) -> str:
    """Control characters could drive a terminal, and UTF-8 cannot hold a lone surrogate."""
    return _UNPRINTABLE.sub(
        lambda found: _quote(found[0])[1:-1], json.encoder.encode_basestring(text)
    )


def _lines(numbers: Sequence[Any], spell: Callable[[Any], str]) -> list[str]:
    texts = [_BYTE_TEXTS[n] for n in numbers] if type(numbers) is bytes else [*map(spell, numbers)]
    starts = range(0, len(texts), _NUMBERS_PER_LINE)
    return [", ".join(texts[start : start + _NUMBERS_PER_LINE]) for start in starts]


def _number_speller(items: Sequence[Any]) -> Callable[[Any], str] | None:
    """How to write each item if the list is one of numbers, which share lines."""
    kinds = {int} if isinstance(items, bytes) else set(map(type, items))
    if kinds <= {int} or (kinds == {float} and all(map(math.isfinite, items))):
        return repr
    # Strings among numbers name floats that are not finite.
    return _scalar_text if kinds <= _SPELLERS.keys() and kinds & {int, float, bool} else None


def _float_text(number: float) -> str:
    # Only a FlexBuffer leaves an infinity as a float: there, "inf" would be a string.
    return repr(number).replace("inf", "1e999")


def _scalar_text(value: Any) -> str:
    return _SPELLERS[type(value)](value)


_SPELLERS: dict[type, Callable[[Any], str]] = {
    str: _quote,
    int: repr,
    float: _float_text,
    bool: _CONSTANTS.__getitem__,
    type(None): _CONSTANTS.__getitem__,
}
