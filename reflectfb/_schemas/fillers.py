"""Placeholder fields for the ids that a class skips.

A class may leave an id unused, but a schema may not. An export puts a deprecated `ubyte`, the
filler, in each gap, and loading takes the fillers out again.
"""

from __future__ import annotations

from collections.abc import Iterable

from .. import _layout as layout
from .._layout.names import gap_name


def with_fillers(table: layout.Table) -> list[layout.Field]:
    ids = {slot.id for slot in table.vtable_slots}
    names = {slot.name for slot in table.vtable_slots}
    fields = list(table.fields)
    for unused in set(range(max(ids, default=0))) - ids:
        name = gap_name(unused)
        while name in names:
            name += "_"
        fields.append(_filler(name, unused))
    return sorted(fields, key=lambda field: field.id)


def without_fillers(listed: Iterable[layout.Field]) -> list[layout.Field]:
    """The real fields. A filler that was kept would cut whatever its id holds down to one byte."""
    fields = list(listed)
    fillers = {f for f in fields if f.deprecated and f == _filler(gap_name(f.id), f.id)}
    if not fillers:
        return fields
    taken = {f.id - step for f in fields if f not in fillers for step in (0, bool(f.union))}
    last = max(taken, default=0)
    return [f for f in fields if f not in fillers or f.id in taken or not 0 <= f.id < last]


def _filler(name: str, field_id: int) -> layout.Field:
    presence = layout.Presence.DEFAULT
    return layout.Field(name, name, layout.UINT8, field_id, presence, 0, deprecated=True)
