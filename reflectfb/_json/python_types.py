"""Python's own types as plain data: times and UUIDs as text, dicts as objects, and nested lists.

Reading also takes the stored form, which is what flatc writes with the exported schema.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Set
from typing import Any, TypeAlias

from .._errors import DecodeError, EncodeError
from .._layout import FLOAT32, FLOAT64, STRING, UINT16, Scalar
from .._lexing.errors import shorten
from .._runtime import messages, plans
from .._runtime.packing import checker
from .direction import Convert, common_case, or_none
from .reader import Bare
from .settings import check_depth

Of: TypeAlias = Callable[[plans.Plan], Convert]

_ITEMS = "items"


def writer(plan: Any, as_stored: Convert, of: Of, max_depth: int) -> Convert:
    """The function for an adapted type. `as_stored` is the one that writes its stored form."""
    adapter = plan.type
    if adapter.form and adapter.form.text:
        spell, as_read = adapter.form.text.spell, _round_trip(plan)
        return _as_text(plan, "{} to text", lambda value, _: spell(as_read(value)))
    if adapter.form and adapter.form.dtype:
        write_float = of(plans.plan_for(FLOAT32))
        return lambda value, depth: write_float(plan.finish(plan.coerce(value), None), depth)
    if adapter.is_wrapper:
        return _items_writer(plan, of, max_depth)
    if adapter.is_map and has_text_keys(plan):
        return _map_writer(plan, of, max_depth)
    if cls := _plain_item_class(plan):
        return common_case("set to data", as_stored, element=of(plan.element), cls=cls)
    return _as_text(plan, "{} to text", as_stored)


def reader(plan: Any, as_stored: Convert, of: Of, max_depth: int) -> Convert:
    """The function for an adapted type. `as_stored` is the one that reads its stored form."""
    adapter = plan.type
    if adapter.form and adapter.form.text:
        return _as_text(plan, "text to {}", _text_reader(plan, as_stored))
    if adapter.form and adapter.form.dtype:
        return _float_reader(plan, of(plans.plan_for(FLOAT64)))
    if adapter.is_wrapper:
        return _items_reader(plan, as_stored, of, max_depth)
    if adapter.is_map and has_text_keys(plan):
        return _map_reader(plan, as_stored, of, max_depth)
    if adapter.is_set:
        return _set_reader(plan, as_stored, of)
    if adapter.form and adapter.wire is STRING and not adapter.choices:
        return _as_text(plan, "text to {}", _string_reader(plan, as_stored))
    return as_stored


def text_adapter(plan: plans.Plan) -> Any:
    """The plan of the time, UUID or 16-bit float that `plan` is stored as, or None."""
    while isinstance(plan, plans.AdaptedPlan):
        if plan.type.form and (plan.type.form.text or plan.type.form.dtype):
            return plan
        plan = plan.element
    return None


def key_text(data: Any) -> str:
    """A dict's key in a JSON object, given the key as plain data."""
    return data if isinstance(data, str) else json.dumps(data)


def _as_text(plan: Any, kind: str, otherwise: Convert) -> Convert:
    """`otherwise`, behind the engine's loop for the usual text of this type if there is one."""
    if plan.form not in ("DATE", "DATETIME", "UUID", "DECIMAL"):
        return otherwise
    return common_case(kind.format(plan.form.lower()), otherwise, zero=plan.zero)


def _round_trip(plan: Any) -> Callable[[Any], Any]:
    """Checks a date, time or UUID as `encode` does, and gives it as `decode` would."""
    check, is_unchanged = checker(plan.element), plan.type.form.text.is_unchanged

    def as_read(value: Any) -> Any:
        if is_unchanged(value):
            return value
        check(wire := plan.coerce(value))
        return plan.finish(wire, None)

    return as_read


def _text_reader(plan: Any, as_stored: Convert) -> Convert:
    as_read, (_, parse, expected, _) = _round_trip(plan), plan.type.form.text

    def read_text(data: Any, depth: int) -> Any:
        if isinstance(data, str) and not isinstance(data, Bare):
            try:
                data = parse(data)
            except (ValueError, OverflowError):
                # To flatc, a stored number may be in quotes.
                if plan.is_struct or not data.removeprefix("-").isdigit():
                    raise DecodeError(
                        f"expected {expected}, not {shorten(data)!r}", code="invalid"
                    ) from None
        # YAML and TOML have dates and times of their own, which arrive as Python's.
        if not isinstance(data, plan.type.python_type):
            return as_stored(data, depth)
        try:
            return as_read(data)
        except EncodeError as error:
            raise DecodeError._like(error) from None

    return read_text


def _string_reader(plan: Any, as_stored: Convert) -> Convert:
    """A dict from the caller may hold the Python value, such as a Decimal, in place of its text."""
    cls = plan.type.python_type
    return lambda data, depth: as_stored(
        plan.coerce(data) if isinstance(data, cls) else data, depth
    )


def _float_reader(plan: Any, read_float: Convert) -> Convert:
    """Refuses an integer that could be the float's bits, since those are what flatc writes."""

    def read_rounded(data: Any, depth: int) -> Any:
        number = read_float(data, depth)
        is_integer = type(data) is int or (isinstance(data, str) and data.strip(" +").isdigit())
        if is_integer and number and UINT16.holds(int(number)):
            raise DecodeError(
                f"{number:.0f} could be a float16 or its bits; write {number} for that number, or "
                "read flatc's JSON with the schema from to_fbs(python_types=False)",
                code="invalid",
            )
        try:
            return plan.finish(plan.coerce(number), None)
        except EncodeError as error:
            raise DecodeError._like(error) from None

    return read_rounded


