"""Two ways to see a schema as plain data: through flatc, and through the layout model."""

import functools
import json
import re
import sys
import types

import reflectfb as fb
from reflectfb import _layout as layout

from ..support import flatc
from ..support.outside import corpus

# A schema may state these or leave them implied.
_RESTATED = {"id", "required", "offset64", "reflectfb_default", "cpp_ptr_type"}
_ABOUT_FILES = {"declaration_file", "fbs_files"}

LANGUAGES = {
    "C++": "--cpp",
    "C#": "--csharp",
    "Go": "--go",
    "Java": "--java",
    "Kotlin": "--kotlin",
    "Python": "--python",
    "Rust": "--rust",
    "Swift": "--swift",
    "TypeScript": "--ts",
}


def include_folder():
    return corpus("flatbuffers/include_test")


@functools.cache
def corpus_schema(relative):
    return fb.load_schema(corpus(relative), include=[include_folder()])


def compiled(schema, *flags):
    """The binary schema that flatc makes of text or of a path."""
    return flatc.to_bfbs(schema, "--bfbs-comments", *flags)


def accepts(schema):
    try:
        flatc.to_bfbs(schema)
    except flatc.Refused:
        return False
    return True


def languages_refusing(schema):
    refusing = set()
    for language, flag in LANGUAGES.items():
        try:
            flatc.generate(schema, flag)
        except flatc.Refused:
            refusing.add(language)
    return refusing


def as_flatc_reads(bfbs):
    """Every field of a binary schema, read by flatc with the format's own reflection.fbs."""
    text = flatc.to_text(corpus("flatbuffers/reflection.fbs"), bfbs, "--defaults-json")
    # As text, floats compare with their sign, and nan and inf are JSON.
    return _essentials(json.loads(re.sub(r'("default_real": )([^,\n]+)', r'\1"\2"', text)))


def _essentials(data):
    if isinstance(data, list):
        return [_essentials(item) for item in data]
    if not isinstance(data, dict):
        return data
    result = {key: _essentials(value) for key, value in data.items() if key not in _ABOUT_FILES}
    attributes = {pair["key"]: pair["value"] for pair in result.pop("attributes", ())}
    if "nested_flatbuffer" in attributes:
        attributes["nested_flatbuffer"] = attributes["nested_flatbuffer"].rpartition(".")[2]
    result["attributes"] = {k: v for k, v in attributes.items() if k not in _RESTATED}
    result["documentation"] = result.get("documentation", [])
    return result


def shape(classes):
    """All that matters on the wire, by type name, for a schema or for a list of classes."""
    if isinstance(classes, fb.Schema):
        definitions = classes._contents.definitions
    else:
        definitions = [layout.attached_layout(cls) for cls in classes]
    return {definition.full_name: _shape(definition) for definition in definitions}


def _shape(definition):
    match definition:
        case layout.Table():
            fields = {field.name: _field(field) for field in definition.fields}
            return {"identifier": definition.identifier, "fields": fields}
        case layout.Struct():
            return {
                "parts": [(f.name, str(f.type), f.key, f.hashed) for f in definition.fields],
                "placement": (definition.size, definition.alignment, definition.offsets),
            }
        case layout.Enum():
            values = {member.name: member.value for member in definition.members}
            return {"base": definition.base, "flags": definition.flags, "values": values}
    members = {member.name: (member.tag, str(member.type)) for member in definition.members}
    return {"base": definition.tag_type, "members": members}


def _field(field):
    scalar = layout.scalar_of(field.type)
    default = field.default
    if scalar and default is not None:
        default = scalar.packer.pack(default)
    return field._replace(attr=None, type=str(field.type), default=default, metadata=None)


def run_module(source):
    module = types.ModuleType("exported")
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, "exported.py", "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
    return module


def classes_in(module):
    found = (value for value in vars(module).values() if isinstance(value, type))
    return [cls for cls in found if cls.__module__ == module.__name__]
