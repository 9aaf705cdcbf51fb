"""One value in the layouts of several writers: flatc, the official Python builder, and ours."""

import flatbuffers

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import root_layout
from reflectfb._runtime.packing import pack
from reflectfb._runtime.plans import plan_for

from ..fuzz import samples
from ..support import flatc


def by_any(text, value, chance, *, size_prefixed):
    """The writer's name and its buffer. Ours stands in where another lacks a feature."""
    name = chance.choice(("flatc", "official", "official", "encode", "encode", "any layout"))
    table = root_layout(type(value))
    try:
        if name == "flatc":
            flags = ["--size-prefixed"] * size_prefixed
            data = flatc.to_binary(text, fb.to_json(value), *flags)
            read = fb.decode(type(value), data, size_prefixed=size_prefixed)
            # flatc garbles wide tags, and sorts some keys in another order.
            if fb.to_json(read) == fb.to_json(value):
                return name, data
    except (flatc.Refused, fb.Error):
        pass
    if name == "official" and table.prefix_size == 4:
        return name, _official(table, value, size_prefixed)
    if name == "any layout":
        return name, samples.written(value, chance, size_prefixed=size_prefixed).data
    return "encode", fb.encode(value, share=chance.random() < 0.2, size_prefixed=size_prefixed)


def _official(table, value, size_prefixed=False):
    """It adds fields in the order of their ids, and shares vtables whatever the table's size."""
    builder = flatbuffers.Builder()
    root, identifier = (
        _object(builder, table, value),
        table.identifier and table.identifier.encode(),
    )
    (builder.FinishSizePrefixed if size_prefixed else builder.Finish)(root, identifier)
    return bytes(builder.Output())


def _inline(builder, declared, value):
    builder.Prep(declared.alignment, declared.size)
    for byte in reversed(pack(plan_for(declared), value)):
        builder.PrependUint8(byte)
    return builder.Offset()


def _vector(builder, element, items):
    offsets = [] if element.inline else [_object(builder, element, item) for item in items]
    builder.StartVector(element.size, len(items), element.alignment)
    for item in reversed(items if element.inline else offsets):
        if element.inline:
            _inline(builder, element, item)
        else:
            (builder.PrependUOffsetTRelative if item else builder.PrependUint32)(item)
    return builder.EndVector()


def _object(builder, declared, value):
    match declared:
        case _ if value is None:
            return 0
        case layout.Union():
            return _object(builder, declared.by_attr[value.tag].type, value.value)
        case layout.Struct():
            return _inline(builder, declared, value)
        case layout.Vector():
            return _vector(builder, declared.element, list(value))
        case layout.Nested():
            inner = _official(declared.table, value)
            builder.Prep(declared.table.largest_alignment, len(inner))
            return builder.CreateByteVector(inner)
        case layout.Table():
            return _table(builder, declared, value)
    return builder.CreateString(value)


def _table(builder, table, value):
    entries = {}
    for field in table.fields:
        if (held := getattr(value, field.attr)) is None:
            continue
        if union := field.union:
            is_vector = isinstance(field.type, layout.Vector)
            tags = [
                (each and union.by_attr[each.tag].tag) or 0
                for each in (held if is_vector else [held])
            ]
            tag = (
                (None, _vector(builder, union.tag_type, tags))
                if is_vector
                else (union.tag_type, tags[0])
            )
            entries[field.id - 1] = tag
        entries[field.id] = (
            (field.type, held) if field.type.inline else (None, _object(builder, field.type, held))
        )
    builder.StartObject(max(entries, default=0) + 1)
    for slot, (declared, held) in entries.items():
        if declared:
            _inline(builder, declared, held)
            builder.Slot(slot)
        else:
            builder.PrependUOffsetTRelativeSlot(slot, held, 0)
    return builder.EndObject()
