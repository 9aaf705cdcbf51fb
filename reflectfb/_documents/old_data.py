"""What becomes of the old data: which bytes are cleared, and which are cut out to shrink it.

A cut shortens the distances across it. Known offsets are corrected, and no cut is made across one
that is unknown.
"""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from .._layout.wire import ALWAYS_KEPT_ALIGNMENT, OFFSET_SIZE
from .._runtime.unknown_fields import only_zeros
from .._walker import Stored
from . import refusals, removal
from .image import Image, Piece
from .nodes import Blob, Offsets, Table, changes_only_scalars
from .placing import Old, Placing
from .spans import Span, Spans, kept_alignment
from .survey import has_unknown_fields
from .tracing import Object, Reading

_LEAST_WORTH_CUTTING, _ALWAYS_WORTH_CUTTING = 256, 64 * 1024
"""Between these, it is worth cutting if a hundredth of the data is freed."""
_SMALL = 4096


class OldData:
    """`vtables` has the position of the old vtable of each new table that uses one.

    `start`, `end` and the results of `moved` count from the buffer's start, after the cuts.
    """

    def __init__(
        self, placing: Placing, old: Old, vtables: Iterable[object], may_shrink: bool
    ) -> None:
        self._placing, self._may_shrink = placing, may_shrink
        self._buffer, self._bounds, self._trace = buffer, bounds, trace = old
        self._is_guess = buffer.is_guess
        self._in_use = {*placing.stays.values(), *placing.split.values()}
        self._free = placing.free
        if any(
            each.old in trace.leads and each.old not in self._in_use for each in placing.revisions
        ):
            # What a table carries a copy of is not needed where it lay.
            leads = [each for table in self._in_use for each in trace.leads.get(table, ())]
            self._free = removal.unused(buffer, placing.held + leads, trace)
        self._vtable_change = Counter(at for at in vtables if isinstance(at, int))
        self.is_used = bool(placing.held or self._in_use or self._vtable_change)
        self._vtable_change.subtract(each.vtable for each in self._free if _is_table(each))
        self._start = min([bounds.start, *trace.vtables]) if trace.readings else bounds.start
        self._cleared = Spans(())
        self.cuts: list[Span] = []
        self._cut_ends: list[int] = []
        self._cut_sizes = [0]

    @property
    def start(self) -> int:
        return self._start - self._buffer.base

    @property
    def end(self) -> int:
        return self.moved(self._bounds.end)

    @property
    def alignment(self) -> int:
        """The old data may move by any multiple of this."""
        base, free = self._buffer.base, self._free - self._in_use
        known = next((each for each, stored in self._buffer.aligned if stored not in free), 1)
        extents = (extent for owner, extent in self._trace.all_extents() if owner not in free)
        unknown = (kept_alignment(each.start - base, each.most - each.start) for each in extents)
        return max(ALWAYS_KEPT_ALIGNMENT, known, *unknown)

    def moved(self, position: int) -> int:
        cut = self._cut_sizes[bisect.bisect_right(self._cut_ends, position)]
        return position - cut - self._buffer.base

    def settle(self, added: int, *, keep_removed: bool, keeps_tail: bool) -> None:
        """Decide what to clear and to cut. `added` is the size of the front and the back."""
        placing = self._placing
        if not (keep_removed or changes_only_scalars(placing.root, self._buffer.root)):
            self._check_removed(keeps_tail)
        if self._is_guess:
            self._check_guess()
            return
        self._cleared = Spans(self._unused_spans())
        size = self._bounds.end - self._start
        reused = sum(end - start for node in placing.stays for start, end in self._spans_of(node))
        freed = sum(end - start for start, end in self._cleared) - reused
        is_worth_it = freed >= max(_LEAST_WORTH_CUTTING, min(size // 100, _ALWAYS_WORTH_CUTTING))
        # Small edits leave their gaps until the data doubles, which bounds the waste cheaply.
        is_worth_it |= (size + added).bit_length() > size.bit_length()
        is_worth_it |= bool(placing.front) and size < _SMALL
        if is_worth_it and self._may_shrink and self.is_used and not self._has_overlaps():
            self.cuts = list(self._find_cuts())
            self._cut_ends = [end for _, end in self.cuts]
            self._cut_sizes += itertools.accumulate(end - start for start, end in self.cuts)

    def pieces(self, start: int, end: int) -> list[Piece]:
        """What is kept of the old bytes that lie from `start` to `end` after the cuts."""
        data, first = self._buffer.data, self._buffer.base + start
        last = self._bounds.end if self.cuts else self._buffer.base + end
        hidden = Spans([*self._cleared, *self.cuts])
        kept = [(self.moved(at), data[at:stop]) for at, stop in hidden.gaps(first, last)]
        return Image(end, kept).patched(self._corrections()).pieces if self.cuts else kept

    def _check_removed(self, keeps_tail: bool) -> None:
        placing, trace = self._placing, self._trace
        if not (trace.leads or trace.open_fields or self._is_guess):
            return
        revised = {node.old for node in placing.revisions if node.old}
        gone = removal.unused(self._buffer, placing.held, None) - revised - placing.copies
        if self._is_guess:
            staying, reason = gone - self._in_use, "the schema is a guess, so no byte is cleared"
        else:
            staying, reason = gone - placing.free, "a field that the schema lacks may lead to it"
        for each in sorted(staying, key=lambda each: each.position):
            if isinstance(each, Stored) and removal.has_content(each):
                raise refusals.not_gone(each, reason)
        if self.is_used or keeps_tail:
            removal.Remains(trace, self._bounds, placing.free, revised).check(keeps_tail=keeps_tail)

    def _check_guess(self) -> None:
        """Any number may really be an offset, so nothing old can move or be copied."""
        placing = self._placing
        is_copied = any(node not in placing.stays for node in placing.revisions)
        if placing.front or placing.copies or is_copied or not self.is_used:
            raise refusals.moved_under_guess()

    def _unused_spans(self) -> Iterator[Span]:
        buffer, free = self._buffer, self._free
        remains = removal.Remains(self._trace, self._bounds, free, self._in_use)
        freed_vtables = [at for at in self._vtable_change if not self._has_users(at)]
        spans = [buffer.vtable_span(at) for at in freed_vtables]
        for each in free:
            if isinstance(each, Stored):
                spans += buffer.known_spans(each) if each in self._in_use else buffer.spans(each)
        # A vtable may lie over the root offset and the identifier, which must outlast it.
        root_site = buffer.base + self._bounds.prefix_size
        shared = [(root_site, root_site + OFFSET_SIZE + len(self._bounds.identifier))]
        for other in buffer.overlapping:
            if isinstance(other, int):
                shared += [buffer.vtable_span(other)] if self._has_users(other) else []
            elif other not in free:
                shared += buffer.spans(other)
            elif other in self._in_use:
                shared += buffer.unknown_spans(other)
        # Only an unknown table's vtable can lie where something unknown may lie too.
        needed = Spans([*shared, *(remains.live if freed_vtables else ())])
        for span in spans:
            yield from needed.gaps(*span)
        needed = Spans(shared)
        yield from (part for span in remains.cleared() for part in needed.gaps(*span))

    def _has_overlaps(self) -> bool:
        """Whether a value may lie over an offset, so that a cut's corrections would change it.

        An empty vector that stands for several types has no content to change.
        """
        overlapping = self._buffer.overlapping
        return any(isinstance(each, int) or each.end > each.start for each in overlapping)

    def _has_users(self, vtable: int) -> bool:
        return bool(self._trace.vtables[vtable] + self._vtable_change[vtable])

    def _spans_of(self, node: object) -> list[Span]:
        """The bytes that a node takes of those of the object that it stays in."""
        if isinstance(node, Blob) and node.old:
            return [(node.old.position, node.old.position + node.size)]
        if isinstance(node, Offsets) and node.old:
            return [(node.old.position, node.old.start + OFFSET_SIZE * node.count)]
        return self._buffer.known_spans(node.old) if isinstance(node, Table) and node.old else []

    def _find_cuts(self) -> Iterator[Span]:
        data, end, alignment = self._buffer.data, self._bounds.end, self.alignment
        for gap in Spans(self._rigid_spans()).gaps(self._start, end):
            if gap[1] - gap[0] < alignment and gap[1] < end:
                continue
            # Bytes that nothing explains stay, and so do the zeros among them.
            content = [part for part in self._cleared.gaps(*gap) if not only_zeros(data, *part)]
            for start, stop in Spans(content).gaps(*gap):
                size = stop - start if stop == end else (stop - start) // alignment * alignment
                if size:
                    yield stop - size, stop

    def _rigid_spans(self) -> Iterator[Span]:
        """The ranges that must keep their lengths."""
        buffer, trace, stays = self._buffer, self._trace, self._placing.stays
        yield from map(buffer.vtable_span, filter(self._has_users, trace.vtables))
        yield from (span for node in stays for span in self._spans_of(node))
        staying = set(stays.values())
        everything: Iterable[Object] = itertools.chain(buffer.objects.values(), trace.readings)
        for each in everything:
            if isinstance(each, Stored) and not (each in self._free or _has_unknown(each)):
                yield each.position, each.end
                continue
            is_live = each not in self._free or (each in staying and _is_table(each))
            if not (is_live or each in self._in_use):
                continue
            spans = [(extent.start, extent.most) for extent in trace.extents(each)]
            spans += [(led.position, led.position + 1) for led in trace.leads.get(each, ())]
            if isinstance(each, Reading):
                spans += [buffer.vtable_span(each.vtable)] if each.vtable else []
            else:
                spans += buffer.spans(each) if is_live else buffer.unknown_spans(each)
            if spans:
                yield min(spans)[0], max(end for _, end in spans)

    def _corrections(self) -> Iterator[Piece]:
        """The offsets that a cut has shortened, in the old objects that are not written anew."""
        moved, found = self.moved, {}
        for each in self._buffer.objects.values():
            if each in self._free or not (each.note or each.kind == "table"):
                continue
            at = each.position
            if min(at, getattr(each, "vtable", at)) >= self._cut_ends[-1]:
                continue
            links = [(each.start + OFFSET_SIZE * index, OFFSET_SIZE, index) for index in each.note]
            if each.kind == "table":
                if (distance := moved(at) - moved(each.vtable)) != at - each.vtable:
                    found[moved(at)] = distance.to_bytes(OFFSET_SIZE, "little", signed=True)
                links = [(at + f.offset, f.declared.size, f.declared.id) for f in each.shape.links]
            for site, size, key in links:
                child = each.note.get(key)
                if (
                    child
                    and (distance := moved(child.position) - moved(site)) != child.position - site
                ):
                    found[moved(site)] = distance.to_bytes(size, "little")
        return iter(found.items())


def _has_unknown(stored: Stored) -> bool:
    return stored.kind == "union" or has_unknown_fields(stored)


def _is_table(found: Object) -> bool:
    return bool(found.vtable) if isinstance(found, Reading) else found.kind == "table"
