"""The calls that write, read and check whole buffers."""

from .._engine.findings import Report
from .codec import decode, encode, verify
from .stream import iter_decode

__all__ = ["Report", "decode", "encode", "iter_decode", "verify"]
