"""`format_dynamic` prints what C++'s `FlatBufferToString` prints."""

import itertools
import math
import random
import struct
import tracemalloc

import pytest

import reflectfb as fb

from ..support import flatc, outside, sample
from . import generated

PRINTER = """
#include <cstdio>
#include <vector>
#include "flatbuffers/minireflect.h"
#include "HEADER_generated.h"
int main() {
  std::vector<uint8_t> buffer;
  for (int c; (c = getchar()) != EOF;) buffer.push_back(c);
  for (int style = 0; style < STYLES; style++) {
    auto text = flatbuffers::FlatBufferToString(
        buffer.data(), ROOTTypeTable(),
        style & 8, !(style & 4), style & 2 ? "\\t " : "", style & 1);
    fwrite(text.c_str(), text.size() + 1, 1, stdout);
  }
}
"""
STYLES = [
    dict(zip(("multi_line", "vector_delimited", "indent", "quotes"), style, strict=True))
    for style in itertools.product((False, True), (True, False), ("", "\t "), (False, True))
]
SCHEMA = (
    sample.SCHEMA.replace("root_type Animal;", "")
    + """
enum Long : long { NEAR, FAR = 5000000000 }
enum Count : uint { X, Y }
table Empty {}
union Gift { Empty, note: string = 9 }
table Zoo {
  animals: [Animal]; floats: [float]; doubles: [double]; texts: [string]; longs: [Long];
  counts: [Count]; skills: [Skill]; flags: [bool]; bytes: [byte]; empty: Empty;
  class: int (deprecated); gift: Gift; gifts: [Gift];
}
root_type Zoo;
"""
)
NEWER = SCHEMA.replace("note: string = 9", "note: string = 9, later: Empty")


def assert_as_cpp_prints(
    buffer, schema=SCHEMA, root="zoo.Zoo", flag=generated.NAMES, styles=STYLES
):
    source = (
        PRINTER.replace("HEADER", "schema" if isinstance(schema, str) else schema.stem)
        .replace("ROOT", root.replace(".", "::"))
        .replace("STYLES", str(len(styles)))
    )
    printed = flatc.printed_by(source, schema, flag, "--gen-all", feed=buffer)
    table = generated.tables(schema, flag)[root]
    ours = [fb.format_dynamic(table, buffer, **style) for style in styles]
    assert ours == printed.decode().split("\0")[:-1]


@pytest.mark.parametrize("flag", ["--reflect-names", "--reflect-types"])
@pytest.mark.parametrize(
    "value",
    [
        pytest.param({}, id="nothing"),
        pytest.param({"animals": [sample.OTTER, {"name": ""}]}, id="every kind of field"),
        pytest.param(
            {"floats": [], "empty": {}, "gifts_type": [], "gifts": []}, id="empty containers"
        ),
        pytest.param(
            {"longs": ["NEAR", "FAR", -1], "counts": [0, 1, 2], "skills": [0, 1, 3, 512]},
            id="enums",
        ),
        pytest.param({"flags": [True, False], "bytes": [-128, 65], "class": 1}, id="scalars"),
        pytest.param({"gift_type": "note", "gift": "hi"}, id="string member"),
        pytest.param({"gift_type": "Empty"}, id="tag without a value"),
        pytest.param({"gift_type": "later", "gift": {}}, id="unknown member"),
        pytest.param(
            {"gifts_type": ["later", "note", "Empty"], "gifts": [{}, "x", {}]}, id="union vector"
        ),
    ],
)
def test_every_style(value, flag):
    assert_as_cpp_prints(flatc.to_binary(NEWER, value), flag=flag)


@pytest.mark.parametrize("flag", ["--reflect-names", "--reflect-types"])
def test_a_stored_none_tag(flag):
    buffer = flatc.to_binary(SCHEMA, {"gift_type": "NONE"}, "--force-defaults")
    assert_as_cpp_prints(buffer, flag=flag)


@fb.table
class Values:
    floats: list[fb.float32] = fb.field(id=1, factory=list)
    doubles: list[float] = fb.field(id=2, factory=list)
    texts: list[str] = fb.field(id=3, factory=list)


def test_floats():
    chance = random.Random(1)
    edges = [0.0, -0.0, 100.0, 1e-7, -1e-13, 0.0000005, math.inf, -math.inf, math.nan, -math.nan]
    edges += [chance.uniform(-1000, 1000) for _ in range(200)]
    values = Values(
        floats=[*edges, *struct.unpack("<300f", chance.randbytes(1200))],
        doubles=[*edges, *struct.unpack("<300d", chance.randbytes(2400))],
    )
    assert_as_cpp_prints(fb.encode(values))


def test_strings():
    chance = random.Random(1)
    # The bytes at which UTF-8's rules change.
    edges = bytes.fromhex("00417f808f909fa0bfc0c1c2dfe0edeff0f4f5f8fcff")
    texts = [bytes(range(256)), "é€\uffff😀\U0010ffff".encode()]
    texts += [bytes(chance.choices(edges, k=6)) for _ in range(1000)]
    values = Values(texts=[text.decode(errors="surrogateescape") for text in texts])
    assert_as_cpp_prints(fb.encode(values, errors="surrogateescape"))


@pytest.mark.parametrize("model", ["squeezenetv1.1", "nasnet", "slim-320-quant-ADMM-50"])
def test_mnn_models(model):
    buffer = outside.corpus(f"mnn/models/{model}.mnn").read_bytes()
    schema = outside.corpus("mnn/current/MNN.fbs")
    assert_as_cpp_prints(buffer, schema, "MNN.Net", styles=STYLES[:1])


def test_none_in_a_vector_of_unions_which_crashes_cpp():
    buffer = fb.encode(sample.Animal(name="a", toys=[None, sample.Toy("b")]))
    assert fb.format_dynamic(fb.type_table(sample.Animal), buffer) == (
        '{ name: "a", toys_type: [ NONE, note ], toys: [ null, "b" ] }'
    )


@pytest.mark.one_engine
def test_a_long_vector_takes_at_most_three_times_its_input_and_output():
    @fb.table
    class Blob:
        data: bytes

    table, content = fb.type_table(Blob), bytes(range(256)) * 1000
    buffer = fb.encode(Blob(data=content))
    tracemalloc.start()
    try:
        text = fb.format_dynamic(table, buffer)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert text == f"{{ data: {str(list(content)).replace('[', '[ ').replace(']', ' ]')} }}"
    assert peak < 3 * (len(buffer) + len(text))
