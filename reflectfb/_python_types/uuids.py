"""`UUID`, stored as a struct of its two halves."""

from __future__ import annotations

import weakref
from typing import Any
from uuid import UUID

from .._layout import UINT64, Adapted, Form, Struct, StructField, Text
from .._runtime.coercion import wrong_type
from .synthetic import synthetic

_STRUCTS: weakref.WeakValueDictionary[str, Struct] = weakref.WeakValueDictionary()
"""By namespace, because a schema can have only one type of each name."""

_FORM = Form(
    "uuid.UUID",
    text=Text(
        str,
        UUID,
        "a UUID such as '00112233-4455-6677-8899-aabbccddeeff'",
        lambda value: type(value) is UUID,
    ),
    json_schema={"format": "uuid"},
    arrow=lambda pa: pa.uuid(),
    strategy=lambda st, *_: st.integers(0, 2**128 - 1).map(lambda number: UUID(int=number)),
    changes_meaning=False,
    sorts_as_stored=True,
    in_c=("UUID", UUID(int=0)),
)


def entries(namespace: str) -> list[Adapted]:
    halves = tuple(StructField(name, name, UINT64) for name in ("high", "low"))
    fresh = synthetic(Struct("UUID", lambda: halves, namespace=namespace))
    struct: Any = _STRUCTS.setdefault(namespace, fresh)

    def to_wire(value: object) -> Any:
        if not isinstance(value, UUID):
            raise wrong_type("UUID", value)
        return struct.cls(*divmod(value.int, 2**64))

    def from_wire(stored: Any) -> UUID:
        return UUID(int=stored.high << 64 | stored.low)

    return [Adapted(struct, to_wire, from_wire, UUID, _FORM)]
