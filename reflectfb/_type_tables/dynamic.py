"""`decode_dynamic` and `format_dynamic`."""

from __future__ import annotations

from typing import Any

from .. import _engine
from .. import _layout as layout
from .._codec.roots import Buffer, contiguous, find_root
from .._errors import DecodeError, SchemaError
from .._runtime import messages
from .._runtime.options import DEFAULT_LIMITS, Limits
from .._runtime.plans import table_plan
from .layouts import layout_of_table
from .printing import Printer
from .table import TypeTable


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
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors=errors,
    )
    try:
        fields: dict[str, Any] = _engine.active.decode(root)
    except DecodeError as error:
        if isinstance(cause := error.__cause__, SchemaError):
            raise SchemaError(f"{cause.reason}, to read {error.path}", cause.owner) from None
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
    fields = decode_dynamic(
        type_table,
        buffer,
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors="surrogateescape",
    )
    printer = Printer("\n" if multi_line else " ", vector_delimited, indent, '"' if quotes else "")
    try:
        return printer.record(_root_layout(type_table), fields, 0)
    except RecursionError:
        raise messages.stack_exhausted(0) from None


def _root_layout(type_table: TypeTable) -> layout.Table:
    return layout.as_root(layout_of_table(type_table, partial=True))
