"""How an obstacle to a portable export is described."""

from __future__ import annotations

from typing import NamedTuple

from ... import _layout as layout
from ..._errors import SchemaError


class Trouble(NamedTuple):
    effect: str
    """What flatc does with such a schema, as in "refuses a fixed array"."""
    languages: tuple[str, ...]
    advice: str


class Obstacle(NamedTuple):
    """One place in a schema that has the trouble: a type, or a field or member of it."""

    owner: layout.Definition
    item: str | None
    trouble: Trouble

    def error(self) -> SchemaError:
        effect, (*others, last), advice = self.trouble
        languages = f"{', '.join(others)} and {last}" if others else last
        reason = f"flatc {effect} for {languages}; {advice}"
        return SchemaError(reason, self.owner.full_name, self.item, code="unsupported")
