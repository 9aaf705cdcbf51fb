"""The errors that the engines' loops raise. The C engine calls these functions by name."""

from __future__ import annotations

import reprlib

from .._errors import Advice, DecodeError, EncodeError
from .._layout import Table
from .._layout.base import SIBLINGS
from .._layout.wire import LARGEST_TABLE, OFFSET_SIZE, SMALLEST_BUFFER, WIDE_OFFSET_SIZE

KEEP_BYTES = Advice("{} keeps its bytes", "errors", "surrogateescape")


def depth_limit(max_depth: int) -> Advice:
    return Advice("the limit is {}", "max_depth", max_depth)


def expansion_limit(max_expansion: int) -> Advice:
    return Advice("the limit is {}", "max_expansion", max_expansion)


def outside(what: str, position: int) -> DecodeError:
    return DecodeError(
        f"the {what} runs past the end of the buffer", position, code="out_of_bounds"
    )


def misaligned(what: str, position: int, alignment: int) -> DecodeError:
    error = DecodeError(
        f"the {what} is not aligned to {alignment} bytes", position, code="misaligned"
    )
    # Alignment counts from the start of a size prefix, so cutting the prefix off breaks it.
    cuts = [cut for cut in (OFFSET_SIZE, WIDE_OFFSET_SIZE) if cut < alignment]
    if any((position + cut) % alignment == 0 for cut in cuts):
        sentence = "if a size prefix was cut off, keep the prefix and pass {}"
        error._advised(Advice(sentence, "size_prefixed"))
    return error


def bad_offset(position: int, offset: int) -> DecodeError:
    if not offset:
        return DecodeError("an offset is zero", position, code="malformed")
    problem = f"an offset of {offset} points outside the buffer"
    return DecodeError(problem, position, code="out_of_bounds")


def vtable_outside(table: int) -> DecodeError:
    return DecodeError("the table's vtable lies outside the buffer", table, code="out_of_bounds")


def bad_vtable_size(vtable: int, size: int) -> DecodeError:
    fault = "odd" if size % 2 else f"{size}, too small for its own header"
    return DecodeError(f"the vtable's size is {fault}", vtable, code="malformed")


def too_long(what: str, position: int, count: int) -> DecodeError:
    return DecodeError(
        f"the {what}'s length, {count}, runs past the end of the buffer",
        position,
        code="out_of_bounds",
    )


def unterminated(position: int) -> DecodeError:
    return DecodeError("the string does not end in a NUL byte", position, code="malformed")


def not_utf8(start: int, error: UnicodeDecodeError) -> DecodeError:
    problem = f"the string is not UTF-8 ({error.reason})"
    return DecodeError(problem, start + error.start, code="not_utf8", advice=KEEP_BYTES)


def required(table: int) -> DecodeError:
    return DecodeError("this required field is missing", table, code="missing")


def unpaired_union_vector(position: int) -> DecodeError:
    return DecodeError(
        "a vector of unions must have as many tags as values", position, code="malformed"
    )


def nested_too_short(position: int, size: int) -> DecodeError:
    reason = f"the nested buffer has {size} bytes, and the smallest has {SMALLEST_BUFFER}"
    return DecodeError(reason, position, code="malformed")


def too_deep(table: int, max_depth: int) -> DecodeError:
    return DecodeError(
        "tables nest too deep", table, advice=depth_limit(max_depth), code="too_deep"
    )


def stack_exhausted(table: int) -> DecodeError:
    return DecodeError("tables nest too deep for this thread's stack", table, code="too_deep")


def too_much_work(position: int, max_expansion: int) -> DecodeError:
    problem = "shared offsets expand the buffer too far"
    return DecodeError(
        problem, position, code="too_expanded", advice=expansion_limit(max_expansion)
    )


def repeated(noun: str, value: object, index: int, position: int | None = None) -> DecodeError:
    reason = f"the {noun} {reprlib.repr(value)} is repeated"
    return DecodeError(reason, position, code="duplicate")._within(index)


def buffer_closed(position: int) -> DecodeError:
    return DecodeError("the buffer under this view was closed", position, code="source_changed")


def value_too_expanded(max_expansion: int) -> EncodeError:
    problem = "it has the same objects in so many places that decoding would refuse to expand them"
    return EncodeError(problem, code="too_expanded", advice=expansion_limit(max_expansion))


def value_too_deep(max_depth: int) -> EncodeError:
    problem = "tables nest too deep, or they form a cycle"
    return EncodeError(problem, code="too_deep", advice=depth_limit(max_depth))


def value_exhausts_stack() -> EncodeError:
    return EncodeError(
        "tables nest too deep for this thread's stack, or they form a cycle", code="too_deep"
    )


def buffer_too_large() -> EncodeError:
    return EncodeError(
        "this takes the buffer past the 2 GiB that 32-bit offsets reach", code="out_of_reach"
    )


def add_advice(error: EncodeError, root: Table) -> EncodeError:
    """Say how to store more than 2 GiB, which depends on whether the user owns the schema."""
    if error.code != "out_of_reach":
        return error
    if root.identifier == "TFL3":
        advice = "save the model with an fb.Document, and set document.outside[buffer], not data"
    elif root in SIBLINGS:
        advice = (
            "if the schema is yours, give large vectors the attribute (vector64); "
            "otherwise write them after the buffer, and store their positions"
        )
    else:
        advice = "declare large vectors with vector64=True"
    return error._advised(advice)


def table_too_large(size: int) -> EncodeError:
    return EncodeError(
        f"the table's own fields take {size} bytes, and {LARGEST_TABLE} is the most; "
        "move a large struct into a vector",
        code="too_large",
    )


def not_encodable(error: UnicodeEncodeError) -> EncodeError:
    return EncodeError(
        f"character {error.start} cannot be written as UTF-8 ({error.reason})",
        advice=Advice("if it was decoded with {}, pass that here too", "errors", "surrogateescape"),
        code="not_utf8",
    )


def member_without_value() -> EncodeError:
    return EncodeError("this union member needs a value", code="missing")
