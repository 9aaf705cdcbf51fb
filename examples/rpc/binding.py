"""Ties any service of a schema to grpcio, in place of generated stubs."""

import functools
import types
from typing import Any

import grpc

import reflectfb as fb

# What grpcio calls each kind of streaming.
_KINDS = {
    "none": "unary_unary",
    "client": "stream_unary",
    "server": "unary_stream",
    "bidi": "stream_stream",
}


def handler(schema: fb.Schema, name: str, servicer: object) -> Any:
    """A handler for a server, which passes each call to `servicer`'s method of that name."""
    service = schema.services[name]
    handlers = {
        method.name: getattr(grpc, f"{_KINDS[method.streaming]}_rpc_method_handler")(
            getattr(servicer, method.name),
            request_deserializer=_decoder(method.request),
            response_serializer=fb.encode,
        )
        for method in service.methods.values()
    }
    return grpc.method_handlers_generic_handler(service.name, handlers)


def stub(schema: fb.Schema, name: str, channel: Any) -> Any:
    """An object whose methods call the service over `channel`."""
    calls = {
        method.name: getattr(channel, _KINDS[method.streaming])(
            method.path,
            request_serializer=fb.encode,
            response_deserializer=_decoder(method.response),
        )
        for method in schema.services[name].methods.values()
    }
    return types.SimpleNamespace(**calls)


def _decoder(cls: type[Any]) -> Any:
    # Stubs in other languages often leave out a root's file identifier.
    return functools.partial(fb.decode, cls, identifier=None)
