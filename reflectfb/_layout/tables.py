"""Tables: fields found through a vtable, and the rules that concern several fields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from .._tuples import NamedTuple
from .base import NO_METADATA, SIBLINGS, Definition, Metadata, Type, once, reachable
from .containers import Vector, wire_type
from .fields import Field, Nested, check_field
from .structs import Struct, check_one_key
from .wire import IDENTIFIER_SIZE, OFFSET_SIZE, WIDE_OFFSET_SIZE, vtable_offset

FROM_TYPE_TABLE: Final = "reflectfb_type_table"
"""The attribute that marks a table as described by a type table."""
GUESS: Final = "reflectfb_guess"
"""The attribute that marks the root table of a draft from `infer`."""
WIDE_PREFIX: Final = "reflectfb_wide_prefix"
"""The attribute that marks a table as taken from a schema that has a 64-bit field elsewhere."""


class VtableSlot(NamedTuple):
    """One vtable entry. A union field has two: its tag's, and then its value's."""

    id: int
    name: str
    field: Field
    is_tag: bool
    size: int
    alignment: int

    @property
    def vtable_offset(self) -> int:
        return vtable_offset(self.id)


class Table(Definition):
    """A table. `read_items` gives its fields on first use, so tables can refer to each other."""

    joins_unions = True

    def __init__(
        self,
        name: str,
        read_items: Callable[[], Iterable[Field]],
        *,
        namespace: str = "",
        identifier: str | None = None,
        metadata: Metadata = NO_METADATA,
    ) -> None:
        super().__init__(name, namespace, metadata)
        if identifier is not None and len(identifier.encode()) != IDENTIFIER_SIZE:
            raise self.error(f"an identifier has exactly 4 bytes, unlike {identifier!r}")
        self.identifier = identifier
        self._read_items = read_items

    @once
    def fields(self) -> tuple[Field, ...]:
        """In the order of their ids, which may have gaps."""
        fields = tuple(sorted(self._read_items(), key=lambda field: field.id))
        for field in fields:
            check_field(self, field)
            if isinstance(field.element, Nested) and not isinstance(field.element.table, Table):
                raise self.error("the root of a nested buffer must be a table", field.name)
        check_one_key(self, [field.name for field in fields if field.key])
        slots = [slot for field in fields for slot in _slots_of(field)]
        self.check_names(slot.name for slot in slots)
        owners: dict[int, VtableSlot] = {}
        for slot in slots:
            if (owner := owners.setdefault(slot.id, slot)) is not slot:
                hint = " (a union also takes the id before its own)" if slot.is_tag else ""
                raise self.error(
                    f"id {slot.id} belongs to {owner.name}{hint}; pick another", slot.field.name
                )
        return fields

    @once
    def vtable_slots(self) -> tuple[VtableSlot, ...]:
        return tuple(slot for field in self.fields for slot in _slots_of(field))

    @property
    def key(self) -> Field | None:
        return next((field for field in self.fields if field.key), None)

    @property
    def from_type_table(self) -> bool:
        """Whether a type table described it. Those omit defaults, keys and the identifier."""
        return FROM_TYPE_TABLE in dict(self.metadata.attributes)

    @property
    def is_guess(self) -> bool:
        """If so, any type that it leads to may be wrong, and a number may really be an offset."""
        return GUESS in dict(self.metadata.attributes)

    @property
    def wide_prefix(self) -> bool:
        return WIDE_PREFIX in dict(self.metadata.attributes)

    @property
    def write_order(self) -> list[VtableSlot]:
        """The slots from the table's last byte to its first, as flatc places them."""

        def rank(slot: VtableSlot) -> tuple[int, int]:
            is_struct = isinstance(wire_type(slot.field.type), Struct)
            return (OFFSET_SIZE if is_struct else slot.size, slot.id)

        return sorted(self.vtable_slots, key=rank, reverse=True)

    @once
    def prefix_size(self) -> int:
        """The least width of a stored size prefix: 8 if this root leads to a 64-bit field."""
        is_wide = any(field.far for field in fields_within(self))
        return WIDE_OFFSET_SIZE if is_wide else OFFSET_SIZE

    @once
    def written_prefix_size(self) -> int:
        """The width that C++ writes and expects: 8 if any table of the schema has such a field."""
        tables = [each for each in SIBLINGS.get(self) or () if isinstance(each, Table)]
        is_wide = self.wide_prefix or any(field.far for table in tables for field in table.fields)
        return WIDE_OFFSET_SIZE if is_wide else self.prefix_size

    @once
    def largest_alignment(self) -> int:
        """The largest alignment that anything in a buffer with this root can need."""
        needs = [max(field.alignment, field.content_alignment) for field in fields_within(self)]
        return max(needs + [part.alignment for part in reachable(self)])

    def parts(self) -> Iterable[Type]:
        return (field.type for field in self.fields)


FIRST_USE_CHECKS: list[Callable[[Table], None]] = []
"""Through these, higher layers may refuse a table before any value of it is read or written."""


def fields_within(root: Type) -> Iterator[Field]:
    """The fields of every table that `root` is or leads to."""
    for definition in reachable(root):
        if isinstance(definition, Table):
            yield from definition.fields


def as_root(declared: Definition) -> Table:
    """`declared`, after a check that it can be the root of a buffer."""
    if not isinstance(declared, Table):
        raise declared.error("the root of a buffer must be a table; hold this type in one")
    return declared


def _slots_of(field: Field) -> Iterator[VtableSlot]:
    if union := field.union:
        size = OFFSET_SIZE if isinstance(field.type, Vector) else union.tag_type.size
        yield VtableSlot(field.id - 1, field.tag_name, field, True, size, size)
    yield VtableSlot(field.id, field.name, field, False, field.size, field.alignment)
