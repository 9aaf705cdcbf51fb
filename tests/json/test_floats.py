import math
import random
import struct

import numpy
import pytest

import reflectfb as fb

from ..support import flatc
from .helpers import refusal, standard

SCHEMA = "table R { f: float; z: double; fs: [float]; zs: [double]; } root_type R;"
DOUBLY_ROUNDED = 0x15AE43FD
"""Its shortest text, 7.038531e-26, gives the next float32 to a reader that uses a double."""


@fb.table
class R:
    f: fb.float32 = 0.0
    z: float = 0.0
    fs: list[fb.float32] | None = None
    zs: list[float] | None = None


def floats_with(patterns, code="f"):
    stored = struct.pack(f"<{len(patterns)}{'I' if code == 'f' else 'Q'}", *patterns)
    return list(struct.unpack(f"<{len(patterns)}{code}", stored))


def hard_patterns():
    chance = random.Random(5)
    around_powers = [(power << 23) + step for power in range(1, 255) for step in (-1, 0, 1)]
    with_ties_as_short_decimals = range(0x4C000000, 0x4C000100)
    anywhere = [chance.randrange(0x7F800000) | chance.getrandbits(1) << 31 for _ in range(5000)]
    return [*range(300), 0x7F7FFFFF, *around_powers, *with_ties_as_short_decimals, *anywhere]


@pytest.mark.parametrize("value", [R(f=1 / 256), R(f=2.5e-7), R(z=1e-20)])
def test_quantisation_scales_keep_their_bits(value):
    stored = fb.encode(value)
    assert fb.encode(fb.from_json(R, fb.to_json(fb.decode(R, stored)))) == stored


def test_float32_has_the_digits_of_numpys_shortest_form():
    numbers = floats_with(hard_patterns())
    expected = [float(numpy.format_float_scientific(numpy.float32(n))) for n in numbers]
    assert standard(fb.to_json(R(fs=numbers)))["fs"] == expected


def test_every_reader_gets_the_bits_back():
    chance = random.Random(6)
    value = R(
        fs=[*floats_with([*hard_patterns(), DOUBLY_ROUNDED, DOUBLY_ROUNDED + 1]), -0.0],
        zs=[*floats_with([1, *(chance.randrange(0x7FF << 52) for _ in range(2000))], "d"), -0.0],
    )
    text, stored = fb.to_json(value), fb.encode(value)
    assert fb.encode(fb.from_json(R, text)) == stored
    assert fb.encode(fb.from_json(R, f"// relaxed\n{text}")) == stored
    assert fb.encode(fb.from_dict(R, standard(text))) == stored
    assert fb.encode(fb.decode(R, flatc.to_binary(SCHEMA, text))) == stored


def test_float32_is_rounded_before_it_is_written_and_after_it_is_read():
    assert fb.to_json(R(f=math.pi), indent=None) == '{"f": 3.1415927}'
    assert fb.from_json(R, '{"f": 0.1}').f == float(numpy.float32(0.1))


@pytest.mark.parametrize("key", ["fs", '"fs"'])
def test_text_is_rounded_once_as_flatc_rounds_it(key):
    numbers = """7.038531e-26, 1.00000005960464477539062500001, 1.000000059604644775390625,
        1.00000017881393432617187499999, 16777217, 9007199791611905, -0, -0.0,
        3.4028235677973366e38, 7.0064923216240854e-46, 1e-60"""
    text = f"{{{key}: [{numbers}, 1{'0' * 38}]}}"
    expected = fb.decode(R, flatc.to_binary(SCHEMA, text))
    assert fb.encode(fb.from_json(R, text)) == fb.encode(expected)


def test_non_finite_floats_are_standard_json_that_flatc_reads():
    value = R(f=math.inf, z=-math.inf, fs=[math.nan, 1.5], zs=[math.nan] * 20)
    text = fb.to_json(value)
    assert standard(text) == {"f": "inf", "z": "-inf", "fs": ["nan", 1.5], "zs": ["nan"] * 20}
    assert fb.encode(fb.decode(R, flatc.to_binary(SCHEMA, text))) == fb.encode(value)
    assert fb.encode(fb.from_json(R, text)) == fb.encode(value)


