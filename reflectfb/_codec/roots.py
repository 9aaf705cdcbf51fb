"""What surrounds the root table: the size prefix, the root offset, the identifier, the padding."""

from __future__ import annotations

import types
from typing import TYPE_CHECKING, Any, TypeAlias

from .._declare import root_layout
from .._errors import Advice, DecodeError
from .._layout.wire import (
    IDENTIFIER_SIZE,
    LARGEST_OFFSET,
    OFFSET_SIZE,
    SMALLEST_BUFFER,
    WIDE_OFFSET_SIZE,
    round_up,
)
from .._runtime.options import DECLARED, DEFAULT_LIMITS, Identifier, Limits, settings
from .._runtime.place import WHOLE_BUFFER, Place
from .._runtime.plans import TablePlan, table_plan
from .._runtime.region import read_u32
from .._runtime.size_prefixes import first_words, has_prefix, prefix_width
from .._runtime.unknown_fields import is_padding, only_zeros

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Buffer as _Exporter

    Buffer: TypeAlias = _Exporter | NDArray[Any]
else:
    Buffer = Any

_IDENTIFIER_END = OFFSET_SIZE + IDENTIFIER_SIZE
_ROOT_PLAN = "__reflectfb_root__"


def root_plan(cls: type) -> TablePlan:
    plan: TablePlan | None = getattr(cls, _ROOT_PLAN, None)
    if plan is None or plan.type.hint is not cls:
        plan = table_plan(root_layout(cls))
        # The C engine's fast calls look here too.
        # `Bag[int]` has no room for it if `Bag` derives from a class such as `Sequence`.
        if not isinstance(cls, types.GenericAlias):
            setattr(cls, _ROOT_PLAN, plan)
    return plan


def contiguous(buffer: Buffer) -> Any:
    """The buffer itself, or a copy if its bytes are not in one piece."""
    if type(buffer) is bytes:
        return buffer
    try:
        data = memoryview(buffer)  # type: ignore[arg-type,unused-ignore]
    except TypeError:
        raise TypeError(
            f"expected a buffer, such as bytes or an mmap, got {type(buffer).__name__}; "
            "for a file, give Path(name).read_bytes()"
        ) from None
    with data:
        return buffer if data.c_contiguous and data.nbytes else data.tobytes()


def find_root(
    plan: TablePlan,
    source: Any,
    size_prefixed: bool = False,
    identifier: Identifier = DECLARED,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Place:
    """Check a contiguous buffer's size prefix, root offset and identifier, and locate its root."""
    options, given = settings(identifier, limits, errors)
    expected = plan.identifier if given is None else given
    size, front = (len(source), source) if type(source) is bytes else _size_and_front(source)
    start = prefix_width(front, plan.prefix_size) if size_prefixed else 0
    end = _stated_end(front[:start], start, size) if size_prefixed else size
    offset = read_u32(front, start)[0] if end - start >= SMALLEST_BUFFER else size
    if offset >= end - start or offset > LARGEST_OFFSET:
        raise DecodeError(
            f"the root offset is outside the buffer, which has {end - start} bytes; "
            "this is not a FlatBuffer, or only the start of one",
            start,
            code="bad_root",
        )
    if not start:
        # Taken for a root offset, a prefix leads to the last bytes, which can pass for a table.
        _, second, third = first_words(front)
        if 0 < (second or third) < offset and has_prefix(source):
            advice = Advice("pass {}", "size_prefixed")
            raise DecodeError(
                "this buffer seems to be size-prefixed", 0, code="bad_root", advice=advice
            )
    if expected and (found := front[start + OFFSET_SIZE : start + _IDENTIFIER_END]) != expected:
        reason = f"the identifier is {found!r}, and that of {plan.type.name} is {expected!r}"
        raise DecodeError(reason, start + OFFSET_SIZE, code="wrong_identifier")
    if not offset:
        raise DecodeError("the root offset is zero", start, code="bad_root")
    limit = end if size_prefixed else WHOLE_BUFFER
    return Place(plan, source, options, 0, limit, start + offset)


def padded_end(data: memoryview, data_end: int, alignment: int, limit: int) -> int:
    """The position after the data and the zeros that a writer padded it with."""
    if is_padding(data, data_end, limit, alignment):
        return limit
    # Something follows, which may itself start with zeros: take only what alignment explains.
    while (end := round_up(data_end, alignment)) > limit or not only_zeros(data, data_end, end):
        alignment //= 2
    return end


def _size_and_front(source: Any) -> tuple[int, bytes]:
    with memoryview(source) as whole, whole.cast("B") as data:
        return len(data), bytes(data[: WIDE_OFFSET_SIZE + _IDENTIFIER_END])


def _stated_end(prefix: bytes, prefix_size: int, size: int) -> int:
    if size < prefix_size:
        raise DecodeError(
            f"the buffer has {size} bytes, too few for a size prefix", 0, code="truncated"
        )
    stated = int.from_bytes(prefix, "little")
    if stated > size - prefix_size:
        raise DecodeError(
            f"the size prefix says {stated} bytes, and {size - prefix_size} follow",
            0,
            code="truncated",
        )
    return prefix_size + stated
