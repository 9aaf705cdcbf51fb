"""Long vectors of numbers stay packed on their way to and from text, which shows in no result."""

import array
import json

import attrs
import pytest

import reflectfb as fb
from reflectfb._declare import layout_of
from reflectfb._json.running import plain_data
from reflectfb._json.writer import format_json, write_json

from ..declare.orders import Order, order
from ..support import flatc
from ..wire.test_large_vectors import peak_of
from .helpers import refusal, root_of

SCHEMA = """
table Layer { weights: [float]; steps: [long]; name: string; }
union Part { Layer, note: string }
table Net {
  layers: [Layer]; part: Part; parts: [Part]; data: [ubyte]; small: [byte]; wide: [double];
  inner: [ubyte] (nested_flatbuffer: "Layer"); extra: [ubyte] (flexbuffer); name: string;
}
root_type Net;
"""
PADDING = bytes(1 << 20)
"""Makes a buffer large enough to be read field by field."""


def shown(cls, buffer, **options):
    return plain_data(fb.view(cls, buffer, **options), layout_of(cls))


@pytest.mark.parametrize("weights", [[0.1] * 17_000, [0.1], ["nan"] * 99, ["inf", *[1] * 99]])
def test_a_large_view_gives_the_text_of_its_object(weights):
    layer, cls = {"weights": weights, "steps": list(range(99)), "name": "é"}, root_of(SCHEMA)
    parts = {"parts_type": ["note", "Layer"], "parts": ["x", layer]}
    net = fb.from_dict(cls, {"layers": [layer, {}], "part_type": "Layer", "part": layer, **parts})
    net.inner = net.layers[0]
    assert format_json(shown(cls, fb.encode(net) + PADDING)) == fb.to_json(net)


def test_a_large_view_of_python_types():
    assert format_json(shown(Order, fb.encode(order()) + PADDING)) == fb.to_json(order())


@pytest.mark.one_engine
def test_the_floats_of_a_view_are_never_all_objects_at_once():
    cls = root_of(SCHEMA)
    buffer = fb.encode(cls(wide=array.array("d", [1.5]) * 140_000))
    assert peak_of(lambda: write_json(shown(cls, buffer), len)) < 3 * len(buffer)


def test_a_large_view_keeps_its_limits_and_its_validators():
    @fb.table
    class Checked:
        numbers: list[int] = fb.field(validator=attrs.validators.max_len(99))

    with attrs.validators.disabled():
        buffer = fb.encode(Checked(numbers=[1] * 100)) + PADDING
    with pytest.raises(fb.DecodeError, match="validator"):
        shown(Checked, buffer)
    cls = root_of(SCHEMA)
    layer = fb.from_dict(cls, {"layers": [{"steps": [1] * 10_000}]}).layers[0]
    shared = (
        fb.encode(cls(layers=[layer] * 100), share=True, limits=fb.Limits(max_expansion=1000))
        + PADDING
    )
    with pytest.raises(fb.DecodeError, match="max_expansion"):
        shown(cls, shared, limits=fb.Limits(max_expansion=1))


@pytest.mark.one_engine
def test_a_long_list_of_bytes_is_never_a_list_of_objects():
    cls, data = root_of(SCHEMA), bytes(range(10)) * 30_000
    text = f"{{data: {json.dumps(list(data), separators=(',', ':'))}}}"
    assert fb.from_json(cls, text).data == data
    assert peak_of(lambda: fb.from_json(cls, text)) < 2 * (len(text) + len(data))


@pytest.mark.parametrize("end", ["1", "+16", "'7'"])
@pytest.mark.parametrize("key", ["data", "small", "wide", "extra"])
def test_a_long_list_of_small_numbers_reads_as_in_flatc(key, end):
    cls, text = root_of(SCHEMA), f"{{{key}: [{'1, 2, ' * 300}{end}]}}"
    expected = fb.decode(cls, flatc.to_binary(SCHEMA, text))
    assert fb.to_dict(fb.from_json(cls, text)) == fb.to_dict(expected)


@pytest.mark.parametrize(
    "fields",
    [
        '"name": LIST',
        '"layers": LIST',
        '"layers": [LIST]',
        '"parts_type": LIST',
        '"part_type": LIST',
        '"inner": LIST',
        '"small": LIST',
        '"extra": {"$blob": LIST}',
        '"extra": {"$flexbuffer": LIST}',
    ],
)
def test_both_parsers_give_the_same_outcome_for_a_long_list_of_bytes(fields):
    cls, text = root_of(SCHEMA), f"{{{fields.replace('LIST', str([200] * 600))}}}"
    if "extra" in fields:
        assert fb.from_json(cls, f"{text} //") == fb.from_json(cls, text)
    else:
        assert str(refusal(cls, f"{text} //")) == str(refusal(cls, text))
