"""The one lossless writer, behind `encode`, `encode_into` and `Document`.

The engines call `rewrite`, `data_end` and `addresses_tail`, and `encode` calls `has_outside_bytes`
and `refuse_positions`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from .. import _engine
from .._errors import DecodeError, EncodeError
from .._runtime import messages
from .._runtime.file_formats import Address
from .._runtime.options import ReadOptions, WriteOptions
from .._runtime.place import Place, prefix_size_of
from .._runtime.plans import NestedPlan
from .._runtime.region import read_u32
from .._runtime.sources import Source
from .._runtime.unknown_fields import UnknownFields, only_zeros
from .._walker import Stored
from . import refusals, revising
from .file_positions import Positions, positions_in
from .image import Image
from .laying_out import Built, Frame, Rules, lay_out
from .nodes import Blob, Node, changes_only_scalars
from .originals import Original, Originals
from .outside import Outside
from .placing import Old
from .saving import Revision
from .spans import Span
from .spare_room import message_end
from .survey import Buffer, has_unknown_fields
from .tails import Tail

_LARGEST_CHECKED = 1 << 24


def rewrite(
    root: object,
    source: Source,
    options: WriteOptions,
    identifier: bytes | None,
    prefix_size: int,
    keep_removed: bool,
    allow_positions: bool,
) -> list[Any]:
    """The pieces of a decoded root's buffer. An `identifier` of None keeps the stored one."""
    writer = Writer(Original(source), options, keep_removed=keep_removed)
    frame = writer.stored_frame()._replace(prefix_size=prefix_size)
    frame = frame if identifier is None else frame._replace(identifier=identifier)
    outside = Outside(writer.original, [root])
    revision = Revision(writer, root, frame, outside, allow_positions=allow_positions)
    return list(revision.image().chunks())


def has_outside_bytes(source: Source) -> bool:
    return bool(positions_in(source.data, source.prefix_size).spans)


def check_positions(data: memoryview, prefix_size: int) -> None:
    """Refuse a file that addresses bytes past its end, as one that was cut short does."""
    for each in Positions(Image(len(data), [(0, data)]), prefix_size).all:
        each.check_within(len(data))


def refuse_positions(pieces: list[Any], prefix_size: int) -> None:
    """Refuse a fresh encoding that addresses outside bytes, since it has none."""
    starts = [0, *itertools.accumulate(map(len, pieces))]
    for each in Positions(Image(starts[-1], zip(starts, pieces, strict=False)), prefix_size).all:
        if any(each.numbers):
            raise refusals.dangling(each)


def refuse_addressing(source: Source, tables: Iterable[int]) -> None:
    """Refuse if one of the tables at these positions of `source` addresses outside bytes."""
    by_table = positions_in(source.data, source.prefix_size).by_table
    for position in filter(None, map(by_table.get, tables)):
        if position.numbers[1]:
            raise refusals.position_left_behind(position)


def addressed_size(source: Source, address: Address, tables: Container[int] | None) -> int:
    """How many outside bytes the tables at these positions address, or else all of that type."""
    by_table = positions_in(source.data, source.prefix_size).by_table
    return sum(
        each.numbers[1]
        for table, each in by_table.items()
        if each.address == address and (tables is None or table in tables)
    )


def data_end(root: Place) -> int:
    """Where the data ends, with all that unknown fields may lead to."""
    return _ask(root, lambda original: original.bounds.end)


def spare_room_start(root: Place) -> int:
    """Where the data ends if no tail follows it, or 0 if it cannot be told from stale bytes."""
    return _ask(root, message_end)


def addresses_tail(root: Place, end: int) -> bool:
    """Whether a built-in format uses bytes from `end` on."""

    def is_addressed(original: Original) -> int:
        return bool(original.positions.sites() or original.tail.archive)

    return bool(_ask(root, is_addressed))


def _ask(root: Place, question: Callable[[Original], int]) -> int:
    """The caller's buffer is held only meanwhile, so that its owner can close it."""
    table: Any = root.plan.type
    with memoryview(root.source) as whole, whole.cast("B") as data:
        source = Source(data, table.hint, root.position, prefix_size_of(root), root.options, True)
        original = Original(source)
        try:
            return question(original)
        except DecodeError:
            # Reading must not fail for unknown fields that are damaged. Writing reports them.
            return len(data)
        finally:
            vars(original).clear()


