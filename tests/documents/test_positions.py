"""Outside bytes in small files that are built by the rules of TFLite and ExecuTorch."""

import copy
import io
import struct
import zipfile

import attrs
import numpy
import pytest

import reflectfb as fb
from reflectfb._documents.file_positions import positions_in

from ..support import flatc, handmade
from ..support.outside import library

flexbuffers = library("flatbuffers.flexbuffers")

TFLITE = """
table Buffer { data: [ubyte]; offset: ulong; size: ulong; }
table Operator {
  a: int; b: int; c: int; d: int; e: int; options: [ubyte]; g: int; h: int; i: int;
  options_offset: ulong; options_size: ulong;
}
table Graph { a: int; b: int; c: int; operators: [Operator]; }
table Model { a: int; b: int; graphs: [Graph]; description: string; buffers: [Buffer]; }
root_type Model;
file_identifier "TFL3";
"""
SCHEMA = fb.parse_schema(TFLITE)
Model, Buffer, Graph, Operator = (SCHEMA[name] for name in ("Model", "Buffer", "Graph", "Operator"))
TAIL_START = 1024
PAGE = 4096


@fb.table
class Described:
    description: str = fb.field(id=3)


@fb.table
class OldBuffer:
    data: bytes | None = None


@fb.table
class OldGraph:
    pass


@fb.table
class OldModel:
    """It has the tables, but not their positions."""

    graphs: list[OldGraph] | None = fb.field(default=None, id=2)
    description: str = fb.field(id=3)
    buffers: list[OldBuffer] = fb.field(id=4)


def tflite(parts, spans=None, operators=(), flags=()):
    """A model with each part at its position, and a Buffer for each part or for each span."""
    spans = [(at, len(part)) for at, part in parts.items()] if spans is None else spans
    value = {
        "graphs": [{"operators": list(operators)}],
        "description": "a",
        "buffers": [{"offset": at, "size": size} for at, size in spans],
    }
    data = flatc.to_binary(TFLITE, value, *flags)
    for at, part in parts.items():
        assert len(data) <= at
        data = data.ljust(at, b"\0") + part
    return data


def spans_in(data, *flags):
    buffers = flatc.to_data(TFLITE, data, *flags)["buffers"]
    return [(each.get("offset", 0), each.get("size", 0)) for each in buffers]


def weights_in(data, *flags):
    return [data[at : at + size] for at, size in spans_in(data, *flags)]


def dispatch_options(offset, size):
    """As LiteRT's compiler writes them."""
    builder = flexbuffers.Builder(force_min_bit_width=flexbuffers.BitWidth.W64)
    with builder.Map():
        builder.UInt("bytecode_size", size)
        builder.UInt("bytecode_offset", offset)
        builder.String("name", "partition")
    return list(builder.Finish())


def bytecode_in(data):
    operators = flatc.to_data(TFLITE, data)["graphs"][0]["operators"]
    maps = [flexbuffers.Loads(bytes(each["options"])) for each in operators]
    return [data[each["bytecode_offset"] :][: each["bytecode_size"]] for each in maps]


TWO = {TAIL_START: b"first weights", TAIL_START + 16: b"second weights"}
any_class = pytest.mark.parametrize("cls", [Model, OldModel, Described], ids=lambda c: c.__name__)
with_buffers = pytest.mark.parametrize("cls", [Model, OldModel], ids=lambda c: c.__name__)


def saved_both_ways(cls, data, edit, **options):
    """What a document saves, which plain `decode` and `encode` must give too."""
    document, root = fb.Document(cls, data, **options), fb.decode(cls, data, **options)
    edit(document.root), edit(root)
    saved = bytes(document)
    assert fb.encode(root, **options) == saved
    return saved


def lengthen(model):
    model.description *= 2000


