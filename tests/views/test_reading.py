"""Reading through views."""

import mmap
import sys
from collections.abc import Sequence

import attrs
import numpy
import pytest

import reflectfb as fb

from ..support import flatc, outside
from ..support.handmade import chain, field_position, first_element, patched
from ..support.sample import OTTER, SCHEMA, Animal, Mood, Point, Tag, Toy, otter


def mapped(buffer):
    memory = mmap.mmap(-1, len(buffer))
    memory.write(buffer)
    return memory


@pytest.fixture
def view():
    return fb.view(Animal, flatc.to_binary(SCHEMA, OTTER))


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, mapped])
def test_every_field_reads_as_it_decodes(wrap):
    view, expected = fb.view(Animal, wrap(flatc.to_binary(SCHEMA, OTTER))), otter()
    for field in attrs.fields(Animal):
        assert fb.materialize(getattr(view, field.name)) == getattr(expected, field.name)
    assert view.home.corners[1].y == 4
    assert (view.toy.tag, view.toy.spare.name, view.toys[1].note) == ("spare", "ball", "string")
    assert view.mood is Mood.ANGRY
    assert view == expected == fb.materialize(view)


def test_absent_fields_and_has(view):
    mother = view.mother
    assert (mother.legs, mother.age, mother.toy, mother.tags) == (4, None, None, None)
    names = ("legs", "age", "toy", "toys", "aliases")
    assert [fb.has(view, name) for name in names] == [True] * 5
    assert [fb.has(mother, name) for name in names] == [False] * 4 + [True]
    with pytest.raises(AttributeError, match="Animal has no field 'leg'"):
        fb.has(view, "leg")
    assert not hasattr(view, "toy_type")


def test_vectors_are_sequences(view):
    names, expected = view.aliases, ["a", "", "bcd"]
    assert isinstance(names, Sequence)
    assert (len(names), names[-1], names[numpy.int8(0)]) == (3, "bcd", "a")
    assert (list(names), list(reversed(names))) == (expected, expected[::-1])
    assert ("bcd" in names, names.index(""), names.count("a")) == (True, 1, 1)
    assert (bytes(view.photo), bytes(view.photo[::-2])) == (b"\1\2\3", b"\3\1")
    for key in (
        slice(1, None),
        slice(None, None, -1),
        slice(5, 9),
        slice(-1, 0, -2),
        slice(0, 0, -1),
    ):
        assert names[key] == list(names[key]) == fb.materialize(names[key]) == expected[key]
        assert names[key][:1] == expected[key][:1]
        assert fb.materialize(view.toys[key]) == otter().toys[key]
    for index in (3, -4, 10**30):
        with pytest.raises(IndexError):
            names[index]
    with pytest.raises(TypeError):
        names["a"]


def test_scalar_and_struct_vectors_become_arrays_without_a_copy():
    buffer = bytearray(fb.encode(otter()))
    view = fb.view(Animal, buffer)
    meals, trail = numpy.asarray(view.meals), numpy.asarray(view.trail)
    assert (meals.dtype, meals.tolist(), trail.tolist()) == ("<f4", [0.5, 2.0], [(1.0, 2)])
    numpy.asarray(view.meals[1:])[0] = 9
    trail["y"] += 1
    assert (meals[1], view.meals[1], view.trail[0].y) == (9, 9, 3)
    assert numpy.asarray(view.home.corners)["x"].tolist() == [1.5, 3.0]
    assert not numpy.asarray(fb.view(Animal, bytes(buffer)).meals).flags.writeable
    again = fb.decode(Animal, fb.encode(Animal(name="x", trail=trail)))
    assert again.trail == [Point(1.0, 3)]
    with pytest.raises(TypeError, match="scalars and structs"):
        numpy.asarray(view.tags)


def test_repr_and_dir_are_useful_and_bounded():
    view = fb.view(Animal, fb.encode(Animal(name="x" * 10**6, meals=[1.0] * 10**6)))
    assert "meals=float32[1000000]" in repr(view)
    assert max(len(repr(view)), len(repr(view.meals))) < 400
    assert dir(view) == sorted(field.name for field in attrs.fields(Animal))


def test_a_view_stands_in_for_an_object(view):
    expected = otter()
    assert fb.encode(view) == fb.encode(expected)
    for field in attrs.fields(Animal):
        moved, plain = ({field.name: getattr(source, field.name)} for source in (view, expected))
        assert fb.encode(Animal(**{"name": "x", **moved})) == fb.encode(
            Animal(**{"name": "x", **plain})
        )
    mixed = Animal(name="x", tags=[view.tags[1], Tag(name="ab")], toy=Toy(view.trail[0]))
    assert [tag.name for tag in fb.decode(Animal, fb.encode(mixed)).tags] == ["ab", "b"]
    with pytest.raises(fb.EncodeError, match=r"\$.egg: expected Tag, got Animal"):
        fb.encode(Animal(name="x", egg=view.mother))


