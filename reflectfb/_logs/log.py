"""`Log`."""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from .._codec.roots import Buffer, contiguous, root_plan
from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, settings
from .._views import view
from .records import decode_records, report

if TYPE_CHECKING:
    from .spans import Span

T = TypeVar("T")


# This is no `Sequence` subclass, as Polars would then read objects and not the Arrow stream.
class Log(Generic[T]):
    """The size-prefixed records of a file or a buffer, as a sequence of objects.

    Opening reads nothing, and iterating holds one record at a time. `len` and indexes build an
    index of one byte for each record. A slice is another log. If the last record is cut short, it
    counts as a record, and reading it fails.

    A log is also an Arrow stream, which DuckDB, Polars and pyarrow read as it is.

    Args:
        source: A path, whose file is mapped, or a buffer.
        on_error: Called with the `DecodeError` of each damaged record that iteration or
            `reflectfb.arrow` meets. That record is then left out. An index always raises.

    The other options are those of `decode`. `strict` applies to objects, not to views or columns.
    """

    def __init__(
        self,
        cls: type[T],
        source: str | os.PathLike[str] | Buffer,
        *,
        on_error: Callable[[DecodeError], object] | None = None,
        strict: bool = False,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        from .._files import mapped
        from .spans import Span

        prefix_size, path = root_plan(cls).prefix_size, None
        # A bad option is refused now, and not at the first record.
        settings(identifier, limits, errors)
        if isinstance(source, str | os.PathLike):
            data: Any = mapped(source)
            path = None if isinstance(data, bytes) else os.path.abspath(source)
        else:
            data = contiguous(source)
        self._cls = cls
        self._span = Span(memoryview(data).cast("B"), prefix_size, path)
        self._picks: range | None = None
        """For a slice with a step, which of the span's records it has."""
        self._on_error = on_error
        self._strict = strict
        self._options: dict[str, Any] = {
            "identifier": identifier,
            "limits": limits,
            "errors": errors,
        }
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
        if self._picks is None:
            return [self._with(_span=span) for span in self._span.split(count)]
        ends = [len(self) * part // count for part in range(count + 1)]
        return [self[start:end] for start, end in itertools.pairwise(ends)]

    def __len__(self) -> int:
        return self._span.count() if self._picks is None else len(self._picks)

    def __bool__(self) -> bool:
        return bool(self._span.size if self._picks is None else self._picks)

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
        for record in self._read(self._one(index), None):
            return record
        raise IndexError("log index out of range")

    def __iter__(self) -> Iterator[T]:
        return itertools.chain.from_iterable(
            self._read(span, self._on_error) for span in self._spans()
        )

    def __reversed__(self) -> Iterator[T]:
        return iter(self[::-1])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        from ..arrow._reading import batch_reader

        return batch_reader(self._cls, self).__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        span, name = self._span, root_plan(self._cls).type.name
        where = f"bytes {span.origin} to {span.origin + span.size} of {span.path or 'a buffer'}"
        return f"<Log of {name}: {where}>"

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
            first, last, _ = key.indices(len(self))
        start = self._span.position(first)
        end = self._span.size if last is None else self._span.position(last)
        return self._with(_span=self._span.part(start, end, first))

    def _one(self, index: int) -> Span:
        """The span of one record, which is empty if there is no such record."""
        span = self._span
        start = span.position(index)
        bounds = span.scan(start, 1)
        return span.part(start, bounds[1] if len(bounds) > 1 else span.size, index)

    def _spans(self) -> Iterator[Span]:
        return iter([self._span]) if self._picks is None else map(self._one, self._picks)

    def _read(self, span: Span, on_error: Callable[[DecodeError], object] | None) -> Iterator[T]:
        if self._gives_views:
            return self._views(span, on_error)
        options = {"strict": self._strict, **self._options}
        return decode_records(self._cls, span.records(), options, on_error, span.first, span.origin)

    def _views(self, span: Span, on_error: Callable[[DecodeError], object] | None) -> Iterator[T]:
        for record, number, position in numbered_records(span, on_error):
            try:
                opened = view(self._cls, record, size_prefixed=True, **self._options)
            except DecodeError as error:
                report(error, number, position, on_error)
            else:
                yield opened


def numbered_records(
    span: Span, on_error: Callable[[DecodeError], object] | None
) -> Iterator[tuple[memoryview, int, int]]:
    """The bytes, the number and the position of each whole record."""
    number, position = span.first, span.origin
    try:
        for record in span.records():
            yield record, number, position
            number += 1
            position += len(record)
    except DecodeError as error:
        report(error, number, position, on_error)
