"""Finds the names that a class's quoted annotations can use."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .._errors import SchemaError

_UNSET = object()
_CLASS_VARIABLE = re.compile(r"""(ForwardRef\()?["']?(\w+\.)?ClassVar\b""")


class UnresolvedName(SchemaError):
    """An annotation uses a name that is not defined, or not yet."""


@contextmanager
def unresolved_names() -> Iterator[None]:
    """Turn the errors of evaluating an annotation into ours."""
    try:
        yield
    except (NameError, AttributeError) as error:
        reason = f"in its annotation, {error}; define or import it before the class is used"
        raise UnresolvedName(reason) from error
    except Exception as error:
        raise SchemaError(f"its annotation fails: {error}") from error


def own_annotations(cls: type) -> dict[str, Any]:
    """Those of the class's own body, without `ClassVar`s, as far as they can be read now."""
    if sys.version_info >= (3, 14):
        import annotationlib

        found = annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    else:
        found = vars(cls).get("__annotations__", {})
    return {name: hint for name, hint in found.items() if not _CLASS_VARIABLE.match(str(hint))}


class _LocalNames(dict[str, Any]):
    """A local variable that is not set yet still hides a global of its name."""

    def __getitem__(self, name: str) -> Any:
        if (value := super().__getitem__(name)) is _UNSET:
            raise NameError(f"name {name!r} is not defined")
        return value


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
        names = _LocalNames()
        for frame in self._frames:
            names.update(dict.fromkeys(frame.f_code.co_varnames + frame.f_code.co_cellvars, _UNSET))
            names.update(frame.f_locals)
        names.update((k, v) for k, v in vars(self._cls).items() if isinstance(v, type))
        names[self._cls.__name__] = self._cls
        with unresolved_names():
            return eval(annotation, self._globals, names)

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
