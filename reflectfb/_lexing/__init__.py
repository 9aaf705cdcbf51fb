"""The tokens and literals that schemas and flatc's JSON share.

A bad token or literal is a `LexingError`, which the caller turns into its own kind of error.
"""

from .errors import LexingError, locate
from .numbers import is_number, parse_float, parse_integer, parse_scalar
from .shortest_floats import half_float32_gap, shortest_float
from .strings import is_string, quote, unquote
from .tokens import END, Tokens, describe, is_name, token_pattern
from .utf8 import to_text

__all__ = [
    "END",
    "LexingError",
    "Tokens",
    "describe",
    "half_float32_gap",
    "is_name",
    "is_number",
    "is_string",
    "locate",
    "parse_float",
    "parse_integer",
    "parse_scalar",
    "quote",
    "shortest_float",
    "to_text",
    "token_pattern",
    "unquote",
]
