"""Loads what --schema names."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import reflectfb as fb

from .._declare import root_layout
from .._lexing import to_text
from .._lexing.errors import name_and_nearest
from .._schemas.front_ends.fbs import SchemaFile, gather
from .._schemas.loading import is_binary_schema
from .files import STANDARD, display_name, read_bytes
from .overwriting import check_inputs
from .status import CommandError
from .user_classes import import_class, imported_files, names_class

_T = TypeVar("_T")
_HEADER_SUFFIXES = (".h", ".hpp")
_SAVED_TABLES_SUFFIX = ".json"


def names_type_tables(sources: Sequence[str]) -> bool:
    if all(source.endswith(_HEADER_SUFFIXES) for source in sources):
        return True
    if len(sources) > 1:
        raise CommandError("give one schema; only generated headers can be several")
    return sources[0].endswith(_SAVED_TABLES_SUFFIX)


def load_schema(sources: Sequence[str], include: Sequence[str], root: str | None) -> fb.Schema:
    """`root` is needed for type tables, whose schema is what their root leads to."""
    source = sources[0]
    if names_class(source) and len(sources) == 1:
        cls = import_class(source)
        check_inputs(imported_files())
        return fb.schema_of(cls)
    if names_type_tables(sources):
        return fb.schema_of(load_type_table(sources, root))
    if source.endswith(".py"):
        raise CommandError(f"name the root table's class too, as in {source}:Monster")
    if source == STANDARD:
        data = read_bytes(STANDARD)
        schema = fb.parse_schema(_text_or_binary(data), include=include)
    else:
        schema = fb.load_schema(source, include=include)
        # A pipe has been emptied by now, and reading it again could block.
        data = read_bytes(source) if os.path.isfile(source) else b""
    check_inputs(_included_files(data, source, include))
    return schema


def root_class(schema: fb.Schema, source: str, root: str | None) -> type:
    cls = _look_up(schema, source, root) if root else schema.root
    if cls is None:
        reason = "has no root_type; name the root table with --root"
        raise CommandError(f"{display_name(source)} {reason}")
    root_layout(cls)
    return cls


def load_root_class(args: argparse.Namespace) -> type:
    """The class of the root table, from the flags of `options.add_schema`."""
    if not args.schema:
        raise CommandError("name the schema with --schema")
    schema = load_schema(args.schema, args.include, args.root)
    return root_class(schema, args.schema[0], args.root)


def load_narrowed(sources: Sequence[str], include: Sequence[str], root: str | None) -> fb.Schema:
    """The whole schema, or with `root` only that table and the types that it needs."""
    schema = load_schema(sources, include, root)
    return fb.schema_of(root_class(schema, sources[0], root)) if root else schema


def load_type_table(sources: Sequence[str], root: str | None) -> fb.TypeTable:
    """The root's table, from headers or from a saved file."""
    source = sources[0]
    if source.endswith(_SAVED_TABLES_SUFFIX):
        tables = _saved_tables(source)
        root = root or next(iter(tables), None)
    else:
        tables = fb.load_type_tables(*sources)
    if not root:
        raise CommandError("type tables do not say which is the root; name it with --root")
    return _look_up(tables, source, root)


def _text_or_binary(data: bytes) -> str | bytes:
    return data if is_binary_schema(data) else to_text(data, display_name(STANDARD))


def _included_files(data: bytes, source: str, include: Sequence[str]) -> Iterator[str]:
    if isinstance(text := _text_or_binary(data), str):
        top = SchemaFile(text, None if source == STANDARD else source)
        yield from (included.path for included in gather(top, include) if included.path)


def _saved_tables(source: str) -> dict[str, fb.TypeTable]:
    text = to_text(read_bytes(source), source)
    try:
        return fb.TypeTable.from_data(json.loads(text))
    except ValueError as error:
        raise CommandError(f"{source} is not JSON: {error}") from error
    except fb.SchemaError as error:
        raise CommandError(f"{source}: {error}") from error


def _look_up(types: Mapping[str, _T], source: str, name: str) -> _T:
    try:
        return types[name]
    except KeyError:
        if namesakes := [known for known in types if known.endswith(f".{name}")]:
            raise CommandError(f"--root {name} could be {' or '.join(namesakes)}") from None
        known = [known if "." in name else known.rpartition(".")[2] for known in types]
        missing = name_and_nearest(name, known)
        raise CommandError(f"{display_name(source)} has no type {missing}") from None
