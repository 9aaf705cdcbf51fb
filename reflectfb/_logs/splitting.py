"""Splits a log's bytes into runs of records, and the gaps between them.

A prefix is trusted if its record and the next two look as usual, or if such records reach the
log's very end. Every other place goes to `recovery`. The result depends on the bytes alone, and
not on where blocks end, so iteration, indexes, parts and columns all see the same records.
"""

from __future__ import annotations

import bisect
import itertools
from array import array
from collections.abc import Iterable, Iterator, Mapping

from .. import _engine
from .._errors import DecodeError
from .._runtime.record_fronts import FRONT_SIZE, MAY_BE_SPLICED, UNUSUAL, claimed_size, is_possible
from .records import Format, Gap, Run, locate
from .recovery import Recovery
from .sources import LogSource, Memory
from .stray_bytes import has_tail, overlies_another
from .window import TO_THE_END, Window

_LOOKAHEAD = 2
_MOST_RECORDS = 1 << 16
_RECORDS_AFTER_DAMAGE = 8


def split(
    source: LogSource,
    format: Format,
    start: int = 0,
    end: int = TO_THE_END,
    number: int = 0,
    *,
    file: str | None = None,
    block_size: int | None = None,
) -> Iterator[Run | Gap]:
    """All that starts between two positions. `number` is that of the record at the first."""
    window = Window(source, start, block_size)
    recovery, most = Recovery(window, format, start), _MOST_RECORDS
    while start < end and window.at(start):
        window.release(start)
        bounds = _trusted(window, format, start, most)
        # Scanning far ahead would be wasted where damage is dense.
        most = min(2 * most, _MOST_RECORDS) if len(bounds) > 1 else _RECORDS_AFTER_DAMAGE
        gap = None if len(bounds) > 1 else recovery.gap_at(start)
        if gap:
            failure = None if window.at(gap.end) else window.failure()
            error = failure or gap.error._advised(f"bytes {start} to {gap.end} are no whole record")
            yield Gap(start, gap.end, locate(error, number, start, file), number)
            if failure:
                return
            start, number = gap.end, number + 1
            continue
        if len(bounds) == 1:
            size = claimed_size(window.at(start, FRONT_SIZE), format.prefix_size)
            bounds = memoryview(array("q", [0, size]))
        bounds = bounds[: bisect.bisect_left(bounds, end - start) + 1]
        if len(data := window.at(start, bounds[-1])) < bounds[-1]:
            break
        run = Run(data, bounds, start, number, file, isinstance(source, Memory))
        yield run
        start, number = run.end, number + run.records
    if start < end and (failure := window.failure()):
        yield Gap(start, start + 1, locate(failure, number, start, file), number)


def split_again(
    source: LogSource,
    format: Format,
    start: int,
    ends: Iterable[int],
    gaps: Mapping[int, Gap],
    number: int,
    file: str | None,
) -> Iterator[Run | Gap]:
    """The pieces that `split` gave before, without its closer looks. `ends` has each one's end."""
    window, find_records = Window(source, start), _engine.loops("logs").find_records
    for end in ends:
        window.release(start)
        piece: Run | Gap
        if gap := gaps.get(start):
            piece = gap.copy()
        else:
            data = window.at(start, end - start)[: end - start]
            found, _ = find_records(data, format.prefix_size, format.identifier, _MOST_RECORDS)
            bounds = memoryview(found).cast("q")
            piece = Run(data, bounds, start, number, file, isinstance(source, Memory))
        if piece.end != end:
            # Such as in a file that has changed.
            yield from split(source, format, start, max([end, *ends]), number, file=file)
            return
        yield piece
        start, number = end, number + piece.records


def _trusted(window: Window, format: Format, start: int, most: int) -> memoryview:
    """The bounds of up to `most` records from `start` on, whose prefixes need no closer look."""
    prefix_size, data = format.prefix_size, window.plenty_at(start)
    while True:
        bounds = _usual_records(data, format, most)
        count, end = len(bounds) - 1, bounds[-1]
        rest = data[end:]
        if not rest and window.pauses_at(start + end):
            return bounds
        if count > _LOOKAHEAD:
            return bounds[:-_LOOKAHEAD]
        # Too few records are in memory to tell. Fetch the next, if it can be one.
        needed = end + (claimed_size(rest, prefix_size) if len(rest) >= FRONT_SIZE else FRONT_SIZE)
        if needed <= len(data) or not is_possible(rest, prefix_size, format.identifier):
            return bounds[:1]
        if not window.reaches(start + needed):
            return bounds[:1] if window.at(start + end) else bounds
        data = window.at(start, needed)


def _usual_records(data: memoryview, format: Format, most: int) -> memoryview:
    """The bounds of the first records in `data` that look as usual, or else verify."""
    find_records = _engine.loops("logs").find_records
    ends, doubts = find_records(data, format.prefix_size, format.identifier, most)
    bounds = memoryview(ends).cast("q")
    is_any_doubted = UNUSUAL in doubts or MAY_BE_SPLICED in doubts
    for row in itertools.compress(itertools.count(), doubts if is_any_doubted else b""):
        record = data[bounds[row] : bounds[row + 1]]
        try:
            if has_tail(format.verify(record), len(record)) or (
                doubts[row] == MAY_BE_SPLICED and overlies_another(format, record)
            ):
                return bounds[: row + 1]
        except DecodeError:
            return bounds[: row + 1]
    return bounds
