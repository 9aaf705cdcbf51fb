import json

import attrs
import pytest

import reflectfb as fb
from examples.mnn import convolutions, graph, layers, op_types, tensors

from ..support import flatc, outside
from ..type_tables import generated
from .running import assert_follows, classes_of, run

CAFFE_OP = classes_of(convolutions, layers)
STORED_AS = {"BOOL": "uint8", "CHAR": "int8", "INT": "int32", "FLOAT": "float32"}


@pytest.mark.one_engine
def test_the_42_type_tables():
    ours = {name: generated.as_fact(fb.type_table(cls)) for name, cls in CAFFE_OP.items()}
    assert len(ours) == 42
    assert ours == generated.caffe_facts()


@pytest.mark.one_engine
def test_the_scalar_fields():
    facts = json.loads(outside.fact("mnn_caffe_scalar_fields.json").read_text())
    for name, expected in facts.items():
        rows = zip(
            attrs.fields(CAFFE_OP[name]), fb.type_table(CAFFE_OP[name]).type_codes, strict=True
        )
        assert expected == {
            field.name: [4 + 2 * index, STORED_AS[code.base_type.name], field.default]
            for index, (field, code) in enumerate(rows)
            if field.default is not None
        }


@pytest.mark.one_engine
def test_the_graph_follows_the_schema():
    classes = classes_of(graph, op_types, tensors)
    assert_follows(outside.corpus("mnn/1.2.0/MNN.fbs"), classes, partial=("Net", "OpParameter"))


def test_layers_are_listed_from_headers(tmp_path):
    model = outside.corpus("mnn/models/squeezenetv1.1.mnn")
    lines = run("mnn.list_layers", model, *generated.mnn_headers("current", tmp_path)).splitlines()
    ops = flatc.to_data(outside.corpus("mnn/current/MNN.fbs"), model.read_bytes())["oplists"]
    assert [line.split("\t")[:2] for line in lines] == [[op["type"], op["name"]] for op in ops]
    assert lines[1].endswith(f"\t{ops[1]['main']['common']['outputCount']} channels")


def test_an_edited_convolution_runs_in_mnn(tmp_path):
    outside.runtime("MNN")
    from examples.mnn.edit_convolution import run as infer

    model, edited = outside.corpus("mnn/models/slim-320.mnn"), tmp_path / "edited.mnn"
    # This layer gives the first 3600 boxes, and nothing else depends on it.
    printed = run("mnn.edit_convolution", model, edited, "246", 2)
    assert "scores: changed by up to 0.0000" in printed
    before, after = infer(model), infer(edited)
    assert before["boxes"][0, :3600].any()
    before["boxes"][0, :3600] *= 2
    assert after["boxes"].tolist() == before["boxes"].tolist()


def test_the_parts_that_the_example_does_not_declare_are_kept():
    data = outside.corpus("mnn/models/nasnet.mnn").read_bytes()
    with pytest.raises(fb.DecodeError, match=r"\$\.oplists\[\d+\]\.main"):
        fb.decode(graph.Net, data, strict=True)
    document = fb.Document(graph.Net, data)
    document.root.oplists[1].name = "a longer name than it had before, by some way"
    schema = outside.corpus("mnn/current/MNN.fbs")
    expected = flatc.to_data(schema, data)
    expected["oplists"][1]["name"] = document.root.oplists[1].name
    assert flatc.to_data(schema, bytes(document)) == expected
