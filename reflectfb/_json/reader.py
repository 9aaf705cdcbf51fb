"""Text to plain data. The engine takes strict JSON; here are flatc's syntax and all messages."""

from __future__ import annotations

import contextlib
import io
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._errors import DecodeError, Step
from .._layout.wire import DEEPEST_STRUCT
from .._lexing import END, LexingError, Tokens, is_string, locate, token_pattern
from .._lexing.errors import shorten
from .._lexing.strings import unquote
from .._runtime.messages import depth_limit
from .._runtime.options import Limits
from .direction import common_case, loops
from .floats import rounds_alike
from .long_vectors import LONG, ParsedBytes

_CONSTANTS = {"true": True, "false": False, "null": None}
_STRICT_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?")
_CLOSERS = {"{": "}", "[": "]"}


class Bare(str):
    """A name or a number with no quotes, kept as text because its field decides its value."""

    __slots__ = ()


class _Tokens(Tokens):
    """A run of numbers, each with its comma, is one token, since a model has millions of them.

    The engine reads each run. One that it declines is read token by token, so runs are kept short.
    """

    pattern = token_pattern(
        r"-?\d [-+.0-9eE]{0,32}+ , [\ \t\r\n]*+ [-\d] [-+.,0-9eE\ \t\r\n]{32,65536} , |"
    )


def _is_run(token: str) -> bool:
    return len(token) > 1 and token[-1] == ","


def parse(text: str, limits: Limits, *, any_value: bool = False) -> Any:
    """The root must be an object, unless `any_value` is set."""
    # A mistake is left to the parser below, which will explain it.
    with contextlib.suppress(ValueError, RecursionError):
        data = loops().read_json(text, None, read_number)
        if data is not NotImplemented and (any_value or isinstance(data, dict)):
            return data
    return parse_relaxed(text, limits, any_value=any_value)


def parse_relaxed(text: str, limits: Limits, *, any_value: bool = False) -> Any:
    return _Parser(text, limits).document(any_value)


def read_number(text: str) -> float | Bare:
    """A number of strict JSON. It stays text if the type of its field could change its value."""
    if not text.lstrip("-").isdigit():
        return number if rounds_alike(number := float(text)) else Bare(text)
    try:
        return Bare(text) if text == "-0" else int(text)
    except ValueError:  # Python refuses thousands of digits.
        return Bare(text)


def place_by_path(error: DecodeError, text: str) -> DecodeError:
    """Add the line and the column of the value at the error's path."""
    return _placed(error, text, _offset_of(text, error._steps_outward[::-1]))


def _placed(error: DecodeError, text: str, offset: int) -> DecodeError:
    line, column, _ = locate(text, offset)
    error.offset = offset
    return error._prefixed(f"line {line}, column {column}: ")


def _offset_of(text: str, steps: Sequence[Step]) -> int:
    """Where the value at a path starts, in a text that has parsed.

    If the text lacks that value, this gives the last one on the way to it.
    """
    tokens = _Tokens(text)
    items, index, found = tokens.items, 0, 0
    for step in steps:
        position = 0
        for start in _children(items, index):
            token = items[start]
            if items[index] == "{":
                if _string_or_name(token) == step:
                    found, index = start, start + 2
                    break
            elif _is_run(token) and isinstance(step, int):
                if step - position < token.count(","):
                    rest = token.split(",", step - position)[-1].lstrip()
                    return tokens.offset(start) + len(token) - len(rest)
                position += token.count(",")
            elif position == step:
                found = index = start
                break
            else:
                position += 1
        else:
            break
    return tokens.offset(found)


def _string_or_name(token: str) -> str:
    with contextlib.suppress(LexingError):
        return unquote(token, "surrogateescape") if is_string(token) else token
    return token


def _children(items: list[str], opener: int) -> Iterator[int]:
    """The index of the first token of each entry, element or run."""
    if items[opener] not in _CLOSERS:
        return
    yield opener + 1
    level = 0
    for index in range(opener + 1, len(items)):
        token = items[index]
        if token == "," or _is_run(token):
            if not level:
                yield index + 1
        elif token in _CLOSERS:
            level += 1
        elif token in ("]", "}") and (level := level - 1) < 0:
            return


def _as_bytes(items: list[Any], _: int) -> bytes | None:
    # `bytes` would also take true and false.
    with contextlib.suppress(ValueError):
        return bytes(items) if {int}.issuperset(map(type, items)) else None
    return None


