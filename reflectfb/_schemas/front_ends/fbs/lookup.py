"""Finds the type that a name means at a place in a schema."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .... import _layout as layout
from ...._errors import SchemaError
from ...._layout.names import candidates, qualify
from ...contents import BUILT_IN_TYPES
from .tree import Declaration, Item, TypeName

_RECORDS = (layout.Table, layout.Struct)


class TypeLookup:
    def __init__(self, *, numpy: bool) -> None:
        self.definitions: dict[str, layout.Definition] = {}
        self._numpy = numpy
        self._order: dict[layout.Definition, int] = {}
        self._by_short_name: dict[str, list[layout.Definition]] = {}
        self._early_uses: dict[str, tuple[int, int]] = {}
        """Where each name is first written ahead of its definition."""

    def add(self, definition: layout.Definition, declaration: Declaration) -> None:
        self.definitions[definition.full_name] = definition
        self._order[definition] = declaration.order
        self._by_short_name.setdefault(definition.name, []).append(definition)

    def resolve(self, written: TypeName, user: Declaration, item: Item | None) -> layout.Type:
        held = BUILT_IN_TYPES.get(written.name)
        if held and not written.repeats:
            return held
        with user.blaming(item, written.at):
            held = held or self.find(written.name, user, written.at)
            if written.length is not None:
                return layout.Array(held, written.length)
            return layout.Vector.loaded(held, numpy=self._numpy) if written.repeats else held

    def find(self, name: str, user: Declaration, at: int) -> layout.Definition:
        if earlier := self.above(name, user):
            return earlier
        later = self._later(name, user)
        if not isinstance(later, _RECORDS) or user.keyword == "struct":
            raise SchemaError(f"{later} must be defined before this use; move it up")
        if name not in (later.name, later.full_name):
            raise SchemaError(f"{later} is defined further down, so write its name in full")
        place = (user.order, at)
        self._early_uses[name] = min(place, self._early_uses.get(name, place))
        return later

    def above(self, name: str, user: Declaration) -> layout.Definition | None:
        """What the name means among the types that are defined so far."""
        # As in flatc, an enum or union further out wins over a table that is nearer.
        earlier = self._earlier(name, user)
        return min(earlier, key=lambda found: isinstance(found, _RECORDS), default=None)

    def is_below(self, definition: layout.Definition, user: Declaration) -> bool:
        return self._order[definition] > user.order

    def root(self, statement: Declaration) -> layout.Definition:
        """Unlike other names, a root's is tried as a global one first, and never in parents."""
        for name in (statement.name, statement.full_name):
            found = self.definitions.get(name)
            if isinstance(found, _RECORDS) and self._order[found] < statement.order:
                return found
        if self._used_early(statement.name, statement, statement.at):
            return self._later(statement.name, statement)
        raise SchemaError(
            f"no table {statement.name} is defined above this line{self._hint(statement.name)}"
        )

    def names_a_record(self, name: str, user: Declaration, at: int) -> bool:
        """Whether flatc has met a table or struct of this name by this place in the schema.

        An early use counts as meeting it, so call this only after every type is resolved.
        """
        return name in self._by_short_name and (
            any(isinstance(found, _RECORDS) for found in self._earlier(name, user))
            or self._used_early(name, user, at)
        )

    def _used_early(self, name: str, user: Declaration, at: int) -> bool:
        here = (user.order, at)
        return any(
            self._early_uses.get(written, here) < here
            and any(
                self.is_below(found, user) and written in (found.name, found.full_name)
                for found in self._by_short_name.get(name.rpartition(".")[2], ())
            )
            for written in (name, qualify(user.namespace, name))
        )

    def _earlier(self, name: str, user: Declaration) -> list[layout.Definition]:
        return [d for d in self._outward(name, user.namespace) if self._order[d] <= user.order]

    def _later(self, name: str, user: Declaration) -> layout.Definition:
        """What the name means further down. If flatc would accept none, the nearest."""
        # flatc lets an early bare name reach into any namespace, and some schemas rely on that.
        elsewhere = (d for d in self._by_short_name.get(name, ()) if self.is_below(d, user))
        nearest = None
        for found in itertools.chain(self._outward(name, user.namespace), elsewhere):
            if isinstance(found, _RECORDS) and name in (found.name, found.full_name):
                return found
            nearest = nearest or found
        if nearest:
            return nearest
        raise SchemaError(f"the type {name} is not defined{self._hint(name)}", code="unknown_name")

    def _outward(self, name: str, namespace: str) -> Iterator[layout.Definition]:
        return filter(None, map(self.definitions.get, candidates(namespace, name)))

    def _hint(self, name: str) -> str:
        import difflib

        known = {short: found[0].full_name for short, found in self._by_short_name.items()}
        close = difflib.get_close_matches(name.rpartition(".")[2], [*known, *BUILT_IN_TYPES], 1)
        meant = known.get(close[0], close[0]) if close else name
        return f"; did you mean {meant}?" if meant != name else ""
