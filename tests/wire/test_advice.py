"""Errors whose advice is followed."""

import itertools
import types
from pathlib import Path

import numpy
import pytest

import reflectfb as fb

from ..support.outside import corpus

# The pages of these zeros are never touched, so they take no memory.
GIGABYTE = 1_100_000_000
NOWHERE = types.SimpleNamespace(write=len)


@pytest.fixture
def weights():
    return [numpy.zeros(GIGABYTE, "u1") for _ in range(2)]


@fb.table
class Reading:
    level: fb.int32 = 0


@pytest.mark.parametrize("call", [fb.decode, fb.view, fb.verify])
@pytest.mark.parametrize("spelled", [str, Path])
def test_a_path_in_place_of_a_buffer(call, spelled, tmp_path):
    name = spelled(tmp_path / "reading.bin")
    Path(name).write_bytes(fb.encode(Reading(level=3)))
    with pytest.raises(TypeError, match=r"expected a buffer.*give Path\(name\).read_bytes\(\)"):
        call(Reading, name)
    assert call(Reading, Path(name).read_bytes())


def test_a_schema_in_place_of_its_root(tmp_path):
    path = tmp_path / "reading.fbs"
    path.write_text("table Reading { level: int; } root_type Reading;")
    data = fb.encode(Reading(level=3))
    with pytest.raises(TypeError, match=r"got Schema; .*give fb.load_schema\(path\).root"):
        fb.decode(fb.load_schema(path), data)
    assert fb.decode(fb.load_schema(path).root, data).level == 3


def test_a_path_or_a_text_file_in_place_of_a_stream(tmp_path):
    path = tmp_path / "readings.log"
    path.write_bytes(fb.encode(Reading(level=3), size_prefixed=True))
    with path.open(encoding="utf-8") as text:
        for wrong in (path, text):
            with pytest.raises(TypeError, match=r"binary mode.*use fb\.Log"):
                fb.iter_decode(Reading, wrong)
    with path.open("rb") as file:
        assert list(fb.iter_decode(Reading, file)) == [Reading(level=3)]
    assert list(fb.Log(Reading, path)) == [Reading(level=3)]


def test_a_size_prefix_that_was_cut_off():
    @fb.table
    class Count:
        n: fb.int64 = 0

    record = fb.encode(Count(n=1), size_prefixed=True)
    with pytest.raises(fb.DecodeError, match="keep the prefix and pass size_prefixed=True"):
        fb.decode(Count, record[4:])
    assert fb.decode(Count, record, size_prefixed=True).n == 1


def test_a_tflite_model_past_2_gib(weights):
    schema = fb.load_schema(corpus("tflite/schema.fbs"))
    model = schema.root(buffers=[schema["Buffer"](data=data) for data in weights])
    with pytest.raises(fb.EncodeError, match=r"set document\.outside\[buffer\]") as caught:
        fb.encode(model)
    assert "vector64" not in str(caught.value)
    document = fb.Document(schema.root, fb.encode(schema.root()))
    document.root, pieces = model, []
    for buffer in model.buffers:
        document.outside[buffer] = buffer.data
    document.save(types.SimpleNamespace(write=pieces.append))
    front = b"".join(itertools.takewhile(lambda piece: len(piece) < GIGABYTE, pieces))
    first, second = fb.decode(schema.root, front).buffers
    assert (first.offset, first.size, second.size) == (len(front), *map(len, weights))
    assert second.offset + second.size == sum(map(len, pieces)) > 2**31


def test_a_loaded_schema_past_2_gib(weights):
    def written(attribute):
        text = f"table T {{ a: [ubyte] {attribute}; b: [ubyte] {attribute}; }} root_type T;"
        return fb.encode_into(fb.parse_schema(text).root(a=weights[0], b=weights[1]), NOWHERE)

    with pytest.raises(fb.EncodeError, match=r"^\$\.b: .* the attribute \(vector64\)"):
        written("")
    assert written("(vector64)") > 2 * GIGABYTE


def test_a_declared_class_past_2_gib(weights):
    def written(**options):
        @fb.table
        class Pair:
            a: bytes = fb.field(**options)
            b: bytes = fb.field(**options)

        return fb.encode_into(Pair(a=weights[0], b=weights[1]), NOWHERE)

    with pytest.raises(fb.EncodeError, match="declare large vectors with vector64=True"):
        written()
    assert written(vector64=True) > 2 * GIGABYTE