@pytest.mark.parametrize("key", ["z", '"z"'])
@pytest.mark.parametrize("spelling", ["-inf", '"-inf"', "-Infinity", '"-INFINITY"'])
def test_each_spelling_of_infinity(key, spelling):
    assert fb.from_json(R, f"{{{key}: {spelling}}}").z == -math.inf


def test_nan_keeps_its_sign():
    value = R(f=-math.nan, z=-math.nan)
    text = fb.to_json(value)
    assert (
        fb.encode(fb.from_json(R, text)) == fb.encode(value) != fb.encode(R(f=math.nan, z=math.nan))
    )
    assert math.isnan(fb.decode(R, flatc.to_binary(SCHEMA, text)).z)


@pytest.mark.parametrize(
    ("key", "code", "bits", "spelling"),
    [
        ("fs", "f", 0x7FC0_0001, "nan:0x400001"),
        ("fs", "f", 0xFFFF_FFFF, "-nan:0x7fffff"),
        ("zs", "d", 0x7FF0_0000_0000_07A2, "nan:0x7a2"),
        ("zs", "d", 0xFFF8_0000_0000_0123, "-nan:0x8000000000123"),
    ],
)
def test_a_nan_keeps_its_payload_in_a_spelling_that_flatc_refuses(key, code, bits, spelling):
    (number,) = floats_with([bits], code)
    value = R(**{key[0]: number, key: [number]})
    text, stored = fb.to_json(value), fb.encode(value)
    assert stored.count(bits.to_bytes(struct.calcsize(code), "little")) == 2
    assert standard(text) == {key[0]: spelling, key: [spelling]}
    assert fb.encode(fb.from_json(R, text)) == fb.encode(fb.from_dict(R, standard(text))) == stored
    with pytest.raises(flatc.Refused):
        flatc.to_binary(SCHEMA, text)


@pytest.mark.parametrize("spelling", ["nan:0x0", "nan:0x800000"])
def test_a_payload_that_makes_no_nan_is_refused(spelling):
    with pytest.raises(fb.DecodeError, match=r"\$\.f: .* from 0x1 to 0x7fffff"):
        fb.from_dict(R, {"f": spelling})


def test_negative_zero_is_not_the_default():
    assert fb.to_json(R(f=-0.0, z=0.0), indent=None) == '{"f": -0.0}'
    assert math.copysign(1, fb.from_json(R, '{"f": -0.0}').f) == -1


@pytest.mark.parametrize("number", [1e39, 10**39, 10**5000], ids=["float", "int", "huge"])
def test_a_python_number_past_float32_is_refused_as_in_encode(number):
    with pytest.raises(fb.DecodeError, match=r"\$\.fs\[1\]: .*float32"):
        fb.from_dict(R, {"fs": [1.0, number]})


@pytest.mark.parametrize(
    ("key", "number"),
    [
        *(("f", n) for n in ("1e39", "-1e39", "3.4028235677973367e38", "1" + "0" * 39, "0x1p128")),
        *(("z", n) for n in ("1e309", "-1e999", "1" + "0" * 309, "9" * 5000, "0x1p1024")),
    ],
    ids=lambda part: part[:22],
)
@pytest.mark.parametrize(
    "shape", ['{"%s": %s}', "{%s: %s}", '{"%s": "%s"}', '{"%ss": [1.5, %s]}', "{%ss: [1, 2, %s,]}"]
)
def test_a_number_in_text_past_its_float_type_is_refused(key, number, shape):
    error = refusal(R, shape % (key, number))
    assert (error.code, error.path[:3]) == ("out_of_range", f"$.{key}")


def test_a_number_in_quotes_past_float32_is_refused_in_a_dict_too():
    with pytest.raises(fb.DecodeError, match=r"\$\.f: 1e39 is out of range for float32"):
        fb.from_dict(R, {"f": "1e39"})


def test_the_largest_floats_are_read():
    value = fb.from_json(R, '{"f": 3.4028235e38, "z": 1.7976931348623157e308}')
    assert (value.f, value.z) == (numpy.finfo("f").max, numpy.finfo("d").max)
