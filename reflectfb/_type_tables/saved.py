"""The plain data that type tables are saved as. What one release saves, all later ones read."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NotRequired, TypeAlias, TypedDict

from .._errors import SchemaError
from .table import Catalog, Missing, TypeTable, full_name, name_clash

_FORMAT = "reflectfb type tables"
_VERSION = 1


class Entry(TypedDict):
    """One table. It and the tables that it refers to go by their full names."""

    name: str
    sequence_type: str
    type_codes: list[list[Any]]
    type_refs: list[str]
    array_sizes: list[int]
    values: list[int] | None
    names: list[str] | None
    widths: NotRequired[list[Any]]


Candidates: TypeAlias = Callable[[str], Sequence[str]]
"""The full names that a reference may stand for, the likeliest first.

If none is found, the last one names the missing table.
"""


def write(tables: Iterable[TypeTable]) -> dict[str, Any]:
    by_name: dict[str, TypeTable] = {}
    for table in (table for table in tables if not isinstance(table, Missing)):
        if by_name.setdefault(full_name(table), table) != table:
            raise name_clash(full_name(table))
    return {"format": _FORMAT, "version": _VERSION, "tables": [*map(_entry, by_name.values())]}


def read(data: object) -> Catalog:
    tables: dict[str, TypeTable] = {}
    for entry in _checked_entries(data):
        add_entry(tables, entry, lambda reference: [reference])
    return Catalog(tables)


def add_entry(tables: dict[str, TypeTable], entry: Entry, candidates: Candidates) -> None:
    """Add a table whose references are names, which are looked up in `tables` when first needed."""

    def find(names: Sequence[str]) -> TypeTable:
        return next(filter(None, map(tables.get, names)), None) or Missing(names[-1])

    namespace, _, name = entry["name"].rpartition(".")
    table = TypeTable(
        name,
        entry["sequence_type"],
        entry["type_codes"],
        type_refs=[functools.partial(find, candidates(r)) for r in entry["type_refs"]],
        array_sizes=entry["array_sizes"],
        values=entry["values"],
        names=entry["names"],
        namespace=namespace,
        widths=entry.get("widths", ()),
    )
    if tables.setdefault(entry["name"], table)._content() != table._content():
        raise name_clash(entry["name"])


def _entry(table: TypeTable) -> Entry:
    entry: Entry = {
        "name": full_name(table),
        "sequence_type": table.sequence_type.name,
        "type_codes": [
            [code.base_type.name, int(code.is_repeating), code.sequence_ref]
            for code in table.type_codes
        ],
        "type_refs": [full_name(other) for other in table.type_refs],
        "array_sizes": list(table.array_sizes),
        "values": list(table.values) if table.values else None,
        "names": list(table.names) if table.names else None,
    }
    if table.widths:
        entry["widths"] = [list(pair) for pair in table.widths]
    return entry


def _checked_entries(data: object) -> list[Entry]:
    """Only their names are checked here; `TypeTable` does the rest."""
    if not isinstance(data, Mapping) or data.get("format") != _FORMAT:
        raise SchemaError(f'these are not saved type tables, whose "format" is "{_FORMAT}"')
    if data.get("version") != _VERSION:
        raise SchemaError(
            f"these type tables were saved in version {data.get('version')!r} of the format, "
            f"and this reflectfb reads version {_VERSION}"
        )
    entries = data.get("tables")
    if not isinstance(entries, list):
        raise SchemaError('"tables" must be a list')
    for index, entry in enumerate(entries):
        place = f"tables[{index}]"
        if not isinstance(entry, Mapping) or entry.keys() - {"widths"} != Entry.__required_keys__:
            keys = (key for key in Entry.__annotations__ if key in Entry.__required_keys__)
            raise SchemaError(f"a table has the keys {', '.join(keys)}", place)
        references = entry["type_refs"]
        if not isinstance(references, list):
            raise SchemaError("type_refs must be a list", place)
        for name in (entry["name"], *references):
            if not isinstance(name, str):
                raise SchemaError(f"a table's name is a string, unlike {name!r}", place)
    return entries
