"""Draws buffers, valid or damaged, together with what a report needs to say of them."""

from __future__ import annotations

from typing import Any

from hypothesis import strategies as st

from .._codec import decode, encode
from .._codec.roots import find_root, root_plan
from .._json import from_dict
from .._runtime.options import DEFAULT_LIMITS
from .._runtime.place import Place
from .._walker import root_object
from ._damage import KINDS, Damaged, Sound, damage
from ._layouts import STYLE_SIZE, lay_out
from ._sites import find_sites

_MOST_PLACES = 2**16
_MOST_WAYS = 2**7


@st.composite
def valid_buffers(
    draw: st.DrawFn, cls: type, values: st.SearchStrategy[Any], size_prefixed: bool
) -> bytes:
    """The values may be dicts, as those of a type table are."""
    style = draw(st.binary(min_size=STYLE_SIZE, max_size=STYLE_SIZE))
    value = draw(values)
    value = from_dict(cls, _with_schema_names(value)) if isinstance(value, dict) else value
    return in_style(cls, value, style, size_prefixed)


@st.composite
def damaged_buffers(
    draw: st.DrawFn, cls: type, values: st.SearchStrategy[Any], size_prefixed: bool
) -> Damaged:
    # The damage is drawn first, so that it stays the same while the value shrinks.
    numbers = [draw(st.integers(0, bound - 1)) for bound in (len(KINDS), _MOST_PLACES, _MOST_WAYS)]
    data = draw(valid_buffers(cls, values, size_prefixed))
    return damage(with_sites(cls, data, size_prefixed), *numbers)


def in_style(cls: type, value: object, style: bytes, size_prefixed: bool) -> bytes:
    # Decoding refuses a value of another class, or one that a validator refuses.
    usual = encode(decode(cls, encode(value)), force_defaults=True)
    return lay_out(root_object(_root(cls, usual, False)), style, size_prefixed=size_prefixed)


def with_sites(cls: type, data: bytes, size_prefixed: bool) -> Sound:
    return Sound(data, list(find_sites(_root(cls, data, size_prefixed))))


def _with_schema_names(value: Any) -> Any:
    """A type table calls a union `class_`, as C++ does, and its tag `class_type`."""
    if not isinstance(value, dict):
        return list(map(_with_schema_names, value)) if isinstance(value, list) else value
    return {
        key[:-1] if key.endswith("_") and f"{key}type" in value else key: _with_schema_names(item)
        for key, item in value.items()
    }


def _root(cls: type, data: bytes, size_prefixed: bool) -> Place:
    options: Any = {"identifier": None, "limits": DEFAULT_LIMITS, "errors": "strict"}
    return find_root(root_plan(cls), data, size_prefixed=size_prefixed, **options)
