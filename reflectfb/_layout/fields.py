"""A table's field, and the rules that concern one field alone."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from typing import Final

from .._tuples import NamedTuple
from .base import NO_METADATA, Definition, Metadata, Type
from .constraints import Constraints
from .containers import Array, String, Vector, wire_type
from .enums import Enum
from .hashes import check_hash
from .scalars import UINT8, Scalar
from .structs import Struct, StructField
from .unions import Union
from .wire import (
    FLEXBUFFER_ALIGNMENT,
    LARGEST_ID,
    VECTOR_ALIGNMENTS,
    WIDE_OFFSET_SIZE,
    is_one_of,
)

FROM_FACTORY: Final = "reflectfb_factory"
"""The attribute of a scalar that gets its value from a factory, but reads as 0 if it is absent."""


class Presence(enum.Enum):
    """What it means that a field is not stored."""

    REQUIRED = "the buffer is damaged"
    OPTIONAL = "the value is None"
    DEFAULT = "the value is the field's default"


class Nested(Type):
    """A vector of bytes that holds a whole buffer, whose root is `table`."""

    def __init__(self, table: Definition) -> None:
        self.table = table

    def parts(self) -> Iterable[Type]:
        return (self.table,)

    def __str__(self) -> str:
        return f"nested {self.table}"


class Field(NamedTuple):
    name: str
    attr: str
    """The field's name in Python."""
    type: Type
    id: int
    """For a union field, the id of its value. Its tag has the one before."""
    presence: Presence
    default: float | str | None = None
    """The default of a scalar or a string, as stored. A vector's default is always empty."""
    deprecated: bool = False
    key: bool = False
    shared: bool = False
    force_align: int | None = None
    flexbuffer: bool = False
    hashed: str | None = None
    offset64: bool = False
    vector64: bool = False
    metadata: Metadata = NO_METADATA
    always_stored: bool = False
    """Whether a scalar is written even at its default, which a later schema may change."""
    constraints: Constraints = ()

    @property
    def union(self) -> Union | None:
        """The union of a field that holds one, or a vector of them."""
        element = self.element
        return element if isinstance(element, Union) else None

    @property
    def element(self) -> Type:
        """The stored type of a vector's elements, or else of the field itself."""
        stored = wire_type(self.type)
        return wire_type(stored.element) if isinstance(stored, Vector) else stored

    def at_id(self, first_free: int) -> Field:
        """This field in the next free place. A union takes two ids, and has the second."""
        return self._replace(id=first_free + bool(self.union))

    @property
    def has_factory(self) -> bool:
        return FROM_FACTORY in dict(self.metadata.attributes)

    @property
    def tag_name(self) -> str:
        return f"{self.name}_type"

    @property
    def far(self) -> bool:
        """Whether the offset has 64 bits, and the data lies past all 32-bit data."""
        return self.offset64 or self.vector64

    @property
    def size(self) -> int:
        return WIDE_OFFSET_SIZE if self.far else self.type.size

    @property
    def alignment(self) -> int:
        return WIDE_OFFSET_SIZE if self.far else self.type.alignment

    @property
    def content_alignment(self) -> int:
        """What a writer aligns a vector's first element to, if it has one."""
        floor = FLEXBUFFER_ALIGNMENT if self.flexbuffer else 1
        return max(floor, self.force_align or 1, self.element.alignment)


AnyField = Field | StructField


def scalar_of(declared: Type) -> Scalar | None:
    """The scalar that a scalar or an enum is stored as."""
    stored = wire_type(declared)
    if isinstance(stored, Enum):
        return stored.base
    return stored if isinstance(stored, Scalar) else None


def check_field(owner: Definition, field: Field) -> None:
    for problem in (*_placement_problems(field), *_option_problems(field)):
        raise owner.error(problem, field.name)
    if field.hashed is not None:
        check_hash(field.hashed, field.element, owner, field.name)
    if field.presence is Presence.DEFAULT:
        _check_default(owner, field)


def _placement_problems(field: Field) -> Iterator[str]:
    stored = wire_type(field.type)
    if isinstance(stored, Array):
        yield "a fixed array belongs in a struct; wrap it in one, or use a vector"
    if field.union and field.id == 0:
        yield "a union takes two ids and states the second, so its id is at least 1"
    if not 0 <= field.id <= LARGEST_ID:
        yield f"an id must be from 0 to {LARGEST_ID}, not {field.id}"
    if field.presence is Presence.REQUIRED and scalar_of(stored):
        yield "a scalar cannot be required; it always has a value"
    if field.presence is Presence.REQUIRED and field.deprecated:
        yield "a deprecated field cannot be required; make it optional"
    if field.key and not field.deprecated:
        if not (stored.inline or isinstance(stored, String)):
            yield f"a key is a scalar, a string or a struct, not {stored}"
        if field.presence is Presence.OPTIONAL and not isinstance(stored, Struct):
            yield "a key cannot be optional"


def _option_problems(field: Field) -> Iterator[str]:
    stored = wire_type(field.type)
    is_vector = isinstance(stored, Vector | Nested)
    is_flat = isinstance(stored, Nested) or (
        is_vector and isinstance(field.element, Scalar | Struct)
    )
    if field.shared and not isinstance(stored, String):
        yield f"only a string can be shared, not {stored}"
    if field.flexbuffer and not (is_vector and field.element is UINT8):
        yield f"a flexbuffer is stored as bytes, not as {stored}"
    if field.force_align is not None and not is_vector:
        yield "force_align on a field is for vectors; a struct states its own"
    if field.force_align is not None and not is_one_of(VECTOR_ALIGNMENTS, field.force_align):
        yield (
            f"force_align must be a power of two from 1 to {VECTOR_ALIGNMENTS[-1]}, "
            f"not {field.force_align}"
        )
    if field.vector64 and not is_flat:
        yield f"vector64 is for vectors of numbers, bools or structs, not {stored}"
    if field.offset64 and not (is_flat or isinstance(stored, String)):
        yield f"offset64 is for strings and vectors of numbers, bools or structs, not {stored}"


def _check_default(owner: Definition, field: Field) -> None:
    stored, default = wire_type(field.type), field.default
    if scalar := scalar_of(stored):
        kinds = (int, float) if scalar.is_float else int
        if not isinstance(default, kinds) or not scalar.holds(default):
            raise owner.error(f"its default, {default!r}, does not fit {scalar}", field.name)
        if isinstance(stored, Enum):
            stored.check_default(default, owner, field.name)
    elif isinstance(stored, String):
        if not isinstance(default, str):
            raise owner.error(f"its default, {default!r}, is not a string", field.name)
    elif not isinstance(stored, Vector):
        raise owner.error(
            f"only scalars, strings and vectors have defaults; make this {stored} optional",
            field.name,
        )
