"""What a view of a vector does besides reading elements: slices, edits, arrays and comparison."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _engine
from .._errors import DecodeError
from .._runtime.coercion import to_elements
from .._runtime.compiling import per_plan
from .._runtime.numpy_arrays import numpy_dtype
from .._runtime.packing import elements_packer, pack
from .._runtime.plans import Plan, ScalarPlan, VectorPlan
from .editing import blamed_on, check_editable, not_editable, set_elements
from .records import View, collection_repr, summary


class VectorMethods(View):
    """The methods of a vector's view and of a slice of one. `_fb_span` hides the difference."""

    __slots__ = ()

    # Inheriting from `Sequence` would bring a metaclass that the C engine's types lack.
    __reversed__ = Sequence.__reversed__
    count = Sequence.count
    index = Sequence.index

    def _fb_span(self: Any) -> tuple[Any, range]:
        """The view of the whole vector, and the indexes that this one covers."""
        return self, range(len(self))

    def _fb_slice(self, key: slice) -> VectorSlice:
        whole, indexes = self._fb_span()
        return VectorSlice(whole, indexes[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        whole, indexes = self._fb_span()
        element = whole._fb_plan.element
        with blamed_on(whole):
            check_editable(element)
        if not isinstance(key, slice):
            index = _pick(indexes, key)
            with blamed_on(whole, index):
                one = pack(element, value)
            set_elements(whole, range(index, index + 1), one)
            return
        with blamed_on(whole):
            # A copy, because the new elements may be a view of the old ones.
            packed = bytes(elements_packer(element)(to_elements(value, element.type)))
            if (count := len(packed) // element.size) != len(indexes[key]):
                raise not_editable(
                    f"expected {len(indexes[key])} elements, got {count}; "
                    "a vector keeps its length in place"
                )
        set_elements(whole, indexes[key], packed)

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        source, start, count = self._fb_extent()
        array = _array_reader(self._fb_plan)(source, count, start)
        return array if dtype is None and not copy else _converted(array, dtype, copy)

    def __buffer__(self: Any, flags: int) -> memoryview:
        """Python calls this from 3.12 on."""
        element = self._fb_plan.element
        if not _is_native(element):
            raise TypeError(f"a vector of {element.type} is no buffer here; use numpy.asarray")
        elements: memoryview = _stored_bytes(self, element.size).cast(element.scalar.code)
        return elements

    def __bytes__(self) -> bytes:
        whole, indexes = self._fb_span()
        element = whole._fb_plan.element
        if not element.inline:
            raise TypeError(f"only vectors of scalars and structs are bytes, not of {element.type}")
        size = element.size
        with _stored_bytes(whole, size) as data:
            if indexes.step == 1:
                return bytes(data[indexes.start * size : indexes.stop * size])
            return b"".join(data[index * size : (index + 1) * size] for index in indexes)

    def __eq__(self: Any, other: object) -> Any:
        if not isinstance(other, Sequence) or isinstance(other, str):
            return NotImplemented
        if len(self) != len(other):
            return False
        theirs = other._fb_materialize() if isinstance(other, View) else other
        return all(map(operator.eq, self._fb_materialize(), theirs))

    def __contains__(self: Any, item: object) -> bool:
        is_bytes = self._fb_span()[0]._fb_plan.gathers is bytes
        return item in (bytes(self) if is_bytes else iter(self))

    def __repr__(self: Any) -> str:
        return collection_repr(self, "[]", map(summary, self))

    def _fb_summary(self) -> str:
        whole, indexes = self._fb_span()
        element = whole._fb_plan.element.type
        return f"{getattr(element, 'name', element)}[{len(indexes)}]"

    def _fb_for_encoding(self) -> Any:
        element = self._fb_span()[0]._fb_plan.element
        is_bulk = _is_native(element) and not element.enum
        return self.__buffer__(0) if is_bulk else self._fb_materialize()


class VectorSlice(VectorMethods):
    """Some of a vector's elements, still in the buffer."""

    __slots__ = ("_indexes", "_whole")

    def __init__(self, whole: Any, indexes: range) -> None:
        self._whole = whole
        self._indexes = indexes or range(0)

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[Any]:
        return map(self._whole.__getitem__, self._indexes)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._fb_slice(key)
        return self._whole[_pick(self._indexes, key)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _converted(self._whole.__array__()[_as_slice(self._indexes)], dtype, copy)

    def __buffer__(self, flags: int) -> memoryview:
        elements: memoryview = self._whole.__buffer__(flags)
        return elements[_as_slice(self._indexes)]

    def _fb_span(self) -> tuple[Any, range]:
        return self._whole, self._indexes

    def _fb_materialize(self) -> Any:
        place, indexes = self._whole._fb_place(), self._indexes
        ends = (indexes[0], indexes[-1]) if indexes else (0, -1)
        first, element = (min(ends) if indexes else 0), place.plan.element
        covered = place._replace(
            position=place.position + first * element.size,
            length=max(ends) + 1 - first if indexes else 0,
            tags=place.tags and place.tags + first * element.element.size,
        )
        with blamed_on(self._whole):
            try:
                return _engine.active.decode(covered)[:: indexes.step]
            except DecodeError as error:
                steps = error._steps_outward
                if steps and isinstance(steps[-1], int):
                    steps[-1] += first
                raise


Sequence.register(VectorMethods)


def _stored_bytes(whole: Any, size: int) -> memoryview:
    """A vector's elements. The result holds the buffer open."""
    source, start, count = whole._fb_extent()
    data = memoryview(source) if type(source) is bytes else memoryview(source).cast("B")
    return data[start : start + count * size]


def _is_native(element: Plan) -> bool:
    """Whether a memoryview, which uses the machine's byte order, reads such elements rightly."""
    return isinstance(element, ScalarPlan) and (sys.byteorder == "little" or element.size == 1)


@per_plan
def _array_reader(plan: VectorPlan) -> Callable[[Any, int, int], Any]:
    import numpy

    dtype = numpy_dtype(plan.element.type)
    return lambda source, count, start: numpy.frombuffer(source, dtype, count, start)


def _converted(array: Any, dtype: Any, copy: bool | None) -> Any:
    """What numpy's `dtype` and `copy` ask for. Before version 2, numpy passes no `copy`."""
    import numpy

    return numpy.asarray(array, dtype) if copy is None else numpy.array(array, dtype, copy=copy)


def _pick(indexes: range, key: Any) -> int:
    try:
        return indexes[operator.index(key)]
    except IndexError:
        raise IndexError("vector index out of range") from None


def _as_slice(indexes: range) -> slice:
    return slice(indexes.start, None if indexes.stop < 0 else indexes.stop, indexes.step)
