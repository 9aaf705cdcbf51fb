"""The loops of JSON and dicts, in Python. `../c/json` has the same functions."""

from __future__ import annotations

import functools
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_F = TypeVar("_F")

_NUMBERS_PER_LINE = 16
_NUMBERS_PER_PIECE = _NUMBERS_PER_LINE * 1024
_BYTE_TEXTS = tuple(map(str, range(256)))
_NEGATIVE_ZERO = re.compile(r"-0(?![^\s,\]}])")
_LONG_TEXT = 1 << 22
_CHARACTERS_PER_QUOTE = 400
_CONSTANTS = {None: "null", True: "true", False: "false"}


def common_case(kind: str, otherwise: _F, /, **details: Any) -> _F:
    """A function that gives the same results as `otherwise`, and may be faster.

    In C it converts the common values of `kind` itself, and calls `otherwise` for the rest.
    """
    return otherwise


def measure(data: object) -> tuple[int, float] | None:
    """The two sizes that `_json/expansion.py` compares, or None to leave the count to it."""
    return None


def shortcut(name: str, otherwise: _F, /, *helpers: Any) -> _F:
    """A function that gives the same results as `otherwise`, which is the public call `name`.

    In C it finds the class's function and runs it, with no Python code in between.
    `_json/shortcuts.py` describes the helpers.
    """
    return otherwise


def read_json(
    text: str, convert: Callable[[Any, int], Any] | None, read_number: Callable[[str], Any]
) -> Any:
    """`convert(data, 0)` for the object in a strict text, or with None the data of any value.

    For other texts it gives `NotImplemented`, before any hook of a user's has run. A repeated key
    may raise `ValueError` instead. `read_number` gives the plain data of a number's text.
    """
    # The relaxed parser suits a long text of numbers: it packs bytes, and lets Ctrl-C in.
    if len(text) > _LONG_TEXT and len(text) > _CHARACTERS_PER_QUOTE * text.count('"'):
        return NotImplemented
    try:
        data = _parser(read_number, bool(_NEGATIVE_ZERO.search(text))).decode(text)
    except ValueError:
        return NotImplemented
    if not convert:
        return data
    return convert(data, 0) if isinstance(data, dict) else NotImplemented


@functools.cache
def _parser(read_number: Callable[[str], Any], has_negative_zero: bool) -> json.JSONDecoder:
    return json.JSONDecoder(
        object_pairs_hook=_without_repeats,
        parse_float=read_number,
        parse_constant=read_number,
        # A hook for integers is slow, and only -0 needs one: a float field keeps its sign.
        parse_int=read_number if has_negative_zero else None,
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return entries


def write_json(
    value: Any,
    convert: Callable[[Any, int], Any],
    receive: Callable[[str], object] | None,
    indent: int | None,
    quote: Callable[[str], str],
) -> str | None:
    """The text of the plain data `convert(value, 0)`, unless `receive` takes it in pieces.

    Any sequence that is not a list or a tuple holds numbers, and is read a slice at a time.
    `quote` gives the text of a string.
    """
    pieces: list[str] = []
    write = receive or pieces.append
    step = " " * (indent or 0)
    spellers: dict[type, Callable[[Any], str]] = {
        str: quote,
        int: repr,
        float: _float_text,
        bool: _CONSTANTS.__getitem__,
        type(None): _CONSTANTS.__getitem__,
    }

    def write_value(value: Any, newline: str) -> None:
        """`newline` leads to the column where the value's closing bracket goes."""
        if spell := spellers.get(type(value)):
            write(spell(value))
        elif isinstance(value, dict):
            write_object(value, newline)
        else:
            write_list(value, newline)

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
        if isinstance(items, list | tuple) and not are_numbers(items):
            for item in items:
                write(before)
                write_value(item, inner)
                before = between
        elif len(items) <= _NUMBERS_PER_LINE:
            write(f"[{', '.join(number_texts(items[:]))}]")
            return
        else:
            for start in range(0, len(items), _NUMBERS_PER_PIECE):
                texts = number_texts(items[start : start + _NUMBERS_PER_PIECE])
                write(before + between.join(_lines(texts)))
                before = between
        write(newline + "]")

    def are_numbers(items: Sequence[Any]) -> bool:
        """Whether the items share lines. Strings among numbers name floats that are not finite."""
        kinds = set(map(type, items))
        return not kinds or (kinds <= spellers.keys() and not kinds.isdisjoint((int, float, bool)))

    def number_texts(items: Sequence[Any]) -> list[str]:
        if isinstance(items, bytes):
            return [_BYTE_TEXTS[byte] for byte in items]
        kinds = set(map(type, items))
        if kinds == {int} or (kinds == {float} and all(map(math.isfinite, items))):
            return list(map(repr, items))
        return [spellers[type(item)](item) for item in items]

    write_value(convert(value, 0), "" if indent is None else "\n")
    return None if receive else "".join(pieces)


def _lines(texts: list[str]) -> list[str]:
    starts = range(0, len(texts), _NUMBERS_PER_LINE)
    return [", ".join(texts[start : start + _NUMBERS_PER_LINE]) for start in starts]


def _float_text(number: float) -> str:
    # Only a FlexBuffer leaves an infinity as a float: there, "inf" would be a string.
    return repr(number).replace("inf", "1e999")
