"""Writes layouts as a Python module of declarations.

A schema's own text enters the module only through `literal`, `repr` and `_docstring`. Its names are
identifiers, which the layout model has checked.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from ... import _layout as layout
from ..._layout import Presence
from ..contents import Contents
from ..forms import has_shaped_array, hashed_types, modules_of_forms
from ..recorded_constraints import plain_constraints
from .common import doc_lines, in_definition_order, items_of
from .python_constraints import needs_mark, validator
from .python_expressions import ENUM_ATTRIBUTES, Expressions, literal
from .python_names import Names

_LINE_LENGTH = 100
_INDENT = "    "
_FIELD_OPTIONS = (
    "key",
    "deprecated",
    "shared",
    "force_align",
    "flexbuffer",
    "hashed",
    "offset64",
    "vector64",
)
_Options = dict[str, str | None]
"""Keyword arguments as source text. None leaves one out."""


def write_python(contents: Contents) -> str:
    # Synthetic types are left out: the module's annotations give rise to them again.
    declared = [definition for definition in contents.definitions if not definition.is_synthetic]
    names = Names(declared, contents.root, modules_of_forms(contents.definitions))
    frozen = hashed_types(contents.definitions)
    ordered = [d for d in in_definition_order(declared) if not d.is_synthetic]
    classes = [_ClassWriter(d, names, is_frozen=d in frozen).text() for d in ordered]
    paragraphs = []
    for definition, text in zip(ordered, classes, strict=True):
        paragraphs.append(text)
        name = names.classes[definition]
        if alias := names.alias_of(name):
            paragraphs.append(f"{alias} = {name}  # For classes with an attribute of that name.")
    docstring = '"""FlatBuffers types, exported by reflectfb."""'
    header = "\n\n".join([docstring, "from __future__ import annotations", *names.imports()])
    return "\n\n\n".join([header, *paragraphs]) + "\n"


class _ClassWriter:
    def __init__(self, definition: layout.Definition, names: Names, *, is_frozen: bool) -> None:
        self._definition = definition
        self._names = names
        self._is_frozen = is_frozen
        self._name = names.classes[definition]
        # An attribute hides a global of the same name. In a union, it does so only on later lines.
        is_union = isinstance(definition, layout.Union)
        hidden = {item.attr for item in items_of(definition) if not is_union}
        self._body = Expressions(names, hidden)

    def text(self) -> str:
        definition, fb = self._definition, self._names.use("fb")
        options: _Options = {
            "namespace": literal(definition.namespace or None),
            "schema_name": _renamed(definition.name, self._name),
        }
        if isinstance(definition, layout.Table | layout.Struct):
            options["frozen"] = "True" if self._is_frozen else None
            options["gc"] = None if definition.gc else "False"
        head = f"class {self._name}:"
        match definition:
            case layout.Table():
                options = {"identifier": literal(definition.identifier), **options}
                if definition.written_prefix_size != definition.prefix_size:
                    options["wide_prefix"] = "True"
                heads = [_decorator(f"@{fb}.table", options), head]
                body = list(self._table_fields(definition))
            case layout.Struct():
                options["force_align"] = literal(definition.force_align)
                heads = [_decorator(f"@{fb}.struct", options), head]
                body = [self._field(field, None, {}) for field in definition.fields]
            case layout.Enum():
                heads = self._enum_heads(definition, options)
                body = [_enum_member(member) for member in definition.members]
            case layout.Union():
                heads = [self._union_head(definition, options)]
                body = list(self._union_members(definition))
        lines = []
        for statement, item in zip(body, items_of(definition), strict=True):
            lines += [statement, *_docstring(item.metadata)]
        parts = ["\n".join(part) for part in (_docstring(definition.metadata), lines) if part]
        return "\n".join([*heads, textwrap.indent("\n\n".join(parts) or "pass", _INDENT)])

    def _enum_heads(self, definition: layout.Enum, options: _Options) -> list[str]:
        fb, module = self._names.use("fb"), self._names.use("enum")
        renamed = [m for m in definition.members if m.attr != m.name]
        pairs = ", ".join(f"{literal(m.attr)}: {literal(m.name)}" for m in renamed)
        options["schema_names"] = f"{{{pairs}}}" if pairs else None
        return [
            _call(f"@{fb}.enum", [f"{fb}.{definition.base}"], options),
            f"class {self._name}({module}.{'IntFlag' if definition.flags else 'IntEnum'}):",
        ]

    def _union_head(self, union: layout.Union, options: _Options) -> str:
        fb = self._names.use("fb")
        if union.tag_type is not layout.UINT8:
            options["tag_type"] = f"{fb}.{union.tag_type}"
        held = " | ".join(dict.fromkeys(self._body.hint(member.type) for member in union.members))
        base = f"{fb}.Union[{literal(held)}]"
        # A long list would say little about `.value`, and each member has its own annotation.
        if not held or len(_INDENT + base) >= _LINE_LENGTH:
            base = f"{fb}.Union"
        return _call(f"class {self._name}", [base], options) + ":"

    def _union_members(self, union: layout.Union) -> Iterator[str]:
        previous = 0
        for member in union.members:
            options = {
                "tag": None if member.tag == previous + 1 else str(member.tag),
                "schema_name": _renamed(member.name, member.attr),
            }
            text = f"{member.attr}: {self._body.hint(member.type)}"
            if any(options.values()):
                text = _call(f"{text} = {self._body.use('fb')}.member", [], options, _INDENT)
            yield text
            self._body.hidden.add(member.attr)
            previous = member.tag

    def _table_fields(self, table: layout.Table) -> Iterator[str]:
        has_gaps = any(slot.id != index for index, slot in enumerate(table.vtable_slots))
        for field in table.fields:
            held = layout.wire_type(field.type)
            options = {
                "id": str(field.id) if has_gaps else None,
                "nested": "True" if isinstance(held, layout.Nested) else None,
                "shaped": "True" if has_shaped_array(field.type) else None,
            }
            default = None
            if field.presence is Presence.OPTIONAL:
                default = "None"
            elif field.presence is Presence.DEFAULT:
                default = self._body.default(field.type, field.default)
                options["factory"] = self._body.factory(field.type)
            yield self._field(field, default, options)

    def _field(self, field: layout.AnyField, default: str | None, options: _Options) -> str:
        options |= {name: literal(getattr(field, name, None) or None) for name in _FIELD_OPTIONS}
        options["schema_name"] = _renamed(field.name, field.attr)
        # attrs would strip the underscore from the argument's name.
        options["alias"] = literal(field.attr) if field.attr.startswith("_") else None
        constraints = plain_constraints(field)
        marked = tuple(filter(needs_mark, constraints))
        others = tuple(each for each in constraints if not needs_mark(each))
        options["validator"] = validator(self._body, field, others)
        hint = self._body.hint(field.type, marked)
        text = f"{field.attr}: {hint}{' | None' if default == 'None' else ''}"
        if any(options.values()):
            opening = f"{text} = {self._body.use('fb')}.field"
            return _call(opening, [], {"default": default, **options}, _INDENT)
        return f"{text} = {default}" if default else text


def _enum_member(member: layout.EnumMember) -> str:
    text = f"{member.attr} = {member.value}"
    if member.attr in ENUM_ATTRIBUTES:
        return f"{text}  # type: ignore[assignment, misc, unused-ignore]"
    return text


def _decorator(name: str, options: _Options) -> str:
    return _call(name, [], options) if any(options.values()) else name


def _call(opening: str, arguments: list[str], options: _Options, indent: str = "") -> str:
    arguments = [*arguments, *(f"{name}={value}" for name, value in options.items() if value)]
    line = f"{opening}({', '.join(arguments)})"
    if len(indent + line) < _LINE_LENGTH:
        return line
    return "\n".join([f"{opening}(", *(f"{_INDENT}{argument}," for argument in arguments), ")"])


def _renamed(name: str, in_python: str) -> str | None:
    return None if name == in_python else literal(name)


def _docstring(metadata: layout.Metadata) -> list[str]:
    text = textwrap.dedent("\n".join(line.rstrip() for line in doc_lines(metadata))).strip()
    if not text:
        return []
    text = text.replace("\\", "\\\\")
    if '"""' in text or text.endswith('"'):
        text = text.replace('"', '\\"')
    return [f'"""{text}\n"""' if "\n" in text else f'"""{text}"""']
