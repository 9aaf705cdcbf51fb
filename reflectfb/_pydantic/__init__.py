"""Lets pydantic, and so FastAPI, take tables, structs and unions.

pydantic finds a hook on each class. Only that hook imports it, so it loads only if the user's
program uses it.
"""

from __future__ import annotations

from typing import Any

from .. import _layout as layout

_HOOK = "__get_pydantic_core_schema__"


def add_pydantic_hook(cls: type, definition: layout.Definition) -> None:
    """pydantic keeps its own rules for enums, and for a plain dataclass that we merely store."""
    if not (definition.implicit or isinstance(definition, layout.Enum) or hasattr(cls, _HOOK)):
        type.__setattr__(cls, _HOOK, classmethod(_core_schema))


def _core_schema(_cls: type, source: Any, _handler: object) -> Any:
    from .core_schemas import core_schema_of

    return core_schema_of(source)
