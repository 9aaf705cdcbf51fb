"""The one way from a file's bytes to its text: UTF-8, with or without a byte order mark."""

from __future__ import annotations

from .._errors import DecodeError, SchemaError
from .errors import locate


def to_text(data: bytes | bytearray, schema_file: str | None = None) -> str:
    """Fails with a `SchemaError` if the bytes are those of `schema_file`, else a `DecodeError`."""
    try:
        return str(data, "utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        reason = f"the text is not UTF-8 (byte {error.object[error.start]:#x}); save it as UTF-8"
    line, column, _ = locate(before, len(before))
    if schema_file:
        raise SchemaError(reason, code="not_utf8", file=schema_file, line=line, column=column)
    raise DecodeError(f"line {line}, column {column}: {reason}", len(before), code="not_utf8")
