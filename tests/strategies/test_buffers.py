"""`buffers` and `damaged`. Layouts are read here with `struct`, by the format's rules."""

import re
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from ..support import flatc
from ..support.sample import OTTER, SCHEMA, Animal, Point, otter
from .drawing import examples, smallest

pytestmark = pytest.mark.one_engine


@fb.table
class Pair:
    first: fb.int32 = 0
    second: fb.int32 = 0
    third: fb.int32 = 5


@fb.table
class Pairs:
    left: Pair
    right: Pair


def _number(code, data, position):
    return struct.unpack_from(code, data, position)[0]


def _vtable(data, table):
    return table - _number("<i", data, table)


def _entries(data, table):
    vtable = _vtable(data, table)
    return struct.unpack_from(f"<{_number('<H', data, vtable) // 2 - 2}H", data, vtable + 4)


def _children(data):
    root = _number("<I", data, 0)
    return [root + at + _number("<I", data, root + at) for at in _entries(data, root)[:2]]


@pytest.fixture(scope="module")
def pairs():
    value = Pairs(left=Pair(first=1, second=2), right=Pair(first=1, second=2))
    drawn = examples(strategies.buffers(Pairs, st.just(value)), 200)
    assert all(fb.decode(Pairs, data) == value for data in drawn)
    return [(data, *_children(data)) for data in drawn]


@pytest.mark.parametrize(
    "trait",
    [
        pytest.param(lambda d, a, b: _entries(d, a)[0] < _entries(d, a)[1], id="field order"),
        pytest.param(lambda d, a, b: a < b, id="table order"),
        pytest.param(lambda d, a, b: _vtable(d, a) < a, id="vtable first"),
        pytest.param(lambda d, a, b: a != b and _vtable(d, a) == _vtable(d, b), id="shared vtable"),
        pytest.param(
            lambda d, a, b: _entries(d, a) == _entries(d, b) and _vtable(d, a) != _vtable(d, b),
            id="repeated vtable",
        ),
        pytest.param(lambda d, a, b: a == b, id="shared table"),
        pytest.param(lambda d, a, b: any(_entries(d, a)[2:3]), id="stored default"),
        pytest.param(lambda d, a, b: any(_entries(d, a)[3:]), id="newer field"),
        pytest.param(lambda d, a, b: _entries(d, a)[-1] == 0, id="trailing absent slot"),
        pytest.param(lambda d, a, b: 4 not in _entries(d, a), id="padding"),
    ],
)
def test_layouts_vary(pairs, trait):
    assert {trait(*layout) for layout in pairs} == {True, False}


def test_buffers_are_plain_bytes_that_shrink_to_the_smallest():
    data = smallest(strategies.buffers(Pair))
    assert (type(data), data.hex(" ", 4)) == (bytes, "08000000 04000400 04000000")


def test_flatc_reads_the_same_value_in_every_layout():
    for data in examples(strategies.buffers(Animal, st.just(otter())), 15):
        expected = flatc.to_data(SCHEMA, flatc.to_binary(SCHEMA, OTTER), "--defaults-json")
        assert flatc.to_data(SCHEMA, data, "--defaults-json") == expected


@pytest.mark.parametrize("size_prefixed", [False, True])
def test_cpp_verifies_every_layout(size_prefixed):
    drawn = examples(strategies.buffers(Animal, size_prefixed=size_prefixed))
    assert all(flatc.cpp_accepts(SCHEMA, "zoo::Animal", drawn, size_prefixed=size_prefixed))


def test_force_align_is_honoured():
    animal = Animal(name="", photo=b"\xab\xcd\xef")
    drawn = examples(strategies.buffers(Animal, st.just(animal)), 50)
    assert {data.index(animal.photo) % 16 for data in drawn} == {0}


@given(st.data(), strategies.values(fb.type_table(Animal)))
def test_a_type_table_is_enough(data, value):
    table = fb.type_table(Animal)
    buffer = data.draw(strategies.buffers(table, st.just(value)))
    assert repr(fb.decode_dynamic(table, buffer)) == repr(value)


def test_a_type_table_may_have_a_union_named_like_a_keyword_of_cpp():
    schema = fb.parse_schema("table A {} union U { A } table R { class: U; } root_type R;")
    table, value = fb.type_table(schema.root), {"class_type": "A", "class_": {}}
    for data in examples(strategies.buffers(table, st.just(value)), 3):
        assert fb.decode_dynamic(table, data) == value


def test_a_large_value_costs_no_more_draws():
    value = Animal(name="", aliases=[str(number) for number in range(5000)])
    for data in examples(strategies.buffers(Animal, st.just(value)), 3):
        assert fb.decode(Animal, data) == value


def test_a_root_must_be_a_table():
    with pytest.raises(fb.SchemaError, match="must be a table"):
        strategies.buffers(Point)


def test_a_bad_value_is_explained():
    with pytest.raises(fb.EncodeError, match=r"\$\.first"):
        examples(strategies.buffers(Pair, st.just(Pair(first=2**40))))


def test_damage_trips_every_check_of_a_reader():
    reasons = set()
    for data in examples(strategies.damaged(Animal, st.just(otter()), size_prefixed=True), 1500):
        try:
            fb.decode(Animal, data, size_prefixed=True, strict=True)
        except fb.DecodeError as error:
            reasons.add(error.reason)
    expected = [
        "an offset is zero",
        "points outside the buffer",
        "vtable lies outside",
        "vtable's size is odd",
        "vtable runs past",
        "vtable is not aligned",
        "table is not aligned",
        "field is not aligned",
        "field runs past",
        "vector's length",
        "string's length",
        "does not end in a NUL",
        "not UTF-8",
        "required field",
        "as many tags as values",
        "a member of Toy",
        "the identifier is",
        "the size prefix says",
    ]
    assert [part for part in expected if not any(part in reason for reason in reasons)] == []


def test_a_failing_test_says_what_was_damaged():
    @settings(max_examples=500, report_multiple_bugs=False)
    @given(strategies.damaged(Animal))
    def reads_names(data):
        try:
            fb.verify(Animal, data)
        except fb.DecodeError as error:
            assert (error.path, "not UTF-8" in error.reason) != ("$.name", True)

    with pytest.raises(AssertionError) as caught:
        reads_names()
    notes = "\n".join(caught.value.__notes__)
    assert "data=b'" in notes
    assert re.search(r"Damage: the last byte of \$\.name, at byte \d+, is 255 in place of", notes)
