"""The calls that write, read and check whole buffers."""

from .._runtime.unknown_fields import Report
from .copies import drop_unknown, evolve
from .decoding import decode, verify
from .encoding import encode, encode_into

__all__ = ["Report", "decode", "drop_unknown", "encode", "encode_into", "evolve", "verify"]
