"""A `Literal` of strings or an enum of strings, stored as the string."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

from .._errors import DecodeError
from .._layout import STRING, Adapted, Form
from .._runtime.coercion import wrong_type


def choice(values: Mapping[str, Any], python_type: Any) -> Adapted:
    """One of several strings. `values` has what each of them reads as."""
    from .._lexing import quote

    texts = {value: text for text, value in values.items()}
    # An enum member is taken, and so is its text, as an integer is for an IntEnum.
    kinds: tuple[type, ...] = (str, *{type(value) for value in texts})
    listed = reprlib.repr(list(values))

    def to_wire(value: Any) -> str:
        if isinstance(value, kinds):
            if value in texts:
                return texts[value]
            if value in values:
                return str.__str__(value)
        raise wrong_type(f"one of {listed}", value)

    def from_wire(text: str) -> Any:
        if text not in values:
            raise DecodeError(f"{reprlib.repr(text)} is not one of {listed}", code="unknown_name")
        return values[text]

    form = Form(
        "typing.Literal",
        f"One of {', '.join(map(quote, values))}.",
        json_schema={"enum": list(values)},
        arrow=lambda pa: pa.dictionary(pa.int32(), pa.string()),
        strategy=lambda st, *_: st.sampled_from(list(values.values())),
    )
    return Adapted(STRING, to_wire, from_wire, python_type, form, tuple(values))
