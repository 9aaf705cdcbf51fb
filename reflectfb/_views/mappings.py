"""Views of what is stored through a synthetic table: dicts, inner lists and optional elements."""

from __future__ import annotations

import functools
from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any

from .._errors import DecodeError
from .editing import blamed_on
from .records import View, collection_repr, summary
from .search import SoughtKey, is_searchable


def wrapper_for(plan: Any) -> Callable[[Any], Any] | None:
    """The function that makes a view of the stored form look like the Python type, if any."""
    if plan.type.is_map:
        return functools.partial(MapView, plan)
    if plan.type.is_wrapper:
        return functools.partial(_unwrapped, plan.type.record.fields[0].attr)
    return None


def _unwrapped(attr: str, holder: Any) -> Any:
    try:
        return getattr(holder, attr)
    except DecodeError as error:
        # Our caller adds the holder's path to the error, so remove it here or it would show twice.
        del error._steps_outward[-len(holder._fb_steps()) :]
        raise


class MapView(View, Mapping[Any, Any]):
    """A dict that is still in the buffer. A lookup is a search by halves.

    Before it says that a key is missing, it makes sure that the writer sorted the entries.
    """

    __slots__ = ("_entries", "_plan")

    def __init__(self, plan: Any, entries: Any) -> None:
        self._plan = plan
        self._entries = entries

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Any]:
        return (_key(entry) for entry in self._entries)

    def __getitem__(self, key: object) -> Any:
        try:
            sought = SoughtKey(self._entries._fb_plan.element.type, key)
            entry = sought.by_halves(self._entries) or self._out_of_order(key)
        except TypeError:
            entry = None  # As in a dict, a key of another type is simply not there.
        if entry is None:
            raise KeyError(key)
        return entry.value

    def _out_of_order(self, key: object) -> Any:
        """The entry that a search by halves missed, if there is one."""
        if is_searchable(self._entries):
            return None
        return next((entry for entry in self._entries if _key(entry) == key), None)

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def __repr__(self) -> str:
        entries = (f"{summary(key)}: {summary(value)}" for key, value in self.items())
        return collection_repr(self, "{}", entries)

    def _fb_summary(self) -> str:
        return f"dict[{len(self)}]"

    def _fb_materialize(self) -> Any:
        entries = self._entries._fb_materialize()
        with blamed_on(self._entries):
            return self._plan.finish(entries, self._entries._fb_place().position)


class _Items(ItemsView[Any, Any]):
    """Goes through the entries in turn, where the base class would search for each key."""

    _mapping: MapView

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return ((_key(entry), entry.value) for entry in self._mapping._entries)


class _Values(ValuesView[Any]):
    _mapping: MapView

    def __iter__(self) -> Iterator[Any]:
        return (entry.value for entry in self._mapping._entries)


def _key(entry: Any) -> Any:
    """A key must be hashable, which the view of a struct is not."""
    key = entry.key
    return key._fb_materialize() if isinstance(key, View) else key
