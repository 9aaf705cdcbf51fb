"""A kept source as the engines read it, and the two other ways to decode a root with one."""

from __future__ import annotations

from typing import Any

from .. import _engine
from .._runtime.place import WHOLE_BUFFER, Place
from .._runtime.sources import Source, whole_source
from .roots import root_plan


def decode_with_origins(root: Place) -> Any:
    """Decode a root, and give each table its origin even if the schema describes every byte."""
    return _engine.active.decode_root(root, whole_source)


def materialized(view: Any) -> Any:
    """Decode a view. That of a root keeps what `decode` would."""
    return (getattr(view, "_fb_with_source", None) or view._fb_materialize)()


def root_place(source: Source) -> Place:
    prefix = source.data[: source.prefix_size]
    end = len(prefix) + int.from_bytes(prefix, "little") if prefix else WHOLE_BUFFER
    return Place(root_plan(source.root), source.data, source.options, 0, end, source.position)
