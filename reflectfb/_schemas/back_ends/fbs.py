"""Writes layouts as the text of a schema."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator

from ... import _layout as layout
from ..._layout import Presence
from ..._layout.base import NO_VALUE
from ..._layout.names import candidates
from ..._layout.wire import VECTOR_ALIGNMENTS
from ..._lexing import is_name, quote
from ..attributes import BUILT_IN, DISTANT_NESTED_ROOT, STATED_DEFAULT, STATED_KEY
from ..contents import BUILT_IN_TYPES, Contents, ServiceLayout
from ..default_text import spell_default
from ..fillers import with_fillers
from ..forms import metadata_with_meaning
from ..recording import RECORDING_ATTRIBUTES, recorded_attributes
from .common import (
    Attributes,
    check_ascii,
    definition_attributes,
    doc_lines,
    field_attributes,
    has_offset_default,
    in_definition_order,
    is_unordered_key,
    used_by,
)

_Item = tuple[str, Attributes, layout.Metadata]
"""A line of a declaration's body: its text, its attributes, and its documentation."""


def write_fbs(
    contents: Contents, *, portable: bool = False, python_types: bool = True, comments: bool = True
) -> str:
    check_ascii(contents)
    return _Writer(contents, portable, python_types, comments).text()


class _Writer:
    def __init__(
        self, contents: Contents, portable: bool, python_types: bool, comments: bool
    ) -> None:
        self._has_comments = comments
        self._contents = contents
        self._portable = portable
        self._left_out = () if python_types else RECORDING_ATTRIBUTES
        self._namespace = ""
        self._name_counts = collections.Counter(d.name for d in contents.definitions)
        self._defined: dict[str, layout.Definition] = {}
        self._attribute_names: set[str] = set()

    def text(self) -> str:
        paragraphs = list(self._paragraphs())
        own_attributes = sorted(self._attribute_names - BUILT_IN)
        header = "\n".join(f"attribute {quote(name)};" for name in own_attributes)
        return ("\n\n".join(filter(None, [header, *paragraphs])) or "namespace;") + "\n"

    def _paragraphs(self) -> Iterator[str]:
        contents = self._contents
        for definition in self._arranged():
            yield from self._enter(definition.namespace)
            self._defined[definition.full_name] = definition
            yield self._definition(definition)
        for service in contents.services:
            yield from self._enter(service.namespace)
            yield self._service(service)
        settings = {
            "root_type": contents.root and contents.root.full_name,
            "file_identifier": contents.identifier and quote(contents.identifier),
            "file_extension": contents.extension and quote(contents.extension),
        }
        yield "\n".join(f"{keyword} {value};" for keyword, value in settings.items() if value)

    def _arranged(self) -> list[layout.Definition]:
        """The types, in an order in which flatc resolves every name as it is meant."""
        definitions = self._contents.definitions
        records = {d.name for d in definitions if isinstance(d, layout.Table | layout.Struct)}
        # A global type cannot be named once a type in a namespace hides it, so its users go first.
        at_risk = [d for d in definitions if not d.namespace and self._name_counts[d.name] > 1]
        risky = set(at_risk)
        their_users = [d for d in definitions if not risky.isdisjoint(used_by(d))]
        # flatc refuses a field that is called like a table it has already met, so these go early.
        namesakes = [
            d for d in definitions if any(f.name in records for f in getattr(d, "fields", ()))
        ]
        return in_definition_order([*at_risk, *their_users, *namesakes, *definitions])

    def _enter(self, namespace: str) -> Iterator[str]:
        if namespace != self._namespace:
            self._namespace = namespace
            yield f"namespace {namespace};" if namespace else "namespace;"

    def _definition(self, definition: layout.Definition) -> str:
        name, end = definition.name, ";"
        match definition:
            case layout.Table():
                head = f"table {name}"
                items = [self._table_field(field) for field in with_fillers(definition)]
            case layout.Struct():
                head = f"struct {name}"
                items = [self._field(field) for field in definition.fields]
            case layout.Enum():
                head, end = f"enum {name} : {definition.base.keyword}", ","
                items = list(_enum_members(definition))
            case layout.Union():
                is_wide = definition.tag_type is not layout.UINT8
                head = (
                    f"union {name} : {definition.tag_type.keyword}" if is_wide else f"union {name}"
                )
                items, end = list(self._union_members(definition)), ","
        return self._declaration(
            (head, definition_attributes(definition), definition.metadata), items, end
        )

    def _service(self, service: ServiceLayout) -> str:
        methods = [
            _item(f"{m.name}({self._type(m.request)}): {self._type(m.response)}", m.metadata)
            for m in service.methods
        ]
        return self._declaration(
            _item(f"rpc_service {service.name}", service.metadata), methods, ";"
        )

    def _field(self, field: layout.AnyField) -> _Item:
        attributes = field_attributes(field)
        if self._portable and is_unordered_key(field):
            attributes[STATED_KEY] = attributes.pop("key")
        text = f"{field.name}: {self._type(field.type)}"
        return text, attributes, self._metadata(field)

    def _table_field(self, field: layout.Field) -> _Item:
        text, attributes, metadata = self._field(field)
        default = spell_default(field)
        if layout.scalar_of(field.type) and field.presence is Presence.OPTIONAL:
            default = "null"
        if self._portable and isinstance(field.element, layout.Nested):
            name = self._reference(field.element.table)
            del attributes["nested_flatbuffer"]
            attributes[DISTANT_NESTED_ROOT if "." in name else "nested_flatbuffer"] = name
        if self._portable and has_offset_default(field):
            attributes[STATED_DEFAULT] = field.default if isinstance(field.default, str) else "[]"
        elif default not in (None, "0", "0.0", "false"):
            text += f" = {default}"
        return text, attributes, metadata

    def _union_members(self, union: layout.Union) -> Iterator[_Item]:
        previous = 0
        for member in union.members:
            held = self._type(member.type)
            is_own_name = member.name == held.replace(".", "_") and held != "string"
            text = held if is_own_name else f"{member.name}: {held}"
            number = "" if member.tag == previous + 1 else f" = {member.tag}"
            yield text + number, recorded_attributes(member), self._metadata(member)
            previous = member.tag

    def _metadata(self, item: layout.AnyField | layout.UnionMember) -> layout.Metadata:
        # A field's docstring is slow to find, as that parses its module's source.
        return metadata_with_meaning(item) if self._has_comments else layout.Metadata()

    def _type(self, held: layout.Type) -> str:
        match held := layout.wire_type(held):
            case layout.Definition():
                return self._reference(held)
            case layout.Scalar():
                return held.keyword
            case layout.Vector():
                return f"[{self._type(held.element)}]"
            case layout.Array():
                return f"[{self._type(held.element)}:{held.length}]"
            case layout.Nested():
                return "[ubyte]"
        return "string"

    def _reference(self, used: layout.Definition) -> str:
        # Ahead of a definition, flatc takes its short and its full name for two different types.
        if used.full_name not in self._defined or used.name in BUILT_IN_TYPES:
            return used.full_name
        if used.namespace == self._namespace and self._name_counts[used.name] == 1:
            return used.name
        # A full name is also sought in the current namespace first, where it may find another
        # type. So try each ending of the name until one finds the right type.
        parts = used.full_name.split(".")
        for name in (".".join(parts[start:]) for start in range(len(parts))):
            meanings = filter(None, map(self._defined.get, candidates(self._namespace, name)))
            if next(meanings, None) is used:
                return name
        return used.full_name

    def _declaration(self, head: _Item, items: list[_Item], end: str) -> str:
        if not items:
            return "\n".join(self._lines(head, " {}"))
        body = [f"  {line}" for item in items for line in self._lines(item, end)]
        return "\n".join([*self._lines(head, " {"), *body, "}"])

    def _lines(self, item: _Item, end: str) -> list[str]:
        text, attributes, metadata = item
        attributes = {name: v for name, v in attributes.items() if name not in self._left_out}
        self._attribute_names.update(attributes)
        if attributes:
            text += f" ({', '.join(_attribute(*pair) for pair in attributes.items())})"
        comments = doc_lines(metadata) if self._has_comments else []
        return [*(f"///{_as_comment(line)}" for line in comments), text + end]


