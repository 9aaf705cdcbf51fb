"""Takes numpy arrays as the elements of a vector, in bulk where they are stored as they are."""

from __future__ import annotations

from typing import Any

from .. import _layout as layout
from .._errors import EncodeError
from .hooks import unchecked_instance


def numpy_dtype(element: layout.Type) -> Any:
    """The dtype of a scalar, an enum, a struct or an array."""
    import numpy

    if element.form and element.form.dtype:
        return numpy.dtype(element.form.dtype)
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

    if value.ndim > 1 and element.is_wrapper:
        return tuple(value)
    if value.ndim == 2 and isinstance(element, layout.Struct) and not value.dtype.names:
        return _from_rows(value, element)
    check_one_dimension(value.ndim, element)
    has_dtype = element.inline or (element.form and element.form.dtype)
    if not has_dtype or hasattr(value, "mask") or value.dtype != numpy_dtype(element):
        return tuple(value.tolist())
    if isinstance(element, layout.Struct):
        if _is_validated(element):
            return tuple(_as_object(element, row) for row in value.tolist())
        value = _with_zero_padding(value, element)
    raw: Any = numpy.ascontiguousarray(value).view(numpy.uint8)
    return as_bytes(memoryview(raw))


def as_bytes(data: memoryview) -> memoryview:
    return data.cast("B") if data.c_contiguous and data.nbytes else memoryview(data.tobytes())


def check_one_dimension(dimensions: int, element: layout.Type) -> None:
    if dimensions != 1:
        is_number = layout.scalar_of(element)
        fix = (
            "flatten it with numpy.ravel(value), or declare the field with shaped=True"
            if is_number
            else f"give a list of {element}"
        )
        raise EncodeError(f"expected one dimension, got {dimensions}; {fix}", code="wrong_type")


def _from_rows(rows: Any, struct: layout.Struct) -> tuple[Any, ...] | memoryview:
    """A vector of structs from a matrix that has a column for each field."""
    import numpy

    names = [field.attr for field in struct.fields]
    if rows.shape[1] != len(names) or not all(layout.scalar_of(f.type) for f in struct.fields):
        raise EncodeError(
            f"rows of {rows.shape[1]} numbers do not match the fields of {struct.name} "
            f"({', '.join(names)}); give a list of its objects",
            code="wrong_length",
        )
    packed = numpy.dtype([(name, rows.dtype) for name in names])
    is_adapted = any(isinstance(field.type, layout.Adapted) for field in struct.fields)
    is_bare = not (is_adapted or _is_validated(struct))
    if is_bare and packed == numpy_dtype(struct) and not (struct.key or hasattr(rows, "mask")):
        raw: Any = numpy.ascontiguousarray(rows).view(numpy.uint8).ravel()
        return as_bytes(memoryview(raw))
    return tuple(unchecked_instance(struct, zip(names, row, strict=True)) for row in rows.tolist())


def _is_validated(struct: layout.Struct) -> bool:
    """Whether the struct, or one within it, has constraints, which only objects can be put to."""
    return any(
        field.constraints
        for part in layout.reachable(struct)
        for field in getattr(part, "fields", ())
    )


def _as_object(declared: layout.Type, stored: Any) -> Any:
    """The value for an item of a structured array, as its `tolist` gives it."""
    match declared:
        case layout.Adapted():
            is_converted = declared.form and declared.form.dtype
            return stored if is_converted else declared.from_wire(_as_object(declared.wire, stored))
        case layout.Array():
            return [_as_object(declared.element, item) for item in stored.tolist()]
        case layout.Struct():
            pairs = zip(declared.fields, stored, strict=True)
            return unchecked_instance(declared, [(f.attr, _as_object(f.type, v)) for f, v in pairs])
    return stored


def _with_zero_padding(records: Any, struct: layout.Struct) -> Any:
    import numpy

    if struct.key:
        raise EncodeError(
            f"{struct.name} has a key to sort by; give a list of its objects", code="wrong_type"
        )

    def copy(target: Any, source: Any) -> None:
        for name in source.dtype.names or ():
            copy(target[name], source[name])
        if source.dtype.names is None:
            target[...] = source

    cleaned = numpy.zeros(records.shape, records.dtype)
    copy(cleaned, records)
    return cleaned
