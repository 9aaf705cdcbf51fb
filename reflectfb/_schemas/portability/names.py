"""Finds the names of a schema that flatc turns into code that does not compile.

A name may be reserved. Or it may clash with one that flatc derives from another name: beside a
vector `data`, Go gets a method `DataBytes`, which is also the accessor of a field `data_bytes`.
"""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ... import _layout as layout
from ..back_ends.common import used_by
from ..contents import BUILT_IN_TYPES, Contents
from . import reserved_words
from .obstacles import Obstacle, Trouble

_RENAME = "rename it, which schema_name= does for schemas alone"
_MOVE = "choose another namespace"
_ALL = ("Go", "Java", "Python")
_NO_NAMESPACE = Trouble(
    "cannot mix types with and without a namespace", ("Go", "Java"), "add --portable"
)

_Generated = Iterator[tuple[str | None, tuple[str, ...], Iterable[str]]]
"""A field or member (None for the type itself), some languages, and its names in them."""


def name_obstacles(contents: Contents) -> Iterator[Obstacle]:
    by_namespace: dict[str, list[layout.Definition]] = {}
    for definition in contents.definitions:
        by_namespace.setdefault(definition.namespace, []).append(definition)
        yield from _reserved(definition)
        yield from _clashes({definition: _names_in_class(definition)})
    for siblings in by_namespace.values():
        yield from _clashes({d: _names_in_namespace(d, d is contents.root) for d in siblings})
    yield from _hidden_names(contents.definitions)
    yield from _imports(contents.definitions)


def _reserved(definition: layout.Definition) -> Iterator[Obstacle]:
    def check(
        word: str, reserved: Mapping[str, Sequence[str]], item: str | None, advice: str = _RENAME
    ) -> Iterator[Obstacle]:
        languages = (
            ("C++",) if re.fullmatch(reserved_words.CPP_PATTERN, word) else reserved.get(word)
        )
        if languages:
            effect = f"writes broken code with the name {item or word}"
            yield Obstacle(definition, item, Trouble(effect, tuple(languages), advice))

    *namespaces, name = parts = definition.full_name.split(".")
    yield from check(name, reserved_words.TYPES, None)
    if re.fullmatch(reserved_words.GO_SKIPS, name):
        effect = "puts this type in a file that the compiler skips"
        yield Obstacle(definition, None, Trouble(effect, ("Go",), _RENAME))
    yield from check(parts[0], reserved_words.OUTERMOST, None, _MOVE if namespaces else _RENAME)
    if namespaces and parts[0] in BUILT_IN_TYPES:
        effect = f"takes the namespace {parts[0]} for the built-in type"
        yield Obstacle(definition, None, Trouble(effect, ("C++", *_ALL), _MOVE))
    for part in namespaces:
        yield from check(part, reserved_words.NAMESPACES, None, _MOVE)
    for member in getattr(definition, "members", ()):
        yield from check(member.name, reserved_words.MEMBERS, member.name)
    for field in _fields_in_code(definition):
        yield from check(field.name, reserved_words.FIELDS, field.name)
        yield from check(_camel(field.name), reserved_words.ACCESSORS, field.name)
        if getattr(field, "union", None):
            yield from check(field.name, reserved_words.UNION_FIELDS, field.name)
        if field.key:
            yield from check(field.name, reserved_words.KEY_FIELDS, field.name)
        if not isinstance(layout.wire_type(field.type), layout.Scalar):
            yield from check(field.name, reserved_words.FIELDS_BUT_NUMBERS, field.name)


def _clashes(scope: Mapping[layout.Definition, _Generated]) -> Iterator[Obstacle]:
    taken: dict[tuple[str, str], str] = {}
    for owner, generated in scope.items():
        for item, languages, names in generated:
            place = f"{owner}.{item}" if item else str(owner)
            for name in names:
                rivals = {each: taken.setdefault((each, name), place) for each in languages}
                if broken := tuple(each for each in languages if rivals[each] != place):
                    effect = f"gives both this and {rivals[broken[0]]} the name {name}"
                    yield Obstacle(owner, item, Trouble(effect, broken, _RENAME))


def _names_in_class(definition: layout.Definition) -> _Generated:
    if not isinstance(definition, layout.Table | layout.Struct):
        return
    own = definition.name
    yield None, ("C++",), [own, f"{own}Builder"]
    yield None, ("Python",), [f"GetRootAs{own}", f"{own}BufferHasIdentifier"]
    for field in _fields_in_code(definition):
        name, camel = field.name, _camel(field.name)
        yield name, _ALL, [camel]
        yield name, ("C++",), [name, f"VT_{name.upper()}"]
        if layout.scalar_of(getattr(field, "element", field.type)):
            yield name, ("Go",), [f"Mutate{camel}"]
        if isinstance(field, layout.StructField):
            yield name, ("C++",), [f"{name}_", f"_{name}"]
        else:
            yield from ((name, *each) for each in _further_accessors(field, camel))


