"""Numbers, types and untrusted text, as people should see them."""

from __future__ import annotations

import json
import re

from .. import _layout as layout

_BEYOND_ASCII_TEXT = re.compile(r"[^ -~]")


def printable(text: str) -> str:
    """The text with JSON's escapes for controls, direction marks and other invisible characters."""
    return text if text.isprintable() else _BEYOND_ASCII_TEXT.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() else json.dumps(match[0])[1:-1]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_name(declared: layout.Type) -> str:
    """A type as a schema spells it, without namespaces."""
    match stored := layout.wire_type(declared):
        case layout.Definition():
            return stored.name
        case layout.Scalar():
            return stored.keyword
        case layout.Vector():
            return f"[{short_name(stored.element)}]"
        case layout.Array():
            return f"[{short_name(stored.element)}:{stored.length}]"
        case layout.Nested():
            return f"nested {stored.table.name}"
    return str(stored)