@any_class
@pytest.mark.parametrize("size_prefixed", [False, True])
def test_tflite_positions_follow_the_tail_and_placeholders_stay(cls, size_prefixed):
    flags, parts = ["--size-prefixed"] * size_prefixed, {TAIL_START: b"weights", 1040: b"options"}
    operators = [{"options_offset": 1040, "options_size": 7}, {"a": 1}]
    data = tflite(parts, [(1, 1), (TAIL_START, 7)], operators, flags)
    data = handmade.patched(data, 0, "I", len(data) - 4) if size_prefixed else data
    saved = saved_both_ways(cls, data, lengthen, size_prefixed=size_prefixed)
    assert spans_in(saved, *flags) == [(1, 1), (saved.index(b"weights"), 7)]
    operator = flatc.to_data(TFLITE, saved, *flags)["graphs"][0]["operators"][0]
    assert operator["options_offset"] == saved.index(b"options")
    assert saved.index(b"weights") % TAIL_START == 0


@any_class
def test_the_bytecode_of_a_dispatch_operator_follows_the_tail(cls):
    operators = [{"options": dispatch_options(at, 4)} for at in (1024, 1024, 1040)]
    data = tflite({1024: b"npu0", 1040: b"npu1"}, [], operators)
    assert bytecode_in(saved_both_ways(cls, data, lengthen)) == [b"npu0", b"npu0", b"npu1"]


def test_the_bytecode_of_a_dispatch_operator_is_read_and_replaced():
    operators = [{"options": dispatch_options(1024, 4)}] * 3
    document = fb.Document(Model, tflite({1024: b"npu0"}, [], operators))
    first, second, _ = document.root.graphs[0].operators
    assert document.outside[first] == b"npu0"
    document.outside[second] = b"compiled again"
    assert bytecode_in(saved := bytes(document)) == [b"npu0", b"compiled again", b"npu0"]
    assert saved.count(b"npu0") == 1


def test_a_position_that_a_string_lies_over_is_not_rewritten():
    options = dispatch_options(1024, 4)
    name, offset = bytes(options).index(b"partition"), bytes(options).index(struct.pack("<Q", 1024))
    # The name now ends at the offset's last byte, which is 0 for now.
    options[name - 1] = offset + 7 - name
    assert flexbuffers.Loads(bytes(options))["bytecode_offset"] == 1024
    document = fb.Document(Model, tflite({1024: b"npu0"}, [], [{"options": options}]))
    document.outside[document.root.graphs[0].operators[0]] = b"compiled again"
    with pytest.raises(fb.EncodeError, match="tail"):
        bytes(document)


def test_positions_that_overlap_are_not_corrected():
    data = bytearray(tflite({1024: b"four"}))
    table = positions_in(data, 0).all[0].table
    vtable = table - struct.unpack_from("<i", data, table)[0]
    # One byte before the size of 4, the offset still reads as 4 * 256.
    data[vtable + 6] = data[vtable + 8] - 1
    document = fb.Document(OldModel, bytes(data))
    lengthen(document.root)
    with pytest.raises(fb.EncodeError, match="overlap"):
        bytes(document)


def test_a_position_that_an_offset_lies_over_is_not_corrected():
    operators = [{"options_offset": 1024, "options_size": 4}]
    data = bytearray(tflite({1008: b"weights", 1024: b"four"}, [(1008, 7)], operators))
    position = positions_in(data, 0).all[-1]
    vtable = position.table - struct.unpack_from("<i", data, position.table)[0]
    # The offset of the operator's options now ends with the position's first byte, which is 0.
    struct.pack_into("<H", data, vtable + 14, position.sites[0][0] - position.table - 3)
    assert len(positions_in(data, 0).all) == 2
    document = fb.Document(OldModel, bytes(data))
    document.outside[document.root.buffers[0]] = b"no offset"
    with pytest.raises(fb.EncodeError, match="cannot be found"):
        bytes(document)


