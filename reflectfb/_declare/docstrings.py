"""Docstrings, which become a schema's doc comments."""

from __future__ import annotations

import inspect

from .. import _layout as layout

_STOCK_ENUM_DOC = "An enumeration."


def documentation(cls: type) -> layout.Annotations:
    doc = vars(cls).get("__doc__")
    # A dataclass with no docstring gets its signature as one.
    is_signature = hasattr(cls, "__dataclass_fields__") and str(doc).startswith(f"{cls.__name__}(")
    return layout.Annotations(() if doc == _STOCK_ENUM_DOC or is_signature else _comment(doc))


def _comment(doc: str | None) -> tuple[str, ...]:
    return tuple(f" {line}".rstrip() for line in inspect.cleandoc(doc or "").splitlines())
