"""Reads one annotation as a type of the layout model."""

from __future__ import annotations

import collections
import functools
import sys
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import Annotated, Any, Final, Literal, TypeVar, get_args, get_origin

from .. import _layout as layout
from .._errors import SchemaError
from .._layout import Container
from .._layout.constraints import Constraints
from .._python_types import standard_type
from .._python_types.choices import choice
from .._python_types.containers import as_element, map_of, set_of
from .._python_types.synthetic import Naming
from .arrays import is_numpy_array
from .constraints import marked_constraints
from .enums import as_declared, string_enum
from .generics import Bindings, concrete, is_specialized
from .markers import As, Length, MemberOptions, is_attrs_field
from .refusals import bare_union, full_name, unsupported
from .scope import DIRECT_HINTS, Scope, UnresolvedName, unresolved_names

_DEEPEST_ANNOTATION = 32
_BUILT_IN: dict[object, layout.Type] = {
    bool: layout.BOOL,
    int: layout.INT64,
    float: layout.FLOAT64,
    str: layout.STRING,
    bytes: layout.Vector(layout.UINT8, Container.BYTES),
}
_READ_AS: dict[object, type] = {
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Mapping: dict,
    abc.MutableMapping: dict,
    abc.Set: frozenset,
    abc.MutableSet: set,
}
_SPELLINGS: dict[object, str] = {
    **dict.fromkeys((list, tuple), "a vector as `list[T]` or `tuple[T, ...]`"),
    **dict.fromkeys((set, frozenset), "a set as `set[T]` or `frozenset[T]`"),
    dict: "a dict as `dict[K, V]`",
    collections.Counter: "a counter as `Counter[K]`",
}


