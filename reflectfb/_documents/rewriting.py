"""The one lossless writer, behind `encode`, `encode_into` and `Document`.

The engines call `rewrite`, `data_end` and `addresses_tail`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .. import _engine
from .._errors import DecodeError, EncodeError
from .._runtime import messages
from .._runtime.options import ReadOptions, WriteOptions
from .._runtime.place import Place, prefix_size_of
from .._runtime.plans import NestedPlan
from .._runtime.region import read_u32
from .._runtime.sources import Source
from .._runtime.unknown_fields import UnknownFields, only_zeros
from .._walker import Stored
from . import file_positions, refusals, revising
from .image import Image
from .laying_out import Built, Frame, Rules, lay_out
from .nodes import Blob, Node, changes_only_scalars
from .originals import Original, Originals
from .placing import Old
from .spare_room import message_end
from .survey import Buffer

_LARGEST_CHECKED = 1 << 24


def rewrite(
    root: object,
    source: Source,
    options: WriteOptions,
    identifier: bytes | None,
    prefix_size: int,
    keep_removed: bool,
) -> list[Any]:
    """The pieces of a decoded root's buffer. An `identifier` of None keeps the stored one."""
    writer = Writer(Original(source), options, keep_removed=keep_removed)
    frame = writer.stored_frame()._replace(prefix_size=prefix_size)
    frame = frame if identifier is None else frame._replace(identifier=identifier)
    return list(writer.corrected(writer.write(root, frame), frame).chunks())


def data_end(root: Place) -> int:
    """Where the data ends, with all that unknown fields may lead to."""
    return _ask(root, lambda original: original.bounds.end)


def spare_room_start(root: Place) -> int:
    """Where the data ends if no tail follows it, or 0 if it cannot be told from stale bytes."""
    return _ask(root, message_end)


def addresses_tail(root: Place, end: int) -> bool:
    """Whether a built-in format uses bytes from `end` on."""

    def is_addressed(original: Original) -> int:
        return any(each.sites or each.is_archive for each in original.formats.values())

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
        self._keep_removed = keep_removed
        self._is_document = is_document
        self._moves_freely = moves_freely

    def stored_frame(self) -> Frame:
        bounds = self.original.bounds
        tail = self.original.data[bounds.tail_start :]
        return Frame(bounds.prefix_size, bounds.identifier, bounds.header, tail)

    def write(self, root: object, frame: Frame) -> Built:
        """The buffer, with the positions that it stores still as they were."""
        try:
            return self._write_quickly(root, frame) or self._write(root, frame)
        except RecursionError:
            raise messages.value_exhausts_stack() from None
        except EncodeError as error:
            raise messages.add_advice(error, self.original.plan.type) from None

    def corrected(
        self, built: Built, frame: Frame, skipped: frozenset[file_positions.Format] = frozenset()
    ) -> Image:
        """Correct the positions of the built-in formats, or refuse if others may be wrong now."""
        if not self._is_disturbed(built, frame):
            return built.image
        self._check_movable(built, frame)
        shift = built.end - self.original.bounds.tail_start
        found = self.formats(built, frame)
        return built.image.patched(
            patch
            for known, positions in found.items()
            if known not in skipped
            for patch in positions.shifted(built.image, shift)
        )

    def formats(self, built: Built, frame: Frame) -> dict[file_positions.Format, Any]:
        file = self.original.file._replace(prefix_size=frame.prefix_size)
        return file_positions.find(built.image, file, built.end)

    def _write_quickly(self, root: object, frame: Frame) -> Built | None:
        """Most edits need no survey: none at all, and those that the engine can patch."""
        original, bounds = self.original, self.original.bounds
        if frame[:3] != bounds[1:4] or self._options.force_defaults:
            return None
        found = Originals(original, is_document=False).find(root)
        if not found or found[1].position != original.place.position or found[1].base:
            return None
        end, place, source = bounds.tail_start, original.place, original.source
        data: Any = None
        if not (bounds.prefix_size or bounds.end > end):
            may_grow = not frame.tail or bounds.is_tail_stated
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
        rules = Rules(originals, self._options.share, self._keep_removed)
        whole = originals.own.survey.whole

        def write_nested(plan: NestedPlan, node: Node, buffer: Buffer | None) -> Blob:
            return _nested(plan, node, buffer, rules)

        reviser = revising.Reviser(originals, self._options, write_nested)
        place = revising.Place(whole.root, revising.Tie.SAME_FIELD)
        node = reviser.node(self.original.plan, root, place, 0)
        self._check_replaced(reviser.replaced, node, originals)
        bounds = self.original.bounds
        is_fixed = (frame.header or frame.tail) and not (
            self._moves_freely or bounds.is_tail_stated
        )
        old, frame = _old(whole, originals), frame._replace(may_shrink=not is_fixed)
        try:
            built = lay_out(node, old, frame, rules)
            if is_fixed and self._is_disturbed(built, frame):
                self._check_movable(built, frame)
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

    def _is_disturbed(self, built: Built, frame: Frame) -> bool:
        """Whether a header or a tail that the source had may now be wrong."""
        bounds = self.original.bounds
        has_header = bounds.header and frame.header
        if has_header and frame.prefix_size != bounds.prefix_size:
            return True
        return built.end != bounds.tail_start and bool(has_header or self._has_tail(frame))

    def _has_tail(self, frame: Frame) -> bool:
        bounds, data = self.original.bounds, self.original.data
        is_padding = not bounds.is_tail_stated and only_zeros(data, bounds.tail_start, bounds.size)
        return bool(frame.tail) and not is_padding

    def _check_movable(self, built: Built, frame: Frame) -> None:
        bounds, found = self.original.bounds, self.formats(built, frame).values()
        parts = [
            ("header", bounds.header and frame.header, any(each.explains_header for each in found)),
            (
                "tail",
                self._has_tail(frame) and frame.tail,
                any(each.explains_tail for each in found),
            ),
        ]
        for what, content, is_explained in parts:
            if not content or is_explained:
                continue
            if self.original.survey.whole.is_guess:
                raise refusals.moved_under_guess()
            if not self._moves_freely:
                shift = built.end - bounds.tail_start
                raise refusals.unknown_positions(what, len(content), shift, self._is_document)

    def _check_replaced(
        self, replaced: dict[Stored, bool], root: Node, originals: Originals
    ) -> None:
        """Refuse if a new value stands in for a table whose unknown fields are nowhere now."""
        suspects = {
            table: is_instance
            for stored, is_instance in replaced.items()
            if self._is_document or not is_instance
            for table in ([stored] if is_instance else _hidden_tables(stored))
            if table.kind == "table" and table.shape.unknown
        }
        for each in _everything(root, originals) if suspects else ():
            suspects.pop(each, None)
        if suspects:
            first = min(suspects, key=lambda table: list(map(str, table.steps)))
            raise refusals.replaced(first, is_instance=suspects[first])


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
