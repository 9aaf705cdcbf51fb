"""Draws buffers, valid or damaged, together with what a report needs to say of them."""

from __future__ import annotations

from typing import Any

from hypothesis import strategies as st

from .. import _layout as layout
from .._codec import decode, encode
from ._damage import KINDS, Damaged, damage
from ._pieces import table_piece
from ._writer import STYLE_SIZE, Written, write

_MOST_PLACES = 2**16
_MOST_WAYS = 2**7


@st.composite
def written_buffers(
    draw: st.DrawFn, table: layout.Table, values: st.SearchStrategy[Any], size_prefixed: bool
) -> Written:
    style = draw(st.binary(min_size=STYLE_SIZE, max_size=STYLE_SIZE))
    value = draw(values)
    if table.cls:
        # A round trip brings a user's value into its decoded form, or says what is wrong with it.
        value = decode(table.cls, encode(value))
    return write(table_piece(table, value), style, size_prefixed=size_prefixed)


@st.composite
def damaged_buffers(draw: st.DrawFn, written: st.SearchStrategy[Written]) -> Damaged:
    # The damage is drawn first, so that it stays the same while the value shrinks.
    numbers = [draw(st.integers(0, bound - 1)) for bound in (len(KINDS), _MOST_PLACES, _MOST_WAYS)]
    return damage(draw(written), *numbers)