def _further_accessors(
    field: layout.Field, camel: str
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    name, stored = field.name, layout.wire_type(field.type)
    if not layout.scalar_of(stored):
        yield ("Java",), [f"{camel}Offset", f"{camel}AsByteBuffer"]
        yield ("C++",), [f"{name}__"]
    elif field.presence is layout.Presence.OPTIONAL:
        yield ("Java",), [f"Has{camel}"]
    if isinstance(stored, layout.Vector | layout.Nested):
        yield _ALL, [f"{camel}Length"]
        yield ("Java",), [f"{camel}Vector"]
        yield ("Python",), [f"{camel}IsNone", f"{camel}AsNumpy"]
    if isinstance(stored, layout.Nested):
        yield ("C++",), [f"{name}_nested_root"]
        yield ("Java",), [f"{camel}As{stored.table.name}"]
        yield ("Python",), [f"{camel}NestedRoot"]
    if isinstance(stored, layout.Nested) or layout.scalar_of(field.element) is layout.UINT8:
        yield ("Go",), [f"{camel}Bytes"] * (not stored.inline)
    if isinstance(stored, layout.Vector) and getattr(field.element, "key", None):
        yield ("Go",), [f"{camel}ByKey"]
    if field.flexbuffer:
        yield ("C++",), [f"{name}_flexbuffer_root"]
    if field.union:
        yield _ALL, [f"{camel}Type", f"Mutate{camel}Type"]
        casts = [f"{name}_as_{member.name}" for member in field.union.members]
        yield ("C++",), [f"VT_{field.tag_name.upper()}", f"{name}_as", *casts]


def _names_in_namespace(definition: layout.Definition, is_root: bool) -> _Generated:
    def spelled(patterns: str) -> list[str]:
        return patterns.replace("*", definition.name).split()

    yield None, ("C++", "Go"), [definition.name]
    yield None, ("Go",), [f"{definition.name.lower()}.go"]
    if isinstance(definition, layout.Struct):
        yield None, ("Go",), spelled("Create*")
    if isinstance(definition, layout.Table):
        yield None, ("C++",), spelled("*Builder Create* Create*Direct")
        yield None, ("Go",), spelled("*Start *End *KeyCompare GetRootAs* Finish*Buffer")
        for slot in definition.vtable_slots:
            camel = _camel(slot.name)
            yield slot.field.name, ("Go",), spelled(f"*Add{camel} *Start{camel}Vector")
    if is_root:
        yield None, ("C++",), spelled("Get* GetSizePrefixed* Verify*Buffer Finish*Buffer")
        yield None, ("C++", "Go"), spelled("*Identifier *Extension *BufferHasIdentifier")
    if isinstance(definition, layout.Enum | layout.Union):
        is_flags = isinstance(definition, layout.Enum) and definition.flags
        yield None, ("C++",), spelled("*_NONE *_ANY" if is_flags else "*_MIN *_MAX")
        yield None, ("C++", "Go"), spelled("EnumName* EnumNames* EnumValues*")
        for member in definition.numbers:
            yield member, ("C++",), spelled(f"*_{member}")
            yield member, ("Go",), spelled(f"*{member}")
    if isinstance(definition, layout.Union):
        yield None, ("C++",), spelled("*Traits Verify* Verify*Vector")


def _hidden_names(definitions: Sequence[layout.Definition]) -> Iterator[Obstacle]:
    """Generated code refers to a type by its full name, whose first part another name can hide."""
    outermost = {d.full_name.partition(".")[0] for d in definitions}
    global_types = {d.name for d in definitions if not d.namespace}
    full_names = {d.full_name for d in definitions}
    for definition in definitions:
        parts = definition.full_name.split(".")
        for depth, part in enumerate(parts):
            is_also_type = depth + 1 < len(parts) and ".".join(parts[: depth + 1]) in full_names
            if is_also_type or (depth and part in outermost):
                effect = f"confuses two meanings of {part}"
                yield Obstacle(definition, None, Trouble(effect, ("C++", "Java"), "rename one"))
        for field in _fields_in_code(definition):
            if field.name in global_types:
                effect = "confuses this field with the type of that name"
                yield Obstacle(definition, field.name, Trouble(effect, ("C++",), _RENAME))


def _imports(definitions: Sequence[layout.Definition]) -> Iterator[Obstacle]:
    """A namespace becomes a package, and not every package can import every other."""
    uses: dict[str, dict[str, layout.Definition]] = {}
    for user in definitions:
        for used in used_by(user):
            if used.namespace == user.namespace:
                continue
            uses.setdefault(user.namespace, {})[used.namespace] = user
            if not (user.namespace and used.namespace):
                yield Obstacle(user, None, _NO_NAMESPACE)
            elif not used.name[0].isupper():
                effect = f"cannot import {used}, whose name does not start with a capital,"
                yield Obstacle(user, None, Trouble(effect, ("Go",), "rename that"))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        imported, importer = error.args[1][:2]
        effect = f"makes the namespaces {importer} and {imported} import each other"
        yield Obstacle(uses[importer][imported], None, Trouble(effect, ("Go",), "join them"))


def _fields_in_code(definition: layout.Definition) -> list[layout.AnyField]:
    fields = getattr(definition, "fields", ())
    return [field for field in fields if not getattr(field, "deprecated", False)]


def _camel(name: str) -> str:
    """`max_hp` as `MaxHp`. Underscores at the ends are dropped, as flatc adds its own there."""
    return re.sub(r"(?:^|_+)(.)", lambda found: found[1].upper(), name.strip("_"))
