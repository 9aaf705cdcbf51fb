"""Reads one annotation as a type of the layout model."""

from __future__ import annotations

import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin

import attrs

from .. import _layout as layout
from .._errors import SchemaError
from .._layout import Container
from .._layout.base import once
from .arrays import is_numpy_array
from .markers import As, Length, MemberOptions
from .scope import Scope, unresolved_names

_ATTRS_FIELD: Any = type(attrs.field())
_DEEPEST_ANNOTATION = 32
_PLAIN: dict[object, layout.Type] = {
    bool: layout.BOOL,
    int: layout.INT64,
    float: layout.FLOAT64,
    str: layout.STRING,
    bytes: layout.Vector(layout.UINT8, Container.BYTES),
}


class AnnotationReader:
    def __init__(self, scope: Scope, definition_of: Callable[[type], layout.Definition]) -> None:
        self.scope = scope
        self._definition_of = definition_of
        self._depth = 0

    @once
    def _evaluate(self) -> Callable[[str], Any]:
        return self.scope.evaluator()

    def read(self, annotation: Any) -> tuple[layout.Type, bool]:
        """The type, and whether the annotation allows None."""
        if self._depth > _DEEPEST_ANNOTATION:
            raise SchemaError("its annotation contains itself; only a table can do that")
        self._depth += 1
        try:
            return self._read(self.unalias(annotation))
        finally:
            self._depth -= 1

    def _read(self, annotation: Any) -> tuple[layout.Type, bool]:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self._annotated(arguments[0], tuple(map(self._mark, arguments[1:])))
        if choices := self._choices(annotation):
            others = [choice for choice in choices if choice is not types.NoneType]
            if len(others) > 1:
                raise SchemaError(
                    "`A | B` does not fix the order of the tags; declare a subclass of fb.Union"
                )
            return self.read(others[0])[0], True
        return self._concrete(annotation, origin, arguments), False

    def read_present(self, annotation: Any, place: str) -> layout.Type:
        """The type of something that is always there."""
        declared, optional = self.read(annotation)
        if optional:
            raise SchemaError(f"{place} cannot be None; remove `| None`")
        return declared

    def unalias(self, annotation: Any) -> Any:
        """What a quoted annotation, a `NewType` or a `type` alias stands for."""
        seen = []
        while annotation not in seen:
            seen.append(annotation)
            if isinstance(annotation, str):
                annotation = self._evaluate(annotation)
            elif isinstance(annotation, typing.ForwardRef):
                annotation = annotation.__forward_arg__
            elif isinstance(annotation, typing.NewType):
                annotation = annotation.__supertype__
            elif type(alias := get_origin(annotation) or annotation).__name__ == "TypeAliasType":
                with unresolved_names():
                    annotation = _substituted(alias, get_args(annotation))
        return annotation

    def _mark(self, mark: Any) -> Any:
        """Other libraries' marks pass. Ours, where they would have no effect, do not."""
        mark = self._defined(mark)
        if isinstance(mark, MemberOptions | _ATTRS_FIELD):
            raise SchemaError("write fb.field and fb.member after `=`, not inside Annotated")
        if mark is As or mark is Length:
            raise SchemaError(f"call fb.{mark.__name__} with its arguments")
        if get_origin(mark) is Annotated:
            raise SchemaError("a scalar type is no mark; write `fb.int8` or `list[fb.int8]` itself")
        return Length(self._defined(mark.length)) if isinstance(mark, Length) else mark

    def _defined(self, value: Any) -> Any:
        """From Python 3.14, any part of an annotation may be a forward reference."""
        return self.unalias(value) if isinstance(value, typing.ForwardRef) else value

    def _choices(self, annotation: Any) -> tuple[Any, ...]:
        is_choice = get_origin(annotation) in (typing.Union, types.UnionType)
        return get_args(annotation) if is_choice else ()

    def _annotated(self, inner: Any, marks: tuple[Any, ...]) -> tuple[layout.Type, bool]:
        # The last mark counts, so that `Annotated[fb.int32, As(...)]` is the adapter.
        for index, mark in reversed(list(enumerate(marks))):
            if isinstance(mark, layout.Scalar):
                return mark, False
            if isinstance(mark, As):
                return self._adapted(mark, inner), types.NoneType in self._choices(
                    self.unalias(inner)
                )
            if isinstance(mark, Length):
                vector, optional = self._annotated(inner, marks[:index])
                if not isinstance(vector, layout.Vector) or not isinstance(mark.length, int):
                    raise SchemaError("write a fixed array as `Annotated[list[T], fb.Length(3)]`")
                return layout.Array(vector.element, mark.length, vector.container), optional
        return self.read(inner)

    def _adapted(self, mark: As, python_type: Any) -> layout.Type:
        wire = self.read_present(mark.wire_type, "the wire type of fb.As")
        if any(isinstance(part, layout.Union) for part in (wire, getattr(wire, "element", None))):
            raise SchemaError("fb.As cannot store a value as a union; wrap the union in a table")
        to_wire, from_wire = map(self._defined, (mark.to_wire, mark.from_wire))
        if not (callable(to_wire) and callable(from_wire)):
            raise SchemaError("fb.As takes a wire type and two functions: to_wire, from_wire")
        return layout.Adapted(wire, to_wire, from_wire, python_type)

    def _concrete(self, annotation: Any, origin: Any, arguments: tuple[Any, ...]) -> layout.Type:
        if origin is list and len(arguments) == 1:
            return self._vector(arguments[0], Container.LIST)
        if origin is tuple and arguments[1:] == (...,):
            return self._vector(arguments[0], Container.TUPLE)
        if is_numpy_array(origin or annotation):
            return layout.Vector(_numpy_element(arguments), Container.NUMPY)
        if (origin or annotation) in (list, tuple):
            raise SchemaError("write a vector as `list[T]` or `tuple[T, ...]`")
        if isinstance(annotation, type):
            return _PLAIN.get(annotation) or self._definition_of(annotation)
        raise unsupported(annotation)

    def _vector(self, annotation: Any, container: Container) -> layout.Vector:
        element, optional = self.read(annotation)
        if optional and not isinstance(element, layout.Union):
            raise SchemaError("only a vector of unions can hold None; remove the inner `| None`")
        return layout.Vector(element, container)


def unsupported(annotation: object) -> SchemaError:
    name = annotation.__qualname__ if isinstance(annotation, type) else repr(annotation)
    return SchemaError(
        f"{name} has no FlatBuffers form; use a scalar, str, bytes, list, attrs class, IntEnum or "
        "fb.Union, or store it as one of those with fb.As"
    )


def _substituted(alias: Any, arguments: tuple[Any, ...]) -> Any:
    """The value of a `type` alias, which may use its parameters in any order, or not at all."""
    value, given = alias.__value__, dict(zip(alias.__type_params__, arguments, strict=False))
    if isinstance(value, TypeVar):
        return given.get(value, value)
    used = getattr(value, "__parameters__", ()) if given else ()
    return value[tuple(given.get(parameter, parameter) for parameter in used)] if used else value


def _numpy_element(arguments: tuple[Any, ...]) -> layout.Scalar:
    numpy = sys.modules["numpy"]
    element = arguments[-1] if arguments else None
    element = next(iter(get_args(element)), element)
    for scalar in layout.SCALARS:
        if element is numpy.dtype(scalar.name).type:
            return scalar
    raise SchemaError(
        "give the array a bool, integer, float32 or float64 element, as in `NDArray[numpy.float32]`"
    )
