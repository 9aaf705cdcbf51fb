"""The parts of the format that flatc supports in only some languages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ... import _layout as layout
from ..back_ends.common import has_offset_default, is_unordered_key
from ..contents import Contents
from .obstacles import Obstacle, Trouble

_LANGUAGES = ("C++", "C#", "Go", "Java", "Kotlin", "Python", "Rust", "Swift", "TypeScript")


def _all_but(*languages: str) -> tuple[str, ...]:
    return tuple(language for language in _LANGUAGES if language not in languages)


_OFFSET_DEFAULT = Trouble(
    "refuses a default on a string or a vector", _all_but("C++", "Rust", "Swift"), "add --portable"
)
_UNORDERED_KEY = Trouble(
    "writes broken code to look up a bool, a struct or a UUID",
    ("C++", "Go", "Java"),
    "add --portable",
)
_UNION_VECTOR = Trouble(
    "refuses a vector of unions", ("Go", "Python", "Rust"), "use a vector of tables that hold one"
)
_UNION_OF_OTHERS = Trouble(
    "refuses a string or a struct in a union", ("Go", "Python", "Rust"), "wrap it in a table"
)
_UNION_TAG_TYPE = Trouble(
    "refuses a union's own tag type", _all_but("C++", "TypeScript"), "use the usual one-byte tag"
)
_ARRAY = Trouble(
    "refuses a fixed array", ("Go", "Kotlin"), "use a field for each element, or a vector"
)
_ENUM_ALIAS = Trouble(
    "writes broken code where members have one value", ("C++", "Go"), "keep one of their names"
)
_RAW_LITERAL = Trouble(
    "writes broken code with this identifier or extension",
    ("C++", "Go", "Java"),
    "leave out quotes, backslashes and control characters",
)
_HUGE_MEMBER = Trouble("writes broken code for a member from 2**63 up", ("Java",), "renumber it")
_NESTED_IN_NAMESPACE = Trouble(
    "writes broken code for the full name of a nested table", ("Python",), "add --portable"
)
_WIDE_OFFSET = Trouble("refuses a 64-bit offset", _all_but("C++"), "remove offset64 and vector64")

HAVE_SUBSTITUTES: Final = (_OFFSET_DEFAULT, _UNORDERED_KEY, _NESTED_IN_NAMESPACE)
"""These change no stored byte, so a portable export states them in attributes instead."""


def feature_obstacles(contents: Contents) -> Iterator[Obstacle]:
    # flatc copies these into string literals as they are.
    literals = f"{contents.identifier or ''}{contents.extension or ''}"
    if contents.root and not (literals.isprintable() and set(literals).isdisjoint('"\\')):
        yield Obstacle(contents.root, None, _RAW_LITERAL)
    for definition in contents.definitions:
        for item, feature in _features(definition):
            yield Obstacle(definition, item, feature)


def _features(definition: layout.Definition) -> Iterator[tuple[str | None, Trouble]]:
    match definition:
        case layout.Table():
            for field in definition.fields:
                if has_offset_default(field):
                    yield field.name, _OFFSET_DEFAULT
                if is_unordered_key(field):
                    yield field.name, _UNORDERED_KEY
                if field.union and isinstance(layout.wire_type(field.type), layout.Vector):
                    yield field.name, _UNION_VECTOR
                if isinstance(field.element, layout.Nested) and field.element.table.namespace:
                    yield field.name, _NESTED_IN_NAMESPACE
                if field.far:
                    yield field.name, _WIDE_OFFSET
        case layout.Struct():
            for struct_field in definition.fields:
                if isinstance(layout.wire_type(struct_field.type), layout.Array):
                    yield struct_field.name, _ARRAY
        case layout.Enum():
            for member in definition.members:
                # Every export leaves out a second name for the smallest value.
                first = definition.by_value[member.value]
                if first is not member and first is not definition.members[0]:
                    yield member.name, _ENUM_ALIAS
                if member.value > layout.INT64.maximum:
                    yield member.name, _HUGE_MEMBER
        case layout.Union():
            if definition.tag_type is not layout.UINT8:
                yield None, _UNION_TAG_TYPE
            for union_member in definition.members:
                if not isinstance(layout.wire_type(union_member.type), layout.Table):
                    yield union_member.name, _UNION_OF_OTHERS
