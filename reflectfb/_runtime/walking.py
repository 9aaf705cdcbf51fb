"""Reads the fields of a decoded table or struct, in whichever form it was decoded.

With classes, a record is an instance or a view, and a union is an object with a tag and a value.
Without classes, a record is a dict of its stored fields, and a union's tag is an entry of its own.
Code that goes through this module need not know which form it has.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _layout as layout


class Choice(NamedTuple):
    """What one union holds."""

    tag: int
    member: layout.UnionMember | None
    """None if the tag is 0, or is not in the schema."""
    value: Any

    @property
    def name(self) -> str | int:
        """The member's name in the schema, or its tag if the schema lacks it."""
        return self.member.name if self.member else self.tag or layout.NO_MEMBER


def field_value(record: Any, field: layout.Field | layout.StructField) -> Any:
    return record.get(field.attr) if isinstance(record, dict) else getattr(record, field.attr)


def stored_tag(record: Any, field: layout.Field) -> Any:
    """The tag, or the list of tags, that a dict has beside a union field. None for an object."""
    return record.get(field.tag_name) if isinstance(record, dict) else None


def choice(union: layout.Union, held: Any, tag: str | int | None = None) -> Choice:
    """`tag` is what `stored_tag` gave. If it is None, `held` is a union's instance or None."""
    if tag is not None:
        number = tag if isinstance(tag, int) else union.numbers[tag]
    elif held is None:
        number = 0
    elif isinstance(held.value, layout.UnknownMember):
        number, held = held.value.tag, held.value
    else:
        number, held = union.by_attr[held.tag].tag, held.value
    return Choice(number, union.by_tag.get(number), held)


def choices(record: Any, field: layout.Field) -> Choice | list[Choice] | None:
    """What a union field holds: a list if it is a vector, and None if it is not stored."""
    union: Any = field.union
    held, tags = field_value(record, field), stored_tag(record, field)
    if held is None and tags is None:
        return None
    if not isinstance(field.type, layout.Vector):
        return choice(union, held, tags)
    return [choice(union, *pair) for pair in zip(held, tags or [None] * len(held), strict=True)]