class Writer:
    """Writes revisions of one source. `moves_freely` says that the caller corrects positions."""

    def __init__(
        self,
        original: Original,
        options: WriteOptions,
        *,
        keep_removed: bool = False,
        is_document: bool = False,
        moves_freely: bool = False,
    ) -> None:
        self.original = original
        self._options = options
        self.keep_removed = keep_removed
        self._is_document = is_document
        self._moves_freely = moves_freely

    def stored_frame(self) -> Frame:
        bounds = self.original.bounds
        tail = self.original.tail.content
        return Frame(bounds.prefix_size, bounds.identifier, bounds.header, tail)

    def tail_of(self, frame: Frame, addressed: list[Span] | None = None) -> Tail:
        """The frame's tail. By default, the same bytes are addressed in it as in the source's."""
        stored = self.original.tail
        if frame.tail is stored.content:
            return stored
        return Tail(stored.start, frame.tail, stored.addressed if addressed is None else addressed)

    def write(self, root: object, frame: Frame) -> Built:
        """The buffer, with the positions that it stores still as they were."""
        try:
            return self._write_quickly(root, frame) or self._write(root, frame)
        except RecursionError:
            raise messages.value_exhausts_stack() from None
        except EncodeError as error:
            raise messages.add_advice(error, self.original.plan.type) from None

    def check_movable(self, built: Built, frame: Frame, tail: Tail | None) -> None:
        """Refuse if the data's size has changed, and positions that we do not know may be wrong."""
        original, bounds = self.original, self.original.bounds
        shift, is_reframed = built.end - bounds.tail_start, frame.prefix_size != bounds.prefix_size
        is_header_known = original.positions.header and not is_reframed
        if bounds.header and frame.header and (shift or is_reframed) and not is_header_known:
            what, size = "header", len(frame.header)
        elif shift and tail and not tail.is_explained and self._had_tail():
            what, size = "tail", len(frame.tail)
        else:
            return
        if original.survey.whole.is_guess:
            raise refusals.moved_under_guess()
        # A tail that is laid out anew is not announced to the caller.
        if not (self._moves_freely and tail):
            raise refusals.unknown_positions(what, size, shift, self._is_document)

    def _write_quickly(self, root: object, frame: Frame) -> Built | None:
        """Most edits need no survey: none at all, and those that the engine can patch."""
        original, bounds = self.original, self.original.bounds
        if frame[:3] != bounds[1:4] or self._options.force_defaults or original.converted:
            return None
        found = Originals(original, is_document=False).find(root)
        if not found or found[1].position != original.place.position or found[1].base:
            return None
        end, place, source = bounds.tail_start, original.place, original.source
        data: Any = None
        if not (bounds.prefix_size or bounds.end > end):
            may_grow = not frame.tail or self._is_tail_known(frame)
            data = _engine.active.patch(
                place._replace(end=end), root, source, self._options, may_grow
            )
        if not data:
            if _engine.active.compare(place, root, source):
                return None
            data = original.data[:end]
            if bounds.prefix_size and len(frame.tail) != bounds.size - end:
                return None
        if len(data) != end:
            end = bounds.padded(len(data), original.data) if frame.tail else len(data)
        return Built(Image(end + len(frame.tail), [(0, data), (end, frame.tail)]), end, 1)

    def _write(self, root: object, frame: Frame) -> Built:
        originals = Originals(self.original, is_document=self._is_document)
        rules = Rules(originals, self._options.share, self.keep_removed)
        whole = originals.own.survey.whole

        def write_nested(plan: NestedPlan, node: Node, buffer: Buffer | None) -> Blob:
            return _nested(plan, node, buffer, rules)

        reviser = revising.Reviser(originals, self._options, write_nested)
        place = revising.OldPlace(whole.root, revising.Tie.SAME_FIELD)
        node = reviser.node(self.original.plan, root, place, 0)
        self._check_lost(reviser, node, originals)
        is_fixed = (frame.header or frame.tail) and not (
            self._moves_freely or self._is_tail_known(frame)
        )
        old, frame = _old(whole, originals), frame._replace(may_shrink=not is_fixed)
        try:
            built = lay_out(node, old, frame, rules)
            if is_fixed:
                self.check_movable(built, frame, self.tail_of(frame))
        except EncodeError:
            if not changes_only_scalars(node, whole.root):
                raise
            # An unknown field that does lead to a changed table then shows the change too.
            built = lay_out(node, old, frame, rules._replace(ignores_doubt=True))
        if whole.is_guess and built.shift:
            raise refusals.moved_under_guess()
        if built.shares_more and built.image.size <= _LARGEST_CHECKED:
            self._check_expansion(built.image.read(0, built.image.size), frame.prefix_size)
        return built

    def _check_expansion(self, data: bytes, prefix_size: int) -> None:
        """An object that is put in many places is stored once, but a reader pays for each."""
        options = ReadOptions(self._options.max_depth, self._options.max_expansion, "replace")
        root = prefix_size + read_u32(data, prefix_size)[0]
        try:
            place = Place(self.original.plan, data, options, 0, len(data), root)
            _engine.active.verify(place, UnknownFields(memoryview(data)))
        except DecodeError as error:
            raise EncodeError._like(error) from None

    def _is_tail_known(self, frame: Frame) -> bool:
        return self.original.bounds.is_tail_stated and self.tail_of(frame).is_explained

    def _had_tail(self) -> bool:
        bounds, data = self.original.bounds, self.original.data
        return bounds.is_tail_stated or not only_zeros(data, bounds.tail_start, bounds.size)

    def _check_lost(self, reviser: revising.Reviser, root: Node, originals: Originals) -> None:
        """Refuse if a new value stands in for a table whose unknown fields are nowhere now."""
        written = functools.cache(lambda: set(_everything(root, originals)))
        suspects = {
            table: is_instance
            for stored, is_instance in reviser.replaced.items()
            if self._is_document or not is_instance
            for table in ([stored] if is_instance else _hidden_tables(stored))
            if has_unknown_fields(table) and table not in written()
        }
        if suspects:
            first = _first(suspects)
            raise refusals.replaced(first, is_instance=suspects[first])
        moved = [
            table
            for stored in reviser.retyped
            for table in _hidden_tables(stored)
            # After a swap, the table is written, but for the other dict's entry with its key.
            if has_unknown_fields(table) and (stored in reviser.displaced or table not in written())
        ]
        # Plain `decode` notes only the dicts that have unknown fields, so it cannot follow the
        # other dict of a swap.
        taken = reviser.inherited if not self._is_document else ()
        moved += [
            table
            for entry in taken
            if entry.parent in reviser.carried
            for table in _hidden_tables(entry)
            if has_unknown_fields(table)
        ]
        if moved := moved or reviser.moved(written):
            raise refusals.moved(_first(moved))


