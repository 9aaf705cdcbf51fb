"""`document.outside`: which bytes each table's position stands for.

A table that was read addresses bytes of its source. One that is assigned to gets a placeholder in
its fields, which makes the writer store them, and which a save replaces with the real position.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

from .._codec.position_fields import PositionFields, flexbuffer_sites, position_fields
from .._codec.roots import Buffer, contiguous
from .._runtime.coercion import could_hold
from .._runtime.origins import Origin, origin_of, stored_origin
from . import refusals
from .file_positions import POSITION_SIZE, Position
from .originals import Original

_Numbers = tuple[int, int]
_placeholders = itertools.count(2**62)


class Part(NamedTuple):
    """Outside bytes. Parts of one `owner` that overlap are stored once."""

    owner: Any
    """A source, or a tail or a value that was assigned."""
    start: int
    end: int
    alignment: int = 1
    base: int = 0
    """The position at which `owner` starts."""

    def view(self) -> memoryview:
        whole = memoryview(self.owner).cast("B").toreadonly()
        return whole[self.start - self.base : self.end - self.base]


_LENT: dict[int, tuple[Part, object]] = {}
"""By the id of each view that a user holds: its part, and a weak reference that removes the entry.

So the bytes stay shared and aligned when such a view is assigned, in any document.
"""


_WITH_UNMARKED: weakref.WeakValueDictionary[int, Outside] = weakref.WeakValueDictionary()
"""By the id of their source, so that `encode` of a document's root cannot undo an assignment."""


class _Assigned(NamedTuple):
    table: object
    """Held so that its id stays its own."""
    numbers: _Numbers
    """What its fields must still hold."""
    part: Part | None
    """None after a deletion."""
    view: memoryview | None = None
    """Held so that the assigned value cannot be resized or closed."""


