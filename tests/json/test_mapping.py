"""What each kind of value becomes, in both directions."""

import array
import gc
import uuid
import weakref
from typing import Annotated

import attrs
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from ..support.sample import OTTER, SCHEMA, Animal, Mood, Point, Skill, Tag, Toy, Zone, otter
from .helpers import refusal, root_of, standard


def round_trip(value, expected, **options):
    assert fb.to_dict(value, **options) == standard(fb.to_json(value, **options)) == expected
    assert fb.from_dict(type(value), expected, **options) == value
    assert fb.from_json(type(value), fb.to_json(value, **options), **options) == value


def test_json_to_bytes_and_back_in_process():
    cls = root_of("table R { x: int; } root_type R;")
    assert standard(fb.to_json(fb.decode(cls, fb.encode(fb.from_json(cls, '{"x":1}'))))) == {"x": 1}


def test_the_mapping_is_flatcs():
    assert flatc.to_data(SCHEMA, fb.encode(otter())) == OTTER
    round_trip(otter(), OTTER)
    assert list(fb.to_dict(otter())) == list(OTTER)


def test_flatc_reads_what_we_write_and_we_what_it_writes():
    assert (
        fb.decode(Animal, flatc.to_binary(SCHEMA, fb.to_json(otter()), "--strict-json")) == otter()
    )
    (text,) = flatc.generate(SCHEMA, "-t", inputs={"data.bin": fb.encode(otter())}).values()
    assert fb.from_json(Animal, text) == otter()


def test_views_are_written_as_what_they_show():
    view = fb.view(Animal, fb.encode(otter()))
    assert fb.to_dict(view) == OTTER
    assert fb.to_dict(view.home) == OTTER["home"]
    mixed = Animal(name="", photo=view.photo, meals=view.meals, toys=view.toys, mother=view.mother)
    keys = ("photo", "meals", "toys_type", "toys", "mother")
    assert fb.to_dict(mixed) == {"name": "", **{key: OTTER[key] for key in keys}}


def test_layout_of_the_text():
    value = Animal(
        name="é\x1b", photo=bytes(range(18)), meals=[0.5], tags=[], mother=Animal(name="")
    )
    assert fb.to_json(value).splitlines() == [
        "{",
        '  "name": "\\u00e9\\u001b",',
        '  "photo": [',
        "    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,",
        "    16, 17",
        "  ],",
        '  "meals": [0.5],',
        '  "tags": [],',
        '  "mother": {',
        '    "name": ""',
        "  }",
        "}",
    ]


@pytest.mark.parametrize("indent", [None, 0, 3])
def test_long_vectors_with_any_indent(indent):
    photo = bytes(range(256)) * 300
    text = fb.to_json(Animal(name="", photo=photo), indent=indent)
    assert standard(text)["photo"] == list(photo)
    assert ("\n" in text) == (indent is not None)


def test_absent_and_empty_stay_different():
    round_trip(Animal(name=""), {"name": ""})
    empty = Animal(name="", photo=b"", tags=[], toys=[], breed="")
    round_trip(
        empty, {"name": "", "photo": [], "tags": [], "toys_type": [], "toys": [], "breed": ""}
    )


def test_defaults_keys_and_deprecated_fields_appear_as_flatc_prints_them():
    schema = """table R { id: int (key); n: int = 3; old: int (deprecated); gone: int (deprecated);
        o: int = null; s: string = "x"; v: [int] = []; } root_type R;"""
    cls = root_of(schema)
    value = cls(old=4)
    for force in (False, True):
        expected = flatc.to_data(schema, fb.encode(value, force_defaults=force))
        assert fb.to_dict(value, force_defaults=force) == expected
        assert fb.from_dict(cls, expected) == value
    assert fb.from_dict(cls, {}) == cls()
    assert fb.from_dict(cls, {}).v is not fb.from_dict(cls, {}).v


