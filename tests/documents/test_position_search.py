"""The engines' quick search for positions, against the exact one."""

import random
import struct

import pytest

import reflectfb as fb
from reflectfb import _engine
from reflectfb._documents.file_positions import positions_in

from ..support import flatc
from .test_positions import TFLITE, Buffer, Model, OldModel, dispatch_options, tflite

PROGRAM = """
table Segment { offset: ulong; size: ulong; }
table Program { a: int; b: int; c: int; d: int; segments: [Segment]; }
root_type Program;
file_identifier "ET12";
"""


def model(buffer=(), operator=()):
    operators = [{"a": 1}, {"options": list(b"bytecode_size, bytecode_offse")}, dict(operator)]
    graphs = [{}, {"operators": operators}]
    return TFLITE, {"graphs": graphs, "buffers": [{}, {"data": [1, 2]}, dict(buffer)]}


CASES = {
    "plain": (*model(), False),
    "zeros": (*model({"offset": 0, "size": 0}, {"options_offset": 0}), False),
    "buffer": (*model({"offset": 2**40, "size": 4}), True),
    "operator": (*model(operator={"options_offset": 4096, "options_size": 4}), True),
    "bytecode": (*model(operator={"options": dispatch_options(4096, 4)}), True),
    "empty segment": (PROGRAM, {"segments": [{}, {"offset": 0}]}, False),
    "segment": (PROGRAM, {"segments": [{}, {"size": 4}]}, True),
}


@pytest.mark.parametrize("prefix_size", [0, 4])
@pytest.mark.parametrize("case", CASES)
def test_it_misses_no_position_in_sound_or_damaged_files(case, prefix_size):
    schema, value, expected = CASES[case]
    flags = ["--force-defaults"] * (case == "zeros") + ["--size-prefixed"] * bool(prefix_size)
    data = flatc.to_binary(schema, value, *flags)
    assert _engine.active.may_store_position(data, prefix_size) is expected
    chance, variants = random.Random(1), [data[:size] for size in range(len(data))]
    for _ in range(400):
        damaged = bytearray(data)
        for at in chance.sample(range(len(data)), chance.randint(1, 3)):
            damaged[at] = chance.choice([0, 1, 4, 8, 128, 255, chance.randrange(256)])
        variants.append(bytes(damaged))
    for each in variants:
        found = _engine.active.may_store_position(each, prefix_size)
        assert found is _engine.load("python").may_store_position(each, prefix_size)
        for position in () if found else positions_in(each, prefix_size).all:
            assert position.numbers == (0, 0)
            position.check_within(len(each))


def test_a_header_is_left_to_the_exact_search():
    data = flatc.to_binary(PROGRAM, {"segments": [{}]})
    (root,) = struct.unpack_from("<I", data)
    header = struct.pack("<I4s4sI3Q", root + 32, b"ET12", b"eh00", 32, len(data) + 32, 4096, 0)
    with pytest.raises(fb.DecodeError, match="addresses bytes 4096"):
        fb.verify(fb.parse_schema(PROGRAM).root, header + data[8:])


def test_it_gives_up_on_tables_that_are_shared_many_times():
    root = fb.drop_unknown(fb.decode(Model, flatc.to_binary(*model())))
    root.graphs[1].operators *= 100
    root.graphs *= 100
    assert _engine.active.may_store_position(fb.encode(root, share=True), 0)


def test_a_class_that_has_written_plain_models_is_still_checked():
    decoded = fb.decode(OldModel, tflite({1024: b"weights"}))
    for _ in range(3):
        fb.encode(Model(buffers=[Buffer()]))
        with pytest.raises(fb.EncodeError, match=r"buffers\[0\]"):
            fb.encode(Model(buffers=[Buffer(offset=1024, size=7)]))
        fb.encode(OldModel(description="", buffers=[]), identifier=b"TFL3")
        with pytest.raises(fb.EncodeError, match=r"buffers\[0\]"):
            fb.encode(OldModel(description="", buffers=decoded.buffers), identifier=b"TFL3")