class AnnotationReader:
    """Reads the annotations of `owner`, whose type variables stand for `bindings`."""

    def __init__(
        self,
        scope: Scope,
        definition_of: Callable[[Any, Scope], layout.Definition],
        owner: layout.Definition | None = None,
        bindings: Bindings | None = None,
    ) -> None:
        self.scope = scope
        self._definition_of = definition_of
        self._owner = owner
        self._bindings = bindings or {}
        self._names = functools.cache(scope.names)
        self._depth = 0
        self._shaped_arrays: int | None = None
        """While a field with `shaped=True` is read, how many arrays it has had."""

    def read(self, annotation: Any, field: str = "") -> tuple[layout.Type, bool]:
        """The type, and whether the annotation allows None. `field` names its synthetic tables."""
        return self._read(
            annotation, Naming.of_field(self._owner, field) if self._owner else Naming()
        )

    def read_shaped(self, annotation: Any, field: str) -> tuple[layout.Type, bool]:
        """`read`, with each numpy array in the annotation keeping its shape."""
        self._shaped_arrays = 0
        try:
            result = self.read(annotation, field)
            if not self._shaped_arrays:
                raise SchemaError("shaped=True is for arrays, such as `NDArray[numpy.float32]`")
            return result
        finally:
            self._shaped_arrays = None

    def read_present(self, annotation: Any, place: str, field: str = "") -> layout.Type:
        """The type of something that is always there. `place` says what it is, for an error."""
        return _present(self.read(annotation, field), place)

    def unalias(self, annotation: Any) -> Any:
        """What a quoted annotation, a `NewType` or a `type` alias stands for."""
        seen = []
        while annotation not in seen:
            seen.append(annotation)
            if isinstance(annotation, str):
                annotation = self.scope.evaluate(annotation, self._names())
            elif isinstance(annotation, typing.ForwardRef):
                annotation = annotation.__forward_arg__
            elif isinstance(annotation, typing.NewType):
                annotation = annotation.__supertype__
            elif type(alias := get_origin(annotation) or annotation).__name__ == "TypeAliasType":
                with unresolved_names():
                    annotation = _substituted(alias, get_args(annotation))
        return annotation

    def requoted(self, hints: dict[str, Any]) -> dict[str, str]:
        """Those of `hints` that must be evaluated anew, as text. See `Scope.requoted`."""
        return self.scope.requoted(hints, self._names)

    def constraints(self, annotation: Any) -> Constraints:
        return marked_constraints(annotation, self._look_up)

    def plain_data_kind(self, annotation: Any) -> Any:
        """`Any`, `dict` or `list` if the annotation is one that a FlexBuffer holds; else None."""
        annotation = self._look_up(annotation)
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Annotated:
            is_adapted = any(isinstance(mark, As) for mark in arguments)
            return None if is_adapted else self.plain_data_kind(arguments[0])
        others = [each for each in _choices(annotation) if each is not types.NoneType]
        if len(others) == 1:
            return self.plain_data_kind(others[0])
        kind = _READ_AS.get(origin, origin) if isinstance(origin, type) else origin
        given = tuple(map(self._look_up, arguments))
        is_plain = (kind, given) in (
            (Any, ()),
            (dict, (str, Any)),
            (dict, ()),
            (list, (Any,)),
            (list, ()),
        )
        return kind if is_plain else None

    def allows_none(self, annotation: Any) -> bool:
        annotation = self._look_up(annotation)
        if get_origin(annotation) is Annotated:
            return self.allows_none(get_args(annotation)[0])
        return types.NoneType in _choices(annotation)

    def _look_up(self, annotation: Any) -> Any:
        """`unalias`, and then what a type variable or `Final[T]` stands for."""
        if type(annotation) in DIRECT_HINTS:
            return annotation
        annotation = self.unalias(annotation)
        if get_origin(annotation) is Final:
            annotation = self.unalias(get_args(annotation)[0])
        if isinstance(annotation, TypeVar):
            return self._bindings.get(annotation, annotation)
        return annotation

    def _read(self, annotation: Any, naming: Naming) -> tuple[layout.Type, bool]:
        if self._depth > _DEEPEST_ANNOTATION:
            raise SchemaError("its annotation contains itself; only a table can do that")
        self._depth += 1
        try:
            return self._maybe_optional(self._look_up(annotation), naming)
        finally:
            self._depth -= 1

    def _maybe_optional(self, annotation: Any, naming: Naming) -> tuple[layout.Type, bool]:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self._annotated(arguments[0], tuple(map(self._mark, arguments[1:])), naming)
        if origin is Literal:
            return _literal(annotation), None in arguments
        if choices := _choices(annotation):
            others = [each for each in choices if each is not types.NoneType]
            if len(others) > 1 and all(get_origin(self._look_up(o)) is Literal for o in others):
                merged: Any = sum((get_args(self._look_up(each)) for each in others), ())
                return _literal(Literal[merged]), None in merged or len(others) < len(choices)
            if len(others) > 1:
                raise bare_union([*map(self._look_up, others)])
            return self._read(others[0], naming)[0], True
        if is_specialized(annotation):
            return self._definition_of(concrete(annotation, self._look_up), self.scope), False
        return self._collection(annotation, naming) or self._single(annotation, naming), False

    def _mark(self, mark: Any) -> Any:
        """One of the marks in `Annotated`. Ours are refused where they would have no effect."""
        mark = self._defined(mark)
        if isinstance(mark, MemberOptions) or is_attrs_field(mark):
            raise SchemaError("write fb.field and fb.member after `=`, not inside Annotated")
        if mark is As or mark is Length:
            raise SchemaError(f"call fb.{mark.__name__} with its arguments")
        if get_origin(mark) is Annotated:
            raise SchemaError("a scalar type is no mark; write `fb.int8` or `list[fb.int8]` itself")
        return Length(self._defined(mark.length)) if isinstance(mark, Length) else mark

    def _defined(self, value: Any) -> Any:
        """From Python 3.14, any part of an annotation may be a forward reference."""
        return self.unalias(value) if isinstance(value, typing.ForwardRef) else value

    def _annotated(
        self, inner: Any, marks: tuple[Any, ...], naming: Naming
    ) -> tuple[layout.Type, bool]:
        # The last mark counts, so that `Annotated[fb.int32, As(...)]` is the adapter.
        for index, mark in reversed(list(enumerate(marks))):
            if isinstance(mark, layout.Scalar):
                return mark, False
            if isinstance(mark, As):
                return self._adapted(mark, inner, naming), self.allows_none(inner)
            if isinstance(mark, Length):
                vector, optional = self._annotated(inner, marks[:index], naming)
                if not isinstance(vector, layout.Vector) or not isinstance(mark.length, int):
                    raise SchemaError("write a fixed array as `Annotated[list[T], fb.Length(3)]`")
                return layout.Array(vector.element, mark.length, vector.container), optional
        return self._read(inner, naming)

    def _adapted(self, mark: As, python_type: Any, naming: Naming) -> layout.Type:
        wire = _present(self._read(mark.wire_type, naming), "the wire type of fb.As")
        if any(isinstance(part, layout.Union) for part in (wire, getattr(wire, "element", None))):
            raise SchemaError(
                "fb.As cannot store a value as a union; wrap the union in a table",
                code="unsupported",
            )
        to_wire, from_wire = map(self._defined, (mark.to_wire, mark.from_wire))
        if not (callable(to_wire) and callable(from_wire)):
            raise SchemaError("fb.As takes a wire type and two functions: to_wire, from_wire")
        return layout.Adapted(wire, to_wire, from_wire, python_type)

    def _collection(self, annotation: Any, naming: Naming) -> layout.Type | None:
        kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if not isinstance(kind, type):
            return None
        kind = _READ_AS.get(kind, kind)
        if kind is list and len(arguments) == 1:
            return layout.Vector(self._element(arguments[0], naming), Container.LIST)
        if kind is tuple and arguments[1:] == (...,):
            return layout.Vector(self._element(arguments[0], naming), Container.TUPLE)
        if kind is tuple and arguments and ... not in arguments:
            naming = naming.plus("Tuple")
            from .._python_types.records import tuple_of

            items = [
                (*self._read(each, naming.plus(f"Item{n}")), self.constraints(each))
                for n, each in enumerate(arguments)
            ]
            return tuple_of(items, naming)
        if kind in (set, frozenset) and len(arguments) == 1:
            return set_of(self._element(arguments[0], naming), kind)
        if kind is collections.Counter and len(arguments) == 1:
            arguments += (int,)
        if kind in (dict, collections.Counter) and len(arguments) == 2:
            entry = naming.plus("Entry")
            key = _present(self._read(arguments[0], entry), "a dict's key")
            return map_of(key, *self._read(arguments[1], entry), entry, kind)
        if is_numpy_array(kind) and self._shaped_arrays is not None:
            from .._python_types.arrays import shaped_array_of

            self._shaped_arrays += 1
            return shaped_array_of(_numpy_element(arguments), naming.plus("Array"))
        if is_numpy_array(kind):
            return layout.Vector(_numpy_element(arguments), Container.NUMPY)
        if kind in _SPELLINGS:
            raise SchemaError(f"write {_SPELLINGS[kind]}")
        return None

    def _element(self, annotation: Any, naming: Naming) -> layout.Type:
        return as_element(*self._read(annotation, naming.plus("List")), naming)

    def _single(self, annotation: Any, naming: Naming) -> layout.Type:
        if isinstance(annotation, TypeVar):
            name = self._owner.name if self._owner else "Page"
            raise UnresolvedName(
                f"{annotation.__name__} is a type variable; give the class its arguments, "
                f"as in `{name}[str]`, or derive a class from that, which a frozen or slotted "
                "root needs"
            )
        if annotation is Final:
            raise SchemaError("give Final its type, as in `Final[int]`")
        if annotation is Any:
            raise SchemaError(
                "Any is stored as a FlexBuffer, and only as a table's whole field; "
                "write `Any = fb.field(flexbuffer=True)`, "
                "or the same with `dict[str, Any]` or `list[Any]`"
            )
        if not isinstance(annotation, type):
            raise unsupported(annotation)
        found = (
            _BUILT_IN.get(annotation)
            or standard_type(full_name(annotation), naming.namespace)
            or string_enum(annotation)
            or self._definition_of(annotation, self.scope)
        )
        if isinstance(found, layout.Table) and found.declared_as is annotation:
            from .._python_types.records import named_tuple_in, typed_dict_in

            return (named_tuple_in if issubclass(annotation, tuple) else typed_dict_in)(
                found, annotation
            )
        return as_declared(found) if isinstance(found, layout.Enum) else found


