"""Logs: size-prefixed records, one after another, in a file or from a connection."""

from .log import Log
from .streams import aiter_decode, iter_decode
from .writer import LogWriter

__all__ = ["Log", "LogWriter", "aiter_decode", "iter_decode"]
