"""JSON and dicts: one mapping between objects and plain data, and that data as text."""

from .public import configure_converter, from_dict, from_json, to_dict, to_json

__all__ = ["configure_converter", "from_dict", "from_json", "to_dict", "to_json"]
