"""Makes classes for layouts that have none, each when it is first needed."""

from __future__ import annotations

import copyreg
import enum
import functools
import linecache
import operator
import reprlib
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, cast

import attrs

from ... import _declare
from ... import _layout as layout
from ..._declare.arrays import holds_array
from ..._layout import Container, Presence
from ..._layout.base import HasOriginSlot
from ..._python_types.arrays import SHAPED
from ..._runtime.checks import validator_for
from ..._runtime.hooks import enforced
from ..._runtime.numpy_arrays import numpy_dtype
from ..forms import hashed_types
from .common import docstring, has_instance


class _LoadedType(type):
    """The metaclass of loaded classes. They are in no module, so pickle must ask their schema."""


class _LoadedEnumType(enum.EnumType):
    """The same for enums."""


_MAKERS: layout.Derived[ClassMaker] = layout.Derived()


class ClassMaker:
    """Makes the classes of one schema. A class is pickled as `schema` and its own full name."""

    def __init__(self, schema: Mapping[str, type], definitions: Sequence[layout.Definition]):
        self.schema = schema
        self._made: dict[layout.Definition, type] = {}
        self._unannotated: list[layout.Table | layout.Struct] = []
        self._hashed = functools.cache(lambda: hashed_types(definitions))
        for definition in definitions:
            _MAKERS[definition] = self
            layout.SIBLINGS[definition] = definitions
            if not definition.is_synthetic:
                definition.bind(self._finished_class)

    def _finished_class(self, definition: layout.Definition) -> type:
        # Tables form cycles and long chains, so annotations are added in a loop, not by recursion.
        cls = self._class(definition)
        while self._unannotated:
            self._annotate(self._unannotated.pop())
        return cls

    def _class(self, definition: layout.Definition) -> type:
        if definition.is_synthetic:
            return cast("type", definition.cls)
        if definition not in self._made:
            if isinstance(definition, layout.Table | layout.Struct):
                cls = self._record(definition)
                self._unannotated.append(definition)
            elif isinstance(definition, layout.Enum):
                cls = _enum(definition)
            else:
                assert isinstance(definition, layout.Union)
                cls = _union(definition, self.schema)
            layout.attach(cls, definition)
            self._made[definition] = cls
        return self._made[definition]

    def _record(self, record: layout.Table | layout.Struct) -> type:
        fields = {field.attr: self._attribute(record, field) for field in record.fields}
        # attrs takes quadratic time over fields that are in the class's body, and to make a repr.
        is_table = isinstance(record, layout.Table)
        bases = (HasOriginSlot,) if is_table else ()
        undecorated = _new_class(record, bases, _LoadedType, {"__repr__": _record_repr})
        define = attrs.define(these=fields, kw_only=is_table, frozen=record in self._hashed())
        cls: type[Any] = define(undecorated)
        # attrs keeps the source of each class's methods for good, and searches all that it has
        # kept for each new class of the same name.
        linecache.cache.pop(cls.__init__.__code__.co_filename, None)
        # `help` looks for a slot's docstring here.
        docs = {field.attr: docstring(field.metadata) for field in record.fields}
        cls.__slots__ = {name: docs.get(name) for name in cls.__slots__}
        arrays = {field.attr for field in record.fields if holds_array(field.type)}
        _declare.compare_arrays_by_value(cls, arrays)
        return cls

    def _attribute(self, record: layout.Definition, field: layout.AnyField) -> Any:
        constraints = field.constraints and enforced(record, field)
        validator = validator_for(constraints) if constraints else None
        # The alias keeps attrs from stripping a name's leading underscore.
        return attrs.field(default=self._default(field), validator=validator, alias=field.attr)

    def _default(self, field: layout.AnyField) -> Any:
        if isinstance(field, layout.StructField) or field.presence is Presence.REQUIRED:
            return attrs.NOTHING
        if field.presence is Presence.OPTIONAL:
            return None
        if isinstance(field.type, layout.Enum) and has_instance(field.type, field.default):
            return self._class(field.type)(field.default)
        if isinstance(field.type, layout.Vector):
            return _empty(field.type)
        if isinstance(field.type, layout.Adapted):
            stored = b"" if field.default is None else field.default
            return attrs.Factory(functools.partial(field.type.from_wire, stored))
        return field.default

    def _annotate(self, record: layout.Table | layout.Struct) -> None:
        hints = {field.attr: self._field_hint(field) for field in record.fields}
        cls: Any = self._made[record]
        cls.__annotations__ = hints
        cls.__init__.__annotations__ = {**hints, "return": None}
        attrs.resolve_types(cls)

    def _field_hint(self, field: layout.AnyField) -> Any:
        hint = self._hint(field.type)
        is_optional = isinstance(field, layout.Field) and field.presence is Presence.OPTIONAL
        return hint | None if is_optional else hint

    def _python_hint(self, held: Any) -> Any:
        if held.is_set:
            return held.python_type[self._hint(held.wire.element)]
        if not (held.is_map or isinstance(held.wire, layout.Table)):
            return held.python_type
        if held.form.name == SHAPED:
            return Any  # Naming it would import numpy for a class that may never be decoded.
        hints = tuple(map(self._field_hint, held.record.fields))
        if held.is_wrapper:
            return hints[0]
        return held.python_type[hints if held.python_type in (dict, tuple) else hints[0]]

    def _hint(self, held: layout.Type) -> Any:
        match held:
            case layout.Adapted():
                return self._python_hint(held)
            case layout.Definition():
                return self._class(held)
            case layout.Nested():
                return self._class(held.table)
            case layout.Scalar():
                return bool if held is layout.BOOL else Annotated[held.python_type, held]
            case layout.Vector(container=Container.BYTES):
                return bytes
            case layout.Vector(container=Container.NUMPY):
                import numpy.typing

                generic: Any = numpy.typing.NDArray
                return generic[numpy_dtype(held.element).type]
            case layout.Vector(container=Container.TUPLE):
                return types.GenericAlias(tuple, (self._hint(held.element), ...))
            case layout.Vector():
                return types.GenericAlias(list, self._hint(held.element))
            case layout.Array():
                elements = self._hint(layout.Vector(held.element, held.container))
                return Annotated[elements, _declare.Length(held.length)]
        return str


