"""Errors whose advice is followed."""

import types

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
    with pytest.raises(fb.EncodeError, match=r"set Buffer\.offset and Buffer\.size") as caught:
        fb.encode(model)
    assert "vector64" not in str(caught.value)
    model.buffers = [schema["Buffer"](offset=4096 + n * GIGABYTE, size=GIGABYTE) for n in range(2)]
    assert fb.decode(schema.root, fb.encode(model).ljust(4096, b"\0")) == model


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
