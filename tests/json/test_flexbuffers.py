import math
import sys

import pytest
from flatbuffers import flexbuffers

import reflectfb as fb
from reflectfb.flexbuffers import dumps

from ..support import flatc
from ..support.outside import corpus
from .helpers import refusal, standard

pytestmark = pytest.mark.one_engine

SCHEMA = "table R { flex: [ubyte] (flexbuffer); } root_type R;"


@fb.table
class R:
    flex: bytes | None = fb.field(default=None, flexbuffer=True)


def rewritten(stored):
    text = fb.to_json(R(flex=stored))
    assert fb.from_dict(R, standard(text)) == fb.from_json(R, text)
    return fb.from_json(R, text).flex


@pytest.mark.parametrize(
    "value",
    [
        "1234",
        "false",
        '""',
        "[]",
        "{}",
        '{"z": [1, -2, 2.5, 0.1, 1e300, -0.0, null, true], "a": {"é": "ü", "": "ü"}}',
        "[1e999, -1e999, 16777217.0, -9223372036854775808]",
    ],
)
def test_values_and_bytes_are_flatcs(value):
    text = f'{{"flex": {value}}}'
    expected = fb.decode(R, flatc.to_binary(SCHEMA, text))
    assert fb.from_json(R, text) == fb.from_json(R, f"{text} // relaxed") == expected
    assert repr(standard(fb.to_json(expected))) == repr(standard(text))
    assert fb.decode(R, flatc.to_binary(SCHEMA, fb.to_json(expected))) == expected


def test_relaxed_values():
    value = fb.from_json(R, "{flex: {a: 0x10, b: [-inf, .5,], c: 18446744073709551615}}")
    assert flexbuffers.Loads(value.flex) == {"a": 16, "b": [-math.inf, 0.5], "c": 2**64 - 1}


def test_a_blob_stays_a_blob():
    stored = bytes(flexbuffers.Dumps({"b": b"\xff", "a": "text"}))
    assert fb.to_dict(R(flex=stored)) == {"flex": {"b": {"$blob": [255]}, "a": "text"}}
    assert rewritten(stored) == stored


def test_the_reference_flexbuffer_keeps_its_values():
    stored = corpus("flatbuffers/gold_flexbuffer_example.bin").read_bytes()
    assert fb.to_dict(R(flex=stored))["flex"]["bar3"] == [1, 2, 3]
    assert flexbuffers.Loads(rewritten(stored)) == flexbuffers.Loads(stored)


@pytest.mark.parametrize("value", [None, [math.nan], {"$blob": [1]}, [{"$flexbuffer": 1}]])
def test_what_json_cannot_say_is_kept_as_bytes(value):
    for stored in (bytes(flexbuffers.Dumps(value)), b"", b"\x01\xff\x00\x02\x14\x01"):
        assert fb.to_dict(R(flex=stored)) == {"flex": {"$flexbuffer": list(stored)}}
        assert rewritten(stored) == stored


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("{a: word}", "word with no quotes"),
        ("{a: 1, a: 2}", "repeated"),
        ("{a: [18446744073709551616]}", "64 bits"),
        (r"{a: {'\u0000': 1}}", "zero byte"),
        ("{'$blob': [256]}", "0 to 255"),
        ("[" * 64 + "]" * 64, "max_depth=64"),
    ],
)
def test_bad_values(value, words):
    error = refusal(R, f"{{flex: {value}}}")
    assert error.path == "$.flex"
    assert words in error.reason


@pytest.mark.parametrize(
    "stored",
    [
        b"\x01",
        b"\x00\x00\x00\x04\x03",
        b"\x09a\x00\x02\x14\x01",
        b"\x04\x14\x01",
        b"\x09\x01\x01\x28\x01",
    ],
    ids=["short", "width", "long string", "offset before the start", "long vector"],
)
def test_damage_is_our_error(stored):
    with pytest.raises(fb.EncodeError, match=r"^\$\.flex: the FlexBuffer is damaged"):
        fb.to_json(R(flex=stored))


def test_any_changed_byte_gives_json_that_reads_back_or_our_error():
    stored = bytes(flexbuffers.Dumps({"a": [1, 2.5, "x", b"y"], "b": {"c": None}}))
    refused = 0
    for position in range(len(stored)):
        for byte in (0, 1, 4, 0x24, 0x28, 0x2F, 0x90, 0xFF):
            value = R(flex=stored[:position] + bytes([byte]) + stored[position + 1 :])
            try:
                data = fb.to_dict(value)
            except fb.EncodeError:
                refused += 1
            else:
                assert fb.to_dict(fb.from_dict(R, data)) == data
    assert refused


def test_shared_offsets_cannot_expand_without_end():
    builder = flexbuffers.Builder()

    def double(levels):
        with builder.Vector():
            if levels:
                double(levels - 1)
                builder.ReuseValue(builder.LastValue)

    double(50)
    with pytest.raises(fb.EncodeError, match="shared offsets expand"):
        fb.to_json(R(flex=bytes(builder.Finish())))


def test_a_vector_that_holds_itself_is_refused():
    with pytest.raises(fb.EncodeError, match=r"shared offsets expand|max_depth"):
        fb.to_json(R(flex=b"\x01\x00\x28\x02\x28\x01"))


def test_the_official_package_is_not_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "flatbuffers", None)
    assert fb.from_json(R, "{flex: 1}") == R(flex=b"\x01\x04\x01")
    assert fb.to_dict(R(flex=b"\x01\x04\x01")) == {"flex": 1}


def test_shared_text_counts_for_each_copy_in_the_json():
    value = R(flex=dumps(["x" * 10_000] * 2_000))
    with pytest.raises(fb.EncodeError, match="max_expansion=64"):
        fb.to_json(value)
    assert len(fb.to_dict(value, limits=fb.Limits(max_expansion=128))["flex"]) == 2_000


@pytest.mark.parametrize("convert", [fb.to_dict, fb.to_json])
def test_the_flexbuffers_of_one_call_share_a_budget(convert):
    @fb.table
    class Many:
        all: list[R]

    one = R(flex=dumps(["x" * 1500] * 400))
    for _ in range(40):
        assert convert(Many(all=[one]))
    with pytest.raises(fb.EncodeError, match=r"^\$\.all\[\d\d\]\.flex: shared offsets expand"):
        convert(Many(all=[one] * 600))


def test_flexbuffers_that_share_nothing_within_them_pass_the_tightest_limit():
    @fb.table
    class Many:
        all: list[R]

    many = Many(all=[R(flex=dumps(list(range(100))))] * 1000)
    found = fb.to_dict(many, limits=fb.Limits(max_expansion=1))
    assert found == {"all": [{"flex": list(range(100))}] * 1000}


@pytest.mark.parametrize("number", ["1e309", "-2e999", "0x1p1024", str(2**64)])
def test_a_number_that_is_too_large_is_refused(number):
    assert refusal(R, f'{{"flex": [{number}]}}').code == "out_of_range"
