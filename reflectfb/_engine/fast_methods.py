"""Describes a class to the engine, which can then call it and compare its instances faster.

Only what attrs wrote is replaced, and only if it does nothing but store and compare attributes.
"""

from __future__ import annotations

import enum
import inspect
import itertools
import sys
from typing import Any

import attrs

from .. import _layout as layout
from .._declare.generated import written_by_attrs
from .._declare.union import Union
from .._tuples import NamedTuple
from . import loops

_HOOKS = ("__attrs_pre_init__", "__attrs_post_init__", "_attrs_cached_hash")
_WATCHED = ("__new__", "__init__", "__eq__", "__setattr__", "__getattribute__")


class Parameter(NamedTuple):
    name: str
    descriptor: object
    default: object
    factory: object
    compared: bool


class Description(NamedTuple):
    parameters: tuple[Parameter, ...]
    indexes: dict[str, int]
    positional: int
    """How many of the first parameters can be given by position."""
    expected: dict[str, object]
    """The description holds for as long as the class has these attributes."""
    tags: dict[object, str | None] | None
    """For a union, the tags that its `__init__` has worked out so far."""
    nothing: object
    constructs: bool
    compares: bool


def speed_up(cls: Any, _: layout.Definition) -> None:
    if isinstance(cls, enum.EnumType):
        _share_members(cls)
    if not hasattr(cls, "__attrs_attrs__") or cls.__getattribute__ is not object.__getattribute__:
        return
    fields = attrs.fields(cls)
    slots = {field.name: getattr(cls, field.name, None) for field in fields}
    if not all(map(inspect.ismemberdescriptor, slots.values())):
        return
    is_union = Union in cls.__mro__
    parameters = tuple(_parameter(field, slots[field.name]) for field in fields)
    description = Description(
        parameters,
        indexes={parameter.name: index for index, parameter in enumerate(parameters)},
        positional=len(list(itertools.takewhile(lambda field: not field.kw_only, fields))),
        expected=slots | {name: getattr(cls, name) for name in _WATCHED},
        tags=cls._fb_tags if is_union else None,
        nothing=attrs.NOTHING,
        constructs=cls.__new__ is object.__new__
        and (cls.__init__ is Union.__init__ if is_union else _only_stores(cls)),
        compares=written_by_attrs(cls, "__eq__") and not any(field.eq_key for field in fields),
    )
    loops("classes").install(cls, description)


def _share_members(cls: Any) -> None:
    """Decoding gives out the same members in all threads. Shared members are never freed, so this
    is only for an enum that a `class` statement of a module has made."""
    is_stated = "__firstlineno__" in vars(cls) and "<locals>" not in cls.__qualname__
    if is_stated and cls.__module__ in sys.modules:
        for member in cls.__members__.values():
            loops("classes").for_all_threads(member)


def _parameter(field: attrs.Attribute[Any], descriptor: object) -> Parameter:
    factory = getattr(field.default, "factory", None) if _has_factory(field) else None
    return Parameter(
        sys.intern(field.alias or field.name), descriptor, field.default, factory, bool(field.eq)
    )


def _has_factory(field: attrs.Attribute[Any]) -> bool:
    return isinstance(field.default, attrs.Factory)  # type: ignore[arg-type]


def _only_stores(cls: Any) -> bool:
    """Whether `__init__` runs none of the user's code, but for factories without arguments."""
    if not written_by_attrs(cls, "__init__") or any(hasattr(cls, hook) for hook in _HOOKS):
        return False
    # A frozen class has a `__setattr__` of attrs' own, which its `__init__` goes round.
    setter = cls.__setattr__
    if setter is not object.__setattr__ and setter is not Union.__setattr__:
        return False
    return all(
        field.init
        and not (field.validator or field.converter)
        and not (_has_factory(field) and field.default.takes_self)
        for field in attrs.fields(cls)
    )
