"""What is known of the buffer that a root was read from. Each part is worked out when first needed.

Whoever writes many revisions of one source keeps its `Original`, and so analyses it once.
"""

from __future__ import annotations

import threading
import weakref
from functools import cached_property, partial
from typing import Any, cast

from .. import _layout as layout
from .._codec.sources import root_place
from .._runtime.origins import Origin, origin_of
from .._runtime.plans import AdaptedPlan, TablePlan
from .._runtime.sources import Source
from .._walker import Stored
from .bounds import Bounds, find_bounds
from .converted_values import converted_values, table_plan_of
from .file_positions import Positions, positions_in
from .stored_values import place_of
from .survey import Buffer, Survey, buffer_of
from .tails import Tail
from .tracing import Trace

_WITH_CONVERTED: weakref.WeakSet[Original] = weakref.WeakSet()
_LISTING = threading.RLock()
"""Another thread may open a document while this one goes through that set."""


class Original:
    def __init__(self, source: Source, *, expects_tail: bool = False) -> None:
        self.source = source
        self.place = root_place(source)
        self.plan = cast("TablePlan", self.place.plan)
        self.data = memoryview(source.data).toreadonly()
        self.converted: dict[tuple[int, str], tuple[Any, Stored | None]] = {}
        """By the id of a value that is converted to tables on each save, such as a dict: that
        value, and the object that it was read from. None if it was read from several."""
        self._expects_tail = expects_tail
        self._nested_bounds: dict[Buffer, Bounds] = {}
        self._traces: dict[Buffer, Trace] = {}

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.place)

    @cached_property
    def bounds(self) -> Bounds:
        def trace(limit: int, positions: frozenset[int]) -> Trace:
            return self._trace(self.survey.whole, limit, positions)

        return find_bounds(
            self.place, self.data, trace, self.positions, expects_tail=self._expects_tail
        )

    @cached_property
    def positions(self) -> Positions:
        return positions_in(self.data, self.source.prefix_size)

    @cached_property
    def tail(self) -> Tail:
        start = self.bounds.tail_start
        return Tail(start, self.data[start:], self.positions.spans)

    def bounds_of(self, buffer: Buffer) -> Bounds:
        if not buffer.base:
            return self.bounds
        if buffer not in self._nested_bounds:
            place = place_of(buffer.root.plan, buffer.root, buffer.root.position)
            bounds = find_bounds(place, self.data, partial(self._trace, buffer))
            self._nested_bounds[buffer] = bounds
        return self._nested_bounds[buffer]

    def trace_of(self, buffer: Buffer) -> Trace:
        bounds = self.bounds_of(buffer)
        return self._trace(buffer, bounds.limit, bounds.positions)

    def _trace(self, buffer: Buffer, limit: int, positions: frozenset[int]) -> Trace:
        if buffer not in self._traces:
            self._traces[buffer] = Trace(buffer, limit, positions)
        return self._traces[buffer]

    def table_at(self, origin: Origin, instance: object) -> Stored | None:
        key = origin.position, layout.attached_layout(type(instance))
        return self.survey.buffers[origin.base].objects.get(key)

    def container_at(self, plan: AdaptedPlan, value: object) -> Stored | None:
        """What a dict or an inner list was read from, if plain `decode` has noted that."""
        held, position = (self.source.containers or {}).get(id(value), (None, 0))
        found = self._at_position.get(position, []) if held is value else []
        if plan.stored.kind == "vector":
            # A dict in a list is noted with the table around its vector.
            found = [v for s in found for v in (s.note.values() if s.kind == "table" else [s])]
        found = [each for each in found if each.kind == plan.stored.kind]
        wanted = table_plan_of(plan).type
        return min(found, key=lambda s: table_plan_of(s.plan).type is not wanted, default=None)

    @cached_property
    def _at_position(self) -> dict[int, list[Stored]]:
        found: dict[int, list[Stored]] = {}
        for buffer in self.survey.buffers.values():
            for stored in buffer.objects.values():
                found.setdefault(stored.position, []).append(stored)
        return found

    def note_converted(self, root: object) -> None:
        """Call this before the user gets `root`, to tell its dicts and the like apart later."""
        if self.bounds.has_unknown:
            for value, stored in converted_values(
                self.plan, root, self.survey.whole.root, self.survey
            ):
                key = id(value), stored.kind
                self.converted[key] = value, None if key in self.converted else stored
            with _LISTING:
                _WITH_CONVERTED.add(self)


def _open_with_converted() -> list[Original]:
    with _LISTING:
        return list(_WITH_CONVERTED)


def carry_identity(old: object, new: Any) -> Any:
    """Let open documents take `new` for the converted value `old`, such as a dict. Returns it."""
    for original in _open_with_converted():
        for kind in ("table", "vector"):
            if known := original.converted.get((id(old), kind)):
                original.converted[id(new), kind] = new, known[1]
    return new


class Originals:
    """The sources that one save takes unknown content from."""

    def __init__(self, own: Original, *, is_document: bool) -> None:
        self.own = own
        self._is_document = is_document
        self._by_source: dict[Source, Original | None] = {own.source: own}
        self._with_converted = [
            each for each in _open_with_converted() if self._admits(each.source)
        ]
        self._by_source |= {each.source: each for each in self._with_converted}
        # A document that is open on this source has told its converted values apart.
        self.own = self._by_source[own.source] or own

    def _admits(self, source: Source) -> bool:
        return source is self.own.source or (self._is_document and source.is_document)

    def find(self, instance: object) -> tuple[Original, Origin] | None:
        """Where an instance was read from, if its unknown content may be written here."""
        origin = origin_of(instance)
        if not isinstance(origin, Origin):
            return None
        source = origin.source
        if source not in self._by_source:
            is_own = source.root is self.own.source.root and self.own.source.same_as(source)
            other = Original(source) if self._admits(source) else None
            self._by_source[source] = self.own if is_own and not other else other
        original = self._by_source[source]
        return (original, origin) if original else None

    def converted_from(self, plan: AdaptedPlan, value: object) -> Stored | None:
        key = id(value), plan.stored.kind
        entries = (each.converted[key] for each in self._with_converted if key in each.converted)
        return next((stored for _, stored in entries if stored), None) or self.own.container_at(
            plan, value
        )

    def holding(self, stored: Stored) -> Original:
        buffer = buffer_of(stored)
        surveyed = (each for each in self._by_source.values() if each and "survey" in vars(each))
        return next(each for each in surveyed if each.survey.whole.data is buffer.data)
