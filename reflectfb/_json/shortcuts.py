"""Puts the engine's shortcuts in front of the four calls, so that a small value costs little."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _engine
from .. import _layout as layout
from .._declare import layout_of
from .._errors import SchemaError
from .._runtime.plans import plan_for
from . import running
from .direction import Convert, is_ours, loops
from .expansion import check_sizes
from .outside_bytes import may_hide_positions
from .reader import read_number
from .structure import Structuring
from .unstructure import Unstructuring
from .writer import QUOTES

_PATH_TO_CACHE = ("__reflectfb__", "_derived")
"""The attributes that lead from a class to its layout, and on to what is derived from that."""
_HOLDS_FLEXBUFFERS: layout.Derived[bool] = layout.Derived()


class Calls:
    """The functions of `running`, as the active engine serves them."""

    def __init__(self) -> None:
        _engine.loops("classes").for_all_threads(self)
        self.to_json: Callable[..., str] = _shortcut(
            running.to_json, partial(_writer_of, for_text=True), Unstructuring.explained, QUOTES
        )
        self.to_dict: Callable[..., dict[str, Any]] = _shortcut(
            running.to_dict, partial(_writer_of, for_text=False), Unstructuring.explained, None
        )
        self.from_json = _shortcut(
            running.from_json, partial(_reader_of, for_text=True), running.text_error, read_number
        )
        self.from_dict = _shortcut(
            running.from_dict,
            partial(_reader_of, for_text=False),
            Structuring.explained,
            check_sizes,
        )


def _shortcut(call: Callable[..., Any], prepare: object, explain: object, helper: object) -> Any:
    """`call`, but with no Python code on the way once the class has been seen.

    Args:
        prepare: Gives the function for a class and the call's options, or None to decline.
        explain: Gives what to raise, for an exception, the value and the limits.
        helper: What else this one call needs from Python.
    """
    fast = loops().shortcut(call.__name__, call, prepare, explain, helper, *_PATH_TO_CACHE)
    return _engine.loops("classes").for_all_threads(fast)


def _writer_of(cls: type, *options: Any, for_text: bool) -> Convert | None:
    root = layout_of(cls)
    # An instance of a generic class says itself which table it is.
    if not is_ours(root) or getattr(cls, "__parameters__", None) or _may_hold_flexbuffers(root):
        return None
    if for_text and may_hide_positions(plan_for(root)):
        return None
    return running.unstructuring(root, *options, for_text=for_text).record(root)


def _reader_of(cls: type, *options: Any, for_text: bool) -> Convert:
    root = layout_of(cls)
    return running.structuring(root, *options, for_text=for_text).record(root)


def _may_hold_flexbuffers(root: layout.Definition) -> bool:
    """They share one budget for the call, which only `Unstructuring.run` sets up."""

    def search(_: object) -> bool:
        return any(field.flexbuffer for field in layout.fields_within(root))

    try:
        return _HOLDS_FLEXBUFFERS.cached(root, search)
    except SchemaError:
        return True  # The call itself reports it, if the value leads to the class at fault.
