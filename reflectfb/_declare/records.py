"""Reads the attributes of an attrs class as the fields of a table or a struct."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ForwardRef, TypeVar

import attrs

from .. import _layout as layout
from .._errors import SchemaError
from .annotations import AnnotationReader
from .arrays import compare_arrays_by_value, holds_array
from .defaults import presence_of, refuse_mutable
from .markers import FieldOptions, options_of
from .scope import UnresolvedName, has_forward_reference, own_annotations

_Field = TypeVar("_Field", layout.Field, layout.StructField)
_STRUCT_OPTIONS = ("schema_name", "key", "hashed")


@contextmanager
def blaming(cls: type, attribute: str) -> Iterator[None]:
    """Add the class and the field to errors that do not yet name any."""
    try:
        yield
    except SchemaError as error:
        if error.owner is None:
            error.owner, error.field = cls.__name__, attribute
        raise


def base_with_fields(cls: type) -> type | None:
    """The class whose slots `cls` appends to."""
    bases = [base for base in cls.__mro__[1:] if _own_attributes(base)]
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
    added = [a for a in _own_attributes(cls) if a.name not in fields]
    unnumbered = [a.name for a in added if options_of(a).id is None]
    if 0 < len(unnumbered) < len(added):
        raise SchemaError("give an id to every field or to none", cls.__name__, unnumbered[0])
    for attribute, field in _read_each(cls, reader, _table_field, inherited):
        stated = options_of(attribute).id
        if overridden := fields.get(field.attr):
            if stated not in (None, overridden.id):
                reason = f"an override keeps its id, {overridden.id}; remove `id=`"
                raise SchemaError(reason, cls.__name__, field.attr)
            stated = overridden.id
        elif stated is None:
            stated = next_id + 1 if field.union else next_id
            next_id = stated + 1
        fields[field.attr] = field._replace(id=stated)
    return list(fields.values())


def struct_fields(
    cls: type, reader: AnnotationReader, inherited: tuple[layout.StructField, ...]
) -> list[layout.StructField]:
    own = [field for _, field in _read_each(cls, reader, _struct_field, inherited)]
    return list({field.attr: field for field in (*inherited, *own)}.values())


def _own_attributes(cls: type) -> list[attrs.Attribute[Any]]:
    return [a for a in vars(cls).get("__attrs_attrs__", ()) if not a.inherited]


def _read_each(
    cls: type,
    reader: AnnotationReader,
    read: Callable[[attrs.Attribute[Any], AnnotationReader], _Field],
    inherited: tuple[_Field, ...],
) -> list[tuple[attrs.Attribute[Any], _Field]]:
    """Read on past forward references, so that other mistakes still show at import."""
    results: list[tuple[attrs.Attribute[Any], _Field]] = []
    unresolved = []
    annotations = own_annotations(cls)
    requoted = reader.scope.requoted(annotations)
    for attribute in _own_attributes(cls):
        if attribute.name in requoted:
            object.__setattr__(attribute, "type", requoted[attribute.name])
        try:
            with blaming(cls, attribute.name):
                if attribute.type is None:
                    raise SchemaError("it has no annotation, which hides other fields; add one")
                hint = attribute.type
                if has_forward_reference(hint):
                    # From Python 3.14, attrs kept what could be evaluated when the class was made.
                    hint = annotations.get(attribute.name, hint)
                # As `attrs.resolve_types` does, for tools such as Hypothesis that read it.
                is_quoted = isinstance(hint, str | ForwardRef)
                object.__setattr__(attribute, "type", reader.unalias(hint) if is_quoted else hint)
                results.append((attribute, read(attribute, reader)))
        except UnresolvedName as error:
            unresolved.append(error)
    for name in annotations:
        if name not in attrs.fields_dict(cls) and not name.startswith("__"):
            raise SchemaError(
                "attrs does not see this annotation as a field, so it would not be stored; "
                "decorate the class and annotate all its fields, or make this a ClassVar",
                cls.__name__,
                name,
            )
    known = (*inherited, *(field for _, field in results))
    compare_arrays_by_value(cls, {field.attr for field in known if holds_array(field.type)})
    if unresolved:
        raise unresolved[0]
    return results


def _table_field(attribute: attrs.Attribute[Any], reader: AnnotationReader) -> layout.Field:
    options = options_of(attribute)
    if not isinstance(options.id, int | None):
        raise SchemaError(f"an id is an integer, not {options.id!r}")
    declared, optional = reader.read(attribute.type)
    if options.nested:
        if not isinstance(declared, layout.Table):
            raise SchemaError("annotate a nested=True field with the inner buffer's root table")
        declared = layout.Nested(declared)
    presence, default = presence_of(attribute, declared, optional)
    return layout.Field(
        options.schema_name or attribute.name,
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


def _struct_field(attribute: attrs.Attribute[Any], reader: AnnotationReader) -> layout.StructField:
    options = options_of(attribute)
    for name, value, unset in zip(options._fields, options, FieldOptions(), strict=True):
        if value is not unset and name not in _STRUCT_OPTIONS:
            raise SchemaError(f"{name}= applies to a table's fields only; remove it")
    refuse_mutable(attribute.default)
    declared = reader.read_present(attribute.type, "a struct's field")
    if isinstance(declared, layout.Vector):
        raise SchemaError("a struct needs a fixed length: `Annotated[list[T], fb.Length(3)]`")
    name = options.schema_name or attribute.name
    return layout.StructField(name, attribute.name, declared, options.key, options.hashed)
