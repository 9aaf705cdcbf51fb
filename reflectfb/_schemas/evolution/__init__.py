"""Finds the changes that make one version of a schema refuse or misread another's data."""

from .comparison import compare

__all__ = ["compare"]
