"""A file's handle around the lossless writer, which loads only when it is needed."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Callable, MutableMapping
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NoReturn, TypeVar

from .. import _engine
from .._codec.position_fields import format_of, involves_positions, refuse_lost_positions
from .._codec.roots import Buffer, contiguous, find_root, root_plan
from .._codec.sources import decode_with_origins
from .._codec.targets import write_pieces
from .._errors import EncodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, WriteOptions
from .._runtime.origins import DROPPED, stored_origin
from .._tuples import NamedTuple
from .converted_values import hides_tables

if TYPE_CHECKING:
    from .laying_out import Frame
    from .outside import Outside
    from .rewriting import Writer
    from .saving import Revision
    from .source_file import SourceFile

T = TypeVar("T")

_LARGE = 2**20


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
        source: A path, or any buffer.
        copy: If false, a file is mapped, a buffer is used where it lies, and byte and numpy vectors
            are read-only views of it. It must then not change while the document is in use.
        on_move: Called with the document and a `Move` when a save changes the data's size, to
            correct the positions that are stored in scalars, the header or the tail. A file with
            a header or a tail needs it, unless those are TFLite's, ExecuTorch's or a zip archive.
        keep_removed: Let the bytes of a removed value stay if an unknown field may lead to them.
        size_prefixed: The buffer starts with its size.
        identifier: Four bytes to expect in place of the class's own; None checks none.
        errors: How to treat strings that are not UTF-8, as in `bytes.decode`.

    Raises:
        DecodeError: The buffer is damaged or past a limit, or a validator refuses a value.
    """

    def __init__(
        self,
        cls: type[T],
        source: str | os.PathLike[str] | Buffer,
        *,
        copy: bool = True,
        on_move: Callable[[Document[T], Move], object] | None = None,
        keep_removed: bool = False,
        size_prefixed: bool = False,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        self._file: SourceFile | None = None
        if isinstance(source, str | os.PathLike):
            from . import source_file

            self._file = source_file.SourceFile(source, copy=copy)
        content = self._file.content if self._file else contiguous(source)  # type: ignore[arg-type,unused-ignore]
        if copy and type(content) is not bytes:
            content = memoryview(content).tobytes()
        place = find_root(
            root_plan(cls),
            content if type(content) is bytes else memoryview(content).toreadonly(),
            size_prefixed,
            identifier,
            limits,
            errors,
        )
        if not copy:
            place = place._replace(options=place.options._replace(smallest_borrowed=0))
        self._place, self._copy = place, copy
        self._roots: list[T] = [decode_with_origins(place)]
        """`outside` shares this. To hold the document would be a cycle, and keep it in memory."""
        self._source = stored_origin(self.root)[0]
        self._options = WriteOptions(
            limits.max_depth, errors=errors, max_expansion=limits.max_expansion
        )
        self._on_move, self._keep_removed = on_move, keep_removed
        self._assigned: dict[str, Any] = {}
        """The header and the tail, once the user has given others."""
        self._believed_end: int | None = None
        """Where the data ends according to the positions that `on_move` has stored so far."""
        self._left_to_user: set[str] = set()
        """The built-in corrections that `on_move` has made itself."""
        if hides_tables(place.plan):
            self._writer.original.note_converted(self.root)

    def __repr__(self) -> str:
        return f"<Document of {type(self.root).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Document cannot be copied or pickled; for a second one, open bytes(document) or "
            "the file again, or else copy or pickle document.root"
        )

    @property
    def root(self) -> T:
        """The decoded value, to change or replace."""
        return self._roots[0]

    @root.setter
    def root(self, value: T) -> None:
        self._roots[0] = value

    @property
    def header(self) -> bytes:
        """The bytes between the identifier and the data. Most files have none."""
        return self._frame().header

    @header.setter
    def header(self, value: Buffer) -> None:
        self._assigned["header"] = memoryview(value).tobytes()  # type: ignore[arg-type,unused-ignore]

    @property
    def tail(self) -> bytes | memoryview:
        """The bytes after the data. With `copy=False`, a read-only view of them."""
        tail = memoryview(self._frame().tail)
        return bytes(tail) if self._copy else tail

    @tail.setter
    def tail(self, value: Buffer) -> None:
        self._check_mapping()
        self._assigned["tail"] = memoryview(contiguous(value)).cast("B").toreadonly()
        self._outside._replace_tail(self._assigned["tail"])

    @property
    def outside(self) -> MutableMapping[Any, Any]:
        """From a table, by identity, to the bytes outside the FlatBuffer that it addresses.

        The tables are TFLite's `Buffer` and `Operator`, and ExecuTorch's `DataSegment`. Reading
        gives a read-only memoryview. Assign any buffer to replace a table's bytes, or to move them
        outside. A save lays them out and stores their positions.
        """
        self._check_mapping()
        return self._outside

    def save(self, target: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the document to a binary file, or to a path, which may be the source's.

        A path is replaced in one step, so a save that fails leaves it as it was.

        Raises:
            EncodeError: A value cannot be written, or the edit cannot be saved without a loss.
            Error: The target is the source, and another program has changed it since.
        """
        pieces, source = self._pieces(target), self._file
        if isinstance(target, str | os.PathLike):
            from .._files import replacing

            with source.replacing(target) if source else replacing(target) as file:
                write_pieces(pieces, file)
        else:
            write_pieces(pieces, target)
            if source:
                source.note_written(target)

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

    @functools.cached_property
    def _writer(self) -> Writer:
        from .originals import Original
        from .rewriting import Writer

        has_on_move = self._on_move is not None
        return Writer(
            Original(self._source, expects_tail=has_on_move),
            self._options,
            keep_removed=self._keep_removed,
            is_document=True,
            moves_freely=has_on_move,
        )

    @functools.cached_property
    def _outside(self) -> Outside:
        from .outside import Outside

        return Outside(self._writer.original, self._roots)

    def _check_mapping(self, target: object = None) -> None:
        if self._file:
            self._file.check_mapping(target)

    def _frame(self) -> Frame:
        self._check_mapping()
        frame = self._writer.stored_frame()
        if stored_origin(self.root) is DROPPED:
            frame = frame._replace(header=b"", tail=b"")
        return frame._replace(**self._assigned)

    def _pieces(self, target: object) -> list[Any]:
        self._check_mapping(target)
        source, place = self._source, self._place
        refuse_lost_positions(
            root_plan(source.root),
            self.root,
            format_of(source),
            lambda other: other.is_document or source.same_as(other),
        )
        is_plain = not (self._assigned or self._on_move) and len(source.data) <= place.end
        is_plain = is_plain and stored_origin(self.root) == (source, place.position, 0)
        # A class that lacks the position fields does not show what was assigned to `outside`.
        is_plain = is_plain and not ("_outside" in vars(self) and self._outside._assigned)
        # A patch goes by place, so it would leave the unknown fields of swapped dicts behind.
        if is_plain and hides_tables(place.plan):
            is_plain = not self._writer.original.converted
        if is_plain and not involves_positions(root_plan(source.root), self.root, source):
            may_grow = not source.surrounded
            if patched := _engine.active.patch(place, self.root, source, self._options, may_grow):
                return [patched]
        try:
            revision = self._revision()
            if self._on_move and not revision.has_other_parts:
                revision = self._after_on_move(self._on_move, revision)
            return list(revision.image().chunks())
        except EncodeError as error:
            error._without_advice("allow_positions")
            raise

    def _revision(self) -> Revision:
        from .saving import Revision

        parts = self._writer, self.root, self._frame(), self._outside
        return Revision(*parts, left_to_user=self._left_to_user)

    def _after_on_move(
        self, on_move: Callable[[Document[T], Move], object], before: Revision
    ) -> Revision:
        end = before.built.end
        old_end = self._believed_end or self._writer.original.bounds.tail_start
        if end == old_end:
            return before
        numbers = before.numbers()
        on_move(self, Move(old_end, end, end - old_end))
        self._believed_end = end
        after = self._revision()
        if after.built.end != end:
            raise EncodeError(
                f"on_move changed the data's size by {after.built.end - end} bytes; it may change "
                "the tail, the header at the same length, and only scalars that are stored already",
                code="would_lose_data",
            )
        # To correct what the user's function has corrected would move it twice.
        self._left_to_user |= {key for key, new in after.numbers().items() if new != numbers[key]}
        return after
