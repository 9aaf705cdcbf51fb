"""`decode_dynamic` reads what flatc reads, with the checks of `decode`."""

import functools
import math
import random

import pytest

import reflectfb as fb

from ..support import flatc, outside, sample
from . import generated

ANIMAL = fb.type_table(sample.Animal)


def same(ours, flatcs):
    """flatc prints bytes as numbers, and floats to 6 decimals."""
    if isinstance(ours, dict):
        return list(ours) == list(flatcs) and all(same(ours[key], flatcs[key]) for key in ours)
    if isinstance(ours, list):
        return len(ours) == len(flatcs) and all(map(same, ours, flatcs))
    if isinstance(ours, float):
        return math.isclose(ours, flatcs, abs_tol=1e-6)
    return ours == (bytes(flatcs) if isinstance(ours, bytes) else flatcs)


@functools.cache
def read_by_flatc(schema, model):
    return flatc.to_data(outside.corpus(schema), outside.corpus(model).read_bytes())


@pytest.fixture(scope="module")
def mnn_tables(tmp_path_factory):
    return fb.load_type_tables(*generated.mnn_headers("current", tmp_path_factory.mktemp("mnn")))


@pytest.mark.parametrize("model", outside.corpus_files("mnn/models/*.mnn"))
def test_mnn_models_decode_from_headers_alone(model, mnn_tables):
    net = fb.decode_dynamic(mnn_tables["Net"], outside.corpus(model).read_bytes())
    assert net["oplists"]
    assert same(net, read_by_flatc("mnn/current/MNN.fbs", model))


@pytest.mark.parametrize(
    ("schema", "root", "model"),
    [
        ("tflite/schema.fbs", "Model", "tflite/models/trained_lstm_int8.tflite"),
        ("tflite/schema.fbs", "Model", "tflite/models/sparse_tensor.tflite"),
        ("torch/mobile_bytecode.fbs", "Module", "torch/values.ptmf"),
        ("mindspore/current/model.fbs", "MetaGraph", "mindspore/models/parallel.ms"),
    ],
)
def test_other_formats(schema, root, model):
    table = generated.tables(outside.corpus(schema))[root]
    decoded = fb.decode_dynamic(table, outside.corpus(model).read_bytes())
    assert same(decoded, read_by_flatc(schema, model))


def test_every_kind_of_field():
    decoded = fb.decode_dynamic(ANIMAL, flatc.to_binary(sample.SCHEMA, sample.OTTER))
    # Type tables do not know of flags or of nested buffers.
    egg = decoded["egg"]
    assert decoded == sample.OTTER | {"skills": 513, "photo": b"\1\2\3", "egg": egg}
    assert fb.decode_dynamic(fb.type_table(sample.Tag), egg) == sample.OTTER["egg"]


def test_only_stored_fields_appear():
    tag, table = sample.Tag(name="a"), fb.type_table(sample.Tag)
    assert fb.decode_dynamic(table, fb.encode(tag)) == {"name": "a"}
    forced = fb.encode(tag, force_defaults=True)
    assert fb.decode_dynamic(table, forced) == {"name": "a", "weight": 5}


def test_without_names_fields_and_members_are_numbered():
    table = generated.tables(sample.SCHEMA, "--reflect-types")["Animal"]
    value = {"name": "x", "mood": "ANGRY", "toy_type": "spare", "toy": {"name": "ball"}}
    assert fb.decode_dynamic(table, flatc.to_binary(sample.SCHEMA, value)) == {
        "field_0": "x",
        "field_6": -3,
        "field_16_type": "member_2",
        "field_16": {"field_0": "ball"},
    }


def test_keys_are_the_tables_own_names():
    schema = """
    enum F: ubyte (bit_flags) { A, B } struct S { f: F; from: [ubyte:2]; } union U { S }
    table T { class: U; self: int; } root_type T;
    """
    value = {"class_type": "S", "class": {"f": "B", "from": [1, 2]}, "self": 1}
    decoded = fb.decode_dynamic(generated.tables(schema)["T"], flatc.to_binary(schema, value))
    assert decoded == {"class_type": "S", "class_": {"f": "B", "from": b"\1\2"}, "self": 1}


