"""Finds the names that a class's quoted annotations can use."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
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


class _Names(dict[str, Any]):
    """A name that is not set yet still hides a global or a built-in."""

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

    def evaluator(self) -> Callable[[str], Any]:
        """A function that evaluates annotations with the names as they stand now."""
        names = _Names()
        for frame in _stack():
            if frame.f_globals is self._globals and frame.f_code.co_name == "<module>":
                names.update(dict.fromkeys(_classes_to_come(frame), _UNSET))
        for frame in self._frames:
            names.update(dict.fromkeys(frame.f_code.co_varnames + frame.f_code.co_cellvars, _UNSET))
            names.update(frame.f_locals)
        names.update((k, v) for k, v in vars(self._cls).items() if isinstance(v, type))
        names[self._cls.__name__] = self._cls

        def evaluate(annotation: str) -> Any:
            with unresolved_names():
                return eval(annotation, self._globals, names)

        return evaluate

    def release(self) -> None:
        """Let go of the enclosing functions' variables."""
        self._frames = []


def _classes_to_come(module: FrameType) -> set[str]:
    """Those that a running module has yet to define for the first time.

    Such a name may be bound already: to a built-in, an import, or the class from before a reload.
    """
    line = module.f_lineno
    bodies = [
        code
        for code in module.f_code.co_consts
        if type(code) is CodeType and not code.co_flags & inspect.CO_NEWLOCALS
    ]
    defined = {body.co_name for body in bodies if body.co_firstlineno < line}
    return {body.co_name for body in bodies} - defined


def _stack() -> list[FrameType]:
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames
