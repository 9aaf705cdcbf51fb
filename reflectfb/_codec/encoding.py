"""`encode` and `encode_into`."""

from __future__ import annotations

from .. import _engine
from .._declare import class_of, is_record
from .._errors import EncodeError
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE
from .._runtime.coercion import Lazy, wrong_type
from .._runtime.file_formats import FORMATS
from .._runtime.options import (
    DECLARED,
    DEFAULT_LIMITS,
    DEFAULT_READ_OPTIONS,
    DEFAULT_WRITE_OPTIONS,
    Identifier,
    Limits,
    WriteOptions,
    settings,
)
from .._runtime.origins import stored_origin
from .._runtime.plans import TablePlan
from .._runtime.sources import Source, writer
from .._tuples import NamedTuple
from .position_fields import (
    declared_formats,
    format_of,
    involves_positions,
    may_hold_position,
    refuse_lost_positions,
)
from .roots import Buffer, root_plan
from .sources import materialized, root_place
from .targets import Piece, Writable, write_pieces


class _Job(NamedTuple):
    """The arguments of an engine's `encode`."""

    plan: TablePlan
    root: object
    options: WriteOptions
    identifier: bytes
    prefix_size: int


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
    keep_removed: bool = False,
    allow_positions: bool = False,
) -> bytes:
    """Write a table, or a view of one, as a FlatBuffer.

    A root that was decoded keeps what its class does not describe, such as a newer sender's fields.

    Args:
        force_defaults: Also store scalars that equal their default, so views can change them.
        sort_vectors: Write vectors of keyed tables and structs in the order of their keys.
        share: Write an object that occurs several times, and equal strings and vectors of
            scalars or structs, only once.
        size_prefixed: Put the buffer's size before it.
        identifier: Four bytes to write in place of the class's own; None writes none.
        errors: How to treat text that is not valid Unicode, as in `str.encode`.
        keep_removed: Let the bytes of a removed value stay if an unknown field may lead to them.
        allow_positions: Write a TFLite or ExecuTorch root that addresses bytes outside the
            FlatBuffer, which you then append yourself.

    Raises:
        EncodeError: A value is of the wrong type or out of range, or tables nest too deep, or an
            edit cannot be written without a loss.
    """
    job = _job(obj, force_defaults, sort_vectors, share, size_prefixed, identifier, limits, errors)
    return b"".join(_pieces(job, identifier, keep_removed, allow_positions, is_joined=True))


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
    keep_removed: bool = False,
    allow_positions: bool = False,
) -> int:
    """Write what `encode` would return to a binary file or a writable buffer, and give its size.

    Large `bytes` and numpy vectors go straight to the target. A file is written at its position,
    and a buffer, an `mmap` included, from its start. The options are those of `encode`.

    Raises:
        EncodeError: A value cannot be written, or the buffer is too small. The target is unchanged.
    """
    job = _job(obj, force_defaults, sort_vectors, share, size_prefixed, identifier, limits, errors)
    pieces = _pieces(job, identifier, keep_removed, allow_positions, is_joined=False)
    try:
        return write_pieces(pieces, target)
    finally:
        pieces.clear()  # For the same reason as in `_pieces`.


def _job(
    obj: object,
    force_defaults: bool,
    sort_vectors: bool,
    share: bool,
    size_prefixed: bool,
    identifier: Identifier,
    limits: Limits,
    errors: str,
) -> _Job:
    if isinstance(obj, Lazy):
        obj = materialized(obj)
    if not is_record(obj):
        raise wrong_type("an instance of a table class", obj)
    plan = root_plan(class_of(obj))
    reading, given = settings(identifier, limits, errors)
    options = DEFAULT_WRITE_OPTIONS
    if reading is not DEFAULT_READ_OPTIONS or force_defaults or share or not sort_vectors:
        flags = bool(force_defaults), bool(sort_vectors), bool(share)
        options = WriteOptions(limits.max_depth, *flags, errors, limits.max_expansion)
    marker = plan.identifier if given is None else given
    prefix_size = plan.written_prefix_size if size_prefixed else 0
    # Calling a named tuple's class would add a twentieth to the time of a small message.
    return tuple.__new__(_Job, (plan, obj, options, marker, prefix_size))


def _pieces(
    job: _Job, identifier: Identifier, keep_removed: bool, allow_positions: bool, is_joined: bool
) -> list[Piece]:
    """The buffer in pieces. `is_joined` says that the caller wants them as one in the end."""
    origin = stored_origin(job.root)
    # A table from within a source is written afresh.
    if type(origin) is tuple and origin[1] == origin[0].position:
        return _written_back(job, origin[0], identifier, keep_removed, allow_positions)
    engine = _engine.active
    pieces: list[Piece] = [engine.encode(*job)] if is_joined else engine.encode_pieces(*job)
    if job.identifier in FORMATS and not allow_positions:
        try:
            _refuse_positions(job.plan, job.root, job.identifier, job.prefix_size, pieces)
        except BaseException:
            # In a traceback, the pieces would hold the caller's buffers open.
            pieces.clear()
            raise
    return pieces


def _refuse_positions(
    plan: TablePlan, root: object, identifier: bytes, prefix_size: int, pieces: list[Piece]
) -> bool:
    """Check a fresh encoding. True says that for this class, the bytes alone show any position."""
    known = FORMATS[identifier]
    if not (is_declared := identifier in declared_formats(plan)):
        refuse_lost_positions(plan, root, known, lambda _: False)
    # The engine's search is the quicker one, but needs the buffer in one piece.
    if (
        _engine.active.may_store_position(pieces[0], prefix_size)
        if len(pieces) == 1
        else may_hold_position(plan, root, known)
    ):
        writer().refuse_positions(pieces, prefix_size)
    return is_declared


# The C engine's fast call finds it here.
vars(encode)["_refuse_positions"] = _refuse_positions


def _written_back(
    job: _Job, source: Source, identifier: Identifier, keep_removed: bool, allow_positions: bool
) -> list[Piece]:
    if source.lost_tail:
        raise EncodeError(
            "decode left behind bytes that follow the data and may belong to it; decode just the "
            "message, as in bytes(buffer[:size]), open a file as an fb.Document, or call "
            "fb.drop_unknown on the root to write only what you see",
            code="would_lose_data",
        )
    refuse_lost_positions(job.plan, job.root, format_of(source), source.same_as)
    # An identifier that the class does not declare stays, like all else that it does not know.
    wanted = None if identifier is DECLARED and not job.identifier else job.identifier
    start = source.prefix_size + OFFSET_SIZE
    is_framed_alike = job.prefix_size == source.prefix_size and (
        wanted is None or wanted == source.data[start : start + IDENTIFIER_SIZE]
    )
    place, may_grow = root_place(source), not source.surrounded
    # A document's source may go on past the end that its prefix states.
    may_patch = is_framed_alike and len(source.data) <= place.end
    may_patch = may_patch and not involves_positions(job.plan, job.root, source)
    if may_patch and (
        patched := _engine.active.patch(place, job.root, source, job.options, may_grow)
    ):
        return [patched]
    pieces: list[Piece] = writer().rewrite(
        job.root, source, job.options, wanted, job.prefix_size, bool(keep_removed), allow_positions
    )
    return pieces
