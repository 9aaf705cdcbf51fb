"""Records a field's Python type in an attribute of an exported schema, and restores it on loading.

The attribute has the name of the type's form, as in `datetime.date` or `dict`. A vector's has its
elements' in brackets: `set[uuid.UUID]`. The fields of a synthetic table have their own attributes.
These texts are stored data, so every later release must read them.
"""

from __future__ import annotations

import ast
import collections
from collections.abc import Callable
from typing import Any, Literal

from .. import _layout as layout
from .._errors import SchemaError
from .._layout import Container, Presence
from .._python_types import arrays, containers, records, standard_type
from .._python_types.choices import choice
from .._python_types.plain_data import flexbuffer
from .._python_types.synthetic import synthetic
from .forms import without_user_adapters

_CONTAINERS = {
    "list": Container.LIST,
    "tuple": Container.TUPLE,
    "bytes": Container.BYTES,
    "numpy.ndarray": Container.NUMPY,
}
_FLEXBUFFER_TYPES: dict[str, Any] = {"typing.Any": Any, "dict": dict, "list": list}


class _Unknown(Exception):
    """A name from a later release. Its field is then read in its stored form."""


def recorded_type(item: Any) -> str:
    """The attribute of a field or a union's member. It is empty if the stored type says all."""
    held: Any = without_user_adapters(item.type)
    if held.form and held.form.name == "typing.Any" and item.presence is Presence.DEFAULT:
        # What an absent value reads as.
        return f"typing.Any[{type(held.from_wire(b'')).__name__}]"
    return _name(held)


def restored_type(item: Any, text: str) -> layout.Type:
    try:
        if getattr(item, "flexbuffer", False) and text.partition("[")[0] in _FLEXBUFFER_TYPES:
            return _flexbuffer(item, text)
        return _restored(item.type, text)
    except _Unknown:
        stored: layout.Type = item.type
        return stored
    except RecursionError:
        raise SchemaError(f"its Python type, {text}, contains itself") from None


def _name(held: Any) -> str:
    held = without_user_adapters(held)
    if held.form:
        inner = _name(held.wire.element) if held.is_set else ", ".join(map(ascii, held.choices))
        name = held.form.name
    elif isinstance(held, layout.Vector | layout.Array):
        inner, name = _name(held.element), "list"
        # Whether vectors become numpy arrays is up to the program that loads the schema.
        if held.container is Container.TUPLE:
            name = "tuple"
        elif held.container is Container.BYTES and isinstance(held, layout.Array):
            name = "bytes"
        elif not inner:
            return ""
    else:
        return ""
    return f"{name}[{inner}]" if inner else name


def _restored(stored: Any, text: str) -> layout.Type:
    name, _, inner = text.removesuffix("]").partition("[")
    is_vector = isinstance(stored, layout.Vector)

    def expect(condition: object) -> None:
        if not condition:
            raise SchemaError(f"its Python type, {text}, cannot be stored as {stored}")

    def table(held: Any, *accepted: list[str]) -> Any:
        expect(isinstance(held, layout.Table) and [f.name for f in held.fields] in accepted)
        return synthetic(held)

    if name == "tuple" and isinstance(stored, layout.Table):
        return records.tuple_in(table(stored, [f"item{n}" for n in range(len(stored.fields))]))
    if name in (*_CONTAINERS, "set", "frozenset"):
        expect(is_vector or (isinstance(stored, layout.Array) and name in _CONTAINERS))
        element = _restored(stored.element, inner) if inner else stored.element
        if name not in _CONTAINERS:
            expect(not isinstance(element, layout.Union))
            return containers.set_in(element, set if name == "set" else frozenset)
        is_number = isinstance(element, layout.Scalar) or element is arrays.FLOAT16
        expect({"bytes": element is layout.UINT8, "numpy.ndarray": is_number}.get(name, True))
        if not is_vector:
            return layout.Array(element, stored.length, _CONTAINERS[name])
        # With `numpy=True`, a vector of numbers has arrived as an array.
        return layout.Vector(
            element, stored.container if is_number and name == "list" else _CONTAINERS[name]
        )
    if name in ("dict", "collections.Counter"):
        expect(is_vector)
        entry = table(stored.element, ["key", "value"])
        expect(entry.fields[0].key)
        return containers.map_in(entry, dict if name == "dict" else collections.Counter)
    if name == containers.WRAPPED:
        return containers.wrapped_in(table(stored, ["items"], ["value"]))
    if name == arrays.SHAPED:
        data = table(stored, ["shape", "data"]).fields[1].type
        expect(getattr(data, "container", None) is Container.NUMPY)
        return arrays.shaped_array_in(stored)
    if name == "typing.Literal":
        expect(stored is layout.STRING and (choices := _strings(inner)))
        return choice({each: each for each in choices}, Literal[choices])
    entry = standard_type(name, getattr(stored, "namespace", ""))
    if entry is None:
        raise _Unknown
    if not isinstance(entry.wire, layout.Definition):
        expect(stored is entry.wire)
        return entry
    expect(isinstance(stored, layout.Struct) and _shape(stored) == _shape(entry.wire))
    # The entry's conversions make instances of its own struct's class, so this one shares that.
    synthetic(stored).bind(lambda _: entry.wire.cls)
    return layout.Adapted(stored, entry.to_wire, entry.from_wire, entry.python_type, entry.form)


def _shape(struct: Any) -> object:
    return struct.size, [(field.name, field.type) for field in struct.fields]


def _strings(text: str) -> tuple[str, ...]:
    """The strings of a text such as `'a', 'b'`, or none if it is anything else."""
    try:
        values = ast.literal_eval(f"({text},)")
    except (ValueError, SyntaxError, TypeError, MemoryError):
        return ()
    return values if isinstance(values, tuple) and all(type(v) is str for v in values) else ()


def _flexbuffer(field: layout.Field, text: str) -> layout.Type:
    name = text.partition("[")[0]
    make_absent: Callable[[], Any] | None = None
    if field.presence is Presence.OPTIONAL:
        make_absent = type(None)
    elif field.presence is Presence.DEFAULT:
        make_absent = list if "list" in text else dict
    if not (isinstance(field.type, layout.Vector) and field.element is layout.UINT8):
        raise SchemaError(f"its Python type, {text}, cannot be stored as {field.type}")
    return flexbuffer(_FLEXBUFFER_TYPES[name], make_absent)
