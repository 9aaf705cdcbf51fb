import copy
import gc
import math
import pickle
import struct
import threading
from typing import Annotated

import attrs
import pytest

import reflectfb as fb

from ..logs.records import Tick, records, starts, ticks, with_bad_text
from ..support import flatc, sample
from ..support.outside import corpus, library
from ..support.sample import Animal, Mood, Point, Tag
from .rows import row_of

pa = library("pyarrow")
arrow = library("reflectfb.arrow")

FLAT = [field.name for field in attrs.fields(Animal) if field.name != "mother"]
VALUES = ticks(40)
RECORDS = records(VALUES)
ROWS = [attrs.asdict(value) for value in VALUES]
NAMES = pa.dictionary(pa.int32(), pa.string())


@fb.table(kw_only=False)
class Shelf:
    ticks: list[Tick]
    points: list[Point] | None = None


def test_the_columns_of_a_buffer_that_flatc_wrote():
    buffer = flatc.to_binary(sample.SCHEMA, sample.OTTER)
    (row,) = arrow.to_table(Animal, [buffer], columns=FLAT).to_pylist()
    nobody = dict.fromkeys(["tag_", "spare", "point", "note"])
    assert row == {name: sample.OTTER[name] for name in FLAT} | {
        "photo": b"\x01\x02\x03",
        "tags": [{"name": "a", "weight": 5}, {"name": "b", "weight": 1}],
        "toy": {"tag": "spare", **nobody, "spare": {"name": "ball", "weight": 5}},
        "toys": [
            {"tag": "point", **nobody, "point": {"x": 9.0, "y": 8}},
            {"tag": "note", **nobody, "note": "string"},
            {"tag": "tag", **nobody, "tag_": {"name": "t", "weight": 5}},
        ],
    }


def test_the_schema():
    schema = arrow.schema(Animal, columns=FLAT)
    point = pa.struct([("x", pa.float32()), ("y", pa.int16())])
    assert [schema.field(name).type for name in ("name", "serial", "tame", "mood", "photo")] == [
        pa.large_string(),
        pa.uint64(),
        pa.bool_(),
        NAMES,
        pa.large_binary(),
    ]
    assert schema.field("trail").type == pa.large_list(point)
    assert schema.field("home").type["corners"].type == pa.list_(point, 2)
    assert schema.field("toy").type.names == ["tag", "tag_", "spare", "point", "note"]


def test_zero_nan_and_absence_stay_apart():
    values = [
        Animal(name="a"),
        Animal(name="b", mass=math.nan, age=0),
        Animal(name="c", mass=-0.0, meals=[]),
    ]
    table = arrow.to_table(Animal, values, columns=["mass", "age", "legs", "meals", "home.depth"])
    assert repr(table.to_pydict()) == repr(
        {
            "mass": [0.0, math.nan, -0.0],
            "age": [None, 0, None],
            "legs": [4, 4, 4],
            "meals": [None, None, []],
            "home.depth": [None, None, None],
        }
    )


def test_an_enum_lists_its_members_and_spells_other_numbers():
    values = [
        Animal(name="a", mood=Mood.CALM),
        Animal(name="b", mood=7, skills=3),
        Animal(name="c", skills=4),
    ]
    table = arrow.to_table(Animal, values, columns=["name", "mood", "skills"])
    assert table["mood"].chunk(0).dictionary.to_pylist() == ["ANGRY", "CALM", "WARY", "7"]
    assert table["mood"].to_pylist() == ["CALM", "7", "WARY"]
    assert table["skills"].to_pylist() == ["0", "SWIM FLY", "4"]
    assert arrow.to_buffers(Animal, table).to_pylist() == list(map(fb.encode, values))


def test_a_member_that_the_schema_lacks_shows_its_tag():
    text = "table A {} table B {} union U { %s } table R { u: U; } root_type R;"
    newer, older = fb.parse_schema(text % "A, B"), fb.parse_schema(text % "A")
    buffers = [fb.encode(newer.root(u=newer["U"](newer[name]()))) for name in "AB"]
    table = arrow.to_table(older.root, buffers)
    assert table["u"].to_pylist() == [{"tag": "A", "A": True}, {"tag": "2", "A": None}]
    with pytest.raises(fb.EncodeError, match=r"\$\.u: in record 1, U has no member '2'"):
        arrow.to_buffers(older.root, table)


