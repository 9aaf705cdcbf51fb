"""The calls that write, read and check whole buffers."""

from .._runtime.unknown_fields import Report
from .calls import decode, encode, verify
from .stream import iter_decode

__all__ = ["Report", "decode", "encode", "iter_decode", "verify"]
