"""The edges of the layout model's rules."""

from typing import Annotated

import cloudpickle
import pytest

import reflectfb as fb
from reflectfb import _layout as layout

from ..support import flatc
from .helpers import holder, round_trips

pytestmark = pytest.mark.one_engine


@pytest.mark.parametrize("algorithm", ["fnv1_32", "fnv1a_32", "fnv1_64", "fnv1a_64"])
def test_hashes_are_those_of_flatc_and_end_at_a_nul(algorithm):
    bits = algorithm.rpartition("_")[2]
    texts = ["", "a", "Monster", "a longer text", "ab", "ab\0cd"]
    for kind in (f"int{bits}", f"uint{bits}"):
        schema = f'table T {{ x: [{kind}] (hash: "{algorithm}"); }} root_type T;'
        cls = holder(list[getattr(fb, kind)], hashed=algorithm)
        hashes = fb.decode(cls, fb.encode(cls(x=texts))).x
        assert hashes == fb.decode(cls, flatc.to_binary(schema, {"x": texts})).x
        assert hashes[-1] == hashes[-2]


@pytest.mark.parametrize("family", ["fnv1", "fnv1a"])
def test_a_16_bit_hash_folds_the_32_bit_one(family):
    # flatc's JSON parser does not hash into 16 bits. This is the rule in flatbuffers/hash.h.
    wide = layout.hash_text(f"{family}_32", "Monster", layout.UINT32)
    assert layout.hash_text(f"{family}_16", "Monster", layout.UINT16) == wide >> 16 ^ wide & 0xFFFF


@pytest.mark.parametrize("length", [1, 65535])
def test_the_shortest_and_the_longest_array(length):
    @fb.struct
    class Block:
        data: Annotated[bytes, fb.Length(length)]

    assert round_trips(holder(list[Block])(x=[Block(b"x" * length)]))


def placed(*placement):
    fields = [layout.StructField(name, name, layout.INT16) for name in "abc"]
    return layout.Struct("S", lambda: fields, placement=placement)


def test_a_struct_can_state_its_offsets():
    struct = placed(0, 4, 6, 16)
    assert (struct.offsets, struct.size) == ((0, 4, 6), 16)


@pytest.mark.parametrize(
    ("placement", "reason"),
    [
        ((0, 2, 4), "one offset for each field"),
        ((0, 2, 4, 6, 8), "one offset for each field"),
        ((0, 3, 6, 8), "offset 3 is misaligned"),
        ((0, 2, 2, 6), "offset 2 is misaligned or overlaps"),
        ((0, 2, 4, 4), "offset 4 is misaligned or overlaps"),
    ],
)
def test_stated_offsets_are_checked(placement, reason):
    with pytest.raises(fb.SchemaError, match=reason):
        placed(*placement).parts()


def test_a_struct_can_be_as_large_as_an_offset_reaches():
    fields = [layout.StructField("a", "a", layout.INT8)]
    assert layout.Struct("S", lambda: fields, placement=(0, 2**31 - 1)).size == 2**31 - 1
    with pytest.raises(fb.SchemaError, match="do not fit in a buffer"):
        layout.Struct("S", lambda: fields, placement=(0, 2**31)).parts()


@pytest.mark.parametrize(
    ("fields", "alignment"),
    [("a: byte;", 4), ("a: [long];", 8), ("a: [byte] (force_align: 64);", 64), ("a: U;", 32)],
)
def test_the_largest_alignment_under_a_root(fields, alignment):
    schema = f"struct S (force_align: 32) {{ n: int; }} union U {{ S }} table T {{ {fields} }}"
    assert layout.attached_layout(fb.parse_schema(schema)["T"]).largest_alignment == alignment


def test_a_class_with_an_undefined_name_is_like_no_other():
    outer, unfinished = holder(holder(int)), holder("Undefined")
    with pytest.raises(fb.EncodeError, match="another class of that name"):
        fb.encode(outer(x=unfinished(x=1)))


def test_a_class_with_an_undefined_name_is_not_pickled_without_its_fields():
    with pytest.raises(fb.SchemaError, match="'Undefined' is not defined"):
        cloudpickle.dumps(holder("Undefined"))
