"""The package's functions. Each imports the modules that it needs when it is first called."""

from __future__ import annotations

import io
import os
from typing import Any

from .. import _engine
from .. import _layout as layout
from .._codec.roots import Buffer, contiguous, find_root
from .._declare import layout_of
from .._errors import DecodeError, SchemaError
from .._runtime import messages
from .._runtime.options import DEFAULT_LIMITS, Limits
from .._runtime.plans import table_plan
from .table import TypeTable


def type_table(cls: type[Any]) -> TypeTable:
    """The type table of a table, struct, union or enum class, equal to the one in flatc's C++."""
    from .deriving import table_of

    return table_of(layout_of(cls))


def load_type_tables(*headers: str | os.PathLike[str]) -> dict[str, TypeTable]:
    """The type tables in headers that flatc made with `--reflect-names` or `--reflect-types`.

    The keys are full names such as "game.Monster"; "Monster" works too if only one has it.
    A reference into a header that is not given fails only when it is followed.

    Raises:
        SchemaError: A table is damaged, or the headers hold none.
    """
    from .headers import read_headers

    return read_headers(headers)


def decode_dynamic(
    type_table: TypeTable,
    buffer: Buffer,
    *,
    size_prefixed: bool = False,
    identifier: str | bytes | None = None,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> dict[str, Any]:
    """Check a FlatBuffer as `decode` does, and give its stored fields as dicts and lists.

    Enum values and union tags are their names. The options are those of `decode`, but a type
    table knows no identifier, so only one that is passed is checked.

    Raises:
        DecodeError: The buffer is damaged or past a limit.
        SchemaError: The tables make no sense, or the buffer holds a value of a missing one.
    """
    root = find_root(
        table_plan(_root_layout(type_table)),
        contiguous(buffer),
        size_prefixed,
        identifier,
        limits,
        errors,
    )
    try:
        fields: dict[str, Any] = _engine.active.decode(root)
    except DecodeError as error:
        if isinstance(cause := error.__cause__, SchemaError):
            raise SchemaError(
                f"{cause.reason}, to read {error.path}", cause.owner, code=cause.code
            ) from None
        raise
    return fields


def format_dynamic(
    type_table: TypeTable,
    buffer: Buffer,
    *,
    multi_line: bool = False,
    vector_delimited: bool = True,
    indent: str = "",
    quotes: bool = False,
    size_prefixed: bool = False,
    identifier: str | bytes | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> str:
    """A FlatBuffer as C++'s `FlatBufferToString` prints it, after the checks of `decode_dynamic`.

    Args:
        multi_line: Separate fields and elements by newlines, not spaces.
        vector_delimited: If false, a vector's elements stay on one line.
        indent: Repeated once for each level of nesting.
        quotes: Put the names of fields and enum values in quotes.
    """
    from .printing import Printer

    fields = decode_dynamic(
        type_table,
        buffer,
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors="surrogateescape",
    )
    text, delimiter, quote = io.StringIO(), "\n" if multi_line else " ", '"' if quotes else ""
    printer = Printer(text.write, delimiter, vector_delimited, indent, quote)
    try:
        printer.record(_root_layout(type_table), fields, 0)
    except RecursionError:
        raise messages.stack_exhausted(0) from None
    # The values are freed before the text is copied, which lowers the peak of memory.
    del fields
    return text.getvalue()


def layout_of_table(table: TypeTable, *, partial: bool = False) -> layout.Definition:
    """The layout of a type table, after a check of every type that it leads to.

    The layout is cached and shared, so the caller must not bind a class to it.

    Args:
        partial: Allow references to missing tables. Decoding a value of one then fails, with a
            `DecodeError` whose cause is the `SchemaError`.
    """
    from .layouts import checked_layout

    if not isinstance(table, TypeTable):
        raise TypeError(f"expected a TypeTable, got {type(table).__name__}")
    return checked_layout(table, partial)


def _root_layout(type_table: TypeTable) -> layout.Table:
    return layout.as_root(layout_of_table(type_table, partial=True))
