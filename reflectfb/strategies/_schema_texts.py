"""Draws the text of whole schemas. Each declaration uses only what flatc would know by then."""

from __future__ import annotations

import enum
import itertools
from typing import NamedTuple

from hypothesis import strategies as st

from .. import _layout as layout
from .._layout.wire import FORCED_ALIGNMENTS
from . import _scalars_and_text as basic
from ._choices import Choices

_INTEGERS = tuple(scalar for scalar in layout.SCALARS if scalar.is_integer)
_NAMESPACES = ("", "app", "app.parts", "other")
_AWKWARD_SPELLING = (
    "self",
    "lambda",
    "mro",
    "tag",
    "value",
    "None",
    "table",
    "camelCase",
    "_hidden",
)
_AWKWARD_STRING = r'"\u00e9 \"quoted\"\n"'


class Feature(enum.Enum):
    """Features that other tools get wrong. A comparison with such a tool leaves them out."""

    WIDE_TAGS = enum.auto()
    FAR_OFFSETS = enum.auto()
    STRUCT_KEYS = enum.auto()
    FLEXBUFFERS = enum.auto()
    AWKWARD_SPELLING = enum.auto()
    NOT_IN_GO = enum.auto()
    """Fixed arrays, vectors of unions, and strings and structs in unions."""


class _Known(NamedTuple):
    """A type that a field can name."""

    name: str
    scalar: layout.Scalar | None = None
    alignment: int = 1
    defaults: tuple[str, ...] = ()
    """An enum's possible defaults."""
    holds_zero: bool = True


class _Field(NamedTuple):
    type: str
    default: str = ""
    attributes: tuple[str, ...] = ()
    can_be_key: bool = False
    ids: int = 1


@st.composite
def schema_texts(draw: st.DrawFn, without: frozenset[Feature] = frozenset()) -> str:
    return _Author(Choices(draw), without).schema()


