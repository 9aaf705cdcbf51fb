"""Finds the names that a class's quoted annotations can use."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .._errors import SchemaError


class UnresolvedName(SchemaError):
    """An annotation uses a name that is not defined, or not yet."""


class Scope:
    """The module of a class, and the running functions and class bodies that enclose it.

    Frames are kept, and not copies of their variables, so that a class can refer to one that
    its function defines later.
    """

    def __init__(self, cls: type, referrer: Scope | None = None) -> None:
        self._cls = cls
        self._globals: dict[str, Any] = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        callers = [frame for frame in _stack() if frame.f_globals.get("__name__") == cls.__module__]
        if callers:
            self._globals = callers[0].f_globals
        enclosing: dict[str, FrameType] = {}
        for frame in (*callers, *(referrer._frames if referrer else ())):
            if cls.__qualname__.startswith(f"{frame.f_code.co_qualname}."):
                enclosing.setdefault(frame.f_code.co_qualname, frame)
        self._frames: list[FrameType] = [enclosing[name] for name in sorted(enclosing, key=len)]

    def evaluate(self, annotation: str) -> Any:
        names: dict[str, Any] = {}
        for frame in self._frames:
            names.update(frame.f_locals)
        names.update((k, v) for k, v in vars(self._cls).items() if isinstance(v, type))
        names[self._cls.__name__] = self._cls
        try:
            return eval(annotation, self._globals, names)
        except (NameError, AttributeError) as error:
            raise UnresolvedName(
                f"in its annotation, {error}; define or import it before the class is used"
            ) from error
        except Exception as error:
            raise SchemaError(f"its annotation {annotation!r} fails: {error}") from error

    def release(self) -> None:
        """Let go of the enclosing functions' variables."""
        self._frames = []


def _stack() -> list[FrameType]:
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames
