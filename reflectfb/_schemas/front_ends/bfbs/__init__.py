"""The `.bfbs` front end. A binary schema is only data, so nothing in it is taken on trust."""

from .reader import read_bfbs

__all__ = ["read_bfbs"]
