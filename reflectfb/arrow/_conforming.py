"""Checks a user's array against a column, and turns it into the stored form."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _layout as layout
from .._errors import DecodeError, EncodeError, within
from .._lexing.errors import name_and_nearest
from .._runtime.columns import Column
from ._conforming_values import (
    TEXTS,
    checked_texts,
    enum_number,
    expect,
    holds_text,
    numbers_named,
    scalars_from,
    times_from,
)
from ._order import must_be_distinct, stored_order
from ._python_types import check_stored, parsed_uuids, split_uuids
from ._stored import empty, is_bytes, number_type
from ._tree import TAG, Selection, own_arrow_type, python_type_of

_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def selection_in(kind: Any) -> Selection:
    """The fields that an Arrow type has."""
    if isinstance(kind, pa.BaseExtensionType):
        return selection_in(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return selection_in(kind.value_type)
    if pa.types.is_map(kind):
        return {"key": selection_in(kind.key_type), "value": selection_in(kind.item_type)}
    if pa.types.is_struct(kind):
        if len({field.name for field in kind}) < kind.num_fields:
            raise EncodeError("two columns have the same name", code="duplicate")
        return {field.name: selection_in(field.type) for field in kind}
    if isinstance(kind, _LISTS):
        return selection_in(kind.value_type)
    return {} if pa.types.is_null(kind) else None


def conform_each(column: Column, array: Any, blame: Callable[[EncodeError, int], object]) -> Any:
    """`conform`. If that fails, `blame` gets the error of the first bad value, and its index."""
    try:
        return conform(column, array)
    except EncodeError as error:
        failure, low, high = error, 0, len(array)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            conform(column, array[low:middle])
            low = middle
        except EncodeError:
            high = middle
    try:
        if len(array) > 1:
            conform(column, array[low:high])
    except EncodeError as error:
        failure = error
    blame(failure, low)
    raise failure


def conform(column: Column, array: Any) -> Any:
    """Only types and ranges are checked here. The loops find nulls where none may be."""
    array = _without_extension(array)
    held = python_type_of(column)
    if held.is_wrapper:
        (inner,) = column.children
        is_null = None if inner.slot.optional else array.is_null()
        return pa.StructArray.from_arrays([conform(inner, array)], [inner.name], mask=is_null)
    if array.null_count == len(array):
        return pa.nulls(len(array), empty(column).type)
    if column.kind == "scalar" and column.plan.enum and holds_text(array):
        enum = column.plan.enum
        return numbers_named(array, enum.base, lambda name: enum_number(enum, name))
    if pa.types.is_dictionary(array.type):
        # Arrow cannot take from an array of views.
        values = _without_extension(array.dictionary)
        array = values.cast(_WITHOUT_VIEWS.get(values.type, values.type)).take(array.indices)
    try:
        stored = _by_kind(column, array, held)
        if held.form:
            check_stored(held, stored)
    except pa.ArrowInvalid as error:
        raise EncodeError(str(error), code="invalid") from None
    except DecodeError as error:
        raise EncodeError._like(error) from None
    return stored


def _without_extension(array: Any) -> Any:
    if array.type == pa.bool8():
        return array.storage.cast(pa.bool_())
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def _by_kind(column: Column, array: Any, held: Any) -> Any:
    kind, own = array.type, own_arrow_type(column)
    if own and pa.types.is_temporal(own):
        return times_from(array, own).view(number_type(column.plan.scalar))
    if own == pa.uuid():
        if kind in TEXTS:
            return split_uuids(parsed_uuids(array.cast(pa.large_string())))
        expect(kind in (*_BINARIES, pa.binary(16)), "UUID", kind)
        return split_uuids(_as_bytes(array).cast(pa.binary(16)))
    if own == pa.float16():
        floats = scalars_from(array, layout.FLOAT64)
        for number in pc.min_max(floats.filter(pc.is_finite(floats))).as_py().values():
            held.to_wire(number or 0)
        return floats.cast(own).view(pa.uint16())
    match column.kind:
        case "scalar":
            return scalars_from(array, column.plan.scalar)
        case "string":
            is_decimal = pa.types.is_decimal(kind) and getattr(held, "python_type", None) is Decimal
            expect(is_decimal or kind in TEXTS, "str", kind)
            return checked_texts(array.cast(pa.large_string()))
        case "nested":
            return conform(column.children[0], array)
        case "vector" | "array":
            return _lists(column, array)
    if column.kind == "table" and not column.plan.slots and pa.types.is_boolean(kind):
        is_stored = array.fill_null(False)
        validity = pa.concat_arrays([is_stored]).buffers()[1]
        return pa.Array.from_buffers(pa.struct([]), len(array), [validity], children=[])
    expect(pa.types.is_struct(kind), column.plan.type.name, kind)
    return _union(column, array) if column.kind == "union" else _record(column, array)


def _as_bytes(array: Any) -> Any:
    return array.cast(pa.large_binary())


def _lists(column: Column, array: Any) -> Any:
    kind, (element,) = array.type, column.children
    if pa.types.is_map(kind):
        entries = pa.struct([("key", kind.key_type), ("value", kind.item_type)])
        array = pa.ListArray.from_arrays(
            pa.concat_arrays([array.offsets]),
            pa.StructArray.from_arrays(array.values.flatten(), fields=list(entries)),
            mask=array.is_null(),
        )
    elif element.plan.type is layout.UINT8 and (
        kind in _BINARIES or pa.types.is_fixed_size_binary(kind)
    ):
        if column.kind == "vector" and is_bytes(column):
            return _as_bytes(array)
        array = _as_lists(_as_bytes(array))
    expect(isinstance(array.type, _LISTS), "bytes" if is_bytes(column) else "a list", kind)
    # An index within a list is worth its search only once the row is known.
    if len(array) == 1:
        values = conform_each(element, array.flatten(), EncodeError._within)
    else:
        values = conform(element, array.flatten())
    lengths = pc.list_value_length(array).cast(pa.int64())
    if column.kind == "array":
        for length in pc.min_max(lengths).as_py().values():
            if length != column.plan.length:
                raise EncodeError(
                    f"expected {column.plan.length} elements, got {length}", code="wrong_length"
                )
    ends = pc.cumulative_sum(lengths.fill_null(0))
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), ends])
    stored = pa.LargeListArray.from_arrays(offsets, values, mask=array.is_null())
    if column.kind == "array":
        return stored.cast(pa.list_(values.type, column.plan.length))
    if is_bytes(column):
        if values.null_count:
            raise EncodeError("expected uint8, got None", code="wrong_type")
        data = values.buffers()[1].slice(values.offset)
        return pa.Array.from_buffers(pa.large_binary(), len(array), [*stored.buffers()[:2], data])
    if column.plan.keyed or python_type_of(column).is_set:
        order, has_repeats = stored_order(column, stored)
        if has_repeats and must_be_distinct(column):
            raise EncodeError("a dict has a key twice, or a set an element", code="duplicate")
        if order is not None:
            return pa.LargeListArray.from_arrays(offsets, values.take(order), mask=array.is_null())
    return stored


def _as_lists(binary: Any) -> Any:
    validity, offsets, data = binary.buffers()
    values = pa.Array.from_buffers(pa.uint8(), data.size, [None, data])
    kind, own = pa.large_list(pa.uint8()), [validity, offsets]
    return pa.Array.from_buffers(kind, len(binary), own, offset=binary.offset, children=[values])


def _record(column: Column, array: Any) -> Any:
    given = {child.slot.name for child in column.children}
    for slot in column.plan.slots:
        if slot.name not in given and (slot.required or column.kind == "struct"):
            raise EncodeError("this field is required, and has no column", code="missing")._within(
                slot.name
            )
    fields = _fields(array)
    return _struct(column, array, [_field(child, fields[child.name]) for child in column.children])


def _union(column: Column, array: Any) -> Any:
    union, fields = column.plan.type, _fields(array)
    names = fields.get(TAG)
    if names is None or names.null_count > array.null_count or not holds_text(names):
        raise EncodeError(
            f"a union needs a field {TAG!r} that has the name of its member", code="missing"
        )

    def tag_of(name: str) -> int:
        if name == layout.NO_MEMBER or name not in union.numbers:
            known = [member.name for member in union.members]
            raise EncodeError(
                f"{union.name} has no member {name_and_nearest(name, known)}", code="unknown_name"
            )
        if all(member.slot.offset != union.numbers[name] for member in column.children[1:]):
            raise EncodeError(f"the tag is {name!r}, and that member has no column", code="missing")
        return int(union.numbers[name])

    # A vector of unions stores the tag of a null, which is 0.
    children = [numbers_named(names, union.tag_type, tag_of).fill_null(0)]
    for member in column.children[1:]:
        children.append(_field(member, fields[member.name]))
        is_other = pc.not_equal(children[0], pa.scalar(member.slot.offset, children[0].type))
        if pc.any(pc.and_(is_other, children[-1].is_valid())).as_py():
            failure = EncodeError(
                "this member has a value, but the tag names another", code="invalid"
            )
            raise failure._within(member.slot.name)
    return _struct(column, array, children)


def _fields(array: Any) -> dict[str, Any]:
    """The fields of a struct array, each null where the struct is."""
    return dict(zip(array.type.names, array.flatten(), strict=True))


def _field(column: Column, array: Any) -> Any:
    with within(column.slot.name):
        return conform(column, array)


def _struct(column: Column, array: Any, children: list[Any]) -> Any:
    kind = pa.struct(
        [(c.name, held.type) for c, held in zip(column.children, children, strict=True)]
    )
    validity = pa.concat_arrays([array.is_valid()]).buffers()[1] if array.null_count else None
    return pa.Array.from_buffers(kind, len(array), [validity], children=children)
