"""Loads schemas, and gives the same classes for the same content."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable

from .._layout.base import FIRST_USE
from .._lexing import to_text
from .._type_tables import TypeTable, layout_of_table
from .back_ends.classes import ClassMaker
from .contents import Contents, contents_from
from .front_ends.fbs import SchemaFile, gather, read_fbs, read_text
from .schema import Schema

_Content = tuple[str, ...] | bytes | TypeTable
"""The text of each of a schema's files, a binary schema, or a type table."""

_IN_USE: weakref.WeakValueDictionary[tuple[_Content, bool], Schema] = weakref.WeakValueDictionary()


def is_binary_schema(data: bytes) -> bool:
    """Whether it has the identifier, with or without a size prefix. No text has the zero."""
    return b"\0BFBS" in (data[3:8], data[7:12])


def load_file(path: str, folders: list[str], numpy: bool) -> Schema:
    with open(path, "rb") as file:
        data = file.read()
    if path.lower().endswith(".bfbs") or is_binary_schema(data):
        return load_binary(data, path, numpy)
    return _load_sources(gather(read_text(data, path), folders), numpy)


def load_text(text: str, folders: list[str], numpy: bool) -> Schema:
    # A str may hold lone surrogates, and these are refused as they are in a file.
    top = SchemaFile(to_text(text.encode(errors="surrogatepass"), "<schema>"))
    return _load_sources(gather(top, folders), numpy)


def load_binary(data: bytes, path: str | None, numpy: bool) -> Schema:
    from .front_ends.bfbs import read_bfbs

    return _shared(data, numpy, lambda: read_bfbs(data, path, numpy=numpy))


def load_type_table(table: TypeTable, *, partial: bool = False) -> Schema:
    """With `partial`, a table whose header was not loaded fails only when a value of it is read."""
    from .._type_tables.layouts import layout_for_classes

    layout_of_table(table, partial=partial)
    return _shared(table, False, lambda: contents_from(layout_for_classes(table)))


def _load_sources(sources: list[SchemaFile], numpy: bool) -> Schema:
    texts = tuple(source.text for source in sources)
    return _shared(texts, numpy, lambda: read_fbs(sources, numpy=numpy))


def _shared(content: _Content, numpy: bool, read: Callable[[], Contents]) -> Schema:
    """The one schema with this content. It lives as long as any of its classes or instances.

    Reading is slow, so it is done outside the lock, where it holds up no other thread and no
    fork. If two threads read the same content at once, both get the schema of the first to finish.
    """
    schema = _IN_USE.get((content, numpy))
    if schema is not None:
        return schema
    contents = read()
    schema = Schema._holding(contents, (_unpickle, (content, numpy)))
    ClassMaker(schema, contents.definitions)
    with FIRST_USE:
        return _IN_USE.setdefault((content, numpy), schema)


# Without the cache, a worker process would parse the schema again for each task that it gets.
@functools.lru_cache(maxsize=16)
def _unpickle(content: _Content, numpy: bool) -> Schema:
    if isinstance(content, bytes):
        return load_binary(content, None, numpy)
    if isinstance(content, TypeTable):
        return load_type_table(content, partial=True)
    return _load_sources([SchemaFile(text) for text in content], numpy)
