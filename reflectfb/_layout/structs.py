"""Structs: fixed-size records, laid out as a C compiler would."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from .._errors import SchemaError
from .._tuples import NamedTuple
from .base import NO_METADATA, Definition, Metadata, Type, once
from .constraints import Constraints
from .containers import Array, wire_type
from .enums import Enum
from .hashes import check_hash
from .wire import DEEPEST_STRUCT, FORCED_ALIGNMENTS, LARGEST_OFFSET, is_one_of, round_up


class StructField(NamedTuple):
    name: str
    attr: str
    """The field's name in Python."""
    type: Type
    key: bool = False
    hashed: str | None = None
    metadata: Metadata = NO_METADATA
    constraints: Constraints = ()


class _Body(NamedTuple):
    fields: tuple[StructField, ...]
    offsets: tuple[int, ...]
    size: int
    alignment: int
    depth: int


class Struct(Definition):
    """A struct. `read_items` gives its fields on first use.

    `placement` lists the offset of each field, and then the size. Type tables give this in place
    of `force_align`.
    """

    inline = True
    joins_unions = True

    def __init__(
        self,
        name: str,
        read_items: Callable[[], Iterable[StructField]],
        *,
        namespace: str = "",
        force_align: int | None = None,
        placement: Sequence[int] | None = None,
        metadata: Metadata = NO_METADATA,
    ) -> None:
        super().__init__(name, namespace, metadata)
        self.force_align = force_align
        self._read_items = read_items
        self._placement = placement
        self._being_measured = False

    @property
    def fields(self) -> tuple[StructField, ...]:
        return self._body.fields

    @property
    def offsets(self) -> tuple[int, ...]:
        return self._body.offsets

    @property
    def size(self) -> int:
        return self._body.size

    @property
    def alignment(self) -> int:
        return self._body.alignment

    @property
    def key(self) -> StructField | None:
        return next((field for field in self.fields if field.key), None)

    def parts(self) -> Iterable[Type]:
        return (field.type for field in self.fields)

    @once
    def _body(self) -> _Body:
        if self._being_measured:
            raise self.error("a struct cannot contain itself; make it a table")
        self._being_measured = True
        try:
            fields = tuple(self._read_items())
            self._check(fields)
            return self._measure(fields)
        finally:
            self._being_measured = False

    def _check(self, fields: tuple[StructField, ...]) -> None:
        if not fields:
            raise self.error("a struct needs at least one field; use a table for an empty type")
        self.check_names(field.name for field in fields)
        check_one_key(self, [field.name for field in fields if field.key])
        for field in fields:
            if not wire_type(field.type).inline:
                raise self.error(
                    f"a struct holds scalars, enums, structs and fixed arrays, not {field.type}; "
                    "use a table",
                    field.name,
                )
            element = _innermost(field.type)
            if isinstance(element, Enum):
                element.check_default(0, self, field.name)
            if field.hashed is not None:
                check_hash(field.hashed, wire_type(field.type), self, field.name)

    def _measure(self, fields: tuple[StructField, ...]) -> _Body:
        inner = [_innermost(field.type) for field in fields]
        depth = 1 + max((part._body.depth for part in inner if isinstance(part, Struct)), default=0)
        if depth > DEEPEST_STRUCT:
            raise self.error(f"structs nest more than {DEEPEST_STRUCT} deep")
        alignment = self._forced(max(field.type.alignment for field in fields))
        if self._placement is not None and len(self._placement) != len(fields) + 1:
            raise self.error("a struct needs one offset for each field, and then its size")
        positions: list[int] = []
        end = 0
        for size, step in [*((f.type.size, f.type.alignment) for f in fields), (0, alignment)]:
            position = self._placement[len(positions)] if self._placement else round_up(end, step)
            if position < end or position % step:
                raise self.error(f"offset {position} is misaligned or overlaps the field before it")
            positions.append(position)
            end = position + size
        if end > LARGEST_OFFSET:
            raise self.error(f"{end} bytes do not fit in a buffer")
        return _Body(fields, tuple(positions[:-1]), end, alignment, depth)

    def _forced(self, natural: int) -> int:
        if self.force_align is None:
            return natural
        if not is_one_of(FORCED_ALIGNMENTS, self.force_align) or self.force_align < natural:
            raise self.error(
                f"force_align must be a power of two from {natural} to {FORCED_ALIGNMENTS[-1]}, "
                f"not {self.force_align}"
            )
        return self.force_align


class Unresolved(Struct):
    """A type that is known by its name alone. Reading a value of it fails with `failure()`.

    It is laid out as an empty struct of one byte, which fits wherever the real type could be.
    """

    def __init__(self, name: str, failure: Callable[[], SchemaError], *, namespace: str) -> None:
        super().__init__(name, tuple, namespace=namespace)
        self.failure = failure

    @once
    def _body(self) -> _Body:
        return _Body(fields=(), offsets=(), size=1, alignment=1, depth=1)


def check_one_key(owner: Definition, keys: Sequence[str]) -> None:
    if len(keys) > 1:
        raise owner.error(f"only one field can be the key, and {keys[0]} already is", keys[1])


def _innermost(declared: Type) -> Type:
    stored = wire_type(declared)
    return wire_type(stored.element) if isinstance(stored, Array) else stored
