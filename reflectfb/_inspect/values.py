"""One way to move through a buffer's values, whether they are views, objects or dicts."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from .. import _layout as layout
from .._errors import Step
from .._json import plain_data, plain_dynamic
from .._json.python_types import has_text_keys, key_text
from .._runtime.coercion import to_wire
from .._runtime.place import Place
from .._runtime.plans import plan_for
from .._runtime.walking import choice, field_value, stored_tag
from .routes import Route, steps_of
from .stored import stored_bits

AnyField = layout.Field | layout.StructField

_QUIET_BIT = 1 << 22


class Value(NamedTuple):
    """A value with its stored type. It has the structure that it has in JSON.

    So a union is its member's value, and times, UUIDs and dicts stay Python objects.
    """

    held: Any
    """None if the buffer does not store it."""
    type: layout.Type
    has_classes: bool
    """If not, tables and structs are dicts, with the tags of their unions as entries."""
    declared: AnyField | None = None
    tag: Any = None
    """A union member's name, or its number if the schema lacks it.

    Without classes, a vector of unions has the list of its elements' tags here.
    """
    root: Place | None = None
    """The root table of its buffer."""
    route: Route = None
    """The path from the root to it."""
    first: int = 0
    """For a slice of a vector, the index in that vector of its first element."""

    @property
    def is_record(self) -> bool:
        return isinstance(self.type, layout.Table | layout.Struct)

    @property
    def fields(self) -> Sequence[AnyField]:
        return self.type.fields if isinstance(self.type, layout.Table | layout.Struct) else ()

    @property
    def is_flexbuffer(self) -> bool:
        return isinstance(self.declared, layout.Field) and self.declared.flexbuffer

    @property
    def is_map(self) -> bool:
        return self.type.is_map

    @property
    def element_type(self) -> layout.Type | None:
        """For a vector or an array, the type of its elements as it is declared."""
        if isinstance(self.type, layout.Vector | layout.Array) and not self.is_flexbuffer:
            return self.type.element
        return None

    def entries(self, fields: Iterable[AnyField]) -> Iterator[tuple[str, Value]]:
        """The keys and values that these fields have in JSON."""
        for declared in fields:
            value = self.field(declared)
            if isinstance(declared, layout.Field) and declared.union:
                yield declared.tag_name, value.tags()
            yield declared.name, value

    def items(self) -> Iterator[tuple[str, Value]]:
        """A dict's keys, as JSON spells them, and its values. A union among these stays whole."""
        keys, values = cast("layout.Adapted", self.type).record.fields
        parent = self._replace(root=None)
        for key, held in self.held.items():
            text = key_text(plain_data(key, keys.type))
            if values.union:
                yield text, Value(held, values.type, True, route=(self.route, text))
            else:
                yield text, parent._child(text, held, values.type, None)

    def field(self, declared: AnyField) -> Value:
        is_union = isinstance(declared, layout.Field) and declared.union
        tag = stored_tag(self.held, cast("layout.Field", declared)) if is_union else None
        held = field_value(self.held, declared)
        return self._child(declared.name, held, declared.type, declared, tag)

    def element(self, index: int) -> Value:
        element: Any = self.element_type
        tag = self.tag and self.tag[index]
        return self._child(self.first + index, self.held[index], element, None, tag)

    def elements(self) -> Iterator[Value]:
        return map(self.element, range(len(self.held)))

    def sliced(self, part: slice) -> Value:
        element: Any = self.element_type
        return self._replace(
            held=self.held[part],
            type=layout.Vector(element),
            declared=None,
            tag=self.tag and self.tag[part],
            first=self.first + part.indices(len(self.held))[0],
        )

    def tags(self) -> Value:
        """The tag of a union field, or the tags of a vector of unions."""
        route = self.route and (self.route[0], cast("layout.Field", self.declared).tag_name)
        if self.element_type is None or self.held is None:
            return Value(self.tag, layout.STRING, has_classes=False, route=route)
        tags = [element.tag or layout.NO_MEMBER for element in self.elements()]
        return Value(tags, layout.Vector(layout.STRING), has_classes=False, route=route)

    def as_scalar(self) -> Any:
        """A number, an enum value or a string as plain data."""
        if self.type is layout.FLOAT32 and (payload := self._signalling_payload()):
            return f"{'-' if math.copysign(1, self.held) < 0 else ''}nan:{payload:#x}"
        is_member = isinstance(self.held, enum.Enum)
        return plain_dynamic(self.held.value if is_member else self.held, self.type)

    def _signalling_payload(self) -> int:
        """The fraction bits of a signalling float32 NaN, or 0 for any other float32.

        They come from the buffer, because before 3.14 Python quiets such a NaN as it reads it.
        """
        if not (math.isnan(self.held) and self.root):
            return 0
        bits = stored_bits(self.root, steps_of(self.route)) or 0
        return 0 if bits & _QUIET_BIT else bits % _QUIET_BIT

    def _child(
        self,
        step: Step,
        held: Any,
        kind: layout.Type,
        declared: AnyField | None,
        tag: Any = None,
    ) -> Value:
        if isinstance(kind, layout.Union):
            chosen = choice(kind, held, tag)
            held, kind = (chosen.value, chosen.member.type) if chosen.member else (None, kind)
            tag = chosen.name if chosen.tag else None
        root = self.root
        while isinstance(kind, layout.Adapted) and not _has_own_json(kind):
            if kind.is_wrapper:
                # A path skips the table around an inner list, so it no longer matches the buffer.
                kind, root = kind.record.fields[0].type, None
            else:
                held, kind = None if held is None else _stored(held, kind), kind.wire
        if isinstance(kind, layout.Nested):
            kind = kind.table
        return Value(held, kind, self.has_classes, declared, tag, root, (self.route, step))


def _has_own_json(adapter: layout.Adapted) -> bool:
    """Whether JSON shows the Python value, and not what it is stored as."""
    if adapter.is_map:
        return has_text_keys(plan_for(adapter))
    return bool(adapter.form and adapter.form.text)


def _stored(held: object, adapter: layout.Adapted) -> Any:
    stored = to_wire(held, adapter)
    return stored.tolist() if hasattr(stored, "tolist") else stored