def _present(read: tuple[layout.Type, bool], place: str) -> layout.Type:
    declared, optional = read
    if optional:
        raise SchemaError(f"{place} cannot be None; remove `| None`", code="unsupported")
    return declared


def _choices(annotation: Any) -> tuple[Any, ...]:
    """The members of `A | B`, or nothing for another annotation."""
    return get_args(annotation) if get_origin(annotation) in (typing.Union, types.UnionType) else ()


def _literal(annotation: Any) -> layout.Type:
    values = [value for value in get_args(annotation) if value is not None]
    if not values or not all(isinstance(value, str) for value in values):
        raise SchemaError(
            "only a Literal of strings is stored; for numbers use an enum.IntEnum",
            code="unsupported",
        )
    return choice({str.__str__(value): value for value in values}, annotation)


def _substituted(alias: Any, arguments: tuple[Any, ...]) -> Any:
    """The value of a `type` alias, which may use its parameters in any order, or not at all."""
    value, given = alias.__value__, dict(zip(alias.__type_params__, arguments, strict=False))
    if isinstance(value, TypeVar):
        return given.get(value, value)
    used = getattr(value, "__parameters__", ()) if given else ()
    return value[tuple(given.get(parameter, parameter) for parameter in used)] if used else value


def _numpy_element(arguments: tuple[Any, ...]) -> layout.Type:
    numpy = sys.modules["numpy"]
    element = arguments[-1] if arguments else None
    element = next(iter(get_args(element)), element)
    if element is numpy.float16:
        from .._python_types.arrays import FLOAT16

        return FLOAT16
    for scalar in layout.SCALARS:
        if element is numpy.dtype(scalar.name).type:
            return scalar
    raise SchemaError(
        "give the array a bool, integer or float element, as in `NDArray[numpy.float32]`"
    )
