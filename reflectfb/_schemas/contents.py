"""What a schema holds: the front ends make it, and the back ends read it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from .. import _layout as layout
from .services import Method, Service

BUILT_IN_TYPES: Final[dict[str, layout.Type]] = {
    "string": layout.STRING,
    **{name: scalar for scalar in layout.SCALARS for name in (scalar.name, scalar.keyword)},
}


class MethodLayout(NamedTuple):
    name: str
    request: layout.Definition
    response: layout.Definition
    annotations: layout.Annotations

    @property
    def streaming(self) -> str:
        """flatc's gRPC generators take any other value for "none"."""
        stated = dict(self.annotations.attributes).get("streaming")
        return stated if stated in ("client", "server", "bidi") else "none"


class ServiceLayout(NamedTuple):
    name: str
    namespace: str
    methods: tuple[MethodLayout, ...]
    annotations: layout.Annotations

    @property
    def full_name(self) -> str:
        return qualify(self.namespace, self.name)

    def with_classes(self) -> Service:
        methods = {}
        for method in self.methods:
            request, response = method.request.cls, method.response.cls
            assert request and response
            path = f"/{self.full_name}/{method.name}"
            methods[method.name] = Method(method.name, path, request, response, method.streaming)
        return Service(self.full_name, methods)


class Contents(NamedTuple):
    """A whole schema. `definitions` includes every type that is referred to, already checked."""

    definitions: tuple[layout.Definition, ...]
    root: layout.Table | None = None
    identifier: str | None = None
    extension: str | None = None
    services: tuple[ServiceLayout, ...] = ()
    from_classes: bool = False
    """Whether it is only what one class leads to, which never includes a service."""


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
