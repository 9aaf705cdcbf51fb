"""A value as plain data for JSON, whole or with its long vectors cut short."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from .. import _engine, flexbuffers
from .. import _layout as layout
from .._errors import EncodeError
from .._json.flexbuffers import to_plain
from .._json.floats import plain_float
from .._json.running import plain_data
from .._runtime.options import Limits
from .._runtime.unknown_fields import UnknownFields
from .._views import materialize
from .._views.editing import blamed_on
from .._views.records import View
from .selection import DeadEndError, Each, Selected
from .values import FLEXIBLE, TAGS, Value, fields_of

LENGTH_KEY = "$length"
FIRST_KEY = "$first"
_SHOWN_AS_HELD = frozenset([layout.STRING, *layout.SCALARS])


class Excerpts:
    def __init__(self, limits: Limits, errors: str, *, force_defaults: bool = False) -> None:
        self.cuts = 0
        """How many vectors were cut short."""
        self._limits = limits
        self._errors = errors
        self._force_defaults = force_defaults

    def of(self, selected: Selected, most_elements: int | None) -> Any:
        """What a path selects: whole, or shortened if `most_elements` is given."""
        if isinstance(selected, Each):
            found = itertools.islice(selected.found, most_elements)
            return self._marked_if_cut(
                [self.of(item, most_elements) for item in found], selected.length
            )
        if isinstance(selected, DeadEndError):
            return None
        return self.shortened(selected, most_elements) if most_elements else self.whole(selected)

    def whole(self, value: Value) -> Any:
        if value.held is None:
            return None
        plan, limits = value.plan, self._limits
        if plan is TAGS or (type(value.held) in (int, str) and plan.type in _SHOWN_AS_HELD):
            return value.held
        if plan is FLEXIBLE:
            return to_plain(flexbuffers.dumps(value.held), limits, 0)
        if plan.type is layout.FLOAT32 or plan.type is layout.FLOAT64:
            return value.stored_nan() or plain_float(value.held, plan.type)
        if value.element_plan and value.element_plan.kind == "union":
            # Decoding the vector as a whole applies the limits to it as a whole.
            value = value._replace(held=materialize(value.held))
            return [self.whole(element) for element in value.items()]
        return plain_data(
            value.held,
            value.declared._replace(type=plan.type) if value.is_flexbuffer else plan.type,
            force_defaults=self._force_defaults,
            limits=limits,
            errors=self._errors,
        )

    def shortened(self, value: Value, most_elements: int) -> Any:
        """The value with each vector cut to `most_elements`. What is cut off is not read.

        The caller must verify the value first, because nothing here limits the work on shared data.
        A vector that is cut becomes an object, so that no reader mistakes it for the whole vector.
        """
        if value.held is None:
            return None
        if value.is_record:
            entries = filter(self._is_listed, value.entries(fields_of(value.plan)))
            return {entry.step: self._part(entry, most_elements) for entry in entries}
        if not (value.is_map or value.element_plan):
            return self.whole(value)
        items = itertools.islice(value.items(), most_elements)
        kept = {item.step: self._part(item, most_elements) for item in items}
        return self._marked_if_cut(kept if value.is_map else list(kept.values()), len(value.held))

    def _marked_if_cut(self, first: Sized, length: int) -> Any:
        if len(first) == length:
            return first
        self.cuts += 1
        return {LENGTH_KEY: length, FIRST_KEY: first}

    def _part(self, value: Value, most_elements: int) -> Any:
        try:
            return self.shortened(value, most_elements)
        except EncodeError as error:
            error._within(value.step)
            raise

    def _is_listed(self, value: Value) -> bool:
        field, scalar = value.declared, layout.scalar_of(value.plan.type)
        if value.held is None:
            return False
        if not (scalar and isinstance(field, layout.Field) and field.default is not None):
            return True
        stored = layout.wire_value(value.plan.type, value.held)
        is_default = scalar.packer.pack(stored) == scalar.packer.pack(field.default)
        return not is_default or field.key or (self._force_defaults and not field.deprecated)


def verify_within(values: Iterable[Value], most_elements: int | None) -> list[str]:
    """Verify the tables that views show, and list what the schema lacks of them."""
    first_paths: dict[str, str] = {}
    for table in (table for value in values for table in _table_views(value, most_elements)):
        place = table._fb_place()
        unknown = UnknownFields(memoryview(place.source))
        with blamed_on(table):
            _engine.active.verify(place, unknown)
        for error in unknown.found:
            first_paths.setdefault(error.reason, error._within(*table._fb_steps()).path)
    return [f"{path}: {reason}" for reason, path in first_paths.items()]


def _table_views(value: Value, most_elements: int | None) -> Iterator[Any]:
    if not isinstance(value.held, View):
        return
    if value.plan.kind == "table":
        yield value.held
    elif value.is_map or (value.element_plan and not value.element_plan.inline):
        for item in itertools.islice(value.items(), most_elements):
            yield from _table_views(item, most_elements)
