"""The plans of all values that are not records, and what every plan has."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from ... import _layout as layout
from ..._errors import EncodeError
from ..._layout import Container
from ..._layout.base import once
from ..._layout.wire import OFFSET_SIZE, WIDE_OFFSET_SIZE
from ..._tuples import NamedTuple
from .. import coercion, keys
from ..numpy_arrays import numpy_dtype

if TYPE_CHECKING:
    from .records import TablePlan


class Storage(NamedTuple):
    """A field's options that change how its string or vector is stored."""

    far: bool = False
    count_size: int = OFFSET_SIZE
    content_alignment: int = 1
    shared: bool = False
    hashed: str | None = None


NO_OPTIONS = Storage()


class Plan:
    kind: str

    def __init__(self, declared: layout.Type, storage: Storage = NO_OPTIONS) -> None:
        self.type = declared
        self.far, self.count_size, self.content_alignment, self.shared, self.hashed = storage
        self.size = WIDE_OFFSET_SIZE if self.far else declared.size
        self.alignment = WIDE_OFFSET_SIZE if self.far else declared.alignment
        self.inline = layout.wire_type(declared).inline
        self.is_struct = isinstance(layout.wire_type(declared), layout.Struct)
        self.compiled: dict[object, Any] = {}
        """What each engine has built from this plan."""

    @property
    def stored(self) -> Plan:
        """The plan of what is really stored: this one, unless the type is adapted."""
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A class that cloudpickle copies gets None here, and makes its own plan."""
        return type(None), ()


class ScalarPlan(Plan):
    def __init__(self, declared: layout.Type, storage: Storage = NO_OPTIONS) -> None:
        super().__init__(declared, storage)
        self.scalar = cast("layout.Scalar", layout.scalar_of(declared))
        self.kind = self.scalar.name
        self.enum = declared if isinstance(declared, layout.Enum) else None
        self.cls = self.enum.cls if self.enum else None
        self.members: dict[int, Any] | None = {} if self.enum else None
        """The results of `member` so far, except numbers that the enum does not list."""

    def coerce(self, value: object) -> Any:
        return coercion.to_scalar(value, self.scalar, self.enum, self.hashed)

    def member(self, number: int) -> Any:
        """What a stored number decodes to."""
        if self.members is None:
            return number
        if number not in self.members and (found := self._look_up(number)) is not None:
            self.members.setdefault(number, found)  # C borrows it, so it is never replaced.
        return self.members.get(number, number)

    def _look_up(self, number: int) -> Any:
        listed = cast("layout.Enum", self.enum).by_value
        if self.cls is None:
            return listed[number].name if number in listed else None
        if issubclass(self.cls, enum.Flag):
            return None if number & ~functools.reduce(operator.or_, listed, 0) else self.cls(number)
        return self.cls(number) if number in listed else None


class TagPlan(ScalarPlan):
    """A union's tag, which decoding without classes shows as a field of its own."""

    def __init__(self, union: layout.Union) -> None:
        super().__init__(union.tag_type)
        self.members = {0: layout.NO_MEMBER}
        self._union = union

    def _look_up(self, number: int) -> Any:
        member = self._union.by_tag.get(number)
        return member.name if member else None


class StringPlan(Plan):
    kind = "string"
    coerce = staticmethod(coercion.to_string)


class VectorPlan(Plan):
    """A vector, or with a `length` a fixed array."""

    def __init__(
        self, declared: layout.Vector | layout.Array, element: Plan, storage: Storage = NO_OPTIONS
    ) -> None:
        super().__init__(declared, storage)
        self.length = declared.length if isinstance(declared, layout.Array) else 0
        self.kind = "array" if self.length else "vector"
        self.element = element
        self.container = declared.container
        self.gathers: type = {Container.BYTES: bytes, Container.NUMPY: bytearray}.get(
            self.container, list
        )
        """What the engine collects the elements in, before `finish`."""
        finishers: dict[Container, Callable[[Any], Any]] = {
            Container.TUPLE: tuple,
            Container.NUMPY: self._to_numpy,
        }
        self.finish = finishers.get(self.container)
        self.may_borrow = self.gathers is not list and not self.length
        """Whether `copy=False` makes it a slice of the buffer."""

    def coerce(self, value: object) -> tuple[Any, ...] | memoryview:
        if self.gathers is bytes:
            coercion.check_one_byte_each(value)
        elements = coercion.to_elements(value, self.element.type)
        count = len(elements) if isinstance(elements, tuple) else len(elements) // self.element.size
        if self.length and count != self.length:
            raise EncodeError(f"expected {self.length} elements, got {count}", code="wrong_length")
        return elements

    @once
    def inline_parts(self) -> list[tuple[int, Plan]]:
        """The offset and the plan of each element of a fixed array."""
        return [(index * self.element.size, self.element) for index in range(self.length)]

    @once
    def keyed(self) -> bool:
        return not self.length and keys.key_field(self.element.type) is not None

    def order(self, elements: tuple[Any, ...], errors: str) -> list[int] | None:
        """The indexes in the order of their keys, or None to keep the order."""
        return keys.sorted_order(self.element.type, elements, errors)

    def _to_numpy(self, data: bytearray | memoryview) -> Any:
        import numpy

        if self.element.type is layout.BOOL:
            return numpy.frombuffer(data, numpy.uint8) != 0
        return numpy.frombuffer(data, self._dtype)

    @once
    def _dtype(self) -> Any:
        return numpy_dtype(self.element.type)


class NestedPlan(Plan):
    kind = "nested"

    def __init__(self, declared: layout.Nested, element: TablePlan, storage: Storage) -> None:
        super().__init__(declared, storage)
        self.element = element


class AdaptedPlan(Plan):
    kind = "adapted"

    def __init__(self, declared: layout.Adapted, element: Plan, storage: Storage) -> None:
        super().__init__(declared, storage)
        self.element = element
        self._adapter = declared
        self.is_users = declared.form is None
        """Whether it comes from `fb.As`, and so converts through a user's functions."""
        in_c = declared.form.in_c if declared.form else None
        self.form = in_c[0] if in_c else None
        self.zero = in_c[1] if in_c else None
        if isinstance(self.element, VectorPlan):
            # `from_wire` always gets the type that it was declared for.
            self.element.may_borrow = False

    @property
    def stored(self) -> Plan:
        return self.element.stored

    def coerce(self, value: object) -> Any:
        return coercion.to_wire(value, self._adapter)

    def finish(self, stored: object, position: int | None) -> Any:
        return coercion.from_wire(stored, self._adapter, position)
