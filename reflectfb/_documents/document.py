"""The public class. The code behind it loads when the first document is opened."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

from .._codec.roots import DECLARED, Buffer, Identifier, contiguous
from .._codec.targets import write_pieces
from .._files import replacing
from .._runtime.options import DEFAULT_LIMITS, Limits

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
        source: A path, or any buffer. It must not change while the document is in use.
        on_move: Called with the document and a `Move` when a save changes the data's size, to
            correct the positions that are stored in scalars, the header or the tail. TFLite,
            ExecuTorch and zip tails need none. Any other file with a header or a tail does.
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
        size_prefixed: bool = False,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        from .editor import Editor

        self._editor = Editor(
            cls,
            source,
            size_prefixed=size_prefixed,
            identifier=identifier,
            limits=limits,
            errors=errors,
            has_on_move=on_move is not None,
        )
        self._on_move = on_move
        self.root: T = self._editor.opened.root
        self._header = self._editor.opened.header
        self._tail: Any = self._editor.opened.tail

    def __repr__(self) -> str:
        return f"<Document of {type(self.root).__name__}>"

    @property
    def header(self) -> bytes:
        """The bytes between the identifier and the data. Most files have none."""
        return self._header

    @header.setter
    def header(self, value: Buffer) -> None:
        self._header = memoryview(value).tobytes()  # type: ignore[arg-type,unused-ignore]

    @property
    def tail(self) -> bytes | memoryview:
        """The bytes after the data. A tail of 1 MiB or more is a read-only view of the source."""
        tail: memoryview = self._tail
        return tail if len(tail) >= _LARGE else bytes(tail)

    @tail.setter
    def tail(self, value: Buffer) -> None:
        self._tail = memoryview(contiguous(value)).cast("B").toreadonly()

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

    def _pieces(self, target: object) -> list[Any]:
        from .editor import Parts

        if self._editor.file:
            self._editor.file.check(target)

        def tell(old_end: int, new_end: int) -> None:
            if self._on_move:
                self._on_move(self, Move(old_end, new_end, new_end - old_end))

        image = self._editor.save(
            lambda: Parts(self.root, self._header, self._tail), tell if self._on_move else None
        )
        return list(image.chunks())
