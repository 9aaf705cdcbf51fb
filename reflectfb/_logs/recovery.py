"""Decides whether a record near damage is whole, and finds where the log goes on if it is not.

When a writer dies within a record and another appends, the cut record's prefix claims bytes of the
later ones. Such a *splice* may even verify. What shows it is a record that starts in those bytes.

A field may hold records too, and those must not be taken for the log's own. So a record is whole,
whatever it holds, if it verifies, its fields account for all its bytes, and the next one starts
where it ends. An undamaged log therefore always reads as it was written.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .._codec.roots import find_root
from .._errors import Advice, DecodeError
from .._layout import Nested, Vector, fields_within, wire_type
from .._layout.wire import OFFSET_SIZE
from .._runtime import record_fronts as fronts
from .._runtime.options import SMALLEST_CHARGED_SIZE
from .._runtime.record_fronts import FRONT_SIZE
from .._runtime.region import Region, read_i32, read_u16
from .._runtime.size_prefixes import prefix_width
from .._runtime.unknown_fields import only_zeros
from .cut_fronts import cut_fronts, is_plain_front, root_offset
from .records import Format, Gap, cut_short
from .stray_bytes import has_tail, overlies_another
from .window import TO_THE_END, Window

_SEARCHED_AT_ONCE = 1 << 16
_PEEKED_SIZE = 256
"""How many bytes are looked at to tell whether a record may start somewhere."""
_REMEMBERED_CLAIMS = 8
_USUAL_CHECKS = 8
"""Ordinary damage has each byte checked up to this often, which is allowed on top of the limit."""


class _Claim(NamedTuple):
    """The bytes that a prefix claims, and what verifying them showed."""

    start: int
    end: int
    error: DecodeError | None = None
    has_stray_bytes: bool = False
    has_unknown: bool = False

    @property
    def is_sound(self) -> bool:
        return not (self.error or self.has_stray_bytes)


class _OverBudget(Exception):
    pass


class Recovery:
    """The closer looks of one pass over a log. They share a budget, which keeps them linear."""

    def __init__(self, window: Window, format: Format, start: int) -> None:
        self._window = window
        self._format = format
        self._prefix_size = format.prefix_size
        self._first = self._farthest = start
        self._work = 0
        self._checked: dict[int, _Claim] = {}

    def gap_at(self, start: int) -> Gap | None:
        """The gap that begins where a record should, or None if the prefix there is true."""
        try:
            return self._judge(self._check(start))
        except _OverBudget:
            reason = "so many places look like the start of a record that the search ends here"
            advice = Advice("a higher {} lets it go on", "max_expansion", ...)
            error = DecodeError(reason, 0, code="too_expanded", advice=advice)
            return Gap(start, self._window.skip_to_end(), error)

    def _judge(self, claim: _Claim) -> Gap | None:
        start, end, error = claim.start, claim.end, claim.error
        if claim.is_sound and self._is_followed(claim):
            return None
        # The search drops bytes behind it, so this is looked up first.
        is_possible = self._is_possible(start)
        next_is_usual = (
            fronts.has_possible_size(self._window.at(start), self._prefix_size)
            and self._can_fetch(start, end)
            and self._is_usual(end)
        )
        if error and not next_is_usual and not self._is_usual(start):
            # Nothing speaks for this prefix, so the bytes that it claims are like any others.
            resume = cut = self._search_from(start + 1)
        elif inner := self._search_within(claim):
            resume = cut = inner
        elif not error and (inner := self._cut_record_within(claim)):
            resume, cut = self._search_from(end), inner
        elif next_is_usual or not error:
            # The prefix is true. If the record is damaged within, decoding it will say so.
            return None
        else:
            resume = cut = self._search_from(end)
        if not error or (cut < end and (is_possible or not self._window.reaches(cut + 1))):
            error = cut_short(cut - start, end - start, self._prefix_size)
        return Gap(start, resume, error)

    def _is_followed(self, claim: _Claim) -> bool:
        """Whether the log ends with this claim, or goes on with a sound record."""
        if not self._window.at(claim.end):
            return True
        following = self._check(claim.end)
        return following.is_sound and self._is_usual(following.end)

    def _search_from(self, start: int) -> int:
        """The start of the first record from here on, or else the log's end."""
        for position in self._usual_fronts(start, TO_THE_END, keeps=False):
            if self._is_record(position):
                return position
        return self._window.skip_to_end()

    def _search_within(self, claim: _Claim) -> int | None:
        """The start of the first record within a claim that is no content of it."""
        content_end = 0
        for position in self._usual_fronts(claim.start + 1, claim.end, keeps=True):
            if position < content_end or not self._is_record(position):
                continue
            if not (content_end := self._content_end(claim, position)):
                return position
        return None

    def _is_record(self, start: int) -> bool:
        """Whether a search has found a record: it must verify, and something must follow on."""
        if not self._may_end_at(self._claimed_end(start)) or (found := self._check(start)).error:
            return False
        if self._format.identifier:
            return True
        # A number and the offset of an inner table look like a prefix and a root offset. Such a
        # false record has a tail, unless fields that the root lacks could account for that.
        return not found.has_stray_bytes and (not found.has_unknown or self._is_followed(found))

    def _content_end(self, claim: _Claim, start: int) -> int:
        """If the records from `start` on are what a field of the claim holds, how far they go.

        The result is 0 if they are the log's own.
        """
        window, error = self._window, claim.error
        # A splice leaves the bytes before it as they were, so a fault among those is other damage.
        fails_before = error and 0 < (error.offset or 0) < start - claim.start
        is_explained = claim.is_sound or (fails_before and self._holds_bytes)
        if not (is_explained or self._is_in_vector(claim, start) or self._ends_table(claim, start)):
            return 0
        last = end = start
        while end < claim.end and window.at(end) and not (held := self._check(end)).error:
            last, end = end, held.end
        # The records of a field end with it, or break off where it was cut.
        breaks_off = end < claim.end and window.at(end)
        is_content = breaks_off or (end == claim.end and is_explained)
        # The last of them may be a splice, so the search goes on within it.
        return last + 1 if is_content else 0

    def _is_in_vector(self, claim: _Claim, start: int) -> bool:
        """Whether `start` may be the front of a vector of bytes within the claim."""
        if not self._holds_bytes:
            return False
        self._charge(claim.start, start)
        data = self._window.at(claim.start)
        return fronts.is_led_to(data, start - claim.start, claim.end - claim.start)

    def _ends_table(self, claim: _Claim, start: int) -> bool:
        """Whether the prefix and root offset at `start` are the last fields of an earlier table."""
        distance, data = start - claim.start, self._window.at(claim.start)
        if distance % OFFSET_SIZE or self._format.identifier:
            return False
        end = distance + prefix_width(data, self._prefix_size, distance) + OFFSET_SIZE
        for table in range(distance - OFFSET_SIZE, max(distance - _PEEKED_SIZE, 0), -OFFSET_SIZE):
            vtable = table - read_i32(data, table)[0]
            if (
                0 < vtable < len(data) - OFFSET_SIZE
                # The size of a table may include some padding.
                and 0 <= table + read_u16(data, vtable + 2)[0] - end < OFFSET_SIZE
            ):
                return True
        return False

    def _cut_record_within(self, claim: _Claim) -> int | None:
        """Where a second cut record starts, within a claim that verifies, and reaches past it."""
        if not self._window.at(claim.end) or not (following := self._check(claim.end)).error:
            return None
        # This is how one crash leaves a log: a whole record, and then one that the file cuts short.
        front = self._window.peek(claim.end, _PEEKED_SIZE)
        if not self._window.reaches(following.end) and is_plain_front(self._format, front):
            return None
        # The second record's front can be judged only as far as the next whole record.
        near, size = claim.end + _PEEKED_SIZE, claim.end - claim.start
        stop = next(filter(self._is_record, self._usual_fronts(claim.end, near, keeps=True)), near)
        data = self._window.at(claim.start, stop - claim.start)[: stop - claim.start]
        late = max(claim.start + 1, claim.start + len(data) - _PEEKED_SIZE)
        early = self._usual_fronts(claim.start + 1, late, keeps=True)
        starts = itertools.chain(early, range(late, claim.end))
        distances = (start - claim.start for start in starts)
        for distance in cut_fronts(self._format, data, size, distances):
            # An inner table's offset, and a number before it, look like a front too.
            root = distance + self._prefix_size + root_offset(data[distance:], self._prefix_size)
            if root >= size or not self._ends_table(claim, claim.start + distance):
                return claim.start + distance
        return None

    def _may_end_at(self, end: int) -> bool:
        """Whether the log ends here, or has unwritten space, or a record that may be cut."""
        if not self._window.reaches(end):
            return False
        front = self._window.peek(end, _PEEKED_SIZE)
        if not any(front[:FRONT_SIZE]) or self._is_possible(end):
            return True
        # A record that was cut within its front shows only in the one after it.
        cuts = range(1, min(FRONT_SIZE, len(front) - FRONT_SIZE + 1))
        identifier = self._format.identifier
        return any(fronts.is_usual(front[cut:], self._prefix_size, identifier) for cut in cuts)

    def _usual_fronts(self, start: int, end: int, *, keeps: bool) -> Iterator[int]:
        """The positions between two others at which a record may start."""
        window, (pattern, lead) = self._window, _front_pattern(self._format.identifier)
        while start < end and window.reaches(start + FRONT_SIZE):
            if not keeps:
                window.release(start)
            data = window.at(start, FRONT_SIZE)
            count = max(min(len(data) - FRONT_SIZE + 1, end - start, _SEARCHED_AT_ONCE), 1)
            data = data[: count + FRONT_SIZE - 1]
            for match in () if only_zeros(data, 0, len(data)) else pattern.finditer(data):
                found = match.start() - lead - OFFSET_SIZE
                # No size is zero, so a zero here is the upper half of a wide prefix.
                if self._prefix_size > OFFSET_SIZE or not any(data[found : found + OFFSET_SIZE]):
                    found -= OFFSET_SIZE
                if 0 <= found < count and self._is_usual(start + found):
                    yield start + found
            start += count

    def _check(self, start: int) -> _Claim:
        """Judging one gap comes back to the same few places, which are verified only once."""
        if start not in self._checked:
            if len(self._checked) == _REMEMBERED_CLAIMS:
                del self._checked[next(iter(self._checked))]
            self._checked[start] = self._verified(start)
        return self._checked[start]

    def _verified(self, start: int) -> _Claim:
        window, end = self._window, self._claimed_end(start)
        front, size = window.at(start, FRONT_SIZE)[:FRONT_SIZE], end - start
        try:
            if len(front) >= self._prefix_size and not any(front):
                reason = "there are zeros here, as in space that was reserved and never written"
                raise DecodeError(reason, 0, code="malformed")
            if not self._can_fetch(start, end):
                raise DecodeError("no record starts here", 0, code="bad_root")
            record = window.at(start, size)[:size]
            # Most false prefixes fail here, which is quick however much they claim.
            root = find_root(self._format.plan, record, **self._format.keywords)
            Region(record, 0, root.end, root.options).vtable(root.position)
            self._charge(start, end)
            report = self._format.verify(record)
            is_stray = has_tail(report, size) or overlies_another(self._format, record)
        except DecodeError as error:
            # The traceback would keep the record's block in memory.
            return _Claim(start, end, error.with_traceback(None))
        return _Claim(start, end, None, is_stray, bool(report.unknown))

    def _can_fetch(self, start: int, end: int) -> bool:
        """A prefix that is plainly false must not make a reader fetch all that it claims."""
        is_worth_it = end - start <= _SEARCHED_AT_ONCE or self._is_possible(start)
        return is_worth_it and self._window.reaches(end)

    def _charge(self, start: int, end: int) -> None:
        self._work += end - start
        self._farthest = max(self._farthest, end)
        times = self._format.keywords["limits"].max_expansion + _USUAL_CHECKS
        if self._work > times * max(self._farthest - self._first, SMALLEST_CHARGED_SIZE):
            raise _OverBudget

    def _claimed_end(self, start: int) -> int:
        return start + fronts.claimed_size(self._window.peek(start, FRONT_SIZE), self._prefix_size)

    def _is_possible(self, start: int) -> bool:
        front = self._window.peek(start, FRONT_SIZE)
        return fronts.is_possible(front, self._prefix_size, self._format.identifier)

    def _is_usual(self, start: int) -> bool:
        front = self._window.peek(start, _PEEKED_SIZE)
        return fronts.is_usual(front, self._prefix_size, self._format.identifier)

    @functools.cached_property
    def _holds_bytes(self) -> bool:
        """Whether the schema has a vector of bytes, which is where programs put buffers."""
        return any(
            isinstance(stored, Nested) or (isinstance(stored, Vector) and field.element.size == 1)
            for field in fields_within(self._format.plan.type)
            for stored in [wire_type(field.type)]
        )


@functools.cache
def _front_pattern(identifier: bytes) -> tuple[re.Pattern[bytes], int]:
    """A pattern that every usual front has, and how far after the prefix it matches."""
    if identifier:
        return re.compile(re.escape(identifier)), OFFSET_SIZE
    # The root offset is a small multiple of 4, and neither it nor the size before it is zero.
    aligned = re.escape(bytes(range(0, 256, OFFSET_SIZE)))
    pattern = rb"[%s](?=.[\x00\x01]\x00)(?!(?<=\x00)\x00\x00)(?<!\x00{8}.)" % aligned
    return re.compile(pattern, re.DOTALL), 0
