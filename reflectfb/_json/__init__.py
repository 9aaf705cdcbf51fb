"""JSON and dicts: one mapping between objects and plain data, and that data as text."""

import importlib
from typing import TYPE_CHECKING

from .public import configure_converter, from_dict, from_json, to_dict, to_json

# Other parts of reflectfb use these. They load when first asked for, to keep importing cheap.
_MODULES = {
    "format_json": ".writer",
    "noting_losses": ".settings",
    "plain_data": ".running",
    "write_json": ".writer",
}

if TYPE_CHECKING:
    from .running import plain_data
    from .settings import noting_losses
    from .writer import format_json, write_json
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name], __name__), name)


__all__ = [
    "configure_converter",
    "format_json",
    "from_dict",
    "from_json",
    "noting_losses",
    "plain_data",
    "to_dict",
    "to_json",
    "write_json",
]
