"""What the command line uses to print part of a buffer, or one that has no classes."""

import math

import reflectfb as fb
from reflectfb._declare import layout_of
from reflectfb._json import format_json, noting_losses, plain_data, plain_dynamic

from ..support.sample import OTTER, Animal, Toy, otter
from .helpers import standard


def test_each_field_alone():
    view = fb.view(Animal, fb.encode(otter()))
    expected = OTTER | {
        "toy": {"type": "spare", "value": OTTER["toy"]},
        "toys": [
            {"type": tag, "value": value}
            for tag, value in zip(OTTER["toys_type"], OTTER["toys"], strict=True)
        ],
    }
    for field in layout_of(Animal).fields:
        text = format_json(plain_data(getattr(view, field.attr), field))
        assert standard(text) == expected[field.name]


def test_dynamic_values_get_the_fewest_digits():
    value = Animal(name="", meals=[0.1, math.inf], photo=b"a", toys=[None, Toy("x")])
    decoded = fb.decode_dynamic(fb.type_table(Animal), fb.encode(value))
    assert standard(format_json(plain_dynamic(decoded, layout_of(Animal)))) == {
        "name": "",
        "photo": [97],
        "meals": [0.1, "inf"],
        "toys_type": ["NONE", "note"],
        "toys": [None, "x"],
    }


def test_a_long_dynamic_vector_of_floats_has_the_text_of_a_typed_one():
    value = Animal(name="", meals=[n / 7 for n in range(100)] + [math.inf])
    decoded = fb.decode_dynamic(fb.type_table(Animal), fb.encode(value))
    assert format_json(plain_dynamic(decoded, layout_of(Animal))) == fb.to_json(value)


def test_losses_are_noted():
    with noting_losses() as losses:
        fb.to_json(Animal(name="", meals=[math.nan, -math.nan]))
        assert losses == []
        fb.to_json(Animal(name="", toy=Toy(fb.UnknownMember(9))))
    assert losses == ["the value of a union member that the schema lacks"]
