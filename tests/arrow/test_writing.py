import math
import re
import uuid

import attrs
import pytest

import reflectfb as fb

from ..logs.records import Tick, ticks
from ..support import flatc, sample
from ..support.outside import library
from ..support.sample import Animal, Mood, Point, Tag, Toy, Zone

pa = library("pyarrow")
arrow = library("reflectfb.arrow")

FLAT = [field.name for field in attrs.fields(Animal) if field.name != "mother"]
CORNERS = [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
HOME = {"open": True, "corners": CORNERS, "depth": 1.0, "mood": "CALM"}


def animals(**columns):
    count = len(next(iter(columns.values())))
    table = pa.table({"name": ["a"] * count, **columns})
    return [fb.decode(Animal, each) for each in arrow.to_buffers(Animal, table).to_pylist()]


def test_flatc_reads_what_the_columns_become():
    columns = [*FLAT, "mother"]
    table = arrow.to_table(Animal, [sample.otter()], columns=FLAT)
    table = table.append_column("mother", pa.array([sample.OTTER["mother"]])).select(columns)
    (buffer,) = arrow.to_buffers(Animal, table).to_pylist()
    assert buffer == fb.encode(sample.otter())
    assert flatc.to_data(sample.SCHEMA, buffer) == sample.OTTER


def test_with_prefixes_the_data_is_a_log():
    buffers = arrow.to_buffers(Tick, arrow.to_table(Tick, ticks(30)), size_prefixed=True)
    assert list(fb.Log(Tick, buffers.buffers()[2])) == ticks(30)


def test_many_rows_of_all_sizes():
    """They cross the loops' blocks, and outgrow the first guess at the output's size."""
    otter = attrs.evolve(sample.otter(), mother=None)
    values = [
        attrs.evolve(otter, legs=n % 6, photo=bytes(n**3 % 7000)) if n % 3 else Animal(name="x" * n)
        for n in range(100)
    ]
    table = arrow.to_table(Animal, values, columns=FLAT)
    assert arrow.to_buffers(Animal, table).to_pylist() == list(map(fb.encode, values))


@pytest.mark.parametrize("row", [0, 1, 32, 33, 50])
def test_the_first_bad_row_is_the_one_named(row):
    names, legs = ["a"] * 70, [1] * 70
    legs[row] = names[row + 1] = None
    with pytest.raises(fb.EncodeError, match=rf"\$\.legs: in record {row},"):
        animals(name=names, legs=legs)


def test_a_table_that_is_too_large_is_refused():
    cls = fb.parse_schema("struct S { a: [long:9000]; } table T { s: S; } root_type T;").root
    with pytest.raises(fb.EncodeError, match="in record 1, the table's own fields take 72004"):
        arrow.to_buffers(cls, pa.table({"s": [None, {"a": [0] * 9000}]}))


def test_no_rows():
    assert arrow.to_buffers(Tick, arrow.schema(Tick).empty_table()) == pa.array(
        [], pa.large_binary()
    )


def test_the_types_that_pyarrow_guesses_are_taken():
    assert animals(
        legs=[2, 255],
        mass=[1, 2],
        age=[None, 3],
        mood=["ANGRY", "2"],
        moods=[[0, -3], None],
        skills=["FLY DIG", "0"],
        photo=[[1, 2], []],
        meals=[[0.5], None],
        home=[None, HOME],
        toy=[{"tag": "note", "note": "hi"}, None],
        egg=[None, None],
    ) == [
        Animal(
            name="a",
            legs=2,
            mass=1.0,
            mood=Mood.ANGRY,
            moods=[0, -3],
            skills=514,
            photo=b"\1\2",
            meals=[0.5],
            toy=Toy("hi"),
        ),
        Animal(
            name="a",
            legs=255,
            mass=2.0,
            age=3,
            photo=b"",
            home=Zone(True, [Point(1, 2), Point(3, 4)], 1.0, Mood.CALM),
        ),
    ]


def test_other_layouts_of_the_same_values_are_taken():
    (animal,) = animals(
        breed=pa.array(["x", "river"]).dictionary_encode()[1:],
        aliases=pa.array([["b"]], pa.list_view(pa.string_view())),
        photo=pa.array([b"ab"], pa.binary(2)),
        meals=pa.array([[9.0], [math.inf]], pa.list_(pa.float64(), 1))[1:],
        mood=pa.DictionaryArray.from_arrays([1], ["unused and unknown", "CALM"]),
    )
    assert animal == Animal(
        name="a", breed="river", aliases=["b"], photo=b"ab", meals=[math.inf], mood=Mood.CALM
    )


def test_keyed_vectors_are_sorted():
    tags = [
        [{"name": name, "weight": n} for n, name in enumerate(each)] for each in ("éba", "ba b")
    ]
    assert [animal.tags for animal in animals(tags=tags)] == [
        [Tag(name="a", weight=2), Tag(name="b", weight=1), Tag(name="é", weight=0)],
        [
            Tag(name=" ", weight=2),
            Tag(name="a", weight=1),
            Tag(name="b", weight=0),
            Tag(name="b", weight=3),
        ],
    ]


def test_many_shared_strings_and_vtables_are_written_once():
    fields = "".join(f"f{n}: int;" for n in range(8))
    schema = fb.parse_schema(f"table I {{ s: string (shared); {fields} }} table R {{ v: [I]; }}")
    items = [
        schema["I"](s=f"text {n % 150}", **{f"f{bit}": n >> bit & 1 for bit in range(8)})
        for n in range(400)
    ]
    values = [schema["R"](v=items), schema["R"](v=items[::-2])]
    buffers = arrow.to_buffers(schema["R"], arrow.to_table(schema["R"], values))
    assert buffers.to_pylist() == list(map(fb.encode, values))


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("legs", [1, 2, 256, 300], "$.legs: in record 2, 256 is out of range for uint8 (0 to 255)"),
        ("legs", [1, None], "$.legs: in record 1, expected uint8, got None"),
        ("legs", [None, 1.5], "$.legs: in record 1, expected uint8, got a column of double"),
        ("tame", [1], "$.tame: in record 0, expected bool, got a column of int64"),
        (
            "meals",
            [[], [1.0, 1e300]],
            "$.meals[1]: in record 1, 1e+300 is out of range for float32",
        ),
        ("meals", [[1.0, None]], "$.meals[1]: in record 0, expected float32, got None"),
        ("meals", [1.0], "$.meals: in record 0, expected a list, got a column of double"),
        ("photo", [[1, None]], "$.photo: in record 0, expected uint8, got None"),
        ("name", ["a", None], "$.name: in record 1, expected string, got None"),
        ("name", [b"a"], "$.name: in record 0, expected str, got a column of binary"),
        (
            "name",
            pa.array([b"\xff"]).view(pa.string()),
            "$.name: in record 0, the string is not UTF",
        ),
        ("mood", ["CALM", "CLAM"], "$.mood: in record 1, Mood has no member 'CLAM'; the nearest"),
        ("skills", ["FLY RUN"], "$.skills: in record 0, Skill has no member 'RUN'"),
        ("tags", [[{"weight": 1}]], "$.tags[0].name: in record 0, this field is required"),
        ("tags", [[{"name": "a"}, None]], "in record 0, expected zoo.Tag, got None"),
        ("trail", [[{"x": 1}]], "$.trail[0].y: in record 0, this field is required"),
        ("home", [HOME | {"corners": CORNERS[:1]}], "$.home.corners: in record 0, expected 2 elem"),
        (
            "home",
            [HOME, HOME | {"open": None}],
            "$.home.open: in record 1, expected bool, got None",
        ),
        ("home", [1], "$.home: in record 0, expected Zone, got a column of int64"),
        ("toy", [{"note": "a"}], "$.toy: in record 0, a union needs a field 'tag'"),
        ("toy", [{"tag": "note"}], "$.toy: in record 0, the tag is 'note', and that member has no"),
        (
            "toy",
            [{"tag": "point", "point": CORNERS[0], "note": "a"}],
            "$.toy.note: in record 0, this member has a value, but the tag names another",
        ),
        (
            "lgs",
            [1],
            "Animal has no field 'lgs'; the nearest is 'legs'; rename that column, or drop",
        ),
    ],
)
def test_what_cannot_be_written_is_refused_with_its_record_and_path(column, values, message):
    with pytest.raises(fb.EncodeError, match=re.escape(message)):
        animals(**{column: values})


