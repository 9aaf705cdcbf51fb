"""`encode`, `decode` and `verify`."""

from __future__ import annotations

from typing import Any, TypeVar

import attrs

from .. import _engine
from .._errors import DecodeError
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.options import DEFAULT_LIMITS, Limits, WriteOptions
from .._runtime.place import Place
from .._runtime.unknown_fields import Report, UnknownFields
from .roots import (
    DECLARED,
    Buffer,
    Identifier,
    check_errors,
    contiguous,
    find_root,
    identifier_bytes,
    padded_end,
    root_plan,
)

_T = TypeVar("_T")


def encode(
    obj: object,
    *,
    force_defaults: bool = False,
    sort_vectors: bool = True,
    share: bool = False,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> bytes:
    """Write a table, or a view of one, as a FlatBuffer.

    Args:
        force_defaults: Also store scalars that equal their default, so views can change them.
        sort_vectors: Write vectors of keyed tables and structs in the order of their keys.
        share: Write an object that occurs several times, and equal strings, only once.
        size_prefixed: Put the buffer's size before it.
        identifier: Four bytes to write in place of the class's own; None writes none.
        errors: How to treat text that is not valid Unicode, as in `str.encode`.

    Raises:
        EncodeError: A value is of the wrong type or out of range, or tables nest too deep.
    """
    if isinstance(obj, Lazy):
        obj = obj._fb_for_encoding()
    if not attrs.has(type(obj)):
        raise wrong_type("an instance of a table class", obj)
    plan = root_plan(type(obj))
    options = WriteOptions(
        limits.max_depth,
        bool(force_defaults),
        bool(sort_vectors),
        bool(share),
        check_errors(errors),
    )
    prefix_size = plan.type.prefix_size if size_prefixed else 0
    marker = identifier_bytes(plan, identifier)
    return _engine.active.encode(plan, obj, options, marker, prefix_size)


def decode(
    cls: type[_T],
    buffer: Buffer,
    *,
    strict: bool = False,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> _T:
    """Check a FlatBuffer and build its objects, which own their data.

    Args:
        strict: Refuse a buffer that a rewrite would lose something of: fields or union members
            that the schema lacks, or bytes after the data.
        size_prefixed: The buffer starts with its size.
        identifier: Four bytes to expect in place of the class's own; None checks none.
        errors: How to treat strings that are not UTF-8, as in `bytes.decode`.

    Raises:
        DecodeError: The buffer is damaged or past a limit, or a validator refuses a value.
    """
    root = find_root(
        root_plan(cls),
        contiguous(buffer),
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors=errors,
    )
    if strict:
        _refuse_losses(root)
    result: _T = _engine.active.decode(root)
    return result


def verify(
    cls: type[Any],
    buffer: Buffer,
    *,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Report:
    """Check a FlatBuffer as `decode` does, without building objects or running validators.

    Raises:
        DecodeError: The buffer is damaged or past a limit.
    """
    root = find_root(
        root_plan(cls),
        contiguous(buffer),
        size_prefixed=size_prefixed,
        identifier=identifier,
        limits=limits,
        errors=errors,
    )
    return report_on(root)


def report_on(root: Place) -> Report:
    end, _, unknown = _survey(root)
    return Report(end, [f"{error.path}: {error.reason}" for error in unknown])


def _survey(root: Place) -> tuple[int, int, list[DecodeError]]:
    """Where the data ends, where the buffer ends, and what the schema lacks."""
    with memoryview(root.source) as whole, whole.cast("B") as data:
        unknown = UnknownFields(data)
        data_end, alignment = _engine.active.verify(root, unknown)
        end = padded_end(data, data_end, alignment, min(root.end, len(data)))
        return end, len(data), unknown.found


def _refuse_losses(root: Place) -> None:
    end, size, unknown = _survey(root)
    if unknown:
        raise unknown[0]
    if end < size:
        raise DecodeError(f"{size - end} bytes follow the data, and a rewrite would lose them", end)
