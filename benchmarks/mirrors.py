"""Builds the peers' equivalents of our classes and values, from the layout.

A union becomes a record with one optional field for each member that the data uses.
"""

import dataclasses
import enum
import functools
import subprocess
import sys
import types
import typing

import attrs
import msgspec
import pyfory
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.compiler import plugin_pb2

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import layout_of


def plain(value):
    """Dicts, lists and scalars, without the fields that are None."""
    if isinstance(value, fb.Union):
        return {value.tag: plain(value.value)} if value.value else {}
    if attrs.has(type(value)):
        fields = attrs.asdict(value, recurse=False).items()
        return {name: plain(item) for name, item in fields if item is not None}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, enum.Enum) else value


def records(value):
    """For each record type that the value needs: its fields' names, types and defaults."""
    used = set()

    def note_members(item):
        if isinstance(item, fb.Union):
            used.add((layout_of(type(item)), item.tag))
        if attrs.has(type(item)):
            item = list(attrs.asdict(item, recurse=False).values())
        for child in item if isinstance(item, list) else ():
            note_members(child)

    def visit(declared):
        declared = getattr(declared, "element", declared)
        if isinstance(declared, layout.Union) and declared not in found:
            members = [m for m in declared.members if (declared, m.attr) in used]
            fields = [(member.attr, member.type, None) for member in members]
        elif isinstance(declared, layout.Table | layout.Struct) and declared not in found:
            defaults = {a.name: a.default for a in attrs.fields(declared.cls)}
            fields = [(f.attr, f.type, defaults[f.attr]) for f in declared.fields]
        else:
            return
        for _, inner, _ in fields:
            visit(inner)
        found[declared] = fields

    found = {}
    note_members(value)
    visit(layout_of(type(value)))
    return found


def _is_bytes(declared):
    return getattr(declared, "container", None) is layout.Container.BYTES


def msgspec_class(value, **struct_options):
    """The root as a `Struct` with these options, or with `use_attrs` as an attrs class."""
    use_attrs, classes = struct_options.pop("use_attrs", False), {}

    def annotation(declared):
        if _is_bytes(declared):
            return bytes
        if isinstance(declared, layout.Vector):
            return list[annotation(declared.element)]
        if isinstance(declared, layout.Enum):
            return declared.cls
        return classes.get(declared) or getattr(declared, "python_type", str)

    for record, fields in records(value).items():
        typed = [
            (
                name,
                annotation(declared) | None if default is None else annotation(declared),
                default,
            )
            for name, declared, default in fields
        ]
        if use_attrs:
            made = {name: attrs.field(type=hint, default=default) for name, hint, default in typed}
            classes[record] = attrs.make_class(record.name, made, slots=True, kw_only=True)
        else:
            made = [entry[:2] if entry[2] is attrs.NOTHING else entry for entry in typed]
            classes[record] = msgspec.defstruct(record.name, made, kw_only=True, **struct_options)
    return classes[layout_of(type(value))]


def fory_and_class(value):
    """A `Fory` with its defaults, and the root as a dataclass that is registered with it."""
    fory, classes = pyfory.Fory(), {}

    def register(declared, cls):
        fory.register(cls, type_id=100 + len(classes))
        classes[declared] = cls

    def annotation(declared):
        if _is_bytes(declared):
            return bytes
        if isinstance(declared, layout.Vector):
            return list[annotation(declared.element)]
        if isinstance(declared, layout.Enum) and declared not in classes:
            register(declared, declared.cls)
        if isinstance(declared, layout.Scalar) and declared is not layout.BOOL:
            return getattr(pyfory, declared.name.capitalize().replace("Uint", "UInt"))
        return classes.get(declared) or getattr(declared, "python_type", str)

    for record, fields in records(value).items():
        made = [
            # Before Python 3.14, pyfory does not know `list[T] | None`.
            (name, typing.Optional[annotation(declared)], None)  # noqa: UP045
            if default is None
            else (name, annotation(declared))
            for name, declared, default in fields
        ]
        register(record, dataclasses.make_dataclass(record.name, made, kw_only=True, slots=True))
    return fory, classes[layout_of(type(value))]


def protobuf_class(value):
    pool = descriptor_pool.DescriptorPool()
    pool.Add(_proto_file(value))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(type(value).__name__))


def protobuf_py_class(value):
    """The root as protobuf-py's own generator writes it."""
    file = _proto_file(value)
    request = plugin_pb2.CodeGeneratorRequest(
        file_to_generate=[file.name], proto_file=[file], source_file_descriptors=[file]
    )
    command = [sys.executable, "-c", "import protoc_gen_py; protoc_gen_py.main()"]
    response = plugin_pb2.CodeGeneratorResponse.FromString(
        subprocess.check_output(command, input=request.SerializeToString())
    )
    (source,) = (each.content for each in response.file if each.name == "bench_pb.py")
    module = sys.modules["bench_pb"] = types.ModuleType("bench_pb")
    exec(source, vars(module))
    return getattr(module, type(value).__name__)


def _proto_file(value):
    described = descriptor_pb2.FileDescriptorProto(name="bench.proto", syntax="proto3")
    field_type = descriptor_pb2.FieldDescriptorProto
    for record, fields in records(value).items():
        message = described.message_type.add(name=record.name)
        for number, (name, declared, _) in enumerate(fields, 1):
            field = message.field.add(name=name, number=number, label=field_type.LABEL_OPTIONAL)
            if isinstance(declared, layout.Vector) and not _is_bytes(declared):
                field.label, declared = field_type.LABEL_REPEATED, declared.element
            kind = _protobuf_kind(declared)
            field.type = getattr(field_type, f"TYPE_{kind}")
            if kind == "MESSAGE":
                field.type_name = f".{declared.name}"
    return described


def _protobuf_kind(declared):
    if scalar := layout.scalar_of(declared):
        if scalar.is_integer:
            return f"{'' if scalar.minimum else 'U'}INT{max(scalar.bits, 32)}"
        return scalar.keyword.upper()
    return "BYTES" if _is_bytes(declared) else "STRING" if declared is layout.STRING else "MESSAGE"


@functools.cache
def protobuf_reader(descriptor):
    """A function that reads every field, written out as a user would write it."""
    lines, names = ["def read(message):", "    pass"], {}
    for field in descriptor.fields:
        access = f"message.{field.name}"
        if not field.message_type:
            lines.append(f"    {access}[:]" if field.is_repeated else f"    {access}")
            continue
        names[f"read_{field.name}"] = protobuf_reader(field.message_type)
        if field.is_repeated:
            lines.append(f"    for item in {access}: read_{field.name}(item)")
        else:
            lines.append(f"    if message.HasField({field.name!r}): read_{field.name}({access})")
    exec("\n".join(lines), names)
    return names["read"]
