"""`Document`: edit a buffer, and keep all that was not edited.

Opening scans the buffer into nodes (`scanning`) and builds the user's objects from them (`values`).
Saving turns the objects back into nodes, and reuses each node that did not change (`revising`).
If every change fits where the old value lay, the old bytes are patched (`patching`). Otherwise the
nodes are put in order (`arranging`) and written anew (`writing`), around the bytes that unknown
fields may lead to (`tracing`). Last, positions in the header and the tail are corrected
(`corrections`).
"""

from .document import Document, Move

__all__ = ["Document", "Move"]