@reprlib.recursive_repr()
def _record_repr(self: Any) -> str:
    cls = type(self)
    values = [f"{field.name}={getattr(self, field.name)!r}" for field in attrs.fields(cls)]
    return f"{cls.__name__}({', '.join(values)})"


def _enum(definition: layout.Enum) -> type:
    base = enum.IntFlag if definition.flags else enum.IntEnum
    body = {member.attr: member.value for member in definition.members}
    cls: type[enum.Enum] = _new_class(definition, (base,), _LoadedEnumType, body)
    for member in definition.members:
        if member.metadata.doc:
            cls.__members__[member.attr].__doc__ = docstring(member.metadata)
    return cls


def _union(definition: layout.Union, schema: Mapping[str, type]) -> type:
    # A union often has 100 members. String annotations spare making all their classes now.
    hints = {member.attr: _member_hint(member.type) for member in definition.members}
    body = {
        "__reflectfb__": definition,
        "__slots__": (),
        "__annotations__": hints,
        "_fb_schema": schema,
    }
    cls: type = _new_class(definition, (_declare.Union,), _LoadedType, body)
    for member in definition.members:
        vars(cls)[member.attr].__doc__ = docstring(member.metadata)
    return cls


def _member_hint(held: layout.Type) -> Any:
    if isinstance(held, layout.Adapted):
        return held.python_type
    return str if held is layout.STRING else f"_fb_schema[{str(held)!r}]"


def _new_class(
    definition: layout.Definition, bases: tuple[type, ...], metaclass: type, body: dict[str, Any]
) -> Any:
    def fill(namespace: dict[str, Any]) -> None:
        namespace["__module__"] = definition.namespace or "schema"
        namespace["__doc__"] = docstring(definition.metadata)
        namespace.update(body)

    (name,) = layout.python_names([definition.name], "type")
    return types.new_class(name, bases, {"metaclass": metaclass}, fill)


def _empty(vector: layout.Vector) -> Any:
    if vector.container is Container.NUMPY:
        import numpy

        return attrs.Factory(lambda: numpy.empty(0, numpy_dtype(vector.element)))
    return {Container.BYTES: b"", Container.TUPLE: ()}.get(vector.container, attrs.Factory(list))


def _reduce_class(cls: type) -> str | tuple[Callable[..., Any], tuple[Any, ...]]:
    definition = layout.attached_layout(cls)
    if definition is None or definition not in _MAKERS:
        return cls.__qualname__  # A user's subclass, which lives in a module.
    return operator.getitem, (_MAKERS[definition].schema, definition.full_name)


copyreg.pickle(_LoadedType, _reduce_class)
copyreg.pickle(_LoadedEnumType, _reduce_class)
