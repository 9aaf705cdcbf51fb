"""The quick check of a lock, by a checksum in one of the file's comments.

The checksum covers both the class and the rest of the file. If it is right, neither has changed
since `reflectfb lock` compared them. If not, that proves nothing, and `comparing` decides, which
takes three times as long. So a later release may compute it in another way.
"""

from __future__ import annotations

import binascii
from typing import Any

from ... import _layout as layout
from ..._declare.lock_files import LOCK_FILES
from ..recording import recorded_attributes

_SETTINGS = ("identifier", "wide_prefix", "force_align", "base", "flags", "tag_type")


def has_current_fingerprint(table: layout.Table) -> bool:
    try:
        text = LOCK_FILES[table].read().decode().removeprefix("\ufeff")
    except (OSError, UnicodeDecodeError):
        return False
    return fingerprint_comment(table, text) in text


def fingerprint_comment(table: layout.Table, text: str) -> str:
    described = ascii((statements(text), [*map(_definition, layout.reachable(table))]))
    return f"// Fingerprint: {binascii.crc32(described.encode()):08x}"


def statements(text: str) -> list[str]:
    """The lines of a schema that are neither blank nor comments."""
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("//")]


def _definition(definition: Any) -> tuple[Any, ...]:
    items = definition.fields if hasattr(definition, "fields") else definition.members
    settings = [getattr(definition, name, None) for name in _SETTINGS]
    return type(definition).__name__, definition.full_name, settings, [*map(_item, items)]


def _item(item: Any) -> list[Any]:
    """Every part of a field or a member counts, unless it is named here."""
    parts = item._asdict()
    for name in ("attr", "metadata", "constraints"):
        parts.pop(name, None)
    if "type" in parts:
        parts["type"] = str(item.type), recorded_attributes(item)
    return list(parts.values())
