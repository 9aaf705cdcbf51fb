"""The quick way to write a root back: copy its source, and change only what differs.

It overwrites stored scalars and structs, puts a new string or subtree after the old data, and
lets the root gain scalars. For any other edit it gives None, and the writer in `_documents` does
the work.

Stored objects may be shared, or overlap in a crafted buffer. So the result must pass two checks: it
compares equal to the instances, and no unexplained word points at an object that was changed.
"""

from __future__ import annotations

import struct
from typing import Any

from ..._errors import DecodeError, EncodeError
from ..._layout.wire import ALWAYS_KEPT_ALIGNMENT, OFFSET_SIZE, round_up
from ..._runtime.options import WriteOptions
from ..._runtime.packing import differing_parts, elements_packer, pack
from ..._runtime.place import Place
from ..._runtime.plans import AdaptedPlan, NestedPlan, Plan, StringPlan, TablePlan, VectorPlan
from ..._runtime.region import Region, opened, read_u32
from ..._runtime.sources import Source
from .compare import Changes, Comparison
from .encoder import value_writer
from .losses import may_have_unknown_field
from .new_fields import with_new_fields
from .output import Output

_LARGEST_PATCHED = 1 << 24
"""The writer does not copy a larger source: it writes its parts where they lie."""
_MOST_CLEARED = 255
"""The writer may shrink a buffer that has more unused bytes."""


class _Declined(Exception):
    pass


def patch(
    place: Place, instance: Any, source: Source, options: WriteOptions, may_grow: bool
) -> bytes | None:
    plan: Any = place.plan
    if options.force_defaults or options.share or options.max_depth < place.options.max_depth:
        return None
    try:
        with opened(place) as region:
            if region.end > _LARGEST_PATCHED or not plan.is_exact:
                return None
            if not (changes := Comparison(source).root(region, place, instance)):
                is_whole = type(place.source) is bytes and region.end == len(place.source)
                return place.source if is_whole else bytes(region.data[: region.end])
            patcher = _Patcher(region, options, may_grow, source)
            patcher.table(region, plan, instance, place.position, changes, 0)
        return patcher.checked(place, instance, source)
    except (_Declined, DecodeError, EncodeError):
        return None


