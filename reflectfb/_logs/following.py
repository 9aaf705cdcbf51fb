"""Reads a file as it grows, across rotations and truncations."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .records import Format, Gap, Run
from .sources import HeldFile
from .splitting import split

_REMEMBERED_SIZE = 256


def followed(
    file: HeldFile, format: Format, position: int, number: int, poll: float
) -> Iterator[Run | Gap]:
    """The file's records from `position` on, without end."""
    # The last bytes that were read show a truncation, even if the file has grown again since.
    seen_at = max(position - _REMEMBERED_SIZE, 0)
    seen = file.read(seen_at, position - seen_at).tobytes()
    while True:
        # The old file is read to its end only after the writer has left it.
        successor, file = file.successor(), file.as_it_is_now()
        if file.size < position or file.read(seen_at, len(seen)) != seen:
            position, number, seen_at, seen = 0, 0, 0, b""
        for piece in split(file, format, position, number=number):
            if isinstance(piece, Run):
                seen_at = max(piece.end - _REMEMBERED_SIZE, piece.start)
                seen = piece.data[seen_at - piece.start : piece.bounds[-1]].tobytes()
            elif piece.error.code == "source_changed" or (piece.end >= file.size and not successor):
                # A gap at the end may be a record that is still being written.
                break
            yield piece
            position, number = piece.end, number + piece.records
        if successor:
            file, position, number, seen_at, seen = successor, 0, 0, 0, b""
        else:
            while not (file.has_changed() or file.successor()):
                time.sleep(poll)
