"""Checks that the buffers are FlatBuffers, takes the steps of a guess, and tries the result."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import _layout as layout
from .._codec.decoding import report_on
from .._codec.roots import Buffer, contiguous, find_root
from .._errors import Advice, DecodeError
from .._layout.wire import OFFSET_SIZE
from .._runtime.options import Limits
from .._runtime.place import Place, prefix_size_of
from .._runtime.plans import table_plan
from .._type_tables import TypeTable, layout_of_table
from .buffers import Buffers
from .discovery import discover
from .findings import Objects
from .inline_types import assign_types
from .pruning import prune
from .type_tables import type_table_of

_ANY_TABLE = layout.Table("Root", tuple)


class Guess(NamedTuple):
    type_table: TypeTable
    root: Objects
    buffers: Buffers
    trailing: int
    """How many bytes of the buffers lie after all that the guess reads."""


def guess(sources: Sequence[Buffer], size_prefixed: bool, limits: Limits) -> Guess:
    if not sources:
        raise TypeError("expected at least one buffer")
    views = [memoryview(contiguous(buffer)).cast("B") for buffer in sources]
    places = []
    for number, view in enumerate(views, 1):
        with _blamed_on(number, len(views)):
            places.append(check_root(view, size_prefixed, limits))
    buffers = Buffers([place.source[: place.end] for place in places], limits)
    starts = zip(buffers.starts, places, strict=True)
    root = discover(buffers, [start + place.position for start, place in starts])
    assign_types(prune(buffers, root), root)
    type_table = type_table_of(root)
    # Only a limit can fail here: reading is charged for each use of a shared object, while
    # guessing was charged for it once.
    plan = table_plan(layout.as_root(layout_of_table(type_table)))
    trailing = sum(buffers.ends) - sum(buffers.starts)
    for number, place in enumerate(places, 1):
        with _blamed_on(number, len(views)):
            trailing -= report_on(place._replace(plan=plan)).end
    return Guess(type_table, root, buffers, trailing)


def check_root(data: memoryview, size_prefixed: bool, limits: Limits) -> Place:
    """Where the root table lies. This reads a few bytes only, whatever the buffer's size."""
    if place := _root(data, size_prefixed, limits):
        return place
    prefix = OFFSET_SIZE if size_prefixed else 0
    if _root(data, not size_prefixed, limits):
        seems = "to have no size prefix" if size_prefixed else "to be size-prefixed"
        advice = Advice("leave out {}" if size_prefixed else "use {}", "size_prefixed")
        raise DecodeError(f"this buffer seems {seems}", 0, advice=advice, code="bad_root")
    reason = "this is not a FlatBuffer, or only a part of one: its root offset leads to no table"
    raise DecodeError(reason, prefix, code="bad_root")


def _root(data: memoryview, size_prefixed: bool, limits: Limits) -> Place | None:
    try:
        place = find_root(table_plan(_ANY_TABLE), data, size_prefixed, limits=limits)
    except DecodeError:
        return None
    buffers = Buffers([data[: place.end]], limits)
    return place if buffers.root(prefix_size_of(place)) else None


@contextlib.contextmanager
def _blamed_on(number: int, count: int) -> Iterator[None]:
    try:
        yield
    except DecodeError as error:
        if count > 1:
            error._prefixed(f"buffer {number} of {count}: ")
        raise
