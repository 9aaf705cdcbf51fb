"""What an engine provides."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from .findings import Findings
    from .options import ReadOptions, WriteOptions
    from .plans import Plan, TablePlan

WHOLE_BUFFER = 2**63 - 1
"""As an `end`, the buffer's length at the time of reading."""


class Place(NamedTuple):
    """Where a table, a struct or the elements of a vector lie."""

    plan: Plan
    source: Any
    options: ReadOptions
    base: int
    """Where the buffer, or the nested buffer, starts. Alignment is measured from here."""
    end: int
    position: int
    depth: int = 0
    """The number of tables around it."""
    length: int = 0
    """The number of a vector's elements."""
    tags: int = 0
    """Where the tags of a vector of unions start."""


class Engine(Protocol):
    NAME: Literal["c", "python"]
    RecordCursor: type
    """Base of table and struct views: reads fields as attributes, and has `_fb_place()`."""
    VectorCursor: type
    """Base of vector views: has a length, items, iteration and `_fb_place()`."""

    def __hash__(self) -> int: ...

    def encode(
        self, plan: TablePlan, value: Any, options: WriteOptions, identifier: bytes, prefix: int, /
    ) -> bytes:
        """A whole buffer. `identifier` may be empty, and the size prefix's width may be 0."""

    def decode(self, place: Place, /) -> Any:
        """The objects at `place`."""

    def verify(self, place: Place, findings: Findings, /) -> tuple[int, int]:
        """Check the table at `place`, and give its data's end and largest alignment."""

    def view(self, place: Place, /) -> Any:
        """A view of the table at `place`."""

    def shortcut(self, function: Any, /) -> Any:
        """The public `encode`, `decode`, `verify` or `view`, or a faster stand-in for it."""

    def set_view_classes(self, record: type, vector: type, /) -> None:
        """Name the subclasses of the two cursors that views are made of."""