def test_new_weights_are_saved_although_a_table_claims_to_cover_the_tail():
    data = tflite({TAIL_START: b"old weights"})
    data = handmade.patched(data, handmade.entry_position(data, 0) - 2, "H", 65535)
    document = fb.Document(OldModel, data)
    document.outside[document.root.buffers[0]] = b"new weights"
    assert weights_in(bytes(document)) == [b"new weights"]


@with_buffers
def test_outside_is_a_mapping_by_identity(cls):
    document = fb.Document(cls, tflite(TWO, [(0, 0), *[(at, len(b)) for at, b in TWO.items()]]))
    inside, first, second = document.root.buffers
    assert list(map(id, document.outside)) == [id(first), id(second)]
    assert [bytes(each) for each in document.outside.values()] == [*TWO.values()]
    assert document.outside[first].readonly
    assert not any(each in document.outside for each in (inside, attrs.evolve(first), 5, []))
    assert document.outside[copy.deepcopy(first)] == b"first weights"
    with pytest.raises(KeyError):
        document.outside[inside]
    with pytest.raises(TypeError, match="is no table that addresses outside bytes"):
        document.outside[document.root] = b"weights"


@with_buffers
@pytest.mark.parametrize("new", [b"", b"the same size", numpy.ones((30, 30), "<f2").T])
def test_replaced_weights_are_stored_and_the_old_ones_are_gone(cls, new):
    document, expected = fb.Document(cls, tflite(TWO)), memoryview(new).tobytes()
    document.outside[first := document.root.buffers[0]] = new
    assert document.outside[first] == expected
    assert weights_in(saved := bytes(document)) == [expected, b"second weights"]
    assert b"first" not in saved
    assert saved == bytes(document)


@with_buffers
def test_the_weights_of_a_removed_buffer_are_gone(cls):
    saved = saved_both_ways(cls, tflite(TWO), lambda model: model.buffers.pop(0))
    assert (weights_in(saved), b"first" in saved) == ([b"second weights"], False)


def test_weights_whose_position_is_cleared_are_gone():
    def clear(model):
        model.buffers[1].offset = model.buffers[1].size = 0

    assert saved_both_ways(Model, tflite(TWO), clear).endswith(b"first weights")


@pytest.mark.parametrize("size_prefixed", [False, True])
def test_weights_move_outside_and_back(size_prefixed):
    model, flags = Model(buffers=[Buffer(data=b"abc")]), ["--size-prefixed"] * size_prefixed
    options = {"size_prefixed": size_prefixed}
    document = fb.Document(Model, fb.encode(model, **options), **options)
    buffer = document.root.buffers[0]
    document.outside[buffer] = buffer.data
    saved = bytes(document)
    assert weights_in(saved, *flags) == [b"abc"]
    assert (saved.count(b"abc"), saved.index(b"abc") % 64) == (1, 0)
    assert not size_prefixed or struct.unpack_from("<I", saved) == (len(saved) - 4,)
    document = fb.Document(Model, saved, **options)
    buffer = document.root.buffers[0]
    buffer.data = document.outside.pop(buffer)
    assert not document.outside
    assert fb.decode(Model, bytes(document), strict=True, **options) == model


def test_what_is_shared_stays_shared_also_in_another_file():
    spans = [(1024, 10), (1024, 10), (1028, 6), (1040, 3)]
    source = fb.Document(Model, tflite({1024: b"0123456789", 1040: b"old"}, spans))
    source.outside[source.root.buffers[3]] = b"new"
    other = fb.Document(Model, tflite({}))
    other.root.buffers += copy.deepcopy(source.root.buffers)
    for copied, buffer in zip(other.root.buffers, source.root.buffers, strict=True):
        other.outside[copied] = source.outside[buffer]
    for saved in (bytes(source), bytes(other)):
        assert weights_in(saved) == [b"0123456789", b"0123456789", b"456789", b"new"]
        assert saved.count(b"456789") == 1


