import datetime
import importlib

import attrs
import cattrs
import pytest

import reflectfb as fb

from ..support.sample import OTTER, Animal, Point, Toy, otter
from .helpers import root_of


@attrs.define
class Visit:
    day: datetime.date
    star: Animal
    others: dict[str, list[Animal]]
    gift: Toy | None = None


def converter_for(library, **options):
    return fb.configure_converter(
        importlib.import_module(f"cattrs.preconf.{library}").make_converter(), **options
    )


@pytest.mark.parametrize("library", ["json", "pyyaml", "tomlkit", "msgpack"])
def test_real_formats(library):
    converter = converter_for(library)
    assert converter.unstructure(otter()) == OTTER
    assert converter.loads(converter.dumps(otter()), Animal) == otter()
    extreme = Animal(name="no", mass=float("-inf"), meals=[2.0**-149, -0.0], photo=b"")
    visit = Visit(datetime.date(2024, 2, 29), otter(), {"pond": [extreme]}, Toy(Point(1.5, 2)))
    read = converter.loads(converter.dumps(visit), Visit)
    assert read == visit
    assert repr(read.others) == repr(visit.others)


def test_handwritten_yaml_and_toml():
    expected = Animal(name="x", tame=False, legs=16, meals=[1.0, float("inf")], photo=b"\x01")
    in_yaml = "name: x\ntame: no\nlegs: 0x10\nmeals: [1, .inf]\nphoto: !!binary AQ=="
    in_toml = "name = 'x'\ntame = false\nlegs = 0x10\nmeals = [1, inf]\nphoto = [1]"
    assert repr(converter_for("pyyaml").loads(in_yaml, Animal)) == repr(expected)
    from_toml = converter_for("tomlkit").loads(in_toml, Animal)
    assert from_toml == expected
    assert (type(from_toml.name), type(from_toml.legs), type(from_toml.meals[1])) == (
        str,
        int,
        float,
    )


def test_options_reach_the_hooks():
    converter = converter_for("json", force_defaults=True, skip_unknown=True)
    assert converter.unstructure(Animal(name=""))["legs"] == 4
    assert converter.structure({"name": "", "wings": 2}, Animal) == Animal(name="")
    with pytest.raises(fb.DecodeError, match="wings"):
        converter_for("json").structure({"name": "", "wings": 2}, Animal)


def test_a_users_hook_replaces_ours_at_any_depth_and_in_that_converter_only():
    converter = fb.configure_converter(cattrs.Converter())
    assert converter.unstructure(otter()) == OTTER
    converter.register_unstructure_hook(Point, lambda point: f"{point.x} {point.y}")
    converter.register_structure_hook(
        Point, lambda text, cls: cls(float(text.split()[0]), int(text.split()[1]))
    )
    data = converter.unstructure(otter())
    assert (data["home"]["corners"], data["toys"][0]) == (["1.5 -2", "3.0 4"], "9.0 8")
    assert converter.structure(data, Animal) == otter()
    assert fb.to_dict(otter()) == OTTER
    with pytest.raises(fb.DecodeError, match=r"\$\.trail\[0\]: the converter's hook fails"):
        converter.structure({"name": "", "trail": ["x"]}, Animal)


def test_a_plain_attrs_class_is_ours_only_inside_a_table():
    @attrs.define
    class Plain:
        n: int = 0

    @fb.table
    class Holder:
        plain: Plain

    converter = fb.configure_converter(cattrs.Converter())
    assert converter.unstructure(Holder(plain=Plain())) == {"plain": {}}
    assert converter.structure({"plain": {"n": "0x10"}}, Holder) == Holder(plain=Plain(16))
    assert converter.unstructure(Plain()) == {"n": 0}
    assert fb.to_dict(Plain()) == {}


def test_our_error_is_inside_that_of_the_users_class():
    data = {"day": "2024-02-29", "star": {"name": "", "legs": -1}, "others": {}}
    with pytest.raises(cattrs.ClassValidationError) as caught:
        converter_for("json").structure(data, Visit)
    assert caught.group_contains(fb.DecodeError, match=r"\$\.legs: -1 is out of range")


TREE = "table N { kids: [N]; name: string; extra: [ubyte] (flexbuffer); } root_type N;"


def doubling_yaml(levels, key):
    text = "&n0 {}"
    for level in range(levels):
        text = f"&n{level + 1} {{kids: [{text}, *n{level}]}}"
    return f"{key}: [{text}]"


@pytest.mark.parametrize("key", ["kids", "extra"])
def test_anchors_cannot_expand_without_bound(key):
    converter, cls = converter_for("pyyaml"), root_of(TREE)
    assert "kids" in str(fb.to_dict(converter.loads(doubling_yaml(3, key), cls)))
    with pytest.raises(fb.DecodeError, match=r"Limits\(max_expansion=64\)"):
        converter.loads(doubling_yaml(25, key), cls)


def test_a_shared_string_counts_by_its_length():
    data = {"kids": [{"name": "é" * 1_000_000}] * 1000}
    with pytest.raises(fb.DecodeError, match="max_expansion"):
        fb.from_dict(root_of(TREE), data)


def test_the_bound_follows_the_limit_and_spares_data_without_sharing():
    cls, tight = root_of("table R { ns: [int]; rs: [R]; } root_type R;"), fb.Limits(max_expansion=1)
    apart = {"rs": [{"ns": [1] * 1000} for _ in range(100)]}
    shared = {"rs": apart["rs"][:1] * 100}
    assert fb.from_dict(cls, apart, limits=tight) == fb.from_dict(cls, shared)
    with pytest.raises(fb.DecodeError, match="max_expansion=1"):
        fb.from_dict(cls, shared, limits=tight)
