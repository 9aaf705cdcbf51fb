"""The bytes outside a FlatBuffer, as the reading commands show them: by their tables."""

from __future__ import annotations

from typing import Any

from .._codec.position_fields import position_fields
from .._documents.file_positions import Position, positions_in
from .._documents.spans import Spans
from .._documents.tails import Tail
from .._runtime.place import Place, prefix_size_of
from .._runtime.unknown_fields import Report
from .values import Field, Value, fields_of


class OutsideBytes:
    """The outside bytes of one buffer. Most buffers have none."""

    def __init__(self, root: Place) -> None:
        self._plan: Any = root.plan
        self._data = memoryview(root.source).cast("B")
        self.positions = positions_in(self._data, prefix_size_of(root))

    @property
    def size(self) -> int:
        return sum(end - start for start, end in Spans(self.positions.spans))

    def check(self) -> None:
        """Refuse a position that leads out of the file."""
        for position in self.positions.all:
            position.check_within(len(self._data))

    def at(self, position: Position) -> memoryview:
        position.check_within(len(self._data))
        return self._data[slice(*position.span)]

    def position_of(self, value: Value) -> Position | None:
        """`value` is of a view."""
        if not self.positions.all or value.plan.kind != "table" or value.held is None:
            return None
        return self.positions.by_table.get(value.held._fb_place().position)

    def content_of(self, table: Value) -> memoryview | None:
        """The bytes of a table that can address some, whether they lie outside it or inside."""
        if position := self.position_of(table):
            return self.at(position)
        if not (field := self.inline_field(table)):
            return None
        return memoryview(bytes(getattr(table.held, field.slot.name) or b""))

    def inline_field(self, table: Value) -> Field | None:
        """The byte vector that has a table's content when that is not outside."""
        for address in self.positions.format.addresses if self.positions.format else ():
            fields = position_fields(self._plan)[address]
            if fields.inline and table.plan == fields.table:
                return next(f for f in fields_of(table.plan) if f.slot.name == fields.inline)
        return None

    def without_table(self) -> dict[tuple[str | int, ...], Position]:
        """By their paths, the positions whose tables the schema lacks."""
        fields = position_fields(self._plan)
        return {
            (*each.steps,): each for each in self.positions.all if not fields[each.address].table
        }

    def has_undeclared(self) -> bool:
        """Whether a position lies in fields that the schema lacks."""
        fields = position_fields(self._plan)
        return any(not fields[each.address].numbers for each in self.positions.all)

    def around(self, report: Report) -> tuple[memoryview, memoryview]:
        """The header and the tail, less what only says where things lie, and what tables own."""
        header = self._data[
            max(report.header.start, self.positions.header_end) : report.header.stop
        ]
        if self.positions.header:
            header = memoryview(bytes(header).rstrip(b"\0"))
        tail = Tail(report.end, self._data[report.end :], self.positions.spans)
        if not (self.positions.spans or tail.archive):
            return header, tail.content
        archive = [tail.archive.span] if tail.archive else []
        gaps = Spans([*tail.addressed, *archive]).gaps(tail.start, tail.end)
        rest = [bytes(self._data[start:end]).strip(b"\0") for start, end in gaps]
        if tail.archive:
            # Its offsets change when it moves.
            image = tail.image.patched((at, bytes(size)) for at, size in tail.archive.sites)
            rest += [image.read(start, end - start) for start, end in archive]
        return header, memoryview(b"".join(rest))
