"""The settings of one conversion, and the record of what it could not keep."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._errors import DecodeError
from .._runtime import messages
from .._runtime.options import DEFAULT_LIMITS, Limits


class Settings(NamedTuple):
    limits: Limits = DEFAULT_LIMITS
    errors: str = "strict"
    force_defaults: bool = False
    skip_unknown: bool = False
    as_constructor: bool = False
    """An absent field is refused if it has no default in Python, or else comes from its factory."""
    for_text: bool = False
    """The data goes to our JSON writer or comes from our reader, and no user sees it."""
    root: layout.Type | None = None
    """Where the search starts for an enum that the data names, as in `"Color.Red"`."""


def check_depth(depth: int, max_depth: int) -> None:
    """Refuse data that holds a table at this depth."""
    if depth >= max_depth:
        raise DecodeError._like(messages.too_deep(0, max_depth))


_losses: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("losses", default=None)


@contextlib.contextmanager
def noting_losses() -> Iterator[list[str]]:
    """Collect a phrase for each kind of thing that conversions to plain data leave out."""
    losses: list[str] = []
    token = _losses.set(losses)
    try:
        yield losses
    finally:
        _losses.reset(token)


def note_loss(what: str) -> None:
    losses = _losses.get()
    if losses is not None and what not in losses:
        losses.append(what)
