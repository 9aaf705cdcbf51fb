"""What the command line uses to print part of a buffer."""

import math

import reflectfb as fb
from reflectfb._declare import layout_of
from reflectfb._json.running import plain_data
from reflectfb._json.settings import noting_losses
from reflectfb._json.writer import format_json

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


def test_losses_are_noted():
    with noting_losses() as losses:
        fb.to_json(Animal(name="", meals=[math.nan, -math.nan]))
        assert losses == []
        fb.to_json(Animal(name="", toy=Toy(fb.UnknownMember(9))))
    assert losses == ["the value of a union member that the schema lacks"]
