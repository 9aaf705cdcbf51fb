"""The calls that write, read and check whole buffers."""

from .._runtime.unknown_fields import Report
from .calls import decode, encode, encode_into, verify
from .stream import iter_decode

__all__ = ["Report", "decode", "encode", "encode_into", "iter_decode", "verify"]
