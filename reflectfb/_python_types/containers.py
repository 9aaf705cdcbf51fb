"""Sets, dicts, and lists of lists or of optional values, all stored as vectors."""

from __future__ import annotations

import itertools
import operator
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any, Final

from .. import _layout as layout
from .._errors import EncodeError, SchemaError
from .._layout import Adapted, Container, Form
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.keys import value_rank
from .._runtime.messages import not_encodable, repeated
from .synthetic import Naming, field_of

WRAPPED: Final = "wrapped"
_WRAPPER = Form(
    WRAPPED, structure="wrapper", is_immutable=False, changes_meaning=False, in_c=("WRAPPER", None)
)


def as_element(declared: layout.Type, optional: bool, naming: Naming) -> layout.Type:
    """`declared` as a vector's element. An inner vector, or what may be None, goes in a table."""
    if optional and not isinstance(declared, layout.Union):
        return wrapped_in(naming.plus("Optional").table(field_of("value", 0, declared, optional)))
    if isinstance(layout.wire_type(declared), layout.Vector):
        return wrapped_in(naming.plus("List").table(field_of("items", 0, declared)))
    return declared


def wrapped_in(table: Any) -> Adapted:
    """An element, stored as the one field of `table`."""
    unwrap = operator.attrgetter(table.fields[0].attr)
    return Adapted(table, lambda element: table.cls(element), unwrap, list, _WRAPPER)


def set_of(element: layout.Type, kind: type[Any]) -> Adapted:
    if isinstance(element, layout.Union):
        raise SchemaError(
            "a set cannot hold unions; use a list, or wrap the union in a table", code="unsupported"
        )
    _check_hashable(element, "a set's element")
    return set_in(element, kind)


def set_in(element: layout.Type, kind: type[Any]) -> Adapted:
    """A `set` or a `frozenset`, stored as a sorted vector."""

    def to_wire(value: object) -> list[Any]:
        if not isinstance(value, Set):
            raise wrong_type("a set", value)
        return _in_stored_order(element, list(value), "element")

    def from_wire(items: list[Any]) -> Any:
        return _without_repeats(kind(items), lambda: items, len(items), "element")

    meaning = "A set: sorted, and no element repeats."
    form = Form(
        kind.__name__,
        meaning,
        "set",
        factories=(set, frozenset),
        is_immutable=False,
        in_c=("SET", kind()),
    )
    return Adapted(layout.Vector(element), to_wire, from_wire, kind, form)


def map_of(
    key: layout.Type, value: layout.Type, optional: bool, naming: Naming, kind: type[Any]
) -> Adapted:
    if not (layout.wire_type(key).inline or layout.wire_type(key) is layout.STRING):
        raise SchemaError(
            f"a dict's key is stored as a scalar, a string or a struct, not {key}; "
            "for a key of several parts, declare an @fb.struct(frozen=True)",
            code="unsupported",
        )
    _check_hashable(key, "a dict's key")
    fields = field_of("key", 0, key)._replace(key=True), field_of("value", 1, value, optional)
    return map_in(naming.table(*fields), kind)


def map_in(entry: Any, kind: type[Any]) -> Adapted:
    """A `dict` or a `Counter`, stored as a vector of `entry` tables, sorted by their keys."""
    key = entry.fields[0].type

    def to_wire(mapping: Any) -> list[Any]:
        if isinstance(mapping, Lazy):
            mapping = mapping._fb_for_encoding()
        if not isinstance(mapping, Mapping):
            raise wrong_type("a dict", mapping)
        if type(mapping) is dict:
            mapping = mapping.copy()  # Another thread may change it meanwhile.
        make = entry.cls
        return [make(each, mapping[each]) for each in _in_stored_order(key, mapping, "key")]

    def from_wire(entries: list[Any]) -> Any:
        mapping = {each.key: each.value for each in entries}
        if kind is not dict:
            mapping = kind(mapping)
        return _without_repeats(mapping, lambda: [e.key for e in entries], len(entries), "key")

    meaning = "A map: sorted by key, and no key repeats."
    form = Form("dict", meaning, "map", factories=(dict, kind), is_immutable=False)
    if kind is dict:
        form = form._replace(in_c=("DICT", None))
    else:
        form = form._replace(name="collections.Counter", annotation="{collections}.Counter[{0}]")
    return Adapted(layout.Vector(entry), to_wire, from_wire, kind, form)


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
                raise repeated(noun, value, index)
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
        if declared.form and declared.form.name == "tuple":
            for field in declared.record.fields:
                _check_hashable(field.type, place)
        if isinstance(declared.python_type, type) and declared.python_type.__hash__ is None:
            raise SchemaError(f"{place} must be hashable; use a frozenset or a frozen class")
    elif isinstance(declared, layout.Definition) and declared.cls.__hash__ is None:
        raise SchemaError(f"{place} must be hashable; declare {declared.name} with frozen=True")
