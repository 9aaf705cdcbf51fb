"""A mapping that finds a schema's types or services by their full or their short names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeVar

_T = TypeVar("_T")


class ByName(Mapping[str, _T]):
    """Its keys are full names. A lookup also takes a short name, if only one key ends in it."""

    def __init__(self, items: dict[str, _T]) -> None:
        self._items = items
        self._full_names: dict[str, list[str]] = {}
        for name in items:
            self._full_names.setdefault(name.rpartition(".")[2], []).append(name)

    def __getitem__(self, name: str) -> _T:
        found = self._matches(name)
        if len(found) > 1:
            raise KeyError(f"{name} could be {' or '.join(found)}; give its full name")
        if not found:
            from .._lexing.errors import name_and_nearest

            error = KeyError(name)
            error.add_note(f"The schema has no {name_and_nearest(str(name), self._full_names)}.")
            raise error
        return self._items[found[0]]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and len(self._matches(name)) == 1

    def _matches(self, name: str) -> list[str]:
        return [name] if name in self._items else self._full_names.get(name, [])

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def _ipython_key_completions_(self) -> list[str]:
        short_names = (name for name, found in self._full_names.items() if len(found) == 1)
        return list(dict.fromkeys([*short_names, *self._items]))
