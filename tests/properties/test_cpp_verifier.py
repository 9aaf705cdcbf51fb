"""`verify` against the verifier of generated C++. docs/fuzzing.md lists the differences."""

import os
import random
import re
import struct

import pytest

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import layout_of, root_layout
from reflectfb._runtime.region import opened, read_u32
from reflectfb._views.editing import locate
from reflectfb.strategies._schema_texts import Feature

from ..fuzz import samples
from ..support import flatc
from ..support.outside import corpus
from ..support.sample import SCHEMA

_IS_LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
_RANDOM_SCHEMAS, _DAMAGES = (30, 1000) if _IS_LONG else (2, 150)
# The C++ that flatc generates for the first three may not compile.
_WITHOUT = (Feature.AWKWARD_SPELLING, Feature.STRUCT_KEYS, Feature.FAR_OFFSETS, Feature.FLEXBUFFERS)
# Nor does it for some structs with force_align, or a vector of unions from another namespace.
_FAULTY_CPP = re.compile(r"compiler breaks packing rules|Verify\w+Vector. was not declared")
_REAL_SCHEMAS = ("torch/mobile_bytecode.fbs", "flatbuffers/64bit/test_64bit.fbs")


def test_the_verdicts_agree_on_the_sample():
    _compare(SCHEMA, fb.parse_schema(SCHEMA).root)


@pytest.mark.parametrize("path", _REAL_SCHEMAS)
def test_the_verdicts_agree_on_real_schemas(path):
    _compare(corpus(path), fb.load_schema(corpus(path)).root)


@pytest.mark.parametrize("seed", range(_RANDOM_SCHEMAS))
def test_the_verdicts_agree_on_random_schemas(seed):
    text = samples.random_texts(15, seed, *_WITHOUT)[-1]
    try:
        _compare(text, fb.parse_schema(text).root)
    except flatc.Refused as error:
        if not _FAULTY_CPP.search(str(error)):
            raise
        pytest.skip("the C++ that flatc generates for this schema does not compile")


def _compare(schema, root):
    table, chance = root_layout(root), random.Random(0)
    valid = [samples.written(value, chance) for value in samples.rich_values(root, 10, seed=0)]
    damaged = [samples.damaged(buffer, chance) for buffer in valid * _DAMAGES]
    buffers = [buffer.data for buffer in (*valid, *damaged)]
    verdicts = flatc.cpp_accepts(schema, table.full_name.replace(".", "::"), buffers)
    assert all(verdicts[: len(valid)])
    assert set(verdicts[len(valid) :]) == {True, False}
    for (data, description, _), cpp_accepts in zip(damaged, verdicts[len(valid) :], strict=True):
        assert _is_explained(root, data, cpp_accepts), (description, cpp_accepts, data.hex())


def _is_explained(root, data, cpp_accepts):
    error = _refusal(root, data, errors="surrogateescape")
    if error:
        return not cpp_accepts or _is_deliberate(root_layout(root), error)
    return cpp_accepts or _has_bad_unused_offset(fb.view(root, data, errors="surrogateescape"))


def _has_bad_unused_offset(value):
    """Whether an unread union stores an offset that leads nowhere, or a struct's tag has none."""
    if isinstance(value, fb.Union):
        if value.value is None:
            return isinstance(layout_of(type(value)).by_attr[value.tag].type, layout.Struct)
        return _has_bad_unused_offset(value.value)
    plan = getattr(value, "_fb_plan", None)
    if plan is None or plan.kind != "table":
        return bool(plan) and plan.kind == "vector" and any(map(_has_bad_unused_offset, value))
    for slot in (slot for slot in plan.slots if not slot.is_tag):
        held = getattr(value, slot.name)
        if slot.plan.kind == "union" and (not held or isinstance(held.value, fb.UnknownMember)):
            with opened(value._fb_place()) as region:
                position = locate(region, value._fb_place(), slot)
                if position and not 0 < read_u32(region.data, position)[0] < region.end - position:
                    return True
        elif _has_bad_unused_offset(held):
            return True
    return False


def _refusal(root, data, **options):
    try:
        fb.verify(root, data, **options)
    except fb.DecodeError as error:
        return error
    return None


def _is_deliberate(table, error):
    """Whether C++ leaves out the check that failed."""
    if "too small for its own header" in error.reason:
        return True
    slots = list(_slots_along(table, error.path))
    if not slots:
        return False
    last = slots[-1]
    is_element = re.search(rf"\.{last.name}\[\d+\](\.\w+)?$", error.path)
    return (
        any(slot.field.deprecated for slot in slots)
        or (last.is_tag and "the field is not aligned" in error.reason)
        or (is_element and error.reason == "an offset is zero")
        or (isinstance(last.field.type, layout.Union) and "required" in error.reason)
    )


def _slots_along(current, path):
    for name in re.findall(r"\.(\w+)", path):
        if isinstance(current, layout.Union):
            current = current.by_attr[name].type
        else:
            slot = next(slot for slot in current.vtable_slots if slot.name == name)
            yield slot
            current = getattr(slot.field.element, "table", slot.field.element)


