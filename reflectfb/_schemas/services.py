"""What `Schema.services` gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._tuples import NamedTuple


class Method(NamedTuple):
    """A method of an `rpc_service`.

    Attributes:
        name: Its name in the schema.
        path: The name that gRPC calls it by, such as `/shop.Orders/Place`.
        request: The class of what a client sends.
        response: The class of what the server answers.
        streaming: Which side sends many messages: "none", "client", "server" or "bidi".
    """

    name: str
    path: str
    request: type[Any]
    response: type[Any]
    streaming: str


class Service(NamedTuple):
    """An `rpc_service`.

    Attributes:
        name: Its full name, such as `shop.Orders`.
        methods: Its methods by name, in the schema's order.
    """

    name: str
    methods: Mapping[str, Method]