class Outside(MutableMapping[Any, memoryview]):
    """From a table, by identity, to the bytes outside the FlatBuffer that it addresses."""

    def __init__(self, original: Original, roots: Sequence[object]) -> None:
        """The only element of `roots` is the root as it is now."""
        self._original, self._roots = original, roots
        self._fields = position_fields(original.plan)
        self._assigned: dict[int, _Assigned] = {}
        self._assigned_unmarked: set[Position | None] = set()
        """The old positions of the tables that were assigned to, but can hold no placeholder."""
        self._is_own = functools.cache(original.source.same_as)
        self._positions_of = functools.cache(lambda source: Original(source).positions)
        self._file = Part(original.source.data, 0, len(original.data))
        """What the positions that were read count in."""

    def __repr__(self) -> str:
        return f"<outside bytes of {len(self)} tables>"

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[Any]:
        tables = (table for each in self._all_fields() for table in each.tables(self._roots[0]))
        return iter([table for table in {id(t): t for t in tables}.values() if table in self])

    def __contains__(self, table: object) -> bool:
        return self._part(table) is not None

    def __getitem__(self, table: object) -> memoryview:
        if (part := self._part(table)) is None:
            raise KeyError(table)
        if part.owner is self._file.owner and (read := self._read(table)):
            read.check_within(self._file.end)
        view = part.view()
        key = id(view)
        _LENT[key] = part, weakref.ref(view, functools.partial(_LENT.pop, key))
        return view

    def __setitem__(self, table: object, value: Buffer) -> None:
        if id(value) in _LENT:
            part = _LENT[id(value)][0]
        else:
            owner = contiguous(value)
            _check_items(memoryview(value))  # type: ignore[arg-type,unused-ignore]
            part = Part(owner, 0, memoryview(owner).nbytes)
        numbers = self._store(table, (next(_placeholders), part.end - part.start))
        self._assigned[id(table)] = _Assigned(table, numbers, part, part.view())

    def __delitem__(self, table: object) -> None:
        if table not in self:
            raise KeyError(table)
        self._assigned[id(table)] = _Assigned(table, self._store(table, (0, 0)), None)

    def _replace_tail(self, tail: Any) -> None:
        start = self._original.bounds.tail_start
        self._file = Part(tail, start, start + len(tail), base=start)

    def _all_fields(self) -> list[PositionFields]:
        known = self._original.positions.format
        return [self._fields[address] for address in known.addresses] if known else []

    def _fields_of(self, table: object) -> PositionFields | None:
        fitting = (f for f in self._all_fields() if f.table and could_hold(f.table.type, table))
        return next(fitting, None)

    def _is_from_here(self, table: object) -> bool:
        origin = origin_of(table)
        return isinstance(origin, Origin) and self._is_own(origin.source)

    def _read(self, table: Any) -> Position | None:
        """The position that a table had in this source."""
        if not self._is_from_here(table):
            return None
        return self._original.positions.by_table.get(stored_origin(table)[1])

    def _entry(self, table: object, numbers: _Numbers | None) -> _Assigned | None:
        entry = self._assigned.get(id(table))
        return entry if entry and numbers in (None, entry.numbers) else None

    def _part(self, table: object) -> Part | None:
        """What a table addresses, if its position is still the one that was assigned or read."""
        if not (fields := self._fields_of(table)):
            return None
        numbers = self._numbers(table, fields)
        if entry := self._entry(table, numbers):
            return entry.part
        return self._read_part(self._read(table), numbers)

    def _read_part(self, read: Position | None, numbers: _Numbers | None) -> Part | None:
        if not read or numbers not in (None, read.numbers):
            return None
        alignment = self._original.positions.alignments.get(read.span, 1)
        return Part(self._file.owner, *read.span, alignment, self._file.base)

    def _numbers(self, table: object, fields: PositionFields) -> _Numbers | None:
        """The offset and the size that an instance holds. None if its class cannot tell."""
        for options in fields.options([table]):
            if sites := flexbuffer_sites(options, fields.address.keys):
                offset, size = (int.from_bytes(options[at : at + n], "little") for at, n in sites)
                return offset, size
        if not fields.numbers:
            return None
        offset, size = (getattr(table, name) or 0 for name in fields.numbers)
        return offset, size

    def _store(self, table: Any, numbers: _Numbers) -> _Numbers:
        """Put a position in a table's fields, and return what a save will find in them."""
        if not (fields := self._fields_of(table)):
            raise TypeError(
                f"{type(table).__name__} is no table that addresses outside bytes in this file; "
                "those are TFLite's Buffer and Operator, and ExecuTorch's DataSegment"
            )
        options = bytearray(b"".join(fields.options([table])))
        changes: dict[Any, object] = {}
        has_origin = isinstance(origin_of(table), Origin)
        if sites := flexbuffer_sites(bytes(options), fields.address.keys):
            if sites[0][1] != POSITION_SIZE:
                raise refusals.position_does_not_fit()
            for (at, size), number in zip(sites, numbers, strict=True):
                options[at : at + size] = number.to_bytes(size, "little")
            changes = {fields.inline: bytes(options)}
        # A byte vector that the class lacks cannot be cleared, and readers would prefer it.
        elif fields.numbers and (fields.inline or fields.address.inline is None or not has_origin):
            changes = dict(zip(fields.numbers, numbers, strict=True))
            if fields.table and fields.inline and any(numbers):
                slot = fields.table.slots[fields.table.by_name[fields.inline]]
                changes[fields.inline] = None if slot.optional else b""
        else:
            # The stored fields stay as they are, until a save overwrites them.
            source, position, _ = stored_origin(table) if has_origin else (None, 0, 0)
            read = source and self._positions_of(source).by_table.get(position)
            if not (read and all(read.sites) and any(numbers)):
                raise refusals.class_lacks_position(type(table), fields.address)
            numbers = read.numbers
            self._assigned_unmarked.add(self._read(table))
            _WITH_UNMARKED[id(self._original.source)] = self
        for name, value in changes.items():
            # This also changes a frozen instance.
            object.__setattr__(table, name, value)
        return numbers

    def _resolved(self, saved: Position) -> tuple[Position | None, Part | None, bool]:
        """For a position in a revision: its table's old one, its bytes, and if they are new."""
        fields = self._fields[saved.address]
        nearest = fields.nearest(self._roots[0], saved.indexes)
        if not fields.table:
            # The table has no instance, so it came along with the nearest one that has.
            is_own = self._is_from_here(nearest)
            read = self._original.positions.by_numbers.get(saved.numbers) if is_own else None
        elif entry := self._entry(nearest, saved.numbers):
            return self._read(nearest), entry.part, True
        else:
            read = self._read(nearest)
            assigner = _WITH_UNMARKED.get(id(self._original.source))
            if read and assigner is not None and read in assigner._assigned_unmarked:
                raise refusals.copy_of_assigned(saved)
        return read, self._read_part(read, saved.numbers), False


def _check_items(view: memoryview) -> None:
    """An array's memory is stored as it lies, which is wrong for these two kinds of items."""
    if view.format == "O" or (view.format[0] in ">!" and view.itemsize > 1):
        what = "Python objects" if view.format == "O" else "big-endian numbers"
        raise TypeError(
            f"expected bytes or little-endian numbers, got an array of {what}; "
            'convert it, as with array.astype("<f4")'
        )
