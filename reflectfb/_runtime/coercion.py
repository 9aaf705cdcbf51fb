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
from .numpy_arrays import as_bytes, check_one_dimension, from_numpy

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
        return EncodeError("the attribute is not set", code="missing")
    return _mistyped(f"expected {expected}, got {_describe(value)}")


def to_scalar(
    value: Any, scalar: layout.Scalar, enum_layout: layout.Enum | None, hashed: str | None
) -> Any:
    if hashed and isinstance(value, str):
        try:
            return layout.hash_text(hashed, value, scalar)
        except UnicodeEncodeError as error:
            raise EncodeError(
                f"the text to hash is not UTF-8 ({error.reason})", code="not_utf8"
            ) from error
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
        raise EncodeError(
            f"{_describe(value)} does not fit {scalar}", code="out_of_range"
        ) from error
    if not scalar.holds(number):
        bounds = "" if scalar.is_float else f" ({scalar.minimum} to {scalar.maximum})"
        raise EncodeError(
            f"{_show(number)} is out of range for {scalar}{bounds}", code="out_of_range"
        )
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
        raise EncodeError(f"to_wire fails: {explain(error)}", code="refused") from error
    if adapter.form:
        return wire
    # Vectors are copied out last, and by then a user's function may have reused its buffer.
    is_mutable = isinstance(wire, bytearray | array.array) or _is_numpy(wire, "ndarray")
    return copy.copy(wire) if is_mutable else wire


def from_wire(stored: object, adapter: layout.Adapted, position: int | None) -> Any:
    try:
        return adapter.from_wire(stored)
    except Exception as error:
        if adapter.form and isinstance(error, DecodeError):
            # An offset in the error would count from the start of a FlexBuffer, not of ours.
            raise DecodeError._like(error, offset=position)._within(
                *error._steps_outward[::-1]
            ) from None
        raise DecodeError(f"from_wire fails: {explain(error)}", position, code="refused") from error


def to_instance(value: object, definition: layout.Definition) -> Any:
    cls = definition.cls
    if isinstance(value, Lazy):
        value = value._fb_for_encoding()
    if type(value) is cls:
        return value
    if cls and _is_alike(value, definition):
        return _as_own_instance(value, definition)
    if cls and isinstance(value, cls):
        raise _mistyped(
            f"expected {cls.__name__}, got its subclass {type(value).__name__}, "
            "which would not come back; use an fb.Union of both"
        )
    if type(value).__name__ == definition.name:
        raise _mistyped(
            f"expected {definition.full_name}, got another class of that name whose namespace or "
            "layout differs; make the value anew with this schema's class"
        )
    if isinstance(definition, layout.Union) and value is not MISSING and value is not None:
        raise _mistyped(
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
            f"member {held.tag} of {union.name} is not in the schema, so its value was not read",
            code="unknown_content",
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
        raise _mistyped(
            f"expected {element} elements, got raw bytes; "
            "say what they hold with memoryview.cast or numpy.frombuffer"
        )
    try:
        return tuple(data.tolist())
    except NotImplementedError as error:
        raise _mistyped(f"expected {element} elements, got format {data.format!r}") from error


def check_one_byte_each(value: object) -> None:
    """For a `bytes` field, an array of wider elements could mean its memory or its values."""
    if (size := getattr(value, "itemsize", 1)) != 1:
        raise _mistyped(
            f"expected bytes, got an array whose elements have {size} bytes; store its memory with "
            '.tobytes(), or each value as one byte with numpy\'s .astype("uint8")'
        )


def _is_stored_as(data: memoryview, element: layout.Type) -> bool:
    scalar = layout.scalar_of(element) if element.inline else None
    kind = _FORMAT_KINDS.get(data.format.lstrip(_LITTLE_ENDIAN_MARKS))
    if scalar is None or (sys.byteorder == "big" and data.itemsize > 1):
        return False
    return kind == _FORMAT_KINDS[scalar.code] and data.itemsize == scalar.size


def _is_numpy(value: object, type_name: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, type_name))


def _mistyped(reason: str) -> EncodeError:
    return EncodeError(reason, code="wrong_type")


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
