"""Real models whose outside bytes are moved, replaced and merged, judged by their runtimes."""

import copy
import struct
import sys

import numpy
import pytest

import reflectfb as fb

from ..schemas.judging import corpus_schema
from ..support import flatc, handmade
from ..support.outside import runtime
from .test_models import (
    CUSTOM_OPERATORS,
    LONGER,
    OUTSIDE_WEIGHTS,
    SCHEMAS,
    TFLITE,
    litert_outputs,
    opened,
    outputs_from,
    tflite_bytes,
    tflite_models,
    tool,
)

pytestmark = pytest.mark.one_engine


def moved_outside(name):
    document = opened(name, source=tflite_bytes(name))
    for buffer in document.root.buffers:
        if buffer.data:
            document.outside[buffer] = buffer.data
    return bytes(document)


def official_weights(data):
    """Each buffer's bytes, and whether they lie outside, as LiteRT's generated code finds them."""
    model = runtime("ai_edge_litert.schema_py_generated").Model.GetRootAs(data)
    buffers = map(model.Buffers, range(model.BuffersLength()))
    return [
        (data[each.Offset() :][: each.Size()], True)
        if each.Offset() > 1
        else (each.DataAsNumpy().tobytes() if each.DataLength() else b"", False)
        for each in buffers
    ]


@pytest.mark.parametrize("name", tflite_models)
def test_litert_gives_the_same_outputs_with_the_weights_outside_and_back(name):
    data, outside = tflite_bytes(name), moved_outside(name)
    document = opened(name, source=outside)
    for buffer in list(document.outside):
        buffer.data = document.outside.pop(buffer)
    inside, weights = bytes(document), [content for content, _ in official_weights(data)]
    is_outside = official_weights(outside) == [(each, bool(each)) for each in weights]
    is_inside = official_weights(inside) == [(each, False) for each in weights]
    assert (is_outside, is_inside) == (True, True)
    assert max(len(outside), len(inside)) < len(data) * 1.05 + 200 * len(weights)
    if not any(part in name for part in CUSTOM_OPERATORS):
        expected = litert_outputs(data)
        numpy.testing.assert_equal([*map(litert_outputs, (outside, inside))], [expected] * 2)


@pytest.mark.parametrize("schema", TFLITE)
@pytest.mark.parametrize("first", [0, 1])
def test_litert_runs_either_of_two_merged_models(schema, first):
    names = [f"tflite/models/{name}.tflite" for name in ("vww_96_int8", "hello_world_float")]
    host, guest = (opened(name, schema, moved_outside(name)) for name in names)
    model, graph = host.root, copy.deepcopy(guest.root.subgraphs[0])
    for tensor in graph.tensors:
        tensor.buffer += len(model.buffers) if tensor.buffer else 0
    for operator in graph.operators:
        operator.opcode_index += len(model.operator_codes)
    model.operator_codes += guest.root.operator_codes
    model.subgraphs.insert(1 - first, graph)
    model.buffers += (copies := copy.deepcopy(guest.root.buffers))
    with pytest.raises(fb.EncodeError, match=r"document\.outside"):
        bytes(host)
    for copied, buffer in zip(copies, guest.root.buffers, strict=True):
        if buffer in guest.outside:
            host.outside[copied] = guest.outside[buffer]
    expected = litert_outputs(tflite_bytes(names[first]))
    numpy.testing.assert_equal(litert_outputs(bytes(host)), expected)


