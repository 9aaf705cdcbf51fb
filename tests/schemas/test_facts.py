"""Loaded layouts against the generated code that MNN, MindSpore, PyTorch and TFLite ship."""

import json

import pytest

from reflectfb import _layout as layout

from ..support.outside import fact
from .judging import corpus_schema

pytestmark = pytest.mark.one_engine


def facts(name):
    return json.loads(fact(f"{name}.json").read_text())


def table_names(*schemas):
    definitions = (d for name in schemas for d in corpus_schema(name)._contents.definitions)
    return {definition.name for definition in definitions if isinstance(definition, layout.Table)}


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("mnn_caffe_scalar_fields", "mnn/1.2.0/CaffeOp.fbs"),
        ("mindspore_v0_scalar_fields", "mindspore/1.3.0/model_v0.fbs"),
    ],
)
def test_scalar_fields_have_their_offsets_types_and_defaults(name, schema):
    for table, fields in facts(name).items():
        slots = layout.attached_layout(corpus_schema(schema)[table]).vtable_slots
        found = {}
        for slot in slots:
            scalar = layout.UINT8 if slot.is_tag else layout.scalar_of(slot.field.type)
            if scalar and not slot.field.deprecated:
                stored = "uint8" if scalar is layout.BOOL else scalar.name
                found[slot.name] = [slot.vtable_offset, stored, slot.field.default or 0]
        scalars = {scalar.name: scalar for scalar in layout.SCALARS}
        expected = {
            field: [offset, stored, scalars[stored].stored(default)]
            for field, (offset, stored, default) in fields.items()
        }
        assert found == expected, table


def test_mindspore_v0_has_its_tables():
    assert set(facts("mindspore_v0_tables")["tables"]) <= table_names(
        "mindspore/1.3.0/model_v0.fbs"
    )


def test_mindspore_and_tflite_have_their_tables():
    found = table_names(
        "mindspore/current/model.fbs", "mindspore/current/gpu_cache.fbs", "tflite/schema.fbs"
    )
    assert set(facts("mindspore_and_tflite_tables")["tables"]) <= found


def test_torch_structs_have_their_sizes():
    schema, sizes = corpus_schema("torch/mobile_bytecode.fbs"), facts("torch_mobile_struct_sizes")
    assert {name: layout.attached_layout(schema[name]).size for name in sizes} == sizes


def test_tflite_operators_have_their_values():
    operators = corpus_schema("tflite/schema.fbs")["BuiltinOperator"]
    expected = facts("tflite_builtin_operators")
    assert len(expected) == 206
    assert {name: operators[name] for name in expected} == expected
