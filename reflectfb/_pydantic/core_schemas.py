"""Tells pydantic how to validate, serialise and describe one of our classes."""

from __future__ import annotations

import functools
from typing import Any, get_origin

from pydantic_core import (
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    ValidationError,
    core_schema,
)

from .. import _layout as layout
from .._codec import decode
from .._declare import layout_of
from .._declare.constructor_defaults import must_be_given
from .._errors import DecodeError
from .._json import to_dict
from .._json.flexbuffers import FINITE_ONLY
from .._json.running import construct_from_dict
from .._schemas.back_ends.json_schema import Describer


def core_schema_of(hint: Any) -> core_schema.CoreSchema:
    return core_schema.no_info_plain_validator_function(
        lambda data: _validate(hint, data),
        serialization=core_schema.plain_serializer_function_ser_schema(
            lambda value, info: _serialise(_checked(hint, value), info.mode_is_json()),
            info_arg=True,
        ),
        metadata=_described_by(lambda handler: handler(_with_definitions(layout_of(hint)))),
    )


def _serialise(value: object, is_for_json: bool) -> Any:
    token = FINITE_ONLY.set(is_for_json)
    try:
        # A scalar with no default must be given, so it is also written if it is 0.
        return to_dict(value, force_defaults=True)
    finally:
        FINITE_ONLY.reset(token)


def _checked(hint: Any, value: object) -> object:
    """pydantic tries the serialiser of each member of a union, and takes the first that works."""
    if not isinstance(value, get_origin(hint) or hint):
        raise PydanticSerializationUnexpectedValue(f"expected {layout_of(hint).name}")
    return value


def _validate(hint: Any, data: object) -> Any:
    if isinstance(data, get_origin(hint) or hint):
        return data
    definition = layout_of(hint)
    try:
        # FastAPI hands over a body that is not JSON as bytes.
        if isinstance(data, bytes) and isinstance(definition, layout.Table):
            return decode(hint, data)
        return construct_from_dict(hint, data)
    except DecodeError as error:
        fault = PydanticCustomError(error.code, error.reason)
        place = tuple(reversed(error._steps_outward))
        # FastAPI echoes the input, which it cannot do with bytes.
        details: Any = {"type": fault, "loc": place, "input": None}
        raise ValidationError.from_exception_data(definition.name, [details]) from error


def _with_definitions(start: layout.Definition) -> core_schema.CoreSchema:
    """A reference to `start`, with a definition of each type for pydantic to name and place."""

    def reference(definition: layout.Definition) -> core_schema.CoreSchema:
        return core_schema.definition_reference_schema(_key(definition))

    def describe(definition: layout.Definition, handler: Any) -> Any:
        return Describer(lambda used: handler(reference(used)), must_be_given).definition(
            definition
        )

    definitions = [
        core_schema.any_schema(
            ref=_key(definition), metadata=_described_by(functools.partial(describe, definition))
        )
        for definition in layout.reachable(start)
    ]
    return core_schema.definitions_schema(reference(start), list(definitions))


def _key(definition: layout.Definition) -> str:
    """pydantic shows the last part of the name, and uses the rest to tell namesakes apart."""
    return f"{definition.full_name}:{id(definition)}"


def _described_by(describe: Any) -> dict[str, Any]:
    return {"pydantic_js_annotation_functions": [lambda _, handler: describe(handler)]}
