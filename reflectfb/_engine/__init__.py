"""The two engines, which hold the loops that read and write buffers, and the choice of one."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

from .protocol import Engine

_F = TypeVar("_F", bound=Callable[..., object])
_MODULES = {"c": "._native", "python": ".python"}
_PARTS = {"c": "._native_", "python": ".python."}


def load(name: str) -> Engine:
    if name not in _MODULES:
        raise ImportError(f"REFLECTFB_ENGINE must be 'c' or 'python', not {name!r}")
    try:
        return cast("Engine", importlib.import_module(_MODULES[name], __name__))
    except ModuleNotFoundError as error:
        raise ImportError(
            "reflectfb's C engine is not built; reinstall with a C compiler, "
            "or unset REFLECTFB_ENGINE"
        ) from error


def _choose() -> Engine:
    if forced := os.environ.get("REFLECTFB_ENGINE"):
        return load(forced)
    try:
        return load("c")
    except ImportError:
        return load("python")


def loops(part: str, engine: str | None = None) -> Any:
    """The module for one further job, such as `columns`, by default of the active engine."""
    return importlib.import_module(_PARTS[engine or active.NAME] + part, __name__)


def accelerated(function: _F) -> _F:
    """The form in which `encode`, `decode`, `verify` and `view` are exported."""
    function.__module__ = "reflectfb"
    stand_in: _F = active.fast_call(function)
    if stand_in is not function:
        functools.update_wrapper(stand_in, function)
    return stand_in


active: Engine = _choose()
ENGINE: Literal["c", "python"] = active.NAME