class _Patcher:
    """Reads from the source, and writes to `out`."""

    def __init__(
        self, region: Region, options: WriteOptions, may_grow: bool, source: Source
    ) -> None:
        self.out = bytearray(region.data[: region.end])
        self.old_size = region.end
        self.options = options
        self.may_grow = may_grow
        self.is_document = source.is_document
        self.root_may_gain = not (source.is_document or source.surrounded)
        self.changed: set[int] = set()
        """Where the objects start that were changed or cleared, and all that lead to them."""
        self.cleared = 0

    def checked(self, place: Place, instance: Any, source: Source) -> bytes | None:
        out, prefix_size = self.out, source.prefix_size
        if prefix_size and len(out) > self.old_size:
            # The next record of a stream keeps its alignment.
            out += bytes((self.old_size - len(out)) % 8)
            out[:prefix_size] = (len(out) - prefix_size).to_bytes(prefix_size, "little")
        result, check = bytes(out), Comparison(source)
        check.written = self.old_size
        explained = check.explained = bytearray(len(out) // OFFSET_SIZE + 1)
        region = Region(result, 0, len(out), place.options)
        changes = check.root(region, place, instance)
        end, word = max(self.changed, default=0) // OFFSET_SIZE, prefix_size // OFFSET_SIZE
        while (word := explained.find(0, word + 1, end)) >= 0:
            (offset,) = read_u32(result, word * OFFSET_SIZE)
            if offset and word * OFFSET_SIZE + offset in self.changed:
                return None
        if not changes:
            return result
        if not self.root_may_gain:
            return None
        # What still differs may only be fields that the root does not store.
        plan: Any = place.plan
        slots = [plan.slots[index] for index in changes]
        return with_new_fields(region, place.position, prefix_size, instance, slots)

    def table(
        self, region: Region, plan: TablePlan, record: Any, table: int, changes: Changes, depth: int
    ) -> None:
        if type(record) is not plan.cls:
            raise _Declined
        vtable = region.vtable(table)
        for index, change in changes.items():
            slot = plan.slots[index]
            position, value = region.field(slot, table, *vtable), getattr(record, slot.name, None)
            if not (position or depth) and slot.plan.inline and self.root_may_gain:
                continue
            if not position or value is None:
                raise _Declined
            held: Any = slot.plan
            if slot.is_union:
                if change is True or held.kind != "union":
                    raise _Declined
                member, value = held.coerce(value)
                held = held.slots[member].plan
            self._value(region, held, value, position, change, depth + 1)

    def _value(
        self, region: Region, plan: Any, value: Any, position: int, change: Any, depth: int
    ) -> None:
        # A conversion may spell an unchanged value anew. A document must keep the old spelling.
        may_be_respelled = isinstance(plan, AdaptedPlan) and (plan.is_users or not plan.inline)
        if self.is_document and may_be_respelled and change is True:
            raise _Declined
        if plan.inline:
            self._overwrite(plan, pack(plan, value), position)
            return
        target = region.follow(position, plan.far)
        self.changed.add(target)
        while isinstance(plan, AdaptedPlan):
            plan, value = plan.element, plan.coerce(value)
        if change is True:
            self._replace(region, plan, value, position, target, depth)
        elif isinstance(plan, TablePlan):
            self.table(region, plan, value, target, change, depth)
        elif isinstance(plan, NestedPlan):
            with region.nested(plan, target) as (inner, root):
                self.changed.add(root)
                self.table(inner, plan.element, value, root, change, depth)
        else:
            assert isinstance(plan, VectorPlan)
            start, count = region.vector(target, OFFSET_SIZE, plan.count_size)
            if len(items := plan.coerce(value)) != count:
                raise _Declined
            for index, inner_change in change.items():
                at = start + index * OFFSET_SIZE
                self._value(region, plan.element, items[index], at, inner_change, depth)

    def _overwrite(self, plan: Plan, packed: bytes | memoryview, position: int) -> None:
        stored = self.out[position : position + len(packed)]
        for part in differing_parts(plan, packed, stored):
            self.out[position + part.start : position + part.stop] = packed[part]

    def _replace(
        self, region: Region, plan: Plan, value: Any, position: int, old: int, depth: int
    ) -> None:
        """Write `value` for the object at `old`, whose offset is at `position`."""
        if plan.far or (isinstance(plan, VectorPlan) and plan.keyed):
            raise _Declined
        # Text that a handler replaced in reading would be written in place of its stored bytes.
        if region.options.errors != "strict" and not isinstance(plan, StringPlan):
            raise _Declined
        if isinstance(plan, VectorPlan) and isinstance(plan.element, AdaptedPlan):
            raise _Declined
        alignment = 0
        if isinstance(plan, VectorPlan) and plan.element.inline:
            start, count = region.vector(old, plan.element.size)
            packed = elements_packer(plan.element)(plan.coerce(value))
            if len(packed) == count * plan.element.size:
                self._overwrite(plan.element, packed, start)
                return
            # Only integers are sure to be written with the bits that they were read from.
            if "int" not in plan.element.kind:
                raise _Declined
            # A reader may rely on an alignment that the schema does not state.
            alignment = min(start & -start, ALWAYS_KEPT_ALIGNMENT)
        before = self.cleared
        self._clear(region, plan, old, depth)
        output = Output(self.options)
        distance = value_writer(plan)(output, value, depth)
        if output.has_far_data:
            raise _Declined
        written = b"".join(reversed(output.chunks))
        if isinstance(plan, StringPlan):
            size = OFFSET_SIZE + read_u32(written, 0)[0] + 1
            if size <= self.cleared - before:
                self.out[old : old + size] = written[:size]
                self.cleared -= size
                return
        if region.base or not self.may_grow:
            raise _Declined
        aligned = OFFSET_SIZE if alignment else len(written)
        start = round_up(len(self.out) + aligned, max(alignment, output.alignment)) - aligned
        self.out += bytes(start - len(self.out)) + written
        struct.pack_into("<I", self.out, position, len(self.out) - distance - position)

    def _zero(self, start: int, size: int) -> None:
        self.cleared += size
        if self.cleared > _MOST_CLEARED:
            raise _Declined
        self.out[start : start + size] = bytes(size)

    def _clear(self, region: Region, declared: Plan, position: int, depth: int) -> None:
        """Zero an object and all that it leads to, if the schema describes all of that."""
        plan = declared.stored
        self.changed.add(position)
        if plan.far:
            raise _Declined
        if isinstance(plan, StringPlan):
            self._zero(position, OFFSET_SIZE + region.vector(position, 1)[1] + 1)
        elif isinstance(plan, VectorPlan):
            start, count = region.vector(position, plan.element.size)
            self._zero(position, OFFSET_SIZE + count * plan.element.size)
            for index in range(0 if plan.element.inline else count):
                self._clear(region, plan.element, region.follow(start + index * OFFSET_SIZE), depth)
        elif isinstance(plan, TablePlan):
            region.check_depth(position, depth)
            vtable = region.vtable(position)
            if may_have_unknown_field(region, plan, *vtable):
                raise _Declined
            self._zero(position, OFFSET_SIZE)
            for slot in plan.slots:
                if at := region.field(slot, position, *vtable):
                    if slot.is_tag or slot.is_union:
                        raise _Declined
                    self._zero(at, slot.plan.size)
                    if not slot.plan.inline:
                        self._clear(region, slot.plan, region.follow(at), depth + 1)
        else:
            raise _Declined
