"""The tokens and literals that schemas and flatc's JSON share.

Everything here fails with `TextFault`, which the caller turns into its own kind of error.
"""

from typing import Final

from .faults import Location, TextFault, locate
from .numbers import is_number, parse_float, parse_integer, parse_scalar
from .strings import is_string, quote, unquote
from .tokens import END, Tokens, describe, is_name, token_pattern

DEFINITIONS: Final = object()
"""In a loaded type's `derived`, the key of all its schema's types, which "Color.Red" may name."""

__all__ = [
    "DEFINITIONS",
    "END",
    "Location",
    "TextFault",
    "Tokens",
    "describe",
    "is_name",
    "is_number",
    "is_string",
    "locate",
    "parse_float",
    "parse_integer",
    "parse_scalar",
    "quote",
    "token_pattern",
    "unquote",
]
