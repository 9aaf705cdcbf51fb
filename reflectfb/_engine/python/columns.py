"""Turns records into the buffers of columns, and back.

These loops also say what is wrong with a row that the C loops stop at, and take the rare rows that
C leaves out: those whose text needs an error handler, or that write behind 64-bit offsets.
"""

from __future__ import annotations

from .column_reads import read_elements, read_records
from .column_writes import write_records

__all__ = ["read_elements", "read_records", "write_records"]
