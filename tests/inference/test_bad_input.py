"""A guess reads the buffers that it was made from, or they are refused, with bounded work."""

import mmap
import random
import struct

import pytest

import reflectfb as fb

from ..fuzz import samples
from ..support.sample import otter


@fb.table
class Node:
    left: "Node | None" = None
    right: "Node | None" = None
    n: fb.int32 = 0


def chain(length, offsets=1):
    """Tables of which each has that many offsets to the next. The last is empty."""
    vtable = struct.pack("<4H", 8, 4 + 4 * offsets, 4, 8 if offsets == 2 else 0)
    data = struct.pack("<I", 16) + vtable + struct.pack("<2H", 4, 4)
    for _ in range(length - 1):
        data += struct.pack(f"<i{offsets}I", len(data) - 4, *range(4 * offsets, 0, -4))
    return data + struct.pack("<i", len(data) - 12)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"abc",
        bytes(4096),
        b'{"this": "is JSON, and not a FlatBuffer"}',
        b"PK\3\4" + bytes(100),
        b"\x89PNG\r\n\x1a\n" + bytes(100),
        struct.pack("<64I", *range(8, 72)),
        random.Random(0).randbytes(100_000),
    ],
    ids=["empty", "short", "zeros", "JSON", "zip", "PNG", "numbers", "random"],
)
def test_what_is_no_flatbuffer_is_refused(data):
    with pytest.raises(fb.DecodeError, match=r"^\$: this is not a FlatBuffer"):
        fb.infer_type_table(data)
    with pytest.raises(fb.DecodeError, match="buffer 2 of 2: this is not a FlatBuffer"):
        fb.infer_type_table(fb.encode(Node()), data)


def test_a_buffer_is_needed():
    with pytest.raises(TypeError, match="at least one buffer"):
        fb.infer_type_table()


def test_a_mapped_file_can_be_closed_afterwards_even_while_an_error_is_held():
    data = fb.encode(otter())
    with mmap.mmap(-1, len(data)) as mapped:
        with pytest.raises(fb.DecodeError) as caught:
            fb.infer_type_table(mapped)
        mapped[:] = data
        table = fb.infer_type_table(mapped)
    assert "not a FlatBuffer" in caught.value.reason
    assert table == fb.infer_type_table(data)


def test_depth_is_limited_as_in_decode():
    fb.infer_type_table(chain(64))
    with pytest.raises(fb.DecodeError, match="max_depth=64"):
        fb.infer_type_table(chain(65))
    limits = fb.Limits(max_depth=65)
    value = fb.decode_dynamic(
        fb.infer_type_table(chain(65), limits=limits), chain(65), limits=limits
    )
    assert repr(value).count("{") == 65


def test_a_tree_is_not_taken_for_shared_offsets_where_its_numbers_point_at_tables():
    def tree(levels):
        return Node(left=tree(levels - 1), right=tree(levels - 1), n=4 * levels) if levels else None

    data = fb.encode(tree(7))
    assert repr(fb.decode_dynamic(fb.infer_type_table(data), data)).count("{") == 2**7 - 1


def test_offsets_that_would_double_at_each_level_do_not_multiply_the_work():
    data = chain(50, offsets=2)
    assert repr(fb.decode_dynamic(fb.infer_type_table(data), data)).count("{") <= 50


def test_sharing_is_limited_as_in_decode():
    # The root holds a vector of 200 offsets to one table, which holds 50,000 bytes.
    data = struct.pack("<I4HiII", 12, 6, 8, 4, 0, 8, 4, 200)
    data += struct.pack("<200I", *range(800, 0, -4))
    data += struct.pack("<iII", len(data) - 4, 4, 50_000) + b"\xff" * 50_000
    with pytest.raises(fb.DecodeError, match="max_expansion=64"):
        fb.infer_type_table(data)
    limits = fb.Limits(max_expansion=256)
    found = fb.decode_dynamic(fb.infer_type_table(data, limits=limits), data, limits=limits)
    assert found == {"field_0": [{"field_0": b"\xff" * 50_000}] * 200}


def test_a_buffer_that_shares_nothing_passes_the_tightest_limit():
    @fb.table
    class Nodes:
        all: list[Node]

    data = fb.encode(Nodes(all=[Node(left=Node()) for _ in range(3000)]))
    table = fb.infer_type_table(data, limits=fb.Limits(max_expansion=1))
    assert fb.decode_dynamic(table, data) == {"field_0": [{"field_0": {}}] * 3000}


@pytest.mark.parametrize("count", [100, pytest.param(10_000, marks=pytest.mark.large)])
def test_a_guess_reads_whatever_it_was_made_from(count):
    chance, read = random.Random(0), 0
    originals = [samples.written(otter(), chance) for _ in range(count // 20)]
    for _ in range(count):
        original = chance.choice(originals)
        buffers = [samples.damaged(original, chance).data for _ in range(chance.choice([1, 1, 2]))]
        try:
            table = fb.infer_type_table(*buffers)
        except fb.DecodeError as error:
            refusal = error.reason
        else:
            assert {type(fb.decode_dynamic(table, data)) for data in buffers} == {dict}
            read += 1
            continue
        assert "not a FlatBuffer" in refusal or "size_prefixed" in refusal
    assert read > count / 2


def test_a_union_that_points_at_the_last_two_bytes():
    data = bytes.fromhex(
        "10000000 0000 0a00 1200 0800 0700 0c00 0a000000 00000001 04000000 14000000"
        "0000 0600 0800 0400 06000000 08000000 0700"
    )
    assert fb.decode_dynamic(fb.infer_type_table(data), data)["field_0"] == 4
