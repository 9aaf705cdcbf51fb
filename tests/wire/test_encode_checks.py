"""What encode accepts, and how it names what it refuses."""

import array
import enum
from typing import Annotated

import attrs
import numpy
import pytest

import reflectfb as fb

from ..support.sample import Animal, Mood, Point, Skill, Tag, Toy, Zone, otter


@fb.table
class Vectors:
    floats: list[fb.float32] | None = None
    ints: list[fb.int32] | None = None
    raw: bytes | None = None


@fb.table
class SpecialTag(Tag):
    more: int = 0


@pytest.mark.parametrize(
    ("changes", "path", "reason"),
    [
        ({"legs": 256}, "$.legs", "256 is out of range for uint8 (0 to 255)"),
        ({"serial": -1}, "$.serial", "out of range"),
        ({"serial": 10**5000}, "$.serial", "out of range"),
        ({"legs": 1.0}, "$.legs", "expected uint8, got float 1.0"),
        ({"legs": True}, "$.legs", "expected uint8, got bool"),
        ({"legs": None}, "$.legs", "expected uint8, got None"),
        ({"tame": 1}, "$.tame", "expected bool"),
        ({"mass": "1"}, "$.mass", "expected float64, got str '1'"),
        ({"mood": Skill.FLY}, "$.mood", "expected Mood, got Skill"),
        ({"name": None}, "$.name", "expected str, got None"),
        ({"name": b"x"}, "$.name", "expected str, got bytes"),
        ({"name": "a\ud800"}, "$.name", "character 1 cannot be written as UTF-8"),
        ({"meals": [1.0, 1e39]}, "$.meals[1]", "out of range for float32"),
        ({"aliases": "abc"}, "$.aliases", "expected a list, got str"),
        ({"aliases": {"a"}}, "$.aliases", "expected a list, got set"),
        ({"aliases": ["a", None]}, "$.aliases[1]", "expected str"),
        ({"tags": [Tag(name="b", weight=2**15), Tag(name="a")]}, "$.tags[0].weight", "range"),
        ({"tags": [SpecialTag(name="a")]}, "$.tags[0]", "its subclass SpecialTag"),
        ({"home": Zone(True, [Point(0, 0)], 0, Mood.CALM)}, "$.home.corners", "expected 2"),
        ({"trail": [Point(0, 0), Point(0, "y")]}, "$.trail[1].y", "expected int16"),
        ({"toy": Tag(name="a")}, "$.toy", "wrap it: Toy(value)"),
        ({"toys": [Toy("a"), Toy("b", tag="spare")]}, "$.toys[1].spare", "expected Tag"),
        ({"egg": Tag(name=1)}, "$.egg.name", "expected str"),
    ],
)
def test_a_bad_value_is_named_by_its_path(changes, path, reason):
    with pytest.raises(fb.EncodeError) as caught:
        fb.encode(attrs.evolve(otter(), **changes))
    assert caught.value.path == path
    assert reason in str(caught.value)


def test_the_root_must_be_a_table():
    with pytest.raises(fb.EncodeError, match="instance of a table class, got dict"):
        fb.encode({})
    with pytest.raises(fb.SchemaError, match="must be a table"):
        fb.encode(Point(1, 2))


def test_numbers_and_strings_of_other_classes_are_taken_by_value():
    name = enum.StrEnum("Name", {"A": "a"}).A
    given = Animal(name=name, legs=numpy.int64(2), mass=3, tame=numpy.False_, age=Mood.WARY, mood=0)
    plain = Animal(name="a", legs=2, mass=3.0, tame=False, age=2, mood=Mood.CALM)
    assert fb.encode(given) == fb.encode(plain)


@pytest.mark.parametrize(
    "given",
    [
        (1, 2, 3),
        range(1, 4),
        array.array("i", [1, 2, 3]),
        array.array("b", [1, 2, 3]),
        memoryview(array.array("h", [1, 2, 3])),
        *(numpy.array([1, 2, 3], dtype) for dtype in ("i4", "i8", "u1", ">i4", "u4")),
        numpy.array([1, 0, 2, 0, 3], "i4")[::2],
    ],
)
def test_vectors_keep_their_values_whatever_holds_them(given):
    back = fb.decode(Vectors, fb.encode(Vectors(floats=given, ints=given)))
    assert back == Vectors(floats=[1.0, 2.0, 3.0], ints=[1, 2, 3])
    if getattr(given, "itemsize", 1) == 1:
        assert fb.decode(Vectors, fb.encode(Vectors(raw=given))).raw == b"\1\2\3"


