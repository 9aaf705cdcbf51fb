"""Checks a value against its type, and converts it to the exact type that the engines write.

The engines handle values of exact built-in types themselves, and bring all others here.
"""

from __future__ import annotations

import array
import collections.abc
import copy
import enum
import numbers
import reprlib
import sys
from typing import Any, Final

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .hooks import explain, unchecked_instance

MISSING: Final = object()
"""Stands for an attribute that an object lacks."""

_FORMAT_KINDS = {"?": "?", **dict.fromkeys("fd", "f")}
_FORMAT_KINDS |= dict.fromkeys("bhilqn", "i") | dict.fromkeys("BHILQNc", "u")
_LITTLE_ENDIAN_MARKS = "<@=" if sys.byteorder == "little" else "<"


class Lazy:
    """The base of views, which can stand in for the values that they show."""

    __slots__ = ()

    def _fb_for_encoding(self) -> Any:
        raise NotImplementedError


def wrong_type(expected: object, value: object) -> EncodeError:
    if value is MISSING:
        return EncodeError("the attribute is not set")
    return EncodeError(f"expected {expected}, got {_describe(value)}")


def to_scalar(
    value: Any, scalar: layout.Scalar, enum_layout: layout.Enum | None, hashed: str | None
) -> Any:
    if hashed and isinstance(value, str):
        try:
            return layout.hash_text(hashed, value, scalar)
        except UnicodeEncodeError as error:
            raise EncodeError(f"the text to hash is not UTF-8 ({error.reason})") from error
    is_bool = isinstance(value, bool) or _is_numpy(value, "bool_")
    kind = numbers.Real if scalar.is_float else numbers.Integral
    fits = is_bool if scalar is layout.BOOL else isinstance(value, kind) and not is_bool
    if enum_layout and isinstance(value, enum.Enum):
        fits = type(value) is enum_layout.cls or _is_alike(value, enum_layout)
    if not fits:
        raise wrong_type(enum_layout.name if enum_layout else scalar, value)
    try:
        number = scalar.python_type(value)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise EncodeError(f"{_describe(value)} does not fit {scalar}") from error
    if not scalar.holds(number):
        bounds = "" if scalar.is_float else f" ({scalar.minimum} to {scalar.maximum})"
        raise EncodeError(f"{_show(number)} is out of range for {scalar}{bounds}")
    return number


