"""`infer_type_table`. It imports the rest of the package when it is first called."""

from __future__ import annotations

from .._codec.roots import Buffer
from .._errors import DecodeError
from .._runtime.options import DEFAULT_LIMITS, Limits
from .._type_tables import TypeTable


def infer_type_table(
    *buffers: Buffer, size_prefixed: bool = False, limits: Limits = DEFAULT_LIMITS
) -> TypeTable:
    """Guess a type table, without names, with which `decode_dynamic` reads all these buffers.

    A buffer does not store its types, so any part of the guess may be wrong. What cannot be told
    is read as raw bytes. More buffers of the same format give a better guess.

    Raises:
        DecodeError: A buffer is not a FlatBuffer, or is past a limit.
    """
    import traceback

    from .guessing import guess

    try:
        return guess(buffers, size_prefixed, limits).type_table
    except DecodeError as error:
        # The frames hold views of the buffers, which would keep a mapped file from closing.
        traceback.clear_frames(error.__traceback__)
        raise
