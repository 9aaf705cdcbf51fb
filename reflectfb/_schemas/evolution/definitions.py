"""Compares two versions of one table, struct, enum or union."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from ... import _layout as layout
from ..._layout import Presence
from ..spelling import spell_default
from .pairing import Pairing
from .python_types import python_type_changes, type_name

_AnyField = TypeVar("_AnyField", layout.Field, layout.StructField)
_Changes = Iterator[tuple[str | None, str]]
"""For each change, the field or member that it concerns, if any, and what happened to it."""

_NEW_KEY = "it is new and the key, but older vectors are not sorted by it"


def definition_changes(
    old: layout.Definition, new: layout.Definition, pairing: Pairing
) -> _Changes:
    # A schema file has only stored forms, so it cannot tell that a long is a datetime.
    are_declared = old not in layout.SIBLINGS and new not in layout.SIBLINGS
    parts = _Parts(pairing, are_declared)
    match old, new:
        case layout.Table(), layout.Table():
            yield from parts.of_table(old, new)
        case layout.Struct(), layout.Struct():
            yield from _placement(old, new)
            yield from parts.of_struct(old, new)
        case layout.Enum(), layout.Enum():
            yield from _numbering(old.base, new.base, old.numbers, new.numbers, "value")
        case layout.Union(), layout.Union():
            yield from _numbering(old.tag_type, new.tag_type, old.numbers, new.numbers, "tag")
            yield from parts.of_union(old, new)
        case _:
            yield None, f"it changed from {_kind(old)} to {_kind(new)}, which is stored otherwise"


class _Parts:
    """Matches fields and members by name, or else by their place, and compares them."""

    def __init__(self, pairing: Pairing, are_declared: bool) -> None:
        self._corresponds = pairing.corresponds
        self._are_declared = are_declared

    def of_table(self, old: layout.Table, new: layout.Table) -> _Changes:
        by_name = {field.name: field for field in new.fields}
        by_id = {slot.id: slot.field for slot in new.vtable_slots}
        matched = set()
        for before in old.fields:
            after = by_name.get(before.name) or by_id.get(before.id)
            if after is None:
                yield before.name, _removed(before)
                continue
            matched.add(after.name)
            prefix = "" if after.name == before.name else f"it takes the id of {before.name}, and "
            if self._corresponds(before.type, after.type):
                changes = [*_field(before, after), *self._in_python(before.type, after.type)]
            else:
                changes = [_retyped(before.type, after.type)]
            yield from ((after.name, prefix + change) for change in changes)
        for after in new.fields:
            if after.name not in matched and after.presence is Presence.REQUIRED:
                yield after.name, "it is new and required, so every older buffer is refused"
            elif after.name not in matched and after.key:
                yield after.name, _NEW_KEY

    def of_struct(self, old: layout.Struct, new: layout.Struct) -> _Changes:
        offset_of = {field.name: at for field, at in zip(new.fields, new.offsets, strict=True)}
        by_offset = dict(zip(new.offsets, new.fields, strict=True))
        matched = set()
        for before, at in zip(old.fields, old.offsets, strict=True):
            now_at = offset_of.get(before.name, at)
            after = by_offset.get(now_at)
            if after is None:
                yield before.name, "it was removed, which loses its data"
                continue
            matched.add(after.name)
            if not self._corresponds(before.type, after.type):
                changes = [_retyped(before.type, after.type)]
            elif now_at != at:
                changes = [f"it moved from byte {at} to {now_at}, so it reads other data"]
            else:
                changes = [*_key_and_hash(before, after), *self._in_python(before.type, after.type)]
            yield from ((after.name, change) for change in changes)
        if new.key and new.key.name not in matched:
            yield new.key.name, _NEW_KEY

    def of_union(self, old: layout.Union, new: layout.Union) -> _Changes:
        for before in old.members:
            after = new.by_tag.get(new.numbers.get(before.name, before.tag))
            if after is None:
                continue
            if self._corresponds(before.type, after.type):
                yield from ((after.name, c) for c in self._in_python(before.type, after.type))
            else:
                yield after.name, _retyped(before.type, after.type)

    def _in_python(self, old: layout.Type, new: layout.Type) -> Iterator[str]:
        if self._are_declared:
            yield from python_type_changes(old, new)


def _field(old: layout.Field, new: layout.Field) -> Iterator[str]:
    """Changes to a table's field whose type is stored as before."""
    if old.deprecated and not new.deprecated and old.name != new.name:
        yield "that field was deprecated, so its old values read as this one's"
    if old.id != new.id:
        yield f"its id moved from {old.id} to {new.id}, so it reads another slot's data"
    if _width(old) != _width(new):
        yield f"it changed from {_width(old)} to {_width(new)}, so stored values are misread"
    was_required, is_required = (field.presence is Presence.REQUIRED for field in (old, new))
    if is_required and not was_required:
        yield "it became required, so older buffers without it are refused"
    elif was_required and not is_required:
        change = "deprecated and no longer required" if new.deprecated else "no longer required"
        yield f"it is {change}, so old readers refuse new buffers without it"
    elif _absent_value(old) != _absent_value(new):
        yield (
            f"its default changed from {spell_default(old) or 'null'} to "
            f"{spell_default(new) or 'null'}, so buffers that omit it change their meaning"
        )
    if new.flexbuffer and not old.flexbuffer:
        yield "it became a flexbuffer, which the stored bytes need not be"
    yield from _key_and_hash(old, new)


