"""Damaged FlexBuffers, and those that would take too much work."""

import struct

import pytest

import reflectfb as fb
from reflectfb.flexbuffers import dumps, loads

pytestmark = pytest.mark.one_engine


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


def vector_of_offsets(start, targets, described):
    """`start`, and then a root vector whose elements point at the positions in `targets`."""
    start += bytes(-len(start) % 4)
    first = len(start) + 4
    offsets = [first + 4 * index - target for index, target in enumerate(targets)]
    data = start + struct.pack(f"<{len(offsets) + 1}I", len(offsets), *offsets)
    data += bytes([described]) * len(offsets) + bytes(-len(offsets) % 4)
    return data + struct.pack("<I", len(data) - first) + b"\x2a\x04"


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ("", "it has 0 bytes"),
        ("00 00 00 04 03", "last byte, 3"),
        ("00 04 08", "last byte, 8"),
        ("09 61 00 02 14 01", "length of 9"),
        ("01 61 62 02 14 01", "NUL"),
        ("61 62 02 10 01", "NUL"),
        ("04 14 01", "before its start"),
        ("00 14 01", "outside"),
        ("00 1b 01", "outside"),
        ("00 63 01", "outside"),
        ("00 0c 01", "float has a width of 1"),
        ("00 fc 01", "unknown type 63"),
        ("61 00 01 03 01 03 01 07 04 02 24 01", "keys have a width of 3"),
        ("61 00 00 03 01 01 01 07 04 02 24 01", "as many keys"),
        ("01 ff 00 02 14 01", "not UTF-8"),
        ("61 00 02 03 04 02 01 02 07 08 04 04 04 24 01", "same key twice"),
    ],
)
def test_damage_is_named(stored, words):
    with pytest.raises(fb.DecodeError, match=words):
        loads(bytes.fromhex(stored))


def test_an_error_has_the_path_and_the_offset():
    stored = dumps({"a": [1, "text"]}).replace(b"text", b"te\xfft")
    with pytest.raises(fb.DecodeError) as caught:
        loads(stored)
    assert (caught.value.path, caught.value.offset) == ("$.a[1]", stored.index(b"\xff"))


def test_depth_is_limited_both_ways():
    assert loads(dumps(nested(64))) == nested(64)
    with pytest.raises(fb.EncodeError, match="max_depth=64"):
        dumps(nested(65))
    deeper = fb.Limits(max_depth=65)
    stored = dumps(nested(65), limits=deeper)
    with pytest.raises(fb.DecodeError, match="max_depth=64"):
        loads(stored)
    assert loads(stored, limits=deeper) == nested(65)


@pytest.mark.parametrize("limits", [fb.Limits(), fb.Limits(max_depth=2**30)])
def test_a_cycle_is_refused_both_ways(limits):
    cycle = []
    cycle.append(cycle)
    with pytest.raises(fb.EncodeError, match=r"contains itself|too deep"):
        dumps(cycle, limits=limits)
    with pytest.raises(fb.DecodeError, match="deep"):
        loads(b"\x01\x00\x28\x02\x28\x01", limits=limits)


@pytest.mark.parametrize("described", [0x66, 0x2E], ids=["blob", "typed vector"])
def test_shared_bytes_count_each_time(described):
    stored = vector_of_offsets(struct.pack("<I", 5000) + bytes(20_000), [4] * 500, described)
    with pytest.raises(fb.DecodeError, match="max_expansion=64"):
        loads(stored)
    assert len(loads(stored, limits=fb.Limits(max_expansion=256))) == 500


def test_keys_that_overlap_count_each_time():
    stored = vector_of_offsets(b"k" * 20_000 + b"\0", range(2000), 0x10)
    with pytest.raises(fb.DecodeError, match="max_expansion=64"):
        loads(stored)


def test_what_dumps_writes_passes_the_tightest_limit():
    value = [["x" * 10_000] * 10_000, [[]] * 20_000, [{"long key " * 20: 1}] * 5_000]
    assert loads(dumps(value), limits=fb.Limits(max_expansion=1)) == value
