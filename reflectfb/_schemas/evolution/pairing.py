"""Works out which new type is the next version of each old one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from ... import _layout as layout
from ..contents import Contents, by_short_name

_Pair = tuple[layout.Definition, layout.Definition]


class Pairing:
    """The pairs of an old and a new type that are to be compared.

    Types with the same full name are paired first. A renamed type is paired with the type that
    replaces it as the root, in a field, in a union or in a method. Any that remain are paired by
    short name.
    """

    def __init__(self, old: Contents, new: Contents) -> None:
        self._old = {definition.full_name: definition for definition in old.definitions}
        self._new = {definition.full_name: definition for definition in new.definitions}
        self._pending: deque[_Pair] = deque()
        self._paired: set[_Pair] = set()
        for name, definition in self._old.items():
            if name in self._new:
                self.add(definition, self._new[name])

    def add(self, old: layout.Definition, new: layout.Definition) -> None:
        """Treat these as two versions of one type."""
        if (old, new) not in self._paired:
            self._paired.add((old, new))
            self._pending.append((old, new))

    def __iter__(self) -> Iterator[_Pair]:
        """Each pair once, including those that turn up while earlier ones are compared."""
        yield from self._take_pending()
        self._pair_by_short_name()
        yield from self._take_pending()

    def corresponds(self, old: layout.Type, new: layout.Type) -> bool:
        """Whether both types are stored alike. Named types are paired, to be compared later."""
        old, new = layout.wire_type(old), layout.wire_type(new)
        match old, new:
            case layout.Vector(), layout.Vector():
                return self.corresponds(old.element, new.element)
            case layout.Array(), layout.Array():
                return old.length == new.length and self.corresponds(old.element, new.element)
            case layout.Nested(), layout.Nested():
                return self.corresponds(old.table, new.table)
            case layout.Definition(), layout.Definition():
                if type(old) is type(new) and self._may_replace(old, new):
                    self.add(old, new)
                return (old, new) in self._paired
        return (layout.scalar_of(old) or old) is (layout.scalar_of(new) or new)

    def _may_replace(self, old: layout.Definition, new: layout.Definition) -> bool:
        is_renamed = old.full_name not in self._new and new.full_name not in self._old
        # Nobody chose a synthetic type's name, so only its place says what it is.
        return is_renamed or old.is_synthetic or new.is_synthetic

    def _take_pending(self) -> Iterator[_Pair]:
        while self._pending:
            yield self._pending.popleft()

    def _pair_by_short_name(self) -> None:
        """Pair the remaining types, in case they moved to another namespace."""
        had, has = {old for old, _ in self._paired}, {new for _, new in self._paired}
        dropped = by_short_name(d for d in self._old.values() if d not in had)
        added = by_short_name(d for d in self._new.values() if d not in has)
        for name, before in dropped.items():
            if len(before) == 1 == len(after := added.get(name, [])):
                self.add(before[0], after[0])
