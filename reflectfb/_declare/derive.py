"""Gives a class its layout: when it is decorated, or if it is not, when it is first met."""

from __future__ import annotations

import contextlib
import enum
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_args, get_origin

from .. import _layout as layout
from .._errors import SchemaError
from .._layout.base import FIRST_USE, NO_VALUE
from .._layout.tables import WIDE_PREFIX
from .._python_types.synthetic import positional_class
from .annotations import AnnotationReader
from .attributes import has_attributes
from .docstrings import documentation
from .enums import derive_enum
from .generics import (
    as_base,
    bindings_of,
    concrete,
    is_specialized,
    parameters_of,
    specialized_name,
)
from .plain_records import is_plain_record, plain_fields
from .records import base_with_fields, struct_fields, table_fields
from .refusals import unsupported
from .scope import Scope, UnresolvedName

_T = TypeVar("_T")
_RESOLVED: layout.Derived[tuple[layout.Definition, ...]] = layout.Derived()
_CHECKED: layout.Derived[bool] = layout.Derived()
_GENERIC_SCOPES: layout.Derived[Scope] = layout.Derived()
_SPECIALIZED: layout.Derived[dict[tuple[Any, ...], layout.Definition]] = layout.Derived()


def layout_of(cls: Any, referrer: Scope | None = None) -> layout.Definition:
    """The layout of a table, struct, enum or union class, or of one such as `Page[str]`."""
    if not isinstance(cls, type):
        if is_specialized(cls):
            return _specialized(cls, referrer)
        raise TypeError(
            f"expected a class, got {type(cls).__name__}; "
            "for a schema's root class, give fb.load_schema(path).root"
        )
    if known := layout.attached_layout(cls):
        return known
    with FIRST_USE:
        if (known := layout.attached_layout(cls)) is None:
            known = _derive_undecorated(cls, referrer)
        return known


def root_layout(cls: Any) -> layout.Table:
    """The layout of a buffer's root, with all that it leads to resolved and checked."""
    table = layout.as_root(layout_of(cls))
    if isinstance(table.declared_as, type):
        reason = "a NamedTuple or a TypedDict cannot be a root; hold it in a field of an @fb.table"
        raise table.error(reason, code="unsupported")
    _RESOLVED.cached(table, lambda _: tuple(layout.reachable(table)))
    return table


def type_of(annotation: Any) -> tuple[layout.Type, bool]:
    """What an annotation outside any class means, and whether it allows None."""
    return AnnotationReader(Scope(object), layout_of).read(annotation)


def check_now(definition: layout.Definition) -> None:
    """Raise a declaration's mistakes now. A name that is not defined yet waits for first use."""
    with contextlib.suppress(UnresolvedName):
        for _ in layout.reachable(definition, skip=_CHECKED.__contains__):
            pass
    _CHECKED[definition] = True


def deferred(
    cls: type, read: Callable[[AnnotationReader], _T], referrer: Scope | None = None
) -> Callable[[], _T]:
    """A function that reads the annotations of `cls` in the scope that is current now."""
    scope = Scope(cls, referrer)
    return lambda: _read_once(cls, read, scope)


def _read_once(cls: type, read: Callable[[AnnotationReader], _T], scope: Scope) -> _T:
    owner = layout_of(cls)
    is_generic = bool(parameters_of(cls))
    if is_generic:
        # The annotations are read again for each set of arguments.
        _GENERIC_SCOPES[owner] = scope
    result = read(AnnotationReader(scope, layout_of, owner))
    if not is_generic:
        scope.release()
    return result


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
    wide_prefix: bool | None = None,
    gc: bool | None = None,
    referrer: Scope | None = None,
    implicit: bool = False,
) -> layout.Table:
    base = _base_layout(cls, layout.Table, referrer)
    if not isinstance(identifier, str | None):
        raise SchemaError(f"an identifier is a str of 4 bytes, not {identifier!r}", cls.__name__)
    metadata = documentation(cls)
    if _setting("wide_prefix", wide_prefix, base):
        metadata = metadata._replace(attributes=((WIDE_PREFIX, NO_VALUE),))
    table = layout.Table(
        name or cls.__name__,
        deferred(cls, lambda reader: table_fields(cls, reader, _inherited(cls, reader)), referrer),
        namespace=_setting("namespace", namespace, base, ""),
        identifier=_setting("identifier", identifier, base),
        metadata=metadata,
    )
    table.gc, table.implicit = bool(_setting("gc", gc, base, True)), implicit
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
    implicit: bool = False,
) -> layout.Struct:
    base = _base_layout(cls, layout.Struct, referrer)
    struct = layout.Struct(
        name or cls.__name__,
        deferred(cls, lambda reader: struct_fields(cls, reader, _inherited(cls, reader)), referrer),
        namespace=_setting("namespace", namespace, base, ""),
        force_align=_setting("force_align", force_align, base),
        metadata=documentation(cls),
    )
    struct.gc, struct.implicit = bool(_setting("gc", gc, base, True)), implicit
    layout.attach(cls, struct)
    return struct


