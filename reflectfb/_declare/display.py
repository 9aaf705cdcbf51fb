"""How IPython and Jupyter show an instance: like its `repr`, but cut to a few screens."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Iterator
from typing import Any

import attrs

from .. import _layout as layout
from .._tuples import NamedTuple
from .generated import written_by_attrs
from .union import Union

_MOST_VALUES = 400
_MOST_FIELDS = 100
_MOST_NUMBERS = 12
_DETAILS = ((10, 8), (4, 8), (2, 8), (1, 8), (1, 4), (1, 2), (1, 1))
"""Elements of each list and levels of nesting. The first pair that is short enough is used."""
_LONGEST_TEXT = 60
_short = reprlib.Repr()
_short.maxstring = _short.maxother = _LONGEST_TEXT


def add_display(cls: type, _: layout.Definition) -> None:
    """A class whose author chose how it is shown is left alone."""
    if not attrs.has(cls) or hasattr(cls, "_repr_pretty_"):
        return
    is_ours = str(getattr(cls.__repr__, "__module__", "")).startswith("reflectfb.")
    if is_ours or written_by_attrs(cls, "__repr__"):
        type.__setattr__(cls, "_repr_pretty_", _repr_pretty_)


class _Group(NamedTuple):
    opening: str
    closing: str
    parts: list[tuple[str, Any]]
    """The label and the value of each part that is shown."""
    total: int


def _repr_pretty_(self: object, printer: Any, cycle: bool) -> None:
    if type(self) is not self.__class__:
        printer.text(repr(self))  # It is a view, whose `repr` is short already.
        return
    for elements, levels in _DETAILS:
        if not any(itertools.islice(_visits(self, elements, levels), _MOST_VALUES, None)):
            break
    _show(printer, self, elements, levels)


def _group(value: Any, elements: int, levels: int) -> _Group | None:
    """The parts of a value that has any."""
    kind, most = type(value), elements if levels else 0
    if getattr(kind, "_repr_pretty_", None) is _repr_pretty_:
        names = [field.name for field in attrs.fields(kind) if field.repr]
        parts = [(f"{name}=", getattr(value, name, None)) for name in names[:_MOST_FIELDS]]
        if isinstance(value, Union):
            parts[0] = ("", value.value)
        return _Group(f"{kind.__name__}(", ")", parts if levels else [], len(names))
    if kind is dict:
        items = itertools.islice(value.items(), most)
        return _Group("{", "}", [(f"{_short.repr(k)}: ", item) for k, item in items], len(value))
    if kind in (list, tuple) and value:
        shown = value[: _MOST_NUMBERS if isinstance(value[0], int | float) else most]
        opening, closing = ("[", "]") if kind is list else ("(", ")")
        return _Group(opening, closing, [("", item) for item in shown], len(value))
    return None


def _visits(value: object, elements: int, levels: int) -> Iterator[bool]:
    """Yields once for each value that would be shown."""
    yield True
    if group := _group(value, elements, levels):
        for _, item in group.parts:
            yield from _visits(item, elements, max(levels - 1, 0))


def _show(printer: Any, value: Any, elements: int, levels: int) -> None:
    group = _group(value, elements, levels)
    if group is None:
        is_long = type(value) in (bytes, memoryview) and len(value) > _MOST_NUMBERS
        printer.text(f"<{len(value):,} bytes>" if is_long else _short.repr(value))
        return
    with printer.group(2, group.opening, group.closing):
        for index, (label, item) in enumerate(group.parts):
            _separate(printer, index)
            printer.text(label)
            _show(printer, item, elements, max(levels - 1, 0))
        if left_out := group.total - len(group.parts):
            _separate(printer, len(group.parts))
            printer.text(f"...{left_out:,} more")


def _separate(printer: Any, index: int) -> None:
    printer.text("," if index else "")
    printer.breakable(" " if index else "")
