import io
import json
import math
import shutil
import zipfile

import numpy
import pytest

import reflectfb as fb
from examples.tflite import graph, operators, options, tensors

from ..support import flatc, outside
from .running import assert_follows, classes_of, run

ZIP_TAIL = "face_detection_short_range"
WEIGHTS_IN_TAIL = "simple_group_norm_op"
BIAS_IN_TAIL = "jax2tf_arg_0/ReadVariableOp;StatefulPartitionedCall"
TAIL_START = 3328

any_size = pytest.mark.parametrize("description", ["short", "long " * 2001], ids=["less", "more"])


def model(name):
    return outside.corpus(f"tflite/models/{name}.tflite")


def infer(path, given=None):
    """LiteRT's outputs, by default for a fixed random input."""
    litert = outside.runtime("ai_edge_litert.interpreter")
    interpreter = litert.Interpreter(model_content=path.read_bytes())
    interpreter.allocate_tensors()
    (wanted,) = interpreter.get_input_details()
    if given is None:
        given = numpy.random.default_rng(0).uniform(-1, 1, wanted["shape"])
        given *= 127 if wanted["dtype"] == numpy.int8 else 1
    interpreter.set_tensor(wanted["index"], numpy.array(given, wanted["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(o["index"]).tolist() for o in interpreter.get_output_details()]


def weight_positions(path):
    """Where each buffer's data starts, according to LiteRT's own generated code."""
    official = outside.runtime("ai_edge_litert.schema_py_generated")
    root = official.Model.GetRootAs(path.read_bytes())
    buffers = [root.Buffers(index) for index in range(root.BuffersLength())]
    return [
        b.Offset() or b._tab.Vector(b._tab.Offset(4)) for b in buffers if b.Size() or b.DataLength()
    ]


def zip_tail(path):
    data = path.read_bytes()
    return data[data.rindex(b"PK\5\6") :]


def assert_aligned(path):
    assert {position % 16 for position in weight_positions(path)} == {0}


@pytest.mark.one_engine
def test_declarations_follow_the_schema():
    classes = classes_of(graph, operators, options, tensors)
    partial = ("BuiltinOptions", "BuiltinOptions2")
    assert_follows(outside.corpus("tflite/schema.fbs"), classes, partial)


@pytest.mark.one_engine
def test_all_206_operators():
    facts = json.loads(outside.fact("tflite_builtin_operators.json").read_text())
    assert len(facts) == 206
    assert {name: operators.BuiltinOperator[name] for name in facts} == facts


@pytest.mark.parametrize("path", outside.corpus_files("tflite/models/*.tflite"))
def test_the_declarations_cover_every_model(path):
    assert fb.verify(graph.Model, outside.corpus(path).read_bytes()).unknown == []


def test_a_model_built_from_nothing(tmp_path):
    built = tmp_path / "dense.tflite"
    run("tflite.build_model", built)
    assert infer(built, [[1, 2, 3]]) == [[[14.5, 1.0]]]
    assert infer(built, [[3, 1, 0]]) == [[[5.5, 0.0]]]
    assert_aligned(built)


def test_edited_weights_reverse_the_classes(tmp_path):
    edited = tmp_path / "edited.tflite"
    run("tflite.edit_weights", model("vww_96_int8"), edited)
    [[[first, second]]] = infer(model("vww_96_int8"))
    assert first != second
    assert infer(edited) == [[[second, first]]]
    assert weight_positions(edited) == weight_positions(model("vww_96_int8"))


def changed_positions(before, after):
    return numpy.flatnonzero(numpy.fromfile(before, "u1") != numpy.fromfile(after, "u1"))


def test_patching_leaves_the_zip_tail_intact(tmp_path):
    original = model(ZIP_TAIL)
    patched = shutil.copyfile(original, tmp_path / "patched.tflite")
    assert run("tflite.patch_in_place", patched, "conv2d/Bias", 2) == "Changed 24 weights.\n"
    # The bias is the second buffer that has data: 24 float16 values.
    start = weight_positions(original)[1]
    before, after = (numpy.fromfile(path, "<f2", 24, offset=start) for path in (original, patched))
    assert after.tolist() == (before + 2).tolist()
    assert set(changed_positions(original, patched)) <= set(range(start, start + 48))
    assert patched.read_bytes().endswith(zip_tail(original))
    assert infer(patched) != infer(original)


def test_patching_weights_that_lie_after_the_buffer(tmp_path):
    original = model(WEIGHTS_IN_TAIL)
    patched = shutil.copyfile(original, tmp_path / "patched.tflite")
    run("tflite.patch_in_place", patched, BIAS_IN_TAIL, 1.5)
    assert changed_positions(original, patched).min() >= TAIL_START
    assert infer(patched) == (numpy.array(infer(original)) + 1.5).tolist()


@pytest.mark.parametrize("name", ["input", "nothing"])
def test_patching_refuses_a_tensor_without_weights(name, tmp_path):
    patched = shutil.copyfile(model(ZIP_TAIL), tmp_path / "patched.tflite")
    with pytest.raises(SystemExit, match=f"no float weights named {name}"):
        run("tflite.patch_in_place", patched, name, 2)
    assert patched.read_bytes() == model(ZIP_TAIL).read_bytes()


def rewrite(original, description):
    rewritten = original.with_name("rewritten.tflite")
    run("tflite.rewrite_with_tail", original, rewritten, description)
    read = flatc.to_data(outside.corpus("tflite/schema.fbs"), rewritten.read_bytes())
    assert read["description"] == description
    assert infer(rewritten) == infer(original)
    for before, after in zip(weight_positions(original), weight_positions(rewritten), strict=True):
        assert after % math.gcd(before, 64) == 0
    return rewritten.read_bytes()


@any_size
def test_a_rewrite_keeps_the_zip_tail(description, tmp_path):
    original = shutil.copyfile(model(ZIP_TAIL), tmp_path / "original.tflite")
    rewritten = rewrite(original, description)
    # The archive is empty, and states its own position.
    start = rewritten.rindex(b"PK\5\6")
    position = start.to_bytes(4, "little")
    assert rewritten[start:] == zip_tail(original)[:16] + position + zip_tail(original)[20:]
    with zipfile.ZipFile(original, "a") as archive:
        archive.writestr("labels.txt", "face")
    with zipfile.ZipFile(io.BytesIO(rewrite(original, description))) as archive:
        assert archive.read("labels.txt") == b"face"


@any_size
def test_a_rewrite_keeps_the_weights_in_the_tail(description, tmp_path):
    original = shutil.copyfile(model(WEIGHTS_IN_TAIL), tmp_path / "original.tflite")
    # As published its outputs are all zero, which lost weights would give too.
    run("tflite.patch_in_place", original, BIAS_IN_TAIL, 1.5)
    tail = original.read_bytes()[TAIL_START:]
    assert rewrite(original, description).endswith(tail)


@pytest.mark.one_engine
def test_weights_move_outside_and_back(tmp_path):
    original, moved = model("hello_world_float"), [tmp_path / name for name in ("out", "in")]
    listing = run("tflite.move_weights", original, *moved)
    assert listing.split()[:4] == ["1,024", "bytes", "inside", "sequential/dense_1/MatMul"]
    before, outer, inner = (
        flatc.to_data(outside.corpus("tflite/schema.fbs"), path.read_bytes())["buffers"]
        for path in (original, *moved)
    )
    assert not any(buffer.get("data") for buffer in outer)
    sizes = [len(buffer.get("data", ())) for buffer in before]
    before[sizes.index(1024)]["data"] = [0] * 1024
    assert [buffer.get("data") for buffer in inner] == [buffer.get("data") for buffer in before]
    assert infer(moved[0]) == infer(moved[1]) != infer(original)
    assert "bytes outside" in run("tflite.move_weights", moved[0], tmp_path / "a", tmp_path / "b")