@pytest.mark.parametrize("schema", TFLITE)
def test_litert_uses_replaced_weights(schema):
    data = bytearray(tflite_bytes(OUTSIDE_WEIGHTS))
    document = opened(OUTSIDE_WEIGHTS, schema, bytes(data))
    model = fb.decode(corpus_schema(TFLITE[0]).root, bytes(data))
    floats = {tensor.buffer for tensor in model.subgraphs[0].tensors if tensor.type == 0}
    for index in (index for index in floats if model.buffers[index].size):
        buffer, stored = document.root.buffers[index], model.buffers[index]
        document.outside[buffer] = numpy.frombuffer(document.outside[buffer], "<f4") * 3
        numpy.frombuffer(data, "<f4", stored.size // 4, stored.offset)[:] *= 3
    outputs = litert_outputs(bytes(document))
    numpy.testing.assert_equal(outputs, litert_outputs(bytes(data)))
    assert (outputs[0] != litert_outputs(tflite_bytes(OUTSIDE_WEIGHTS))[0]).any()


_EXECUTORCH = """
import json, sys, torch
from executorch.extension.pybindings._portable_lib import _load_for_executorch as load

modules = [load(*paths.split(",")) for paths in sys.argv[1:]]
print(json.dumps([each.forward((torch.ones(1, 8),))[0].tolist()[0] for each in modules]))
"""
OUTPUT = numpy.array([0.0101, -0.3126, 0.3420, -0.3165])


def executorch_outputs(*arguments):
    runtime("torch")
    return outputs_from(sys.executable, _EXECUTORCH, *arguments, PYTHONPATH=tool("executorch"))


def raised_by_one(weights):
    """The last four floats are the bias of the last layer."""
    floats = numpy.frombuffer(weights, "<f4").copy()
    floats[-4:] += 1
    return floats


@pytest.mark.large
def test_executorch_runs_a_program_with_a_replaced_segment(tmp_path):
    for name in ("portable", "xnnpack"):
        document = opened(f"executorch/{name}.pte")
        first, last = document.root.segments[0], document.root.segments[-1]
        document.outside[last] = raised_by_one(document.outside[last])
        # Spare bytes after the constants make the other segments move.
        document.outside[first] = bytes(document.outside[first]) + bytes(1000)
        document.save(tmp_path / name)
    outputs = executorch_outputs(tmp_path / "portable", tmp_path / "xnnpack")
    numpy.testing.assert_allclose(outputs, [OUTPUT + 1] * 2, atol=1e-4)


def tensor_file(schema, tensors):
    """A .ptd, by the rules of ExecuTorch's FlatTensorSerializer."""
    segments, named, tail = [], [], b""
    for key, (sizes, content) in tensors.items():
        tail += bytes(-len(tail) % 128)
        layout = {"scalar_type": "FLOAT", "sizes": sizes, "dim_order": [*range(len(sizes))]}
        named.append({"key": key, "segment_index": len(segments), "tensor_layout": layout})
        segments.append({"offset": len(tail), "size": len(content)})
        tail += content
    data = flatc.to_binary(schema, {"segments": segments, "named_data": named})
    base = (len(data) + 48 + 127) // 128 * 128
    header = struct.pack("<4sI4Q8x", b"FH01", 40, 48, len(data), base, len(tail))
    data = struct.pack("<I", handmade.follow(data, 0) + 48) + data[4:8] + header + data[8:]
    return data.ljust(base, b"\0") + tail


@pytest.mark.large
def test_executorch_runs_a_program_with_an_edited_tensor_file(tmp_path):
    schema = tool("executorch") / "executorch/extension/flat_tensor/serialize/flat_tensor.fbs"
    program, classes = opened("executorch/portable.pte"), corpus_schema(SCHEMAS["pte"])
    constants, tensors = program.outside.pop(program.root.segments[0]), {}
    for index, value in enumerate(program.root.execution_plan[0].values[:4]):
        tensor = value.val.value
        start = program.root.constant_segment.offsets[tensor.data_buffer_idx]
        content = constants[start:][: 4 * numpy.prod(tensor.sizes)]
        tensors[key := f"tensor{index}"] = tensor.sizes, bytes(content)
        tensor.data_buffer_idx = 0
        tensor.extra_tensor_info = classes["ExtraTensorInfo"](fully_qualified_name=key, location=1)
    program.root.constant_segment.offsets = [0]
    program.save(pte := tmp_path / "model.pte")
    (before := tmp_path / "before.ptd").write_bytes(tensor_file(schema, tensors))

    document = fb.Document(fb.load_schema(schema).root, before)
    root = document.root
    root.named_data.append(fb.evolve(root.named_data[0], key=LONGER))
    document.save(renamed := tmp_path / "renamed.ptd")
    document.outside[root.segments[3]] = raised_by_one(document.outside[root.segments[3]])
    root.segments.append(unused := type(root.segments[0])())
    document.outside[unused] = b"unused"
    document.save(edited := tmp_path / "edited.ptd")
    outputs = executorch_outputs(*(f"{pte},{each}" for each in (before, renamed, edited)))
    numpy.testing.assert_allclose(outputs, [OUTPUT, OUTPUT, OUTPUT + 1], atol=1e-4)
