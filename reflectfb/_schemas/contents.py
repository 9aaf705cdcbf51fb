"""What a schema holds: the front ends make it, and the back ends read it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from .. import _layout as layout

BUILT_IN_TYPES: Final[dict[str, layout.Type]] = {
    "string": layout.STRING,
    **{name: scalar for scalar in layout.SCALARS for name in (scalar.name, scalar.keyword)},
}


class Call(NamedTuple):
    name: str
    request: layout.Table
    response: layout.Table
    annotations: layout.Annotations


class Service(NamedTuple):
    name: str
    namespace: str
    calls: tuple[Call, ...]
    annotations: layout.Annotations

    @property
    def full_name(self) -> str:
        return qualify(self.namespace, self.name)


class Contents(NamedTuple):
    """A whole schema. `definitions` includes every type that is referred to, already checked."""

    definitions: tuple[layout.Definition, ...]
    root: layout.Table | None = None
    identifier: str | None = None
    extension: str | None = None
    services: tuple[Service, ...] = ()


def by_short_name(definitions: Iterable[layout.Definition]) -> dict[str, list[layout.Definition]]:
    grouped: dict[str, list[layout.Definition]] = {}
    for definition in definitions:
        grouped.setdefault(definition.name, []).append(definition)
    return grouped


def qualify(namespace: str, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def candidates(namespace: str, name: str) -> Iterator[str]:
    """The full names that `name` can stand for inside a namespace, nearest first."""
    while namespace:
        yield qualify(namespace, name)
        namespace = namespace.rpartition(".")[0]
    yield name
