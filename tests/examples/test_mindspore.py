import collections
import functools
import json

import pytest

from examples.mindspore import gpu_cache

from ..support import flatc, outside
from .running import assert_follows, classes_of, run

both_formats = pytest.mark.parametrize(
    ("schema", "model"),
    [("current/model.fbs", "lenet_tod_infer.ms"), ("1.3.0/model_v0.fbs", "lenet_train_r1.1.ms")],
)


def paths(schema, model):
    return outside.corpus(f"mindspore/{schema}"), outside.corpus(f"mindspore/models/{model}")


@functools.cache
def text_of(schema, model):
    return flatc.to_text(schema, model.read_bytes(), "--defaults-json")


@both_formats
def test_summary(schema, model):
    graph = json.loads(text_of(*paths(schema, model)))
    nodes, tensors = graph["nodes"], graph["allTensors"]
    size = sum(len(tensor.get("data", [])) for tensor in tensors)
    first, *rest = run("mindspore.summarise", *paths(schema, model)).splitlines()
    assert first == f"{len(nodes)} nodes, {len(tensors)} tensors, {size} bytes of weights"
    kinds = collections.Counter(node["primitive"]["value_type"] for node in nodes)
    assert {kind: int(count) for count, kind in map(str.split, rest)} == kinds


@both_formats
def test_only_the_activations_change(schema, model, tmp_path):
    schema, model = paths(schema, model)
    printed = run("mindspore.clamp_activations", schema, model, tmp_path / "clamped.ms")
    before = text_of(schema, model)
    count = before.count('"RELU"')
    assert count > 0
    assert printed == f"Clamped {count} activations.\n"
    after = flatc.to_text(schema, (tmp_path / "clamped.ms").read_bytes(), "--defaults-json")
    assert after.splitlines() == before.replace('"RELU"', '"RELU6"').splitlines()


def test_a_gpu_cache_file(tmp_path):
    schema = outside.corpus("mindspore/current/gpu_cache.fbs")
    assert_follows(schema, classes_of(gpu_cache))
    (tmp_path / "conv2d.bin").write_bytes(b"\0\1\xff")
    cache = tmp_path / "cache.bin"
    run("mindspore.gpu_cache", cache, "V0.1", tmp_path / "conv2d.bin", "--build-option=-DFP16")
    program = {"program_name": "conv2d", "build_option": "-DFP16", "tune": {}, "data": [0, 1, 255]}
    expected = {"name": "cache", "version": "V0.1", "allBins": [program]}
    assert flatc.to_data(schema, cache.read_bytes()) == expected
