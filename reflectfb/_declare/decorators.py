"""`@table`, `@struct` and `@enum`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, TypeVar, Unpack, dataclass_transform, overload

import attrs

from .. import _layout as layout
from .._errors import SchemaError
from .attrs_options import AttrsClassOptions
from .derive import check_now, derive_struct, derive_table, scalar_named
from .enums import derive_enum
from .generics import parameters_of
from .lock_files import LOCK_FILES, lock_file
from .markers import field
from .marks_as_validators import with_validators
from .origin_slot import with_origin_slot

T = TypeVar("T")
E = TypeVar("E", bound=Enum)


@overload
def table(cls: type[T], /) -> type[T]: ...
@overload
def table(
    *,
    identifier: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    wide_prefix: bool | None = None,
    namespace: str | None = None,
    schema_name: str | None = None,
    gc: bool | None = None,
    **attrs_options: Unpack[AttrsClassOptions],
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(kw_only_default=True, field_specifiers=(field, attrs.field))
def table(
    cls: type[T] | None = None,
    /,
    *,
    identifier: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    wide_prefix: bool | None = None,
    namespace: str | None = None,
    schema_name: str | None = None,
    gc: bool | None = None,
    **attrs_options: Unpack[AttrsClassOptions],
) -> Any:
    """Make a class a FlatBuffers table: a slotted, keyword-only attrs class.

    Args:
        identifier: The 4 bytes that mark a buffer with this root.
        lock: The `.fbs` file, relative to the module, that `reflectfb lock` keeps for this class.
            First use raises `SchemaError` if the class, or any that it leads to, differs from it.
        wide_prefix: A size prefix has 8 bytes. C++ expects that if any table of its schema has a
            64-bit field; say it here if this class leads to none of those.
        namespace: The dotted namespace in exported schemas.
        schema_name: The name in schemas, where it differs from the class's.
        gc: False hides decoded instances from the cyclic collector. That speeds up large decodes,
            but a reference cycle through one is never freed. A subclass inherits the setting.
        attrs_options: Passed to `attrs.define`.
    """

    def derive(made: type) -> layout.Table:
        derived = derive_table(
            made,
            name=schema_name,
            namespace=namespace,
            identifier=identifier,
            wide_prefix=wide_prefix,
            gc=gc,
        )
        if lock is not None:
            LOCK_FILES[derived] = lock_file(made, lock)
        return derived

    decorate = _decorator({"kw_only": True, **attrs_options}, derive, is_table=True)
    return decorate if cls is None else decorate(cls)


@overload
def struct(cls: type[T], /) -> type[T]: ...
@overload
def struct(
    *,
    force_align: int | None = None,
    namespace: str | None = None,
    schema_name: str | None = None,
    gc: bool | None = None,
    **attrs_options: Unpack[AttrsClassOptions],
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field, attrs.field))
def struct(
    cls: type[T] | None = None,
    /,
    *,
    force_align: int | None = None,
    namespace: str | None = None,
    schema_name: str | None = None,
    gc: bool | None = None,
    **attrs_options: Unpack[AttrsClassOptions],
) -> Any:
    """Make a class a FlatBuffers struct: a slotted attrs class of a fixed size.

    Args:
        force_align: An alignment, up to 32, above the one that the fields need.
        namespace: The dotted namespace in exported schemas.
        schema_name: The name in schemas, where it differs from the class's.
        gc: False hides decoded instances from the cyclic collector. That speeds up large decodes,
            but a reference cycle through one is never freed. A subclass inherits the setting.
        attrs_options: Passed to `attrs.define`.
    """
    decorate = _decorator(
        attrs_options,
        lambda made: derive_struct(
            made, name=schema_name, namespace=namespace, force_align=force_align, gc=gc
        ),
    )
    return decorate if cls is None else decorate(cls)


def enum(
    base: Any,
    /,
    *,
    namespace: str = "",
    schema_name: str | None = None,
    schema_names: Mapping[str, str] | None = None,
) -> Callable[[type[E]], type[E]]:
    """Store an enum or flag class with integer values as the integer type `base`.

    Args:
        namespace: The dotted namespace in exported schemas.
        schema_name: The name in schemas, where it differs from the class's.
        schema_names: The same for members, by their Python name, as in `{"None_": "None"}`.
    """
    if isinstance(base, type) and issubclass(base, Enum):
        raise SchemaError("give the integer type, as in `@fb.enum(fb.int8)`", base.__name__)

    def decorate(cls: type[E]) -> type[E]:
        scalar = scalar_named(base, cls)
        derive_enum(cls, scalar, name=schema_name, namespace=namespace, schema_names=schema_names)
        return cls

    return decorate


def _decorator(
    attrs_options: Mapping[str, Any],
    derive: Callable[[type], layout.Definition],
    is_table: bool = False,
) -> Callable[[type], type]:
    def decorate(cls: type) -> type:
        if not isinstance(cls, type):
            raise SchemaError(f"expected a class, got {cls!r}; give options by keyword")
        if "__attrs_attrs__" in vars(cls):
            reason = "it is an attrs class already; drop the attrs decorator and pass its options"
            raise SchemaError(reason, cls.__name__)
        # `Page[str](...)` keeps its arguments in the instance's dict, where `encode` finds them.
        options = {"slots": not parameters_of(cls), **attrs_options}
        options["field_transformer"] = with_validators(options.get("field_transformer"))
        try:
            define = attrs.define(**options)
            made = with_origin_slot(define, cls) if is_table and options["slots"] else define(cls)
        except SyntaxError as error:
            reason = "`__init__` cannot take a field's name; rename it and give a schema_name"
            raise SchemaError(f"{reason} ({error.msg})", cls.__name__) from error
        except (ValueError, attrs.exceptions.UnannotatedAttributeError) as error:
            raise SchemaError(f"attrs refuses it: {error}", cls.__name__) from error
        check_now(derive(made))
        return made

    return decorate
