"""The type tables of classes are those that flatc generates."""

import datetime
import enum
from typing import Annotated

import hypothesis
import pytest

import reflectfb as fb
from reflectfb import strategies

from ..support import flatc, outside, sample
from . import generated

pytestmark = pytest.mark.one_engine

ODDITIES = """
namespace a.b;
enum Long : long { LEAST = -9223372036854775808, class = 4 }
enum Huge : ulong { ZERO, MOST = 18446744073709551615 }
enum Bits : ubyte (bit_flags) { X, Y }
enum Twice : ubyte { X, Z = 1, Y = 1 }
enum Hollow : int {}
table Empty {}
struct Grid (force_align: 16) { bits: Bits; twice: [Twice:3]; cells: [short:2]; }
namespace a;
union Some { a.b.Empty, new: string, grid: a.b.Grid = 7, again: a.b.Empty }
union Wide : int { a.b.Empty = 300 }
table Top {
  class: Some; several: [Some]; wide: Wide; long: a.b.Long = class; huge: [a.b.Huge];
  old: Some (deprecated); camelCase: Top; far: [ubyte] (vector64); consteval: int;
}
"""


def assert_same(schema, expected):
    assert {name: fb.type_table(schema[name]) for name in schema} == expected


@pytest.mark.parametrize("name", ["Mood", "Skill", "Point", "Zone", "Tag", "Toy", "Animal"])
def test_declared_classes(name):
    assert fb.type_table(getattr(sample, name)) == generated.tables(sample.SCHEMA)[name]


def test_a_structs_table_spelled_out():
    table = fb.type_table(sample.Zone)
    assert (table.name, table.namespace, table.array_sizes) == ("Zone", "zoo", (2,))
    assert generated.as_fact(table) == {
        "sequence_type": "STRUCT",
        "type_codes": [["BOOL", 0, -1], ["SEQUENCE", 1, 0], ["DOUBLE", 0, -1], ["CHAR", 0, 1]],
        "type_refs": ["Point", "Mood"],
        "values": [0, 4, 24, 32, 48],
        "names": ["open", "corners", "depth", "mood"],
    }


def test_oddities():
    assert_same(fb.parse_schema(ODDITIES), generated.tables(ODDITIES))


def test_the_42_tables_of_mnn_from_its_schema():
    schema, facts = fb.load_schema(outside.corpus("mnn/1.2.0/MNN.fbs")), generated.caffe_facts()
    assert len(facts) == 42
    assert {name: generated.as_fact(fb.type_table(schema[name])) for name in facts} == facts


@pytest.mark.parametrize("path", outside.corpus_files("**/*.fbs"))
def test_corpus_schemas(path):
    path = outside.corpus(path)
    try:
        header = generated.header(path)
    except flatc.Refused:
        pytest.skip("flatc makes no C++ of this schema")
    schema = fb.load_schema(path, include=[outside.corpus("flatbuffers/include_test")])
    assert_same(schema, generated.load(header))


def test_python_types_count_as_what_they_are_stored_as():
    day = Annotated[
        datetime.date, fb.As(fb.int32, datetime.date.toordinal, datetime.date.fromordinal)
    ]

    class Plain(enum.IntEnum):
        A = 0

    @fb.table
    class Diary:
        first: day
        days: tuple[day, ...]
        plain: Plain

    schema = "enum Plain: int { A } table Diary { first: int; days: [int]; plain: Plain; }"
    assert fb.type_table(Diary) == generated.tables(schema)["Diary"]


@fb.table
class OnlyLegs:
    legs: fb.uint8 = fb.field(id=1, default=4)
    tame: bool = fb.field(id=4, default=True)


def test_id_gaps_are_filled_as_in_the_exported_schema():
    assert fb.type_table(OnlyLegs) == generated.tables(fb.schema_of(OnlyLegs).to_fbs())["OnlyLegs"]


def test_id_gaps_are_not_decoded():
    decoded = fb.decode_dynamic(fb.type_table(OnlyLegs), fb.encode(sample.otter()))
    assert decoded == {"legs": 3, "tame": False}


def test_a_class_has_one_table():
    animal = fb.type_table(sample.Animal)
    assert animal is fb.type_table(sample.Animal) is animal.type_refs[-1]


def test_only_classes_have_tables():
    with pytest.raises(TypeError, match="expected a class"):
        fb.type_table(sample.otter())


@hypothesis.given(strategies.schemas())
def test_random_schemas(schema):
    try:
        expected = generated.tables(schema.to_fbs())
    except flatc.Refused:
        hypothesis.reject()
    assert_same(schema, expected)
