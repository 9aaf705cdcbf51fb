"""Gathers the schema of declared classes."""

from __future__ import annotations

from typing import Any

from .. import _layout as layout
from .._declare import layout_of
from .contents import Contents


def contents_of(cls: type[Any]) -> Contents:
    start = layout_of(cls)
    definitions: dict[str, layout.Definition] = {}
    for definition in layout.reachable(start):
        first = definitions.setdefault(definition.full_name, definition)
        if first is not definition:
            raise definition.error(
                "a dict, an inner list or a UUID needs this name, but it is already in use; "
                "give the other class, or the field, a schema_name="
                if first.is_synthetic or definition.is_synthetic
                else "two classes have this name; give one a namespace= or a schema_name="
            )
    root = start if isinstance(start, layout.Table) else None
    identifier = root.identifier if root else None
    return Contents((*reversed(definitions.values()),), root, identifier, from_classes=True)
