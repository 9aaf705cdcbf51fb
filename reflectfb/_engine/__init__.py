"""The two engines, which hold the loops that read and write buffers, and the choice of one."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

from .protocol import Engine

_F = TypeVar("_F", bound=Callable[..., object])
_MODULES = {"c": "._native", "python": ".python"}
_PARTS = {"c": "._native_", "python": ".python."}


def load(name: str) -> Engine:
    if name not in _MODULES:
        raise ImportError(f"REFLECTFB_ENGINE must be 'c' or 'python', not {name!r}")
    if name == "c" and (lacking := _lacking_for_c()):
        raise ImportError(f"reflectfb's C engine needs {lacking}; unset REFLECTFB_ENGINE")
    try:
        return cast("Engine", importlib.import_module(_MODULES[name], __name__))
    except ModuleNotFoundError as error:
        if error.name != __name__ + _MODULES[name]:
            raise
        raise ImportError(
            "reflectfb's C engine is not built; reinstall with a C compiler"
        ) from error


def _lacking_for_c() -> str | None:
    """Why the C engine cannot run here, even if it is built."""
    if sys.byteorder != "little":
        return "a little-endian machine"
    if sys.version_info < (3, 14) and "free-threading" in sys.version:
        return "Python 3.14 or later, or a build with the GIL"
    return None


def _choose() -> Engine:
    if forced := os.environ.get("REFLECTFB_ENGINE"):
        return load(forced)
    if _lacking_for_c():
        return load("python")
    try:
        return load("c")
    except ImportError as error:
        import logging

        # If a dependency is missing, this fails as well, and there is nothing to warn of.
        engine = load("python")
        logging.getLogger("reflectfb").warning(
            "%s. Using the Python engine, which is many times slower. "
            "To choose it without this warning, set REFLECTFB_ENGINE=python.",
            error,
        )
        return engine


_imported = functools.cache(importlib.import_module)


def loops(part: str, engine: str | None = None) -> Any:
    """The module for one further job, such as `columns`, by default of the active engine."""
    return _imported(_PARTS[engine or active.NAME] + part, __name__)


def accelerated(function: _F) -> _F:
    """What is exported for `encode`, `decode`, `verify` or `view`: its fast call, if it has one."""
    function.__module__ = "reflectfb"
    stand_in: _F = active.fast_call(function)
    if stand_in is not function:
        functools.update_wrapper(stand_in, function)
    return stand_in


active: Engine = _choose()
ENGINE: Literal["c", "python"] = active.NAME
