"""Tells whether the positions that we know explain a tail, so that it is safe to move."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from .._runtime.unknown_fields import only_zeros
from . import zips
from .image import Bytes, Image
from .spans import Span, Spans


class Tail:
    """`content` follows the data at `start`, and positions lead to the `addressed` bytes."""

    def __init__(self, start: int, content: Bytes, addressed: Iterable[Span]) -> None:
        self.start, self.end = start, start + len(content)
        self.content = content if isinstance(content, memoryview) else memoryview(content)
        self.image = Image(self.end, [(start, content)])
        self.addressed = Spans(addressed)
        # An archive among the addressed bytes is somebody's weights, and must not be touched.
        self.archive = zips.find(self.image, max([start, *self.addressed.ends[-1:]]))

    @functools.cached_property
    def is_explained(self) -> bool:
        """Whether it holds nothing but addressed bytes, an archive and zeros."""
        known = [*self.addressed, *([self.archive.span] if self.archive else [])]
        gaps = Spans(known).gaps(self.start, self.end)
        return all(only_zeros(self.content, a - self.start, b - self.start) for a, b in gaps)
