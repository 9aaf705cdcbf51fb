"""Follows includes, and gives each error its file, line and column."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from ...._errors import SchemaError
from ...._lexing import LexingError, Tokens, locate, to_text

_DEEPEST_INCLUDE = 128


class SchemaFile(NamedTuple):
    text: str
    path: str | None = None

    def error(
        self, fault: LexingError, owner: str | None = None, field: str | None = None
    ) -> SchemaError:
        line, column, excerpt = locate(self.text, fault.offset or 0)
        file = self.path or "<schema>"
        return SchemaError._like(
            fault, owner=owner, field=field, file=file, line=line, column=column, excerpt=excerpt
        )


def read_text(data: bytes, path: str) -> SchemaFile:
    return SchemaFile(to_text(data, path), path)


def read_includes(tokens: Tokens) -> list[tuple[str, int]]:
    """Take a file's opening lines. Gives each included name, and the index of its token."""
    includes = []
    while tokens.peek() in ("include", "native_include"):
        keyword, at = tokens.take(), tokens.index
        name = tokens.string()
        tokens.expect(";")
        if keyword == "include":
            # As in flatc, a path written on Windows works everywhere.
            includes.append((name.replace("\\", "/"), at))
    return includes


def gather(top: SchemaFile, folders: Sequence[str]) -> list[SchemaFile]:
    """`top` and all that it includes, each once, in the order in which they declare their types."""
    gathered = []
    seen = set()

    def visit(source: SchemaFile, depth: int) -> None:
        identity = (os.path.basename(source.path or ""), source.text)
        if identity in seen:
            return
        seen.add(identity)
        tokens = Tokens(source.text)
        try:
            for name, at in read_includes(tokens):
                if depth == _DEEPEST_INCLUDE:
                    raise tokens.error(
                        f"includes nest more than {_DEEPEST_INCLUDE} deep", at, code="too_deep"
                    )
                try:
                    included = _find(name, [*_folder_of(source), *folders, *_folder_of(top)])
                except OSError as error:
                    raise tokens.error(
                        f"cannot include {name!r}: {error}", at, code="missing"
                    ) from None
                visit(included, depth + 1)
        except LexingError as fault:
            raise source.error(fault) from None
        gathered.append(source)

    visit(top, 0)
    return gathered


def _folder_of(source: SchemaFile) -> list[str]:
    return [os.path.dirname(source.path)] if source.path else []


def _find(name: str, folders: Sequence[str]) -> SchemaFile:
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, name)):
            with open(path, "rb") as file:
                return read_text(file.read(), path)
    searched = ", ".join(folder or os.curdir for folder in dict.fromkeys(folders))
    where = f"it is not in {searched}" if folders else "there is no folder to look in"
    raise FileNotFoundError(f"{where}; add its folder to the include paths")
