"""Finds the keyed vectors that are not in the order of their keys, which encoding would sort."""

from __future__ import annotations

import functools

from .. import _layout as layout
from .._runtime.keys import key_field, sorted_order
from .routes import path_text
from .values import AnyField, Value


def unsorted_vectors(root: Value) -> list[str]:
    """The path of the first such vector of each field, in the view of a verified buffer.

    Only the fields that can lead to a keyed vector are read, so most schemas cost nothing.
    """
    first_paths: dict[AnyField | None, str] = {}

    def visit(value: Value) -> None:
        if value.held is None:
            return
        if isinstance(value.type, layout.Table):
            for field in _fields_toward_keys(value.type):
                visit(value.field(field))
        elif element := value.element_type:
            if _is_keyed_vector(value.type) and value.declared not in first_paths:
                order = sorted_order(element, value.held, "surrogateescape") or []
                if order != sorted(order):
                    first_paths[value.declared] = path_text(value.route)
            for item in value.elements() if _leads_to_keyed_vector(element) else ():
                visit(item)

    visit(root)
    return list(first_paths.values())


@functools.lru_cache(maxsize=4096)
def _fields_toward_keys(table: layout.Table) -> list[layout.Field]:
    # The order of what an adapter stores, such as a dict's entries, is up to the adapter.
    fields = (field for field in table.fields if not isinstance(field.type, layout.Adapted))
    return [f for f in fields if _is_keyed_vector(f.type) or _leads_to_keyed_vector(f.type)]


def _is_keyed_vector(declared: layout.Type) -> bool:
    return isinstance(declared, layout.Vector) and key_field(declared.element) is not None


@functools.lru_cache(maxsize=4096)
def _leads_to_keyed_vector(declared: layout.Type) -> bool:
    tables = (found for found in layout.reachable(declared) if isinstance(found, layout.Table))
    return any(_is_keyed_vector(field.type) for table in tables for field in table.fields)
