"""Writes types and defaults as Python expressions."""

from __future__ import annotations

import enum
import math
import re
from typing import Any, Final

from ... import _layout as layout
from ..._layout import Container
from ..._lexing import shortest_float
from ..forms import without_user_adapters
from .common import has_instance
from .python_names import Names

ENUM_ATTRIBUTES: Final = {name for cls in enum.IntFlag.__mro__ for name in vars(cls)}


class Expressions:
    """Expressions for the body of one class, whose attributes are `hidden`."""

    def __init__(self, names: Names, hidden: set[str]) -> None:
        self._names = names
        self.hidden = hidden

    def use(self, name: str) -> str:
        return self._names.use(name, self.hidden)

    def hint(self, held: layout.Type) -> str:
        match held := without_user_adapters(held):
            case layout.Adapted():
                return self._form_hint(held)
            case layout.Definition():
                return self.use(self._names.classes[held])
            case layout.Nested():
                return self.hint(held.table)
            case layout.Scalar():
                return self.use("bool") if held is layout.BOOL else f"{self.use('fb')}.{held}"
            case layout.Vector():
                return self._sequence(held)
            case layout.Array():
                length = f"{self.use('fb')}.Length({held.length})"
                return f"{self.use('Annotated')}[{self._sequence(held)}, {length}]"
        return self.use("str")

    def default(self, held: layout.Type, value: Any) -> str | None:
        """The default whose stored form is `value`. None if it needs a factory, or nothing."""
        match held := without_user_adapters(held):
            case layout.Adapted():
                return self._form_default(held, value)
            case layout.Vector():
                return {Container.BYTES: 'b""', Container.TUPLE: "()"}.get(held.container)
            case layout.Enum() if not has_instance(held, value):
                return f'{self.use("cast")}("{self.hint(held)}", {value})'
            case layout.Enum():
                member = held.by_value.get(value)
                if member and member.attr not in ENUM_ATTRIBUTES:
                    return f"{self.hint(held)}.{member.attr}"
                return f"{self.hint(held)}({value})"
            case layout.Scalar(is_float=True):
                number = shortest_float(value, held)
                return repr(number) if math.isfinite(number) else f'{self.use("float")}("{number}")'
            case layout.Scalar():
                return repr(held.python_type(value))
        return literal(value)

    def factory(self, held: layout.Type) -> str | None:
        """What makes the default of a field that is empty unless it is stored."""
        match held := without_user_adapters(held):
            case layout.Adapted(form=layout.Form(factories=[_, *_])):
                empty = type(held.from_wire(b""))
                is_built_in = empty.__module__ == "builtins"
                return (
                    self.use(empty.__name__)
                    if is_built_in
                    else f"{self.use(empty.__module__)}.{empty.__name__}"
                )
            case layout.Vector(container=Container.LIST | Container.NUMPY):
                return self.use("list")
        return None

    def _sequence(self, held: layout.Vector | layout.Array) -> str:
        match held.container:
            case Container.BYTES:
                return self.use("bytes")
            case Container.NUMPY:
                form = held.element.form
                element = form.short_name if form else held.element
                return f"{self.use('NDArray')}[{self.use('numpy')}.{element}]"
            case Container.TUPLE:
                return f"{self.use('tuple')}[{self.hint(held.element)}, ...]"
        return f"{self.use('list')}[{self.hint(held.element)}]"

    def _form_hint(self, held: layout.Adapted) -> str:
        form: Any = held.form
        if held.is_wrapper:
            return self._field_hint(held.record.fields[0])
        if not form.name:
            return self.hint(held.wire)
        module, dot, name = form.name.partition(".")
        arguments = [str(literal(choice)) for choice in held.choices]
        if held.is_map or isinstance(held.wire, layout.Table):
            arguments = [*map(self._field_hint, held.record.fields)]
        elif held.is_set:
            arguments = [*map(self.hint, held.wire.parts())]
        if form.annotation:
            return re.sub(
                r"{(\w+)}",
                lambda m: arguments[int(m[1])] if m[1].isdigit() else self.use(m[1]),
                form.annotation,
            )
        return f"{self.use(module)}{dot}{name}" + (f"[{', '.join(arguments)}]" if arguments else "")

    def _field_hint(self, field: layout.Field) -> str:
        is_optional = field.presence is layout.Presence.OPTIONAL
        return self.hint(field.type) + (" | None" if is_optional else "")

    def _form_default(self, held: layout.Adapted, value: Any) -> str | None:
        form: Any = held.form
        if held.choices or not form.name:
            return self.default(held.wire, value)
        # A field with no default has 0 too, and 1970 is rarely what is meant.
        if value is None or (value == 0 and form.has_arbitrary_zero):
            return None
        if isinstance(value, str):
            return f"{self.hint(held)}({literal(value)})"
        if form.dtype:
            return self.default(layout.FLOAT64, held.from_wire(value))
        module = form.name.partition(".")[0]
        return repr(held.from_wire(value)).replace(f"{module}.", f"{self.use(module)}.")


def literal(value: str | int | None) -> str | None:
    if not isinstance(value, str):
        return None if value is None else repr(value)
    return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
