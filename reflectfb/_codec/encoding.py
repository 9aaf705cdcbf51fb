"""`encode` and `encode_into`."""

from __future__ import annotations

from .. import _engine
from .._declare import class_of, is_record
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, WriteOptions, settings
from .._runtime.plans import TablePlan
from .roots import Buffer, root_plan
from .targets import Writable, write_pieces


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
