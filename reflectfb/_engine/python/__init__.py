"""The Python engine: complete, and the readable reference for the C engine."""

from typing import Any, Final

from .compare import compare
from .cursors import RecordCursor, VectorCursor, set_view_classes, view
from .decoder import decode, decode_root
from .encoder import encode, encode_pieces
from .patch import patch
from .positions import may_store_position
from .verifier import verify

NAME: Final = "python"
_COPIED_AT_ONCE = 1 << 20


def copy_into(target: memoryview, position: int, piece: bytes | memoryview) -> None:
    # Python code cannot release the GIL for a copy, but other threads get it between the parts.
    for start in range(0, len(piece), _COPIED_AT_ONCE):
        part = memoryview(piece)[start : start + _COPIED_AT_ONCE]
        target[position + start : position + start + len(part)] = part


def fast_call(function: Any) -> Any:
    return function


__all__ = [
    "NAME",
    "RecordCursor",
    "VectorCursor",
    "compare",
    "copy_into",
    "decode",
    "decode_root",
    "encode",
    "encode_pieces",
    "fast_call",
    "may_store_position",
    "patch",
    "set_view_classes",
    "verify",
    "view",
]
