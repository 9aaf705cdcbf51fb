"""Keeps long vectors of numbers packed, since a Python number takes many times its stored size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

from .. import _engine
from .. import _layout as layout
from .._runtime import plans
from .._runtime.hooks import unchecked_instance
from .._runtime.unknown_fields import UnknownFields
from .._views.editing import blamed_on
from .._views.records import View

LONG: Final = 64
"""The number of elements above which packing saves more than it costs."""

_LARGE_BUFFER = 1 << 20
_LEADS_TO_NUMBERS: layout.Derived[bool] = layout.Derived()


def numbers_for_text(count: int, spell: Callable[[int, int], list[Any]]) -> Sequence[Any]:
    """A vector of numbers for the writer. `spell(start, stop)` gives a slice as plain data."""
    # A list of nothing but names such as "nan" is laid out as strings are, so it stays a list.
    if count > LONG and not isinstance(spell(0, 1)[0], str):
        return _Slices(count, spell)
    return spell(0, count)


class _Slices(Sequence[Any]):
    def __init__(self, count: int, spell: Callable[[int, int], list[Any]]) -> None:
        self._count, self._spell = count, spell

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, where: Any) -> Any:
        """`where` is an index, or a slice with no step."""
        found = range(self._count)[where]
        if isinstance(found, int):
            return self._spell(found, found + 1)[0]
        return self._spell(found.start, found.stop)


class ParsedBytes(Sequence[int]):
    """A long list in a text, all of whose numbers are from 0 to 255."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, where: Any) -> Any:
        return self.stored[where]

    def __iter__(self) -> Iterator[int]:
        return iter(self.stored)


# An error names a value by its type, and in the text this is a list.
ParsedBytes.__name__ = "list"


def unpacked(data: Any) -> Any:
    return list(data) if isinstance(data, ParsedBytes) else data


def decode_but_numbers(view: Any) -> Any:
    """A large table's view as an object, in which long vectors of numbers are still views."""
    place = view._fb_place()
    source = memoryview(place.source)
    if source.nbytes < _LARGE_BUFFER or not _leads_to_numbers(view._fb_plan.type):
        return view
    # Reading field by field has no limit on shared data, so the verifier applies the limits first.
    with blamed_on(view):
        _engine.active.verify(place, UnknownFields(source))
    return _decoded(view, view._fb_plan)


def _decoded(value: Any, plan: plans.Plan) -> Any:
    if value is None:
        return None
    if isinstance(plan, plans.UnionPlan) and value.tag in plan.by_name:
        member = plan.slot_named(value.tag)
        return plan.wrap(member, _decoded(value.value, member.plan))
    if not isinstance(value, View):
        return value
    if isinstance(plan, plans.NestedPlan):
        plan = plan.element
    if isinstance(plan, plans.VectorPlan):
        items: Any = value
        if _holds_numbers(plan.type):
            return value if len(items) > LONG else value._fb_materialize()
        if _leads_to_numbers(plan.element.type):
            return [_decoded(item, plan.element) for item in items]
    # A class's validators must see what `decode` gives.
    elif isinstance(plan, plans.TablePlan) and _leads_to_numbers(plan.type) and not plan.finish:
        slots = map(plan.slot_named, plan.by_name)
        fields = [(slot.name, _decoded(getattr(value, slot.name), slot.plan)) for slot in slots]
        return unchecked_instance(plan.type, fields)
    return value._fb_materialize()


def _holds_numbers(declared: layout.Type) -> bool:
    """Whether this is a vector that decodes to a list of numbers."""
    return (
        isinstance(declared, layout.Vector)
        and isinstance(declared.element, layout.Scalar)
        and declared.container is layout.Container.LIST
    )


def _leads_to_numbers(declared: layout.Type) -> bool:
    def search(root: layout.Definition) -> bool:
        return any(_holds_numbers(part) for one in layout.reachable(root) for part in one.parts())

    return isinstance(declared, layout.Definition) and _LEADS_TO_NUMBERS.cached(declared, search)