def test_what_a_newer_schema_added():
    old = "enum E: byte { A } table X {} union U { X } table T { e: E; u: U; }"
    new = "enum E: byte { A, B } table X {} union U { X, y: X } table T { e: E; u: U; n: int; }"
    buffer = flatc.to_binary(new + "root_type T;", {"e": "B", "u_type": "y", "u": {}, "n": 1})
    decoded = fb.decode_dynamic(generated.tables(old)["T"], buffer)
    assert decoded == {"e": 1, "u_type": 2, "u": fb.UnknownMember(2)}


def test_a_wide_tag_whose_width_is_not_stated_is_refused_and_not_misread():
    saved = generated.tables("table X {} union U: int { X = 300 } table T { u: U; }")["T"].to_data()
    del saved["tables"][1]["widths"]
    table = fb.TypeTable.from_data(saved)["T"]
    with pytest.raises(fb.SchemaError, match=r"U\.X: tag 300 needs more than a byte"):
        fb.decode_dynamic(table, fb.encode(sample.Tag(name="")))


@pytest.mark.parametrize("read", [fb.decode_dynamic, fb.format_dynamic])
def test_reading_options(read):
    otter = sample.otter()
    buffer = fb.encode(otter)
    expected = read(ANIMAL, buffer)
    assert read(ANIMAL, fb.encode(otter, size_prefixed=True), size_prefixed=True) == expected
    assert read(ANIMAL, memoryview(bytearray(buffer)), identifier="ANML") == expected
    with pytest.raises(fb.DecodeError, match="identifier"):
        read(ANIMAL, buffer, identifier="PLNT")
    with pytest.raises(fb.DecodeError, match="max_depth=1"):
        read(ANIMAL, buffer, limits=fb.Limits(max_depth=1))


def test_strings_that_are_not_utf8():
    buffer = fb.encode(sample.Animal(name="\udcff"), errors="surrogateescape")
    assert fb.decode_dynamic(ANIMAL, buffer, errors="replace") == {"name": "\ufffd"}
    with pytest.raises(fb.DecodeError, match=r"\$\.name: the string is not UTF-8"):
        fb.decode_dynamic(ANIMAL, buffer)


@fb.table
class Fork:
    left: "Fork | None" = None
    right: "Fork | None" = None


def test_expansion_is_limited():
    fork = Fork()
    for _ in range(40):
        fork = Fork(left=fork, right=fork)
    with pytest.raises(fb.DecodeError, match="max_expansion"):
        fb.decode_dynamic(
            fb.type_table(Fork),
            fb.encode(fork, share=True, limits=fb.Limits(max_expansion=2**30)),
            limits=fb.Limits(max_expansion=1),
        )


def test_damage_is_found_wherever_decode_finds_it():
    # Without what type tables do not carry: required fields, nested buffers, forced alignment.
    schema = sample.SCHEMA
    for attribute in ("(required)", "(key)", "(force_align: 16)", '(nested_flatbuffer: "Tag")'):
        schema = schema.replace(attribute, "")
    cls, sound, chance = fb.parse_schema(schema).root, fb.encode(sample.otter()), random.Random(1)
    refused = 0
    for position in range(len(sound)):
        buffer = bytearray(sound)
        buffer[position] ^= 1 << chance.randrange(8)
        try:
            fb.decode(cls, buffer, identifier=None, errors="replace")
        except fb.DecodeError:
            refused += 1
            with pytest.raises(fb.DecodeError):
                fb.format_dynamic(ANIMAL, buffer)
        else:
            assert fb.format_dynamic(ANIMAL, buffer).startswith("{ ")
    assert refused > len(sound) // 4


def test_the_root_is_a_table():
    with pytest.raises(fb.SchemaError, match=r"zoo\.Point: the root of a buffer must be a table"):
        fb.decode_dynamic(fb.type_table(sample.Point), bytes(12))
    with pytest.raises(TypeError, match="expected a TypeTable"):
        fb.decode_dynamic(sample.Animal, bytes(12))
