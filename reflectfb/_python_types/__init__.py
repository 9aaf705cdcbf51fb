"""The Python types that need no `fb.As`, such as `datetime` and `dict`.

Each is one entry: an `Adapted`, with its stored type and its two conversions, whose `Form` has
all that the back ends need to show it. Nothing here reads annotations.
"""

from __future__ import annotations

import importlib

from .._layout import Adapted

_MODULES = {
    "datetime": "times",
    "decimal": "decimals",
    "ipaddress": "addresses",
    "numpy": "arrays",
    "pathlib": "paths",
    "uuid": "uuids",
}
"""For each module whose types we store, ours that has a function `entries` for its types.

Those modules are slow to import, so each is loaded only once a schema uses it.
"""


def standard_type(name: str, namespace: str) -> Adapted | None:
    """The entry of a class such as `datetime.date`. A struct that it needs goes in `namespace`."""
    ours = _MODULES.get(name.partition(".")[0])
    entries = importlib.import_module(f".{ours}", __name__).entries(namespace) if ours else ()
    return next((entry for entry in entries if entry.form.name == name), None)
