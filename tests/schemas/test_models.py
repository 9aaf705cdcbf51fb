"""Real model files: a rewrite keeps every value, and the runtimes give the same outputs."""

import hashlib
import io

import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus, corpus_files, runtime
from .judging import corpus_schema, include_folder

SCHEMAS = {
    "tflite": "tflite/schema.fbs",
    "mnn": "mnn/current/MNN.fbs",
    "ms": "mindspore/current/model.fbs",
    "ptmf": "torch/mobile_bytecode.fbs",
    "mon": "flatbuffers/monster_test.fbs",
}
OLD_MINDSPORE = ("lenet_train_r1.1.ms", "retinaface0924.ms")
CUSTOM_OPERATORS = ("face_landmark_with_attention", "audio_preprocessor_int8", "sparse_tensor")
WEIGHTS_AFTER_THE_BUFFER = "tflite/models/simple_group_norm_op.tflite"

FILES = [name for suffix in SCHEMAS for name in corpus_files(f"**/*.{suffix}")]
RUNNABLE_TFLITE = [
    name
    for name in corpus_files("tflite/models/*.tflite")
    if name != WEIGHTS_AFTER_THE_BUFFER and not any(part in name for part in CUSTOM_OPERATORS)
]


def schema_for(name):
    if name.endswith(OLD_MINDSPORE):
        return "mindspore/1.3.0/model_v0.fbs"
    return SCHEMAS[name.rpartition(".")[2]]


def original_and_rewritten(name):
    data = corpus(name).read_bytes()
    return data, fb.encode(fb.decode(corpus_schema(schema_for(name)).root, data))


def digest_of_values(name, data, *flags):
    """A digest, because pytest would take minutes to compare megabytes of text."""
    flags = ("--defaults-json", "-I", include_folder(), *flags)
    text = flatc.to_text(corpus(schema_for(name)), data, *flags)
    return hashlib.sha256(text.encode()).hexdigest()


def test_all_the_files_are_here():
    corpus()
    assert len([name for name in FILES if not name.endswith(".mon")]) == 29


@pytest.mark.parametrize("name", FILES)
def test_flatc_reads_the_same_values_after_a_rewrite(name):
    original, rewritten = original_and_rewritten(name)
    assert digest_of_values(name, rewritten) == digest_of_values(name, original)


@pytest.mark.parametrize("name", FILES)
def test_a_rewrite_keeps_the_digits_that_flatc_does_not_print(name):
    root = corpus_schema(schema_for(name)).root
    original = corpus(name).read_bytes()
    rewritten = fb.encode(fb.drop_unknown(fb.decode(root, original)), allow_positions=True)
    same = repr(fb.decode(root, rewritten, strict=True)) == repr(fb.decode(root, original))
    assert same


@pytest.mark.parametrize("name", RUNNABLE_TFLITE)
def test_litert_gives_the_same_outputs(name):
    interpreters = runtime("ai_edge_litert.interpreter")

    def outputs(data):
        interpreter = interpreters.Interpreter(model_content=data)
        interpreter.allocate_tensors()
        random = numpy.random.default_rng(0)
        for tensor in interpreter.get_input_details():
            values = random.uniform(0, 4, tensor["shape"]).astype(tensor["dtype"])
            interpreter.set_tensor(tensor["index"], values)
        interpreter.invoke()
        return [interpreter.get_tensor(t["index"]) for t in interpreter.get_output_details()]

    before, after = map(outputs, original_and_rewritten(name))
    assert before
    numpy.testing.assert_equal(after, before)


@pytest.mark.parametrize("name", ["slim-320.mnn", "slim-320-quant-ADMM-50.mnn"])
def test_mnn_gives_the_same_outputs(name, tmp_path):
    mnn = runtime("MNN")
    shape = (1, 3, 240, 320)
    image = numpy.random.default_rng(0).uniform(-1, 1, shape).astype("float32")

    def on_host(values):
        return mnn.Tensor(
            values.shape, mnn.Halide_Type_Float, values, mnn.Tensor_DimensionType_Caffe
        )

    def outputs(data):
        (tmp_path / name).write_bytes(data)
        interpreter = mnn.Interpreter(str(tmp_path / name))
        session = interpreter.createSession({"numThread": 1})
        source = interpreter.getSessionInput(session)
        interpreter.resizeTensor(source, shape)
        interpreter.resizeSession(session)
        source.copyFrom(on_host(image))
        assert interpreter.runSession(session) == 0
        results = {}
        for key, tensor in interpreter.getSessionOutputAll(session).items():
            copy = on_host(numpy.zeros(tensor.getShape(), "float32"))
            tensor.copyToHostTensor(copy)
            results[key] = numpy.array(copy.getData())
        return results

    before, after = map(outputs, original_and_rewritten(f"mnn/models/{name}"))
    assert any(values.any() for values in before.values())
    numpy.testing.assert_equal(after, before)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("name", corpus_files("torch/*.ptmf"))
def test_torch_gives_the_same_outputs(name):
    torch = runtime("torch")
    given = torch.arange(16.0).reshape(1, 1, 4, 4)

    def outputs(data):
        result = torch.jit.load(io.BytesIO(data))(given)
        return torch.utils._pytree.tree_map_only(torch.Tensor, torch.Tensor.tolist, result)

    before, after = map(outputs, original_and_rewritten(name))
    assert before
    assert after == before


def test_strict_refuses_the_model_whose_weights_follow_the_buffer():
    data = corpus(WEIGHTS_AFTER_THE_BUFFER).read_bytes()
    with pytest.raises(fb.DecodeError, match="bytes follow the data"):
        fb.decode(corpus_schema("tflite/schema.fbs").root, data, strict=True)
