"""Finishes a file around the writer's data, so that each position leads to the right bytes.

A tail that has the same parts as before moves whole. One that gains or loses a part is laid out
anew, which is safe only if the known positions explain all of it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._codec.position_fields import Site
from .._layout.wire import OFFSET_SIZE, round_up
from . import refusals
from .file_positions import POSITION_SIZE, Position, Positions
from .image import Image, Piece
from .laying_out import Built, Frame
from .outside import Outside, Part
from .spans import Spans, kept_alignment

if TYPE_CHECKING:
    from .rewriting import Writer


class _Use(NamedTuple):
    """What one position of a revision leads to."""

    saved: Position
    part: Part
    before: Position | None
    """What its table had in the source."""
    is_assigned: bool


class Revision:
    """One state of a root, written out with its positions not yet corrected.

    `left_to_user` has the keys of `numbers` whose values the caller corrects.
    """

    def __init__(
        self,
        writer: Writer,
        root: object,
        frame: Frame,
        outside: Outside,
        *,
        allow_positions: bool = False,
        left_to_user: Container[str] = (),
    ) -> None:
        self._left_to_user = left_to_user
        self._writer, self._root, self._frame, self._outside = writer, root, frame, outside
        self._allow_positions = allow_positions
        self._stored = writer.original.positions
        self.built = writer.write(root, frame)
        self._saved = self._positions_in(self.built)
        addressed = None
        if frame.tail and frame.tail is not writer.original.tail.content:
            # In the user's own tail, only the places of the tables that remain hold old parts.
            befores = (outside._resolved(each)[0] for each in self._saved.all)
            addressed = [before.span for before in befores if before]
        self._tail = writer.tail_of(frame, addressed)

    def numbers(self) -> dict[str, list[int]]:
        """All that a move of the tail changes."""
        image, tail = self.built.image, self._tail
        in_archive = tail.archive.sites if tail.archive else []
        return {
            "header": [image.number(*site) for site in self._saved.header_sites()],
            "positions": [each.numbers[0] for each in self._saved.all],
            "archive": [tail.image.number(*site) for site in in_archive],
        }

    @functools.cached_property
    def has_other_parts(self) -> bool:
        """Whether the tail must be laid out anew."""
        if "positions" in self._left_to_user:
            if self._outside._assigned:
                raise refusals.unexplained_tail(is_removal=False)
            return False
        is_assigned = any(use.is_assigned for use in self._uses)
        kept = Spans((use.part.start, use.part.end) for use in self._uses)
        if not is_assigned and list(kept) == list(self._tail.addressed):
            return False
        if self._tail.is_explained:
            return True
        if is_assigned or not self._writer.keep_removed:
            raise refusals.unexplained_tail(is_removal=not is_assigned)
        return False

    def image(self) -> Image:
        image = self._laid_out_anew() if self.has_other_parts else self._moved_whole()
        if self._stored.spans:
            # In a damaged file, an offset may lie over a position that has just been corrected.
            self._positions_in(self.built._replace(image=image))
        return image

    def _positions_in(self, built: Built) -> Positions:
        found = Positions(built.image, self._frame.prefix_size, self._stored.format)
        # To go on would take all outside bytes for removed.
        if self._stored.spans and not found.format:
            raise refusals.unreadable_positions()
        return found

    @functools.cached_property
    def _uses(self) -> list[_Use]:
        """Refuses a position that would lead nowhere, or to bytes that were not meant."""
        sites = sorted({site for saved in self._saved.all for site in saved.sites if site})
        for (at, size), (following, _) in itertools.pairwise(sites):
            if following < at + size:
                raise refusals.overlapping_positions(following)
        uses = []
        for saved in self._saved.all:
            before, part, is_assigned = self._outside._resolved(saved)
            if part and saved.has_inline and not (before and before.has_inline):
                raise refusals.inside_and_outside(saved)
            if part and (is_assigned or self._is_in_tail(saved)):
                uses.append(_Use(saved, part, before, is_assigned))
            elif any(saved.numbers) and not self._allow_positions:
                raise refusals.dangling(saved, was_read=bool(part))
        return uses

    def _is_in_tail(self, saved: Position) -> bool:
        start, end = saved.span
        has_base = self._saved.base == self._stored.base or "header" in self._left_to_user
        return has_base and end <= self._tail.end and (start >= self._tail.start or start == end)

    def _moved_whole(self) -> Image:
        self._writer.check_movable(self.built, self._frame, self._tail)
        image, archive = self.built.image, self._tail.archive
        if not (shift := self.built.end - self._tail.start):
            return image
        sites: list[Site | None] = []
        if "header" not in self._left_to_user:
            sites += self._saved.header_sites()
        if "positions" not in self._left_to_user and not self._saved.header:
            sites += [
                use.saved.sites[0] for use in self._uses if use.part.start >= self._tail.start
            ]
        if "archive" not in self._left_to_user and archive:
            sites += [(at + shift, size) for at, size in archive.sites]
        return _with_numbers(image, [(site, image.number(*site) + shift) for site in sites if site])

    def _laid_out_anew(self) -> Image:
        known, frame = self._stored.format, self._frame._replace(tail=b"")
        assert known
        if known.header and not frame.header and self._uses:
            length = known.header.length
            blank = known.header.magic + length.to_bytes(OFFSET_SIZE, "little")
            frame = frame._replace(header=blank.ljust(length, b"\0"))
        built = self._writer.write(self._root, frame)
        self._writer.check_movable(built, frame, None)
        saved = self._positions_in(built)
        by_route = {each[:2]: each for each in saved.all}
        uses = [use._replace(saved=by_route[use.saved[:2]]) for use in self._uses]
        if known.header and not saved.header and uses:
            raise refusals.dangling(uses[0].saved, was_read=True)

        # Parts keep their order, and new ones go last. An offset that is not stored must stay 0.
        uses.sort(key=lambda u: (bool(u.saved.sites[0]), not u.before, u.before and u.before.span))
        parts = [self._aligned(use) for use in uses]
        alignment = max([known.alignment, *(part.alignment for part in parts)])
        base = round_up(built.end, alignment) if saved.header and parts else 0
        starts, pieces, end = _placed(parts, base or built.end)
        numbers: list[tuple[Site | None, int]] = []
        for use, start in zip(uses, starts, strict=True):
            values = start - base, use.part.end - use.part.start
            numbers += zip(use.saved.sites, values, strict=True)
        numbers += _header_numbers(saved, built, base, end)
        if archive := self._tail.archive:
            first, last = archive.span
            shift = round_up(end - first, kept_alignment(first, 0))
            pieces.append(
                (first + shift, self._tail.content[first - self._tail.start :][: last - first])
            )
            old = self._tail.image.number
            numbers += [((at + shift, n), old(at, n) + shift) for at, n in archive.sites]
            end = last + shift
        bounds = self._writer.original.bounds
        if frame.prefix_size and self._writer.original.place.end >= bounds.size:
            numbers.append(((0, frame.prefix_size), end - frame.prefix_size))
        return _with_numbers(Image(end, [*built.image.pieces, *pieces]), numbers)

    def _aligned(self, use: _Use) -> Part:
        """An assigned part is aligned as well as the one that it replaces, and as the others."""
        part, stored = use.part, self._stored
        if not use.is_assigned:
            return part
        replaced = stored.alignments.get(use.before.span, 1) if use.before else 1
        return part._replace(alignment=max(part.alignment, replaced, stored.common_alignment))


def _placed(parts: list[Part], end: int) -> tuple[list[int], list[Piece], int]:
    """Lay parts out in order from `end` on. Gives their starts, their bytes and the new end."""
    blocks: list[list[int]] = []
    owner, reached = None, 0
    for index in sorted(range(len(parts)), key=lambda i: (id(parts[i].owner), parts[i].start)):
        part = parts[index]
        if part.owner is not owner or part.start >= reached:
            blocks.append([])
            owner, reached = part.owner, part.end
        blocks[-1].append(index)
        reached = max(reached, part.end)
    starts = [0] * len(parts)
    pieces: list[Piece] = []
    for block in sorted(blocks, key=min):
        whole = parts[block[0]]._replace(end=max(parts[index].end for index in block))
        # Parts that overlap keep their distances, so only the most demanding one can be aligned.
        leader = max((parts[index] for index in block), key=lambda part: part.alignment)
        lead = leader.start - whole.start
        start = round_up(end + lead, leader.alignment) - lead
        for index in block:
            starts[index] = start + parts[index].start - whole.start
        pieces.append((start, whole.view()))
        end = start + whole.end - whole.start
    return starts, pieces, end


def _header_numbers(
    saved: Positions, built: Built, base: int, end: int
) -> Iterator[tuple[Site, int]]:
    if header := saved.header:
        start = built.image.number(header.data_offset, POSITION_SIZE) if header.data_offset else 0
        yield (header.data_size, POSITION_SIZE), built.end - start
        yield (header.base, POSITION_SIZE), base
        if header.outside_size + POSITION_SIZE <= saved.header_end:
            yield (header.outside_size, POSITION_SIZE), base and end - base


def _with_numbers(image: Image, numbers: Iterable[tuple[Site | None, int]]) -> Image:
    patches: dict[int, bytes] = {}
    for site, number in numbers:
        at, size = site or (0, 0)
        if not 0 <= number < 1 << 8 * size:
            raise refusals.position_does_not_fit()
        encoded = number.to_bytes(size, "little")
        if site and patches.setdefault(at, encoded) != encoded:
            raise refusals.shared_position()
    return image.patched(patches.items())
