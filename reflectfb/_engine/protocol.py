"""What an engine provides."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from .._runtime.options import WriteOptions
    from .._runtime.place import Place
    from .._runtime.plans import TablePlan
    from .._runtime.sources import KeepSource, Source
    from .._runtime.unknown_fields import Extent, UnknownFields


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

    def encode_pieces(
        self, plan: TablePlan, value: Any, options: WriteOptions, identifier: bytes, prefix: int, /
    ) -> list[bytes | memoryview]:
        """The same buffer in pieces. Large vectors are the caller's own memory, not copies."""

    def copy_into(self, target: memoryview, position: int, piece: bytes | memoryview, /) -> None:
        """Copy bytes, and let other threads run if they are many."""

    def decode(self, place: Place, /) -> Any:
        """The objects at `place`."""

    def decode_root(self, place: Place, keep: KeepSource, /) -> Any:
        """`decode` for a whole buffer. If `keep` gives a source, each instance gets its origin."""

    def compare(self, place: Place, instance: Any, source: Source, /) -> dict[int, Any] | None:
        """How an instance differs from the table at `place`. `python/compare.py` has the form."""

    def patch(
        self, place: Place, instance: Any, source: Source, options: WriteOptions, may_grow: bool, /
    ) -> bytes | None:
        """The buffer up to `place.end` with a root's edits made, or None unless they are simple."""

    def verify(self, place: Place, unknown: UnknownFields, /) -> Extent:
        """Check the table at `place`, and say where its data lies."""

    def may_store_position(self, data: bytes | memoryview, prefix_size: int, /) -> bool:
        """Whether a built-in format's file may address outside bytes. Only False is certain."""

    def view(self, place: Place, /) -> Any:
        """A view of the table at `place`."""

    def fast_call(self, function: Any, /) -> Any:
        """The public `encode`, `decode`, `verify` or `view`, or a faster stand-in for it."""

    def set_view_classes(self, record: type, vector: type, /) -> None:
        """Name the subclasses of the two cursors that views are made of."""
