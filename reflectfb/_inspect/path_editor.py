"""Sets or deletes what a path leads to among a document's objects."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from .. import flexbuffers
from .._codec.copies import drop_unknown
from .._documents.originals import carry_identity
from .._errors import DecodeError, within
from .._json import reader
from .._json.flexbuffers import from_plain
from .._json.names import TAG_KEY, VALUE_KEY
from .._json.structure import Structuring
from .._layout import INT8, NO_MEMBER, UINT8, Container
from .._lexing.errors import name_and_nearest
from .._paths import EVERY, Selector
from .._runtime.options import Limits
from .._runtime.plans import Plan, StringPlan
from .selection import DeadEndError, approach, follow, parts, refuse_dead_ends
from .values import FLEXIBLE, TAG, TAGS, Value

_QUOTES_HINT = "a string needs quotes that the shell leaves, as in --set 'name=\"text\"'"


class PathEditor:
    """Makes edits in turn. A table stays the same object, and so keeps its unknown fields."""

    def __init__(self, root: Value, limits: Limits, errors: str) -> None:
        self._root = root
        self._limits = limits
        self._errors = errors
        self._text: str | memoryview | None = None
        self._retagged: list[Any] = []
        """The paths of the unions that were given the tag of another type."""
        self._replaced: list[tuple[Any, str, Any]] = []

    def edit(self, path: list[Selector], text: str | memoryview | None) -> None:
        """`text` is the new value as JSON, the content of a byte vector, or None to delete."""
        self._text = text
        self._root = self._root._replace(held=self._changed(self._root, path))

    def result(self) -> Any:
        for path in self._retagged:
            union = follow(self._root, path)
            if isinstance(union, Value) and union.tag and union.held is None:
                raise DeadEndError(union, f"its tag is now {union.tag}, so set its value too")
        return self._root.held

    def undo(self) -> None:
        """Give all instances their old values back, also after an edit that failed."""
        while self._replaced:
            object.__setattr__(*self._replaced.pop())

    def _changed(self, value: Value, path: list[Selector]) -> Any:
        """What the parent of `value` holds in its place after the edit."""
        is_named_inside, before = bool(path), value.held
        value, path = approach(value, path)
        if not path:
            return self._replacement(value, is_named_inside)
        step, *rest = path
        whole = value.held
        if value.is_map and not rest and self._text is not None:
            whole = self._with_key(value, step)
        found = parts(value._replace(held=whole), step)
        if not value.is_record:
            whole = dict(whole) if value.is_map else _as_list(value)
        if self._text is None and not rest and not value.is_record:
            for key in [part.key for part in found] if value.is_map else [step]:
                del whole[slice(None) if key is EVERY else key]
        elif isinstance(step, slice):
            with within(*value.steps):
                whole[step] = self._converted(value, value.plan, self._data(value))
        else:
            refuse_dead_ends([self._put(whole, part, rest) for part in found])
        with within(*value.steps):
            if value.is_record and value.plan.finish:
                value.plan.finish(whole, None)
            elif value.element_plan and value.plan is not FLEXIBLE:
                container = {Container.BYTES: bytes, Container.TUPLE: tuple}
                whole = container.get(value.plan.container, lambda items: items)(whole)
            return carry_identity(before, self._closed(value, whole))

    def _put(self, whole: Any, part: Value, path: list[Selector]) -> DeadEndError | None:
        try:
            new = self._changed(part, path)
        except DeadEndError as error:
            return error
        if part.declared:
            name = part.declared.attr
            self._replaced.append((whole, name, getattr(whole, name)))
            # This also changes a frozen instance.
            object.__setattr__(whole, name, new)
        else:
            whole[part.key] = new
        return None

    def _with_key(self, mapping: Value, step: Selector) -> Any:
        """The dict with a placeholder under the key, if that is new."""
        if not isinstance(step, str | int) or any(str(step) == i.step for i in mapping.items()):
            return mapping.held
        if mapping.plan is FLEXIBLE:
            return mapping.held | {str(step): None}
        with within(*mapping.steps):
            key = self._converted(mapping, mapping.plan.element.element.slots[0].plan, str(step))
        return mapping.held | {key: None}

    def _replacement(self, value: Value, is_named_inside: bool) -> Any:
        layers = list(value.layers())
        whole, slot = layers[-1], value.declared and value.key.slot
        with within(*value.steps):
            data = None if self._text is None else self._data(value)
            if self._text is None or (data is None and slot and slot.optional):
                if not slot or slot.required or not whole.parent or whole.parent.plan.is_struct:
                    problem = "this is required, so it can be set but not deleted"
                    raise DecodeError(problem, code="not_editable")
                return slot.absent_value()
            if data is None and whole.parent and whole.parent.has_optional_items:
                return None
            if value.plan in (TAG, TAGS):
                return self._closed(value, data)
            # `dump` prints a union's value with no tag, so that is read as the member that it has.
            for layer, outer in itertools.pairwise(layers):
                is_member = outer.plan.kind == "union" and layer.plan is not outer.plan
                if is_member and (is_named_inside or not _has_tag(data, outer)):
                    return self._closed(layer, self._converted(value, layer.plan, data))
            if (element := whole.element_plan) and element.kind == "union" and whole.held:
                data = _with_tags(data, whole)
            return self._converted(value, whole.plan, data)

    def _data(self, value: Value) -> Any:
        if isinstance(self._text, memoryview):
            return self._text
        with _hinting_at_quotes(value, self._text or ""):
            return reader.parse(self._text or "", self._limits, any_value=True)

    def _converted(self, value: Value, plan: Plan, data: Any) -> Any:
        if isinstance(self._text, memoryview):
            return _as_byte_vector(plan, data)
        limits, errors = self._limits, self._errors
        direction = Structuring.kept(plan.type, limits=limits, errors=errors, for_text=True)
        if plan is FLEXIBLE:
            return flexbuffers.loads(from_plain(data, limits, 0))
        with _hinting_at_quotes(value, self._text or ""):
            new = direction.run(direction.of(plan, flexbuffer=value.is_flexbuffer), data)
        # Whoever sets a whole table means to replace it, with the unknown fields that it had.
        return drop_unknown(new)

    def _closed(self, value: Value, new: Any) -> Any:
        """`new` in place of `value`, put back into all that `value` was opened from."""
        while outer := value.outer:
            if value.plan is TAGS:
                if not isinstance(new, list) or len(new) != len(outer.held or ()):
                    problem = f"expected a tag for each value; edit {outer.step} to add or remove"
                    raise DecodeError(problem, code="wrong_length")
                unions = (list(member.layers())[-1] for member in outer.items()) if new else ()
                new = outer.held and type(outer.held)(map(self._with_tag, unions, new))
            elif value.plan is TAG:
                new = self._with_tag(outer, new)
            elif value.plan is FLEXIBLE:
                new = flexbuffers.dumps(new)
            elif outer.plan.kind == "union":
                new = outer.plan.wrap(outer.plan.by_tag[outer.plan.type.numbers[value.tag]], new)
            elif outer.plan.kind == "adapted" and not outer.plan.type.is_wrapper:
                new = outer.plan.finish(new, None)
            value = outer
        return new

    def _with_tag(self, union: Value, tag: Any) -> Any:
        """The union under another tag. It keeps its value if the new member has the same type."""
        plan, old = union.plan, union.opened()
        if tag == (old.tag or NO_MEMBER):
            return union.held
        if str(tag) not in plan.type.numbers:
            unknown = name_and_nearest(str(tag), plan.type.numbers)
            raise DecodeError(f"{plan.type.name} has no member {unknown}", code="unknown_name")
        if not (member := plan.by_tag.get(plan.type.numbers[tag])):
            return None
        if member.plan.type is old.plan.type:
            return plan.wrap(member, old.held)
        self._retagged.append(union.steps)
        return plan.wrap(member, None)


def _as_list(vector: Value) -> Any:
    if vector.plan is FLEXIBLE:
        return vector.held  # A typed vector stays one.
    return bytearray(vector.held) if vector.plan.container is Container.BYTES else list(vector.held)


def _as_byte_vector(plan: Any, data: Any) -> Any:
    if plan.kind != "vector" or plan.element.type not in (UINT8, INT8):
        problem = "a file's bytes can go only in a byte vector, or in a table that addresses bytes"
        raise DecodeError(problem, code="wrong_type")
    return data.cast(plan.element.type.code)


def _has_tag(data: Any, union: Value) -> bool:
    """Whether this is a whole union as JSON, and not a member with a field named like the tag."""
    if not isinstance(data, dict) or TAG_KEY not in data or data.keys() - {TAG_KEY, VALUE_KEY}:
        return data is None
    return VALUE_KEY in data or str(data[TAG_KEY]) in union.plan.type.numbers


def _with_tags(data: Any, vector: Value) -> Any:
    """Pair the values of a vector of unions with the tags that it has, where they bring none."""
    if not isinstance(data, list) or len(data) != len(vector.held):
        return data
    return [
        item if _has_tag(item, old.outer or old) else {TAG_KEY: old.tag, VALUE_KEY: item}
        for item, old in zip(data, vector.items(), strict=True)
    ]


@contextlib.contextmanager
def _hinting_at_quotes(value: Value, text: str) -> Iterator[None]:
    try:
        yield
    except DecodeError as error:
        if isinstance(value.plan, StringPlan) and '"' not in text:
            error._advised(_QUOTES_HINT)
        raise
