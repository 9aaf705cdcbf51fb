"""The addresses, networks and interfaces of `ipaddress`, stored as their usual text."""

from __future__ import annotations

import ipaddress
import reprlib
from collections.abc import Callable
from typing import Any

from .._errors import DecodeError
from .._layout import STRING, Adapted, Form
from .._runtime.coercion import wrong_type


def _entry(version: int, family: str, example: str) -> Adapted:
    cls = getattr(ipaddress, f"IPv{version}{family}")
    what = f"IPv{version} {family.lower()}"

    def to_wire(value: object) -> str:
        # An interface is an instance of the address's class too, but has a text of its own.
        if not isinstance(value, cls) or (family == "Address" and hasattr(value, "network")):
            raise wrong_type(cls.__name__, value)
        return str(value)

    def from_wire(text: str) -> Any:
        try:
            return cls(text)
        except ValueError:
            reason = f"{reprlib.repr(text)} is not an {what}, such as {example!r}"
            raise DecodeError(reason, code="invalid") from None

    form = Form(
        f"ipaddress.{cls.__name__}",
        f"An {what}, such as {example}.",
        json_schema={"format": f"ipv{version}"} if family == "Address" else {},
        strategy=_strategy(cls, family, bits=32 if version == 4 else 128),
    )
    return Adapted(STRING, to_wire, from_wire, cls, form)


def _strategy(cls: Any, family: str, bits: int) -> Callable[..., Any]:
    def make(number: int, prefix: int) -> Any:
        if family == "Network":
            return cls((number, prefix), strict=False)
        return cls(number if family == "Address" else (number, prefix))

    return lambda st, *_: st.builds(make, st.integers(0, 2**bits - 1), st.integers(0, bits))


_ENTRIES = [
    _entry(4, "Address", "192.0.2.1"),
    _entry(6, "Address", "2001:db8::1"),
    _entry(4, "Network", "192.0.2.0/24"),
    _entry(6, "Network", "2001:db8::/32"),
    _entry(4, "Interface", "192.0.2.1/24"),
    _entry(6, "Interface", "2001:db8::1/32"),
]


def entries(_: str) -> list[Adapted]:
    return _ENTRIES
