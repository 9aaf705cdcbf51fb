"""`encode`, `encode_into`, `decode` and `verify`."""

from __future__ import annotations

from typing import Any, TypeVar

from .. import _engine
from .._declare import class_of, is_record
from .._errors import DecodeError
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, WriteOptions, settings
from .._runtime.place import Place, prefix_size_of
from .._runtime.plans import TablePlan
from .._runtime.unknown_fields import Report, UnknownFields, find_header
from .roots import Buffer, contiguous, find_root, padded_end, root_plan
from .targets import Writable, write_pieces

T = TypeVar("T")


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
        share: Write an object that occurs several times, and equal strings and vectors of
            scalars or structs, only once.
        size_prefixed: Put the buffer's size before it.
        identifier: Four bytes to write in place of the class's own; None writes none.
        errors: How to treat text that is not valid Unicode, as in `str.encode`.

    Raises:
        EncodeError: A value is of the wrong type or out of range, or tables nest too deep.
    """
    return _engine.active.encode(
        *_encoding(
            obj, force_defaults, sort_vectors, share, size_prefixed, identifier, limits, errors
        )
    )


def encode_into(
    obj: object,
    target: Buffer | Writable,
    *,
    force_defaults: bool = False,
    sort_vectors: bool = True,
    share: bool = False,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> int:
    """Write what `encode` would return to a binary file or a writable buffer, and give its size.

    Large `bytes` and numpy vectors go straight to the target. A file is written at its position,
    and a buffer, an `mmap` included, from its start. The options are those of `encode`.

    Raises:
        EncodeError: A value cannot be written, or the buffer is too small. The target is unchanged.
    """
    pieces = _engine.active.encode_pieces(
        *_encoding(
            obj, force_defaults, sort_vectors, share, size_prefixed, identifier, limits, errors
        )
    )
    try:
        return write_pieces(pieces, target)
    finally:
        # In a traceback, the pieces would hold the caller's buffers open.
        pieces.clear()


def _encoding(
    obj: object,
    force_defaults: bool,
    sort_vectors: bool,
    share: bool,
    size_prefixed: bool,
    identifier: Identifier,
    limits: Limits,
    errors: str,
) -> tuple[TablePlan, object, WriteOptions, bytes, int]:
    """The arguments of an engine's `encode`."""
    if isinstance(obj, Lazy):
        obj = obj._fb_for_encoding()
    if not is_record(obj):
        raise wrong_type("an instance of a table class", obj)
    plan = root_plan(class_of(obj))
    _, given = settings(identifier, limits, errors)
    flags = bool(force_defaults), bool(sort_vectors), bool(share)
    options = WriteOptions(limits.max_depth, *flags, errors, limits.max_expansion)
    marker = plan.identifier if given is None else given
    return plan, obj, options, marker, plan.prefix_size if size_prefixed else 0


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

    Args:
        strict: Refuse a buffer that a rewrite would lose something of: fields or union members
            that the schema lacks, or bytes before or after the data.
        copy: If false, `bytes` fields are read-only memoryviews of the buffer, and numpy fields
            are arrays over it. Otherwise the objects own all their data.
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
    if not copy:
        root = root._replace(options=root.options._replace(smallest_borrowed=0))
    result: T = _engine.active.decode(root)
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
    header, tail, unknown = _survey(root)
    return Report(tail.start, [f"{error.path}: {error.reason}" for error in unknown], header)


def _survey(root: Place) -> tuple[range, range, list[DecodeError]]:
    """Where the header and the tail lie, and what the schema lacks."""
    root_offset = prefix_size_of(root)
    with memoryview(root.source) as whole, whole.cast("B") as data:
        unknown = UnknownFields(data)
        data_end, alignment, data_start = _engine.active.verify(root, unknown)
        end = padded_end(data, data_end, alignment, min(root.end, len(data)))
        return find_header(data, root_offset, data_start), range(end, len(data)), unknown.found


def _refuse_losses(root: Place) -> None:
    header, tail, unknown = _survey(root)
    if unknown:
        raise unknown[0]
    advice = "and a rewrite would lose them; fb.Document keeps them"
    if header:
        raise DecodeError(
            f"a header of {len(header)} bytes precedes the data, {advice}",
            header.start,
            code="unknown_content",
        )
    if tail:
        raise DecodeError(
            f"{len(tail)} bytes follow the data, {advice}", tail.start, code="unknown_content"
        )