_DIFFERENCES = """
table Leaf {}
union Small { Leaf }
union Wide : int { Leaf }
table Needy { must: Small (required); }
table Root {
  text: string;
  old: string (deprecated);
  wide: Wide;
  texts: [string];
  needy: Needy;
  flex: [ubyte] (flexbuffer);
  inner: [ubyte] (nested_flatbuffer: "Root");
  leaves: [Leaf];
}
root_type Root;
"""
_TEXT, _OLD, _WIDE_TYPE, _WIDE, _TEXTS, _NEEDY, _FLEX, _INNER, _LEAVES = range(9)


def _root_with(field_id, content, *, field_offset=4, target=0):
    """A root of one field, an offset to byte `target` of `content`, which starts at byte 40."""
    entries = [field_offset * (index == field_id) for index in range(12)]
    vtable = struct.pack("<14H", 28, 8, *entries)
    return struct.pack("<I28siI", 32, vtable, 28, 4 + target) + content


def _vector(payload, count=None):
    return struct.pack("<I", len(payload) if count is None else count) + payload


def _leaves_sharing_one_table(count):
    offsets = struct.pack(f"<{count}I", *range(4 * count + 4, 4, -4))
    return _root_with(_LEAVES, _vector(offsets, count) + struct.pack("<HHi", 4, 4, 4))


def _texts_sharing_one_string(count, length):
    offsets = struct.pack(f"<{count}I", *range(4 * count, 0, -4))
    return _root_with(_TEXTS, _vector(offsets, count) + _vector(b"x" * length) + b"\0")


def _nested(depth):
    data = _root_with(_TEXT, _vector(b"") + bytes(4))
    for _ in range(depth - 1):
        data = _root_with(_INNER, _vector(data))
    return data


def _needy(tag):
    tables = struct.pack("<4HiIi2Hi", 8, 12, 8, 4, 8, 12, tag, 4, 4, 4)
    return _root_with(_NEEDY, tables, target=8)


@pytest.mark.parametrize(
    ("sound", "unsound", "reason"),
    [
        pytest.param(
            _root_with(_TEXT, _vector(b"a") + b"\0"),
            _root_with(_TEXT, _vector(b"\xff") + b"\0"),
            "not UTF-8",
            id="UTF-8",
        ),
        pytest.param(
            _root_with(_OLD, _vector(b"a") + b"\0"),
            _root_with(_OLD, _vector(b"a", count=999) + b"\0"),
            "runs past the end",
            id="deprecated fields",
        ),
        pytest.param(
            _root_with(_WIDE_TYPE, bytes(8), field_offset=8),
            _root_with(_WIDE_TYPE, bytes(8), field_offset=9),
            "not aligned",
            id="wide tags",
        ),
        pytest.param(
            _root_with(_TEXTS, _vector(struct.pack("<I", 4), 1) + bytes(8)),
            _root_with(_TEXTS, _vector(struct.pack("<I", 0), 1) + bytes(8)),
            "an offset is zero",
            id="zero offsets in vectors",
        ),
        pytest.param(
            struct.pack("<I2Hi", 8, 4, 4, 4),
            struct.pack("<I2Hi", 8, 2, 4, 4),
            "too small",
            id="short vtables",
        ),
        pytest.param(_needy(tag=1), _needy(tag=0), "required", id="required unions"),
        pytest.param(_nested(64), _nested(65), "max_depth=64", id="depth of nested buffers"),
        pytest.param(
            _texts_sharing_one_string(10, 4000),
            _texts_sharing_one_string(8000, 4000),
            "max_expansion=64",
            id="expansion",
        ),
    ],
)
def test_we_refuse_what_cpp_accepts(sound, unsound, reason):
    root = fb.parse_schema(_DIFFERENCES).root
    assert flatc.cpp_accepts(_DIFFERENCES, "Root", [sound, unsound]) == [True, True]
    assert _refusal(root, sound) is None
    assert reason in _refusal(root, unsound).reason


def test_only_our_size_prefix_bounds_later_reads():
    root = fb.parse_schema(_DIFFERENCES).root
    whole = fb.encode(root(text="some text"), size_prefixed=True)
    cut = struct.pack("<I", len(whole) - 12) + whole[4:]
    assert flatc.cpp_accepts(_DIFFERENCES, "Root", [cut], size_prefixed=True) == [True]
    assert "runs past the end" in _refusal(root, cut, size_prefixed=True).reason


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(_root_with(_FLEX, _vector(b"\xff\xff\xff")), id="flexbuffers"),
        pytest.param(_root_with(_WIDE, bytes(8), target=999), id="the offset of NONE"),
    ],
)
def test_we_accept_what_cpp_refuses(data):
    assert flatc.cpp_accepts(_DIFFERENCES, "Root", [data]) == [False]
    assert _refusal(fb.parse_schema(_DIFFERENCES).root, data) is None


def test_only_cpp_needs_the_value_of_a_struct_member():
    schema = "struct S { x: int; } union U { S } table T { u: U; } root_type T;"
    data = flatc.to_binary(schema, {"u_type": "S"})
    assert flatc.cpp_accepts(schema, "T", [data]) == [False]
    assert _refusal(fb.parse_schema(schema).root, data) is None


def test_only_cpp_counts_tables(engine):
    buffers = [_leaves_sharing_one_table(count) for count in (999_999, 1_000_000)]
    assert flatc.cpp_accepts(_DIFFERENCES, "Root", buffers) == [True, False]
    if engine == "c" or _IS_LONG:
        assert _refusal(fb.parse_schema(_DIFFERENCES).root, buffers[1]) is None
