"""What a `Document` does when it is opened, and when it is saved."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from .._codec.decoding import report_on
from .._codec.roots import Identifier, contiguous, find_root, root_plan
from .._errors import EncodeError
from .._runtime import messages
from .._runtime.options import Limits
from . import corrections
from .buffers import Built, build
from .image import Bytes, Image
from .revising import Reviser
from .scanning import scan
from .source import Allowance, Source
from .source_file import SourceFile
from .tracing import data_end
from .values import SMALLEST_BORROWED, Builder, Origins


class Parts(NamedTuple):
    """What the user can change."""

    root: Any
    header: bytes
    tail: Bytes


class Editor:
    def __init__(
        self,
        cls: type,
        given: Any,
        *,
        size_prefixed: bool,
        identifier: Identifier,
        limits: Limits,
        errors: str,
        has_on_move: bool,
    ) -> None:
        self._plan = plan = root_plan(cls)
        self.file = SourceFile(given) if isinstance(given, str | os.PathLike) else None
        content = self.file.content if self.file else contiguous(given)
        place = find_root(
            plan,
            content,
            size_prefixed=size_prefixed,
            identifier=identifier,
            limits=limits,
            errors=errors,
        )
        padded_end = report_on(place).end
        data = memoryview(content).cast("B").toreadonly()
        options = place.options._replace(smallest_borrowed=SMALLEST_BORROWED)
        self._source = source = Source(data, 0, len(data), options, Allowance(len(data), options))
        source.prefix_size = plan.type.prefix_size if size_prefixed else 0
        source.limit = min(place.end, len(data))
        self._origins = Origins()
        try:
            self._root = scan(plan, source)
            _find_tail(source, padded_end, has_on_move=has_on_move)
            root = Builder(self._origins, is_for_user=True).value(plan, self._root)
        except RecursionError:
            raise messages.stack_exhausted(place.position) from None
        self.opened = Parts(root, source.header, source.tail)
        self._believed_end = source.end
        """Where the data ends according to the positions that `on_move` has stored so far."""
        self._left_to_user: set[corrections.Format] = set()

    def save(self, parts: Callable[[], Parts], on_move: Callable[[int, int], None] | None) -> Image:
        """`parts` is asked again after `on_move`, which gets the data's old and new ends."""
        source = self._source
        built = self._build(current := parts())
        has_header = bool(source.header and current.header)
        has_tail = bool(source.tail and current.tail)
        if on_move and built.end != self._believed_end:
            built = self._build_after(on_move, built, parts)
        if built.end == source.end or not (has_header or has_tail):
            return built.image
        found = corrections.find(built.image, source, built.end)
        if not on_move:
            if has_header and not any(each.explains_header for each in found.values()):
                raise _unexplained("header", len(current.header), built.end - source.end)
            if has_tail and not any(each.explains_tail for each in found.values()):
                raise _unexplained("tail", len(current.tail), built.end - source.end)
        return built.image.patched(
            patch
            for known, positions in found.items()
            if known not in self._left_to_user
            for patch in positions.shifted(built.image, built.end - source.end)
        )

    def _build(self, parts: Parts) -> Built:
        try:
            reviser = Reviser(self._origins, self._source.options)
            root = reviser.table(self._plan, parts.root, self._root)
            return build(root, self._source, parts.header, parts.tail)
        except RecursionError:
            raise messages.value_exhausts_stack() from None
        except EncodeError as error:
            raise messages.add_advice(error, self._plan.type) from None

    def _build_after(
        self, on_move: Callable[[int, int], None], before: Built, parts: Callable[[], Parts]
    ) -> Built:
        found = corrections.find(before.image, self._source, before.end)
        values = {known: positions.values(before.image) for known, positions in found.items()}
        on_move(self._believed_end, before.end)
        self._believed_end = before.end
        after = self._build(parts())
        if after.end != before.end:
            raise EncodeError(
                f"on_move changed the data's size by {after.end - before.end} bytes; it may change "
                "the tail, the header at the same length, and only scalars that are stored already"
            )
        # To correct what the user's function has corrected would move it twice.
        for known, positions in corrections.find(after.image, self._source, after.end).items():
            if positions.values(after.image) != values.get(known):
                self._left_to_user.add(known)
        return after


def _find_tail(source: Source, padded_end: int, *, has_on_move: bool) -> None:
    """Move `source.end` from the end of the known objects to the end of all the data."""
    known_end, size = source.end, len(source.data)
    if known_end == size:
        return
    found = corrections.find(Image(size, [(0, source.data)]), source, known_end)
    source.stored_positions = {at for each in found.values() for at, _ in each.sites}
    starts = [each.tail_start for each in found.values() if each.tail_start]
    stated = min((start for start in starts if known_end <= start <= source.limit), default=None)
    source.limit = stated or source.limit
    expects_tail = has_on_move or any(each.is_archive for each in found.values())
    end = known_end if padded_end >= source.limit else data_end(source, expects_tail=expects_tail)
    source.end = stated if stated and end > known_end else max(end, min(padded_end, source.limit))


class UnknownPositionsError(EncodeError):
    """The data's size changes beside a header or a tail that nothing corrects."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"{problem}; correct them in fb.Document(..., on_move=f), where f(document, move) adds "
            "move.shift to each, or pass on_move=lambda document, move: None if there are none"
        )
        self.problem = problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem,)


def _unexplained(what: str, size: int, shift: int) -> EncodeError:
    return UnknownPositionsError(
        f"this edit changes the data's size by {shift} bytes, and the file has a {what} of {size} "
        "bytes in an unknown format, which may hold or be found by positions in the file"
    )
