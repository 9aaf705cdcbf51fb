"""A file's handle around the lossless writer, which loads only when it is needed."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NamedTuple, TypeVar

from .. import _engine
from .._codec.roots import DECLARED, Buffer, Identifier, contiguous, find_root, root_plan
from .._codec.sources import decode_with_origins
from .._codec.targets import write_pieces
from .._errors import EncodeError
from .._files import replacing
from .._runtime.options import DEFAULT_LIMITS, Limits, WriteOptions
from .._runtime.origins import DROPPED, stored_origin
from .converted_values import hides_tables
from .source_file import SourceFile

if TYPE_CHECKING:
    from .file_positions import Format
    from .laying_out import Built, Frame
    from .rewriting import Writer

T = TypeVar("T")

_LARGE = 2**20
_SMALLEST_BORROWED = 4096
"""Byte and numpy vectors of this many bytes are left in the source, and not copied."""


class Move(NamedTuple):
    """How an edit changes the size of the data, as `on_move` is told.

    Attributes:
        old_end: Where the data ended, and the tail started.
        new_end: Where the data ends now, and the tail starts.
        shift: The distance that the tail moves. It keeps the tail's alignment.
    """

    old_end: int
    new_end: int
    shift: int


class Document(Generic[T]):
    """A FlatBuffer to change and save, which keeps all that was not edited.

    That includes fields and union members that `cls` lacks, the header and the tail, shared
    vectors, alignment, stored defaults and the bits of floats.

    Args:
        cls: The class of the root table.
        source: A path, or any buffer. It must not change while the document is in use.
        on_move: Called with the document and a `Move` when a save changes the data's size, to
            correct the positions that are stored in scalars, the header or the tail. TFLite,
            ExecuTorch and zip tails need none. Any other file with a header or a tail does.
        keep_removed: Let the bytes of a removed value stay if an unknown field may lead to them.
        size_prefixed: The buffer starts with its size.
        identifier: Four bytes to expect in place of the class's own; None checks none.
        errors: How to treat strings that are not UTF-8, as in `bytes.decode`.

    Attributes:
        root: The decoded value, to change or replace. Byte and numpy vectors of 4 KiB or more are
            read-only views of the source, so assign a new value to change one.

    Raises:
        DecodeError: The buffer is damaged or past a limit, or a validator refuses a value.
    """

    def __init__(
        self,
        cls: type[T],
        source: str | os.PathLike[str] | Buffer,
        *,
        on_move: Callable[[Document[T], Move], object] | None = None,
        keep_removed: bool = False,
        size_prefixed: bool = False,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        self._file = SourceFile(source) if isinstance(source, str | os.PathLike) else None
        content = self._file.content if self._file else contiguous(source)  # type: ignore[arg-type,unused-ignore]
        place = find_root(
            root_plan(cls),
            content if type(content) is bytes else memoryview(content).toreadonly(),
            size_prefixed=size_prefixed,
            identifier=identifier,
            limits=limits,
            errors=errors,
        )
        options = place.options._replace(smallest_borrowed=_SMALLEST_BORROWED)
        self._place = place = place._replace(options=options)
        self.root: T = decode_with_origins(place)
        self._source = stored_origin(self.root)[0]
        self._options = WriteOptions(
            limits.max_depth, errors=errors, max_expansion=limits.max_expansion
        )
        self._on_move, self._keep_removed = on_move, keep_removed
        self._assigned: dict[str, Any] = {}
        """The header and the tail, once the user has given others."""
        self._cached_writer: Writer | None = None
        self._believed_end: int | None = None
        """Where the data ends according to the positions that `on_move` has stored so far."""
        self._left_to_user: frozenset[Format] = frozenset()
        if hides_tables(place.plan):
            self._writer.original.note_converted(self.root)

    def __repr__(self) -> str:
        return f"<Document of {type(self.root).__name__}>"

    @property
    def header(self) -> bytes:
        """The bytes between the identifier and the data. Most files have none."""
        return self._frame().header

    @header.setter
    def header(self, value: Buffer) -> None:
        self._assigned["header"] = memoryview(value).tobytes()  # type: ignore[arg-type,unused-ignore]

    @property
    def tail(self) -> bytes | memoryview:
        """The bytes after the data. A tail of 1 MiB or more is a read-only view of the source."""
        tail = memoryview(self._frame().tail)
        return tail if len(tail) >= _LARGE else bytes(tail)

    @tail.setter
    def tail(self, value: Buffer) -> None:
        self._assigned["tail"] = memoryview(contiguous(value)).cast("B").toreadonly()

    def save(self, target: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the document to a binary file, or to a path, which may be the source's.

        A path is replaced in one step, so a save that fails leaves it as it was.

        Raises:
            EncodeError: A value cannot be written, or the edit cannot be saved without a loss.
        """
        pieces = self._pieces(target)
        if isinstance(target, str | os.PathLike):
            with replacing(target) as file:
                write_pieces(pieces, file)
        else:
            write_pieces(pieces, target)

    def __bytes__(self) -> bytes:
        """What `save` would write."""
        pieces = self._pieces(None)
        size = sum(map(len, pieces))
        if size < _LARGE:
            return b"".join(pieces)
        # Unlike `join`, this lets other threads run. The result is not copied again.
        result = io.BytesIO(bytes(size))
        with result.getbuffer() as memory:
            write_pieces(pieces, memory)
        return result.getvalue()

    @property
    def _writer(self) -> Writer:
        if self._cached_writer is None:
            from .originals import Original
            from .rewriting import Writer

            has_on_move = self._on_move is not None
            self._cached_writer = Writer(
                Original(self._source, expects_tail=has_on_move),
                self._options,
                keep_removed=self._keep_removed,
                is_document=True,
                moves_freely=has_on_move,
            )
        return self._cached_writer

    def _frame(self) -> Frame:
        frame = self._writer.stored_frame()
        if stored_origin(self.root) is DROPPED:
            frame = frame._replace(header=b"", tail=b"")
        return frame._replace(**self._assigned)

    def _pieces(self, target: object) -> list[Any]:
        if self._file:
            self._file.check(target)
        source, place = self._source, self._place
        is_plain = not (self._assigned or self._on_move) and len(source.data) <= place.end
        if is_plain and stored_origin(self.root) == (source, place.position, 0):
            may_grow = not source.surrounded
            if patched := _engine.active.patch(place, self.root, source, self._options, may_grow):
                return [patched]
        built = self._writer.write(self.root, self._frame())
        if self._on_move:
            built = self._after_on_move(self._on_move, built)
        return list(self._writer.corrected(built, self._frame(), self._left_to_user).chunks())

    def _after_on_move(
        self, on_move: Callable[[Document[T], Move], object], before: Built
    ) -> Built:
        writer = self._writer
        old_end = self._believed_end or writer.original.bounds.tail_start
        if before.end == old_end:
            return before
        found = writer.formats(before, self._frame())
        values = {known: positions.values(before.image) for known, positions in found.items()}
        on_move(self, Move(old_end, before.end, before.end - old_end))
        self._believed_end = before.end
        after = writer.write(self.root, self._frame())
        if after.end != before.end:
            raise EncodeError(
                f"on_move changed the data's size by {after.end - before.end} bytes; it may change "
                "the tail, the header at the same length, and only scalars that are stored already",
                code="would_lose_data",
            )
        # To correct what the user's function has corrected would move it twice.
        for known, positions in writer.formats(after, self._frame()).items():
            if positions.values(after.image) != values.get(known):
                self._left_to_user |= {known}
        return after
