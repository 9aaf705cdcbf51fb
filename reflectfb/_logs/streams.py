"""`iter_decode` and `aiter_decode`, which take no more from their input than they give out."""

from __future__ import annotations

import functools
import io
import itertools
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from .. import _engine
from .._codec import decode
from .._errors import DecodeError
from .._layout.wire import LARGEST_OFFSET, OFFSET_SIZE
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from .._runtime.record_fronts import claimed_size
from .records import Format, OnError, Run, cut_short, locate, report

if TYPE_CHECKING:
    from asyncio import StreamReader
else:
    StreamReader = Any

T = TypeVar("T")
_LARGEST_READ = 1 << 20


class Readable(Protocol):
    """A binary file, or anything else with its `read`."""

    def read(self, size: int, /) -> bytes: ...


def iter_decode(
    cls: type[T],
    file: Readable,
    *,
    strict: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
    on_error: Callable[[DecodeError], object] | None = None,
) -> Iterator[T]:
    """Decode the size-prefixed buffers in a binary file or a pipe, holding one at a time.

    The file is left at the end of the record that it yields. In a regular file or a `BytesIO` it
    looks ahead for damage, as `Log` does. The options are those of `decode`.

    Args:
        on_error: Gets each `DecodeError` instead of its being raised, and reading goes on. On a
            pipe it ends after a prefix that cannot be true.

    Raises:
        DecodeError: A record is damaged or cut short. `offset` counts from where reading began.
    """
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(
            f"expected a file that is open in binary mode, got {type(file).__name__}; "
            "for a path or a buffer, use fb.Log"
        )
    format = Format(cls, identifier=identifier, limits=limits, errors=errors)
    decoder: _Decoder[T] = _Decoder(format, strict, on_error)
    if _is_regular(file):
        return itertools.chain.from_iterable(_looking_ahead(file, decoder))
    return decoder.decode(_records(file, format.prefix_size))


class _Decoder(Generic[T]):
    """Decodes the records of one stream, and keeps count of where they lie."""

    def __init__(self, format: Format, strict: bool, on_error: OnError) -> None:
        self.format = format
        self.number = self.position = 0
        self.on_error = on_error
        self._strict = strict
        self._read = _engine.active.fast_call(decode)

    def decode_run(self, run: Run, fetch: Callable[[int], Any]) -> Iterator[T]:
        """`fetch` takes the size of each record in turn, and gives its bytes."""
        self.number, self.position = run.number + run.records, run.end
        keywords = self.format.keywords | {"strict": self._strict}
        return run.read_each(self._read, self.format.cls, keywords, self.on_error, fetch=fetch)

    def decode(self, records: Iterable[Any]) -> Iterator[T]:
        """An error from `records` itself means that no further record can be found."""
        read, cls, strict, keywords = (
            self._read,
            self.format.cls,
            self._strict,
            self.format.keywords,
        )
        identifier, limits, errors = keywords["identifier"], keywords["limits"], keywords["errors"]
        number, position, remaining = self.number, self.position, iter(records)
        while True:
            record = None
            try:
                for record in remaining:
                    yield read(
                        cls,
                        record,
                        identifier=identifier,
                        limits=limits,
                        errors=errors,
                        size_prefixed=True,
                        strict=strict,
                    )
                    number, position, record = number + 1, position + len(record), None
            except DecodeError as error:
                report(locate(error, number, position), self.on_error)
            if record is None:
                self.number, self.position = number, position
                return
            number, position = number + 1, position + len(record)


def _is_regular(file: Any) -> bool:
    """A `GzipFile` can seek too, but to go back it starts all over."""
    raw = getattr(file, "raw", file)
    if isinstance(raw, io.FileIO):
        return stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
    return isinstance(raw, io.BytesIO)


def _looking_ahead(file: Any, decoder: _Decoder[T]) -> Iterator[Iterator[T]]:
    """The records of each run. They are read from the file again, which moves its position."""
    from .sources import OpenFile
    from .splitting import split

    origin, format = file.tell(), decoder.format
    again = functools.partial(_read_again, file, format.prefix_size)
    read_sized = functools.partial(
        _engine.loops("logs").read_sized, file.read, format.prefix_size, again
    )
    # The file may grow meanwhile, and the caller may move within it. Both need a new look.
    while (
        source := OpenFile(file, origin := min(origin, file.tell()))
    ).size > file.tell() - origin:
        decoder.position = file.tell() - origin
        for piece in split(source, format, decoder.position, number=decoder.number):
            if isinstance(piece, Run):
                yield decoder.decode_run(piece, read_sized)
            elif piece.end < source.size or OpenFile(file, origin).size <= source.size:
                file.seek(origin + piece.end)
                decoder.number, decoder.position = decoder.number + 1, piece.end
                report(piece.error, decoder.on_error)
            if file.tell() != origin + piece.end:
                break


