"""`load_schema`, `parse_schema` and `schema_of`."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from .. import _layout as layout
from .._declare import layout_of
from .._layout.base import FIRST_USE
from .back_ends.classes import ClassMaker
from .contents import Contents
from .front_ends.fbs import Source, gather, read_fbs, read_text
from .schema import Schema

_Path = str | os.PathLike[str]
_Content = tuple[str, ...] | bytes
"""The text of each of a schema's files, or a binary schema."""

_IN_USE: weakref.WeakValueDictionary[tuple[_Content, bool], Schema] = weakref.WeakValueDictionary()


def load_schema(
    path: _Path, *, include: Iterable[_Path] | _Path = (), numpy: bool = False
) -> Schema:
    """Read a `.fbs` or `.bfbs` file. The same content always gives the same classes.

    Args:
        include: Folders to search for included files, after the including file's own.
        numpy: Decode vectors of scalars as arrays. `[ubyte]` stays `bytes`.

    Raises:
        SchemaError: The schema breaks a rule, is damaged, or includes a file that is missing.
        OSError: `path` cannot be read.
    """
    name = os.fsdecode(path)
    with open(name, "rb") as file:
        data = file.read()
    if name.lower().endswith(".bfbs") or data[3:8] == b"\0BFBS":
        return _load_binary(data, name, bool(numpy))
    return _load_text(gather(read_text(data, name), _folders(include)), bool(numpy))


def parse_schema(
    source: str | bytes | bytearray | memoryview,
    /,
    *,
    include: Iterable[_Path] | _Path = (),
    numpy: bool = False,
) -> Schema:
    """Read the text of a `.fbs` or the bytes of a `.bfbs`, as `load_schema` reads a file."""
    if isinstance(source, str):
        return _load_text(gather(Source(source), _folders(include)), bool(numpy))
    if isinstance(source, os.PathLike):
        raise TypeError("parse_schema takes a schema's content; give a path to load_schema")
    return _load_binary(memoryview(source).tobytes(), None, bool(numpy))


def schema_of(cls: type[Any]) -> Schema:
    """The schema of a class and of all that it refers to. A table is the schema's root.

    Raises:
        SchemaError: A declaration breaks a rule, or two of the classes have one full name.
    """
    start = layout_of(cls)
    definitions: dict[str, layout.Definition] = {}
    for definition in layout.reachable(start):
        if definitions.setdefault(definition.full_name, definition) is not definition:
            raise definition.error(
                "two classes have this name; give one a namespace= or a schema_name="
            )
    root = start if isinstance(start, layout.Table) else None
    contents = Contents((*reversed(definitions.values()),), root, root.identifier if root else None)
    return Schema(contents, (schema_of, (cls,)))


def _folders(include: Iterable[_Path] | _Path) -> list[str]:
    folders = [include] if isinstance(include, str | os.PathLike) else include
    return [os.fsdecode(folder) for folder in folders]


def _load_text(sources: list[Source], numpy: bool) -> Schema:
    texts = tuple(source.text for source in sources)
    return _shared(texts, numpy, lambda: read_fbs(sources, numpy=numpy))


def _load_binary(data: bytes, path: str | None, numpy: bool) -> Schema:
    from .front_ends.bfbs import read_bfbs

    return _shared(data, numpy, lambda: read_bfbs(data, path, numpy=numpy))


def _shared(content: _Content, numpy: bool, read: Callable[[], Contents]) -> Schema:
    """The one schema with this content. It lives as long as any of its classes or instances."""
    with FIRST_USE:
        schema = _IN_USE.get((content, numpy))
        if schema is None:
            contents = read()
            schema = _IN_USE[content, numpy] = Schema(contents, (_unpickle, (content, numpy)))
            ClassMaker(schema, contents.definitions)
        return schema


# Without the cache, a worker process would parse the schema again for each task that it gets.
@functools.lru_cache(maxsize=16)
def _unpickle(content: _Content, numpy: bool) -> Schema:
    if isinstance(content, bytes):
        return _load_binary(content, None, numpy)
    return _load_text([Source(text) for text in content], numpy)