@pytest.mark.parametrize(
    "wrap", [bytes, bytearray, memoryview, lambda b: numpy.frombuffer(b, "u1")]
)
def test_weights_are_copied_in_bulk(wrap):
    weights = bytes(range(256)) * 200_000
    assert fb.encode(Vectors(raw=wrap(weights))).endswith(weights)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"ints": numpy.array([1.0], "f4")}, r"\$.ints\[0\]: expected int32, got float"),
        ({"ints": numpy.array([2**31], "u4")}, r"\$.ints\[0\]: .* out of range"),
        ({"raw": numpy.array([-1], "i1")}, r"\$.raw\[0\]: .* out of range"),
        ({"floats": b"\0\0\x80\x3f"}, r"\$.floats: .* got raw bytes"),
        ({"floats": numpy.ones((2, 2), "f4")}, r"\$.floats: expected one dimension"),
        ({"floats": numpy.ones(2, "c8")}, r"\$.floats\[0\]: expected float32"),
    ],
)
def test_a_buffer_is_never_reinterpreted(changes, reason):
    with pytest.raises(fb.EncodeError, match=reason):
        fb.encode(Vectors(**changes))


def test_a_cycle_is_refused():
    animal = Animal(name="x")
    animal.mother = animal
    for share in (False, True):
        with pytest.raises(fb.EncodeError, match="cycle"):
            fb.encode(animal, share=share)


def test_share_writes_repeated_objects_and_equal_strings_once():
    tag, photo = Tag(name="repeated"), b"pixels"
    animal = Animal(
        name="repeated", tags=[tag] * 20, photo=photo, mother=Animal(name="", photo=photo)
    )
    shared = fb.encode(animal, share=True)
    assert (shared.count(b"repeated"), shared.count(photo)) == (1, 1)
    assert fb.encode(animal).count(b"repeated") == 21
    assert fb.decode(Animal, shared) == animal


def test_share_still_refuses_a_depth_that_decode_would():
    @fb.table
    class Fork:
        left: "Fork | None" = None
        right: "Fork | None" = None

    two_deep = Fork(left=Fork())
    value, limits = Fork(left=two_deep, right=Fork(left=two_deep)), fb.Limits(max_depth=3)
    assert fb.decode(Fork, fb.encode(value, share=True, limits=fb.Limits(max_depth=4))) == value
    with pytest.raises(fb.EncodeError, match=r"\$.right.left: .*max_depth=3"):
        fb.encode(value, share=True, limits=limits)


def test_a_table_has_at_most_65535_bytes_of_its_own():
    @fb.struct
    class Block:
        data: Annotated[bytes, fb.Length(65535)]

    @fb.table
    class Holder:
        inline: Block | None = None
        listed: list[Block] | None = None

    listed = Holder(listed=[Block(bytes(65535))])
    assert fb.decode(Holder, fb.encode(listed)) == listed
    with pytest.raises(fb.EncodeError, match="move a large struct into a vector"):
        fb.encode(Holder(inline=Block(bytes(65535))))


def test_masked_elements_are_not_written_as_numbers():
    with pytest.raises(fb.EncodeError, match=r"\$.floats\[1\]: expected float32, got None"):
        fb.encode(Vectors(floats=numpy.ma.array([1, 2], mask=[0, 1], dtype="f4")))


@pytest.mark.parametrize("size", [2, 5000])
def test_to_wire_may_reuse_its_buffer(size):
    scratch = numpy.zeros(size, "u1")
    repeated = Annotated[int, fb.As(bytes, lambda n: numpy.add(0, n, out=scratch, dtype="u1"), max)]

    @fb.table
    class Pair:
        a: repeated
        b: repeated

    assert fb.decode(Pair, fb.encode(Pair(a=1, b=2))) == Pair(a=1, b=2)


@pytest.mark.parametrize(
    "wide", [numpy.int32([1, 2]), array.array("h", [1, 2]), memoryview(array.array("H", [1, 2]))]
)
def test_a_bytes_field_refuses_an_array_of_wider_elements(wide):
    cls = fb.parse_schema("table T { data: [ubyte]; } root_type T;").root
    document = fb.Document(cls, fb.encode(cls(data=b"\1\2")))
    document.root.data = wide
    for write in (fb.encode, fb.to_json, lambda _: bytes(document)):
        with pytest.raises(fb.EncodeError, match=r"\$\.data: .*\.tobytes\(\).*\.astype"):
            write(cls(data=wide))
    for given, stored in (
        (wide.tobytes(), bytes(wide)),
        (numpy.asarray(wide).astype("u1"), b"\1\2"),
    ):
        assert fb.decode(cls, fb.encode(cls(data=given))).data == stored