def test_records_are_counted_across_batches():
    table = pa.table({"number": pa.chunked_array([[1, 2], [3, None]])})
    with pytest.raises(fb.EncodeError, match="in record 3,"):
        arrow.to_buffers(Tick, table)


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(fb.EncodeError, match="two columns have the same name"):
        arrow.to_buffers(Tick, pa.table([[1], [2]], names=["number", "number"]))


def test_a_dictionary_of_structs_is_checked_as_its_structs_are():
    def encoded(**fields):
        return pa.DictionaryArray.from_arrays([0, 0], pa.array([fields]))

    assert [
        each.tags for each in animals(tags=pa.ListArray.from_arrays([0, 2], encoded(name="t")))
    ] == [[Tag(name="t")] * 2]
    with pytest.raises(fb.EncodeError, match="has no field 'surplus'"):
        animals(mother=encoded(name="m", surplus=1))
    with pytest.raises(fb.EncodeError, match=r"\$\.mother\.name: .*required"):
        animals(mother=encoded(age=1))


def test_extension_types_also_within_a_dictionary():
    @fb.table
    class Row:
        done: bool
        id: uuid.UUID

    ids = [uuid.UUID(int=7), uuid.UUID(int=2**100)]
    table = pa.table(
        {
            "done": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 5], pa.int8())),
            "id": pa.DictionaryArray.from_arrays(
                [1, 0], pa.array([i.bytes for i in ids], pa.uuid())
            ),
        }
    )
    assert [fb.decode(Row, each) for each in arrow.to_buffers(Row, table).to_pylist()] == [
        Row(done=False, id=ids[1]),
        Row(done=True, id=ids[0]),
    ]
