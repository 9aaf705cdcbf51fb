"""Checks a user's numbers, times, strings and names, and turns them into the stored form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._json.names import named_number
from .._lexing.errors import name_and_nearest
from .._runtime.coercion import to_scalar
from ._python_types import durations_of
from ._stored import number_type

TEXTS = (pa.string(), pa.large_string(), pa.string_view())


def expect(condition: bool, expected: object, kind: Any) -> None:
    if not condition:
        raise EncodeError(f"expected {expected}, got a column of {kind}", code="wrong_type")


def scalars_from(array: Any, scalar: layout.Scalar) -> Any:
    kind, wanted = array.type, number_type(scalar)
    if scalar is layout.BOOL:
        expect(pa.types.is_boolean(kind), scalar, kind)
    elif kind != wanted:
        is_float = pa.types.is_floating(kind)
        expect(pa.types.is_integer(kind) or (is_float and scalar.is_float), scalar, kind)
        finite = array.filter(pc.is_finite(array)).cast(pa.float64()) if is_float else array
        for number in pc.min_max(finite).as_py().values():
            to_scalar(number or 0, scalar, None, None)
    return array.cast(wanted, safe=False)


def checked_texts(array: Any) -> Any:
    # For short strings, one look at all their bytes is many times quicker than a look at each.
    _, offsets, data = array.buffers()
    bounds = memoryview(offsets).cast("B")[8 * array.offset :][: 8 * (len(array) + 1)].cast("q")
    if bounds[-1] - bounds[0] < 64 * len(array) and bytes(data[bounds[0] : bounds[-1]]).isascii():
        return array
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        raise EncodeError("the string is not UTF-8", code="not_utf8") from None
    return array


def times_from(array: Any, wanted: Any) -> Any:
    if array.type == pa.month_day_nano_interval():
        array = durations_of(array)
    kind = array.type
    families = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_time, pa.types.is_duration)
    expect(any(is_in(kind) and is_in(wanted) for is_in in families), wanted, kind)
    if pa.types.is_timestamp(kind) and kind.tz is None:
        raise EncodeError(
            "these timestamps have no time zone, so they name no instants; "
            "give them one with pyarrow.compute.assume_timezone",
            code="invalid",
        )
    return array.cast(wanted)


def holds_text(array: Any) -> bool:
    return (array.dictionary if pa.types.is_dictionary(array.type) else array).type in TEXTS


def numbers_named(names: Any, scalar: layout.Scalar, number_of: Callable[[str], int]) -> Any:
    encoded = names.dictionary_encode()
    texts = encoded.dictionary.to_pylist()

    def numbers_for(indexes: Iterable[int]) -> Any:
        numbers: list[int | None] = [None] * len(texts)
        for index in indexes:
            if texts[index] is not None:
                numbers[index] = to_scalar(number_of(texts[index]), scalar, None, None)
        return pa.array(numbers, number_type(scalar)).take(encoded.indices)

    try:
        return numbers_for(range(len(texts)))
    except EncodeError:
        # A dictionary may have names that no row uses.
        return numbers_for(encoded.indices.unique().drop_null().to_pylist())


def enum_number(enum: layout.Enum, name: str) -> int:
    if name.removeprefix("-").isdecimal() and len(name) <= len(str(2**64)):
        return int(name)
    try:
        if enum.flags or name in enum.numbers:
            return named_number(name, enum, None)
    except DecodeError as error:
        raise EncodeError._like(error) from None
    raise EncodeError(
        f"{enum.name} has no member {name_and_nearest(name, enum.numbers)}", code="unknown_name"
    )