def to_string(value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type("str", value)
    return str.__str__(value)


def to_wire(value: object, adapter: layout.Adapted) -> Any:
    if value is MISSING:
        raise wrong_type(adapter, value)
    try:
        wire = adapter.to_wire(value)
    except Exception as error:
        if adapter.form and isinstance(error, EncodeError):
            raise
        raise EncodeError(f"to_wire fails: {explain(error)}") from error
    # Vectors are copied out last, and by then the function may have reused its buffer.
    is_mutable = isinstance(wire, bytearray | array.array) or _is_numpy(wire, "ndarray")
    return copy.copy(wire) if is_mutable else wire


def from_wire(stored: object, adapter: layout.Adapted, position: int | None) -> Any:
    try:
        return adapter.from_wire(stored)
    except Exception as error:
        if adapter.form and isinstance(error, DecodeError):
            # An offset in the error would count from the start of a FlexBuffer, not of ours.
            raise DecodeError(error.reason, position)._within(*error._steps_outward[::-1]) from None
        raise DecodeError(f"from_wire fails: {explain(error)}", position) from error


def to_instance(value: object, definition: layout.Definition) -> Any:
    cls = definition.cls
    if isinstance(value, Lazy):
        value = value._fb_for_encoding()
    if type(value) is cls:
        return value
    if cls and _is_alike(value, definition):
        return _as_own_instance(value, definition)
    if cls and isinstance(value, cls):
        raise EncodeError(
            f"expected {cls.__name__}, got its subclass {type(value).__name__}, "
            "which would not come back; use an fb.Union of both"
        )
    if type(value).__name__ == definition.name:
        raise EncodeError(
            f"expected {definition.full_name}, got another class of that name whose namespace or "
            "layout differs; make the value anew with this schema's class"
        )
    if isinstance(definition, layout.Union) and value is not MISSING and value is not None:
        raise EncodeError(
            f"expected {definition.name}, got {_describe(value)}; wrap it: {definition.name}(value)"
        )
    raise wrong_type(definition.name, value)


def could_hold(declared: layout.Type, value: Any) -> bool:
    """Whether a union's member of this type fits `value`, going by its class."""
    if isinstance(declared, layout.Adapted):
        try:
            declared.to_wire(value)
        except EncodeError:
            return False
        return True
    if not isinstance(declared, layout.Definition):
        return isinstance(value, str)
    if isinstance(value, Lazy):
        shown = getattr(getattr(value, "_fb_plan", None), "type", None)
        return isinstance(shown, layout.Definition) and layout.same_layout(shown, declared)
    # Asking every member for its class would make all the classes of a loaded schema.
    return _is_alike(value, declared) or bool(declared.declared_as and type(value) is declared.cls)


def _is_alike(value: object, definition: layout.Definition) -> bool:
    """Whether the class of `value` is another copy of this type, as from a second schema."""
    theirs = layout.attached_layout(type(value))
    return theirs is not None and layout.same_layout(theirs, definition)


def _as_own_instance(value: Any, definition: Any) -> Any:
    """A shallow copy in the class of `definition`. What it holds is converted as it is met."""
    theirs: Any = layout.attached_layout(type(value))
    if isinstance(definition, layout.Union):
        member, held = to_member(value, theirs)
        values = {"tag": definition.by_tag[member.tag].attr, "value": held}
    else:
        pairs = zip(definition.fields, theirs.fields, strict=True)
        values = {own.attr: getattr(value, other.attr, MISSING) for own, other in pairs}
    return unchecked_instance(definition, values.items())


def to_member(value: Any, union: layout.Union) -> tuple[layout.UnionMember, Any]:
    """The member that a union's instance holds, and its value."""
    instance = to_instance(value, union)
    tag, held = getattr(instance, "tag", MISSING), getattr(instance, "value", MISSING)
    if isinstance(held, layout.UnknownMember):
        raise EncodeError(
            f"member {held.tag} of {union.name} is not in the schema, so its value was not read"
        )
    if not isinstance(tag, str) or tag not in union.by_attr:
        raise wrong_type(f"a tag of {union.name}", tag)
    return union.by_attr[tag], held


def to_elements(value: Any, element: layout.Type) -> tuple[Any, ...] | memoryview:
    """A vector's elements as a tuple, or as bytes where they are stored as they are."""
    is_typed = isinstance(value, Lazy | array.array)
    if isinstance(value, Lazy):
        value = value._fb_for_encoding()
    if isinstance(value, list | tuple):
        return tuple(value)
    if _is_numpy(value, "ndarray"):
        return from_numpy(value, element)
    try:
        data = memoryview(value)
    except (TypeError, ValueError):
        if isinstance(value, collections.abc.Sequence) and not isinstance(value, str | memoryview):
            return tuple(value)
        raise wrong_type("bytes" if element is layout.UINT8 else "a list", value) from None
    check_one_dimension(data.ndim, element)
    if _is_stored_as(data, element):
        return as_bytes(data)
    if data.itemsize == 1 and element.size > 1 and not is_typed:
        raise EncodeError(
            f"expected {element} elements, got raw bytes; "
            "say what they hold with memoryview.cast or numpy.frombuffer"
        )
    try:
        return tuple(data.tolist())
    except NotImplementedError as error:
        raise EncodeError(f"expected {element} elements, got format {data.format!r}") from error


def _is_stored_as(data: memoryview, element: layout.Type) -> bool:
    scalar = layout.scalar_of(element) if element.inline else None
    kind = _FORMAT_KINDS.get(data.format.lstrip(_LITTLE_ENDIAN_MARKS))
    if scalar is None or (sys.byteorder == "big" and data.itemsize > 1):
        return False
    return kind == _FORMAT_KINDS[scalar.code] and data.itemsize == scalar.size


def _is_numpy(value: object, type_name: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, type_name))


