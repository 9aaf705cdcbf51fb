"""Reads the attributes of a class as the fields of a table or a struct."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ForwardRef, TypeVar

import attrs

from .. import _layout as layout
from .._errors import SchemaError, in_declaration
from .._layout.base import NO_VALUE
from .._layout.fields import FROM_FACTORY
from .._runtime.validators import constraints_of
from .annotations import AnnotationReader
from .arrays import compare_arrays_by_value, holds_array
from .attributes import (
    Attribute,
    ignored_annotations,
    own_attributes,
    record_hints,
    stored_attributes,
)
from .defaults import check_converted_default, presence_of, refuse_mutable
from .docstrings import documentation
from .markers import FieldOptions
from .scope import UnresolvedName, has_forward_reference, own_annotations

_Field = TypeVar("_Field", layout.Field, layout.StructField)
_STRUCT_OPTIONS = ("schema_name", "key", "hashed")


def base_with_fields(cls: type) -> type | None:
    """The class whose slots `cls` appends to."""
    # attrs ignores a dataclass's fields, and so do we.
    bases = [b for b in cls.__mro__[1:] if attrs.has(b) == attrs.has(cls) and stored_attributes(b)]
    for other in bases[1:]:
        if not issubclass(bases[0], other):
            raise SchemaError(
                f"both {bases[0].__name__} and {other.__name__} have fields, so their slots "
                "would collide; inherit from one, and hold the other in a field",
                cls.__name__,
            )
    return bases[0] if bases else None


def table_fields(
    cls: type, reader: AnnotationReader, inherited: tuple[layout.Field, ...]
) -> list[layout.Field]:
    fields = {field.attr: field for field in inherited}
    next_id = max((field.id for field in inherited), default=-1) + 1
    added = [a for a in stored_attributes(cls) if a.name not in fields]
    unnumbered = [a.name for a in added if a.options.id is None]
    if 0 < len(unnumbered) < len(added):
        raise SchemaError("give an id to every field or to none", cls.__name__, unnumbered[0])
    for attribute, field in _read_each(cls, reader, _table_field, inherited):
        stated = attribute.options.id
        if overridden := fields.get(field.attr):
            if stated not in (None, overridden.id):
                reason = f"an override keeps its id, {overridden.id}; remove `id=`"
                raise SchemaError(reason, cls.__name__, field.attr)
            stated = overridden.id
        elif stated is None:
            stated = field.at_id(next_id).id
            next_id = stated + 1
        fields[field.attr] = field._replace(id=stated)
    return list(fields.values())


def struct_fields(
    cls: type, reader: AnnotationReader, inherited: tuple[layout.StructField, ...]
) -> list[layout.StructField]:
    own = [field for _, field in _read_each(cls, reader, _struct_field, inherited)]
    return list({field.attr: field for field in (*inherited, *own)}.values())


def _read_each(
    cls: type,
    reader: AnnotationReader,
    read: Callable[[Attribute, AnnotationReader], _Field],
    inherited: tuple[_Field, ...],
) -> list[tuple[Attribute, _Field]]:
    """Each attribute of the class's own body, with its field.

    A name that is not defined yet is reported last, so that other mistakes show at import.
    """
    results: list[tuple[Attribute, _Field]] = []
    unresolved = []
    annotations = own_annotations(cls)
    hints = reader.requoted(annotations)
    for attribute in own_attributes(cls):
        if not attribute.options.stored:
            if any(field.attr == attribute.name for field in inherited):
                reason = "its base class stores it; to stop that, make it deprecated=True there"
                raise SchemaError(reason, cls.__name__, attribute.name)
            continue
        try:
            with in_declaration(cls.__name__, attribute.name):
                hint = hints.get(attribute.name, attribute.hint)
                if hint is None:
                    raise SchemaError("it has no annotation, which hides other fields; add one")
                if has_forward_reference(hint):
                    # From Python 3.14, attrs kept what could be evaluated when the class was made.
                    hint = annotations.get(attribute.name, hint)
                if isinstance(hint, str | ForwardRef):
                    hint = reader.unalias(hint)
                hints[attribute.name] = hint
                field = read(attribute._replace(hint=hint), reader)
                check_converted_default(attribute, field)
                constraints = constraints_of(attribute.validator)
                constraints += tuple(c for c in reader.constraints(hint) if c not in constraints)
                doc = documentation(cls, attribute.name)
                if _hides_factory(attribute, field):
                    doc = doc._replace(attributes=((FROM_FACTORY, NO_VALUE),))
                results.append((attribute, field._replace(metadata=doc, constraints=constraints)))
        except UnresolvedName as error:
            unresolved.append(error)
    record_hints(cls, hints)
    for name in ignored_annotations(cls, annotations):
        raise SchemaError(
            "this annotation is not a field of the class, so it would not be stored; "
            "decorate the class and annotate all its fields, or make this a ClassVar",
            cls.__name__,
            name,
        )
    known = (*inherited, *(field for _, field in results))
    compare_arrays_by_value(cls, {field.attr for field in known if holds_array(field.type)})
    if unresolved:
        raise _with_advice(unresolved[0], cls)
    return results


def _hides_factory(attribute: Attribute, field: layout.AnyField) -> bool:
    """Whether an absent field reads as 0, where the constructor would call a factory."""
    has_default = isinstance(field, layout.Field) and field.presence is layout.Presence.DEFAULT
    is_scalar = has_default and layout.scalar_of(field.type) is not None
    return is_scalar and attribute.factory not in (None, bool, int, float)


def _with_advice(error: UnresolvedName, cls: type) -> UnresolvedName:
    if isinstance(error.__cause__, NameError) and attrs.has(cls):
        name = error.__cause__.name
        error._advised(
            "if it is imported only under TYPE_CHECKING, call "
            f"attrs.resolve_types({cls.__name__}, localns={{{name!r}: {name}}})"
        )
    return error


def _table_field(attribute: Attribute, reader: AnnotationReader) -> layout.Field:
    options = attribute.options
    if not isinstance(options.id, int | None):
        raise SchemaError(f"an id is an integer, not {options.id!r}")
    name = options.schema_name or attribute.name
    declared: layout.Type
    if options.flexbuffer and (kind := reader.plain_data_kind(attribute.hint)):
        optional = (kind is Any and attribute.default is None) or reader.allows_none(attribute.hint)
        empty = (
            attribute.factory
            if attribute.factory in ((dict, list) if kind is Any else (kind,))
            else None
        )
        from .._python_types.plain_data import flexbuffer

        declared = flexbuffer(kind, type(None) if optional else empty)
    elif options.shaped:
        declared, optional = reader.read_shaped(attribute.hint, name)
    else:
        declared, optional = reader.read(attribute.hint, name)
    if options.nested:
        if not isinstance(declared, layout.Table):
            raise SchemaError("annotate a nested=True field with the inner buffer's root table")
        declared = layout.Nested(declared)
    presence, default = presence_of(attribute, declared, optional)
    return layout.Field(
        name,
        attribute.name,
        declared,
        0,
        presence,
        default,
        deprecated=options.deprecated,
        key=options.key,
        shared=options.shared,
        force_align=options.force_align,
        flexbuffer=options.flexbuffer,
        hashed=options.hashed,
        offset64=options.offset64,
        vector64=options.vector64,
    )


def _struct_field(attribute: Attribute, reader: AnnotationReader) -> layout.StructField:
    options = attribute.options
    for name, value, unset in zip(options._fields, options, FieldOptions(), strict=True):
        if value is not unset and name not in _STRUCT_OPTIONS:
            raise SchemaError(f"{name}= applies to a table's fields only; remove it")
    refuse_mutable(attribute.default)
    declared = reader.read_present(attribute.hint, "a struct's field")
    if isinstance(declared, layout.Vector):
        raise SchemaError("a struct needs a fixed length: `Annotated[list[T], fb.Length(3)]`")
    name = options.schema_name or attribute.name
    return layout.StructField(name, attribute.name, declared, options.key, options.hashed)
