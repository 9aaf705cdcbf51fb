"""Gives a class its layout: when it is decorated, or for plain classes when it is first met."""

from __future__ import annotations

import contextlib
import enum
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import attrs

from .. import _layout as layout
from .._errors import SchemaError
from .._layout.base import FIRST_USE
from .annotations import AnnotationReader, unsupported
from .records import base_with_fields, struct_fields, table_fields
from .scope import Scope, UnresolvedName

_T = TypeVar("_T")
_RESOLVED: layout.Derived[tuple[layout.Definition, ...]] = layout.Derived()
_CHECKED: layout.Derived[bool] = layout.Derived()
_STOCK_ENUM_DOCS = (None, "An enumeration.")


def layout_of(cls: type, referrer: Scope | None = None) -> layout.Definition:
    """The layout of a table, struct, enum or union class."""
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {type(cls).__name__}")
    if known := layout.attached_layout(cls):
        return known
    with FIRST_USE:
        if (known := layout.attached_layout(cls)) is None:
            known = _derive_plain(cls, referrer)
            known.implicit = True
        return known


def root_layout(cls: type) -> layout.Table:
    """The layout of a buffer's root, with all that it leads to resolved and checked."""
    table = layout.as_root(layout_of(cls))
    _RESOLVED.cached(table, lambda _: tuple(layout.reachable(table)))
    return table


def check_now(definition: layout.Definition) -> None:
    """Raise a declaration's mistakes at once. A forward reference waits for the first use."""
    with contextlib.suppress(UnresolvedName):
        for _ in layout.reachable(definition, skip=_CHECKED.__contains__):
            pass
    _CHECKED[definition] = True


def deferred(
    cls: type, read: Callable[[AnnotationReader], _T], referrer: Scope | None = None
) -> Callable[[], _T]:
    """A function that reads the annotations of `cls` in the scope that is current now."""
    scope = Scope(cls, referrer)

    def source() -> _T:
        result = read(AnnotationReader(scope, lambda other: layout_of(other, scope)))
        scope.release()
        return result

    return source


def documentation(cls: type) -> layout.Annotations:
    doc = vars(cls).get("__doc__")
    lines = () if doc in _STOCK_ENUM_DOCS else inspect.cleandoc(doc).splitlines()
    return layout.Annotations(tuple(f" {line}".rstrip() for line in lines))


def scalar_named(annotation: Any, cls: type) -> layout.Scalar:
    """The scalar behind an alias such as `fb.int8`."""
    marks = (layout.INT64,) if annotation is int else getattr(annotation, "__metadata__", ())
    if not marks or not isinstance(marks[0], layout.Scalar):
        reason = f"expected an integer type such as fb.uint8, got {annotation!r}"
        raise SchemaError(reason, cls.__name__)
    return marks[0]


def derive_table(
    cls: type,
    *,
    name: str | None = None,
    namespace: str | None = None,
    identifier: str | None = None,
    gc: bool | None = None,
    referrer: Scope | None = None,
) -> layout.Table:
    base = _base_layout(cls, layout.Table, referrer)
    if not isinstance(identifier, str | None):
        raise SchemaError(f"an identifier is a str of 4 bytes, not {identifier!r}", cls.__name__)
    table = layout.Table(
        name or cls.__name__,
        deferred(cls, lambda r: table_fields(cls, r, base.fields if base else ()), referrer),
        namespace=_namespace(namespace, base),
        identifier=base.identifier if base and identifier is None else identifier,
        annotations=documentation(cls),
    )
    table.gc = _gc(gc, base)
    layout.attach(cls, table)
    return table


def derive_struct(
    cls: type,
    *,
    name: str | None = None,
    namespace: str | None = None,
    force_align: int | None = None,
    gc: bool | None = None,
    referrer: Scope | None = None,
) -> layout.Struct:
    base = _base_layout(cls, layout.Struct, referrer)
    struct = layout.Struct(
        name or cls.__name__,
        deferred(cls, lambda r: struct_fields(cls, r, base.fields if base else ()), referrer),
        namespace=_namespace(namespace, base),
        force_align=base.force_align if base and force_align is None else force_align,
        annotations=documentation(cls),
    )
    struct.gc = _gc(gc, base)
    layout.attach(cls, struct)
    return struct


def derive_enum(
    cls: type[Any],
    base: layout.Scalar,
    *,
    name: str | None = None,
    namespace: str = "",
    schema_names: Mapping[str, str] | None = None,
) -> layout.Enum:
    if not (issubclass(cls, enum.Enum) and issubclass(cls, int)):
        raise SchemaError("derive an enum from enum.IntEnum or enum.IntFlag", cls.__name__)
    renamed = schema_names or {}
    for attr in renamed.keys() - cls.__members__.keys():
        raise SchemaError("schema_names lists it, but it is not a member", cls.__name__, attr)
    flags = issubclass(cls, enum.Flag)
    members = [
        layout.EnumMember(renamed.get(attr, attr), attr, int(member))
        for attr, member in cls.__members__.items()
        # A schema has no place for Python's names for no flags, or for several.
        if not flags or int(member).bit_count() == 1
    ]
    result = layout.Enum(
        name or cls.__name__,
        base,
        members,
        namespace=namespace,
        flags=flags,
        annotations=documentation(cls),
    )
    layout.attach(cls, result)
    return result


def _derive_plain(cls: type, referrer: Scope | None) -> layout.Definition:
    if issubclass(cls, enum.Enum):
        return derive_enum(cls, layout.INT32)
    if not attrs.has(cls) or hasattr(cls, "_fb_is_union"):
        raise unsupported(cls)
    if any(isinstance(layout.attached_layout(base), layout.Struct) for base in cls.__mro__):
        return derive_struct(cls, referrer=referrer)
    return derive_table(cls, referrer=referrer)


def _base_layout(cls: type, kind: type[_T], referrer: Scope | None) -> _T | None:
    try:
        object.__new__(cls)
    except TypeError as error:
        if not inspect.isabstract(cls):
            reason = "it has a built-in base class; derive it from attrs classes only"
            raise SchemaError(reason, cls.__name__) from error
    base = base_with_fields(cls)
    if base is None:
        return None
    inherited = layout_of(base, referrer)
    if not isinstance(inherited, kind):
        name = kind.__name__.lower()
        raise SchemaError(f"its base {base.__name__} must be a {name} too", cls.__name__)
    return inherited


def _gc(stated: bool | None, base: layout.Definition | None) -> bool:
    if stated is not None:
        return bool(stated)
    return base.gc if base else True


def _namespace(stated: str | None, base: layout.Definition | None) -> str:
    if stated is not None:
        return stated
    return base.namespace if base else ""
