"""Finds a zip archive at the end of a file, and the offsets that it stores."""

from __future__ import annotations

from typing import NamedTuple

from .._runtime.file_formats import ZIP_END, ZIP_END_SIZE
from .image import Image
from .spans import Span

_LONGEST_COMMENT = 0xFFFF
_LOCATOR_64, _LOCATOR_64_SIZE = b"PK\6\7", 20
_END_64, _END_64_SIZE = b"PK\6\6", 56
_ENTRY, _ENTRY_SIZE = b"PK\1\2", 46
_EXTRA_64 = 1
_STORED_ELSEWHERE = 0xFFFFFFFF


class Archive(NamedTuple):
    span: Span
    sites: list[tuple[int, int]]
    """Where each offset is stored, and its size. Empty if they count from the archive's start."""


def find(image: Image, earliest: int) -> Archive | None:
    """The last archive near the image's end, if it lies wholly after `earliest`."""
    try:
        return _find(image, earliest) if earliest < image.size else None
    except IndexError:
        # Its offsets lead out of the file, so it only looks like an archive.
        return None


def _find(image: Image, earliest: int) -> Archive | None:
    searched = max(earliest, image.size - ZIP_END_SIZE - _LONGEST_COMMENT)
    found = image.read(searched, image.size - searched).rfind(ZIP_END)
    if found < 0:
        return None
    directory_end = searched + found
    end = directory_end + ZIP_END_SIZE + image.number(directory_end + 20, 2)
    size, sites = image.number(directory_end + 12, 4), [(directory_end + 16, 4)]
    locator = directory_end - _LOCATOR_64_SIZE
    if locator >= earliest and image.read(locator, 4) == _LOCATOR_64:
        directory_end = locator - _END_64_SIZE
        if image.read(directory_end, 4) != _END_64:
            return None
        size = image.number(directory_end + 40, 8)
        sites = [site for site in sites if image.number(*site) != _STORED_ELSEWHERE]
        sites += [(locator + 8, 8), (directory_end + 48, 8)]
    position = start = directory_end - size
    origin = position - image.number(*sites[-1])
    while position < directory_end:
        if image.read(position, 4) != _ENTRY:
            return None
        name, extra, comment = (image.number(position + at, 2) for at in (28, 30, 32))
        sites.append(_file_offset(image, position, position + _ENTRY_SIZE + name))
        start = min(start, origin + image.number(*sites[-1]))
        position += _ENTRY_SIZE + name + extra + comment
    is_within = earliest <= start and end <= image.size
    return Archive((start, end), [] if origin else sites) if is_within else None


def _file_offset(image: Image, entry: int, extra: int) -> tuple[int, int]:
    """Where an entry of the directory stores the offset of its file."""
    if image.number(entry + 42, 4) != _STORED_ELSEWHERE:
        return entry + 42, 4
    while image.number(extra, 2) != _EXTRA_64:
        extra += 4 + image.number(extra + 2, 2)
    # The file's two sizes come first, if they too are stored here.
    sizes = sum(image.number(entry + at, 4) == _STORED_ELSEWHERE for at in (20, 24))
    return extra + 4 + 8 * sizes, 8