def _set_reader(plan: Any, as_stored: Convert, of: Of) -> Convert:
    def read_set(data: Any, depth: int) -> Any:
        return as_stored(list(data) if isinstance(data, Set) else data, depth)

    if not _plain_item_class(plan):
        return read_set
    return common_case(
        "data to set",
        read_set,
        element=of(plan.element),
        cls=plan.type.python_type,
        finish=lambda items: plan.finish(items, None),
    )


def _plain_item_class(plan: Any) -> type | None:
    """`str` or `int`, if this is a set of those."""
    item = plan.element.element.type if plan.form == "SET" else None
    if isinstance(item, Scalar) and item.is_integer:
        return int
    return str if item is STRING else None


def _items_writer(plan: Any, of: Of, max_depth: int) -> Convert:
    (slot,) = (each for each in plan.element.slots if not each.is_tag)
    write_items = of(slot.plan)
    if slot.optional:
        write_value = or_none(write_items)
        return lambda value, depth: write_value(value, _deeper(depth, max_depth))

    def write_inner(items: Any, depth: int) -> Any:
        data = write_items(items, _deeper(depth, max_depth))
        # This one dict would read back as another, so it is written as its list of entries.
        return [{"key": _ITEMS, "value": data[_ITEMS]}] if _is_stored_map(data) else data

    return _of_inner_lists(slot, write_inner, write_items, max_depth)


def _items_reader(plan: Any, as_stored: Convert, of: Of, max_depth: int) -> Convert:
    (slot,) = (each for each in plan.element.slots if not each.is_tag)
    read_items, held = of(slot.plan), slot.plan.stored
    is_map = slot.plan.type.is_map
    # Where an optional element is an object itself, its stored form could not be told from it.
    is_object = is_map or (isinstance(held, plans.RecordPlan) and not text_adapter(slot.plan))

    def is_stored_form(data: Any) -> bool:
        if slot.optional:
            return not is_object and isinstance(data, Mapping)
        return _is_stored_map(data) if is_map else isinstance(data, Mapping)

    def read_inner(data: Any, depth: int) -> Any:
        if is_stored_form(data):
            return as_stored(data, depth)
        check_depth(depth, max_depth)
        return None if data is None and slot.optional else read_items(data, depth + 1)

    return _of_inner_lists(slot, read_inner, read_items, max_depth)


def _of_inner_lists(
    slot: plans.Slot, otherwise: Convert, items: Convert, max_depth: int
) -> Convert:
    if slot.optional or not isinstance(slot.plan, plans.VectorPlan):
        return otherwise
    return common_case("inner list", otherwise, element=items, max_depth=max_depth)


def _is_stored_map(data: Any) -> bool:
    """Whether this is how flatc writes a dict in a list: `{"items": [{"key": ...}, ...]}`."""
    entries = data.get(_ITEMS) if isinstance(data, Mapping) and len(data) == 1 else None
    return isinstance(entries, list) and all(isinstance(e, Mapping) and "key" in e for e in entries)


def _map_writer(plan: Any, of: Of, max_depth: int) -> Convert:
    write_key, write_value = _entry_functions(plan, of)
    value = plan.element.element.slot_named("value")

    def write_map(mapping: Any, depth: int) -> dict[str, Any]:
        data = {}
        for entry in plan.coerce(mapping):
            key = key_text(write_key(entry.key, depth))
            try:
                if entry.value is None and value.is_union and value.required:
                    value.plan.coerce(None)  # Refuses what a union outside a table calls NONE.
                data[key] = write_value(entry.value, _deeper(depth, max_depth))
            except EncodeError as error:
                error._within(key)
                raise
        return data

    if not _is_plain_map(plan):
        return write_map
    return common_case(
        "map to data", write_map, element=write_value, max_depth=max_depth, failure=EncodeError
    )


def _map_reader(plan: Any, as_stored: Convert, of: Of, max_depth: int) -> Convert:
    read_key, read_value = _entry_functions(plan, of)

    def read_map(data: Any, depth: int) -> Any:
        if not isinstance(data, Mapping):
            return as_stored(data, depth)
        mapping = {}
        for text, item in dict(data).items():
            try:
                check_depth(depth, max_depth)
                if (key := read_key(text, depth)) in mapping:
                    raise DecodeError("an earlier key stands for the same value", code="duplicate")
                mapping[key] = read_value(item, depth + 1)
            except DecodeError as error:
                error._within(str(text))
                raise
        return mapping if plan.type.python_type is dict else plan.type.python_type(mapping)

    if not _is_plain_map(plan):
        return read_map
    return common_case(
        "data to map", read_map, element=read_value, max_depth=max_depth, failure=DecodeError
    )


def _is_plain_map(plan: Any) -> bool:
    """Whether this is a `dict` from strings to anything but unions."""
    key, value = (plan.element.element.slot_named(name) for name in ("key", "value"))
    return plan.form == "DICT" and key.plan.type is STRING and not value.is_union


def _entry_functions(plan: Any, of: Of) -> tuple[Convert, Convert]:
    key, value = (plan.element.element.slot_named(name) for name in ("key", "value"))
    convert_value = of(value.plan)
    return of(key.plan), or_none(convert_value) if value.optional else convert_value


def has_text_keys(plan: Any) -> bool:
    """An object's keys are strings, and a struct has no such form."""
    key = plan.element.element.slot_named("key").plan
    return not key.is_struct or text_adapter(key) is not None


def _deeper(depth: int, max_depth: int) -> int:
    """The table that stores an entry or an inner list counts, as it does for `encode`."""
    if depth >= max_depth:
        raise messages.value_too_deep(max_depth)
    return depth + 1
