"""Guesses the types of buffers that came with no schema.

The steps, which `guessing` takes in turn:

1. `discovery` follows whatever could be an offset. It judges all the tables at one path together.
2. `pruning` gives up the offsets that the other objects leave no room for.
3. `inline_types` gives types to scalars and structs, from their room and their values.
4. `type_tables` makes a type table of the result, and `draft` a schema.

A *site* is the position of a field or of a vector's element, which may or may not hold an offset.
"""

from __future__ import annotations

from .._codec.roots import Buffer
from .._errors import DecodeError
from .._runtime.options import DEFAULT_LIMITS, Limits
from .._type_tables import TypeTable

__all__ = ["infer_type_table"]


def infer_type_table(
    *buffers: Buffer, size_prefixed: bool = False, limits: Limits = DEFAULT_LIMITS
) -> TypeTable:
    """Guess a type table, without names, with which `decode_dynamic` reads all these buffers.

    A buffer does not store its types, so any part of the guess may be wrong. What cannot be told
    is read as raw bytes. More buffers of the same format give a better guess.

    Raises:
        DecodeError: A buffer is not a FlatBuffer, or is past a limit.
    """
    # Most programs never guess, so the steps load only now.
    import traceback

    from .guessing import guess

    try:
        return guess(buffers, size_prefixed, limits).type_table
    except DecodeError as error:
        # The frames hold views of the buffers, which would keep a mapped file from closing.
        traceback.clear_frames(error.__traceback__)
        raise
