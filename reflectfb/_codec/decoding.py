"""`decode` and `verify`."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from .. import _engine
from .._errors import DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits
from .._runtime.place import Place, prefix_size_of
from .._runtime.sources import source_to_keep, writer
from .._runtime.unknown_fields import Report, UnknownFields, find_header
from .roots import Buffer, contiguous, find_root, padded_end, root_plan

T = TypeVar("T")


def decode(
    cls: type[T],
    buffer: Buffer,
    *,
    strict: bool = False,
    copy: bool = True,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> T:
    """Check a FlatBuffer and build its objects.

    If the buffer holds more than `cls` describes, the result keeps that for `encode`.

    Args:
        strict: Refuse a buffer that holds more than `cls` describes: unknown fields or union
            members, or bytes before or after the data.
        copy: If false, `bytes` fields are read-only memoryviews of the buffer, and numpy fields
            are arrays over it. Otherwise the objects own all their data.
        size_prefixed: The buffer starts with its size.
        identifier: Four bytes to expect in place of the class's own; None checks none.
        errors: How to treat strings that are not UTF-8, as in `bytes.decode`.

    Raises:
        DecodeError: The buffer is damaged or past a limit, or a validator refuses a value.
    """
    root = find_root(root_plan(cls), contiguous(buffer), size_prefixed, identifier, limits, errors)
    if strict:
        _refuse_losses(root)
    if not copy:
        root = root._replace(options=root.options._replace(smallest_borrowed=0))
    keep = source_to_keep if copy else functools.partial(source_to_keep, borrows=True)
    result: T = _engine.active.decode_root(root, keep)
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
        DecodeError: The buffer is damaged or past a limit, or it is a TFLite or ExecuTorch file
            that addresses bytes past its end.
    """
    root = find_root(root_plan(cls), contiguous(buffer), size_prefixed, identifier, limits, errors)
    report = report_on(root)
    with memoryview(root.source) as whole, whole.cast("B") as data:
        if _engine.active.may_store_position(data, prefix_size := prefix_size_of(root)):
            writer().check_positions(data, prefix_size)
    return report


def report_on(root: Place) -> Report:
    header, tail, unknown = _undescribed(root)
    return Report(tail.start, [f"{error.path}: {error.reason}" for error in unknown], header)


def _undescribed(root: Place) -> tuple[range, range, list[DecodeError]]:
    """Where the header and the tail lie, and what the schema lacks."""
    root_offset = prefix_size_of(root)
    with memoryview(root.source) as whole, whole.cast("B") as data:
        unknown = UnknownFields(data)
        data_end, alignment, data_start = _engine.active.verify(root, unknown)
        end = padded_end(data, data_end, alignment, min(root.end, len(data)))
        return find_header(data, root_offset, data_start), range(end, len(data)), unknown.found


def _refuse_losses(root: Place) -> None:
    header, tail, unknown = _undescribed(root)
    if unknown:
        raise unknown[0]
    if found := header or tail:
        where = "a header of {} bytes precedes" if header else "{} bytes follow"
        reason = f"{where.format(len(found))} the data, and the schema does not describe them"
        raise DecodeError(reason, found.start, code="unknown_content")
