"""Real models: the same bytes without an edit, and the same outputs in their runtimes with one."""

import copy
import functools
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
import pytest

import reflectfb as fb
from reflectfb._declare import root_layout

from ..schemas.judging import corpus_schema
from ..support import flatc, outside
from ..support.outside import corpus, corpus_files, runtime

pytestmark = pytest.mark.one_engine

TFLITE = ["tflite/schema.fbs", "tflite/old/schema_v3b.fbs", "tflite/old/schema_v3c.fbs"]
SCHEMAS = {
    "tflite": TFLITE[0],
    "mnn": "mnn/current/MNN.fbs",
    "ms": "mindspore/current/model.fbs",
    "ptmf": "torch/mobile_bytecode.fbs",
    "pte": "executorch/program.fbs",
    "mon": "flatbuffers/monster_test.fbs",
}
OLD_MINDSPORE = ("lenet_train_r1.1.ms", "retinaface0924.ms")
CUSTOM_OPERATORS = ("face_landmark_with_attention", "audio_preprocessor_int8", "sparse_tensor")
OUTSIDE_WEIGHTS = "tflite/models/simple_group_norm_op.tflite"
LONGER = ", with a name that is much longer than it was" * 3
SUFFIX = "# longer, and a comment in TorchScript\n"
TOOLS = Path(os.environ.get("REFLECTFB_TOOLS", outside.TOOLS))

tflite_models = corpus_files("tflite/models/*.tflite")


def schema_for(name):
    if name.endswith(OLD_MINDSPORE):
        return "mindspore/1.3.0/model_v0.fbs"
    return SCHEMAS[name.rpartition(".")[2]]


def opened(name, schema=None, source=None):
    return fb.Document(corpus_schema(schema or schema_for(name)).root, source or corpus(name))


@pytest.mark.parametrize("name", [name for end in SCHEMAS for name in corpus_files(f"**/*.{end}")])
def test_no_edit_gives_the_same_bytes(name):
    data, document = corpus(name).read_bytes(), opened(name)
    report = fb.verify(type(document.root), data)
    is_same = bytes(document) == data
    assert is_same
    assert document.header == data[report.header.start : report.header.stop]
    assert document.tail == data[report.end :] or report.unknown