def _as_comment(line: str) -> str:
    """flatc copies documentation into the comments of its code, where this text stays a comment."""
    # Java's comments end at `*/`, and Kotlin's nest at `/*`. flatc starts their lines with a star.
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|^(?=/)", " ", line).replace("\ufeff", " ")
    # Java reads `\u` as an escape even in a comment.
    line = re.sub(r"(?<!\\)((?:\\\\)*\\)u", r"\1\\u", line)
    # In C++, a backslash at the end joins the next line to the comment.
    return re.sub(r"(\\|\?\?/)\s*$", r"\1.", line)


def _enum_members(enum: layout.Enum) -> Iterator[_Item]:
    for member in enum.members:
        # flatc refuses a second name for the smallest value, and no buffer holds a name.
        if member is enum.members[0] or member.value != enum.members[0].value:
            number = member.value.bit_length() - 1 if enum.flags else member.value
            yield _item(f"{member.name} = {number}", member.metadata)


def _item(text: str, metadata: layout.Metadata) -> _Item:
    return text, dict(metadata.attributes), metadata


def _attribute(name: str, value: str) -> str:
    name = name if is_name(name) else quote(name)
    if value == NO_VALUE:
        return name
    is_number = name == "force_align" and value in map(str, VECTOR_ALIGNMENTS)
    return f"{name}: {value if is_number else quote(value)}"
