"""Gathers the schema of a type table."""

from __future__ import annotations

from ... import _layout as layout
from ..._type_tables import TypeTable
from ..._type_tables.layouts import layout_for_classes
from ..contents import Contents


def read_type_table(table: TypeTable) -> Contents:
    start = layout_for_classes(table)
    root = start if isinstance(start, layout.Table) else None
    return Contents((*reversed([*layout.reachable(start)]),), root, from_classes=True)
