"""The public functions that open a view, ask about one, and decode one."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from .. import _engine
from .._codec.roots import Buffer, contiguous, find_root, root_plan
from .._declare import Union
from .._engine.protocol import Engine
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from .._runtime.place import Place
from .mappings import wrapper_for
from .records import RecordMethods, View
from .vectors import VectorMethods

T = TypeVar("T")


def view(
    cls: type[T],
    buffer: Buffer,
    *,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> T:
    """Open a FlatBuffer without reading or copying it.

    The result has the attributes of `cls`, and `isinstance`, `match` and type checkers take it
    for one. Each access reads the buffer and may raise `DecodeError`. Over a writable buffer,
    assignments change it. The options are those of `decode`.
    """
    source = contiguous(buffer)
    if source is not buffer and source:
        raise ValueError("a view needs a contiguous buffer")
    root = find_root(root_plan(cls), source, size_prefixed, identifier, limits, errors)
    result: T = _with_views(_engine.active).view(root)
    return result


def view_at(table: Place) -> Any:
    return _with_views(_engine.active).view(table)


def is_view(value: object) -> bool:
    """Whether a value is a view. `isinstance` cannot tell, as it takes a view for its class."""
    return isinstance(value, View)


def has(view: object, name: str) -> bool:
    """Whether the buffer stores a field. One that it does not store reads as its default."""
    if not isinstance(view, RecordMethods):
        raise TypeError(f"expected a view of a table or a struct, got {type(view).__name__}")
    return view._fb_has(name)


def materialize(view: T) -> T:
    """Decode a view, or a list of views, into objects that own their data. Others pass through."""
    if isinstance(view, RecordMethods):
        return view._fb_with_source()  # type: ignore[no-any-return]
    if isinstance(view, View):
        return view._fb_materialize()  # type: ignore[no-any-return]
    result: Any = view
    if isinstance(view, Union) and isinstance(view.value, View):
        result = type(view)(view.value._fb_materialize(), view.tag)
    elif type(view) in (list, tuple):
        result = type(result)(map(materialize, result))
    decoded: T = result
    return decoded


@functools.cache
def _with_views(engine: Engine) -> Engine:
    """`engine`, after it has been given the classes to make its views of."""
    body = {"__slots__": (), "__module__": "reflectfb", "_fb_wrapper": staticmethod(wrapper_for)}
    engine.set_view_classes(
        type("RecordView", (RecordMethods, engine.RecordCursor), dict(body)),
        type("VectorView", (VectorMethods, engine.VectorCursor), dict(body)),
    )
    return engine