def test_every_kind_of_input():
    bare = list(map(fb.encode, VALUES))
    shelf = fb.view(Shelf, fb.encode(Shelf(VALUES)))
    for given in (
        fb.Log(Tick, b"".join(RECORDS)),
        fb.Log(Tick, b"".join(RECORDS)).views(),
        VALUES,
        iter(bare),
        map(bytearray, bare),
        list(shelf.ticks),
        shelf.ticks,
        pa.array([b"junk", *bare])[1:],
        pa.array(bare, pa.binary_view()),
        pa.chunked_array([bare[:7], [], bare[7:]], pa.large_binary()),
    ):
        assert arrow.to_table(Tick, given).to_pylist() == ROWS
    assert arrow.to_table(Tick, pa.array(RECORDS), size_prefixed=True).to_pylist() == ROWS
    assert arrow.to_table(Tick, []).schema == arrow.schema(Tick)


@pytest.mark.parametrize(
    "key", [slice(3, 9), slice(None, None, -3), slice(5, 5), slice(9, 99, 10**30)]
)
def test_slices_of_a_log_and_of_a_view(key):
    shelf = fb.view(Shelf, fb.encode(Shelf(VALUES)))
    for given in (fb.Log(Tick, b"".join(RECORDS)), shelf.ticks):
        assert arrow.to_table(Tick, given[key]).to_pylist() == ROWS[key]


def test_a_vector_of_structs():
    shelf = fb.view(Shelf, fb.encode(Shelf([], [Point(1.5, 2), Point(3, -4)])))
    assert arrow.to_table(Point, shelf.points).to_pydict() == {"x": [1.5, 3], "y": [2, -4]}


