"""`view`, `has`, `find` and `materialize`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

from .. import _engine
from .._codec.roots import DECLARED, Buffer, Identifier, contiguous, find_root, root_plan
from .._declare import Union, layout_of
from .._engine.protocol import Engine
from .._errors import EncodeError
from .._layout import scalar_of
from .._runtime import keys
from .._runtime.options import DEFAULT_LIMITS, Limits
from .editing import blamed_on, is_stored
from .records import RecordMethods, View
from .vectors import VectorMethods

_T = TypeVar("_T")


def view(
    cls: type[_T],
    buffer: Buffer,
    *,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> _T:
    """Open a FlatBuffer without reading or copying it.

    The result has the attributes of `cls`, and type checkers take it for one. Each access reads
    the buffer and may raise `DecodeError`. Over a writable buffer, assignments change it.
    The options are those of `decode`.
    """
    source = contiguous(buffer)
    if source is not buffer and source:
        raise ValueError("a view needs a contiguous buffer")
    root = find_root(
        root_plan(cls),
        source,
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors=errors,
    )
    result: _T = _with_views(_engine.active).view(root)
    return result


def has(view: object, name: str) -> bool:
    """Whether the buffer stores a field. One that it does not reads as its default."""
    if not isinstance(view, RecordMethods):
        raise TypeError(f"expected a view of a table or a struct, got {type(view).__name__}")
    record: Any = view
    slot = record._fb_slot(name)
    with blamed_on(view, name):
        return is_stored(view, slot)


def find(vector: Sequence[_T] | None, key: object) -> _T | None:
    """The element with this key, or None, by binary search as in C++'s `LookupByKey`.

    `vector` is a view, or a decoded list, of keyed tables or structs in the order of their keys.
    """
    if not vector:
        return None
    errors = "surrogateescape"
    if isinstance(vector, VectorMethods):
        element = vector._fb_span()[0]._fb_plan.element.type
    else:
        first: Any = vector[0]
        element = first._fb_plan.type if hasattr(first, "_fb_plan") else layout_of(type(first))
    field = keys.key_field(element)
    if field is None:
        raise TypeError(f"{element} has no key to search by; declare one with fb.field(key=True)")
    scalar = scalar_of(field.type) if field.type.inline else None
    if scalar and isinstance(key, int | float) and not (scalar.holds(key) or key != key):
        return None
    try:
        wanted = keys.key_rank(field, key, errors)
    except UnicodeEncodeError:
        return None
    except EncodeError as error:
        raise TypeError(f"for the key {field.attr}, {error.reason}") from None
    low, high = 0, len(vector)
    while low < high:
        middle = (low + high) // 2
        candidate = vector[middle]
        rank = keys.element_rank(element, candidate, errors)
        if rank == wanted:
            return candidate
        low, high = (low, middle) if wanted < rank else (middle + 1, high)
    return None


def materialize(view: _T) -> _T:
    """Decode a view, or a list of views, into objects that own their data. Others pass through."""
    result: Any = view
    if isinstance(view, View):
        result = view._fb_materialize()
    elif isinstance(view, Union) and isinstance(view.value, View):
        result = type(view)(view.value._fb_materialize(), view.tag)
    elif type(view) in (list, tuple):
        result = type(result)(map(materialize, result))
    decoded: _T = result
    return decoded


@functools.cache
def _with_views(engine: Engine) -> Engine:
    body = {"__slots__": (), "__module__": "reflectfb"}
    engine.set_view_classes(
        type("RecordView", (RecordMethods, engine.RecordCursor), dict(body)),
        type("VectorView", (VectorMethods, engine.VectorCursor), dict(body)),
    )
    return engine
