"""Finds the keyed vectors that are not in the order of their keys, which encoding would sort."""

from __future__ import annotations

import functools

from .. import _layout as layout
from .._paths import spell
from .._runtime.keys import key_field, sorted_order
from .._runtime.place import Place
from .._views import view_at
from .._walker import root_object, walk


def unsorted_vectors(root: Place) -> list[str]:
    """The path of the first such vector of each field, in a verified buffer.

    Only what can lead to a keyed vector is entered, so most schemas cost nothing.
    """
    first_paths: dict[layout.Field, str] = {}
    for stored in walk(root_object(root)):
        # The order of what an adapter stores, such as a dict's entries, is up to the adapter.
        declared, field = stored.declared_type, stored.field
        if isinstance(declared, layout.Adapted) or not _leads_to_keyed_vector(stored.plan.type):
            stored.skip()
        if field and stored.parent and _is_keyed_vector(declared) and not stored.is_repeat:
            elements = getattr(view_at(stored.parent.place), field.slot.name)
            order = sorted_order(stored.plan.type.element, elements, "surrogateescape") or []
            if order != sorted(order):
                first_paths.setdefault(field.declared.field, spell(stored.steps))
    return list(first_paths.values())


def _is_keyed_vector(declared: layout.Type) -> bool:
    return isinstance(declared, layout.Vector) and key_field(declared.element) is not None


@functools.lru_cache(maxsize=4096)
def _leads_to_keyed_vector(declared: layout.Type) -> bool:
    return any(_is_keyed_vector(field.type) for field in layout.fields_within(declared))
