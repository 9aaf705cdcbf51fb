"""Real models, and the JSON files of the reference implementation."""

import functools

import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus, corpus_files, runtime

pytestmark = pytest.mark.one_engine

MODELS = {
    "tflite/models/*.tflite": "tflite/schema.fbs",
    "mnn/models/*.mnn": "mnn/current/MNN.fbs",
    "mindspore/models/*.ms": "mindspore/current/model.fbs",
    "torch/*.ptmf": "torch/mobile_bytecode.fbs",
}
OLD_MINDSPORE = ("lenet_train_r1.1.ms", "retinaface0924.ms")

TEXTS = {
    "arrays_test.golden": "arrays_test.fbs",
    "evolution_test/evolution_v1.json": "evolution_test/evolution_v1.fbs",
    "evolution_test/evolution_v2.json": "evolution_test/evolution_v2.fbs",
    "monsterdata_extra.json": "monster_extra.fbs",
    "monsterdata_test.golden": "monster_test.fbs",
    "monsterdata_test.json": "monster_test.fbs",
    "optional_scalars.json": "optional_scalars.fbs",
    "optional_scalars_defaults.json": "optional_scalars.fbs",
    "unicode_test.json": "monster_test.fbs",
    "union_vector/union_vector.json": "union_vector/union_vector.fbs",
}


@functools.cache
def root(schema):
    return fb.load_schema(corpus(schema), include=[corpus("flatbuffers/include_test")]).root


@pytest.mark.parametrize(
    ("model", "schema"),
    [(model, schema) for pattern, schema in MODELS.items() for model in corpus_files(pattern)],
)
def test_models_keep_every_bit(model, schema):
    cls = root("mindspore/1.3.0/model_v0.fbs" if model.endswith(OLD_MINDSPORE) else schema)
    value = fb.decode(cls, corpus(model).read_bytes())
    read = fb.from_json(cls, fb.to_json(value))
    # JSON shows no tail, and no field that the schema lacks.
    ours, theirs = (fb.encode(one, allow_positions=True) for one in (read, fb.drop_unknown(value)))
    assert ours == theirs


@pytest.mark.parametrize(
    ("model", "schema"),
    [
        ("tflite/models/trained_lstm_int8.tflite", "tflite/schema.fbs"),
        ("mnn/models/slim-320-quant-ADMM-50.mnn", "mnn/current/MNN.fbs"),
    ],
)
def test_flatc_rebuilds_a_model_from_our_json(model, schema):
    cls = root(schema)
    value = fb.decode(cls, corpus(model).read_bytes())
    rebuilt = fb.decode(cls, flatc.to_binary(corpus(schema), fb.to_json(value)))
    assert fb.encode(rebuilt) == fb.encode(value)


def test_litert_gives_the_same_outputs_after_json():
    interpreter_class = runtime("ai_edge_litert.interpreter").Interpreter

    def outputs(model):
        interpreter = interpreter_class(model_content=model)
        interpreter.allocate_tensors()
        (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
        chance, results = numpy.random.default_rng(1), []
        for _ in range(5):
            interpreter.set_tensor(
                given["index"], chance.integers(-128, 128, given["shape"], "int8")
            )
            interpreter.invoke()
            results.append(interpreter.get_tensor(taken["index"]).tolist())
        return results, given["quantization"], taken["quantization"]

    cls, original = (
        root("tflite/schema.fbs"),
        corpus("tflite/models/vww_96_int8.tflite").read_bytes(),
    )
    rewritten = fb.encode(fb.from_json(cls, fb.to_json(fb.decode(cls, original))))
    assert outputs(rewritten) == outputs(original)


@pytest.mark.parametrize(("name", "schema"), TEXTS.items())
def test_reference_json_gives_flatcs_values(name, schema):
    cls, text = root(f"flatbuffers/{schema}"), corpus(f"flatbuffers/{name}").read_bytes()
    include = ("-I", corpus("flatbuffers/include_test"))
    flatcs = flatc.to_binary(corpus(f"flatbuffers/{schema}"), text.decode(), *include)
    # This one has a union's value without its tag.
    value = fb.from_json(cls, text, skip_unknown=name.endswith("evolution_v1.json"))
    assert fb.encode(value) == fb.encode(fb.drop_unknown(fb.decode(cls, flatcs)))


def test_reference_json_that_flatc_refuses():
    schema = "flatbuffers/alignment_test.fbs"
    text = corpus("flatbuffers/alignment_test.json").read_text()
    with pytest.raises(flatc.Refused, match="unknown field: small_structs"):
        flatc.to_binary(corpus(schema), text)
    with pytest.raises(fb.DecodeError, match="no field 'small_structs'"):
        fb.from_json(root(schema), text)


def test_reference_json_with_64_bit_offsets():
    # flatc corrupts some 64-bit vectors, so the judge is the binary that the reference ships.
    cls = root("flatbuffers/64bit/test_64bit.fbs")
    value = fb.from_json(cls, corpus("flatbuffers/64bit/test_64bit.json").read_bytes())
    assert value == fb.decode(cls, corpus("flatbuffers/64bit/test_64bit.bin").read_bytes())
