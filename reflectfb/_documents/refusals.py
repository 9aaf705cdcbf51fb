"""The edits that cannot be written without a loss or a leak. Each error says how to go on."""

from __future__ import annotations

from .._errors import Advice, EncodeError
from .._paths import spell
from .._runtime.file_formats import Address
from .._walker import Stored
from .file_positions import Position
from .survey import steps_in_buffer
from .tracing import Object, Reading, owner_of

_KEEP_REMOVED = Advice(
    "use a schema that has every field, or pass {} to allow that", "keep_removed"
)


def _refusal(problem: str, advice: Advice | None = None) -> EncodeError:
    return EncodeError(problem, code="would_lose_data", advice=advice)


def not_gone(removed: Object, reason: str) -> EncodeError:
    part = "what the schema lacks of " if isinstance(removed, Reading) else ""
    problem = f"{part}the value that was here would stay in the bytes, because {reason}"
    return _refusal(problem, _KEEP_REMOVED)._within(*steps_in_buffer(owner_of(removed)))


def brought_along(stored: Stored) -> EncodeError:
    return _refusal(
        f"a part of {stored.path} in the buffer that this came from would come along unseen, "
        "because a field that the schema lacks may lead to it",
        _KEEP_REMOVED,
    )


def replaced(table: Stored, *, is_instance: bool) -> EncodeError:
    problem = "a new table has taken the place of one with fields that the schema lacks"
    way = "make it with fb.evolve to keep them, or pass it through fb.drop_unknown to lose them"
    if not is_instance:
        way = (
            "change the value in place in an fb.Document to keep them, or call fb.drop_unknown on "
            "the table that holds it to lose them"
        )
    return _refusal(f"{problem}; {way}")._within(*table.steps)


def moved(table: Stored) -> EncodeError:
    return _refusal(
        "the value that was here is in another place now, without the fields that the schema "
        "lacks; move it to the same field of another table, in an fb.Document, to keep them, or "
        "call fb.drop_unknown on the table that now holds it to lose them"
    )._within(*table.steps)


def too_far(old: Stored) -> EncodeError:
    what = "this union member is not in the schema, and may lead"
    if old.kind == "table":
        ids = ", ".join(map(str, old.shape.unknown))
        what = f"a field of {old.plan.type.name} that is not in the schema (id {ids}) may lead"
    return _refusal(
        f"{what} to bytes that are too far away for this edit to keep; "
        "use a schema that has it, or call fb.drop_unknown on what is here"
    )


def dangling(position: Position, *, was_read: bool = False) -> EncodeError:
    what = f"this table addresses {position.numbers[1]} bytes outside the FlatBuffer"
    why = "but the saved file would not have them"
    if not was_read:
        why = "by a position that means nothing in the saved file"
    way = "give it those bytes with document.outside[table] = data, in an fb.Document"
    advice = Advice("or, to append them yourself, call encode with {}", "allow_positions")
    return _refusal(f"{what}, {why}; {way}", advice)._within(*position.steps)


def position_left_behind(position: Position) -> EncodeError:
    return _refusal(
        f"the table that was {spell(position.steps)} in its own file addresses "
        f"{position.numbers[1]} bytes outside the FlatBuffer, by fields that the schema lacks, and "
        "would be written without them; open each file as an fb.Document, and assign "
        "document.outside[table] where a table goes to another"
    )


def copy_of_assigned(position: Position) -> EncodeError:
    return _refusal(
        "this table or a copy of it was given new outside bytes, and the schema lacks the fields "
        "that would say which are its own; assign document.outside[table] for this very table, "
        "and save the document"
    )._within(*position.steps)


def inside_and_outside(position: Position) -> EncodeError:
    return _refusal(
        "this table has bytes of its own and also addresses outside ones, so readers would ignore "
        "one or the other; del document.outside[table], or assign the new bytes to that"
    )._within(*position.steps)


def unexplained_tail(*, is_removal: bool) -> EncodeError:
    return _refusal(
        "the file's tail also holds bytes that no known position leads to, so it can only move "
        "whole, and cannot gain or lose outside bytes",
        Advice("pass {} to let the removed ones stay", "keep_removed") if is_removal else None,
    )


def unreadable_positions() -> EncodeError:
    return _refusal(
        "after this edit, the tables that address the file's outside bytes cannot be found; "
        "check that the schema is this format's own"
    )


def position_does_not_fit() -> EncodeError:
    return EncodeError("a new position does not fit the field that stores it", code="out_of_range")


def overlapping_positions(at: int) -> EncodeError:
    return _refusal(
        f"two stored positions overlap at byte {at}, so correcting one would change the other; "
        "the file is damaged, so get a sound copy"
    )


def shared_position() -> EncodeError:
    return _refusal(
        "two tables are stored as one, and only one of them was given other outside bytes; "
        "use a schema that has their position fields"
    )


def class_lacks_position(cls: type, address: Address) -> EncodeError:
    ids = ", ".join(str(each) for each in address[1:4] if each is not None)
    return EncodeError(
        f"to change its outside bytes, {cls.__name__} must declare the fields with ids {ids}",
        code="not_editable",
    )


def unknown_positions(what: str, size: int, shift: int, is_document: bool) -> EncodeError:
    way = "pass" if is_document else "open the file as an fb.Document with"
    return _refusal(
        f"this edit changes the data's size by {shift} bytes, and the file has a {what} of {size} "
        "bytes in an unknown format, which may hold or be found by positions in the file",
        Advice(
            f"{way} {{}}lambda document, move: None if there are none, or else a function "
            "that adds move.shift to each",
            "on_move",
            ...,
        ),
    )


def resized_nested_buffer() -> EncodeError:
    return _refusal(
        "this edit changes the size of a nested buffer that has a header or a tail; declare "
        "the field as bytes, and edit those in a Document of their own, with on_move"
    )


def moved_under_guess() -> EncodeError:
    return _refusal(
        "this edit has to move stored bytes, and the schema is a guess that may take offsets for "
        "numbers; use the real schema, or change only values that are stored already"
    )
