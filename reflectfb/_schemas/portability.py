"""The parts of the format that flatc 25.12.19 compiles for only some languages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from .. import _layout as layout
from .._errors import SchemaError
from .contents import Contents

_LANGUAGES = ("C++", "C#", "Go", "Java", "Kotlin", "Python", "Rust", "Swift", "TypeScript")


class Feature(NamedTuple):
    trouble: str
    """What flatc does with a schema that has it."""
    languages: tuple[str, ...]
    advice: str


def _all_but(*languages: str) -> tuple[str, ...]:
    return tuple(language for language in _LANGUAGES if language not in languages)


_OFFSET_DEFAULT = Feature(
    "refuses a default on a string or a vector", _all_but("C++", "Rust", "Swift"), "add --portable"
)
_STRUCT_KEY = Feature(
    "writes broken code to look up a struct or a UUID", ("C++", "Go", "Java"), "add --portable"
)
_UNION_VECTOR = Feature(
    "refuses a vector of unions", ("Go", "Python", "Rust"), "use a vector of tables that hold one"
)
_UNION_OF_OTHERS = Feature(
    "refuses a string or a struct in a union", ("Go", "Python", "Rust"), "wrap it in a table"
)
_UNION_TAG_TYPE = Feature(
    "refuses a union's own tag type", _all_but("C++", "TypeScript"), "use the usual one-byte tag"
)
_ARRAY = Feature(
    "refuses a fixed array", ("Go", "Kotlin"), "use a field for each element, or a vector"
)
_WIDE_OFFSET = Feature("refuses a 64-bit offset", _all_but("C++"), "remove offset64 and vector64")

HAVE_SUBSTITUTES: Final = (_OFFSET_DEFAULT, _STRUCT_KEY)
"""These change no stored byte, so a portable export states them in attributes instead."""


class Obstacle(NamedTuple):
    """One use of a feature that some languages lack."""

    owner: layout.Definition
    item: str | None
    feature: Feature

    def error(self) -> SchemaError:
        trouble, (*others, last), advice = self.feature
        reason = f"flatc {trouble} for {', '.join(others)} and {last}; {advice}"
        return self.owner.error(reason, self.item)


def obstacles(contents: Contents) -> Iterator[Obstacle]:
    for definition in contents.definitions:
        for item, feature in _features(definition):
            yield Obstacle(definition, item, feature)


def portability_warnings(contents: Contents) -> Iterator[str]:
    """One sentence for each feature that the schema uses and some languages lack."""
    uses: dict[Feature, list[Obstacle]] = {}
    for obstacle in obstacles(contents):
        uses.setdefault(obstacle.feature, []).append(obstacle)
    for first, *others in uses.values():
        yield f"{first.error()}" + (f" (and {len(others)} more like it)" if others else "")


def has_offset_default(field: layout.Field) -> bool:
    """Whether it is a string or a vector with a default."""
    return field.presence is layout.Presence.DEFAULT and not layout.scalar_of(field.type)


def is_struct_key(field: layout.Field) -> bool:
    return field.key and isinstance(layout.wire_type(field.type), layout.Struct)


def _features(definition: layout.Definition) -> Iterator[tuple[str | None, Feature]]:
    match definition:
        case layout.Table():
            for field in definition.fields:
                if has_offset_default(field):
                    yield field.name, _OFFSET_DEFAULT
                if is_struct_key(field):
                    yield field.name, _STRUCT_KEY
                if field.union and isinstance(layout.wire_type(field.type), layout.Vector):
                    yield field.name, _UNION_VECTOR
                if field.far:
                    yield field.name, _WIDE_OFFSET
        case layout.Struct():
            for struct_field in definition.fields:
                if isinstance(layout.wire_type(struct_field.type), layout.Array):
                    yield struct_field.name, _ARRAY
        case layout.Union():
            if definition.tag_type is not layout.UINT8:
                yield None, _UNION_TAG_TYPE
            for member in definition.members:
                if not isinstance(layout.wire_type(member.type), layout.Table):
                    yield member.name, _UNION_OF_OTHERS