def test_unlisted_enum_values_and_flags_are_numbers():
    value = Animal(name="", mood=9, skills=5, moods=[Mood.CALM, 7])
    expected = {"name": "", "mood": 9, "skills": 5, "moods": ["CALM", 7]}
    assert flatc.to_data(SCHEMA, fb.encode(value)) == expected
    round_trip(value, expected)
    assert type(fb.from_dict(Animal, {"name": "", "skills": 3}).skills) is Skill


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"toy": Toy(None, tag="spare")}, {"toy_type": "spare"}),
        ({"toy": Toy(fb.UnknownMember(9))}, {"toy_type": 9}),
        (
            {"toys": [None, Toy("a"), Toy(fb.UnknownMember(9))]},
            {"toys_type": ["NONE", "note", 9], "toys": [None, "a", None]},
        ),
    ],
)
def test_unions_without_values(fields, expected):
    round_trip(Animal(name="", **fields), {"name": "", **expected})


def test_a_struct_or_a_union_alone():
    round_trip(Point(1.5, 2), {"x": 1.5, "y": 2})
    round_trip(Toy(Tag(name="t"), tag="tag_"), {"type": "tag", "value": {"name": "t"}})


def test_wide_tags():
    class Wide(fb.Union, tag_type=fb.int32):
        far: str = fb.member(tag=70000)

    @fb.table
    class Holder:
        one: Wide

    round_trip(Holder(one=Wide("x")), {"one_type": "far", "one": "x"})
    assert fb.from_dict(Holder, {"one": "x", "one_type": 70000}).one == Wide("x")


def test_escaped_names_keep_the_schemas_spelling():
    schema = """enum E: byte { None, mro } table A {} union U { value: A }
        table R { global: E; self: int; from: U; } root_type R;"""
    data = {"global": "mro", "self": 1, "from_type": "value", "from": {}}
    value = fb.from_dict(root_of(schema), data)
    assert (value.global_.name, value.self_, value.from_.tag) == ("mro_", 1, "value_")
    assert fb.to_dict(value) == flatc.to_data(schema, fb.encode(value)) == data


def test_adapted_types_are_written_as_their_wire_type():
    as_text = fb.As(str, str, uuid.UUID)
    in_cents = fb.As(fb.int32, lambda price: round(price * 100), lambda cents: cents / 100)

    @fb.table
    class Order:
        ids: list[Annotated[uuid.UUID, as_text]]
        price: Annotated[float, in_cents] = 1.0

    one = uuid.UUID(int=1)
    round_trip(Order(ids=[one], price=2.5), {"ids": [str(one)], "price": 250})
    round_trip(Order(ids=[]), {"ids": []})
    assert refusal(Order, '{"ids": ["x"]}').path == "$.ids[0]"


def test_containers():
    @fb.table
    class Data:
        weights: NDArray[numpy.float32]
        mask: NDArray[numpy.bool_]
        shape: tuple[fb.int32, ...]
        raw: bytes

    value = Data(
        weights=numpy.float32([0.1, numpy.inf]), mask=numpy.array([True]), shape=(1,), raw=b"a"
    )
    data = {"weights": [0.1, "inf"], "mask": [True], "shape": [1], "raw": [97]}
    round_trip(value, data)
    read = fb.from_dict(Data, {**data, "shape": array.array("i", [1]), "raw": b"a"})
    assert read == value
    assert read.weights.dtype == numpy.float32
    assert read.weights.flags.writeable


def test_numpy_records_stand_for_structs():
    records = numpy.array([(1.5, 2)], numpy.dtype([("x", "<f4"), ("y", "<i2")], align=True))
    assert fb.to_dict(Animal(name="", trail=records))["trail"] == [{"x": 1.5, "y": 2}]


def test_a_nested_buffer_may_be_given_as_bytes():
    egg = Tag(name="inner")
    assert fb.from_dict(Animal, {"name": "", "egg": list(fb.encode(egg))}).egg == egg
    assert refusal(Animal, "{name: '', egg: [1, 2]}").path == "$.egg"


def test_strings_that_are_not_utf8():
    keep = {"errors": "surrogateescape"}
    flatcs = r'{name: "a\xFF\xC3\xA9"}'
    value = fb.decode(Animal, flatc.to_binary(SCHEMA, flatcs, "--allow-non-utf8"), **keep)
    round_trip(value, {"name": "a\udcffé"}, **keep)
    assert fb.from_json(Animal, flatcs, **keep) == value
    assert fb.from_json(Animal, fb.to_json(value, **keep) + "// relaxed", **keep) == value
    assert fb.from_json(Animal, flatcs, errors="replace").name == "a\ufffdé"
    assert "errors='surrogateescape'" in str(refusal(Animal, flatcs))


