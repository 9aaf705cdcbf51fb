"""The paths of `pathlib`, stored as text with forward slashes, which every system reads."""

from __future__ import annotations

import pathlib
from typing import Any

from .._layout import STRING, Adapted, Form
from .._runtime.coercion import wrong_type


def _entry(cls: type[pathlib.PurePath]) -> Adapted:
    def to_wire(value: object) -> str:
        if not isinstance(value, cls):
            raise wrong_type(cls.__name__, value)
        return value.as_posix()

    def strategy(st: Any, *_: object) -> Any:
        return st.text("abcé ./-_0", max_size=12).map(cls)

    form = Form(
        f"pathlib.{cls.__name__}",
        "A path, with forward slashes.",
        surely_valid="^",
        strategy=strategy,
    )
    return Adapted(STRING, to_wire, cls, cls, form)


_ENTRIES = [
    _entry(cls)
    for cls in (pathlib.Path, pathlib.PurePath, pathlib.PurePosixPath, pathlib.PureWindowsPath)
]


def entries(_: str) -> list[Adapted]:
    return _ENTRIES
