"""Makes a section of each object in a verified buffer, and counts it toward its field path."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from .._layout.wire import OFFSET_SIZE
from .._walker import PositionSet, Shape, Stored, walk
from .sections import Branch, Kind, Part, Section
from .wording import short_name

_KINDS = {"string": Kind.STRING, "vector": Kind.VECTOR, "struct": Kind.STRUCT}


def object_sections(root: Stored, top: Branch) -> Iterator[Section]:
    """Each object and each vtable once, in the order of paths. This grows the branches of `top`."""
    vtables, parts_of, last_vtable = PositionSet(), functools.cache(_parts), -1
    for stored in walk(root):
        kind, start, held = stored.kind, stored.position, stored.plan.type
        if kind == "union":
            continue
        branch = stored.parent.note if stored.parent else top
        if stored.field:
            branch = branch.children[stored.field.declared.name]
        if stored.tag and (member := stored.member):
            branch = branch.child(member.name, short_name(member.type))
            branch.count += 1
        stored.note = branch
        if stored.is_repeat:
            branch.shared += 1
        elif kind == "table":
            vtable = stored.vtable
            if vtable != last_vtable and vtables.add(None, last_vtable := vtable):
                end = vtable + stored.shape.vtable.size
                yield Section(vtable, end, Kind.VTABLE, branch, stored, held)
            parts, size = parts_of(stored.shape, branch)
            end = min(start + size, stored.region.end)
            yield Section(start, end, Kind.TABLE, branch, stored, held, 0, parts)
        elif kind == "nested":
            end = stored.start + OFFSET_SIZE
            yield Section(start, end, Kind.HEADER, branch, stored, held, stored.start - start)
        else:
            yield Section(
                start, stored.end, _KINDS[kind], branch, stored, held, stored.start - start
            )


def _parts(shape: Shape, branch: Branch) -> tuple[tuple[Part, ...], int]:
    """The fields of the tables of one shape at one field path, and where the last one ends."""
    parts = []
    for name, (offset, slot, declared) in shape.fields.items():
        child = branch.child(name, short_name(slot.plan.type))
        parts.append(
            Part(offset, declared.size, declared.id, declared, child, not slot.plan.inline)
        )
    rooms = shape.vtable.rooms()
    for field_id, offset in shape.unknown.items():
        child = branch.child(f"(unknown field {field_id})")
        parts.append(Part(offset, max(rooms[offset], 1), field_id, None, child))
    parts.sort(key=lambda part: part.offset)
    return tuple(parts), max([OFFSET_SIZE, *(part.offset + part.size for part in parts)])
