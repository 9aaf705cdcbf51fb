"""Compares two versions of one table, struct, enum or union."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from ... import _layout as layout
from ..._layout import Presence
from ..default_text import spell_default
from .pairing import Pairing
from .python_types import type_name
from .values import absence_trouble, value_changes

_AnyField = TypeVar("_AnyField", layout.Field, layout.StructField)
_Changes = Iterator[tuple[str | None, str]]
"""For each change, the field or member that it concerns, if any, and what happened to it."""

_NEW_KEY = "it is new and the key, but older vectors are not sorted by it"


def definition_changes(
    old: layout.Definition, new: layout.Definition, pairing: Pairing
) -> _Changes:
    match old, new:
        case layout.Table(), layout.Table():
            yield from _table(old, new, pairing)
        case layout.Struct(), layout.Struct():
            yield from _placement(old, new)
            yield from _struct(old, new, pairing)
        case layout.Enum(), layout.Enum():
            yield from _numbering(old.base, new.base, old.numbers, new.numbers, "value")
        case layout.Union(), layout.Union():
            yield from _numbering(old.tag_type, new.tag_type, old.numbers, new.numbers, "tag")
            yield from _union(old, new, pairing)
        case _:
            yield None, f"it changed from {_kind(old)} to {_kind(new)}, which is stored otherwise"


def _table(old: layout.Table, new: layout.Table, pairing: Pairing) -> _Changes:
    """A field is matched by its name, or else by its id."""
    by_name = {field.name: field for field in new.fields}
    by_id = {slot.id: slot.field for slot in new.vtable_slots}
    old_names, new_names = ({s.id: s.name for s in table.vtable_slots} for table in (old, new))
    matched = set()
    for before in old.fields:
        after = by_name.get(before.name) or by_id.get(before.id)
        if after is None or (after.name != before.name and after.name in old_names.values()):
            yield before.name, _removed(before)
            continue
        matched.add(after.name)
        if not pairing.corresponds(before.type, after.type):
            changes = [_retyped(before.type, after.type)]
        elif before.id != after.id:
            moved = f"its id moved from {before.id} to {after.id}"
            changes = [_misplaced(moved, old_names.get(after.id), new_names.get(before.id))]
        else:
            changes = [*_field(before, after), *value_changes(before, after)]
        if after.name != before.name:
            changes = [f"it takes the id of {before.name}, and {change}" for change in changes]
            # No program relies on what a deprecated field means, so its name is free.
            if not (changes or after.deprecated):
                changes = [_renamed(before.name, "id")]
        yield from ((after.name, change) for change in changes)
    for after in new.fields:
        if after.name not in matched and (change := _added(after)):
            yield after.name, change


def _struct(old: layout.Struct, new: layout.Struct, pairing: Pairing) -> _Changes:
    """A field is matched by its name, or else by its offset."""
    offset_of = {field.name: at for field, at in zip(new.fields, new.offsets, strict=True)}
    by_offset = dict(zip(new.offsets, new.fields, strict=True))
    old_names = {at: field.name for field, at in zip(old.fields, old.offsets, strict=True)}
    matched = set()
    for before, at in zip(old.fields, old.offsets, strict=True):
        now_at = offset_of.get(before.name, at)
        after = by_offset.get(now_at)
        if after is None:
            yield before.name, "it was removed, which loses its data"
            continue
        matched.add(after.name)
        if not pairing.corresponds(before.type, after.type):
            changes = [_retyped(before.type, after.type)]
        elif now_at != at:
            successor = by_offset[at].name if at in by_offset else None
            moved = f"it moved from byte {at} to {now_at}"
            changes = [_misplaced(moved, old_names.get(now_at), successor)]
        elif after.name != before.name:
            changes = [_renamed(before.name, "place")]
        else:
            changes = [*_key_and_hash(before, after), *value_changes(before, after)]
        yield from ((after.name, change) for change in changes)
    if new.key and new.key.name not in matched:
        yield new.key.name, _NEW_KEY


def _union(old: layout.Union, new: layout.Union, pairing: Pairing) -> _Changes:
    for before in old.members:
        after = new.by_tag.get(new.numbers.get(before.name, before.tag))
        if after is None:
            continue
        if pairing.corresponds(before.type, after.type):
            yield from ((after.name, change) for change in value_changes(before, after))
        else:
            yield after.name, _retyped(before.type, after.type)


def _misplaced(move: str, predecessor: str | None, successor: str | None) -> str:
    """`predecessor` had the new place, and `successor` has the old one."""
    reads = f"reads the old data of {predecessor}" if predecessor else "finds no old data"
    return (
        f"{move}, so it {reads}, and its own {f'reads as {successor}' if successor else 'is lost'}"
    )


def _renamed(old_name: str, place: str) -> str:
    option = "schema_names=" if place == "value" else f'schema_name="{old_name}"'
    return (
        f"it takes the {place} of {old_name}, so the old data of {old_name} reads as this; "
        f"if it means the same, keep its name in schemas with {option}"
    )


def _added(field: layout.Field) -> str | None:
    """What goes wrong with older buffers, which lack this field."""
    if field.presence is Presence.REQUIRED:
        return "it is new and required, so every older buffer is refused; make it optional"
    if field.key:
        return _NEW_KEY
    return absence_trouble(field)


def _field(old: layout.Field, new: layout.Field) -> Iterator[str]:
    """Changes to a table's field whose id and stored type are as before."""
    if old.deprecated and not new.deprecated and old.name != new.name:
        yield "that field was deprecated, so its old values read as this one's"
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
    if old.flexbuffer and not new.flexbuffer:
        yield "it is no longer a flexbuffer, so old readers may refuse its new bytes"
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
    new_names = {number: name for name, number in new.items()}
    for name, number in old.items():
        if new.get(name, number) != number:
            change = f"its {noun} changed from {number} to {new[name]}"
            successor = new_names.get(number)
            effect = f"reads as {successor}" if successor else "has no meaning"
            yield name, f"{change}, so a stored {name} {effect}"
        elif number not in new_names:
            yield name, f"it was removed, so a stored {noun} of {number} has no meaning"
        elif name not in new and not any(old[kept] == number for kept in old.keys() & new.keys()):
            yield new_names[number], _renamed(name, noun)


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
