"""Finds the names that a class's quoted annotations can use."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, UnionType
from typing import Annotated, Any

from .._errors import SchemaError
from .._tuples import NamedTuple
from .stack_frames import (
    classes_to_come,
    encloses,
    enclosing_functions,
    is_function,
    local_names,
    running_frames,
)

_CLASS_VARIABLE = r"""(ForwardRef\()?["']?(\w+\.)?ClassVar\b"""
DIRECT_HINTS = frozenset({type, UnionType, type(Annotated[int, ""])})
"""The types of the usual hints, which need no closer look to rule out an alias or a `ClassVar`."""


class UnresolvedName(SchemaError):
    """An annotation uses a name that is not defined, or not yet."""


@contextmanager
def unresolved_names() -> Iterator[None]:
    """Turn the errors of evaluating an annotation into ours."""
    try:
        yield
    except (NameError, AttributeError) as error:
        reason = f"in its annotation, {error}; define or import it before the class is used"
        raise UnresolvedName(reason, code="unknown_name") from error
    except Exception as error:
        raise SchemaError(f"its annotation fails: {error}") from error


def own_annotations(cls: type) -> dict[str, Any]:
    """The annotations in the class's own body, without `ClassVar`s. Some may be unevaluated."""
    if sys.version_info >= (3, 14):
        import annotationlib

        found = annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    else:
        found = vars(cls).get("__annotations__", {})
    return {name: hint for name, hint in found.items() if not _is_class_variable(hint)}


def _is_class_variable(hint: object) -> bool:
    return type(hint) not in DIRECT_HINTS and bool(re.match(_CLASS_VARIABLE, str(hint)))


def has_forward_reference(hint: object) -> bool:
    return type(hint) is not type and "ForwardRef(" in repr(hint)


class _Hidden(NamedTuple):
    """A local name that has no value now. It must not fall back to a global or a built-in."""

    error: type[Exception]
    reason: str


_UNSET = _Hidden(NameError, "is not defined")
_TO_COME = _Hidden(NameError, "is not defined yet, as it is that of a class further down")
_GONE = _Hidden(
    ValueError,
    "belongs to a function that has returned; declare the class with @fb.table directly in it",
)


class LocalNames(dict[str, Any]):
    """Local names for `eval`, of which the hidden ones raise their error."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(value := super().__getitem__(name), _Hidden):
            reason = f"name {name!r} {value.reason}"
            raise NameError(reason, name=name) if value.error is NameError else value.error(reason)
        return value


class Scope:
    """The module of a class, and the running functions and class bodies that enclose it.

    It keeps the stack frames, and not copies of their variables, so that an annotation can name
    a class that the function defines later.
    """

    def __init__(self, cls: type, referrer: Scope | None = None) -> None:
        self._cls = cls
        self._globals: dict[str, Any] = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        callers = [f for f in running_frames() if f.f_globals.get("__name__") == cls.__module__]
        if callers:
            self._globals = callers[0].f_globals
        enclosing: dict[str, FrameType] = {}
        for frame in (*callers, *(referrer._frames if referrer else ())):
            if encloses(frame.f_code, cls):
                enclosing.setdefault(frame.f_code.co_qualname, frame)
        self._frames: list[FrameType] = [enclosing[name] for name in sorted(enclosing, key=len)]

    def evaluate(self, annotation: str, names: LocalNames) -> Any:
        with unresolved_names():
            return eval(annotation, self._globals, names)

    def requoted(self, hints: dict[str, Any], names: Callable[[], LocalNames]) -> dict[str, str]:
        """The text of the annotations that Python 3.14 evaluated too early.

        It evaluates them when attrs first looks. If a class further down has a name that is bound
        already, say to a built-in, the annotation has then taken that older value.
        """
        if sys.version_info >= (3, 14) and (annotate := self._cls.__annotate__):
            import annotationlib

            used = annotate.__code__.co_names + annotate.__code__.co_freevars
            if early := {n for n, v in names().items() if v is _TO_COME and n in used}:
                texts = annotationlib.get_annotations(self._cls, format=annotationlib.Format.STRING)
                return {
                    name: texts[name]
                    for name, hint in hints.items()
                    # A lambda's text is only `<function ...>`, which cannot be evaluated.
                    if not (has_forward_reference(hint) or "<" in texts[name])
                    and early.intersection(re.findall(r"\w+", texts[name]))
                }
        return {}

    def release(self) -> None:
        """Let go of the enclosing functions' variables."""
        self._frames = []

    def names(self) -> LocalNames:
        """The names as they stand now, without globals and built-ins.

        They are added from the outermost scope to the innermost, so that the nearest one wins.
        """
        names, running = LocalNames(), list(running_frames())
        for frame in self._frames:
            # Python itself does not look in an enclosing class, so that is only a last resort.
            if not is_function(frame.f_code):
                own = frame.f_locals.keys() - self._globals.keys() - vars(builtins).keys()
                names.update({name: frame.f_locals[name] for name in own})
        for frame in running:
            if frame.f_globals is self._globals and frame.f_code.co_name == "<module>":
                names.update(dict.fromkeys(classes_to_come(frame), _TO_COME))
        for code in enclosing_functions(self._cls, self._globals):
            names.update(dict.fromkeys(local_names(code), _GONE))
        for frame in self._frames:
            if is_function(frame.f_code):
                names.update(dict.fromkeys(local_names(frame.f_code), _UNSET))
                names.update(frame.f_locals)
                if frame in running:
                    names.update(dict.fromkeys(classes_to_come(frame), _TO_COME))
        names.update((k, v) for k, v in vars(self._cls).items() if isinstance(v, type))
        names.update((p.__name__, p) for p in getattr(self._cls, "__type_params__", ()))
        names[self._cls.__name__] = self._cls
        return names
