"""Prints what `decode_dynamic` gives in the style of C++'s `FlatBufferToString`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _layout as layout
from .._runtime.walking import Choice, choices, field_value
from .layouts import SOURCES

_ESCAPED = re.compile(r"[^ !#-\[\]-~]")
_SHORT_ESCAPES = dict(zip('\n\t\r\b\f"\\', 'ntrbf"\\', strict=True))
_RAW_BYTES = range(0xDC80, 0xDD00)
"""Where `surrogateescape` puts the bytes that are not UTF-8."""


class Printer(NamedTuple):
    delimiter: str
    vector_delimited: bool
    indent: str
    quote: str

    def record(self, record: layout.Table | layout.Struct, fields: Any, level: int) -> str:
        named = SOURCES[record].names
        inner = self.indent * (level + 1)
        lines = [
            f"{inner}{self.quote}{name}{self.quote}: {text}" if named else inner + text
            for name, text in self._stored(record, fields, level + 1)
        ]
        body = f",{self.delimiter}".join(lines)
        return f"{{{self.delimiter}{body}{self.delimiter}{self.indent * level}}}"

    def _stored(
        self, record: layout.Table | layout.Struct, fields: dict[str, Any], level: int
    ) -> Iterator[tuple[str, str]]:
        for field in record.fields:
            if isinstance(field, layout.Field) and field.union:
                yield from self._union_fields(field, field.union, fields, level)
            elif (value := field_value(fields, field)) is not None:
                yield field.attr, self._value(field.type, value, level)

    def _union_fields(
        self, field: layout.Field, union: layout.Union, fields: dict[str, Any], level: int
    ) -> Iterator[tuple[str, str]]:
        held = choices(fields, field)
        if isinstance(held, list):
            inner = level + self.vector_delimited
            yield field.tag_name, self._vector([self._tag(union, one) for one in held], level)
            yield field.attr, self._vector([self._member(one, inner) for one in held], level)
        elif held is not None:
            yield field.tag_name, self._tag(union, held)
            if held.value is not None:
                yield field.attr, self._member(held, level)

    def _tag(self, union: layout.Union, chosen: Choice) -> str:
        has_name = isinstance(chosen.name, str) and SOURCES[union].names
        return f"{self.quote}{chosen.name}{self.quote}" if has_name else str(chosen.tag)

    def _member(self, chosen: Choice, level: int) -> str:
        if chosen.member:
            return self._value(chosen.member.type, chosen.value, level)
        return "null" if chosen.value is None else "(?)"

    def _value(self, held: layout.Type, value: Any, level: int) -> str:
        match held:
            case layout.Scalar():
                return _number(held, value)
            case layout.Enum() if isinstance(value, str):
                # C++ looks up no name for a 64-bit value.
                if held.base.bits == 64:
                    return next(str(m.value) for m in held.members if m.name == value)
                return f"{self.quote}{value}{self.quote}"
            case layout.Enum():
                return str(value)
            case layout.Vector() | layout.Array() if isinstance(value, bytes):
                return self._vector(list(map(str, value)), level)
            case layout.Vector() | layout.Array():
                inner = level + self.vector_delimited
                return self._vector([self._value(held.element, v, inner) for v in value], level)
            case layout.Table() | layout.Struct():
                return self.record(held, value, level)
        return f'"{_ESCAPED.sub(_escape, value)}"'

    def _vector(self, elements: list[str], level: int) -> str:
        if not self.vector_delimited:
            return f"[ {', '.join(elements)} ]"
        gap = self.delimiter + self.indent * (level + 1)
        return f"[{gap}{f',{gap}'.join(elements)}{self.delimiter}{self.indent * level}]"


def _number(scalar: layout.Scalar, number: float) -> str:
    if scalar is layout.BOOL:
        return "true" if number else "false"
    if not scalar.is_float:
        return str(number)
    if math.isnan(number):
        return "-nan" if math.copysign(1, number) < 0 else "nan"
    text = f"{number:.{6 if scalar is layout.FLOAT32 else 12}f}".rstrip("0")
    return f"{text}0" if text.endswith(".") else text


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    if character in _SHORT_ESCAPES:
        return f"\\{_SHORT_ESCAPES[character]}"
    if ord(character) in _RAW_BYTES:
        return f"\\x{ord(character) & 0xFF:02X}"
    units = character.encode("utf-16-be").hex(" ", 2).upper().split()
    return "".join(f"\\u{unit}" for unit in units)
