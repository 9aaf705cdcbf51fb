"""`Any`: dicts, lists, strings and numbers in any shape, stored as a FlexBuffer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._layout import INT64, UINT8, Adapted, Container, Form, Vector
from .._runtime.coercion import MISSING, wrong_type
from .._runtime.options import DEFAULT_LIMITS

_EXPANSION = 4
_MOST_DRAWN_LEAVES = 6


def flexbuffer(make_absent: Callable[[], Any] | None) -> Adapted:
    """`make_absent` gives the value of a field that has none."""
    from .. import _flexbuffers

    depth = DEFAULT_LIMITS.max_depth

    def to_wire(value: object) -> bytes:
        if value is MISSING:
            raise wrong_type("a value", value)
        return _flexbuffers.write(value, depth)

    def from_wire(data: bytes) -> Any:
        # flatc's TypeScript writes an absent vector back as an empty one.
        if make_absent and not data:
            return make_absent()
        # Decoding has charged for these bytes, so a small multiple keeps the total in proportion.
        return _flexbuffers.read(bytes(data), _flexbuffers.Budget(_EXPANSION), depth)

    form = Form(
        "typing.Any",
        strategy=lambda st, *_: _values(st),
        factories=(dict, list),
        is_immutable=False,
        changes_meaning=False,
    )
    return Adapted(Vector(UINT8, Container.BYTES), to_wire, from_wire, Any, form)


def _values(st: Any) -> Any:
    # A key ends at a NUL, and UTF-8 has no surrogates.
    text = st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1))
    numbers = st.integers(INT64.minimum, INT64.maximum) | st.floats(allow_nan=False)
    return st.recursive(
        st.none() | st.booleans() | numbers | text,
        lambda inner: st.lists(inner) | st.dictionaries(text, inner),
        max_leaves=_MOST_DRAWN_LEAVES,
    )
