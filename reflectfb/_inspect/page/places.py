"""What the page's search needs to match a path against the objects that the page shows."""

from __future__ import annotations

import contextlib
from typing import Any

from ... import _layout as layout
from ..._errors import Error
from ..._views import view_at
from ..._walker import Stored
from ..values import key_step


class Places:
    """A row for each object and its ancestors, parents first. `paths.js` names the columns."""

    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self.schema_names: dict[str, str] = {}
        """For each name in Python that differs from the schema's, in lower case."""
        self._numbers: dict[Stored | None, int] = {None: -1}

    def number(self, stored: Stored | None) -> int:
        if stored and stored not in self._numbers:
            parent, member = self.number(stored.parent), stored.member
            if not self.rows:
                self._note_names(stored.plan.type)
            self._numbers[stored] = len(self.rows)
            row = [parent, stored.step, member and member.name, stored.count]
            self.rows.append(row + _synthetic_table(stored))
        return self._numbers[stored]

    def _note_names(self, root: layout.Type) -> None:
        for definition in layout.reachable(root):
            for part in getattr(definition, "fields", getattr(definition, "members", ())):
                if not isinstance(part, layout.EnumMember) and part.attr != part.name:
                    self.schema_names[part.attr.lower()] = part.name.lower()


def _synthetic_table(stored: Stored) -> list[str]:
    """For a wrapper or a dict's entry, the field that a path leaves out; then the entry's key."""
    if stored.kind != "table" or not stored.parent:
        return []
    if stored.declared_type.is_wrapper:
        return [stored.plan.type.fields[0].name]
    if stored.parent.kind == "vector" and stored.parent.declared_type.is_map:
        # A stored key may be one that its Python type refuses.
        with contextlib.suppress(Error):
            return ["value", key_step(view_at(stored.place).key, stored.plan)]
    return []
