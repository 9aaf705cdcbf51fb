"""The standard library's types for single values, lowered to types that FlatBuffers has.

Their modules are slow to import, so each is imported only once an annotation has used it.
"""

from __future__ import annotations

import re
import reprlib
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .. import _layout as layout
from .._errors import DecodeError
from .._layout import Adapted, Container, Form
from .._runtime.coercion import MISSING, wrong_type
from .._runtime.options import DEFAULT_LIMITS
from .made_up import made_up

# `Decimal` itself also takes spaces, underscores and the digits of other scripts.
_DECIMAL = r"(?ai)[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?|s?nan\d*)"
_FLEXBUFFER_EXPANSION = 4
_UUID_STRUCTS: weakref.WeakValueDictionary[str, layout.Struct] = weakref.WeakValueDictionary()
"""By namespace, because a schema can have only one type of each name."""


def standard_type(cls: type, namespace: str) -> Adapted | None:
    """How a class of the standard library is stored, if it has a built-in form."""
    match cls.__module__, cls.__qualname__:
        case "datetime", _:
            from .times import TIMES

            return TIMES.get(cls)
        case "decimal", "Decimal":
            return _decimal()
        case "uuid", "UUID":
            return _uuid(namespace)
    return None


def choice(values: Mapping[str, Any], python_type: Any) -> Adapted:
    """One of several strings. `values` has what each of them reads as."""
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

    return Adapted(layout.STRING, to_wire, from_wire, python_type, Form.CHOICE, tuple(values))


def flexbuffer(make_absent: Callable[[], Any] | None) -> Adapted:
    """Any plain data, as a FlexBuffer. `make_absent` gives the value of a field that has none."""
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
        return _flexbuffers.read(bytes(data), _flexbuffers.Budget(_FLEXBUFFER_EXPANSION), depth)

    wire = layout.Vector(layout.UINT8, Container.BYTES)
    return Adapted(wire, to_wire, from_wire, Any, Form.FLEXBUFFER)


def _decimal() -> Adapted:
    from decimal import Context, Decimal, InvalidOperation

    spells_a_number = re.compile(_DECIMAL).fullmatch
    # The thread's own context could change the spelling, or turn a bad number into NaN.
    context = Context(capitals=1, traps=[InvalidOperation])

    def to_wire(value: object) -> str:
        if not isinstance(value, Decimal):
            raise wrong_type("Decimal", value)
        return context.to_sci_string(value)

    def from_wire(text: str) -> Decimal:
        try:
            if spells_a_number(text):
                return Decimal(text, context)
        except InvalidOperation:
            raise DecodeError(
                f"the exponent of {reprlib.repr(text)} is too large", code="out_of_range"
            ) from None
        raise DecodeError(f"{reprlib.repr(text)} is not a decimal number", code="invalid")

    return Adapted(layout.STRING, to_wire, from_wire, Decimal, Form.DECIMAL)


def _uuid(namespace: str) -> Adapted:
    from uuid import UUID

    halves = tuple(layout.StructField(name, name, layout.UINT64) for name in ("high", "low"))
    fresh = made_up(layout.Struct("UUID", lambda: halves, namespace=namespace))
    struct: Any = _UUID_STRUCTS.setdefault(namespace, fresh)

    def to_wire(value: object) -> Any:
        if not isinstance(value, UUID):
            raise wrong_type("UUID", value)
        return struct.cls(*divmod(value.int, 2**64))

    def from_wire(stored: Any) -> UUID:
        return UUID(int=stored.high << 64 | stored.low)

    return Adapted(struct, to_wire, from_wire, UUID, Form.UUID)
