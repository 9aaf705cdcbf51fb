"""The errors that the engines' loops raise. The C engine calls these functions by name."""

from __future__ import annotations

from .._errors import DecodeError, EncodeError
from .._layout import Table
from .._layout.base import SIBLINGS
from .._layout.wire import LARGEST_TABLE, OFFSET_SIZE, SMALLEST_BUFFER, WIDE_OFFSET_SIZE

_PAST_2_GIB = "this takes the buffer past the 2 GiB that 32-bit offsets reach"


def outside(what: str, position: int) -> DecodeError:
    return DecodeError(f"the {what} runs past the end of the buffer", position)


def misaligned(what: str, position: int, alignment: int) -> DecodeError:
    reason = f"the {what} is not aligned to {alignment} bytes"
    # Writers align from the start of the prefix, so cutting it off moves all that follows.
    cuts = [cut for cut in (OFFSET_SIZE, WIDE_OFFSET_SIZE) if cut < alignment]
    if any((position + cut) % alignment == 0 for cut in cuts):
        reason += "; if a size prefix was cut off, keep the prefix and pass size_prefixed=True"
    return DecodeError(reason, position)


def bad_offset(position: int, offset: int) -> DecodeError:
    problem = f"an offset of {offset} points outside the buffer" if offset else "an offset is zero"
    return DecodeError(problem, position)


def vtable_outside(table: int) -> DecodeError:
    return DecodeError("the table's vtable lies outside the buffer", table)


def odd_vtable(vtable: int) -> DecodeError:
    return DecodeError("the vtable's size is odd", vtable)


def too_long(what: str, position: int, count: int) -> DecodeError:
    return DecodeError(f"the {what}'s length, {count}, runs past the end of the buffer", position)


def unterminated(position: int) -> DecodeError:
    return DecodeError("the string does not end in a NUL byte", position)


def not_utf8(start: int, error: UnicodeDecodeError) -> DecodeError:
    return DecodeError(
        f"the string is not UTF-8 ({error.reason}); errors='surrogateescape' keeps its bytes",
        start + error.start,
    )


def required(table: int) -> DecodeError:
    return DecodeError("this required field is missing", table)


def member_missing(tag_position: int) -> DecodeError:
    return DecodeError("the union's tag names a struct, but no value is stored", tag_position)


def unpaired_union_vector(position: int) -> DecodeError:
    return DecodeError("a vector of unions must have as many tags as values", position)


def nested_too_short(position: int, size: int) -> DecodeError:
    reason = f"the nested buffer has {size} bytes, and the smallest has {SMALLEST_BUFFER}"
    return DecodeError(reason, position)


def too_deep(table: int, max_depth: int) -> DecodeError:
    return DecodeError(f"tables nest deeper than Limits(max_depth={max_depth})", table)


def stack_exhausted(table: int) -> DecodeError:
    return DecodeError("tables nest too deep for this thread's stack", table)


def too_much_work(position: int, max_expansion: int) -> DecodeError:
    return DecodeError(
        f"shared offsets expand the buffer past Limits(max_expansion={max_expansion})", position
    )


def buffer_closed(position: int) -> DecodeError:
    return DecodeError("the buffer under this view was closed", position)


def value_too_deep(max_depth: int) -> EncodeError:
    return EncodeError(
        f"tables nest deeper than Limits(max_depth={max_depth}), or they form a cycle"
    )


def value_exhausts_stack() -> EncodeError:
    return EncodeError("tables nest too deep for this thread's stack, or they form a cycle")


def buffer_too_large() -> EncodeError:
    return EncodeError(_PAST_2_GIB)


def add_advice(error: EncodeError, root: Table) -> EncodeError:
    """Complete a message whose remedy depends on where the root's class came from."""
    if error.reason != _PAST_2_GIB:
        return error
    if root.identifier == "TFL3":
        advice = (
            "write the weights after the model, and set Buffer.offset and Buffer.size, not data"
        )
    elif root in SIBLINGS:
        advice = (
            "if the schema is yours, give large vectors the attribute (vector64); "
            "otherwise write them after the buffer, and store their positions"
        )
    else:
        advice = "declare large vectors with vector64=True"
    error.reason += f"; {advice}"
    return error


def table_too_large(size: int) -> EncodeError:
    return EncodeError(
        f"the table's own fields take {size} bytes, and {LARGEST_TABLE} is the most; "
        "move a large struct into a vector"
    )


def not_encodable(error: UnicodeEncodeError) -> EncodeError:
    return EncodeError(
        f"character {error.start} cannot be written as UTF-8 ({error.reason}); "
        "pass the errors= that it was decoded with"
    )


def member_without_value() -> EncodeError:
    return EncodeError("this union member needs a value")
