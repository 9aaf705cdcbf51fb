"""Reading through views."""

import array
import copy
import itertools
import mmap
import pickle
import struct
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

        @classmethod
        def kind(cls):
            return cls

        @property
        def shouted(self):
            return self.name.upper() + self.MARK

    view = fb.view(Loud, fb.encode(Tag(name="a")))
    assert (view.shouted, view.kind()) == ("A!", Loud)
    assert not hasattr(view, "__attrs_attrs__")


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


@pytest.mark.parametrize("key", [None, slice(0, 1), slice(1, 0, -1), slice(None, None, -1)])
def test_an_array_is_a_copy_only_if_numpy_asks_for_one(key):
    buffer = bytearray(flatc.to_binary(SCHEMA, OTTER))
    meals, memory = fb.view(Animal, buffer).meals, numpy.frombuffer(buffer, "u1")
    meals, expected = (meals[key], OTTER["meals"][key]) if key else (meals, OTTER["meals"])
    # numpy corrects a wrong dtype after the call, so only a direct call shows one.
    for dtype, copies in itertools.product((None, "f8"), (None, True)):
        result = meals.__array__(dtype, copies)
        assert (result.tolist(), result.dtype) == (expected, dtype or "<f4")
        assert numpy.shares_memory(result, memory) == (not dtype and not copies)


def test_a_view_takes_the_options_of_decode():
    prefixed = flatc.to_binary(SCHEMA, {"name": "a"}, "--size-prefixed")
    assert fb.view(Animal, prefixed, size_prefixed=True) == Animal(name="a")
    other = flatc.to_binary(SCHEMA.replace("ANML", "ELSE"), OTTER)
    with pytest.raises(fb.DecodeError, match="ELSE"):
        fb.view(Animal, other)
    assert fb.view(Animal, other, identifier="ELSE") == otter()


def test_misuse_is_refused_with_the_reason(view):
    with pytest.raises(ValueError, match=r"^a view needs a contiguous buffer$"):
        fb.view(Animal, memoryview(fb.encode(otter()))[::2])
    with pytest.raises(TypeError, match="expected a view of a table or a struct, got Animal"):
        fb.has(otter(), "legs")
    with pytest.raises(TypeError, match="only vectors of scalars and structs are bytes"):
        bytes(view.aliases)
    with pytest.raises(AttributeError, match="Animal has no field 'leg'") as caught:
        _ = view.leg
    # Python suggests a field from these two.
    assert (caught.value.name, caught.value.obj is view) == ("leg", True)
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(TypeError, match=r"^a view cannot be copied .* fb\.materialize"):
            duplicate(view)


def test_views_are_equal_only_to_equal_values(view):
    again = fb.view(Animal, fb.encode(otter()))
    assert (view, view.tags, view.home) == (again, again.tags, again.home)
    assert view.tags[0] != again.tags[1]
    assert view.tags[0] != view.home
    for other in (["a", ""], ["a", "", "bcd", "e"], ["a", "", "other"], None, 3):
        assert view.aliases != other
    assert view.aliases[:1] != "a"


def test_a_slice_has_its_own_indexes(view):
    backwards = view.aliases[:0:-1]
    assert (backwards[0], backwards[1], backwards[-2]) == ("bcd", "", "bcd")
    with pytest.raises(IndexError, match=r"^vector index out of range$"):
        backwards[2]


def test_an_error_in_a_slice_has_the_index_in_the_whole_vector():
    buffer = flatc.to_binary(SCHEMA, OTTER).replace(b"bcd", b"bc\xff")
    with pytest.raises(fb.DecodeError, match=r"^\$\.aliases\[2\]: "):
        fb.materialize(fb.view(Animal, buffer).aliases[1:])


def test_positions_count_bytes_whatever_the_items_of_the_buffer_are():
    words = array.array("I", flatc.to_binary(SCHEMA, OTTER))
    assert bytes(fb.view(Animal, words).meals) == struct.pack("<2f", 0.5, 2.0)


def test_numbers_are_a_buffer_over_the_stored_bytes(view, monkeypatch):
    if sys.byteorder == "little":
        numbers = view.meals[:1].__buffer__(0)
        assert (numbers.format, numbers.tolist()) == ("f", [0.5])
    monkeypatch.setattr(sys, "byteorder", "big")
    assert view.photo.__buffer__(0) == b"\1\2\3"


@pytest.mark.skipif(sys.byteorder == "big", reason="a big-endian machine converts each number")
def test_numbers_are_encoded_from_a_view_with_their_stored_bits():
    marker, signalling = struct.pack("<f", 1234.5), struct.pack("<I", 0x7F800001)
    buffer = flatc.to_binary(SCHEMA, {"name": "", "meals": [1234.5]}).replace(marker, signalling)
    assert signalling in fb.encode(Animal(name="", meals=fb.view(Animal, buffer).meals))


def test_a_view_is_as_true_and_as_long_as_its_instance():
    @fb.table
    class Bag:
        items: list[int]

        def __len__(self):
            return len(self.items)

    @fb.table
    class Reply:
        ok: bool

        def __bool__(self):
            return self.ok

    values = Bag(items=[]), Bag(items=[1, 2]), Reply(ok=False), Reply(ok=True), Animal(name="")
    views = [fb.view(type(value), fb.encode(value)) for value in values]
    assert [bool(view) for view in views] == [False, True, False, True, True]
    assert len(views[1]) == 2
    with pytest.raises(TypeError, match="'Reply' has no len"):
        len(views[2])
