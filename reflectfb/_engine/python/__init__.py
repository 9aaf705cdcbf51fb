"""The Python engine: complete, and the readable reference for the C engine."""

from typing import Final

from .cursors import RecordCursor, VectorCursor, set_view_classes, view
from .decoder import decode
from .encoder import encode
from .verifier import verify

NAME: Final = "python"

__all__ = [
    "NAME",
    "RecordCursor",
    "VectorCursor",
    "decode",
    "encode",
    "set_view_classes",
    "verify",
    "view",
]
