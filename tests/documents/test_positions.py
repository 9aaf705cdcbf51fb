"""The positions that TFLite and ExecuTorch store, in small files built by their rules."""

import struct

import pytest

import reflectfb as fb

from ..support import flatc, handmade

pytestmark = pytest.mark.one_engine

TFLITE = """
table Buffer { data: [ubyte]; offset: ulong; size: ulong; }
table Operator {
  a: int; b: int; c: int; d: int; e: int; f: int; g: int; h: int; i: int; options_offset: ulong;
}
table Graph { a: int; b: int; c: int; operators: [Operator]; }
table Model { a: int; b: int; graphs: [Graph]; description: string; buffers: [Buffer]; }
root_type Model;
file_identifier "TFL3";
"""
TAIL_START = 512


@fb.table
class Described:
    description: str = fb.field(id=3)


@pytest.mark.parametrize("size_prefixed", [False, True])
@pytest.mark.parametrize("knows_all", [False, True])
def test_tflite_positions_follow_the_tail_and_placeholders_stay(knows_all, size_prefixed):
    def model(description, start):
        operators = [{"options_offset": start + 16}, {"a": 1}]
        buffers = [{"data": [1, 2, 3]}, {"offset": 1}, {"offset": start, "size": 7}]
        return {
            "buffers": buffers,
            "graphs": [{"operators": operators}],
            "description": description,
        }

    flags, tail = ["--size-prefixed"] * size_prefixed, b"weights".ljust(16) + b"options"
    data = flatc.to_binary(TFLITE, model("a", TAIL_START), *flags).ljust(TAIL_START, b"\0") + tail
    root = fb.parse_schema(TFLITE).root if knows_all else Described
    document = fb.Document(root, data, size_prefixed=size_prefixed)
    document.root.description *= 1000
    saved = bytes(document)
    assert flatc.to_data(TFLITE, saved, *flags) == model("a" * 1000, saved.index(tail))
    assert saved.index(tail) % TAIL_START == 0


def program(magic, segments):
    """A buffer with ExecuTorch's header: its length, the program's size, and the segments."""
    data = fb.encode(Described(description="a"), identifier="ET12")
    size, base = len(data) + 32, TAIL_START if segments else 0
    header = struct.pack("<4sI3Q", magic, 32, size, base, len(segments))
    data = struct.pack("<I", handmade.follow(data, 0) + 32) + data[4:8] + header + data[8:]
    return data.ljust(base, b"\0") + segments


@pytest.mark.parametrize("segments", [b"", b"a segment"])
def test_the_header_of_executorch_states_the_new_size_and_base(segments):
    document = fb.Document(Described, program(b"eh00", segments))
    document.root.description *= 1000
    saved = bytes(document)
    size, base, segments_size = struct.unpack_from("<3Q", saved, 16)
    assert fb.decode(Described, saved[:size]).description == "a" * 1000
    assert saved[base or size :] == segments
    assert (bool(base), base % TAIL_START, segments_size) == (bool(segments), 0, len(segments))


def test_another_header_of_that_size_is_not_taken_for_it():
    document = fb.Document(Described, program(b"eh01", b""))
    document.root.description *= 1000
    with pytest.raises(fb.EncodeError, match="has a header"):
        bytes(document)


def test_a_position_that_would_overflow_is_refused():
    document = fb.Document(Described, handmade.patched(program(b"eh00", b""), 24, "Q", 2**64 - 1))
    document.root.description *= 1000
    with pytest.raises(fb.EncodeError, match="a stored position does not fit its field"):
        bytes(document)
