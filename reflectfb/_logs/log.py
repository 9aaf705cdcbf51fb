"""`Log`: the records of one or more spans, as a sequence that reads them only when asked."""

from __future__ import annotations

import itertools
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, Generic, TypeVar, overload

from .. import _engine
from .._codec import decode
from .._codec.roots import Buffer
from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from .._views import view

if TYPE_CHECKING:
    from .records import Gap, OnError, Run
    from .spans import Span

T = TypeVar("T")


# This is no `Sequence` subclass, as Polars would then read objects and not the Arrow stream.
class Log(Generic[T]):
    """The size-prefixed records of files or buffers, as a sequence of objects.

    Iterating holds one block of the file at a time. `len` and indexes build an index of one byte
    for each record. A slice is another log. A gap, such as a record that was cut short, counts as
    one record, and reading it fails.

    A log is also an Arrow stream, which DuckDB, Polars and pyarrow read as it is.

    Args:
        source: A path, a buffer, a seekable binary file, or a list of these. With fsspec, a path
            may be a URL, or that of a compressed file.
        on_error: Called with the `DecodeError` of each damaged record or gap that iteration or
            `reflectfb.arrow` meets, which is then left out. An index always raises.

    The other options are those of `decode`. `strict` applies to objects, not to views or columns.
    """

    def __init__(
        self,
        cls: type[T],
        source: str
        | os.PathLike[str]
        | Buffer
        | IO[bytes]
        | Sequence[str | os.PathLike[str] | Buffer | IO[bytes]],
        *,
        on_error: Callable[[DecodeError], object] | None = None,
        strict: bool = False,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        from .records import Format
        from .sources import source_of
        from .spans import Span

        self._cls = cls
        self._format = Format(cls, identifier=identifier, limits=limits, errors=errors)
        if isinstance(source, list | tuple):
            # There may be more files than a process can have open.
            sources = [source_of(each, is_held=False) for each in source]
            self._spans = [Span(each, file=each.name) for each in sources]
        else:
            self._spans = [Span(source_of(source))]
        self._picks: range | None = None
        """For a slice with a step, which of the spans' records it has."""
        self._on_error = on_error
        self._strict = strict
        self._gives_views = False

    def views(self) -> Log[T]:
        """The same records as views, which check only what is read from them."""
        return self._with(_gives_views=True)

    def split(self, count: int) -> list[Log[T]]:
        """`count` logs of about equal size, with all the records in order. Some may be empty.

        The log of a file pickles as its path and a range, so another process can read it.
        """
        if count < 1:
            raise ValueError(f"a log splits into 1 or more parts, not {count}")
        if self._picks is not None:
            ends = [len(self) * part // count for part in range(count + 1)]
            return [self[start:end] for start, end in itertools.pairwise(ends)]
        format = self._format
        *starts, total = itertools.accumulate((s.size(format) for s in self._spans), initial=0)
        shares = [total * part // count for part in range(1, count)]
        parts: list[list[Span]] = [[] for _ in range(count)]
        for span, start in zip(self._spans, starts, strict=True):
            pieces = span.cut(format, [share - start for share in shares])
            for part, piece in zip(parts, pieces, strict=True):
                part += [piece] if piece.start < piece.end else []
        return [self._with(_spans=part) for part in parts]

    def follow(self, poll: float = 0.1) -> Iterator[T]:
        """The records, and then those that are appended to the file, without end.

        After the file is rotated or truncated, it goes on from the new start, as `tail -F` does.

        Args:
            poll: How many seconds to wait between looks at a file that has no news.

        Raises:
            ValueError: The log is not that of one local, uncompressed file, up to its end.
        """
        from .following import followed
        from .sources import HeldFile
        from .window import TO_THE_END

        span = self._spans[0] if len(self._spans) == 1 and self._picks is None else None
        if span is None or span.end != TO_THE_END or not isinstance(span.source, HeldFile):
            raise ValueError("only the log of one local, uncompressed file can be followed")
        pieces = followed(span.source, self._format, span.start, span.first, poll)
        return self._read(pieces, self._on_error)

    def __len__(self) -> int:
        if self._picks is not None:
            return len(self._picks)
        return sum(span.count(self._format) for span in self._spans)

    def __bool__(self) -> bool:
        return any(self._spans) if self._picks is None else bool(self._picks)

    @overload
    def __getitem__(self, key: int) -> T: ...
    @overload
    def __getitem__(self, key: slice) -> Log[T]: ...
    def __getitem__(self, key: int | slice) -> T | Log[T]:
        if isinstance(key, slice):
            return self._slice(key)
        index = operator.index(key)
        if self._picks is not None or index < 0:
            if not -len(self) <= index < len(self):
                raise IndexError("log index out of range")
            index = self._indexes()[index]
        for record in self._read(self._pieces(range(index, index + 1)), None):
            return record
        raise IndexError("log index out of range")

    def __iter__(self) -> Iterator[T]:
        return self._read(self._pieces(self._picks), self._on_error)

    def __reversed__(self) -> Iterator[T]:
        return iter(self[::-1])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        from ..arrow._reading import log_stream

        return log_stream(self).__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        places = [
            f"{span.source.name or 'a buffer'}{f' from byte {span.start}' if span.start else ''}"
            for span in self._spans
        ]
        where = ", ".join(places) if 0 < len(places) < 4 else f"{len(places)} files"
        return f"<Log of {self._format.plan.type.name}: {where}>"

    def _with(self, **changes: object) -> Log[T]:
        log = object.__new__(type(self))
        vars(log).update(vars(self), **changes)
        return log

    def _indexes(self) -> range:
        return range(len(self)) if self._picks is None else self._picks

    def _slice(self, key: slice) -> Log[T]:
        if self._picks is not None or key.step not in (None, 1):
            return self._with(_picks=self._indexes()[key])
        # Bounds that count from the start need no more of the index than they reach.
        first, last = key.start or 0, key.stop
        if first < 0 or (last or 0) < 0:
            first, stop, _ = key.indices(len(self))
            last = None if last is None else stop
        return self._with(_spans=list(self._between(first, last)))

    def _between(self, first: int, last: int | None) -> Iterator[Span]:
        """The spans of the records between two indexes."""
        for span in self._spans:
            if last is not None and last <= first:
                return
            if (part := span.slice(self._format, first, last)) is not None:
                yield part
            if span is self._spans[-1] or (part is not None and part.end < span.end):
                return
            count = span.count(self._format)
            first, last = max(first - count, 0), None if last is None else last - count

    def _pieces(self, picks: range | None) -> Iterator[Run | Gap]:
        if picks is None:
            return (piece for span in self._spans for piece in span.pieces(self._format))
        return (piece for index in picks if (piece := self._piece_at(index)))

    def _piece_at(self, index: int) -> Run | Gap | None:
        for span in self._spans:
            if piece := span.piece_at(self._format, index):
                return piece
            if (index := index - span.count(self._format)) < 0:
                break  # The record was there when it was indexed.
        return None

    def _read(self, pieces: Iterable[Run | Gap], on_error: OnError) -> Iterator[T]:
        from .records import runs_among

        read: Any = _engine.active.fast_call(view if self._gives_views else decode)
        keywords = self._format.keywords
        if self._strict and not self._gives_views:
            keywords = {**keywords, "strict": True}

        def read_run(run: Run) -> Iterator[T]:
            if not self._gives_views:
                return run.read_each(read, self._cls, keywords, on_error)
            # A view edits the caller's buffer in place, but must not keep a file's block alive.
            largest_copy = 0 if run.is_borrowed else sys.maxsize
            return run.read_each(read, self._cls, keywords, on_error, largest_copy)

        return itertools.chain.from_iterable(map(read_run, runs_among(pieces, on_error)))