def _derive_undecorated(cls: type, referrer: Scope | None) -> layout.Definition:
    if issubclass(cls, enum.Enum):
        derived = derive_enum(cls, layout.INT32)
        derived.implicit = True
        return derived
    if is_plain_record(cls):
        return _derive_plain_record(cls, referrer)
    if not has_attributes(cls) or hasattr(cls, "_fb_is_union"):
        raise unsupported(cls)
    if any(isinstance(layout.attached_layout(base), layout.Struct) for base in cls.__mro__):
        return derive_struct(cls, referrer=referrer, implicit=True)
    return derive_table(cls, referrer=referrer, implicit=True)


def _derive_plain_record(cls: type, referrer: Scope | None) -> layout.Table:
    table: layout.Table = layout.Table(
        cls.__name__,
        deferred(cls, lambda reader: list(plain_fields(cls, table, reader)), referrer),
        metadata=documentation(cls),
    )
    table.implicit = True
    layout.attach(cls, table)
    table.declared_as = cls
    table.bind(positional_class)
    return table


def _specialized(hint: Any, referrer: Scope | None) -> layout.Definition:
    """The table or struct for a generic class with one set of arguments."""
    cls: Any = get_origin(hint)
    generic = layout_of(cls, referrer)
    if not isinstance(generic, layout.Table | layout.Struct):
        raise generic.error("only a table or a struct can be generic")
    if hint.__parameters__:
        return generic
    known = _SPECIALIZED.cached(generic, lambda _: {})
    try:
        if found := known.get(get_args(hint)):
            return found
    except TypeError as error:
        raise generic.error(f"its type arguments must be hashable ({error})") from error
    with FIRST_USE:
        # Reading the class without arguments stops at a type variable, but records its scope.
        with contextlib.suppress(UnresolvedName):
            tuple(generic.parts())
        scope = _GENERIC_SCOPES.get(generic) or Scope(cls, referrer)
        hint = concrete(hint, AnnotationReader(scope, layout_of).unalias)
        if get_args(hint) not in known:
            known[get_args(hint)] = _specialize(generic, hint, scope)
        return known[get_args(hint)]


def _specialize(
    generic: layout.Table | layout.Struct, hint: Any, scope: Scope
) -> layout.Definition:
    cls: Any = generic.cls
    result: layout.Table | layout.Struct

    def source() -> Any:
        reader = AnnotationReader(scope, layout_of, result, bindings_of(hint))
        read = table_fields if isinstance(generic, layout.Table) else struct_fields
        return read(cls, reader, _inherited(hint, reader))

    name = specialized_name(generic.name, hint)
    shared: dict[str, Any] = {"namespace": generic.namespace, "metadata": generic.metadata}
    if isinstance(generic, layout.Table):
        result = layout.Table(name, source, identifier=generic.identifier, **shared)
    else:
        result = layout.Struct(name, source, force_align=generic.force_align, **shared)
    result.gc, result.implicit, result.declared_as = generic.gc, generic.implicit, hint
    result.bind(lambda _: cls)
    return result


def _inherited(hint: Any, reader: AnnotationReader) -> Any:
    """The fields that a class has from its base, with the base's type variables filled in."""
    base = base_with_fields(get_origin(hint) or hint)
    if base is None:
        return ()
    if parameters_of(base):
        base = as_base(base, hint, reader.unalias)
    inherited: Any = layout_of(base, reader.scope)
    return inherited.fields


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


def _setting(name: str, stated: Any, base: layout.Definition | None, default: Any = None) -> Any:
    """What the decorator states, or else what the base class has."""
    return getattr(base, name, default) if stated is None else stated