def test_the_tensors_and_operators_of_a_model():
    schema = fb.load_schema(corpus("tflite/schema.fbs"))
    data = corpus("tflite/models/face_detection_short_range.tflite").read_bytes()
    viewed, decoded = (read(schema.root, data).subgraphs[0] for read in (fb.view, fb.decode))
    for name, cls in (("tensors", "Tensor"), ("operators", "Operator")):
        table = arrow.to_table(schema[cls], getattr(viewed, name)[:20])
        assert table.to_pylist() == list(map(row_of, getattr(decoded, name)[:20]))


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ("ticks.bin", TypeError, r"give fb.Log\(cls, source\)"),
        (RECORDS[0], TypeError, r"give fb.Log\(cls, source\)"),
        (pa.array([1]), TypeError, "binary values, got one of int64"),
        (pa.array([b"", None]), fb.DecodeError, "record 1 is null"),
        (pa.array([b""]), fb.DecodeError, "in record 0, the root offset is outside"),
        ([Tick(), Tag(name="a")], fb.EncodeError, "in record 1, expected Tick, got Tag"),
        (fb.view(Shelf, fb.encode(Shelf([], []))).points, TypeError, "got one of zoo.Point"),
    ],
)
def test_inputs_that_are_refused(given, error, message):
    with pytest.raises(error, match=message):
        arrow.to_table(Tick, given)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["mas"], "Animal has no field 'mas'; the nearest is 'mass'"),
        (["tags.nme"], "tags has no field 'nme'; the nearest is 'name'"),
        (["name.first"], "name has no fields, so no 'first'"),
        ("name", r"a list of names, such as \['name'\]"),
    ],
)
def test_columns_that_are_refused(columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        arrow.to_table(Animal, [], columns=columns)


def test_a_recursive_field_is_refused_unless_columns_leaves_it_out():
    with pytest.raises(
        fb.SchemaError, match=r"zoo.Animal.mother: Animal contains itself.*columns="
    ):
        arrow.schema(Animal)
    columns = ["mother.name", "mother.mother.name", "tags.weight", "toys.tag", "home.corners.y"]
    (row,) = arrow.to_table(Animal, [sample.otter()], columns=columns).to_pylist()
    assert list(row.values()) == ["mum", None, [5, 1], ["point", "note", "tag"], [-2, 4]]


@pytest.mark.one_engine
def test_a_schema_that_doubles_at_each_level_is_refused():
    tables = "".join(f"table T{n} {{ a: T{n + 1}; b: T{n + 1}; }}" for n in range(40))
    root = fb.parse_schema(f"{tables} table T40 {{ n: int; }} root_type T0;").root
    with pytest.raises(fb.SchemaError, match="choose fewer with columns="):
        arrow.schema(root)
    assert arrow.schema(root, columns=["a." * 40 + "n"]).types == [pa.int32()]


def test_an_error_names_the_record_and_the_path_and_only_for_columns_read():
    bad, position = with_bad_text(RECORDS[7])
    log = fb.Log(Tick, b"".join([*RECORDS[:7], bad, *RECORDS[8:]]))
    for given in (log, log[5:], log[1::2]):
        with pytest.raises(fb.DecodeError, match=r"\$\.text: in record 7, an offset of") as caught:
            arrow.to_table(Tick, given)
        assert caught.value.offset == starts(RECORDS)[7] + position
    assert arrow.to_table(Tick, log, columns=["number"])["number"].to_pylist() == list(range(40))


def test_on_error_leaves_out_damaged_records():
    parts = [with_bad_text(each)[0] if n % 3 == 0 else each for n, each in enumerate(RECORDS)]
    errors = []
    log = fb.Log(Tick, b"".join(parts) + b"\x09\x00", on_error=errors.append)
    assert arrow.to_table(Tick, log).to_pylist() == [row for row in ROWS if row["number"] % 3]
    assert [error.reason.split(",")[0] for error in errors] == [
        f"in record {number}" for number in (*range(0, 40, 3), 40)
    ]


def test_an_error_in_a_view_has_the_whole_path():
    data = fb.encode(Shelf([Tick(1, "a"), Tick(2, "bad")])).replace(b"bad", b"b\xffd")
    with pytest.raises(fb.DecodeError, match=r"^\$\.ticks\[1\]\.text: the string is not UTF-8"):
        arrow.to_table(Tick, fb.view(Shelf, data).ticks)


@pytest.mark.parametrize("length", [1, 7, 8, 9, 15, 16, 40])
def test_text_that_is_not_utf8_is_refused_with_advice_that_works(length):
    good = Animal(name="a" * (length - 1) + "#", aliases=["é" * 20])
    buffers = [fb.encode(good), fb.encode(good).replace(b"#", b"\xff"), fb.encode(good)]
    for errors in ("strict", "surrogateescape"):
        with pytest.raises(fb.DecodeError, match=r"in record 1, .*errors='replace' gives it"):
            arrow.to_table(Animal, buffers, columns=["name"], errors=errors)
    names = arrow.to_table(Animal, buffers, columns=["name"], errors="replace")["name"]
    assert [name[-1] for name in names.to_pylist()] == ["#", "\ufffd", "#"]


def test_the_elements_of_a_view_share_one_budget():
    @fb.table(kw_only=False)
    class Blob:
        data: bytes

    @fb.table(kw_only=False)
    class Blobs:
        items: list[Blob]

    data = fb.encode(Blobs([Blob(bytes(40_000))] * 10), share=True)
    tight = fb.view(Blobs, data, limits=fb.Limits(max_expansion=4))
    with pytest.raises(fb.DecodeError, match=r"\$\.items\[4\]\.data: .*max_expansion=4"):
        arrow.to_table(Blob, tight.items)
    assert len(arrow.to_table(Blob, fb.view(Blobs, data).items)) == 10


def test_a_users_own_conversion_shows_what_is_stored():
    @fb.table(kw_only=False)
    class Price:
        euros: Annotated[float, fb.As(fb.int32, lambda x: round(x * 100), lambda n: n / 100)]

    assert arrow.to_table(Price, [Price(1.5)]).to_pydict() == {"euros": [150]}


def test_a_log_is_a_stream_of_batches_that_can_be_read_again():
    log = fb.Log(Tick, b"".join(RECORDS))
    for each in (log, log, copy.copy(log), pickle.loads(pickle.dumps(log))):
        assert pa.table(each).to_pylist() == ROWS


@pytest.mark.one_engine
def test_batches_are_bounded_in_rows_and_in_bytes():
    many = arrow.to_table(Tick, fb.Log(Tick, RECORDS[3] * 200_000 + RECORDS[4]))
    assert len(many) == 200_001 and max(map(len, many["text"].chunks)) < 90_000
    assert many.slice(199_999).to_pylist() == ROWS[3:5]
    large = arrow.to_table(Tick, [Tick(n, "y" * 2**20) for n in range(40)])
    assert large["text"].num_chunks > 1 and large["number"].to_pylist() == list(range(40))


@pytest.mark.one_engine
def test_a_log_that_changes_meanwhile_gives_errors_or_valid_arrow():
    record = fb.encode(Tick(1, "é" * 6), size_prefixed=True)
    data, is_done = bytearray(record * 3000), threading.Event()
    text = record.index("é".encode())

    def scribble():
        while not is_done.is_set():
            for start in range(0, len(data), 500 * len(record)):
                data[start + text] ^= 0x40
                struct.pack_into(
                    "<I", data, start + text - 4, 12 if data[start + text] & 0x40 else 99
                )

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for _ in range(5):
            table = arrow.to_table(Tick, fb.Log(Tick, data, on_error=id))
            table.validate(full=True)
            assert 2994 <= len(table) <= 3000
    finally:
        is_done.set()
        thread.join()


def test_nothing_stays_allocated_or_held_after_success_or_failure():
    data = bytearray(b"".join([*RECORDS, with_bad_text(RECORDS[1])[0]]))

    def work():
        table = arrow.to_table(Tick, fb.Log(Tick, data, on_error=id))
        arrow.to_buffers(Tick, table)
        with pytest.raises(fb.DecodeError):
            arrow.to_table(Tick, fb.Log(Tick, data))
        with pytest.raises(fb.EncodeError):
            arrow.to_buffers(Tick, pa.table({"number": [1, None], "text": ["a", "b"]}))
        gc.collect()
        return pa.total_allocated_bytes()

    assert work() == work()
    # A bytearray cannot shrink while its buffer is held.
    data.clear()


@pytest.mark.large
@pytest.mark.one_engine
def test_a_column_passes_2_gib_of_strings(tmp_path):
    path, text = tmp_path / "large.bin", "z" * 2**20
    with path.open("wb") as file:
        for number in range(2100):
            file.write(fb.encode(Tick(number, f"{text}{number}"), size_prefixed=True))
    try:
        table = arrow.to_table(Tick, fb.Log(Tick, path))
        table.validate(full=True)
        assert table["text"].nbytes > 2**31
        assert table["text"][2099].as_py() == f"{text}2099"
        buffers = arrow.to_buffers(Tick, table, size_prefixed=True)
        assert buffers.total_values_length == path.stat().st_size
        assert fb.Log(Tick, buffers.buffers()[2])[2099] == Tick(2099, f"{text}2099")
    finally:
        path.unlink()


@pytest.mark.parametrize("field", ["s: S", "u: U"])
def test_nulls_count_toward_the_limits(field):
    schema = fb.parse_schema(
        f"struct S {{ a: [double:8000]; }} union U {{ S }} table E {{ {field}; }}"
        "table K { e: [E]; } root_type K;"
    )
    many, few = (fb.encode(schema.root(e=[schema["E"]()] * count)) for count in (60_000, 20))
    for records_ in ([many], fb.view(schema.root, many).e):
        with pytest.raises(fb.DecodeError, match=r"nulls take the room.*max_expansion") as caught:
            arrow.to_table(schema.root if type(records_) is list else schema["E"], records_)
        assert caught.value.code == "too_expanded"
    assert arrow.to_table(schema.root, [few]).to_pylist() == [{"e": [{field[0]: None}] * 20}]
