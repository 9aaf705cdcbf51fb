"""Reads offsets, vtables, strings and vectors within one buffer, and checks each read."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._errors import DecodeError, Step
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE, SMALLEST_BUFFER, VTABLE_HEADER_SIZE
from . import messages
from .options import ReadOptions
from .place import Place
from .plans import NestedPlan, Plan, Slot, UnionPlan

# The budget tracks the memory that decoding would use. A stored byte of anything else can become
# eight in memory, while text keeps its size, so eight bytes of text count as one.
TEXT_PER_UNIT = 8
SMALLEST_NOTED_SHARING = 1024

read_u16 = struct.Struct("<H").unpack_from
read_i32 = struct.Struct("<i").unpack_from
read_u32 = struct.Struct("<I").unpack_from
read_u64 = struct.Struct("<Q").unpack_from


class Trail:
    """What the decoder notes on its way through a root, for writing that root back."""

    __slots__ = ("containers", "instances", "is_lossy", "large", "nameless_unknowns")

    def __init__(self) -> None:
        self.instances: list[tuple[object, int, int]] = []
        """Each decoded instance, with its position and its region's base."""
        self.nameless_unknowns = 0
        """How many tables with no instance of their own, such as entries, had unknown fields."""
        self.containers: list[tuple[Any, int]] = []
        """Each dict or inner list that holds such a table, with its position."""
        self.is_lossy = False
        """Whether the data holds something that a fresh encoding would lose."""
        self.large: set[int] = set()
        """Where large strings and vectors start. A fresh encoding would repeat a shared one."""


