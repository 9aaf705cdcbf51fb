"""The attributes in which an exported schema records what only Python knows of a field."""

from __future__ import annotations

from typing import Any, TypeVar

from .. import _layout as layout
from .._layout.fields import FROM_FACTORY
from .._python_types.synthetic import TYPE_ATTRIBUTE

_Item = TypeVar("_Item", layout.Field, layout.StructField, layout.UnionMember)
_CONSTRAINTS_ATTRIBUTE = "reflectfb_constraints"
RECORDING_ATTRIBUTES = (TYPE_ATTRIBUTE, _CONSTRAINTS_ATTRIBUTE, FROM_FACTORY)


def recorded_attributes(
    item: layout.AnyField | layout.UnionMember,
) -> dict[str, str]:
    """The item's own attributes, after those that record its Python type and its constraints."""
    from .recorded_constraints import recorded_constraints
    from .recorded_types import recorded_type

    texts = {
        TYPE_ATTRIBUTE: recorded_type(item),
        _CONSTRAINTS_ATTRIBUTE: recorded_constraints(item),
    }
    return {name: text for name, text in texts.items() if text} | dict(item.metadata.attributes)


def with_recorded(item: _Item) -> _Item:
    """A loaded item, with the Python type and the constraints that its attributes record."""
    attributes = dict(item.metadata.attributes)
    changes: dict[str, Any] = {}
    # Most schemas record nothing, and need not import the readers.
    if TYPE_ATTRIBUTE in attributes:
        from .recorded_types import restored_type

        changes["type"] = restored_type(item, attributes[TYPE_ATTRIBUTE])
    if _CONSTRAINTS_ATTRIBUTE in attributes and not isinstance(item, layout.UnionMember):
        from .recorded_constraints import restored_constraints

        held = changes.get("type", item.type)
        changes["constraints"] = restored_constraints(held, attributes[_CONSTRAINTS_ATTRIBUTE])
    return item._replace(**changes) if changes else item
