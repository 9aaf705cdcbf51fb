"""Declarations as they are written, before any name is resolved. `at` is a token's index."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...._errors import Code, SchemaError
from ...._layout.names import qualify
from ...._lexing import LexingError, Tokens
from .files import SchemaFile


class TypeName(NamedTuple):
    name: str
    at: int
    repeats: bool = False
    length: int | None = None


class WrittenValue(NamedTuple):
    text: str
    at: int
    quoted: bool = False


class Item(NamedTuple):
    """A field, a member of an enum or a union, or a service's method."""

    name: str
    at: int
    doc: tuple[str, ...]
    types: tuple[TypeName, ...]
    """A field and a union's member have one. A method has its request and its response."""
    value: WrittenValue | None
    attributes: dict[str, str]


class Declaration(NamedTuple):
    keyword: str
    name: str
    namespace: str
    order: int
    """How many declarations precede it, in this file and in those read earlier."""
    source: SchemaFile
    tokens: Tokens
    at: int
    doc: tuple[str, ...]
    base: TypeName | None
    attributes: dict[str, str]
    items: list[Item]

    @property
    def full_name(self) -> str:
        return qualify(self.namespace, self.name)

    def error(
        self,
        reason: str,
        item: Item | None = None,
        at: int | None = None,
        *,
        code: Code = "schema_rule",
    ) -> SchemaError:
        fault = self.tokens.error(reason, (item or self).at if at is None else at, code=code)
        owner = None if self.keyword == "root_type" else self.full_name
        return self.source.error(fault, owner, item.name if item else None)

    @contextmanager
    def blaming(self, item: Item | None = None, at: int | None = None) -> Iterator[None]:
        """Give a position to the errors of literals and of the layout model, which know none."""
        try:
            yield
        except LexingError as fault:
            raise self.error(fault.reason, item, at, code=fault.code) from None
        except SchemaError as error:
            if error.line is not None:
                raise
            # Of two items with one name, the second is at fault.
            named = {other.name: other for other in self.items}.get(error.field or "")
            raise self.error(error.reason, item or named, at, code=error.code) from None
