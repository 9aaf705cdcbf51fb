"""Real files go through `dump` and `encode` unharmed."""

from pathlib import Path

import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus, corpus_files, runtime

MODELS = corpus_files("*/models/*") + corpus_files("torch/*.ptmf")
SCHEMAS = {
    "tflite": "tflite/schema.fbs",
    "mnn": "mnn/current/MNN.fbs",
    "mindspore": "mindspore/current/model.fbs",
    "torch": "torch/mobile_bytecode.fbs",
}
WITH_OUTSIDE_WEIGHTS = "simple_group_norm_op"
OLD_MINDSPORE = ("lenet_train_r1.1.ms", "retinaface0924.ms")


def rewritten(cli, schema, model):
    assert cli("dump", "-s", schema, model, "-o", "model.json").status == 0
    assert cli("encode", "-s", schema, "model.json", "-o", "model.bin") == (0, b"", "")
    return Path("model.bin").read_bytes()


@pytest.mark.parametrize("name", [name for name in MODELS if WITH_OUTSIDE_WEIGHTS not in name])
def test_a_model_keeps_its_values_bit_for_bit(cli, name):
    model, is_old = corpus(name), name.endswith(OLD_MINDSPORE)
    schema = corpus("mindspore/1.3.0/model_v0.fbs" if is_old else SCHEMAS[name.split("/")[0]])
    root = fb.load_schema(schema).root
    # Equal bytes prove equal bits, which comparing floats would not.
    assert rewritten(cli, schema, model) == fb.encode(
        fb.drop_unknown(fb.decode(root, model.read_bytes()))
    )
    report = fb.verify(root, model.read_bytes())
    sizes = {"header": len(report.header), "trailing bytes": model.stat().st_size - report.end}
    dropped = [f"({name}): length {size} -> 0" for name, size in sizes.items() if size]
    done = cli("diff", "-s", schema, model, "model.bin")
    assert (done.status, done.lines, done.err) == (bool(dropped), dropped, "")


def test_litert_gives_the_same_outputs(cli):
    litert = runtime("ai_edge_litert.interpreter")

    def outputs(content):
        interpreter = litert.Interpreter(model_content=content)
        interpreter.allocate_tensors()
        (fed,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
        for seed in range(3):
            image = numpy.random.default_rng(seed).integers(-128, 128, fed["shape"], fed["dtype"])
            interpreter.set_tensor(fed["index"], image)
            interpreter.invoke()
            yield interpreter.get_tensor(result["index"]).tolist()

    model = corpus("tflite/models/vww_96_int8.tflite")
    again = rewritten(cli, corpus(SCHEMAS["tflite"]), model)
    assert list(outputs(again)) == list(outputs(model.read_bytes()))


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ("monster_test.fbs", "monsterdata_test.json"),
        ("monster_test.fbs", "unicode_test.json"),
        ("monster_extra.fbs", "monsterdata_extra.json"),
        ("optional_scalars.fbs", "optional_scalars.json"),
        ("optional_scalars.fbs", "optional_scalars_defaults.json"),
        ("evolution_test/evolution_v2.fbs", "evolution_test/evolution_v2.json"),
        ("union_vector/union_vector.fbs", "union_vector/union_vector.json"),
    ],
)
def test_json_files_give_the_values_that_flatc_gives(cli, schema, text):
    folder = corpus("flatbuffers")
    schema, text, include = folder / schema, folder / text, ("-I", folder / "include_test")
    ours = cli("encode", "-s", schema, *include, text).binary
    theirs = flatc.to_binary(schema, text.read_text(encoding="utf-8"), *include)
    ours, theirs = (flatc.to_text(schema, b, *include, "--defaults-json") for b in (ours, theirs))
    assert ours == theirs


def test_json_that_flatc_encodes_but_cannot_print(cli, write):
    schema = corpus("flatbuffers/evolution_test/evolution_v1.fbs")
    text = schema.with_suffix(".json")
    assert "j_type must say which member" in cli("encode", "-s", schema, text).err
    done = cli("encode", "-s", schema, text, "--skip-unknown")
    theirs = write("theirs.bin", flatc.to_binary(schema, text.read_text()))
    assert cli("diff", "-s", schema, theirs, "-", stdin=done.binary) == (0, b"", "")


def test_json_with_64_bit_fields_gives_the_values_of_its_published_buffer(cli):
    schema = corpus("flatbuffers/64bit/test_64bit.fbs")
    ours = cli("encode", "-s", schema, schema.with_suffix(".json")).binary
    assert cli("diff", "-s", schema, schema.with_suffix(".bin"), "-", stdin=ours) == (0, b"", "")


def test_json_that_flatc_refuses(cli):
    schema = corpus("flatbuffers/alignment_test.fbs")
    text = schema.with_suffix(".json")
    with pytest.raises(flatc.Refused, match="small_structs"):
        flatc.to_binary(schema, text.read_text())
    assert "small_structs" in cli("encode", "-s", schema, text).error