def _read_again(file: Any, prefix_size: int, taken: bytes) -> Any:
    """The next record, if the file was moved or changed. None at its end."""
    file.seek(-len(taken), os.SEEK_CUR)
    return next(_records(file, prefix_size), None)


def _records(file: Readable, prefix_size: int) -> Iterator[Any]:
    """Each record with its prefix. The file is left at the end of the last one yielded."""
    complete = functools.partial(_completed, file, prefix_size)
    read_record = _engine.loops("logs").read_record
    return iter(functools.partial(read_record, file.read, prefix_size, complete), None)


def _completed(file: Readable, prefix_size: int, start: object) -> bytearray | None:
    """The whole of a record of which `start` has been read. None at the end of the stream."""
    record = bytearray(_binary(start))
    while record and len(record) < (size := _record_size(record, prefix_size)):
        # Small pieces make memory follow the bytes that arrive, and not what a prefix claims.
        if not (piece := _binary(file.read(min(size - len(record), _LARGEST_READ)))):
            raise cut_short(len(record), size, prefix_size)
        record += piece
    return record or None


def _record_size(start: bytearray, prefix_size: int) -> int:
    size = claimed_size(start, prefix_size)
    if prefix_size == OFFSET_SIZE and (stated := size - prefix_size) > LARGEST_OFFSET:
        reason = f"the size prefix says {stated} bytes, more than a buffer can have"
        raise DecodeError(reason, 0, code="too_large")
    return size


def _binary(piece: object) -> bytes | bytearray:
    if not isinstance(piece, bytes | bytearray):
        raise TypeError("iter_decode needs a blocking file that is open in binary mode")
    return piece


def aiter_decode(
    cls: type[T],
    reader: StreamReader,
    *,
    max_size: int = 16 * 2**20,
    on_error: Callable[[DecodeError], object] | None = None,
    strict: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> AsyncIterator[T]:
    """Decode the size-prefixed buffers that arrive on an `asyncio.StreamReader`.

    A wait for the next record can be cancelled, as by a timeout, and begun again with nothing lost.

    Args:
        max_size: The most bytes that a prefix may announce, which bounds what a peer can make
            this process hold. A larger record ends the reading.

    The other options are those of `iter_decode`.

    Raises:
        DecodeError: A record is damaged, too large or cut short.
    """
    format = Format(cls, identifier=identifier, limits=limits, errors=errors)
    return _Receiver(reader, max_size, _Decoder(format, strict, on_error))


class _Receiver(AsyncIterator[T]):
    """This is no generator, because cancelling a wait would end that for good."""

    def __init__(self, reader: StreamReader, max_size: int, decoder: _Decoder[T]) -> None:
        self._reader = reader
        self._max_size = max_size
        self._decoder = decoder
        self._record = bytearray()
        """As much of the next record as has arrived."""
        self._has_ended = False

    async def __anext__(self) -> T:
        decoder = self._decoder
        while not self._has_ended:
            try:
                await self._receive()
            except DecodeError as error:
                self._has_ended = True
                report(locate(error, decoder.number, decoder.position), decoder.on_error)
            if not self._has_ended:
                record, self._record = self._record, bytearray()
                # As in `iter_decode`, an error that is raised ends the iteration.
                self._has_ended = True
                values = list(decoder.decode([record]))
                self._has_ended = False
                if values:
                    return values[0]
        raise StopAsyncIteration

    async def _receive(self) -> None:
        record, prefix_size = self._record, self._decoder.format.prefix_size
        while len(record) < (size := _record_size(record, prefix_size)):
            if (stated := size - prefix_size) > self._max_size:
                reason = f"the size prefix says {stated} bytes, more than max_size={self._max_size}"
                raise DecodeError(reason, 0, code="too_large")
            if piece := await self._reader.read(size - len(record)):
                record += piece
            elif record:
                raise cut_short(len(record), size, prefix_size)
            else:
                self._has_ended = True
                return
