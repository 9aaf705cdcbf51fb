"""Writes a guess as a `.fbs` schema, with samples and doubts as comments."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator

from .. import _layout as layout
from .._layout.tables import GUESS
from .._layout.wire import IDENTIFIER_SIZE, OFFSET_SIZE, SMALLEST_BUFFER
from .._previews import scalars_text, string_text
from .._runtime.size_prefixes import prefix_width
from .._type_tables import layout_of_table
from .buffers import Buffers
from .findings import NO_TAG, FoundField, FoundStruct, Inline, ObjectKind, Objects
from .guessing import Guess

_INTRODUCTION = f"""\
// A guess: a buffer stores neither names nor types. Rename what you like, but keep the order.
// An integer may be signed or not, an enum or a bool. What no buffer stored is missing.
// Edits move and clear no stored bytes, until you take this attribute off the root table.
attribute "{GUESS}";
"""
_TRAILING = """\
// Doubt: {:,} bytes lie after all that this schema reads. Either something was appended to the
// buffer, or it was cut short, and offsets to what is missing were taken for numbers.
"""
_IDENTIFIER = re.compile(rb"[A-Za-z0-9_ .-]{4}")
_MOST_SAMPLES = 3
_MOST_EXAMINED = 200
_MOST_ELEMENTS = 6
_MOST_TEXT_BYTES = 40


def write_draft(guess: Guess, size_prefixed: bool) -> str:
    draft = _Draft(guess.buffers)
    root = layout.as_root(layout_of_table(guess.type_table))
    draft.pending.append((guess.root, root, "The root"))
    tables = [draft.table(*table) for table in draft.pending]
    ending = f"{_identifier(guess, size_prefixed)}root_type {root.name};\n"
    opening = _INTRODUCTION + (_TRAILING.format(guess.trailing) if guess.trailing else "")
    # flatc needs structs and unions to be declared before they are used.
    return "\n".join([opening, *draft.structs, *draft.unions, *tables, ending])


def _identifier(guess: Guess, size_prefixed: bool) -> str:
    buffers = guess.buffers
    sites = [
        start
        + OFFSET_SIZE
        + (prefix_width(buffers.data, OFFSET_SIZE, start) if size_prefixed else 0)
        for start in buffers.starts
    ]
    found = {bytes(buffers.data[site : site + IDENTIFIER_SIZE]) for site in sites}
    if len(found) > 1 or not _IDENTIFIER.fullmatch(identifier := found.pop()):
        return ""
    return f'file_identifier "{identifier.decode()}";\n'


class _Draft:
    def __init__(self, buffers: Buffers) -> None:
        self.structs: list[str] = []
        self.unions: list[str] = []
        self.pending: list[tuple[Objects, layout.Table, str]] = []
        """The tables to write, each with what holds it. Writing one adds those that it holds."""
        self._met: set[layout.Table] = set()
        self._buffers = buffers

    def table(self, tables: Objects, table: layout.Table, holder: str) -> str:
        count = len(tables.positions)
        mark = f" ({GUESS})" if table is self.pending[0][1] else ""
        lines = [f"// {holder}, seen {_times(count)}.", f"table {table.name}{mark} {{"]
        for declared in table.fields:
            field = tables.fields.get(declared.id)
            if field is None:
                lines.append(f"  {declared.name}: ubyte;  // never stored, so its type is unknown")
                continue
            spelled = self._type(field, declared.element, f"{table.name}.{declared.name}")
            spelled = f"[{spelled}]" if field.vectors else spelled
            doubts = [*field.doubts, *self._nested_buffer(field)]
            if self._stores_zero(field):
                # With a default of 0, a rewrite would leave out a 0 that meant something.
                spelled += " = null"
                doubts.append("0 is stored, so the default may be another number")
            lines += [f"  // Doubt: {doubt}." for doubt in doubts]
            stored = f"in {len(field.sites)} of {count}" if count > 1 else ""
            comment = ": ".join(filter(None, (stored, self._samples(field))))
            lines.append(f"  {declared.name}: {spelled};{comment and f'  // {comment}'}")
        return "\n".join([*lines, "}\n"])

    def _type(self, field: FoundField, held: object, holder: str) -> str:
        if not isinstance(held, layout.Union):
            return self._element(field.members.get(NO_TAG), held, holder)
        lines = [f"union {held.name} {{"]
        for member in held.members:
            where = f"{holder} with tag {member.tag}"
            spelled = self._element(field.members[member.tag], member.type, where)
            lines.append(f"  {member.name}: {spelled} = {member.tag},")
        self.unions.append("\n".join([*lines, "}\n"]))
        return held.name

    def _element(self, objects: Objects | None, held: object, holder: str) -> str:
        if isinstance(held, layout.Table) and objects:
            if held not in self._met:
                self._met.add(held)
                self.pending.append((objects, held, f"In {holder}"))
            return held.name
        if isinstance(held, layout.Struct):
            lines = [f"  {field.name}: {_in_struct(field.type)};" for field in held.fields]
            doubt = "// Doubt: a struct's own fields leave no trace, so only its size was seen."
            self.structs.append("\n".join([doubt, f"struct {held.name} {{", *lines, "}\n"]))
            return held.name
        return held.keyword if isinstance(held, layout.Scalar) else "string"

    def _stores_zero(self, field: FoundField) -> bool:
        if field.vectors or not isinstance(field.inline, layout.Scalar):
            return False
        read = field.inline.packer.unpack_from
        return not all(read(self._buffers.data, site)[0] for site in field.sites.values())

    def _nested_buffer(self, field: FoundField) -> Iterator[str]:
        buffers = self._buffers
        if field.inline is layout.UINT8 and field.vectors:
            run = buffers.elements(field.vectors[0])
            inner = Buffers([buffers.data[run.start : run.stop]], buffers.limits)
            if len(run) >= SMALLEST_BUFFER and inner.root(0):
                yield "these bytes seem to be a FlatBuffer of their own (nested_flatbuffer)"

    def _samples(self, field: FoundField) -> str:
        buffers, inline, member = self._buffers, field.inline, field.members.get(NO_TAG)
        samples: Iterable[str] = ()
        if member and member.kind is ObjectKind.STRING:
            samples = (_quoted(buffers, string) for string in member.positions)
        elif inline and field.vectors:
            samples = (_vector(buffers, vector, inline) for vector in field.vectors)
        elif inline:
            samples = (_value(buffers, site, inline) for site in field.sites.values())
        distinct = list(dict.fromkeys(itertools.islice(samples, _MOST_EXAMINED)))
        return _listed(distinct, len(distinct), _MOST_SAMPLES)


def _in_struct(held: object) -> str:
    if isinstance(held, layout.Array):
        return f"[ubyte:{held.length}]"
    assert isinstance(held, layout.Scalar)
    return held.keyword


def _quoted(buffers: Buffers, string: int) -> str:
    """As JSON in ASCII, so that no character of a sample can end its comment."""
    run = buffers.elements(string)
    return string_text(buffers.data[run.start : run.stop], _MOST_TEXT_BYTES, ensure_ascii=True)


def _vector(buffers: Buffers, vector: int, element: Inline) -> str:
    sites = buffers.elements(vector, element.size)
    values = (_value(buffers, site, element) for site in sites)
    most = 1 if isinstance(element, FoundStruct) else _MOST_ELEMENTS
    return f"[{_listed(values, len(sites), most)}]"


def _value(buffers: Buffers, site: int, inline: Inline) -> str:
    if isinstance(inline, FoundStruct):
        parts = inline.words or (layout.UINT8,) * inline.size
        values = (_value(buffers, site + i * part.size, part) for i, part in enumerate(parts))
        return f"{{{_listed(values, len(parts), _MOST_ELEMENTS)}}}"
    return scalars_text(inline, buffers.data, site)


def _listed(values: Iterable[str], count: int, most: int) -> str:
    return ", ".join(itertools.islice(values, most)) + ", ..." * (count > most)


def _times(count: int) -> str:
    return {0: "only as a tag", 1: "once"}.get(count, f"{count} times")
