"""Lists of lists, sets and dicts, lowered to vectors and synthetic tables."""

from __future__ import annotations

import itertools
import operator
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any

from .. import _layout as layout
from .._errors import DecodeError, EncodeError, SchemaError
from .._layout import Adapted, Container, Form, Presence
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.keys import value_rank
from .._runtime.messages import not_encodable
from .synthetic import Naming


def as_element(declared: layout.Type, naming: Naming) -> layout.Type:
    """`declared` as a vector's element. Vectors cannot nest, so an inner one goes in a table."""
    if not isinstance(layout.wire_type(declared), layout.Vector):
        return declared
    table: Any = naming.table(_field("items", 0, declared))
    form = Form("items", structure="wrapper", is_immutable=False, changes_meaning=False)
    return Adapted(table, lambda items: table.cls(items), operator.attrgetter("items"), list, form)


def set_of(element: layout.Type, kind: type[Any]) -> Adapted:
    """A `set` or a `frozenset`, as a sorted vector."""
    if isinstance(element, layout.Union):
        raise SchemaError(
            "a set cannot hold unions; use a list, or wrap the union in a table", code="unsupported"
        )
    _check_hashable(element, "a set's element")

    def to_wire(value: object) -> list[Any]:
        if not isinstance(value, Set):
            raise wrong_type("a set", value)
        return _in_stored_order(element, value, "element")

    def from_wire(items: list[Any]) -> Any:
        return _without_repeats(kind(items), lambda: items, len(items), "element")

    meaning = "A set: sorted, and no element repeats."
    form = Form(kind.__name__, meaning, "set", factories=(set, frozenset), is_immutable=False)
    return Adapted(layout.Vector(element), to_wire, from_wire, kind, form)


def map_of(key: layout.Type, value: layout.Type, optional: bool, naming: Naming) -> Adapted:
    """A `dict`, as a vector of tables that is sorted by their keys."""
    if not (layout.wire_type(key).inline or layout.wire_type(key) is layout.STRING):
        raise SchemaError(
            f"a dict's key is stored as a scalar, a string or a struct, not {key}",
            code="unsupported",
        )
    _check_hashable(key, "a dict's key")
    entry: Any = naming.table(
        _field("key", 0, key)._replace(key=True),
        _field("value", 1, value, optional),
    )

    def to_wire(mapping: Any) -> list[Any]:
        if isinstance(mapping, Lazy):
            mapping = mapping._fb_for_encoding()
        if not isinstance(mapping, Mapping):
            raise wrong_type("a dict", mapping)
        make = entry.cls
        return [make(each, mapping[each]) for each in _in_stored_order(key, mapping, "key")]

    def from_wire(entries: list[Any]) -> Any:
        mapping = {each.key: each.value for each in entries}
        return _without_repeats(mapping, lambda: [e.key for e in entries], len(entries), "key")

    meaning = "A map: sorted by key, and no key repeats."
    form = Form("dict", meaning, "map", factories=(dict,), is_immutable=False)
    return Adapted(layout.Vector(entry), to_wire, from_wire, dict, form)


def _field(name: str, first_id: int, declared: layout.Type, optional: bool = False) -> layout.Field:
    """A field of a synthetic table."""
    field = layout.Field(name, name, declared, first_id, Presence.REQUIRED)
    if field.union:
        field = field._replace(id=first_id + 1)
    if optional:
        return field._replace(presence=Presence.OPTIONAL)
    stored, scalar = layout.wire_type(declared), layout.scalar_of(declared)
    if isinstance(stored, layout.Enum) and not stored.flags and 0 not in stored.by_value:
        # A default must be a member, and `enum.auto()` starts at 1. A lower member that is added
        # later becomes the default, so stored data must not depend on it.
        lowest = min(stored.by_value, default=0)
        return field._replace(presence=Presence.DEFAULT, default=lowest, always_stored=True)
    if scalar:
        return field._replace(presence=Presence.DEFAULT, default=scalar.python_type(0))
    return field


def _in_stored_order(declared: layout.Type, values: Collection[Any], noun: str) -> list[Any]:
    """`values` in the order of their stored forms, which must differ."""
    if _sorts_as_stored(declared, values):
        return sorted(values)
    ranked = []
    for value in values:
        try:
            ranked.append((value_rank(declared, value, None, "surrogateescape"), value))
        except (EncodeError, UnicodeEncodeError) as error:
            cause = error if isinstance(error, EncodeError) else not_encodable(error)
            raise EncodeError._like(cause)._prefixed(
                f"the {noun} {reprlib.repr(value)}: "
            ) from error
    ranked.sort(key=operator.itemgetter(0))
    for (rank, value), (next_rank, other) in itertools.pairwise(ranked):
        if rank == next_rank:
            both = f"{reprlib.repr(value)} and {reprlib.repr(other)}"
            reason = f"the {noun}s {both} are stored alike, as {declared}; drop one"
            raise EncodeError(reason, code="duplicate")
    return [value for _, value in ranked]


def _sorts_as_stored(declared: layout.Type, values: Collection[Any]) -> bool:
    """The common case: Python's own order is the stored one, and no two can be stored alike."""
    kinds = set(map(type, values))
    if declared is layout.STRING:
        # Code points sort as UTF-8 does, except for the surrogates that stand for raw bytes.
        return kinds <= {str} and "".join(values).isprintable()
    if isinstance(declared, Adapted):
        return kinds <= {declared.python_type} and bool(
            declared.form and declared.form.sorts_as_stored
        )
    return isinstance(declared, layout.Scalar) and declared.is_integer and kinds <= {int}


def _without_repeats(
    gathered: Collection[Any], stored: Callable[[], Sequence[Any]], count: int, noun: str
) -> Collection[Any]:
    """`gathered`, unless it lost one of the `count` values that are stored."""
    if len(gathered) < count:
        seen = set()
        for index, value in enumerate(stored()):
            if value in seen:
                reason = f"the {noun} {reprlib.repr(value)} is repeated"
                raise DecodeError(reason, code="duplicate")._within(index)
            seen.add(value)
    return gathered


def _check_hashable(declared: layout.Type, place: str) -> None:
    if isinstance(declared, Adapted) and declared.is_wrapper:
        declared = declared.record.fields[0].type
    if isinstance(declared, layout.Vector):
        if declared.container in (Container.LIST, Container.NUMPY):
            raise SchemaError(f"{place} must be hashable; use `tuple[T, ...]`")
        _check_hashable(declared.element, place)
    elif isinstance(declared, Adapted):
        if declared.python_type in (dict, set):
            raise SchemaError(f"{place} must be hashable; use a frozenset or a frozen class")
    elif isinstance(declared, layout.Definition) and declared.cls.__hash__ is None:
        raise SchemaError(f"{place} must be hashable; declare {declared.name} with frozen=True")
