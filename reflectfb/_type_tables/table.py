"""`TypeTable`, and sets of tables that refer to each other by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import attrs

from .._errors import SchemaError
from .._layout.base import once
from .._layout.names import qualify

if TYPE_CHECKING:
    from . import codes

_T = TypeVar("_T")
_CONTENT = ("sequence_type", "type_codes", "array_sizes", "values", "names")


class _FromCodes:
    """A class of the module `codes`, which is slow enough to import to wait until it is needed."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        from . import codes

        return getattr(codes, self._name)


@attrs.frozen(init=False, eq=False, repr=False, slots=False)
class TypeTable:
    """A table, struct, union or enum, as C++ mini-reflection describes it.

    Args:
        sequence_type: A `TypeTable.SequenceType`, or its name.
        type_codes: One for each field or member: a `TypeTable.TypeCode`, a tuple of its
            arguments, or a base type alone. A union field has two, its tag's first.
        type_refs: The tables that a `sequence_ref` is an index into. Give one that does not
            exist yet as a function that returns it. An enum refers to itself without being told.
        array_sizes: The length of each of a struct's arrays.
        values: A struct's offsets and then its size; or the members' values, unless they count
            from 0.
        names: The names of the fields or members, if they are known.
        widths: What C++'s own tables leave out, which so does not count for equality. For a table,
            pairs such as `(3, "vector64")` or `(4, "offset64")`, by field id. For a union whose
            tag is not one byte, one such as `(0, "int32")`.

    Raises:
        SchemaError: The arguments contradict each other. What depends on other tables is checked
            when a buffer is first read.
    """

    name: str
    namespace: str
    sequence_type: TypeTable.SequenceType
    type_codes: tuple[TypeTable.TypeCode, ...]
    array_sizes: tuple[int, ...]
    values: tuple[int, ...] | None
    names: tuple[str, ...] | None
    widths: tuple[tuple[int, str], ...]
    _references: tuple[TypeTable | Callable[[], TypeTable], ...]

    # A type checker needs `TypeAlias` to accept these in annotations. It is hidden at run time,
    # because attrs would make a field of each annotated name.
    if TYPE_CHECKING:
        SequenceType: TypeAlias = codes.SequenceType
        ElementaryType: TypeAlias = codes.ElementaryType
        TypeCode: TypeAlias = codes.TypeCode
    else:
        SequenceType = _FromCodes()
        ElementaryType = _FromCodes()
        TypeCode = _FromCodes()

    def __init__(
        self,
        name: str,
        sequence_type: TypeTable.SequenceType | str,
        type_codes: Iterable[TypeTable.TypeCode | TypeTable.ElementaryType | str | Sequence[Any]],
        *,
        type_refs: Iterable[TypeTable | Callable[[], TypeTable]] = (),
        array_sizes: Iterable[int] = (),
        values: Iterable[int] | None = None,
        names: Iterable[str] | None = None,
        namespace: str = "",
        widths: Iterable[Sequence[Any]] = (),
    ) -> None:
        from . import codes

        if not (isinstance(name, str) and isinstance(namespace, str)):
            raise SchemaError(f"a name and a namespace are strings, unlike {name!r}, {namespace!r}")
        vars(self).update(name=name, namespace=namespace)
        try:
            kind = codes.member_of(codes.SequenceType, sequence_type)
            itself = (self,) if kind is codes.SequenceType.ENUM else ()
            vars(self).update(
                sequence_type=kind,
                type_codes=tuple(map(codes.to_type_code, _listed("type_codes", type_codes))),
                array_sizes=_listed("array_sizes", array_sizes, int),
                # C++ has a null pointer for an empty list, so empty and None are the same.
                values=None if values is None else _listed("values", values, int) or None,
                names=None if names is None else _listed("names", names, str) or None,
                widths=tuple(codes.to_width(kind, each) for each in _listed("widths", widths)),
                _references=_listed("type_refs", type_refs) or itself,
            )
            self._check_counts()
        except SchemaError as error:
            error.owner = full_name(self)
            raise

    @once
    def type_refs(self) -> tuple[TypeTable, ...]:
        """The tables that this one refers to. One that was not loaded has only its name."""
        found = tuple(given() if callable(given) else given for given in self._references)
        for table in found:
            if not isinstance(table, TypeTable):
                reason = f"type_refs holds type tables or functions that return one, not {table!r}"
                raise SchemaError(reason, full_name(self))
        return found

    def to_data(self, *others: TypeTable) -> dict[str, Any]:
        """This table, `others` and all that they refer to, as plain data that JSON can hold."""
        from . import saved

        return saved.write(linked(self, *others))

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> dict[str, TypeTable]:
        """The tables that `to_data` saved, by name. The first is the one it was called on."""
        from . import saved

        return saved.read(data)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TypeTable):
            return NotImplemented
        pending, compared = [(self, other)], set()
        while pending:
            left, right = pending.pop()
            if left is right or (id(left), id(right)) in compared:
                continue
            compared.add((id(left), id(right)))
            if left._content() != right._content():
                return False
            if not isinstance(left, Missing):
                pending += zip(left.type_refs, right.type_refs, strict=True)
        return True

    def __hash__(self) -> int:
        return hash(self._content())

    def __repr__(self) -> str:
        entries = self.names or [code.base_type.name for code in self.type_codes]
        kind = self.sequence_type.name.lower()
        return f"<TypeTable of {kind} {full_name(self)} {{{', '.join(entries)}}}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.to_data(), full_name(self))

    def _content(self) -> tuple[Any, ...]:
        return full_name(self), len(self._references), *(getattr(self, part) for part in _CONTENT)

    def _check_counts(self) -> None:
        count, kind = len(self.type_codes), self.sequence_type
        is_struct = kind is self.SequenceType.STRUCT
        arrays = sum(code.is_repeating for code in self.type_codes) if is_struct else 0
        if self.names and len(self.names) != count:
            raise SchemaError(f"it has {count} type codes but {len(self.names)} names")
        if len(self.array_sizes) != arrays:
            raise SchemaError(f"it has {arrays} arrays but {len(self.array_sizes)} array_sizes")
        if is_struct and len(self.values or ()) != count + 1:
            raise SchemaError("a struct's values are the offset of each field, and then its size")
        if self.values and kind is self.SequenceType.TABLE:
            raise SchemaError("a table has no values")
        if self.values and not is_struct and len(self.values) != count:
            raise SchemaError(f"it has {count} type codes but {len(self.values)} values")
        for code in self.type_codes:
            if code.sequence_ref >= len(self._references):
                raise SchemaError(f"{code} is past the end of {len(self._references)} type_refs")


