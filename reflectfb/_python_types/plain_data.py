"""`Any`: dicts, lists, strings and numbers in any shape, stored as a FlexBuffer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._errors import DecodeError
from .._layout import INT64, UINT8, Adapted, Container, Form, Vector
from .._runtime.coercion import MISSING, wrong_type
from .._runtime.options import DEFAULT_LIMITS

_EXPANSION = 4
_MOST_DRAWN_LEAVES = 6
_ANNOTATIONS = {dict: "{dict}[{str}, {typing}.Any]", list: "{list}[{typing}.Any]"}


def flexbuffer(kind: Any, make_absent: Callable[[], Any] | None) -> Adapted:
    """`kind` is `Any`, `dict` or `list`. `make_absent` gives the value of a field that has none."""
    from .. import _flexbuffers

    depth = DEFAULT_LIMITS.max_depth
    accepted: Any = {dict: Mapping, list: list | tuple}.get(kind, object)

    def to_wire(value: object) -> bytes:
        if value is MISSING or not isinstance(value, accepted):
            raise wrong_type("a value" if kind is Any else f"a {kind.__name__}", value)
        return _flexbuffers.write(value, depth)

    def from_wire(data: bytes) -> Any:
        # flatc's TypeScript writes an absent vector back as an empty one.
        if make_absent and not data:
            return make_absent()
        # Decoding has charged for these bytes, so a small multiple keeps the total in proportion.
        value = _flexbuffers.read(bytes(data), _flexbuffers.Budget(_EXPANSION), depth)
        if not isinstance(value, accepted):
            reason = f"expected a {kind.__name__}, but it holds {type(value).__name__}"
            raise DecodeError(reason, code="wrong_type")
        return value

    form = Form(
        "typing.Any" if kind is Any else kind.__name__,
        annotation=_ANNOTATIONS.get(kind, ""),
        strategy=lambda st, *_: _values(st, kind),
        factories=(dict, list) if kind is Any else (kind,),
        is_immutable=False,
        changes_meaning=kind is not Any,
    )
    return Adapted(Vector(UINT8, Container.BYTES), to_wire, from_wire, kind, form)


def _values(st: Any, kind: Any) -> Any:
    # A key ends at a NUL, and UTF-8 has no surrogates.
    text = st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1))
    numbers = st.integers(INT64.minimum, INT64.maximum) | st.floats(allow_nan=False)
    values = st.recursive(
        st.none() | st.booleans() | numbers | text,
        lambda inner: st.lists(inner) | st.dictionaries(text, inner),
        max_leaves=_MOST_DRAWN_LEAVES,
    )
    containers = {
        dict: st.dictionaries(text, values, max_size=2),
        list: st.lists(values, max_size=2),
    }
    return containers.get(kind, values)
