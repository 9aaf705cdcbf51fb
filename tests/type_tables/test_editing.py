"""Edits through generated headers alone, judged by flatc with the real schema and by runtimes."""

import numpy
import pytest

import reflectfb as fb
from reflectfb._cli import main

from ..documents.test_models import litert_outputs
from ..support import flatc, outside
from . import generated

TEXT = """
    struct Wide (force_align: 32) { a: int; }
    table Inner { big: long; }
    table T {
      name: string; hp: short = 100; wide: Wide; wides: [Wide];
      floats: [float] (force_align: 32); inner: [ubyte] (nested_flatbuffer: "Inner");
      secret: string;
    }
    root_type T; file_identifier "EDIT";
"""
VALUES = {
    "name": "a",
    "wide": {"a": 1},
    "wides": [{"a": 2}],
    "floats": [1.0],
    "inner": {"big": 7},
    "secret": "hunter2",
}


def root_of(schema, name):
    return fb.schema_of(generated.tables(schema)[name]).root


def through_document(root, data, edit):
    document = fb.Document(root, data)
    edit(document.root)
    return bytes(document)


def through_decode(root, data, edit):
    edit(value := fb.decode(root, data))
    return fb.encode(value)


each_way = pytest.mark.parametrize("edited", [through_document, through_decode])


@each_way
@pytest.mark.parametrize("length", [2, 9, 21, 300])
def test_defaults_alignment_and_the_identifier_survive(edited, length):
    def edit(value):
        value.name, value.hp, value.secret = "n" * length, 0, None
        value.floats = [2.5] * length
        value.wides = [type(value.wide)(0x01020304)] * length
        value.wide.a = 0x05060708

    data = edited(root_of(TEXT, "T"), flatc.to_binary(TEXT, VALUES), edit)
    changes = {"name": "n" * length, "hp": 0, "floats": [2.5] * length, "wide": {"a": 0x05060708}}
    expected = VALUES | changes | {"wides": [{"a": 0x01020304}] * length}
    del expected["secret"]
    assert flatc.to_data(TEXT, data) == expected
    assert (data[4:8], b"hunter2" in data) == (b"EDIT", False)
    starts = [numpy.float32(2.5).tobytes(), b"\4\3\2\1", b"\x08\7\6\5"]
    assert [data.index(start) % 32 for start in starts] == [0, 0, 0]
    assert data.index((7).to_bytes(8, "little")) % 8 == 0


@each_way
def test_what_is_added_is_aligned_for_any_schema(edited):
    root = root_of(TEXT, "T")
    wide = fb.schema_of(generated.tables(TEXT)["T"])["Wide"]
    inner = fb.decode(root, flatc.to_binary(TEXT, VALUES)).inner

    def edit(value):
        value.wide, value.wides, value.inner = wide(0x05060708), [wide(0x01020304)], inner

    for name in ("", "four", "eight ch", "twelve chars"):
        data = edited(root, flatc.to_binary(TEXT, {"name": name}), edit)
        assert [data.index(start) % 32 for start in (b"\4\3\2\1", b"\x08\7\6\5")] == [0, 0]
        assert data.index(inner) % 8 == 0


@each_way
@pytest.mark.one_engine
@pytest.mark.parametrize("name", ["vww_96_int8", "trained_lstm_int8", "simple_group_norm_op"])
def test_litert_runs_a_model_whose_tensors_are_renamed(edited, name):
    schema = outside.corpus("tflite/schema.fbs")
    original = outside.corpus(f"tflite/models/{name}.tflite").read_bytes()

    def edit(model):
        model.description = "edited through its header " * 10
        for tensor in model.subgraphs[0].tensors:
            tensor.name = f"renamed/{tensor.name}"
        weights = max(model.buffers, key=lambda buffer: len(buffer.data or b""))
        weights.data = weights.data and bytes(bytearray(weights.data))

    data = edited(root_of(schema, "tflite.Model"), original, edit)
    assert b"renamed/" in data
    numpy.testing.assert_equal(litert_outputs(data), litert_outputs(original))


@each_way
@pytest.mark.one_engine
def test_mnn_runs_an_edited_model(edited, tmp_path):
    outside.runtime("MNN")
    from examples.mnn.edit_convolution import run as infer

    model = outside.corpus("mnn/models/slim-320.mnn")
    tables = fb.load_type_tables(*generated.mnn_headers("current", tmp_path))
    root = fb.schema_of(tables["Net"]).root

    def edit(net):
        net.bizCode = "edited through its headers"
        # This layer gives the first 3600 boxes, and nothing else depends on it.
        (layer,) = (op.main.value for op in net.oplists if op.name == "246")
        layer.weight = [2 * weight for weight in layer.weight]
        layer.bias = [2 * bias for bias in layer.bias]

    (tmp_path / "edited.mnn").write_bytes(edited(root, model.read_bytes(), edit))
    before, after = infer(model), infer(tmp_path / "edited.mnn")
    before["boxes"][0, :3600] *= 2
    assert after["boxes"].tolist() == before["boxes"].tolist()


def test_a_guessed_type_table_is_edited_as_a_draft_is():
    data = flatc.to_binary(TEXT, VALUES)
    assert "reflectfb_guess" in fb.schema_of(fb.infer_type_table(data)).to_fbs()
    assert "reflectfb_guess" not in fb.schema_of(generated.tables(TEXT)["Inner"]).to_fbs()


@pytest.mark.one_engine
def test_the_command_line_edits_and_makes_columns_from_a_header(tmp_path):
    parquet = outside.library("pyarrow.parquet")
    header, buffer, log = (tmp_path / name for name in ("t_generated.h", "t.bin", "t.log"))
    header.write_text(generated.header(TEXT))
    buffer.write_bytes(flatc.to_binary(TEXT, VALUES))
    log.write_bytes(flatc.to_binary(TEXT, {"hp": 5}, "--size-prefixed") * 2)
    schema, columns = ["-s", str(header), "--root", "T"], str(tmp_path / "t.parquet")
    assert main(["edit", *schema, str(buffer), "--set", "hp=0", "--in-place"]) == 0
    assert flatc.to_data(TEXT, buffer.read_bytes()) == VALUES | {"hp": 0}
    assert main(["dump", *schema, "--stream", str(log), "-o", columns]) == 0
    assert parquet.read_table(columns)["hp"].to_pylist() == [5, 5]