@with_buffers
@pytest.mark.parametrize("change", ["data", "weights"])
def test_each_part_keeps_its_alignment(cls, change):
    parts = {1040: b"small", PAGE: b"a page" * 1000, 3 * PAGE: b"after padding"}
    document = fb.Document(cls, tflite(parts))
    if change == "data":
        document.root.description *= 1500
    else:
        document.outside[document.root.buffers[0]] = bytes(range(200)) * 20
    starts = [at for at, _ in spans_in(bytes(document))]
    assert [starts[0] % 16, starts[1] % PAGE, starts[2] % PAGE] == [0, 0, 0]


def test_many_edits_do_not_pile_up_padding():
    data = tflite({1024 + 112 * index: b"w" * 100 for index in range(20)})
    for size in range(100, 1500, 70):
        document = fb.Document(Model, data)
        document.outside[document.root.buffers[0]] = bytes([1]) * size
        data = bytes(document)
    assert len(data) < 1024 + 1500 + 128 * 20


@with_buffers
@pytest.mark.parametrize("bring", [lambda each: each, copy.deepcopy], ids=["moved", "copied"])
def test_a_position_from_another_file_is_refused_even_if_this_one_has_the_same(cls, bring):
    document = fb.Document(cls, tflite(TWO))
    other = fb.Document(cls, tflite({at: part.upper() for at, part in TWO.items()}))
    document.root.buffers.append(brought := bring(other.root.buffers[0]))
    with pytest.raises(fb.EncodeError, match=r"\$\.buffers\[2\]: .* document\.outside") as caught:
        bytes(document)
    assert "allow_positions" not in str(caught.value)
    document.outside[brought] = other.outside[other.root.buffers[0]]
    assert weights_in(bytes(document)) == [*TWO.values(), b"FIRST WEIGHTS"]


def test_a_position_below_a_table_from_another_file_is_refused():
    operators = [{"options": dispatch_options(1024, 4)}]
    ours, theirs = (
        fb.Document(OldModel, tflite({1024: b}, [], operators)) for b in (b"ours", b"npu0")
    )
    ours.root.graphs += theirs.root.graphs
    with pytest.raises(fb.EncodeError, match=r"\$\.subgraphs\[1\]\.operators\[0\]: "):
        bytes(ours)


@pytest.mark.parametrize("parts", [TWO, {}], ids=["with a tail", "without"])
def test_a_position_that_is_set_by_hand_is_refused(parts):
    data = tflite(parts, None if parts else [(1, 1)])
    document, root = fb.Document(Model, data), fb.decode(Model, data)
    document.root.buffers[0].offset = root.buffers[0].offset = TAIL_START + 16
    for save in (lambda: bytes(document), lambda: fb.encode(root)):
        with pytest.raises(fb.EncodeError, match=r"\$\.buffers\[0\]: .* means nothing"):
            save()


def test_weights_are_not_dropped_if_a_wrong_schema_hides_their_tables():
    @fb.table
    class Mistaken:
        buffers: list[fb.uint32] = fb.field(id=4)

    document = fb.Document(Mistaken, tflite(TWO))
    document.root.buffers[0] = 2**30
    with pytest.raises(fb.EncodeError, match="cannot be found"):
        bytes(document)


def test_new_data_beside_a_position_is_refused():
    document = fb.Document(Model, tflite(TWO))
    document.root.buffers[1].data = b"new"
    with pytest.raises(fb.EncodeError, match=r"\$\.buffers\[1\]: .* del document\.outside"):
        bytes(document)
    del document.outside[document.root.buffers[1]]
    assert weights_in(bytes(document)) == [b"first weights", b""]


@any_class
@pytest.mark.parametrize("cut", ["assigned", "truncated"])
def test_a_position_past_the_tail_is_refused(cls, cut):
    document = fb.Document(cls, tflite(TWO)[: -1 if cut == "truncated" else None])
    if cut == "assigned":
        document.tail = b""
    with pytest.raises(fb.EncodeError, match="the saved file would not have them"):
        bytes(document)


