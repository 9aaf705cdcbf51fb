"""Views of tables and structs: assignment, comparison and display. The engine reads the fields."""

from __future__ import annotations

import inspect
import itertools
import reprlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from .._errors import DecodeError
from .._runtime.coercion import Lazy
from .editing import set_field

_MOST_SHOWN_FIELDS = 12
_MOST_SHOWN_ITEMS = 8


class View(Lazy):
    """The base of all views.

    A concrete view also derives from an engine's cursor. Methods that use the cursor's attributes
    annotate `self` as `Any`.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    if TYPE_CHECKING:

        def _fb_materialize(self) -> Any: ...
        def _fb_with_source(self) -> Any: ...
        def _fb_has(self, name: str) -> bool: ...

    def _fb_for_encoding(self) -> Any:
        return self._fb_materialize()

    def _fb_summary(self) -> str:
        """A short text that reads nothing from the buffer."""
        raise NotImplementedError

    def __reduce__(self) -> NoReturn:
        raise TypeError("a view cannot be copied or pickled; use fb.materialize(view)")


class RecordMethods(View):
    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self: Any) -> Any:
        """`isinstance`, and so `match`, consult this when the view's real type does not fit."""
        return self._fb_plan.cls

    def __setattr__(self: Any, name: str, value: object) -> None:
        set_field(self, self._fb_slot(name), value)

    def __eq__(self: Any, other: object) -> Any:
        if isinstance(other, RecordMethods):
            other = other._fb_materialize()
        if type(other) is not self._fb_plan.cls:
            return NotImplemented
        return self._fb_materialize() == other

    def __bool__(self: Any) -> bool:
        cls = self._fb_plan.cls
        if hasattr(cls, "__bool__"):
            return bool(cls.__bool__(self))
        return not hasattr(cls, "__len__") or len(self) > 0

    def __len__(self: Any) -> int:
        cls = self._fb_plan.cls
        if not hasattr(cls, "__len__"):
            raise TypeError(f"object of type {cls.__name__!r} has no len()")
        return cls.__len__(self)  # type: ignore[no-any-return]

    def __dir__(self: Any) -> list[str]:
        return list(self._fb_plan.by_name)

    def __repr__(self: Any) -> str:
        shown: list[str] = []
        for name in self._fb_plan.by_name:
            if len(shown) == _MOST_SHOWN_FIELDS:
                shown.append("...")
                break
            try:
                value = getattr(self, name)
            except DecodeError:
                shown.append(f"{name}=<damaged>")
            else:
                if value is not None:
                    shown.append(f"{name}={summary(value)}")
        return f"<view of {self._fb_plan.type.name}({', '.join(shown)})>"

    def _fb_summary(self: Any) -> str:
        return f"{self._fb_plan.type.name}(...)"

    def _fb_slot(self: Any, name: str) -> Any:
        plan = self._fb_plan
        if name not in plan.by_name:
            raise AttributeError(f"{plan.type.name} has no field {name!r}", name=name, obj=self)
        return plan.slot_named(name)

    def _fb_not_a_field(self: Any, name: str) -> Any:
        """The class's methods, properties and constants serve its views too."""
        cls = self._fb_plan.cls
        for base in () if name.startswith(("__", "_fb_")) else cls.__mro__:
            if name in vars(base) and not inspect.ismemberdescriptor(found := vars(base)[name]):
                return found.__get__(self, cls) if hasattr(type(found), "__get__") else found
        return self._fb_slot(name)


def summary(value: Any) -> str:
    if isinstance(value, View):
        return value._fb_summary()
    if hasattr(value, "_fb_is_union"):
        return f"{type(value).__name__}({summary(value.value)}, tag={value.tag!r})"
    return reprlib.repr(value)


def collection_repr(view: Any, brackets: str, items: Iterator[str]) -> str:
    """The `repr` of a vector's or a dict's view. Only the items that it shows are read."""
    try:
        shown = list(itertools.islice(items, _MOST_SHOWN_ITEMS))
    except DecodeError:
        shown = ["<damaged>"]
    if len(view) > _MOST_SHOWN_ITEMS:
        shown.append("...")
    return f"<view of {view._fb_summary()}: {brackets[0]}{', '.join(shown)}{brackets[1]}>"
