"""FlatBuffers for Python, with no code generation."""

import importlib
import sys
from typing import TYPE_CHECKING

from ._codec import Report, decode, encode, iter_decode, verify
from ._declare import As, Length, Union, enum, field, member, struct, table
from ._declare.aliases import (
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._declare.display import add_display as _add_display
from ._engine import ENGINE
from ._engine import accelerated as _accelerated
from ._engine.fast_methods import speed_up as _speed_up
from ._errors import DecodeError, EncodeError, Error, SchemaError
from ._layout import CLASS_LISTENERS as _CLASS_LISTENERS
from ._layout import UnknownMember
from ._runtime.options import Limits
from ._views import find, has, is_view, materialize, view

__version__ = "0.2.0"

_CLASS_LISTENERS.extend((_add_display, _speed_up))

# These parts load on first use, so that a program pays only for what it calls.
_DEFERRED = {
    "._schemas": ("Schema", "breaking_changes", "load_schema", "parse_schema", "schema_of"),
    "._type_tables": (
        "TypeTable",
        "decode_dynamic",
        "format_dynamic",
        "load_type_tables",
        "type_table",
    ),
    "._codec": ("encode_into",),
    "._documents": ("Document",),
    "._logs": ("Log", "aiter_decode"),
    "._inference": ("infer_type_table",),
    "._json": ("configure_converter", "from_dict", "from_json", "to_dict", "to_json"),
}

if TYPE_CHECKING:
    from ._codec import encode_into
    from ._documents import Document
    from ._inference import infer_type_table
    from ._json import configure_converter, from_dict, from_json, to_dict, to_json
    from ._logs import Log, aiter_decode
    from ._schemas import Schema, breaking_changes, load_schema, parse_schema, schema_of
    from ._type_tables import (
        TypeTable,
        decode_dynamic,
        format_dynamic,
        load_type_tables,
        type_table,
    )
else:
    encode, decode, verify, view = map(_accelerated, (encode, decode, verify, view))

    def __getattr__(name: str) -> object:
        for module, names in _DEFERRED.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(module, __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ENGINE",
    "As",
    "DecodeError",
    "Document",
    "EncodeError",
    "Error",
    "Length",
    "Limits",
    "Log",
    "Report",
    "Schema",
    "SchemaError",
    "TypeTable",
    "Union",
    "UnknownMember",
    "aiter_decode",
    "breaking_changes",
    "configure_converter",
    "decode",
    "decode_dynamic",
    "encode",
    "encode_into",
    "enum",
    "field",
    "find",
    "float32",
    "float64",
    "format_dynamic",
    "from_dict",
    "from_json",
    "has",
    "infer_type_table",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_view",
    "iter_decode",
    "load_schema",
    "load_type_tables",
    "materialize",
    "member",
    "parse_schema",
    "schema_of",
    "struct",
    "table",
    "to_dict",
    "to_json",
    "type_table",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "verify",
    "view",
]

# Whichever of the two libraries is imported second tells Hypothesis how to draw our classes.
if "hypothesis" in sys.modules:
    importlib.import_module("_reflectfb_hypothesis").register()
