"""Strategies for the Python types that have a built-in form and hold no other value."""

from __future__ import annotations

import datetime
import decimal
import uuid
from typing import Any

from hypothesis import strategies as st

from .. import _layout as layout
from .._layout import INT64, Form
from . import _leaves as leaves
from ._constraints import FREE, Bound, Constraints

_MOST_LEAVES = 6
_LONGEST_DURATION = datetime.timedelta(microseconds=INT64.maximum)
_RANGES: dict[Form | None, tuple[Any, Any]] = {
    Form.DATETIME: (
        datetime.datetime.min.replace(tzinfo=datetime.UTC),
        datetime.datetime.max.replace(tzinfo=datetime.UTC),
    ),
    Form.DATE: (datetime.date.min, datetime.date.max),
    Form.TIME: (datetime.time.min, datetime.time.max),
    Form.TIMEDELTA: (-_LONGEST_DURATION, _LONGEST_DURATION),
}


def values_in_form(adapter: layout.Adapted, wanted: Constraints) -> st.SearchStrategy[Any] | None:
    """None if the values are to be drawn from their stored type."""
    if adapter.form in _RANGES:
        least, most = _RANGES[adapter.form]
        low, high = (
            Bound(adapter.to_wire(bound.number), bound.is_open)
            for bound in (wanted.low or Bound(least, False), wanted.high or Bound(most, False))
        )
        return leaves.scalars(INT64, low, high).map(adapter.from_wire)
    match adapter.form:
        case Form.UUID:
            return st.integers(0, 2**128 - 1).map(lambda number: uuid.UUID(int=number))
        case Form.DECIMAL:
            return _decimals(wanted)
        case Form.CHOICE:
            return st.sampled_from(adapter.choices).map(adapter.from_wire)
        case Form.FLEXBUFFER:
            return _PLAIN_DATA
    return None


def _decimals(wanted: Constraints) -> st.SearchStrategy[decimal.Decimal]:
    """Without NaN, because comparing a signalling NaN raises an error."""
    low, high = (bound and bound.number for bound in (wanted.low, wanted.high))
    return st.decimals(low, high, allow_nan=False)


_PLAIN_DATA = st.recursive(
    st.none()
    | st.booleans()
    | leaves.scalars(INT64)
    | leaves.scalars(layout.FLOAT64, nan=False)
    | leaves.strings(FREE),
    lambda inner: (
        st.lists(inner, max_size=_MOST_LEAVES)
        | st.dictionaries(leaves.strings(Constraints(is_key=True)), inner, max_size=_MOST_LEAVES)
    ),
    max_leaves=_MOST_LEAVES,
)
