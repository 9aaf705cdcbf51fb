"""Scalars and strings in plain data, in each spelling that flatc takes."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Sequence
from typing import Any

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._lexing import LexingError, is_name, parse_scalar
from .._lexing.errors import shorten
from .._runtime import coercion, messages, plans
from .._runtime.packing import exact_range
from .direction import Convert, common_case
from .floats import named_nan
from .names import named_number
from .reader import Bare
from .settings import Settings

_LARGEST_EXACT_INTEGER = 2**53
_STARTS_WITH_NAME = re.compile(r"[A-Za-z_]")


def wrong_kind(expected: object, data: object) -> DecodeError:
    if isinstance(data, Bare):
        return DecodeError(
            f"expected {expected}, got {shorten(data)} with no quotes", code="wrong_type"
        )
    return DecodeError._like(coercion.wrong_type(expected, data))


def exact_numbers(scalar: layout.Scalar, otherwise: Convert) -> Convert:
    """In either direction, a number in range needs no more than the rounding of its type."""
    if scalar.is_integer:
        return common_case("integer", otherwise, low=scalar.minimum, high=scalar.maximum)
    return common_case(scalar.name, otherwise)


def scalar_reader(plan: plans.ScalarPlan, settings: Settings) -> Convert:
    """Gives a scalar or an enum's member."""
    read = number_reader(plan, settings)
    if not plan.enum:
        return exact_numbers(plan.scalar, read)
    members = {name: plan.member(number) for name, number in plan.enum.numbers.items()}
    return common_case(
        "known", lambda data, depth: plan.member(read(data, depth)), cls=str, known=members
    )


def number_reader(
    plan: plans.ScalarPlan, settings: Settings, union: layout.Union | None = None
) -> Convert:
    """Gives the number to store, which for a float32 is already rounded."""
    scalar, named = plan.scalar, union or plan.enum
    by_name = named.numbers if named else {}
    exact: Any = scalar.python_type
    _, low, high = exact_range(plan)
    rounds = scalar is layout.FLOAT32

    def read_number(data: Any, _: int) -> Any:
        if type(data) is exact and low <= data <= high:
            return scalar.stored(data) if rounds else data
        try:
            if isinstance(data, str):
                return by_name[data] if data in by_name else read_text(data)
            if settings.for_text and isinstance(data, bool | None):
                # To flatc these are words, which it hashes or looks up as it does any other.
                word = json.dumps(data)
                if plan.hashed:
                    return plan.coerce(word)
                if data is not None and word in by_name:
                    return by_name[word]
            if scalar is layout.BOOL and type(data) is int:
                return bool(coercion.to_scalar(data, layout.UINT8, None, None))
            if scalar.is_float and type(data) is int and abs(data) > _LARGEST_EXACT_INTEGER:
                if not settings.for_text:
                    plan.coerce(data)
                # By way of a double, a float32 would be rounded twice.
                return read_text(str(data))
            return scalar.stored(plan.coerce(data))
        except EncodeError as error:
            raise DecodeError._like(error) from None
        except LexingError as fault:
            raise DecodeError._like(fault) from None

    def read_text(data: str) -> Any:
        is_quoted = not isinstance(data, Bare)
        if plan.hashed and (is_quoted or is_name(data)):
            return plan.coerce(data)
        if scalar.is_float and is_quoted and (nan := named_nan(data, scalar)) is not None:
            return nan
        text = data.strip()
        if scalar.is_integer and _STARTS_WITH_NAME.match(text):
            return plan.coerce(named_number(text, named, settings.root))
        return parse_scalar(text, scalar)

    return read_number


def allowing_quoted_null(read: Convert, plan: plans.Plan) -> Convert:
    """To flatc, any scalar may be in quotes, and so may an optional one's null."""
    if plan.hashed or not (scalar := layout.scalar_of(plan.type)):
        return read

    def read_or_null(data: Any, depth: int) -> Any:
        return None if data == "null" else read(data, depth)

    is_number = isinstance(plan, plans.ScalarPlan) and not plan.enum
    return exact_numbers(scalar, read_or_null) if is_number else read_or_null


def read_string(data: Any, errors: str) -> str:
    """Lone surrogates from U+DC80 to U+DCFF stand for bytes that are not UTF-8."""
    if type(data) is not str:
        if isinstance(data, Bare) or not isinstance(data, str):
            raise wrong_kind("a string", data)
        data = coercion.to_string(data)
    text: str = data
    if text.isascii():
        return text
    try:
        return text.encode(errors="surrogateescape").decode(errors=errors)
    except UnicodeEncodeError:
        raise DecodeError("the string has half of a surrogate pair", code="not_utf8") from None
    except UnicodeDecodeError as error:
        raise DecodeError._like(messages.not_utf8(0, error)) from None


def pack_numbers(scalar: layout.Scalar, numbers: Sequence[Any]) -> bytes:
    return struct.pack(f"<{len(numbers)}{scalar.code}", *numbers)


def unpack_numbers(scalar: layout.Scalar, stored: bytes | memoryview) -> tuple[Any, ...]:
    return struct.unpack(f"<{len(stored) // scalar.size}{scalar.code}", stored)
