"""The calls that write, read and check whole buffers."""

from .._runtime.unknown_fields import Report
from .decoding import decode, verify
from .encoding import encode, encode_into

__all__ = ["Report", "decode", "encode", "encode_into", "verify"]
