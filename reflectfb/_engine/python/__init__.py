"""The Python engine: complete, and the readable reference for the C engine."""

from typing import Any, Final

from .cursors import RecordCursor, VectorCursor, set_view_classes, view
from .decoder import decode
from .encoder import encode
from .verifier import verify

NAME: Final = "python"


def fast_call(function: Any) -> Any:
    return function


__all__ = [
    "NAME",
    "RecordCursor",
    "VectorCursor",
    "decode",
    "encode",
    "fast_call",
    "set_view_classes",
    "verify",
    "view",
]