def _first(tables: Iterable[Stored]) -> Stored:
    return min(tables, key=lambda table: list(map(str, table.steps)))


def _old(buffer: Buffer, originals: Originals) -> Old:
    original = originals.holding(buffer.root)
    return Old(buffer, original.bounds_of(buffer), original.trace_of(buffer))


def _nested(plan: NestedPlan, root: Node, buffer: Buffer | None, rules: Rules) -> Blob:
    old, frame = _old(buffer, rules.originals) if buffer else None, Frame()
    if old:
        bounds = old.bounds
        tail = old.buffer.data[bounds.tail_start : bounds.size]
        frame = Frame(0, bounds.identifier, bounds.header, tail, not (bounds.header or tail))
    built = lay_out(root, old, frame, rules)
    if old and not frame.may_shrink and built.end != old.bounds.tail_start - old.bounds.base:
        raise refusals.resized_nested_buffer()
    size, count_size = built.image.size, plan.count_size
    pieces = [(0, size.to_bytes(count_size, "little")), *built.image.moved(count_size)]
    alignment = max(built.alignment, count_size)
    return Blob(size=count_size + size, count_size=count_size, alignment=alignment, pieces=pieces)


def _hidden_tables(stored: Stored) -> Iterator[Stored]:
    """A stored object, and those below it that no instance stands for."""
    yield stored
    for child in stored.note.values():
        if child.kind != "table" or not child.plan.has_identity:
            yield from _hidden_tables(child)


def _everything(root: Node, originals: Originals) -> Iterator[Stored]:
    """The stored objects that are written under `root`, as they are or revised."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Stored):
            yield node
            pending += node.note.values()
            if node.kind == "nested":
                pending.append(originals.holding(node).survey.buffers[node.start].root)
        else:
            yield from filter(None, [node.old])
            pending += [*node.children.values(), *filter(None, [getattr(node, "root", None)])]
