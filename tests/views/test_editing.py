"""Edits in place."""

import struct

import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from ..support.handmade import field_position
from ..support.sample import OTTER, SCHEMA, Animal, Mood, Point, Zone, otter


@pytest.fixture
def buffer():
    return bytearray(fb.encode(otter()))


def test_only_the_fields_bytes_change():
    newer = SCHEMA.replace("root_type", "table New { a: int; } root_type").replace(
        'fnv1a_32");', 'fnv1a_32"); new: New;'
    )
    before = flatc.to_binary(newer, {"name": "x", "age": 1, "new": {"a": 5}}) + b"tail"
    buffer, position = bytearray(before), field_position(before, 5)
    fb.view(Animal, buffer).age = -2
    assert buffer == before[:position] + struct.pack("<i", -2) + before[position + 4 :]


def test_every_kind_of_inline_value(buffer):
    view = fb.view(Animal, buffer)
    view.tame = True
    view.mood = Mood.CALM
    view.home = Zone(False, [Point(0, 1), Point(2, 3)], 4.0, Mood.CALM)
    view.home.corners[-1].y = 30
    view.trail[0] = view.home.corners[0]
    view.meals[::-1] = view.meals
    view.photo[1:] = numpy.array([8, 9])
    view.toys[0].point.x = 0.5
    view.egg.weight += 1
    corners = [{"x": 0.0, "y": 1}, {"x": 2.0, "y": 30}]
    assert flatc.to_data(SCHEMA, buffer) == OTTER | {
        "tame": True,
        "mood": "CALM",
        "home": {"open": False, "corners": corners, "depth": 4.0, "mood": "CALM"},
        "trail": corners[:1],
        "meals": [2.0, 0.5],
        "photo": [1, 8, 9],
        "toys": [{"x": 0.5, "y": 8}, *OTTER["toys"][1:]],
        "egg": {"name": "inner", "weight": 8},
    }


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("view.legs = 256", r"\$.legs: 256 is out of range"),
        ("view.meals[1] = 'x'", r"\$.meals\[1\]: expected float32"),
        ("view.meals[:] = [1.0, 'x']", r"\$.meals\[1\]: expected float32"),
        ("view.meals[:] = [1.0]", r"\$.meals: expected 2 elements, got 1"),
        ("view.home.corners = []", r"\$.home.corners: expected 2 elements"),
        ("view.name = 'x'", r"\$.name: only scalars, enums and structs"),
        ("view.aliases[0] = 'x'", r"\$.aliases: only scalars, enums and structs"),
        ("view.age = None", r"\$.age: a stored field cannot be removed"),
        ("view.mother.legs = 2", r"\$.mother.legs: .*force_defaults"),
        ("view.mother.mass = -0.0", r"\$.mother.mass: .*force_defaults"),
        ("view.mother.age = 0", r"\$.mother.age: .*force_defaults"),
    ],
)
def test_a_refused_edit_changes_nothing(buffer, statement, message):
    with pytest.raises(fb.EncodeError, match=message):
        exec(statement, {"view": fb.view(Animal, buffer)})
    assert buffer == fb.encode(otter())


def test_an_absent_field_takes_its_default_and_force_defaults_makes_room(buffer):
    mother = fb.view(Animal, buffer).mother
    mother.legs, mother.age, mother.home, mother.toy, mother.tags = 4, None, None, None, None
    assert buffer == fb.encode(otter())
    roomy = bytearray(fb.encode(Animal(name="x"), force_defaults=True))
    fb.view(Animal, roomy).legs = 2
    assert fb.decode(Animal, roomy) == Animal(name="x", legs=2)


def test_a_read_only_buffer_says_so(buffer):
    for source in (bytes(buffer), memoryview(buffer).toreadonly()):
        view = fb.view(Animal, source)
        with pytest.raises(fb.EncodeError, match="read-only"):
            view.legs = 1
        with pytest.raises(fb.EncodeError, match="read-only"):
            view.meals[0] = 1


def test_a_misspelt_field_is_an_attribute_error(buffer):
    with pytest.raises(AttributeError, match="no field 'leg'"):
        fb.view(Animal, buffer).leg = 1


