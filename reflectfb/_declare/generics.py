"""Generic classes: `Page[str]` and `Page[int]` are two tables that share the class `Page`."""

from __future__ import annotations

import enum
import functools
import operator
import re
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, get_args, get_origin

from .. import _layout as layout
from .._errors import SchemaError
from .attributes import has_attributes

Bindings: TypeAlias = Mapping[Any, Any]
"""The annotation that each of a class's type variables stands for."""

_DEEPEST_ARGUMENT = 16
_SCALAR_OF: dict[object, layout.Scalar] = {int: layout.INT64, float: layout.FLOAT64}


def is_class(hint: object) -> bool:
    """Whether `hint` is a class, or a generic table's class with its arguments."""
    return isinstance(hint, type) or is_specialized(hint)


def is_specialized(hint: object) -> bool:
    origin = get_origin(hint)
    return isinstance(origin, type) and has_attributes(origin)


def class_of(value: object) -> Any:
    """The class of `value`, with the arguments that it was made or decoded with."""
    return getattr(value, "__orig_class__", None) or type(value)


def parameters_of(cls: Any) -> tuple[Any, ...]:
    """A class's type variables. Python lists none if it has them from a base like `Sequence[T]`."""
    bases = vars(cls).get("__orig_bases__", ()) if isinstance(cls, type) else ()
    of_bases = (
        each for base in bases if get_origin(base) for each in getattr(base, "__parameters__", ())
    )
    return getattr(cls, "__parameters__", ()) or tuple(dict.fromkeys(of_bases))


def bindings_of(hint: Any) -> Bindings:
    return dict(zip(parameters_of(get_origin(hint)), get_args(hint), strict=False))


def concrete(hint: Any, look_up: Callable[[Any], Any], depth: int = 0) -> Any:
    """`hint` in one spelling for each type, so that it means the same in any scope.

    `look_up` gives what a quoted name, an alias or a type variable stands for.
    """
    if depth > _DEEPEST_ARGUMENT:
        raise SchemaError(
            "its type arguments nest without end; a class cannot wrap its own", code="too_deep"
        )
    hint = look_up(hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is None or origin is Literal or not arguments:
        return hint
    if origin is Annotated:
        inner, marks = concrete(arguments[0], look_up, depth + 1), arguments[1:]
        return inner if marks == (_SCALAR_OF.get(inner),) else Annotated[(inner, *marks)]
    parts = tuple(concrete(argument, look_up, depth + 1) for argument in arguments)
    is_choice = origin in (typing.Union, types.UnionType)
    return functools.reduce(operator.or_, parts) if is_choice else origin[parts]


def as_base(base: type, hint: Any, look_up: Callable[[Any], Any]) -> Any:
    """`base`, with the arguments that the class `hint` gives it, perhaps through other bases."""
    while (cls := get_origin(hint) or hint) is not base:
        stated = vars(cls).get("__orig_bases__", cls.__bases__)
        parent = next(b for b in stated if base in getattr(get_origin(b) or b, "__mro__", ()))
        bindings = bindings_of(hint)

        def bound(part: Any, bindings: Bindings = bindings) -> Any:
            part = look_up(part)
            return bindings.get(part, part) if isinstance(part, TypeVar) else part

        hint = concrete(parent, bound)
    return hint


def specialized_name(name: str, hint: Any) -> str:
    """The name in schemas: `Pair_String_ListInt32` for `Pair[str, list[fb.int32]]`.

    Users' code in other languages relies on these names: they must never change.
    """
    return "_".join([name, *map(_spelled, get_args(hint))])


def _spelled(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        scalars = [mark for mark in arguments if isinstance(mark, layout.Scalar)]
        return scalars[-1].name.capitalize() if scalars else _spelled(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return "Optional" + "".join(_spelled(a) for a in arguments if a is not types.NoneType)
    if origin is Literal:
        return "".join(sorted(map(_spelled, arguments)))
    if origin is not None:
        return "".join(map(_spelled, (origin, *arguments)))
    if hint is str:
        return "String"
    if isinstance(hint, enum.Enum):
        hint = hint.value
    named = _SCALAR_OF.get(hint) or (isinstance(hint, type) and layout.attached_layout(hint))
    words = re.findall(r"\w+", named.name if named else str(getattr(hint, "__name__", hint)))
    return "" if hint is ... else "".join(word[0].upper() + word[1:] for word in words)