class Region:
    """The bytes from `base` to `end`: a whole buffer, or one nested in another."""

    __slots__ = (
        "base",
        "budget",
        "data",
        "end",
        "farthest",
        "heaviest",
        "max_depth",
        "near_end",
        "nearest",
        "options",
        "trail",
    )

    def __init__(self, data: Any, base: int, end: int, options: ReadOptions) -> None:
        size = len(data)
        self.data = data
        """A flat memoryview. Decoding also takes `bytes`, which are quicker to slice."""
        self.base = base
        self.end = end = end if end < size else size
        self.near_end = end if end < LARGEST_OFFSET else LARGEST_OFFSET
        self.options = options
        self.max_depth = options.max_depth
        self.budget = options.budget(size)
        self.heaviest = OFFSET_SIZE * (options.max_expansion - 1)
        """The most that a table's weight counts for, so that unshared tables always pass."""
        self.nearest, self.farthest = end, 0
        """Where the data that has been decoded starts and ends."""
        self.trail: Trail | None = None

    def reach(self, start: int, end: int) -> None:
        """Note a string or a vector that is decoded."""
        if end > self.farthest:
            self.farthest = end
        if end - start >= SMALLEST_NOTED_SHARING and (trail := self.trail):
            trail.is_lossy |= start in trail.large
            trail.large.add(start)

    def charge(self, size: int, position: int) -> None:
        self.budget -= size
        if self.budget < 0:
            raise messages.too_much_work(position, self.options.max_expansion)

    def require(self, what: str, position: int, size: int, alignment: int = 1) -> None:
        if position + size > self.end:
            raise messages.outside(what, position)
        if (position - self.base) % alignment:
            raise messages.misaligned(what, position, alignment)

    def follow(self, position: int, far: bool = False) -> int:
        """Where the offset at `position` points."""
        offset: int = (read_u64 if far else read_u32)(self.data, position)[0]
        if not 0 < offset < self.end - position or (offset > LARGEST_OFFSET and not far):
            raise messages.bad_offset(position, offset)
        return position + offset

    def check_depth(self, table: int, depth: int) -> None:
        if depth >= self.max_depth:
            raise messages.too_deep(table, self.max_depth)

    def vtable(self, table: int) -> tuple[int, int]:
        """The position and the size of a table's vtable."""
        self.require("table", table, OFFSET_SIZE, OFFSET_SIZE)
        vtable = table - read_i32(self.data, table)[0]
        if not self.base <= vtable <= self.end - 2:
            raise messages.vtable_outside(table)
        self.require("vtable", vtable, 2, 2)
        (size,) = read_u16(self.data, vtable)
        if size % 2 or size < VTABLE_HEADER_SIZE:
            raise messages.bad_vtable_size(vtable, size)
        self.require("vtable", vtable, size)
        return vtable, size

    def field(self, slot: Slot, table: int, vtable: int, vtable_size: int) -> int:
        """Where a table stores a field, or 0 if it does not."""
        offset = read_u16(self.data, vtable + slot.offset)[0] if slot.offset < vtable_size else 0
        if offset:
            self.require("field", table + offset, slot.plan.size, slot.plan.alignment)
            return table + offset
        if slot.required:
            raise messages.required(table)
        return 0

    def vector(
        self, position: int, element_size: int, count_size: int = OFFSET_SIZE, what: str = "vector"
    ) -> tuple[int, int]:
        """Where a vector's elements start, and their number."""
        start = position + count_size
        if start > self.end or (position - self.base) % count_size:
            self.require(what, position, count_size, count_size)
        (count,) = (read_u32 if count_size == OFFSET_SIZE else read_u64)(self.data, position)
        if start + count * element_size > self.end:
            raise messages.too_long(what, position, count)
        return start, count

    def string(self, position: int) -> str:
        start, length = self.vector(position, 1, OFFSET_SIZE, "string")
        end = start + length
        if end == self.end or self.data[end]:
            raise messages.unterminated(end)
        self.charge(OFFSET_SIZE + length // TEXT_PER_UNIT, position)
        self.reach(start, end + 1)
        try:
            return str(self.data[start:end], "utf-8", self.options.errors)
        except UnicodeDecodeError as error:
            raise messages.not_utf8(start, error) from None

    def string_behind(self, position: int, _depth: int = 0) -> str:
        """`string(follow(position))`, with the common case inline."""
        data = self.data
        start = position + read_u32(data, position)[0] + 4
        # The offset is not zero, and the length that it leads to is inside and aligned.
        if position + 4 < start <= self.near_end and not (start - self.base) & 3:
            end = start + (length := read_u32(data, start - 4)[0])
            cost = 4 + length // TEXT_PER_UNIT
            if end < self.end and not data[end] and self.budget >= cost:
                try:
                    text: str = (
                        data[start:end].decode()
                        if type(data) is bytes
                        else str(data[start:end], "utf-8")
                    )
                except UnicodeDecodeError:
                    pass
                else:
                    self.budget -= cost
                    if end >= self.farthest or length + 1 >= SMALLEST_NOTED_SHARING:
                        self.reach(start, end + 1)
                    return text
        return self.string(self.follow(position))

    def vector_behind(self, position: int, element_size: int, plan: Plan) -> tuple[int, int]:
        """Follows the offset to a vector and charges for it, with the common case inline."""
        start = position + read_u32(self.data, position)[0] + 4
        if position + 4 < start <= self.near_end and not ((start - self.base) & 3 or plan.far):
            size = (count := read_u32(self.data, start - 4)[0]) * element_size
            if start + size <= self.end and self.budget >= size:
                self.budget -= size
                if start + size > self.farthest or size >= SMALLEST_NOTED_SHARING:
                    self.reach(start, start + size)
                return start, count
        target = self.follow(position, plan.far)
        start, count = self.vector(target, element_size, plan.count_size)
        self.charge(count * element_size, target)
        self.reach(start, start + count * element_size)
        return start, count

    @contextmanager
    def nested(self, plan: NestedPlan, position: int) -> Iterator[tuple[Region, int]]:
        """The region of a nested buffer, and the position of its root."""
        start, size = self.vector(position, 1, plan.count_size)
        if size < SMALLEST_BUFFER:
            raise messages.nested_too_short(position, size)
        inner = Region(self.data, start, start + size, self.options)
        inner.budget, inner.trail = self.budget, self.trail
        yield inner, inner.follow(start)
        self.budget = inner.budget

    def tag(self, union: UnionPlan, position: int) -> int:
        return union.element.scalar.packer.unpack_from(self.data, position)[0] if position else 0

    def require_tag(self, slot: Slot, table: int, tag_position: int) -> None:
        """A required union field must name a member: a stored value alone is not enough."""
        union: Any = slot.plan
        if slot.required and not self.tag(union, tag_position):
            raise messages.required(table)

    def member(self, member: Slot, position: int) -> int:
        """Where the value of a union's member lies, or 0 if only its tag is stored."""
        if not position:
            return 0
        target = self.follow(position)
        if member.plan.is_struct:
            self.require("struct", target, member.plan.size, member.plan.alignment)
            self.charge(member.plan.size, target)
        return target

    def union_vectors(self, union: UnionPlan, tags: int, values: int) -> tuple[int, int, int]:
        """Where the tags and the values start, and their number. Call it if either is stored."""
        if not (tags and values):
            raise messages.unpaired_union_vector(tags or values)
        first_tag, tag_count = self.vector(self.follow(tags), union.element.size)
        first_value, count = self.vector(self.follow(values), OFFSET_SIZE)
        if tag_count != count:
            raise messages.unpaired_union_vector(values)
        return first_tag, first_value, count


@contextmanager
def opened(place: Place, path: tuple[Step, ...] = ()) -> Iterator[Region]:
    """The region of `place`. The buffer is held only meanwhile, so its owner can close it.

    `path` leads to what is read there, and is given to errors.
    """
    try:
        whole = memoryview(place.source)
    except ValueError:
        raise messages.buffer_closed(place.position)._within(*path) from None
    with whole, whole.cast("B") as data:
        try:
            yield Region(data, place.base, place.end, place.options)
        except RecursionError:
            raise messages.stack_exhausted(place.position)._within(*path) from None
        except DecodeError as error:
            error._within(*path)
            raise
