"""Finds the changes that make one version of a schema refuse or misread another's data."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, TypeVar

from .. import _layout as layout
from .._declare import layout_of
from .._layout import Presence, wire_type
from .contents import Contents, MethodLayout, by_short_name
from .spelling import spell_default

_AnyField = TypeVar("_AnyField", layout.Field, layout.StructField)
_NEW_KEY = "it is new and the key, but older vectors are not sorted by it"


def compare(old: Contents, new: Contents, classes: tuple[Any, Any] | None) -> list[str]:
    """`classes` are an old and a new class, to be compared whatever their names."""
    comparison = _Comparison(old, new)
    if classes:
        comparison.add(*map(layout_of, classes))
    return list(dict.fromkeys(comparison.changes()))


class _Comparison:
    """Pairs each old type with its new version, and then compares the two.

    Types with the same full name are paired first. A renamed type is paired with the type that
    replaces it as the root, in a field or in a union. Any that remain are paired by short name.
    """

    def __init__(self, old: Contents, new: Contents) -> None:
        self._old, self._new = old, new
        self._old_types = {definition.full_name: definition for definition in old.definitions}
        self._new_types = {definition.full_name: definition for definition in new.definitions}
        self._pending: deque[tuple[layout.Definition, layout.Definition]] = deque()
        self._paired: set[tuple[layout.Definition, layout.Definition]] = set()
        for name, definition in self._old_types.items():
            if name in self._new_types:
                self.add(definition, self._new_types[name])

    def add(self, old: layout.Definition, new: layout.Definition) -> None:
        """Treat these as two versions of one type, and queue them for comparison."""
        if (old, new) not in self._paired:
            self._paired.add((old, new))
            self._pending.append((old, new))

    def changes(self) -> Iterator[str]:
        old, new = self._old, self._new
        if old.identifier != new.identifier:
            yield (
                f"{new.root or 'The schema'}: the file identifier changed from "
                f"{_or_none(old.identifier)} to {_or_none(new.identifier)}, "
                "so readers that check it refuse the other's buffers."
            )
        if old.root and new.root and not self._corresponds(old.root, new.root):
            yield f"{new.root}: it replaced {old.root} as the root, so stored buffers are misread."
        elif old.root and new.root and old.root.prefix_size != new.root.prefix_size:
            yield (
                f"{new.root}: 64-bit fields change its size prefix from {old.root.prefix_size} to "
                f"{new.root.prefix_size} bytes, so size-prefixed buffers are misread."
            )
        if not new.from_classes:
            yield from self._services()
        yield from self._pending_changes()
        self._pair_leftovers()
        yield from self._pending_changes()

    def _services(self) -> Iterator[str]:
        """gRPC calls a method by its full name, so here a new name is a removal."""
        kept = {service.full_name: service for service in self._new.services}
        for service in self._old.services:
            name = service.full_name
            if name not in kept:
                yield f"{name}: this service was removed or renamed, so old clients' calls fail."
                continue
            methods = {method.name: method for method in kept[name].methods}
            for method in service.methods:
                for change in self._method(method, methods.get(method.name)):
                    yield f"{name}.{method.name}: {change}."

    def _method(self, old: MethodLayout, new: MethodLayout | None) -> Iterator[str]:
        if new is None:
            yield "this method was removed or renamed, so old clients' calls fail"
            return
        messages = {"request": (old.request, new.request), "response": (old.response, new.response)}
        for role, (before, after) in messages.items():
            if not self._corresponds(before, after):
                yield f"its {role} changed from {before} to {after}, so messages are misread"
        if old.streaming != new.streaming:
            yield (
                f"its streaming changed from {old.streaming} to {new.streaming}, "
                "so the two sides disagree on how many messages there are"
            )

    def _pair_leftovers(self) -> None:
        """Pair the remaining types by short name, in case they moved to another namespace."""
        had, has = ({pair[side] for pair in self._paired} for side in (0, 1))
        dropped = by_short_name(d for d in self._old.definitions if d not in had)
        added = by_short_name(d for d in self._new.definitions if d not in has)
        for name, before in dropped.items():
            if len(before) == 1 == len(after := added.get(name, [])):
                self.add(before[0], after[0])

    def _pending_changes(self) -> Iterator[str]:
        while self._pending:
            before, after = self._pending.popleft()
            for part, change in self._definition(before, after):
                yield f"{after}.{part}: {change}." if part else f"{after}: {change}."

    def _definition(
        self, old: layout.Definition, new: layout.Definition
    ) -> Iterator[tuple[str | None, str]]:
        match old, new:
            case layout.Table(), layout.Table():
                yield from self._table(old, new)
            case layout.Struct(), layout.Struct():
                yield from self._struct(old, new)
            case layout.Enum(), layout.Enum():
                yield from _numbering(old.base, new.base, old.numbers, new.numbers, "value")
            case layout.Union(), layout.Union():
                yield from self._union(old, new)
            case _:
                yield (
                    None,
                    f"it changed from {_kind(old)} to {_kind(new)}, which is stored otherwise",
                )

    def _table(self, old: layout.Table, new: layout.Table) -> Iterator[tuple[str | None, str]]:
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
            for change in self._field(before, after):
                yield after.name, prefix + change
        for after in new.fields:
            if after.name not in matched and after.presence is Presence.REQUIRED:
                yield after.name, "it is new and required, so every older buffer is refused"
            elif after.name not in matched and after.key:
                yield after.name, _NEW_KEY

    def _field(self, old: layout.Field, new: layout.Field) -> Iterator[str]:
        if not self._corresponds(old.type, new.type):
            yield _retyped(old.type, new.type)
            return
        if old.deprecated and not new.deprecated and old.name != new.name:
            yield "that field was deprecated, so its old values read as this one's"
        if old.id != new.id:
            yield f"its id moved from {old.id} to {new.id}, so it reads another slot's data"
        if (old.far, old.vector64) != (new.far, new.vector64):
            yield f"it changed from {_width(old)} to {_width(new)}, so stored values are misread"
        if new.presence is Presence.REQUIRED and old.presence is not Presence.REQUIRED:
            yield "it became required, so older buffers without it are refused"
        elif old.presence is Presence.REQUIRED and new.presence is not Presence.REQUIRED:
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

    def _struct(self, old: layout.Struct, new: layout.Struct) -> Iterator[tuple[str | None, str]]:
        old_names = {field.name for field in old.fields}
        if old.size != new.size:
            added = [field.name for field in new.fields[len(old.fields) :]]
            cause = f" with {', '.join(added)}" if added and old_names.isdisjoint(added) else ""
            yield (
                None,
                (
                    f"its size changed from {old.size} to {new.size} bytes{cause}, "
                    "so stored values are misread; a struct cannot change, so add a new one"
                ),
            )
        if old.alignment != new.alignment:
            yield (
                None,
                (
                    f"its alignment changed from {old.alignment} to {new.alignment}, "
                    "so values written with the smaller one are misaligned"
                ),
            )
        if (
            new.key
            and new.key.name not in old_names
            and new.offsets[new.fields.index(new.key)] not in old.offsets
        ):
            yield new.key.name, _NEW_KEY
        offset_of = {field.name: at for field, at in zip(new.fields, new.offsets, strict=True)}
        by_offset = dict(zip(new.offsets, new.fields, strict=True))
        for before, at in zip(old.fields, old.offsets, strict=True):
            now_at = offset_of.get(before.name, at)
            after = by_offset.get(now_at)
            if after is None:
                yield before.name, "it was removed, which loses its data"
            elif not self._corresponds(before.type, after.type):
                yield after.name, _retyped(before.type, after.type)
            elif now_at != at:
                yield after.name, f"it moved from byte {at} to {now_at}, so it reads other data"
            else:
                yield from ((after.name, change) for change in _key_and_hash(before, after))

    def _union(self, old: layout.Union, new: layout.Union) -> Iterator[tuple[str | None, str]]:
        yield from _numbering(old.tag_type, new.tag_type, old.numbers, new.numbers, "tag")
        for before in old.members:
            after = new.by_tag.get(new.numbers.get(before.name, before.tag))
            if after and not self._corresponds(before.type, after.type):
                yield after.name, _retyped(before.type, after.type)

    def _corresponds(self, old: layout.Type, new: layout.Type) -> bool:
        """Whether both types are stored alike. Named types are queued, to be compared later."""
        old, new = wire_type(old), wire_type(new)
        match old, new:
            case layout.Vector(), layout.Vector():
                return self._corresponds(old.element, new.element)
            case layout.Array(), layout.Array():
                return old.length == new.length and self._corresponds(old.element, new.element)
            case layout.Nested(), layout.Nested():
                return self._corresponds(old.table, new.table)
            case layout.Nested(), layout.Vector():
                return new.element is layout.UINT8
            case layout.Definition(), layout.Definition():
                return self._pair(old, new)
        return (layout.scalar_of(old) or old) is (layout.scalar_of(new) or new)

    def _pair(self, old: layout.Definition, new: layout.Definition) -> bool:
        if (old, new) in self._paired:
            return True
        is_renamed = old.full_name not in self._new_types and new.full_name not in self._old_types
        if not is_renamed or type(old) is not type(new):
            return False
        self.add(old, new)
        return True


def _numbering(
    old_base: layout.Scalar,
    new_base: layout.Scalar,
    old: dict[str, int],
    new: dict[str, int],
    noun: str,
) -> Iterator[tuple[str | None, str]]:
    """Changes to the members of an enum or a union."""
    if old_base is not new_base:
        yield None, _retyped(old_base, new_base)
    kept = set(new.values())
    for name, number in old.items():
        if new.get(name, number) != number:
            yield (
                name,
                (
                    f"its {noun} changed from {number} to {new[name]}, "
                    "so stored data changes its meaning"
                ),
            )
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
    change = f"its type changed from {old} to {new}"
    before, after = layout.scalar_of(old), layout.scalar_of(new)
    if before and after and before.code == after.code.swapcase():
        return f"{change}, so values below 0 or from 2**{before.bits - 1} up are misread"
    return f"{change}, so stored values are misread"


def _width(field: layout.Field) -> str:
    return "vector64" if field.vector64 else "offset64" if field.far else "a 32-bit offset"


def _kind(definition: layout.Definition) -> str:
    name = type(definition).__name__.lower()
    return f"an {name}" if isinstance(definition, layout.Enum) else f"a {name}"


def _or_none(identifier: str | None) -> str:
    return "none" if identifier is None else repr(identifier)