class _Parser:
    def __init__(self, text: str, limits: Limits) -> None:
        self._tokens: Tokens = _Tokens(text)
        self._max_depth = limits.max_depth
        # Each table may be in a vector, and each struct in an array.
        self._deepest = 2 * (limits.max_depth + DEEPEST_STRUCT) + 1
        self._path: list[Step] = []
        self._as_bytes = common_case("bytes", _as_bytes)

    def document(self, any_value: bool) -> Any:
        tokens = self._tokens
        try:
            if tokens.peek() != "{" and not any_value:
                raise tokens.unexpected("an object, which starts with '{'")
            data = self._value()
            if tokens.peek() != END:
                raise tokens.unexpected("the end of the text")
            return data
        except LexingError as fault:
            failure = fault
        except RecursionError:
            failure = tokens.error(
                "the text nests too deep for this thread's stack", code="too_deep"
            )
        error = DecodeError._like(failure)._within(*self._path)
        raise _placed(error, tokens.text, failure.offset or 0)

    def _value(self) -> Any:
        tokens = self._tokens
        token = tokens.items[tokens.index]
        if token in _CLOSERS:
            if len(self._path) == self._deepest:
                raise tokens.error("the text nests too deep", code="too_deep")._advised(
                    depth_limit(self._max_depth)
                )
            tokens.index += 1
            return self._object() if token == "{" else self._list()
        if is_string(token):
            return self._string()
        if _is_run(token):
            raise tokens.error("expected '[' before these numbers")
        if token in _CONSTANTS:
            return _CONSTANTS[tokens.take()]
        if _STRICT_NUMBER.fullmatch(token):
            return read_number(tokens.take())
        return Bare(tokens.literal(calls=True))

    def _string(self) -> str:
        token = self._tokens.peek()
        try:
            return self._tokens.string("surrogateescape")
        except LexingError as fault:
            # Standard JSON allows half of a surrogate pair, which is how we write a stray byte.
            try:
                return str(json.loads(token))
            except ValueError:
                raise fault from None

    def _object(self) -> dict[str, Any]:
        tokens, path = self._tokens, self._path
        entries: dict[str, Any] = {}
        while not tokens.accept("}"):
            key = self._string() if is_string(tokens.peek()) else tokens.name("a key or '}'")
            if key in entries:
                raise tokens.error(f"the key {shorten(key)!r} is repeated", tokens.index - 1)
            tokens.expect(":")
            path.append(key)
            entries[key] = self._value()
            path.pop()
            self._separator("}")
        return entries

    def _list(self) -> list[Any] | ParsedBytes:
        """While a list holds only bytes, each run is packed as soon as it has been read."""
        packed = io.BytesIO()
        items: list[Any] = []
        while not self._tokens.accept("]"):
            self._elements(items, packed.tell())
            if len(items) > LONG or packed.tell():
                if stored := self._as_bytes(items, 0):
                    packed.write(stored)
                    items = []
                else:
                    return self._rest([*packed.getvalue(), *items], 0)
        return ParsedBytes(packed.getvalue()) if packed.tell() else items

    def _rest(self, items: list[Any], before: int) -> list[Any]:
        while not self._tokens.accept("]"):
            self._elements(items, before)
        return items

    def _elements(self, items: list[Any], before: int) -> None:
        """Add one element, or a run of them. `before` elements of the list are not in `items`."""
        if _is_run(self._tokens.peek()):
            self._run(items, before)
        else:
            self._path.append(before + len(items))
            items.append(self._value())
            self._path.pop()
            self._separator("]")

    def _run(self, items: list[Any], before: int) -> None:
        outer = self._tokens
        run = outer.take()
        if (numbers := loops().read_json(f"[{run[:-1]}]", None, read_number)) is not NotImplemented:
            items += numbers
            return
        self._tokens = Tokens(f"{run}]")
        try:
            self._rest(items, before)
        except LexingError as fault:
            start = outer.offset(outer.index - 1)
            raise LexingError._like(fault, offset=start + (fault.offset or 0)) from None
        finally:
            self._tokens = outer

    def _separator(self, closer: str) -> None:
        tokens = self._tokens
        if not tokens.accept(",") and tokens.peek() != closer:
            raise tokens.unexpected(f"',' or {closer!r}")