def test_damage_shows_only_where_it_is_touched():
    buffer = fb.encode(otter())
    view = fb.view(Animal, patched(buffer, first_element(buffer, 13) + 4, "I", 2**30))
    assert view.tags[0].name == "a"
    with pytest.raises(fb.DecodeError, match="points outside") as caught:
        view.tags[1]
    assert caught.value.path == "$.tags[1]"
    with pytest.raises(fb.DecodeError, match=r"\$.tags\[1\]"):
        fb.materialize(view.tags[1:])
    assert "<damaged>" in repr(view.tags)


def test_depth_is_limited():
    @fb.table
    class Link:
        next: "Link | None" = None

    view = fb.view(Link, chain(3), limits=fb.Limits(max_depth=2))
    with pytest.raises(fb.DecodeError, match=r"\$.next.next: .*max_depth=2"):
        _ = view.next.next


def test_the_buffer_may_change_shrink_or_close_under_a_view():
    buffer = bytearray(fb.encode(otter()))
    memory, window = mapped(buffer), memoryview(bytes(buffer))
    views = [fb.view(Animal, source) for source in (buffer, memory, window)]
    parts = [(view, view.meals, view.home, view.toys, view.egg, view.tags[0]) for view in views]
    buffer[:] = patched(buffer, field_position(buffer, 0), "I", 2**20)
    with pytest.raises(fb.DecodeError, match=r"\$.name"):
        _ = views[0].name
    del buffer[16:]
    memory.close()
    window.release()
    for view, meals, home, toys, egg, tag in parts:
        for read in (
            *(lambda part=part: part.name for part in (view, egg, tag)),
            *(lambda part=part: part[0] for part in (meals, toys)),
            *(lambda part=part: fb.materialize(part) for part in (view, meals, home, toys)),
            lambda home=home: home.depth,
            lambda meals=meals: bytes(meals),
            lambda view=view: fb.has(view, "legs"),
        ):
            with pytest.raises(fb.DecodeError):
                read()


def test_the_methods_of_a_class_serve_its_views():
    class Loud(Tag):
        MARK = "!"

        @property
        def shouted(self):
            return self.name.upper() + self.MARK

    assert fb.view(Loud, fb.encode(Tag(name="a"))).shouted == "A!"


def test_bytes_behave_like_bytes(view):
    assert (b"\2\3" in view.photo, 3 in view.photo, b"\3\2" in view.photo) == (True, True, False)
    assert fb.decode(Animal, fb.encode(Animal(name="", meals=view.photo))).meals == [1, 2, 3]
    if sys.version_info >= (3, 12):
        assert b"".join([view.photo[1:]]) == b"\2\3"


def test_an_error_does_not_hold_the_buffer_open():
    with mapped(fb.encode(otter())) as memory:
        view = fb.view(Animal, memory)
        with pytest.raises(fb.EncodeError) as first:
            view.meals[:] = view.meals[1:]
        with pytest.raises(fb.EncodeError) as second:
            fb.encode(Animal(name="", meals=view.meals, chip=-1))
    assert (first.value.path, second.value.path) == ("$.meals", "$.chip")


def test_isinstance_and_match_take_a_view_for_its_class(view):
    assert (isinstance(view, Animal), isinstance(view, Tag)) == (True, False)
    match view:
        case Animal(trail=[Point(x, y)], toy=Toy(Tag(name=name), "spare")):
            assert (x, y, name) == (1.0, 2, "ball")
        case _:
            pytest.fail("the pattern did not match")
    assert otter() == view != Animal(name="x")


def test_is_view(view):
    assert all(map(fb.is_view, (view, view.home, view.tags, view.tags[1:], view.toy.value)))
    assert not any(map(fb.is_view, (otter(), view.name, view.toy, fb.materialize(view.tags))))


def test_a_pattern_finds_the_same_operators_in_a_view_as_in_a_decoded_model():
    schema = fb.load_schema(outside.corpus("tflite/schema.fbs"))
    data, wanted = (
        outside.corpus("tflite/models/vww_96_int8.tflite").read_bytes(),
        schema["Conv2DOptions"],
    )

    def count(model):
        found = 0
        for operator in model.subgraphs[0].operators:
            match operator.builtin_options and operator.builtin_options.value:
                case wanted():
                    found += 1
        return found

    assert count(fb.view(schema.root, data)) == count(fb.decode(schema.root, data)) == 14


def test_a_big_endian_machine_does_not_cast_stored_numbers(view, monkeypatch):
    monkeypatch.setattr(sys, "byteorder", "big")
    with pytest.raises(TypeError, match=r"numpy\.asarray"):
        view.meals.__buffer__(0)
    assert numpy.asarray(view.meals).tolist() == view.meals._fb_for_encoding() == [0.5, 2.0]


def test_arrays_take_numpys_dtype_and_copy(view):
    assert (
        numpy.asarray(view.meals, "f8").dtype == numpy.asarray(view.meals[1:], "f8").dtype == "f8"
    )
    assert numpy.array(view.meals).flags.writeable
    assert numpy.asarray(view.meals[::-1]).tolist() == [2.0, 0.5]