@any_class
def test_verify_refuses_a_file_that_has_lost_its_weights(cls):
    data = tflite(TWO)
    for end in (fb.verify(Model, data).end, -1):
        with pytest.raises(fb.DecodeError, match=r"\$\.buffers\[.\]: .* the file has only"):
            fb.verify(cls, data[:end])


def test_reading_past_the_end_of_a_cut_file_is_refused():
    document = fb.Document(Model, tflite(TWO)[:-1])
    with pytest.raises(fb.DecodeError, match=r"\$\.buffers\[1\]: .* the file has only"):
        document.outside[document.root.buffers[1]]
    del document.outside[document.root.buffers[1]]


def test_positions_count_in_a_tail_that_the_user_assigned():
    document = fb.Document(Model, tflite(TWO))
    document.tail = document.tail.upper()
    assert document.outside[document.root.buffers[0]] == b"FIRST WEIGHTS"
    document.outside[document.root.buffers[1]] = b"new"
    assert weights_in(bytes(document)) == [b"FIRST WEIGHTS", b"new"]


@pytest.mark.parametrize(
    "model",
    [
        Model(buffers=[Buffer(offset=TAIL_START, size=4)]),
        Model(graphs=[Graph(operators=[Operator(options_offset=TAIL_START, options_size=4)])]),
        Model(graphs=[Graph(operators=[Operator(options=bytes(dispatch_options(TAIL_START, 4)))])]),
    ],
)
def test_a_constructed_root_with_a_position_needs_a_word(model):
    data = fb.encode(model, allow_positions=True)
    assert fb.decode(Model, data) == model
    for write in (fb.encode, lambda root: fb.encode_into(root, io.BytesIO())):
        with pytest.raises(fb.EncodeError, match=r"\[0\]: .* allow_positions=True"):
            write(model)
    assert fb.encode(model, identifier=None)
    assert fb.encode(Model(buffers=[Buffer(offset=1, size=1)]))


@pytest.mark.parametrize("parts", [TWO, {}], ids=["with weights", "without"])
def test_a_tail_that_positions_do_not_explain_moves_only_whole_and_with_on_move(parts):
    data = tflite(parts) + b"something else"
    document = fb.Document(Model, data)
    assert bytes(document) == data
    lengthen(document.root)
    with pytest.raises(fb.EncodeError, match="has a tail"):
        bytes(document)
    document = fb.Document(Model, data, on_move=lambda *_: None)
    lengthen(document.root)
    assert weights_in(saved := bytes(document)) == [*parts.values()]
    assert saved.endswith(b"something else")
    document.root.buffers.append(added := Buffer())
    document.outside[added] = b"more"
    with pytest.raises(fb.EncodeError, match="can only move whole"):
        bytes(document)


def test_removed_weights_stay_in_such_a_tail_only_with_a_word():
    data = tflite(TWO) + b"something else"
    refusing, keeping = (fb.Document(Model, data, keep_removed=each) for each in (False, True))
    del refusing.root.buffers[0], keeping.root.buffers[0]
    with pytest.raises(fb.EncodeError, match="keep_removed=True"):
        bytes(refusing)
    assert weights_in(bytes(keeping)) == [b"second weights"]


def test_an_archive_follows_new_weights_and_one_among_the_weights_is_not_touched():
    def with_archive(front):
        with zipfile.ZipFile(file := io.BytesIO(front), "a") as archive:
            archive.writestr(zipfile.ZipInfo("labels.txt"), "cat")
        return file.getvalue()

    document = fb.Document(Model, with_archive(tflite(TWO)))
    document.outside[document.root.buffers[1]] = b"longer" * 99
    saved = bytes(document)
    assert saved == with_archive(saved[: saved.index(b"PK\3\4")])
    assert weights_in(saved) == [b"first weights", b"longer" * 99]
    weights = with_archive(bytes(TAIL_START))[TAIL_START:]
    assert weights_in(saved_both_ways(Model, tflite({TAIL_START: weights}), lengthen)) == [weights]


