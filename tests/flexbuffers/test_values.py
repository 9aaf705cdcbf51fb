"""`dumps` and `loads`, judged by flatc and by the official Python module."""

import array
import copy
import json
import math
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb.flexbuffers import dumps, loads

from ..support import flatc
from ..support.outside import corpus, library

pytestmark = pytest.mark.one_engine
official = library("flatbuffers.flexbuffers")

# The official module cannot read a key outside ASCII. flatc is the judge of those.
KEYS = st.text(st.characters(codec="ascii", exclude_characters="\0"), max_size=5)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(-1e30, 1e30)
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
)


@fb.table
class Holder:
    flex: bytes = fb.field(flexbuffer=True)


@fb.table
class Holders:
    all: list[Holder]


def built(fill):
    builder = official.Builder()
    fill(builder)
    return bytes(builder.Finish())


@settings(max_examples=50)
@given(VALUES)
def test_the_official_module_and_ours_read_each_other(value):
    assert official.Loads(dumps(value)) == value
    assert loads(official.Dumps(value)) == value


def random_json(rng, depth):
    kind = rng.randrange(7 if depth else 5)
    count = rng.choice([0, 1, 3, 8, 70 if depth == 1 else 2])
    if kind == 5:
        return [random_json(rng, depth - 1) for _ in range(count)]
    if kind == 6:
        return {f"é{rng.randrange(200)}": random_json(rng, depth - 1) for _ in range(count)}
    integer = rng.choice([1, -1]) * 2 ** rng.choice([0, 0, 7, 15, 31, 62]) - rng.randrange(2)
    return [rng.choice([None, True]), integer, rng.choice([0.5, 0.1]), "s" * count, "t" * 260][kind]


def test_the_bytes_are_flatcs():
    rng = random.Random(1)
    values = [[random_json(rng, 3)] for _ in range(300)]
    values += [{f"k{i}": "" for i in range(count)} for count in range(30, 70)]
    values.append(["x" * 70_000, "y"])
    schema = "table H { flex: [ubyte] (flexbuffer); } table R { all: [H]; } root_type R;"
    text = json.dumps({"all": [{"flex": value} for value in values]})
    expected = [holder.flex for holder in fb.decode(Holders, flatc.to_binary(schema, text)).all]
    assert list(map(dumps, values)) == expected
    assert list(map(loads, expected)) == values


def test_the_example_that_cpp_wrote():
    stored = corpus("flatbuffers/gold_flexbuffer_example.bin").read_bytes()
    assert loads(stored) == official.Loads(stored) == official.Loads(dumps(loads(stored)))
    again = official.GetRoot(dumps(loads(stored))).AsMap
    assert again["bar"].IsTypedVector
    assert again["bar3"].IsFixedTypedVector


@pytest.mark.parametrize("value", [2**64 - 1, -0.0, math.inf, math.nan, 1e300, 5e-324, True, 1])
def test_numbers_keep_their_type_and_value(value):
    assert repr(loads(dumps([value]))) == repr(official.Loads(dumps([value]))) == repr([value])


def test_a_dict_keeps_its_order():
    assert list(loads(dumps({"z": 1, "a": 2, "m": 3}))) == ["z", "a", "m"]


def test_indirect_numbers_and_keys_are_read():
    def fill(builder):
        with builder.Vector():
            builder.IndirectInt(-300)
            builder.IndirectUInt(2**40)
            builder.IndirectFloat(0.1)
            builder.Key("key")

    assert loads(built(fill)) == [-300, 2**40, 0.1, "key"]


@pytest.mark.parametrize(
    "fill",
    [
        lambda b: b.TypedVectorFromElements([1, -2, 300]),
        lambda b: b.TypedVectorFromElements([1, 255], official.Type.UINT),
        lambda b: b.TypedVectorFromElements([0.5, 0.1]),
        lambda b: b.TypedVectorFromElements([True, False]),
        lambda b: b.TypedVectorFromElements(["b", "a"], official.Type.KEY),
        lambda b: b.TypedVectorFromElements(array.array("q", [1, 2])),
        lambda b: b.FixedTypedVectorFromElements([1, 2]),
        lambda b: b.FixedTypedVectorFromElements([1, 2, 3], official.Type.UINT),
        lambda b: b.FixedTypedVectorFromElements([0.5, 1.5, 2.5, 3.5]),
    ],
)
def test_a_typed_vector_is_a_list_that_is_written_back_as_it_was(fill):
    stored = built(fill)
    value = loads(stored)
    assert isinstance(value, list)
    assert repr(value) == repr(official.Loads(stored))
    for same in (value, copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
        assert dumps(same) == stored


def test_a_typed_vector_can_be_changed():
    value = loads(built(lambda b: b.FixedTypedVectorFromElements([1, 2, 3, 4])))
    value.append(2**40)
    assert official.GetRoot(dumps(value)).AsTypedVector.Value == [1, 2, 3, 4, 2**40]
    value.append("text")
    with pytest.raises(fb.EncodeError, match=r"signed integers cannot hold 'text'.*list\(vector\)"):
        dumps(value)
    assert official.Loads(dumps(list(value))) == value


@pytest.mark.parametrize("code", "bBhHiIqQfd")
def test_an_array_is_a_typed_vector(code):
    numbers = array.array(code, [1, 2, 3])
    assert dumps(numbers) == official.Dumps(numbers)


def test_numpy_values():
    np = library("numpy")
    value = [np.int16(-3), np.float32(0.5), np.bool_(True), np.arange(6)[::2]]
    assert repr(official.Loads(dumps(value))) == "[-3, 0.5, True, [0, 2, 4]]"
    with pytest.raises(fb.EncodeError, match="tolist"):
        dumps(np.eye(2))
    assert loads(dumps(np.eye(2).tolist())) == [[1, 0], [0, 1]]


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_any_buffer_is_read_and_is_a_blob(kind):
    assert loads(kind(bytes.fromhex("02 01 02 04 04 04 28 01"))) == [1, 2]
    assert official.GetRoot(dumps(kind(b"ab"))).AsBlob == b"ab"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [0, {1}]}, "$.a[1]: a FlexBuffer cannot hold a set"),
        ([{1: 2}], "$[0]: a key in a FlexBuffer must be a str, not int"),
        ({"a\0": 1}, "$: a key in a FlexBuffer cannot hold a zero byte"),
        ([2**64], "$[0]: an integer in a FlexBuffer must fit 64 bits"),
        ([-(2**63) - 1], "$[0]: an integer in a FlexBuffer must fit 64 bits"),
        (["a\udc80"], "$[0]: character 1 cannot be written as UTF-8"),
    ],
)
def test_a_value_that_cannot_be_written_is_named(value, message):
    with pytest.raises(fb.EncodeError) as caught:
        dumps(value)
    assert str(caught.value).startswith(message)


def test_a_large_map_can_be_searched():
    stored = dumps({f"key {index}": index for index in range(16_000)})
    assert official.GetRoot(stored).AsMap["key 12345"].AsInt == 12345
    assert len(loads(stored)) == 16_000
