"""How to get a record's values out of its bytes, and its object out of those values."""

from __future__ import annotations

import keyword
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from ..._layout.wire import OFFSET_SIZE
from ..._runtime.compiling import per_plan
from ..._runtime.plans import Plan, RecordPlan, ScalarPlan
from ..._runtime.region import Region

Reader = Callable[[Region, int, int], Any]
"""Takes the region, a position and the number of enclosing tables."""


@attrs.define
class ReadMap:
    """Where each field lies. Tables that share a vtable share this, as all of one struct do."""

    unpack: Callable[[Any, int], tuple[Any, ...]]
    """Reads, in one call, all scalars that are not enums."""
    defaults: tuple[Any, ...]
    arrange: Callable[[tuple[Any, ...]], Sequence[Any]]
    """Puts those scalars, followed by the defaults, in the order of the slots."""
    others: list[tuple[int, Reader, int]]
    """The remaining slots in id order: index, reader and offset."""
    extent: int
    """How far the fields reach from the record's start."""
    stored_size: int
    """What the stored fields count against the budget."""


class ReadMapBuilder:
    def __init__(self, plan: RecordPlan) -> None:
        self._plan = plan
        self._scalars: dict[int, int] = {}
        self._taken: set[int] = set()
        self._defaults: list[Any] = [None] * len(plan.slots)
        self._others: list[tuple[int, Reader, int]] = []
        self._extent = self._stored_size = OFFSET_SIZE

    def stored(self, index: int, offset: int, read: Reader | None) -> None:
        plan = self._plan.slots[index].plan
        self._extent = max(self._extent, offset + plan.size)
        self._stored_size += plan.size
        span = range(offset, offset + plan.size)
        # One `Struct` cannot read fields that overlap.
        if is_bare_scalar(plan) and self._taken.isdisjoint(span):
            self._taken.update(span)
            self._scalars[offset] = index
        elif read:
            self._others.append((index, read, offset))

    def computed(self, index: int, read: Reader) -> None:
        """`read` gets the position of the table."""
        self._others.append((index, read, 0))

    def absent(self, index: int) -> None:
        slot = self._plan.slots[index]
        if self._plan.cls is None:
            return
        if make_default := slot.make_default:
            self.computed(index, lambda _, table, __: make_default(table))
        self._defaults[index] = slot.default

    def build(self) -> ReadMap:
        count = len(self._scalars)
        codes, end, sources = "<", 0, list(range(count, count + len(self._defaults)))
        for number, (offset, index) in enumerate(sorted(self._scalars.items())):
            plan: Any = self._plan.slots[index].plan
            codes += f"{offset - end}x{plan.scalar.code}"
            end, sources[index] = offset + plan.size, number
        # With one index, `itemgetter` would not give a sequence.
        picks = sources if len(sources) > 1 else [slice(len(sources))]
        unpack, arrange = struct.Struct(codes).unpack_from, operator.itemgetter(*picks)
        defaults = tuple(self._defaults)
        return ReadMap(unpack, defaults, arrange, self._others, self._extent, self._stored_size)


def is_bare_scalar(plan: Plan) -> bool:
    return isinstance(plan, ScalarPlan) and plan.members is None


@per_plan
def constructor(plan: RecordPlan) -> Callable[[list[Any]], Any]:
    """Makes an object of its slots' values, without `__init__` and so without converters."""
    cls, names = plan.cls, [slot.name for slot in plan.slots]
    if cls is None:
        return lambda values: {n: v for n, v in zip(names, values, strict=True) if v is not None}
    is_spellable = all(n.isascii() and n.isidentifier() and not keyword.iskeyword(n) for n in names)
    if cls.__setattr__ is object.__setattr__ and is_spellable:
        # Assignments that are written out take a tenth of the time that calls do.
        targets = ", ".join("_" if slot.is_tag else f"new.{slot.name}" for slot in plan.slots)
        scope: dict[str, Any] = {"cls": cls, "allocate": object.__new__}
        exec(f"def make(values): new = allocate(cls); [{targets}] = values; return new", scope)
        make: Callable[[list[Any]], Any] = scope["make"]
        return make

    def construct(values: list[Any]) -> Any:
        instance = object.__new__(cls)
        for name, index in plan.by_name.items():
            object.__setattr__(instance, name, values[index])
        return instance

    return construct
