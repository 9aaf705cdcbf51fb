"""JSON and dicts: one mapping between objects and plain data, and that data as text."""

from .calls import configure_converter, from_dict, from_json, plain_data, to_dict, to_json
from .dynamic import plain_dynamic
from .settings import noting_losses
from .writer import format_json, write_json

__all__ = [
    "configure_converter",
    "format_json",
    "from_dict",
    "from_json",
    "noting_losses",
    "plain_data",
    "plain_dynamic",
    "to_dict",
    "to_json",
    "write_json",
]
