"""The `.fbs` front end: files are gathered, parsed into declarations, and resolved to layouts."""

from .files import SchemaFile, gather, read_text
from .reader import read_fbs

__all__ = ["SchemaFile", "gather", "read_fbs", "read_text"]
