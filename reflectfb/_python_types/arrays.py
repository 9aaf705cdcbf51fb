"""What numpy has and FlatBuffers lacks: 16-bit floats, and arrays that keep their shape."""

from __future__ import annotations

import functools
import numbers
import reprlib
import struct
import sys
from typing import Any, Final

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._layout import Adapted, Container, Form
from .._runtime.coercion import wrong_type
from .._runtime.numpy_arrays import numpy_dtype
from .synthetic import TYPE_ATTRIBUTE, Naming, field_of

SHAPED: Final = "shaped"
_HALF = struct.Struct("<e")
_LONGEST_DRAWN_SIDE = 3


def _float16_to_wire(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type("float16", value)
    try:
        return int.from_bytes(_HALF.pack(float(value)), "little")
    except OverflowError:
        raise EncodeError("the number is out of range for float16", code="out_of_range") from None


FLOAT16: Final = Adapted(
    layout.UINT16,
    _float16_to_wire,
    lambda bits: _HALF.unpack(bits.to_bytes(2, "little"))[0],
    float,
    Form(
        "numpy.float16",
        "The bits of an IEEE 754 half-precision float.",
        dtype="<f2",
        arrow=lambda pa: pa.float16(),
        strategy=lambda st, *_: st.floats(width=16, allow_nan=False),
    ),
)


def entries(_: str) -> list[Adapted]:
    return [FLOAT16]


def shaped_array_of(element: layout.Type, naming: Naming) -> Adapted:
    # Exports leave numpy out of a plain vector's type, but this one needs it when it is loaded.
    recorded = "numpy.ndarray" + (f"[{element.form.name}]" if element.form else "")
    data = field_of("data", 1, layout.Vector(element, Container.NUMPY))._replace(
        metadata=layout.Metadata(attributes=((TYPE_ATTRIBUTE, recorded),))
    )
    return shaped_array_in(naming.table(field_of("shape", 0, layout.Vector(layout.UINT64)), data))


def shaped_array_in(table: Any) -> Adapted:
    """An array of any dimensions, stored in a table `{shape; data}`."""

    dtype = functools.cache(lambda: numpy_dtype(table.fields[1].type.element))

    def to_wire(value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy is None or not isinstance(value, numpy.ndarray):
            raise wrong_type("a numpy array", value)
        return table.cls(list(value.shape), value.reshape(-1))

    def from_wire(stored: Any) -> Any:
        import numpy

        try:
            # An edit through a path leaves a list here.
            return numpy.asarray(stored.data, dtype()).reshape(stored.shape)
        except ValueError:
            shape = reprlib.repr(tuple(stored.shape))
            reason = f"the shape {shape} does not go with {len(stored.data)} elements"
            raise DecodeError(reason, code="wrong_length") from None

    def strategy(*_: object) -> Any:
        from hypothesis.extra.numpy import array_shapes, arrays

        shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=_LONGEST_DRAWN_SIDE)
        return arrays(dtype(), shapes, elements={"allow_nan": False})

    meaning = "An array: its elements are in C order, where the last index varies fastest."
    form = Form(SHAPED, meaning, annotation="{1}", strategy=strategy, is_immutable=False)
    return Adapted(table, to_wire, from_wire, "numpy.ndarray", form)
