"""Reads a union, or a vector of them, from its two keys."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._errors import DecodeError
from .._layout import NO_MEMBER
from .._runtime import messages, plans
from .direction import Convert, common_case, each
from .long_vectors import unpacked
from .scalars import number_reader, wrong_kind
from .settings import Settings


class UnionReader:
    def __init__(
        self,
        slot: plans.Slot,
        keys: tuple[str, str],
        reader_of: Callable[[plans.Plan], Convert],
        settings: Settings,
    ) -> None:
        plan: Any = slot.plan
        self._slot = slot
        self._vector = plan if isinstance(plan, plans.VectorPlan) else None
        self._union: plans.UnionPlan = plan.element if self._vector else plan
        self._tag_key, self._value_key = keys
        self._skips_unknown = settings.skip_unknown
        self._read_tag = number_reader(self._union.element, settings, self._union.type)
        self._tags = self._union.type.numbers
        self._reader_of = reader_of
        self._known: dict[str, tuple[str, Convert]] = {}
        """By its name, the attribute and the function of each member that has been met."""

    def reader(self) -> Convert:
        """A function that reads the field's value, given all of its table's data."""
        if self._vector:
            return self._read
        return common_case(
            "data to union",
            self._read,
            cls=self._union.cls,
            known=self._known,
            describe=self._meet,
            key=self._value_key,
            tag_key=self._tag_key,
            descriptors=self._union.descriptors,
            failure=DecodeError,
        )

    def _meet(self, name: str) -> None:
        """A member's function is made on first use, as a union may have hundreds."""
        if name not in self._known and (member := self._union.by_tag.get(self._tags.get(name, 0))):
            self._known[name] = member.name, self._reader_of(member.plan)

    def _read(self, data: Mapping[str, Any], depth: int) -> Any:
        tags, held = data.get(self._tag_key), data.get(self._value_key)
        key = self._tag_key
        try:
            if self._vector:
                numbers = each(self._read_tag, _listed(tags), depth, DecodeError)
                key = self._value_key
                return self._elements(self._vector, numbers, _listed(held), depth)
            tag = 0 if tags is None else self._read_tag(tags, depth)
            key = self._value_key
            if self._slot.required and held is None and (not tag or tag in self._union.by_tag):
                raise DecodeError._like(messages.required(0))
            if tags is None and self._skips_unknown and not self._slot.required:
                return None  # flatc stores such a value where no reader finds it.
            return self._member((tag, held), depth)
        except DecodeError as error:
            error._within(key)
            raise

    def _elements(
        self, vector: plans.VectorPlan, tags: list[int], values: Sequence[Any], depth: int
    ) -> Any:
        if len(tags) != len(values):
            raise DecodeError(
                f"it has {len(values)} values and {self._tag_key} has {len(tags)} tags; "
                "they must pair up",
                code="wrong_length",
            )
        items = each(self._member, zip(tags, values, strict=True), depth, DecodeError)
        return vector.finish(items) if vector.finish else items

    def _member(self, pair: tuple[int, Any], depth: int) -> Any:
        tag, held = pair
        if not tag:
            if held is not None:
                raise DecodeError(
                    f"{self._tag_key} must say which member of {self._union.type.name} this is, "
                    f"but it is missing or {NO_MEMBER}",
                    code="missing",
                )
            return None
        member = self._union.by_tag.get(tag)
        if member is None:
            if held is not None and not self._skips_unknown:
                raise DecodeError(
                    f"{self._union.type.name} has no member {tag} to read this as",
                    code="unknown_name",
                )
            return self._union.unknown(tag)
        if held is not None:
            name = self._union.type.by_tag[tag].name
            self._meet(name)
            held = self._known[name][1](held, depth)
        elif self._vector:
            raise DecodeError._like(messages.member_without_value())
        return self._union.wrap(member, held)


def _listed(data: Any) -> Sequence[Any]:
    data = unpacked(data)
    if not isinstance(data, list | tuple | None):
        raise wrong_kind("a list", data)
    return tuple(data or ())
