"""Reaches a format's position fields among instances, as far as the user's classes have them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from .._errors import DecodeError
from .._layout import UINT8, UINT64
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, vtable_offset
from .._runtime.compiling import per_plan
from .._runtime.file_formats import FORMATS, Address, Format
from .._runtime.options import DEFAULT_LIMITS, budget_under
from .._runtime.origins import stored_origin
from .._runtime.plans import Slot, TablePlan, VectorPlan
from .._runtime.sources import Source, writer

Site = tuple[int, int]
"""Where a number is stored, and its size."""


class PositionFields:
    """The attributes of one root class that stand for an `Address`. None is one that it lacks."""

    def __init__(self, root: TablePlan, address: Address) -> None:
        self.address = address
        self.route: list[str] = []
        self.table: TablePlan | None = None
        self.numbers: tuple[str, str] | None = None
        self.inline: str | None = None
        self.is_unusual = False
        """Whether the class declares one of the fields with a type that is not followed here."""
        plan = root
        for _, field_id in address.route:
            slot: Any = _slot(plan, field_id)
            is_vector = slot and type(slot.plan) is VectorPlan and not slot.plan.keyed
            if not (is_vector and type(slot.plan.element) is TablePlan):
                self.is_unusual = bool(slot)
                return
            self.route.append(slot.name)
            plan = slot.plan.element
        self.table = plan
        offset, size, inline = (_slot(plan, each) for each in address[1:4])
        if offset and size and offset.plan.type is size.plan.type is UINT64:
            self.numbers = offset.name, size.name
        if inline and type(inline.plan) is VectorPlan and inline.plan.element.type is UINT8:
            self.inline = inline.name
        self.is_unusual = bool((offset or size) and not self.numbers) or bool(
            inline and address.keys and not self.inline
        )

    def tables(self, root: object) -> list[Any]:
        found: list[Any] = [root] if self.table else []
        for name in self.route:
            parents, found = found, []
            for parent in parents:
                found += getattr(parent, name) or ()
        return found

    def nearest(self, root: object, indexes: Sequence[int]) -> Any:
        """The table at these indexes, or the last one on the way to it that has an instance."""
        for name, index in zip(self.route, indexes, strict=False):
            root = getattr(root, name)[index]
        return root

    def options(self, tables: Iterable[object]) -> list[bytes]:
        """Those of the tables' byte vectors that may be a FlexBuffer with a position."""
        if not (self.inline and (keys := self.address.keys)):
            return []
        held = [each for each in map(attrgetter(self.inline), tables) if each is not None]
        key = keys[0].encode()
        return [each for each in map(bytes, held) if key in each]

    def may_hold_any(self, root: object, known: Format) -> bool:
        tables = self.tables(root)
        # Where an offset of 0 addresses nothing, the sizes need no look.
        names = (self.numbers or ())[: 1 if known.least_offset else 2]
        has_number = any(any(map(attrgetter(name), tables)) for name in names)
        return self.is_unusual or has_number or bool(self.options(tables))


def _slot(plan: TablePlan, field_id: int | None) -> Slot | None:
    wanted = None if field_id is None else vtable_offset(field_id)
    return next((slot for slot in plan.slots if slot.offset == wanted), None)


@per_plan
def position_fields(root: TablePlan) -> dict[Address, PositionFields]:
    addresses = (address for each in FORMATS.values() for address in each.addresses)
    return {address: PositionFields(root, address) for address in addresses}


@per_plan
def declared_formats(root: TablePlan) -> set[bytes]:
    """The identifiers of the formats all of whose position fields the classes have."""
    fields = position_fields(root)
    return {
        identifier
        for identifier, known in FORMATS.items()
        if all(fields[address].numbers for address in known.addresses)
    }


def may_hold_position(plan: TablePlan, root: object, known: Format) -> bool:
    """A quick test, which spares most roots a search of their bytes. Only False is certain."""
    try:
        return any(
            position_fields(plan)[each].may_hold_any(root, known) for each in known.addresses
        )
    except (AttributeError, TypeError, ValueError):
        # The writer reports a wrong value, with its path.
        return True


def format_of(source: Source) -> Format | None:
    start = source.prefix_size + OFFSET_SIZE
    return FORMATS.get(bytes(source.data[start : start + IDENTIFIER_SIZE]))


def refuse_lost_positions(
    plan: TablePlan, root: object, known: Format | None, is_kept: Callable[[Source], bool]
) -> None:
    """Refuse a table that addresses outside bytes by unknown fields, which it is about to lose.

    It would be written as a sound table with no weights. `is_kept` says whether this write keeps
    the unknown fields of tables from a source.
    """
    for address in known.addresses if known else ():
        fields = position_fields(plan)[address]
        by_source: dict[Source, list[int]] = {}
        # The writer reports a wrong value, with its path.
        with suppress(AttributeError, TypeError):
            for origin in map(stored_origin, () if fields.numbers else fields.tables(root)):
                if type(origin) is tuple:
                    by_source.setdefault(origin[0], []).append(origin[1])
        for source, tables in by_source.items():
            if source.surrounded and not is_kept(source):
                writer().refuse_addressing(source, tables)


def involves_positions(plan: TablePlan, root: object, source: Source) -> bool:
    """Whether a decoded root has or had outside bytes, which an engine's `patch` would ignore."""
    if not (known := format_of(source)):
        return False
    return may_hold_position(plan, root, known) or bool(
        source.surrounded and writer().has_outside_bytes(source)
    )


def flexbuffer_sites(data: bytes, keys: Sequence[str] | None) -> list[Site]:
    """Where a FlexBuffer map holds a number under each of the keys. Empty if it is no such map."""
    if not keys or keys[0].encode() not in data:
        return []
    values = _flexbuffer_map(data)
    if not all(type(values.get(key)) is int and values[key] >= 0 for key in keys):
        return []
    # The root is an offset back to the map's values, which are in the order of their keys.
    root, width = len(data) - 2 - data[-1], 1 << (data[-2] & 3)
    start, order = root - int.from_bytes(data[root:-2], "little"), sorted(values)
    sites = [(start + order.index(key) * width, width) for key in keys]
    # Flipping a bit in each of their bytes must change those numbers, and nothing else in the map.
    flipped, ones = bytearray(data), int.from_bytes(b"\1" * width, "little")
    for at, _ in sites:
        flipped[at : at + width] = bytes(byte ^ 1 for byte in data[at : at + width])
    expected = values | {key: values[key] ^ ones for key in keys}
    return sites if _flexbuffer_map(bytes(flipped)) == expected else []


def _flexbuffer_map(data: bytes) -> dict[str, Any]:
    """Empty if the bytes hold no map."""
    from .. import _flexbuffers

    budget = _flexbuffers.Budget(DEFAULT_LIMITS.max_expansion, budget_under(DEFAULT_LIMITS, 0))
    try:
        value = _flexbuffers.read(data, budget, DEFAULT_LIMITS.max_depth)
    except DecodeError:
        return {}
    return value if isinstance(value, dict) else {}
