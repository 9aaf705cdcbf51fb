"""Reads a schema's files into layouts."""

from __future__ import annotations

from collections.abc import Sequence

from .... import _layout as layout
from ...contents import Contents
from .definitions import define, define_service
from .files import SchemaFile
from .flatc_rules import check_flatc_rules
from .lookup import TypeLookup
from .parser import Parser
from .tree import Declaration


def read_fbs(sources: Sequence[SchemaFile], *, numpy: bool = False) -> Contents:
    """`sources` are in the order that `gather` gives. Only the last names the root."""
    parsed = Parser(sources[0], None)
    for source in sources[1:]:
        parsed = Parser(source, parsed)
    named = [declared for declared in parsed.declarations if declared.keyword != "root_type"]
    _check_unique(named)

    lookup = TypeLookup(numpy=numpy)
    types = []
    for declared in named:
        if declared.keyword != "rpc_service":
            with declared.blaming():
                definition = define(declared, lookup)
            lookup.add(definition, declared)
            types.append((declared, definition))
    # Checking a type also checks the structs in it. Structs go first, so that an error in one is
    # reported at its own declaration.
    for declared, definition in sorted(types, key=lambda pair: pair[0].keyword != "struct"):
        with declared.blaming():
            tuple(definition.parts())
    services = [define_service(d, lookup) for d in named if d.keyword == "rpc_service"]
    for declared, definition in types:
        check_flatc_rules(declared, definition, lookup)

    root = None
    for statement in parsed.declarations:
        if statement.keyword == "root_type":
            table = _root(statement, lookup)
            root = table if statement.source is sources[-1] else None
    if root:
        root.identifier = parsed.identifier
    definitions = tuple(lookup.definitions.values())
    return Contents(definitions, root, parsed.identifier, parsed.extension, tuple(services))


def _check_unique(declarations: list[Declaration]) -> None:
    """A service may have the name of a type."""
    seen: dict[tuple[str, bool], Declaration] = {}
    for declared in declarations:
        key = (declared.full_name, declared.keyword == "rpc_service")
        if (first := seen.setdefault(key, declared)) is not declared:
            place = first.error("")
            raise declared.error(
                f"this name is already defined at {place.file}:{place.line}", code="bad_name"
            )


def _root(statement: Declaration, lookup: TypeLookup) -> layout.Table:
    with statement.blaming():
        return layout.as_root(lookup.root(statement))
