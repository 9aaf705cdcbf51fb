"""The types without a name: strings, vectors, arrays, and Python types stored as another."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Final, cast

from .._errors import SchemaError
from .base import Type
from .forms import Form
from .scalars import UINT8, Scalar
from .wire import LONGEST_ARRAY

if TYPE_CHECKING:
    from .tables import Table


class Container(enum.Enum):
    """The Python type that a vector or array decodes to. It has no effect on the wire."""

    LIST = "list"
    TUPLE = "tuple"
    BYTES = "bytes"
    NUMPY = "numpy"


class String(Type):
    joins_unions = True

    def __reduce__(self) -> str:
        return "STRING"

    def __str__(self) -> str:
        return "string"


STRING: Final = String()


class Vector(Type):
    def __init__(self, element: Type, container: Container = Container.LIST) -> None:
        if isinstance(wire_type(element), Vector | Array):
            raise SchemaError(
                "a vector cannot hold vectors or arrays; wrap the inner one in a table"
            )
        self.element = element
        self.container = container

    @classmethod
    def loaded(cls, element: Type, *, numpy: bool = False) -> Vector:
        """A vector in the container that loaded schemas use."""
        if element is UINT8:
            return cls(element, Container.BYTES)
        as_array = numpy and isinstance(element, Scalar)
        return cls(element, Container.NUMPY if as_array else Container.LIST)

    def parts(self) -> Iterable[Type]:
        return (self.element,)

    def __str__(self) -> str:
        return f"[{self.element}]"


class Array(Type):
    """A fixed number of elements inside a struct."""

    inline = True

    def __init__(self, element: Type, length: int, container: Container = Container.LIST) -> None:
        stored = wire_type(element)
        if not stored.inline or isinstance(stored, Array):
            raise SchemaError(
                f"an array holds scalars, enums or structs, not {element}", code="unsupported"
            )
        if not 1 <= length <= LONGEST_ARRAY:
            raise SchemaError(f"an array's length must be from 1 to {LONGEST_ARRAY}, not {length}")
        self.element = element
        self.length = length
        self.container = container

    @property
    def size(self) -> int:
        return self.length * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def parts(self) -> Iterable[Type]:
        return (self.element,)

    def __str__(self) -> str:
        return f"[{self.element}:{self.length}]"


class Adapted(Type):
    """Any Python type, stored as `wire` through a pair of functions.

    `form` is None where the functions are a user's.
    """

    def __init__(
        self,
        wire: Type,
        to_wire: Callable[[Any], Any],
        from_wire: Callable[[Any], Any],
        python_type: Any,
        form: Form | None = None,
        choices: tuple[str, ...] = (),
    ) -> None:
        self.wire = wire
        self.stored = wire_type(wire)
        """The type that is really stored: `wire`, or if that is adapted too, what it stores."""
        self.to_wire = to_wire
        self.from_wire = from_wire
        self.python_type = python_type
        self.form = form
        structure = form and form.structure
        self.is_map, self.is_set = structure == "map", structure == "set"
        self.is_wrapper = structure == "wrapper"
        self.joins_unions = form is not None and wire.joins_unions
        self.choices = choices
        """For a choice of strings, those that it allows."""

    @property
    def record(self) -> Table:
        """The synthetic table: a map's `{key; value}`, or an inner vector's `{items}`."""
        return cast("Table", self.wire.element if isinstance(self.wire, Vector) else self.wire)

    @property
    def size(self) -> int:
        return self.wire.size

    @property
    def alignment(self) -> int:
        return self.wire.alignment

    def parts(self) -> Iterable[Type]:
        return (self.wire,)

    def __str__(self) -> str:
        return str(self.wire)


def wire_type(declared: Type) -> Type:
    """The type that is really stored."""
    return declared.stored if isinstance(declared, Adapted) else declared


def wire_value(
    declared: Type, value: Any, convert: Callable[[Any, Adapted], Any] | None = None
) -> Any:
    """`value` as a value of `wire_type(declared)`. `convert` replaces the call of `to_wire`."""
    while isinstance(declared, Adapted):
        value = convert(value, declared) if convert else declared.to_wire(value)
        declared = declared.wire
    return value
