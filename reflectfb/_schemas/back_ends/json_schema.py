"""Describes what `to_json` writes for layouts, in JSON Schema 2020-12."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import _layout as layout
from ..._json.floats import plain_float
from ..._json.names import TAG_KEY, VALUE_KEY, enum_name
from ..._layout import Presence
from ..._layout.constraints import Constraint, Constraints
from ..contents import Contents
from ..forms import without_user_adapters
from ..recorded_constraints import plain_constraints
from .common import docstring
from .json_constraints import Keywords, with_constraints

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_NULL: Keywords = {"type": "null"}
_NAMED_FLOAT = "^-?(inf|nan(:0x[0-9a-f]+)?)$"
_FLOAT32_LIMITS = {"minimum": -3.4028235e38, "maximum": 3.4028235e38}


def write_json_schema(contents: Contents) -> Keywords:
    wanted = [definition for definition in contents.definitions if not definition.is_synthetic]

    def refer(definition: layout.Definition) -> Keywords:
        if definition.is_synthetic and definition not in wanted:
            wanted.append(definition)
        return {"$ref": f"#/$defs/{definition.full_name}"}

    describer = Describer(refer, lambda _, field: field.presence is Presence.REQUIRED)
    # `wanted` grows while this loop runs.
    described = {each.full_name: describer.definition(each) for each in wanted}
    root = contents.root or contents.start
    return {"$schema": _DIALECT, **(refer(root) if root else {}), "$defs": described}


class Describer:
    """`refer` gives the reference to a named type. `is_required` takes a table and its field."""

    def __init__(
        self,
        refer: Callable[[layout.Definition], Keywords],
        is_required: Callable[[layout.Table, layout.Field], bool],
    ) -> None:
        self._refer = refer
        self._is_required = is_required

    def definition(self, definition: layout.Definition) -> Keywords:
        if isinstance(definition, layout.Enum):
            body = _enum(definition)
        elif isinstance(definition, layout.Union):
            tag = _tag(definition)
            body = _object({TAG_KEY: tag, VALUE_KEY: self._any_member(definition)}, [TAG_KEY])
            body["allOf"] = self._member_by_tag(definition, TAG_KEY, VALUE_KEY)
        else:
            assert isinstance(definition, layout.Table | layout.Struct)
            body = self._record(definition)
        body = {keyword: value for keyword, value in body.items() if value != []}
        return {"title": definition.name, **_description(definition.metadata), **body}

    def _record(self, record: layout.Table | layout.Struct) -> Keywords:
        properties: dict[str, Keywords] = {}
        required, rules = [], []
        for field in record.fields:
            constraints = plain_constraints(field)
            notes = _description(field.metadata)
            if isinstance(field, layout.StructField):
                properties[field.name] = self._value(field.type, constraints) | notes
                required.append(field.name)
                continue
            assert isinstance(record, layout.Table)
            is_required = self._is_required(record, field) or Constraint("not_none") in constraints
            notes |= {"deprecated": True} if field.deprecated else {}
            notes |= {} if is_required else _default(field)
            required += [field.name] * is_required
            if union := field.union:
                tags, value = _tag(union), self._any_member(union)
                if isinstance(layout.wire_type(field.type), layout.Vector):
                    tags, value = _array(tags), _array({"anyOf": [*value["anyOf"], _NULL]})
                    value = with_constraints(value, field.type, constraints)
                else:
                    rules += self._member_by_tag(union, field.tag_name, field.name)
                rules.append({"dependentRequired": {field.name: [field.tag_name]}})
                properties[field.tag_name] = tags
            else:
                value = {} if field.flexbuffer else self._value(field.type, constraints)
            properties[field.name] = value | notes
        return _object(properties, required) | {"allOf": rules}

    def _any_member(self, union: layout.Union) -> Keywords:
        return {"anyOf": [self._value(member.type) for member in union.members] or [False]}

    def _member_by_tag(self, union: layout.Union, tag_key: str, value_key: str) -> list[Keywords]:
        return [
            {
                "if": {"properties": {tag_key: {"const": member.name}}, "required": [tag_key]},
                "then": {"properties": {value_key: self._value(member.type)}},
            }
            for member in union.members
        ]

    def _value(self, held: layout.Type, constraints: Constraints = ()) -> Keywords:
        held = without_user_adapters(held)
        if isinstance(held, layout.Adapted) and held.is_wrapper:
            return self._wrapped(held.record.fields[0], constraints)
        return with_constraints(self._unconstrained(held, constraints), held, constraints)

    def _unconstrained(self, held: layout.Type, constraints: Constraints) -> Keywords:
        """Only the constraints on its elements, keys or values are applied here."""
        match held:
            case layout.Adapted() if held.form:
                if held.form.text or held.wire is layout.STRING:
                    return {"type": "string", **held.form.json_schema}
                if held.form.dtype:
                    return _scalar(layout.FLOAT32)
                if held.is_map:
                    return self._map(held, constraints)
                stored = self._unconstrained(held.wire, constraints)
                return stored | {"uniqueItems": True} if held.is_set else stored
            case layout.Definition():
                return self._refer(held)
            case layout.Nested():
                return self._refer(held.table)
            case layout.Scalar():
                return _scalar(held)
            case layout.Vector() | layout.Array():
                items = self._value(held.element, _inner(constraints, "each"))
                if isinstance(held, layout.Array):
                    return _array(items) | {"minItems": held.length, "maxItems": held.length}
                return _array(items)
        return {"type": "string"}

    def _wrapped(self, field: layout.Field, constraints: Constraints) -> Keywords:
        """A dict's value, or a list's element that is stored in a table of its own."""
        value = self._value(field.type, constraints)
        held = without_user_adapters(field.type)
        if field.name == "items" and isinstance(held, layout.Adapted) and held.is_map:
            # A dict that would look like this table is written as its list of entries.
            return {"anyOf": [value, _array({"type": "object"}) | {"minItems": 1, "maxItems": 1}]}
        return {"anyOf": [value, _NULL]} if field.presence is Presence.OPTIONAL else value

    def _map(self, held: layout.Adapted, constraints: Constraints) -> Keywords:
        key, value = held.record.fields
        held_key = without_user_adapters(key.type)
        is_text = held_key.form and held_key.form.text
        if isinstance(layout.wire_type(held_key), layout.Struct) and not is_text:
            return _array(self._refer(held.record))
        values = self._wrapped(value, _inner(constraints, "values"))
        names = self._value(held_key, _inner(constraints, "keys") + _inner(constraints, "each"))
        if names.get("type") == "integer":
            names = {"pattern": "^-?[0-9]+$"}
        elif names.get("type") == "boolean":
            names = {"enum": ["true", "false"]}
        elif names.get("type") != "string" or len(names) == 1:
            return {"type": "object", "additionalProperties": values}
        return {"type": "object", "propertyNames": names, "additionalProperties": values}


def _inner(constraints: Constraints, kind: str) -> Constraints:
    return tuple(inner for each in constraints if each.kind == kind for inner in each.operand)


def _object(properties: dict[str, Keywords], required: list[str]) -> Keywords:
    closed = {"required": required, "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _array(items: Keywords) -> Keywords:
    return {"type": "array", "items": items}


def _scalar(scalar: layout.Scalar) -> Keywords:
    if scalar.is_float:
        named = {"type": ["number", "string"], "pattern": _NAMED_FLOAT}
        return named | _FLOAT32_LIMITS if scalar is layout.FLOAT32 else named
    if scalar is layout.BOOL:
        return {"type": "boolean"}
    return {"type": "integer", "minimum": scalar.minimum, "maximum": scalar.maximum}


def _enum(enum: layout.Enum) -> Keywords:
    """A value that has no name is written as its number."""
    names: Keywords = {"enum": list(enum.numbers)}
    if enum.flags:
        flag = f"({'|'.join(enum.numbers)})"
        names = {"type": "string", "pattern": f"^{flag}( {flag})*$"}
    return {"anyOf": [names, _scalar(enum.base)]}


def _tag(union: layout.Union) -> Keywords:
    return {"anyOf": [{"enum": list(union.numbers)}, _scalar(union.tag_type)]}


def _default(field: layout.Field) -> Keywords:
    held: Any = without_user_adapters(field.type)
    default: Any = field.default
    if default is None or field.has_factory:
        return {}
    if held.form and held.form.text:
        return {"default": held.form.text.spell(held.from_wire(default))}
    match stored := layout.wire_type(held):
        case layout.Enum():
            default = enum_name(stored, default)
        case layout.Scalar(is_float=True):
            default = plain_float(stored.stored(default), stored)
        case layout.Scalar():
            default = stored.python_type(default)
    return {"default": default}


def _description(metadata: layout.Metadata) -> Keywords:
    text = docstring(metadata)
    return {"description": text} if text else {}
