"""Logs: size-prefixed records, one after another, in a file or from a connection."""

from .asynchronous import aiter_decode
from .log import Log

__all__ = ["Log", "aiter_decode"]
