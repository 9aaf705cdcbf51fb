"""Strategies for the values that hold no others: numbers, text and bytes."""

from __future__ import annotations

import functools
import math
import operator
import re
from typing import Any

from hypothesis import strategies as st

from .. import _layout as layout
from ..flexbuffers import dumps
from ._constraints import Bound, Wanted

_LONGEST_BY_DEFAULT = 24
_CACHED_STRATEGIES = 256


@functools.lru_cache(_CACHED_STRATEGIES)
def scalars(
    scalar: layout.Scalar, low: Bound | None = None, high: Bound | None = None, nan: bool = True
) -> st.SearchStrategy[Any]:
    """Numbers that the scalar stores exactly, with its extremes drawn often."""
    if scalar is layout.BOOL:
        return st.booleans()
    if scalar.is_float:
        return _floats(scalar, low, high, nan)
    least, most = scalar.minimum, scalar.maximum
    if low and low.number >= least:
        least = math.floor(low.number) + 1 if low.is_open else math.ceil(low.number)
    if high and high.number <= most:
        most = math.ceil(high.number) - 1 if high.is_open else math.floor(high.number)
    return st.integers(least, most) | st.sampled_from((least, most))


def enum_numbers(enum: layout.Enum) -> st.SearchStrategy[int]:
    listed = sorted(enum.by_value, key=abs)
    if not listed:
        return st.just(0)
    if enum.flags:
        chosen = st.lists(st.sampled_from(listed), max_size=len(listed))
        return chosen.map(lambda bits: functools.reduce(operator.or_, bits, 0))
    return st.sampled_from(listed)


def strings(wanted: Wanted) -> st.SearchStrategy[str]:
    return _strings(wanted.shortest, wanted.longest, wanted.pattern, wanted.is_key)


def byte_strings(wanted: Wanted) -> st.SearchStrategy[bytes]:
    if wanted.pattern:
        return st.from_regex(wanted.pattern, fullmatch=True)
    return st.binary(min_size=wanted.shortest, max_size=_longest(wanted.shortest, wanted.longest))


@functools.cache
def flexbuffers() -> st.SearchStrategy[bytes]:
    """FlexBuffers whose root is a small integer or a short string."""
    return (scalars(layout.INT8) | _strings(0, None, None, False)).map(dumps)


@functools.lru_cache(_CACHED_STRATEGIES)
def _strings(
    shortest: int, longest: int | None, pattern: re.Pattern[str] | None, is_key: bool
) -> st.SearchStrategy[str]:
    # UTF-8 has all but the surrogates. Asking by codec takes Hypothesis seconds the first time.
    alphabet = st.characters(exclude_categories=["Cs"], min_codepoint=int(is_key))
    if pattern:
        return st.from_regex(pattern, fullmatch=True, alphabet=alphabet)
    return st.text(alphabet, min_size=shortest, max_size=_longest(shortest, longest))


def _longest(shortest: int, stated: int | None) -> int:
    roomy = shortest + _LONGEST_BY_DEFAULT
    return roomy if stated is None else min(stated, roomy)


def _floats(
    scalar: layout.Scalar, low: Bound | None, high: Bound | None, nan: bool
) -> st.SearchStrategy[float]:
    width: Any = scalar.bits
    if low or high:
        least, above = _stored_bound(scalar, low, operator.lt)
        most, below = _stored_bound(scalar, high, operator.gt)
        return st.floats(least, most, width=width, exclude_min=above, exclude_max=below)
    infinity = int.from_bytes(scalar.packer.pack(math.inf), "little")
    smallest, largest = (
        scalar.packer.unpack(bits.to_bytes(scalar.size, "little"))[0] for bits in (1, infinity - 1)
    )
    edges = [-0.0, smallest, largest, -largest, math.inf, -math.inf]
    # flatc's JSON keeps no NaN's sign or payload, so only the usual one is drawn.
    return st.floats(width=width, allow_nan=False) | st.sampled_from(edges + [math.nan] * nan)


def _stored_bound(
    scalar: layout.Scalar, bound: Bound | None, is_outside: Any
) -> tuple[float | None, bool]:
    """The bound as the scalar stores it, and whether that number itself is out of bounds."""
    if bound is None:
        return None, False
    if not scalar.holds(bound.number):
        return math.copysign(math.inf, bound.number), True
    stored = scalar.stored(bound.number)
    return stored, bound.is_open if stored == bound.number else is_outside(stored, bound.number)
