"""What all readers of records share: how to check and decode one, and how an error names it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from .. import _engine
from .._codec import verify
from .._codec.roots import find_root, root_plan
from .._errors import Advice, DecodeError
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, settings
from .._runtime.place import Place
from .._runtime.unknown_fields import Report
from .._tuples import NamedTuple

OnError: TypeAlias = Callable[[DecodeError], object] | None
_DEFAULTS = (DECLARED, DEFAULT_LIMITS, "strict")
_LARGEST_QUICK_COPY = 1 << 12
"""Up to this size, a copy of a record is quicker to make than a memoryview of it."""


class Format:
    """What many records have in common: their class, and the options to read them."""

    def __init__(
        self,
        cls: type,
        *,
        size_prefixed: bool = True,
        identifier: Identifier = DECLARED,
        limits: Limits = DEFAULT_LIMITS,
        errors: str = "strict",
    ) -> None:
        self.options, given = settings(identifier, limits, errors)
        self.cls = cls
        self.plan = plan = root_plan(cls)
        self.prefix_size: int = plan.prefix_size if size_prefixed else 0
        self.identifier: bytes = plan.identifier if given is None else given
        self.keywords: dict[str, Any] = {
            "size_prefixed": size_prefixed,
            "identifier": identifier,
            "limits": limits,
            "errors": errors,
        }
        """For `decode`, `verify` and `view`."""
        self._verify = _engine.active.fast_call(verify)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Format, **self.keywords), (self.cls,)

    def verify(self, record: Any) -> Report:
        report: Report = self._verify(self.cls, record, **self.keywords)
        return report

    def root_of(self, record: Any) -> Place:
        return find_root(self.plan, record, **self.keywords)


class Run(NamedTuple):
    """Records that lie side by side. Their prefixes are true, but their content may be damaged."""

    data: memoryview
    bounds: memoryview
    """Where each starts in `data`, and then where the last one ends."""
    start: int
    """Where `data` starts in the log."""
    number: int
    """The number of the first record in the log."""
    file: str | None = None
    """The name for errors to give, if the log has several files."""
    is_borrowed: bool = False
    """Whether `data` is the caller's own buffer."""

    @property
    def end(self) -> int:
        return self.start + self.bounds[-1]

    @property
    def records(self) -> int:
        return len(self.bounds) - 1

    def record(self, row: int) -> memoryview:
        return self.data[self.bounds[row] : self.bounds[row + 1]]

    def report(self, on_error: OnError, error: BaseException, row: int) -> None:
        if not isinstance(error, DecodeError):
            raise error
        report(locate(error, self.number + row, self.start + self.bounds[row], self.file), on_error)

    def read_each(
        self,
        read: Callable[..., Any],
        cls: type,
        keywords: dict[str, Any],
        on_error: OnError,
        largest_copy: int = _LARGEST_QUICK_COPY,
        fetch: Callable[[int], Any] | None = None,
    ) -> Iterator[Any]:
        # Each keyword that a call need not look at saves a little for every record.
        keywords = {name: value for name, value in keywords.items() if value not in _DEFAULTS}
        failed = functools.partial(self.report, on_error)
        each: Iterator[Any] = _engine.loops("logs").read_each(
            read, cls, keywords, fetch or self.data, self.bounds, largest_copy, failed
        )
        return each


class Gap(NamedTuple):
    """Bytes that hold no whole record. They count as one record, which is damaged."""

    start: int
    end: int
    error: DecodeError
    number: int = 0

    @property
    def records(self) -> int:
        return 1

    def copy(self) -> Gap:
        """With an error of its own, whose lack of a traceback also keeps no block in memory."""
        return self._replace(error=copy.copy(self.error))


def runs_among(pieces: Iterable[Run | Gap], on_error: OnError) -> Iterator[Run]:
    """The runs. Each gap is reported in its turn."""
    for piece in pieces:
        if isinstance(piece, Gap):
            report(piece.error, on_error)
        else:
            yield piece


def cut_short(got: int, size: int, prefix_size: int) -> DecodeError:
    """The error for a stream that has only `got` of a record's `size` bytes."""
    got, size = got - prefix_size, size - prefix_size
    reason = f"the stream is cut after {got} of the {size} bytes it announces"
    if got < 0:
        reason = "the stream ends inside the size prefix"
    return DecodeError(reason, 0, code="truncated")


def locate(error: DecodeError, number: int, position: int, file: str | None = None) -> DecodeError:
    """Make an error about one record say where in the log it is."""
    error.offset = position + (error.offset or 0)
    if number == 0 and error.code in ("bad_root", "wrong_identifier"):
        error._advised(Advice("were the records written with {}?", "size_prefixed"))
    error._prefixed(f"in record {number}, ")
    return error._prefixed(f"in {file}, ") if file else error


def report(error: DecodeError, on_error: OnError) -> None:
    if on_error is None:
        raise error
    on_error(error)
