"""Writes types and defaults as Python expressions."""

from __future__ import annotations

import enum
import math
import re
from typing import Any, Final

from ... import _layout as layout
from ..._layout import Container
from ..._layout.constraints import Constraints
from ..._lexing import shortest_float
from ..forms import without_user_adapters
from ..recorded_constraints import plain_constraints
from .common import has_instance
from .python_constraints import marks
from .python_names import Names

ENUM_ATTRIBUTES: Final = {name for cls in enum.IntFlag.__mro__ for name in vars(cls)}


class Expressions:
    """Expressions for the body of one class, whose attributes are `hidden`."""

    def __init__(self, names: Names, hidden: set[str]) -> None:
        self._names = names
        self.hidden = hidden

    def use(self, name: str) -> str:
        return self._names.use(name, self.hidden)

    def hint(self, held: layout.Type, constraints: Constraints = ()) -> str:
        """The annotation, with `constraints` as the marks of annotated-types."""
        text = self._bare_hint(held, constraints)
        found = [] if held.is_wrapper else marks(self, held, constraints)
        return f"{self.use('Annotated')}[{', '.join([text, *found])}]" if found else text

    def value(self, held: Any, value: Any) -> str:
        """A constraint's operand, which is a plain literal or a value of the type `held`."""
        if type(value) in (bool, int, float, str, bytes, range):
            return repr(value)
        stored = held.to_wire(value)
        if isinstance(stored, str):
            return f"{self.hint(held)}({literal(stored)})"
        module = held.form.name.partition(".")[0]
        return repr(value).replace(f"{module}.", f"{self.use(module)}.")

    def _bare_hint(self, held: layout.Type, constraints: Constraints) -> str:
        match held := without_user_adapters(held):
            case layout.Adapted():
                return self._form_hint(held, constraints)
            case layout.Definition():
                return self.use(self._names.classes[held])
            case layout.Nested():
                return self.hint(held.table)
            case layout.Scalar():
                return self.use("bool") if held is layout.BOOL else f"{self.use('fb')}.{held}"
            case layout.Vector():
                return self._sequence(held, constraints)
            case layout.Array():
                length = f"{self.use('fb')}.Length({held.length})"
                return f"{self.use('Annotated')}[{self._sequence(held, constraints)}, {length}]"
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

    def _sequence(self, held: layout.Vector | layout.Array, constraints: Constraints) -> str:
        each = _of_part(constraints, "each")
        match held.container:
            case Container.BYTES:
                return self.use("bytes")
            case Container.NUMPY:
                form = held.element.form
                element = form.short_name if form else held.element
                return f"{self.use('NDArray')}[{self.use('numpy')}.{element}]"
            case Container.TUPLE:
                return f"{self.use('tuple')}[{self.hint(held.element, each)}, ...]"
        return f"{self.use('list')}[{self.hint(held.element, each)}]"

    def _form_hint(self, held: layout.Adapted, constraints: Constraints) -> str:
        form: Any = held.form
        if held.is_wrapper:
            return self._field_hint(held.record.fields[0], constraints)
        if not form.name:
            return self.hint(held.wire)
        module, dot, name = form.name.partition(".")
        arguments = [str(literal(choice)) for choice in held.choices]
        if held.is_map:
            parts = zip(held.record.fields, ("keys", "values"), strict=True)
            arguments = [self._field_hint(f, _of_part(constraints, kind)) for f, kind in parts]
        elif isinstance(held.wire, layout.Table):
            arguments = [self._field_hint(f, plain_constraints(f)) for f in held.record.fields]
        elif held.is_set:
            arguments = [
                self.hint(part, _of_part(constraints, "each")) for part in held.wire.parts()
            ]
        if form.annotation:
            return re.sub(
                r"{(\w+)}",
                lambda m: arguments[int(m[1])] if m[1].isdigit() else self.use(m[1]),
                form.annotation,
            )
        return f"{self.use(module)}{dot}{name}" + (f"[{', '.join(arguments)}]" if arguments else "")

    def _field_hint(self, field: layout.Field, constraints: Constraints) -> str:
        is_optional = field.presence is layout.Presence.OPTIONAL
        return self.hint(field.type, constraints) + (" | None" if is_optional else "")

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
        return self.value(held, held.from_wire(value))


def _of_part(constraints: Constraints, wanted: str) -> Constraints:
    return tuple(each for kind, operand in constraints if kind == wanted for each in operand)


def literal(value: str | int | None) -> str | None:
    if not isinstance(value, str):
        return None if value is None else repr(value)
    return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
