"""Rules that flatc adds to the format's own, mostly for the sake of the code that it generates.

They hold here too, which is how `to_fbs` knows that flatc will compile what it gives.
"""

from __future__ import annotations

from .... import _layout as layout
from .lookup import TypeLookup
from .tree import Declaration

_UNION_SUFFIXES = ("Type",)
_VECTOR_SUFFIXES = ("_length", "Length")
_STRING_SUFFIXES = ("_byte_vector", "ByteVector")


def check_flatc_rules(
    declared: Declaration, definition: layout.Definition, lookup: TypeLookup
) -> None:
    if isinstance(definition, layout.Enum):
        _check_smallest_value(declared, definition)
    elif not isinstance(definition, layout.Union):
        for item in declared.items:
            if lookup.names_a_record(item.name, declared, item.at):
                reason = "a field cannot have the name of a table or struct; rename one"
                raise declared.error(reason, item, code="bad_name")
    if isinstance(definition, layout.Table):
        _check_accessors(declared, definition)
        for item in declared.items:
            if "flexbuffer" in item.attributes and "vector64" in item.attributes:
                raise declared.error("a flexbuffer cannot be a vector64; use offset64", item)


def _check_smallest_value(declared: Declaration, enum: layout.Enum) -> None:
    smallest = {member.name for member in enum.members if member.value == enum.members[0].value}
    if len(smallest) > 1:
        first, second, *_ = (item for item in declared.items if item.name in smallest)
        raise declared.error(f"it has the same value as {first.name}; pick another", second)


def _check_accessors(declared: Declaration, table: layout.Table) -> None:
    items = {item.name: item for item in declared.items}
    for field in table.fields:
        for suffix in _accessor_suffixes(field):
            if item := items.get(field.name + suffix):
                reason = f"flatc keeps this name for an accessor of {field.name}; rename one"
                raise declared.error(reason, item, code="bad_name")


def _accessor_suffixes(field: layout.Field) -> tuple[str, ...]:
    stored = layout.wire_type(field.type)
    if isinstance(stored, layout.Union):
        return _UNION_SUFFIXES
    if isinstance(stored, layout.Vector | layout.Nested) and not field.vector64:
        of_tags = [f"_type{suffix}" for suffix in _VECTOR_SUFFIXES if field.union]
        return (*_VECTOR_SUFFIXES, *of_tags)
    return _STRING_SUFFIXES if stored is layout.STRING else ()
