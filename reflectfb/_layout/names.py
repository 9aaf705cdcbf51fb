"""Full names, how a schema's names are spelled in Python, and the name of an unused id."""

from __future__ import annotations

import keyword
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeVar

_Item = TypeVar("_Item", bound=Any)
Role = Literal["type", "field", "enum member", "union member"]

_RESERVED = {
    "type": frozenset[str](),
    # Besides `self`, the names that the code attrs generates relies on.
    "field": frozenset(
        {"self", "NOTHING", "attr_dict", "_config", "_setattr", "_cached_setattr_get"}
    ),
    "enum member": frozenset({"mro"}),
    "union member": frozenset({"tag", "value"}),
}


def python_names(names: Iterable[str], role: Role) -> list[str]:
    """The Python spelling of each of one scope's names.

    A keyword or reserved name gains a trailing underscore. A name that Python would treat
    specially for its leading underscores gains a leading `x`. Underscores are then appended until
    the name is free.
    """
    names = list(names)
    taken = set(names)
    spelled = []
    for name in names:
        escaped = name
        if name.startswith("_" if role == "enum member" else ("__", "_fb_")):
            escaped = f"x{name}"
        elif keyword.iskeyword(name) or name in _RESERVED[role]:
            escaped = f"{name}_"
        while escaped != name and escaped in taken:
            escaped += "_"
        taken.add(escaped)
        spelled.append(escaped)
    return spelled


def with_python_names(items: Iterable[_Item], role: Role) -> list[_Item]:
    """One type's fields or members, each with the Python spelling of its name as its `attr`."""
    items = list(items)
    pairs = zip(items, python_names((item.name for item in items), role), strict=True)
    return [item if item.attr == attr else item._replace(attr=attr) for item, attr in pairs]


def gap_name(field_id: int) -> str:
    """The field name for an id that a class leaves out. Schemas and type tables allow no gaps."""
    return f"_unused_{field_id}"


def qualify(namespace: str, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def candidates(namespace: str, name: str) -> Iterator[str]:
    """The full names that `name` can stand for inside a namespace, nearest first."""
    while namespace:
        yield qualify(namespace, name)
        namespace = namespace.rpartition(".")[0]
    yield name
