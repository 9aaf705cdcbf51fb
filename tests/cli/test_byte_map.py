"""Where the bytes go, judged by flatc's own annotations and by the format's rules."""

import re

import hypothesis
import pytest
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb._codec.roots import find_root, root_plan
from reflectfb._inspect.byte_map import ByteMap
from reflectfb._inspect.hex_lines import annotate, caption

from ..support import flatc, sample
from ..support.outside import corpus
from .samples import NODE, OLD, doubling_buffer, newer_buffer


def mapped(cls, buffer, size_prefixed=False):
    """The map, after checking that its sizes add up and that its lines cover every byte."""
    root = find_root(root_plan(cls), buffer, size_prefixed, errors="surrogateescape")
    byte_map, data = ByteMap(root), memoryview(buffer)
    assert byte_map.root.size == sum(dict(byte_map.kinds()).values()) == len(buffer)
    covered = set()
    for section in byte_map.sections:
        caption(section, data)
        for line in annotate(section, data):
            covered.update(range(line.start, line.start + line.size))
    assert covered == set(range(len(buffer)))
    return byte_map


def branch(byte_map, path):
    found = byte_map.root
    for name in path.split("."):
        found = found.children[name]
    return found


@pytest.mark.parametrize(
    ("schema", "model"),
    [
        ("tflite/schema.fbs", "tflite/models/trained_lstm_int8.tflite"),
        ("mnn/current/MNN.fbs", "mnn/models/squeezenetv1.1.mnn"),
        ("mindspore/current/model.fbs", "mindspore/models/parallel.ms"),
    ],
)
def test_objects_start_where_flatc_finds_them(tmp_path, schema, model):
    buffer = corpus(model).read_bytes()
    (tmp_path / "data.bin").write_bytes(buffer)
    flatc.run("--annotate", corpus(schema), "--", "data.bin", cwd=tmp_path)
    text = (tmp_path / "data.afb").read_text()
    listed = re.findall(r"^(?:root_)?(table|vtable|string|vector) .*:\n +\+0x(\w+)", text, re.M)
    sections = mapped(fb.load_schema(corpus(schema)).root, buffer).sections
    found = {(section.kind, section.start) for section in sections if section.type}
    assert found == {(kind, int(at, 16)) for kind, at in listed}


def test_sizes_by_kind_and_by_path():
    schema = "table R { s: string; v: [short]; b: byte; } root_type R;"
    buffer = flatc.to_binary(schema, {"s": "hello", "v": [1, 2, 3], "b": 1})
    byte_map = mapped(fb.parse_schema(schema).root, buffer)
    stored = {"header": 4, "vtable": 4 + 3 * 2, "table": 4 + 4 + 4 + 1, "string": 10, "vector": 10}
    assert dict(byte_map.kinds()) == {**stored, "padding": len(buffer) - sum(stored.values())}
    assert [branch(byte_map, name).size for name in "svb"] == [4 + 12, 4 + 12, 1]


def test_a_shared_object_counts_once():
    animal = sample.Animal(name="x", aliases=["y" * 99] * 3)
    aliases = branch(mapped(sample.Animal, fb.encode(animal, share=True)), "aliases")
    assert (aliases.own["string"], aliases.shared) == (4 + 99 + 1, 2)


def test_shared_tables_are_walked_once():
    byte_map = mapped(fb.parse_schema(NODE).root, doubling_buffer(10))
    assert dict(byte_map.kinds()) == {"header": 4, "vtable": 12, "table": 10 * 12 + 4}
    assert branch(byte_map, "right").size == 4


def test_unknown_fields_and_what_they_lead_to():
    byte_map = mapped(fb.parse_schema(OLD).root, newer_buffer())
    assert branch(byte_map, "items.(unknown field 1)").size == 4
    (note,) = [b for b in byte_map.sections if b"twelve" in newer_buffer()[b.start : b.end]]
    assert (note.kind, note.branch.name) == ("unknown", "(unreached bytes)")


@pytest.mark.parametrize("size_prefixed", [False, True])
def test_header_and_trailing_bytes(size_prefixed):
    buffer = fb.encode(sample.otter(), size_prefixed=size_prefixed) + b"tail"
    first, *_, last = mapped(sample.Animal, buffer, size_prefixed).sections
    assert (first.kind, first.end) == ("header", 12 if size_prefixed else 8)
    assert (last.kind, buffer[last.start :]) == ("trailing", b"tail")


def test_lines_say_what_is_stored():
    buffer = flatc.to_binary(sample.SCHEMA, sample.OTTER)
    sections = list(mapped(sample.Animal, buffer).sections)
    lines = [line for section in sections for line in annotate(section, memoryview(buffer))]
    assert {
        ("mood", "ANGRY (-3)"),
        ("skills", "SWIM DIG (513)"),
        ("home.corners[1].y", "4"),
        ("toy_type", "spare (2)"),
        ("[0]", "0.5, 2.0"),
        ("mass", "absent"),
    } <= {(line.label, line.value) for line in lines}
    assert {line.target for line in lines} - {None} == {
        section.start for section in sections if section.type
    }


def test_64_bit_offsets():
    schema = fb.load_schema(corpus("flatbuffers/64bit/test_64bit.fbs"))
    byte_map = mapped(schema.root, corpus("flatbuffers/64bit/test_64bit.bin").read_bytes())
    assert "unknown" not in dict(byte_map.kinds())


@hypothesis.settings(max_examples=300)
@hypothesis.given(st.dictionaries(st.integers(8, 500), st.integers(0, 64), max_size=3))
def test_whatever_verifies_adds_up(changes):
    buffer = bytearray(fb.encode(sample.otter()))
    for position, byte in changes.items():
        buffer[position] = byte
    try:
        fb.verify(sample.Animal, buffer, errors="surrogateescape")
    except fb.DecodeError:
        with pytest.raises(fb.DecodeError):
            mapped(sample.Animal, buffer)
    else:
        mapped(sample.Animal, buffer)


def test_the_overhead_is_offsets_vtables_and_padding():
    schema = "table T {} table R { v: [T]; n: int; } root_type R;"
    buffer = flatc.to_binary(schema, {"v": [{}, {}], "n": 1})
    overhead = mapped(fb.parse_schema(schema).root, buffer).overhead()
    # The root's, one to the vtable of each table, the field's, and the two elements.
    assert overhead["offsets"] == 4 + 3 * 4 + 4 + 2 * 4
    assert overhead["vtables"] == 8 + 4
    # All else is `n` and the vector's length.
    assert sum(overhead.values()) == len(buffer) - 4 - 4


def test_a_block_of_several_megabytes_keeps_its_size():
    buffer = fb.encode(sample.Animal(name="x", photo=bytes(3 * 2**20 + 5)))
    byte_map = ByteMap(find_root(root_plan(sample.Animal), buffer, size_prefixed=False))
    assert dict(byte_map.kinds())["vector"] == 4 + 3 * 2**20 + 5
