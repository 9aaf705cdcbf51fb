"""FlatBuffers for Python, with no code generation.

Declare a format as annotated classes, and write and read its buffers:

    >>> import reflectfb as fb
    >>> @fb.table
    ... class Monster:
    ...     name: str
    ...     hp: fb.int16 = 100
    >>> data = fb.encode(Monster(name="orc", hp=80))
    >>> fb.decode(Monster, data)
    Monster(name='orc', hp=80)
    >>> fb.view(Monster, data).hp
    80

Where to look next:

    declare a format         table, struct, enum, Union, field
    use an existing schema   load_schema, parse_schema, load_type_tables
    write, read and check    encode, decode, verify, view
    copy a decoded table     evolve, drop_unknown
    edit a file              Document
    keep many records        LogWriter, Log, iter_decode, aiter_decode, reflectfb.arrow
    convert to text and back to_json, from_json, to_dict, from_dict
    evolve a format          schema_of, breaking_changes
    open an unknown file     infer_type_table, decode_dynamic

Bad input raises a subclass of `Error`, which names the place and the cause.
"""

# A module with `__getattr__` makes every `fb.decode` slower to look up. So all names are imported
# here, and each part puts off its own slow imports until it is called.
import sys as _sys
from typing import TYPE_CHECKING

from ._codec import Report, decode, drop_unknown, encode, encode_into, evolve, verify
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
from ._documents import Document
from ._engine import ENGINE
from ._engine import accelerated as _accelerated
from ._engine.fast_methods import speed_up as _speed_up
from ._errors import DecodeError, EncodeError, Error, SchemaError
from ._inference import infer_type_table
from ._json import configure_converter, from_dict, from_json, to_dict, to_json
from ._layout import CLASS_LISTENERS as _CLASS_LISTENERS
from ._layout import UnknownMember
from ._layout.tables import FIRST_USE_CHECKS as _FIRST_USE_CHECKS
from ._logs import Log, LogWriter, aiter_decode, iter_decode
from ._pydantic import add_pydantic_hook as _add_pydantic_hook
from ._runtime.options import Limits
from ._schemas import Schema, breaking_changes, load_schema, parse_schema, schema_of
from ._schemas import check_lock as _check_lock
from ._type_tables import TypeTable, decode_dynamic, format_dynamic, load_type_tables, type_table
from ._views import find, has, is_view, materialize, view

__version__ = "0.3.0"

_CLASS_LISTENERS.extend((_add_display, _add_pydantic_hook, _speed_up))
_FIRST_USE_CHECKS.append(_check_lock)

if not TYPE_CHECKING:
    encode, decode, verify, view = map(_accelerated, (encode, decode, verify, view))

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
    "LogWriter",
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
    "drop_unknown",
    "encode",
    "encode_into",
    "enum",
    "evolve",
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
if "hypothesis" in _sys.modules:
    import _reflectfb_hypothesis

    _reflectfb_hypothesis.register()
