"""The public functions. Each imports what it needs when it is first called."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from .._declare import layout_of
from .._type_tables import TypeTable
from .schema import Schema


def load_schema(
    path: str | os.PathLike[str],
    *,
    include: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    numpy: bool = False,
) -> Schema:
    """Read a `.fbs` or `.bfbs` file. The same content always gives the same classes.

    Args:
        path: The file. A binary schema is recognised by its suffix or by its content.
        include: Folders to search for included files, after the including file's own.
        numpy: Decode vectors of scalars as arrays. `[ubyte]` stays `bytes`.

    Raises:
        SchemaError: The schema breaks a rule, is damaged, or includes a file that is missing.
        OSError: `path` cannot be read.
    """
    from .loading import load_file

    return load_file(os.fsdecode(path), _folders(include), bool(numpy))


def parse_schema(
    source: str | bytes | bytearray | memoryview,
    /,
    *,
    include: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    numpy: bool = False,
) -> Schema:
    """Read the text of a `.fbs` or the bytes of a `.bfbs`, as `load_schema` reads a file."""
    from .loading import load_binary, load_text

    if isinstance(source, str):
        return load_text(source, _folders(include), bool(numpy))
    if isinstance(source, os.PathLike):
        raise TypeError("parse_schema takes a schema's content; give a path to load_schema")
    return load_binary(memoryview(source).tobytes(), None, bool(numpy))


def schema_of(cls: type[Any] | TypeTable) -> Schema:
    """The schema of a class or a type table, and of all that it refers to. A table is its root.

    A type table gets classes as a loaded schema does. It has no defaults, so every field is
    optional.

    Raises:
        SchemaError: A declaration breaks a rule, two of the types have one full name, or a type
            table is missing.
    """
    if isinstance(cls, TypeTable):
        from .loading import load_type_table

        return load_type_table(cls)
    from .contents import contents_from

    return Schema._holding(contents_from(layout_of(cls)), (schema_of, (cls,)))


def breaking_changes(old: Schema | type[Any], new: Schema | type[Any]) -> list[str]:
    """One sentence for each change that makes either schema refuse or misread the other's data.

    A class stands for `schema_of` that class. A new name for a field or a member is a break, as
    it cannot be told from a new field in an old place. A new name for a type is not.
    """
    from .evolution import compare

    before, after = (s if isinstance(s, Schema) else schema_of(s) for s in (old, new))
    return compare(before._contents, after._contents)


def _folders(include: Iterable[str | os.PathLike[str]] | str | os.PathLike[str]) -> list[str]:
    folders = [include] if isinstance(include, str | os.PathLike) else include
    return [os.fsdecode(folder) for folder in folders]