class _Author:
    def __init__(self, choices: Choices, without: frozenset[Feature]) -> None:
        self._choices = choices
        self._without = without
        self._numbers = itertools.count(1)
        self._lines = ['attribute "note";']
        self._namespace = ""
        self._enums: list[_Known] = []
        self._structs: list[_Known] = []
        self._unions: dict[str, list[str]] = {}
        """The unions declared so far, with the types of their members."""
        self._tables: list[str] = []

    def schema(self) -> str:
        choices = self._choices
        self._tables = [self._type_name("Root")]
        self._tables += choices.several(lambda: self._type_name("Table"), 0, 3)
        for declare, most in ((self._enum, 2), (self._struct, 3), (self._union, 2)):
            choices.several(declare, 0, most)
        for name in reversed(self._tables):
            choices.unit(self._table, name)
        if choices.chance(1, 6):
            call = f"Call({choices.pick(self._tables)}): {choices.pick(self._tables)}"
            self._lines.append(f'rpc_service Service {{ {call} (streaming: "server"); }}')
        self._lines.append(f"root_type {self._tables[0]};")
        if choices.chance(1, 3):
            self._lines.append('file_identifier "FUZZ";')
        if choices.chance(1, 6):
            self._lines.append('file_extension "dat";')
        return "\n".join(self._lines) + "\n"

    def _enum(self) -> None:
        choices, name = self._choices, self._type_name("Enum")
        base, flags = choices.pick(_INTEGERS), choices.chance(1, 4)
        numbers = st.integers(0, base.maximum.bit_length() - 1) if flags else basic.scalars(base)
        values = choices.draw(st.lists(numbers, min_size=1, max_size=4, unique=True))
        if not choices.chance(1, 2):
            values = list(range(len(values)))
        names = self._member_names("M", len(values))
        members = [
            f"{member}," if value == before + 1 else f"{member} = {value},"
            for member, value, before in zip(names, values, [-1, *values], strict=False)
        ]
        self._declare("enum", name, f": {base.keyword}", ["bit_flags"] * flags, members)
        defaults = (*names, f'"{" ".join(names)}"') if flags else tuple(names)
        self._enums.append(_Known(name, base, base.size, defaults, flags or 0 in values))

    def _struct(self) -> None:
        choices, name = self._choices, self._type_name("Struct")
        held: list[_Known] = []

        def field() -> _Field:
            known = self._inline_type()
            held.append(known if known.holds_zero else _by_keyword(layout.INT32))
            name, scalar = held[-1].name, held[-1].scalar
            if self._uses(Feature.NOT_IN_GO, 5):
                array = f"[{name}:{1 + choices.below(3)}]"
                return _Field(array, can_be_key=Feature.STRUCT_KEYS not in self._without)
            can_be_key = bool(scalar) or Feature.STRUCT_KEYS not in self._without
            return _Field(name, "", self._hash(held[-1]), can_be_key)

        lines = self._field_lines(choices.several(field, 1, 4), has_ids=False)
        alignment, attributes = max(known.alignment for known in held), []
        if choices.chance(1, 4):
            alignment = choices.pick([a for a in FORCED_ALIGNMENTS if a >= alignment])
            attributes.append(f"force_align: {alignment}")
        self._declare("struct", name, "", attributes, lines)
        self._structs.append(_Known(name, None, alignment))

    def _union(self) -> None:
        choices, name = self._choices, self._type_name("Union")
        kinds = [*self._tables, *(struct.name for struct in self._structs), "string"]
        if Feature.NOT_IN_GO in self._without:
            kinds = self._tables
        held = choices.several(lambda: choices.pick(kinds), 1, 4)
        is_wide = self._uses(Feature.WIDE_TAGS, 5)
        members, tag = [], 0
        for index, alias in enumerate(self._member_names("alias", len(held))):
            member = held[index]
            if member == "string" or member in held[:index] or choices.chance(1, 3):
                member = f"{alias}: {member}"
            step = choices.pick((1, 1, 1, 2, 5000 if is_wide else 60))
            tag += step
            members.append(f"{member}," if step == 1 else f"{member} = {tag},")
        wide = f": {choices.pick(_INTEGERS[2:]).keyword}" if is_wide else ""
        self._declare("union", name, wide, [], members)
        self._unions[name] = held

    def _table(self, name: str) -> None:
        choices = self._choices
        later = self._tables[self._tables.index(name) + 1 :]
        fields = choices.several(lambda: self._table_field(later), 0, 5)
        if name == self._tables[0]:
            fields += choices.several(lambda: self._table_field(later), 1, 6)
        lines = self._field_lines(fields, has_ids=choices.chance(1, 4))
        self._declare("table", name, "", ["original_order"] * choices.chance(1, 8), lines)

    def _table_field(self, finite: list[str]) -> _Field:
        """A required field leads only to `finite` tables, so that every table has a value."""
        choices = self._choices
        kind = choices.pick(("inline", "string", "vector", "table", "union", "inline", "vector"))
        may_require = True
        if kind == "string":
            attributes = ("shared",) * choices.chance(1, 4) + self._far("offset64")
            default = choices.pick(('""', '"text"')) if choices.chance(1, 5) else ""
            if default and self._uses(Feature.AWKWARD_SPELLING, 3):
                default = _AWKWARD_STRING
            field = _Field("string", default, attributes, can_be_key=not (default or attributes))
        elif kind == "vector":
            field = self._vector()
        elif kind == "table":
            target = choices.pick(self._tables[::-1])
            nested = _Field("[ubyte]", "", (f'nested_flatbuffer: "{target}"',))
            field, may_require = (
                nested if choices.chance(1, 4) else _Field(target),
                target in finite,
            )
        elif kind == "union" and self._unions:
            union, is_vector = choices.pick(list(self._unions)), self._uses(Feature.NOT_IN_GO, 3)
            field = _Field(f"[{union}]" if is_vector else union, ids=2)
            may_require = is_vector or any(
                held in finite or held not in self._tables for held in self._unions[union]
            )
        else:
            known = self._inline_type()
            field, may_require = self._inline_field(known), not known.scalar
        if choices.chance(1, 10):
            return field._replace(attributes=(*field.attributes, "deprecated"), can_be_key=False)
        if may_require and not field.default and choices.chance(1, 5):
            return field._replace(attributes=(*field.attributes, "required"))
        return field

    def _inline_field(self, known: _Known) -> _Field:
        choices = self._choices
        if known.scalar is None:
            return _Field(known.name, can_be_key=Feature.STRUCT_KEYS not in self._without)
        if choices.chance(1, 5):
            return _Field(known.name, "null")
        default = ""
        if choices.chance(1, 2) or not known.holds_zero:
            default = (
                choices.pick(known.defaults) if known.defaults else self._literal(known.scalar)
            )
        return _Field(known.name, default, self._hash(known), can_be_key=True)

    def _vector(self) -> _Field:
        choices = self._choices
        kind = choices.pick(("inline", "bytes", "string", "table", "table", "inline"))
        default = "[]" if choices.chance(1, 6) else ""
        if kind in ("string", "table"):
            return _Field(f"[{choices.pick(self._tables) if kind == 'table' else kind}]", default)
        if kind == "bytes" and self._uses(Feature.FLEXBUFFERS, 3):
            return _Field("[ubyte]", "", ("flexbuffer",))
        known = _by_keyword(layout.UINT8) if kind == "bytes" else self._inline_type()
        attributes = self._hash(known)
        if not known.defaults:
            attributes += self._far(choices.pick(("offset64", "vector64")))
        if choices.chance(1, 5):
            attributes += (f"force_align: {choices.pick(FORCED_ALIGNMENTS)}",)
        return _Field(f"[{known.name}]", default, attributes)

    def _inline_type(self) -> _Known:
        choices = self._choices
        declared = choices.pick(([], self._enums, self._structs))
        if declared:
            return choices.pick(declared)
        scalar = choices.pick(layout.SCALARS)
        return (
            _Known(scalar.name, scalar, scalar.size)
            if choices.chance(1, 4)
            else _by_keyword(scalar)
        )

    def _literal(self, scalar: layout.Scalar) -> str:
        return repr(self._choices.draw(basic.scalars(scalar))).lower()

    def _hash(self, known: _Known) -> tuple[str, ...]:
        scalar = known.scalar
        if not scalar or known.defaults or not scalar.is_integer or scalar.size == 1:
            return ()
        function = self._choices.pick((None, None, None, None, "fnv1", "fnv1a"))
        return (f'hash: "{function}_{scalar.bits}"',) if function else ()

    def _far(self, attribute: str) -> tuple[str, ...]:
        return (attribute,) * self._uses(Feature.FAR_OFFSETS, 6)

    def _uses(self, feature: Feature, one_in: int) -> bool:
        return feature not in self._without and self._choices.chance(1, one_in)

    def _field_lines(self, fields: list[_Field], *, has_ids: bool) -> list[str]:
        choices = self._choices
        keys = [index for index, field in enumerate(fields) if field.can_be_key]
        key = choices.pick(keys) if keys and choices.chance(1, 2) else None
        names, lines, next_id = self._member_names("field", len(fields)), [], 0
        for index, field in enumerate(fields):
            next_id += field.ids
            attributes = [*field.attributes, *["key"] * (index == key)]
            attributes += [f"id: {next_id - 1}"] * has_ids + ['note: "n"'] * choices.chance(1, 12)
            default = f" = {field.default}" if field.default else ""
            lines.append(f"{names[index]}: {field.type}{default}{_bracketed(attributes)};")
        return choices.draw(st.permutations(lines)) if has_ids else lines

    def _member_names(self, stem: str, count: int) -> list[str]:
        names = [f"{stem}{index}" for index in range(count)]
        if names and self._uses(Feature.AWKWARD_SPELLING, 4):
            names[self._choices.below(count)] = self._choices.pick(_AWKWARD_SPELLING)
        return names

    def _type_name(self, stem: str) -> str:
        namespace = self._choices.pick(_NAMESPACES) if self._choices.chance(1, 3) else ""
        return f"{namespace}.{stem}{next(self._numbers)}".lstrip(".")

    def _declare(
        self, keyword: str, full_name: str, base: str, attributes: list[str], body: list[str]
    ) -> None:
        namespace, _, name = full_name.rpartition(".")
        if namespace != self._namespace:
            self._namespace = namespace
            self._lines.append(f"namespace {namespace}".rstrip() + ";")
        if self._choices.chance(1, 6):
            self._lines.append(f'/// The "{name}" type.')
        head = f"{keyword} {name}{base}{_bracketed(attributes)} {{"
        self._lines += [head, *(f"  {line}" for line in body), "}"]


def _by_keyword(scalar: layout.Scalar) -> _Known:
    return _Known(scalar.keyword, scalar, scalar.size)


def _bracketed(attributes: list[str]) -> str:
    return f" ({', '.join(attributes)})" if attributes else ""