def _describe(value: object) -> str:
    if value is None:
        return "None"
    is_shown = isinstance(value, str | int | float)
    return f"{type(value).__name__} {_show(value)}" if is_shown else type(value).__name__


def _show(value: object) -> str:
    # Python refuses to print an int of thousands of digits.
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of {value.bit_length()} bits"
    return reprlib.repr(value)


def numpy_dtype(element: layout.Type) -> Any:
    """The dtype of a scalar, an enum, a struct or an array."""
    import numpy

    stored = layout.wire_type(element)
    if isinstance(stored, layout.Array):
        return numpy.dtype((numpy_dtype(stored.element), (stored.length,)))
    if isinstance(stored, layout.Struct):
        description: Any = {
            "names": [field.attr for field in stored.fields],
            "formats": [numpy_dtype(field.type) for field in stored.fields],
            "offsets": list(stored.offsets),
            "itemsize": stored.size,
        }
        return numpy.dtype(description)
    scalar = layout.scalar_of(stored)
    if scalar is None:
        raise TypeError(f"only vectors of scalars and structs become arrays, not of {stored}")
    return numpy.dtype(scalar.name).newbyteorder("<")


def from_numpy(value: Any, element: layout.Type) -> tuple[Any, ...] | memoryview:
    import numpy

    if value.ndim > 1 and getattr(element, "form", None) is layout.Form.ITEMS:
        return tuple(value)
    if value.ndim == 2 and isinstance(element, layout.Struct) and not value.dtype.names:
        return _from_rows(value, element)
    check_one_dimension(value.ndim, element)
    if not element.inline or hasattr(value, "mask") or value.dtype != numpy_dtype(element):
        return tuple(value.tolist())
    if isinstance(element, layout.Struct):
        value = _with_zero_padding(value, element)
    raw: Any = numpy.ascontiguousarray(value).view(numpy.uint8)
    return as_bytes(memoryview(raw))


def as_bytes(data: memoryview) -> memoryview:
    return data.cast("B") if data.c_contiguous and data.nbytes else memoryview(data.tobytes())


def check_one_dimension(dimensions: int, element: layout.Type) -> None:
    if dimensions != 1:
        is_number = layout.scalar_of(element)
        fix = "flatten it with numpy.ravel(value)" if is_number else f"give a list of {element}"
        raise EncodeError(f"expected one dimension, got {dimensions}; {fix}")


def _from_rows(rows: Any, struct: layout.Struct) -> tuple[Any, ...] | memoryview:
    """A vector of structs from a matrix that has a column for each field."""
    import numpy

    names = [field.attr for field in struct.fields]
    if rows.shape[1] != len(names) or not all(layout.scalar_of(f.type) for f in struct.fields):
        raise EncodeError(
            f"rows of {rows.shape[1]} numbers do not match the fields of {struct.name} "
            f"({', '.join(names)}); give a list of its objects"
        )
    packed = numpy.dtype([(name, rows.dtype) for name in names])
    is_bare = not any(isinstance(field.type, layout.Adapted) for field in struct.fields)
    if is_bare and packed == numpy_dtype(struct) and not (struct.key or hasattr(rows, "mask")):
        raw: Any = numpy.ascontiguousarray(rows).view(numpy.uint8).ravel()
        return as_bytes(memoryview(raw))
    return tuple(unchecked_instance(struct, zip(names, row, strict=True)) for row in rows.tolist())


def _with_zero_padding(records: Any, struct: layout.Struct) -> Any:
    import numpy

    if struct.key:
        raise EncodeError(f"{struct.name} has a key to sort by; give a list of its objects")

    def copy(target: Any, source: Any) -> None:
        for name in source.dtype.names or ():
            copy(target[name], source[name])
        if source.dtype.names is None:
            target[...] = source

    cleaned = numpy.zeros(records.shape, records.dtype)
    copy(cleaned, records)
    return cleaned
