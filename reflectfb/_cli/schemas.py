"""Loads what --schema names."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

import reflectfb as fb

from .._declare import root_layout
from .files import STANDARD, read_bytes
from .status import CommandError
from .user_classes import import_class, names_class


def load_schema(source: str, include: Sequence[str]) -> fb.Schema:
    if names_class(source):
        return fb.schema_of(import_class(source))
    if source == STANDARD:
        return fb.parse_schema(read_bytes(source))
    if source.endswith(".py"):
        raise CommandError(f"name the root table's class too, as in {source}:Monster")
    return fb.load_schema(os.fspath(source), include=include)


def load_root_class(args: argparse.Namespace) -> type:
    """The class of the root table, from the flags of `options.add_schema`."""
    source, *others = args.schema
    if others:
        raise CommandError("only generated headers can be given as several --schema flags")
    schema = load_schema(source, args.include)
    try:
        cls: type | None = schema[args.root] if args.root else schema.root
    except KeyError:
        raise CommandError(f"{source} has no table {args.root}") from None
    if cls is None:
        raise CommandError(f"{source} states no root_type; name the root table with --root")
    root_layout(cls)
    return cls