@functools.cache
def tflite_bytes(name):
    data = bytearray(corpus(name).read_bytes())
    if name == OUTSIDE_WEIGHTS:
        # As published its outputs are all zero, which lost weights would give too.
        model = fb.decode(corpus_schema(TFLITE[0]).root, data)
        floats = {tensor.buffer for tensor in model.subgraphs[0].tensors if tensor.type == 0}
        for buffer in (model.buffers[index] for index in floats):
            weights = numpy.frombuffer(data, "<f4", buffer.size // 4, buffer.offset)
            weights += numpy.arange(1, 1 + len(weights)) + buffer.offset % 7
    return bytes(data)


def edit_tflite(model):
    """A longer name, and a buffer and a tensor that nothing uses."""
    graph = model.subgraphs[0]
    graph.tensors[-1].name = (graph.tensors[-1].name or "") + LONGER
    model.buffers.append(type(model.buffers[0])(data=bytes(100)))
    unused = type(graph.tensors[0])(name="unused", shape=[25], buffer=len(model.buffers) - 1)
    graph.tensors.append(unused)


@functools.cache
def edited_tflite(name, schema):
    document = opened(name, schema, tflite_bytes(name))
    is_same = bytes(document) == tflite_bytes(name)
    assert is_same
    edit_tflite(document.root)
    return bytes(document)


def litert_outputs(data):
    interpreter = runtime("ai_edge_litert.interpreter").Interpreter(model_content=data)
    interpreter.allocate_tensors()
    random = numpy.random.default_rng(0)
    for tensor in interpreter.get_input_details():
        values = random.uniform(0, 4, tensor["shape"]).astype(tensor["dtype"])
        interpreter.set_tensor(tensor["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(t["index"]) for t in interpreter.get_output_details()]


@pytest.mark.parametrize("name", tflite_models)
def test_tflite_loses_nothing_under_any_schema(name):
    def whole(model, data):
        """Outside weights in place of their positions."""
        for buffer in (buffer for buffer in model.buffers if buffer.offset > 1):
            assert buffer.offset % 16 == 0
            buffer.data, buffer.offset = data[buffer.offset :][: buffer.size], 0
        return fb.encode(fb.drop_unknown(model))

    newest = corpus_schema(TFLITE[0]).root
    edit_tflite(expected := fb.decode(newest, tflite_bytes(name)))
    expected = whole(expected, tflite_bytes(name))
    for saved in (edited_tflite(name, schema) for schema in TFLITE):
        is_same = whole(fb.decode(newest, saved), saved) == expected
        assert is_same
        assert len(saved) < len(tflite_bytes(name)) * 1.01 + 2000


@pytest.mark.parametrize(
    "name", [name for name in tflite_models if not any(part in name for part in CUSTOM_OPERATORS)]
)
def test_litert_gives_the_same_outputs_under_any_schema(name):
    before = litert_outputs(tflite_bytes(name))
    assert any(output.any() for output in before)
    for schema in TFLITE:
        numpy.testing.assert_equal(litert_outputs(edited_tflite(name, schema)), before)


NAMES = {
    "tflite": ["subgraphs", "tensors", "name"],
    "mnn": ["oplists", "name"],
    "ms": ["nodes", "name"],
    "ptmf": ["jit_sources", "content"],
    "pte": ["execution_plan", "name"],
}


def way_to_the_names(name):
    """A class that knows only the fields on the way to the names, with their ids in the schema."""
    table, namespace = root_layout(corpus_schema(schema_for(name)).root), []
    for attribute in NAMES[name.rpartition(".")[2]]:
        field = next(each for each in table.fields if each.name == attribute)
        namespace.append((attribute, field.id))
        table = field.element
    held = str
    for attribute, field_id in reversed(namespace):
        members = {"__annotations__": {attribute: held | None}, "__module__": __name__}
        members[attribute] = fb.field(default=None, id=field_id)
        held = list[cls := fb.table(type(f"With_{attribute}", (), members))]
    return cls


def renamed(name, knows_all, data=None, most=1):
    """A model after plain `decode`, longer names and `encode`, and the number of those names."""
    root = corpus_schema(schema_for(name)).root if knows_all else way_to_the_names(name)
    found = [model := fb.decode(root, data or corpus(name).read_bytes())]
    *way, last = NAMES[name.rpartition(".")[2]]
    for attribute in way:
        found = [each for parent in found for each in getattr(parent, attribute) or ()]
    for each in (found := [each for each in found if getattr(each, last)][:most]):
        setattr(each, last, getattr(each, last) + SUFFIX)
    return fb.encode(model), sum(len(getattr(each, last).encode()) + 8 for each in found)


either_schema = pytest.mark.parametrize("knows_all", [True, False], ids=["own", "sparse"])


@either_schema
@pytest.mark.parametrize("name", tflite_models)
def test_every_tensor_is_renamed_by_plain_encode_at_the_cost_of_the_names(name, knows_all):
    data, model = tflite_bytes(name), corpus_schema(TFLITE[0]).root
    saved, cost = renamed(name, knows_all, data, most=None)
    assert len(saved) <= len(data) + cost + 4096 or knows_all
    before, after = (fb.view(model, each).subgraphs[0].tensors for each in (data, saved))
    assert [each.name for each in after] == [each.name and each.name + SUFFIX for each in before]
    if not any(part in name for part in CUSTOM_OPERATORS):
        numpy.testing.assert_equal(litert_outputs(saved), litert_outputs(data))
    if zipfile.is_zipfile(io.BytesIO(data)):
        assert zipfile.ZipFile(io.BytesIO(saved)).testzip() is None


@either_schema
@pytest.mark.parametrize(
    "name", [name for end in ("mnn", "ms", "ptmf", "pte") for name in corpus_files(f"**/*.{end}")]
)
def test_plain_encode_changes_the_name_and_no_other_value(name, knows_all):
    saved, expected = (renamed(name, each)[0] for each in (knows_all, True))
    root = corpus_schema(schema_for(name)).root
    saved, expected = (
        fb.encode(fb.drop_unknown(fb.decode(root, each)), allow_positions=True)
        for each in (saved, expected)
    )
    is_same = saved == expected
    assert is_same


def test_outside_weights_follow_under_a_class_that_knows_one_field():
    @fb.table(identifier="TFL3")
    class Model:
        description: str | None = fb.field(default=None, id=3)

    document = fb.Document(Model, data := tflite_bytes(OUTSIDE_WEIGHTS))
    document.root.description = LONGER * 9
    numpy.testing.assert_equal(litert_outputs(bytes(document)), litert_outputs(data))


@pytest.mark.parametrize("schema", TFLITE)
def test_outside_weights_are_not_left_behind_in_another_file(schema):
    data, document = (
        tflite_bytes(OUTSIDE_WEIGHTS),
        opened("tflite/models/sparse_tensor.tflite", schema),
    )
    buffers = fb.decode(corpus_schema(TFLITE[0]).root, data).buffers
    index, stored = next((index, each) for index, each in enumerate(buffers) if each.size)
    document.root.buffers.append(
        brought := opened(OUTSIDE_WEIGHTS, schema, data).root.buffers[index]
    )
    with pytest.raises(
        fb.EncodeError, match=r"\$\.buffers\[\d+\]: .* means nothing in the saved file"
    ):
        bytes(document)
    document.root.buffers[-1] = type(brought)(
        data=(weights := data[stored.offset :][: stored.size])
    )
    assert flatc.to_data(corpus(TFLITE[0]), bytes(document))["buffers"][-1] == {
        "data": list(weights)
    }


def test_positions_that_on_move_corrects_are_not_corrected_twice():
    def correct(document, move):
        for buffer in document.root.buffers:
            buffer.offset += move.shift if buffer.offset else 0

    data, model = tflite_bytes(OUTSIDE_WEIGHTS), corpus_schema(TFLITE[0]).root
    document = fb.Document(model, data, on_move=correct)
    edit_tflite(document.root)
    assert bytes(document) == bytes(document) == edited_tflite(OUTSIDE_WEIGHTS, TFLITE[0])


@pytest.mark.parametrize("schema", TFLITE)
def test_custom_options_and_an_archive_after_the_weights_follow_too(schema):
    document = opened(OUTSIDE_WEIGHTS)
    document.outside[document.root.subgraphs[0].operators[0]] = b"OPTIONS"
    with zipfile.ZipFile(file := io.BytesIO(bytes(document)), "a") as archive:
        archive.writestr("labels.txt", "cat")
    document = opened(OUTSIDE_WEIGHTS, schema, file.getvalue())
    edit_tflite(document.root)
    read = flatc.to_data(corpus(TFLITE[0]), saved := bytes(document))
    assert (
        saved[read["subgraphs"][0]["operators"][0]["large_custom_options_offset"] :][:7]
        == b"OPTIONS"
    )
    assert int.from_bytes(saved[-6:-2], "little") == saved.rindex(b"PK\1\2")


@pytest.mark.parametrize("schema", ["mnn/current/MNN.fbs", "mnn/1.2.0/MNN.fbs"])
@pytest.mark.parametrize("name", ["slim-320.mnn", "slim-320-quant-ADMM-50.mnn"])
def test_mnn_gives_the_same_outputs(name, schema, tmp_path):
    runtime("MNN")
    from examples.mnn.edit_convolution import run

    document = opened(name := f"mnn/models/{name}", schema)
    document.root.oplists[3].name += LONGER
    document.root.tensorName.append("unused")
    document.save(tmp_path / "edited.mnn")
    before = run(corpus(name))
    assert before["boxes"].any()
    numpy.testing.assert_equal(run(tmp_path / "edited.mnn"), before)
    (tmp_path / "plain.mnn").write_bytes(renamed(name, knows_all="current" in schema)[0])
    numpy.testing.assert_equal(run(tmp_path / "plain.mnn"), before)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", corpus_files("torch/*.ptmf"))
def test_torch_gives_the_same_output(name, tmp_path):
    torch, document = runtime("torch"), opened(name)
    module, extra_file = document.root, corpus_schema(schema_for(name))["ExtraFile"]
    module.extra_files = [extra_file(name=LONGER, content="kept"), *(module.extra_files or ())]
    module.storage_data.append(type(module.storage_data[0])(data=bytes(99)))
    module.storage_data_size += 1
    document.save(path := tmp_path / "edited.ptmf")
    given, files = torch.arange(16.0).reshape(1, 1, 4, 4), {LONGER: ""}
    with torch._tensor_str.printoptions(precision=12):
        actual = repr(torch.jit.load(str(path), _extra_files=files)(given))
        assert actual == repr(torch.jit.load(str(corpus(name)))(given))
        for knows_all in (True, False):
            path.write_bytes(renamed(name, knows_all)[0])
            assert repr(torch.jit.load(str(path))(given)) == actual
    assert files[LONGER] == b"kept"


def edited_program(name):
    document = opened(name)
    plans = document.root.execution_plan
    plans.insert(0, copy.deepcopy(plans[0]))
    plans[0].name += LONGER
    return bytes(document)


@pytest.mark.parametrize("name", corpus_files("executorch/*.pte"))
def test_the_header_of_executorch_follows_its_segments(name):
    def parts(data):
        program_size, base, size = numpy.frombuffer(data, "<u8", 3, 16).tolist()
        fb.decode(corpus_schema(SCHEMAS["pte"]).root, data[:program_size])
        assert program_size <= base < program_size + 128
        assert (base % 128, base + size) == (0, len(data))
        return data[base:]

    assert parts(edited_program(name)) == parts(corpus(name).read_bytes())


def outputs_from(python, program, *paths, **environment):
    """Runs a runtime that is installed apart, and reads the last line that it prints."""
    command = [python, "-c", program, *map(str, paths)]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def tool(name):
    return TOOLS / name if (TOOLS / name).exists() else outside.absent(f"{TOOLS / name}")


_EXECUTORCH = """
import json, sys, torch
from executorch.extension.pybindings._portable_lib import _load_for_executorch as load

def outputs(module):
    return module.run_method(min(module.method_names()), (torch.ones(1, 8),))[0].tolist()

print(json.dumps([outputs(load(path)) for path in sys.argv[1:]]))
"""


@pytest.mark.large
def test_executorch_gives_the_same_outputs(tmp_path):
    runtime("torch")
    paths = []
    for name in corpus_files("executorch/*.pte"):
        (edited := tmp_path / Path(name).name).write_bytes(edited_program(name))
        paths += [corpus(name), edited]
        for knows_all in (True, False):
            (plain := tmp_path / f"{knows_all}{edited.name}").write_bytes(
                renamed(name, knows_all)[0]
            )
            paths += [corpus(name), plain]
    outputs = outputs_from(sys.executable, _EXECUTORCH, *paths, PYTHONPATH=tool("executorch"))
    assert outputs[1::2] == outputs[::2]
    numpy.testing.assert_allclose(outputs, [[[0.0101, -0.3126, 0.3420, -0.3165]]] * 12, atol=1e-4)


_MINDSPORE = """
import json, sys, numpy, mindspore_lite as lite

def outputs(path):
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = 1
    model = lite.Model()
    model.build_from_file(path, lite.ModelType.MINDIR_LITE, context)
    inputs, random = model.get_inputs(), numpy.random.default_rng(0)
    for tensor in inputs:
        dtype = str(tensor.dtype).rpartition(".")[2].lower()
        tensor.set_data_from_numpy(random.uniform(0, 1, tensor.shape).astype(dtype))
    return [tensor.get_data_to_numpy().ravel().tolist() for tensor in model.predict(inputs)]

print(json.dumps([outputs(path) for path in sys.argv[1:]]))
"""


@pytest.mark.large
@pytest.mark.parametrize("schema", ["current/model.fbs", "1.3.0/model.fbs"])
@pytest.mark.parametrize("name", ["lenet_tod_infer.ms", "ml_face_isface.ms", "parallel.ms"])
def test_mindspore_lite_gives_the_same_outputs(name, schema, tmp_path):
    document = opened(name := f"mindspore/models/{name}", f"mindspore/{schema}")
    graph = document.root
    graph.nodes[0].name += LONGER
    graph.allTensors.append(copy.copy(graph.allTensors[0]))
    graph.allTensors[-1].name = "unused"
    document.save(edited := tmp_path / "edited.ms")
    python = tool("mindspore") / "bin" / "python"
    (plain := tmp_path / "plain.ms").write_bytes(renamed(name, "current" in schema)[0])
    before, *after = outputs_from(python, _MINDSPORE, corpus(name), edited, plain)
    assert any(map(any, before))
    assert after == [before] * 2
