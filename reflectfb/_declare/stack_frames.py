"""Reads the code around a class, to learn of names that are not bound yet or not any more."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any


def running_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_NEWLOCALS)


def local_names(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames + code.co_cellvars


def classes_to_come(frame: FrameType) -> set[str]:
    """The classes that a running module or function first defines below its current line.

    Such a name may be bound already: to a built-in, an import, or the class from before a reload
    or from a loop's last turn.
    """
    line = frame.f_lineno
    bodies = [code for code in _inner_codes(frame.f_code) if not is_function(code)]
    defined = {body.co_name for body in bodies if body.co_firstlineno < line}
    return {body.co_name for body in bodies} - defined


def enclosing_functions(cls: type, module: dict[str, Any]) -> Iterator[CodeType]:
    """The code of the functions around a class, outermost first, if its module leads to them."""
    path, is_local, _ = cls.__qualname__.partition(".<locals>.")
    first, *rest = path.split(".")
    outermost: Any = module.get(first) if is_local else None
    for name in rest:
        outermost = getattr(outermost, name, None)
    code = getattr(inspect.unwrap(outermost), "__code__", None)
    codes = [code] if isinstance(code, CodeType) else []
    for code in codes:
        if encloses(code, cls):
            codes += _inner_codes(code)
            if is_function(code):
                yield code


def encloses(code: CodeType, cls: type) -> bool:
    return cls.__qualname__.startswith(f"{code.co_qualname}.")


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]