def test_a_class_without_the_position_fields_cannot_move_weights_outside():
    document = fb.Document(OldModel, tflite({}, [(0, 0)]))
    with pytest.raises(fb.EncodeError, match="OldBuffer must declare the fields with ids 1, 2, 0"):
        document.outside[document.root.buffers[0]] = b"weights"


PTE = """
table Segment { offset: ulong; size: ulong; }
table Program { a: int; b: int; c: int; description: string; segments: [Segment]; }
root_type Program;
file_identifier "ET12";
"""
Program = fb.parse_schema(PTE).root


def program(segments, magic=b"eh00"):
    """The header has its length, the program's size, and the base and the size of the segments."""
    listed = [{"offset": 128 * index, "size": len(each)} for index, each in enumerate(segments)]
    data = flatc.to_binary(PTE, {"description": "a", "segments": listed})
    tail = b"".join(each.ljust(128, b"\0") for each in segments).rstrip(b"\0")
    header = struct.pack("<4sI3Q", magic, 32, len(data) + 32, TAIL_START if tail else 0, len(tail))
    data = struct.pack("<I", handmade.follow(data, 0) + 32) + data[4:8] + header + data[8:]
    return data.ljust(TAIL_START if tail else 0, b"\0") + tail


def segments_in(data):
    size, base, total = struct.unpack_from("<3Q", data, 16)
    assert (data[8:12], base % 128, (base or size) + total) == (b"eh00", 0, len(data))
    listed = flatc.to_data(PTE, data[:size])["segments"]
    assert not any(each.get("offset", 0) % 128 for each in listed)
    return [data[base + each.get("offset", 0) :][: each.get("size", 0)] for each in listed]


@pytest.mark.parametrize("cls", [Program, Described], ids=lambda cls: cls.__name__)
@pytest.mark.parametrize("segments", [[], [b"one", b"two"]])
def test_the_header_of_executorch_states_the_new_size_and_base(cls, segments):
    assert segments_in(saved_both_ways(cls, program(segments), lengthen)) == segments


def test_segments_are_replaced_inserted_and_removed():
    document = fb.Document(Program, program([b"one", b"two", b"three"]))
    segments = document.root.segments
    segments.insert(0, type(segments[0])())
    document.outside[segments[0]], document.outside[segments[2]] = b"zero", b"2" * 300
    assert segments_in(bytes(document)) == [b"zero", b"one", b"2" * 300, b"three"]
    del segments[:3]
    assert segments_in(bytes(document)) == [b"three"]
    document.outside.clear()
    assert segments_in(bytes(document)) == [b""]


def test_a_program_gets_a_header_with_its_first_segment():
    document = fb.Document(Program, flatc.to_binary(PTE, {"segments": [{}]}))
    document.outside[document.root.segments[0]] = b"first"
    assert segments_in(bytes(document)) == [b"first"]


def test_segments_without_their_header_are_refused():
    document = fb.Document(Program, program([b"one"]))
    document.header = b""
    with pytest.raises(fb.EncodeError, match=r"\$\.segments\[0\]: "):
        bytes(document)


def test_segments_behind_an_unknown_header_are_not_misread():
    document = fb.Document(Program, program([b"one"], b"eh01"))
    with pytest.raises(fb.DecodeError, match=r"\$\.segments\[0\]: "):
        document.outside[document.root.segments[0]]


def test_another_header_of_that_size_is_not_taken_for_it():
    document = fb.Document(Described, program([], b"eh01"))
    lengthen(document.root)
    with pytest.raises(fb.EncodeError, match="has a header"):
        bytes(document)


def test_a_position_that_would_overflow_is_refused():
    document = fb.Document(Described, handmade.patched(program([]), 24, "Q", 2**64 - 1))
    lengthen(document.root)
    with pytest.raises(fb.EncodeError, match="does not fit the field"):
        bytes(document)
