"""The plain data that type tables are saved as. What one release saves, all later ones read."""

from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict

from .._errors import SchemaError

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


def write(entries: Iterable[Entry]) -> dict[str, Any]:
    return {"format": _FORMAT, "version": _VERSION, "tables": list(entries)}


def read(data: object) -> list[Entry]:
    """The entries of saved data. Only their names are checked here; `TypeTable` does the rest."""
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
