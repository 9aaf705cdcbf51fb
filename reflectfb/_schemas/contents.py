"""What a schema holds: the front ends make it, and the back ends read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, NamedTuple

from .. import _layout as layout
from .._layout.names import qualify
from .services import Method, Service

BUILT_IN_TYPES: Final[dict[str, layout.Type]] = {
    "string": layout.STRING,
    **{name: scalar for scalar in layout.SCALARS for name in (scalar.name, scalar.keyword)},
}


class MethodLayout(NamedTuple):
    name: str
    request: layout.Definition
    response: layout.Definition
    metadata: layout.Metadata

    @property
    def streaming(self) -> str:
        """flatc's gRPC generators take any other value for "none"."""
        stated = dict(self.metadata.attributes).get("streaming")
        return stated if stated in ("client", "server", "bidi") else "none"


class ServiceLayout(NamedTuple):
    name: str
    namespace: str
    methods: tuple[MethodLayout, ...]
    metadata: layout.Metadata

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
    start: layout.Definition | None = None
    """If it is only what one type leads to, which never includes a service: that type."""


def contents_from(start: layout.Definition) -> Contents:
    """The schema of one type and all that it leads to."""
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
    return Contents((*reversed(definitions.values()),), root, identifier, start=start)


def by_short_name(definitions: Iterable[layout.Definition]) -> dict[str, list[layout.Definition]]:
    grouped: dict[str, list[layout.Definition]] = {}
    for definition in definitions:
        grouped.setdefault(definition.name, []).append(definition)
    return grouped