def test_swapping_structs_takes_copies(buffer):
    corners = fb.view(Animal, buffer).home.corners
    corners[0], corners[1] = fb.materialize([corners[1], corners[0]])
    assert corners == otter().home.corners[::-1]


def test_elements_cannot_be_assigned_once_the_buffer_has_shrunk():
    buffer = bytearray(fb.encode(otter()))
    meals = fb.view(Animal, buffer).meals
    del buffer[16:]
    for key, value in ((0, 1.0), (slice(None), [1.0, 2.0])):
        with pytest.raises(fb.DecodeError, match=r"\$.meals.*past the end"):
            meals[key] = value
    assert len(buffer) == 16


def test_no_element_is_assigned_if_only_a_part_of_the_vector_is_left():
    buffer = bytearray(flatc.to_binary(SCHEMA, {"meals": [1.5, 2.5], "name": "x"}))
    meals = fb.view(Animal, buffer).meals
    del buffer[buffer.index(struct.pack("<f", 2.5)) :]
    with pytest.raises(fb.DecodeError, match=r"\$.meals: .*vector.*past the end"):
        meals[1] = 0.0


def test_every_second_element_is_assigned_and_read():
    buffer = bytearray(flatc.to_binary(SCHEMA, {"name": "x", "photo": [1, 2, 3, 4, 5]}))
    photo = fb.view(Animal, buffer).photo
    photo[::2] = [7, 8, 9]
    assert flatc.to_data(SCHEMA, buffer)["photo"] == [7, 2, 8, 4, 9]
    assert bytes(photo[::2]) == bytes([7, 8, 9])


def test_the_key_of_an_element_is_not_changed():
    schema = """
    struct S { value: int; id: int (key); }
    table E { id: int (key); value: int; }
    table T { tables: [E]; structs: [S]; one: E; }
    root_type T;
    """
    rows = [{"id": 1, "value": 5}, {"id": 2, "value": 6}]
    before = flatc.to_binary(schema, {"tables": rows, "structs": rows, "one": rows[0]})
    buffer = bytearray(before)
    view = fb.view(fb.parse_schema(schema).root, buffer)
    for statement in (
        "view.tables[0].id = 3",
        "view.structs[0].id = 3",
        "view.structs[0] = view.structs[1]",
        "view.structs[::-1] = view.structs",
    ):
        with pytest.raises(fb.EncodeError, match="must stay sorted"):
            exec(statement, {"view": view})
    assert buffer == before
    view.tables[0].id, view.one.id = 1, 9
    view.structs[1] = type(fb.materialize(view.structs[1]))(value=7, id=2)
    saved = flatc.to_data(schema, buffer)
    assert (saved["one"]["id"], saved["structs"][1]) == (9, {"id": 2, "value": 7})


def test_no_part_of_a_key_is_changed():
    schema = """
    struct Inner { a: int; }
    struct Key { inner: Inner; pair: [short:2]; }
    struct S { key: Key (key); other: Key; }
    table E { key: Key (key); other: Key; }
    table T { tables: [E]; structs: [S]; one: E; }
    root_type T;
    """
    key = {"inner": {"a": 1}, "pair": [2, 3]}
    row = {"key": key, "other": key}
    before = flatc.to_binary(schema, {"tables": [row], "structs": [row], "one": row})
    buffer = bytearray(before)
    view = fb.view(fb.parse_schema(schema).root, buffer)
    for element in (view.tables[0], view.structs[0]):
        for statement in ("key.inner.a = 9", "key.pair[1] = 9", "key.pair[::-1] = key.pair"):
            with pytest.raises(fb.EncodeError, match="must stay sorted"):
                exec(statement, {"key": element.key})
        element.key.pair[:] = [2, 3]
    assert buffer == before
    view.tables[0].other.inner.a, view.structs[0].other.pair[0], view.one.key.inner.a = 7, 8, 9
    saved = flatc.to_data(schema, buffer)
    assert saved["tables"][0]["other"]["inner"] == {"a": 7}
    assert saved["structs"][0]["other"]["pair"] == [8, 3]
    assert saved["one"]["key"]["inner"] == {"a": 9}