def test_validators_and_post_init_run_but_converters_do_not():
    @fb.table
    class Checked:
        from_: fb.int32 = fb.field(
            schema_name="from", converter=lambda n: n * 2, validator=attrs.validators.gt(0)
        )

        def __attrs_post_init__(self):
            if self.from_ == 13:
                raise ValueError("unlucky")

    @fb.table
    class Outer:
        items: list[Checked]

    assert fb.from_dict(Checked, {"from": 3}).from_ == 3
    error = refusal(Outer, '{"items": [{"from": 1},\n {"from": -1}]}')
    assert error.path == "$.items[1].from"
    assert "line 2, column 3" in str(error)
    assert isinstance(error.__cause__, ValueError)
    assert "unlucky" in str(refusal(Outer, '{"items": [{"from": 13}]}'))


@pytest.mark.parametrize(
    "fields",
    [
        {"name": None},
        {"name": "\udc80"},
        {"legs": 256},
        {"legs": True},
        {"mass": "1"},
        {"mood": Skill.FLY},
        {"meals": [1.0, 1e39]},
        {"photo": "text"},
        {"aliases": ["a", None]},
        {"home": Zone(True, [Point(1, 2)], 0, Mood.CALM)},
        {"toy": "bare"},
        {"toys": [Toy(None, tag="point")]},
        {"toys": [Toy(Tag(name=1), tag="spare")]},
        {"egg": b"bytes"},
    ],
    ids=ascii,
)
def test_bad_values_are_refused_as_encode_refuses_them(fields):
    value = Animal(**{"name": "", **fields})
    with pytest.raises(fb.EncodeError) as expected:
        fb.encode(value)
    for convert in (fb.to_json, fb.to_dict):
        with pytest.raises(fb.EncodeError) as caught:
            convert(value)
        assert str(caught.value) == str(expected.value)


@pytest.mark.parametrize("value", [None, {"name": ""}, [otter()], Animal])
def test_only_instances_are_written(value):
    with pytest.raises(fb.EncodeError, match="expected an instance"):
        fb.to_json(value)


def lineage(length):
    value = None
    for _ in range(length):
        value = Animal(name="", mother=value)
    return value


def test_depth_is_limited_as_for_buffers():
    assert fb.from_json(Animal, fb.to_json(lineage(64))) == lineage(64)
    with pytest.raises(fb.EncodeError, match="max_depth=64"):
        fb.to_json(lineage(65))
    roomy = fb.Limits(max_depth=65)
    text = fb.to_json(lineage(65), limits=roomy)
    assert "max_depth=64" in str(refusal(Animal, text))
    assert fb.from_json(Animal, text, limits=roomy) == lineage(65)


@pytest.mark.parametrize("max_depth", [64, 10**6])
def test_cycles_are_refused(max_depth):
    value, data, limits = Animal(name=""), {"name": ""}, fb.Limits(max_depth=max_depth)
    value.mother, data["mother"] = value, data
    with pytest.raises(fb.EncodeError, match="cycle"):
        fb.to_json(value, limits=limits)
    with pytest.raises(fb.DecodeError, match="contains itself"):
        fb.from_dict(Animal, data, limits=limits)


def test_classes_can_be_collected_after_use():
    @fb.table
    class Passing:
        n: int = 0

    assert fb.from_json(Passing, fb.to_json(Passing(n=1))).n == 1
    alive = weakref.ref(Passing)
    del Passing
    gc.collect()
    assert alive() is None


def test_text_without_ascii_escapes_still_escapes_controls_and_stray_bytes():
    animal = Animal(name="é😀\n\x7f\x9b", breed="\udcff")
    text = fb.to_json(animal, indent=None, ensure_ascii=False, errors="surrogateescape")
    assert text == r'{"name": "é😀\n\u007f\u009b", "breed": "\udcff"}'
    assert fb.from_json(Animal, text.encode(), errors="surrogateescape") == animal
    animal.breed = None
    assert (
        fb.decode(Animal, flatc.to_binary(SCHEMA, fb.to_json(animal, ensure_ascii=False))) == animal
    )
