"""A byte map as one self-contained web page."""

from __future__ import annotations

import html
import string
from collections.abc import Iterator
from importlib import resources

from ..byte_map import ByteMap
from ..wording import printable
from .content import page_content
from .sample import Sample

__all__ = ["Sample", "render_page"]

_SCRIPTS = ("common", "rows", "address", "paths", "search", "bytes", "treemap", "sizes", "main")


def render_page(title: str, byte_map: ByteMap, sample: Sample, *, is_guess: bool) -> Iterator[str]:
    """The page in pieces, so that all of its text is never in memory at once."""
    before, after = map(string.Template, _read("page.html").split("$content"))
    yield before.substitute(title=html.escape(printable(title)), style=_read("page.css"))
    for piece in page_content(byte_map, sample, is_guess):
        # JSON has "<" only in strings, and without it no text can end the script element.
        yield piece.replace("<", "\\u003c")
    yield after.substitute(script="\n".join(_read(f"{name}.js") for name in _SCRIPTS))


def _read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