def _placement(old: layout.Struct, new: layout.Struct) -> _Changes:
    if old.size != new.size:
        added = [field.name for field in new.fields[len(old.fields) :]]
        are_new = {field.name for field in old.fields}.isdisjoint(added)
        cause = f" with {', '.join(added)}" if added and are_new else ""
        change = f"its size changed from {old.size} to {new.size} bytes{cause}"
        advice = "a struct cannot change, so add a new one"
        yield None, f"{change}, so stored values are misread; {advice}"
    if old.alignment != new.alignment:
        change = f"its alignment changed from {old.alignment} to {new.alignment}"
        yield None, f"{change}, so values written with the smaller one are misaligned"


def _numbering(
    old_base: layout.Scalar,
    new_base: layout.Scalar,
    old: dict[str, int],
    new: dict[str, int],
    noun: str,
) -> _Changes:
    """Changes to the members of an enum or a union."""
    if old_base is not new_base:
        yield None, _retyped(old_base, new_base)
    kept = set(new.values())
    for name, number in old.items():
        if new.get(name, number) != number:
            change = f"its {noun} changed from {number} to {new[name]}"
            yield name, f"{change}, so stored data changes its meaning"
        elif number not in kept:
            yield name, f"it was removed, so a stored {noun} of {number} has no meaning"


def _key_and_hash(old: _AnyField, new: _AnyField) -> Iterator[str]:
    if new.key and not old.key:
        yield "it became the key, but older vectors are not sorted by it"
    if old.key and not new.key:
        yield "it is no longer the key, so old readers search vectors that are not sorted by it"
    if old.hashed and new.hashed and old.hashed != new.hashed:
        yield f"its hash changed from {old.hashed} to {new.hashed}, so stored hashes do not match"


def _removed(field: layout.Field) -> str:
    if field.presence is Presence.REQUIRED:
        return "it was removed, so old readers, which require it, refuse new buffers; keep it"
    return (
        f"it was removed, which loses its data and frees id {field.id} for reuse; "
        "keep it and mark it deprecated"
    )


def _absent_value(field: layout.Field) -> object:
    scalar = layout.scalar_of(field.type)
    if scalar and isinstance(field.default, int | float):
        return scalar.packer.pack(field.default)  # As bytes, NaN equals itself.
    return field.presence, field.default


def _retyped(old: layout.Type, new: layout.Type) -> str:
    change = f"its type changed from {type_name(old)} to {type_name(new)}"
    before, after = layout.scalar_of(old), layout.scalar_of(new)
    if before and after and before.code == after.code.swapcase():
        return f"{change}, so values below 0 or from 2**{before.bits - 1} up are misread"
    return f"{change}, so stored values are misread"


def _width(field: layout.Field) -> str:
    return "vector64" if field.vector64 else "offset64" if field.far else "a 32-bit offset"


def _kind(definition: layout.Definition) -> str:
    name = type(definition).__name__.lower()
    return f"an {name}" if isinstance(definition, layout.Enum) else f"a {name}"