class Missing(TypeTable):
    """A table that is known only by the name in a reference to it."""

    def __init__(self, reference: str) -> None:
        namespace, _, name = reference.rpartition(".")
        vars(self).update(name=name, namespace=namespace)

    def error(self) -> SchemaError:
        reason = f"this type table is missing; also load the header with {self.name}TypeTable()"
        return SchemaError(reason, full_name(self))

    def __getattr__(self, name: str) -> Any:
        if name in (*_CONTENT, "widths", "_references"):
            raise self.error()
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"<missing TypeTable of {full_name(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Missing, (full_name(self),)

    def _content(self) -> tuple[Any, ...]:
        return (full_name(self),)


class Catalog(dict[str, TypeTable]):
    """Tables by their full names. A name without its namespace works too, if only one has it.

    Unlike a schema, it is a real dict, which its owner may change.
    """

    def __missing__(self, name: str) -> TypeTable:
        found = [key for key, table in self.items() if table.name == name]
        if len(found) != 1:
            raise KeyError(f"{name} could be {' or '.join(found)}" if found else name)
        return self[found[0]]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or sum(t.name == name for t in self.values()) == 1

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def full_name(table: TypeTable) -> str:
    return qualify(table.namespace, table.name)


def name_clash(name: str) -> SchemaError:
    return SchemaError("two different tables have this name", name, code="bad_name")


def linked(*roots: TypeTable) -> Iterator[TypeTable]:
    """The roots and then each table that they lead to, once."""
    tables = list({id(root): root for root in roots}.values())
    seen = set(map(id, tables))
    for table in tables:
        yield table
        for other in () if isinstance(table, Missing) else table.type_refs:
            if id(other) not in seen:
                seen.add(id(other))
                tables.append(other)


def _listed(what: str, given: Iterable[_T], kind: type = object) -> tuple[_T, ...]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise SchemaError(f"{what} must be a list, not {given!r}")
    items = tuple(given)
    for item in items:
        if not isinstance(item, kind):
            raise SchemaError(f"each of {what} must be of type {kind.__name__}, unlike {item!r}")
    return items


def _unpickle(data: dict[str, Any], name: str) -> TypeTable:
    return TypeTable.from_data(data)[name]
