"""Prints what `decode_dynamic` gives in the style of C++'s `FlatBufferToString`."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import _layout as layout
from .._lexing.strings import escaped
from .layouts import MADE_FROM

_ESCAPED = re.compile(r"[^ !#-\[\]-~]")
_RAW_BYTES = range(0xDC80, 0xDD00)
"""Where `surrogateescape` puts the bytes that are not UTF-8."""
_BATCH = 4096
"""Numbers and characters are spelled this many at a time, as each needs a string of its own."""

_Print = Callable[[Any, int], None]
"""Prints a value at a level of nesting."""


class Printer(NamedTuple):
    write: Callable[[str], object]
    delimiter: str
    vector_delimited: bool
    indent: str
    quote: str

    def record(self, record: layout.Table | layout.Struct, fields: Any, level: int) -> None:
        named, inner = MADE_FROM[record].names, self.indent * (level + 1)
        self.write(f"{{{self.delimiter}")
        for index, (name, print_value, value) in enumerate(self._stored(record, fields)):
            self.write(f",{self.delimiter}{inner}" if index else inner)
            if named:
                self.write(f"{self.quote}{name}{self.quote}: ")
            print_value(value, level + 1)
        self.write(f"{self.delimiter}{self.indent * level}}}")

    def _stored(
        self, record: layout.Table | layout.Struct, fields: dict[str, Any]
    ) -> Iterator[tuple[str, _Print, Any]]:
        """The name of each stored field, what prints it, and its value."""
        for field in record.fields:
            value, print_value = fields.get(field.attr), functools.partial(self._value, field.type)
            if isinstance(field, layout.Field) and field.union and field.tag_name in fields:
                tags = fields[field.tag_name]
                print_tag: _Print = functools.partial(self._tag, field.union)
                print_value = functools.partial(self._member, field.union)
                if isinstance(tags, list):
                    print_tag = functools.partial(self._vector, print_tag)
                    print_value = functools.partial(self._vector, print_value)
                    value = zip(tags, value or (), strict=True)
                elif value is not None:
                    value = tags, value
                yield field.tag_name, print_tag, tags
            if value is not None:
                yield field.attr, print_value, value

    def _tag(self, union: layout.Union, tag: str | int, _: int) -> None:
        has_name = isinstance(tag, str) and MADE_FROM[union].names
        self.write(f"{self.quote}{tag}{self.quote}" if has_name else str(_number(union, tag)))

    def _member(self, union: layout.Union, tagged: tuple[str | int, Any], level: int) -> None:
        tag, value = tagged
        if member := union.by_tag.get(_number(union, tag)):
            self._value(member.type, value, level)
        else:
            self.write("null" if value is None else "(?)")

    def _value(self, held: layout.Type, value: Any, level: int) -> None:
        match held:
            case layout.Scalar():
                self.write(_speller(held)(value))
            case layout.Enum():
                self.write(self._enum(held, value))
            case layout.Vector() | layout.Array() if isinstance(held.element, layout.Scalar):
                self._numbers(_speller(held.element), value, level)
            case layout.Vector() | layout.Array():
                self._vector(functools.partial(self._value, held.element), value, level)
            case layout.Table() | layout.Struct():
                self.record(held, value, level)
            case _:
                self.write('"')
                for batch in _batches(value):
                    self.write(_ESCAPED.sub(_escape, batch))
                self.write('"')

    def _enum(self, enum: layout.Enum, value: str | int) -> str:
        if not isinstance(value, str):
            return str(value)
        # C++ looks up no name for a 64-bit value.
        if enum.base.bits == 64:
            return str(enum.numbers[value])
        return f"{self.quote}{value}{self.quote}"

    def _numbers(self, spell: Callable[[Any], str], numbers: Sequence[Any], level: int) -> None:
        separator = f",{self._gap(level + 1)}"

        def print_batch(batch: Sequence[Any], _: int) -> None:
            self.write(separator.join(map(spell, batch)))

        self._vector(print_batch, _batches(numbers), level)

    def _vector(self, print_element: _Print, elements: Any, level: int) -> None:
        gap = self._gap(level + 1)
        self.write(f"[{gap}")
        for index, element in enumerate(elements):
            if index:
                self.write(f",{gap}")
            print_element(element, level + self.vector_delimited)
        self.write(f"{self._gap(level)}]")

    def _gap(self, level: int) -> str:
        """What stands between a vector's brackets and its elements, and after each comma."""
        return self.delimiter + self.indent * level if self.vector_delimited else " "


def _number(union: layout.Union, tag: str | int) -> int:
    return union.numbers[tag] if isinstance(tag, str) else tag


def _batches(items: Any) -> Iterator[Any]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def _speller(scalar: layout.Scalar) -> Callable[[Any], str]:
    if scalar.is_float:
        return functools.partial(_float, 6 if scalar is layout.FLOAT32 else 12)
    return ("false", "true").__getitem__ if scalar is layout.BOOL else str


def _float(decimals: int, number: float) -> str:
    if math.isnan(number):
        return "-nan" if math.copysign(1, number) < 0 else "nan"
    text = f"{number:.{decimals}f}".rstrip("0")
    return f"{text}0" if text.endswith(".") else text


def _escape(match: re.Match[str]) -> str:
    number = ord(match[0])
    return f"\\x{number & 0xFF:02X}" if number in _RAW_BYTES else escaped(match[0])
