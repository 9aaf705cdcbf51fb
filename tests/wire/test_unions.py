"""Unions on the wire: odd tags, missing halves, and tags wider than a byte."""

import subprocess

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.handmade import entry_position, field_position, first_element, patched
from ..support.outside import library
from ..support.sample import SCHEMA, Animal, Point, Tag, Toy

TOY_TAG, TOY, TOYS_TAGS = 15, 16, 17


def test_a_value_under_none_is_never_followed():
    buffer = fb.encode(Animal(name="x", toy=Toy("note")))
    buffer = patched(buffer, field_position(buffer, TOY), "I", 0xFFFFFFFF)
    for without_tag in (
        patched(buffer, field_position(buffer, TOY_TAG), "B", 0),
        patched(buffer, entry_position(buffer, TOY_TAG), "H", 0),
    ):
        assert fb.decode(Animal, without_tag).toy is None
        assert fb.view(Animal, without_tag).toy is None


def test_a_tag_without_a_value_survives_a_rewrite():
    theirs = flatc.to_binary(SCHEMA, {"name": "x", "toy_type": "spare"})
    animal = fb.decode(Animal, theirs, strict=True)
    assert animal.toy == Toy(None, tag="spare")
    assert fb.encode(animal) == theirs


def test_so_does_a_structs_tag_without_a_value():
    theirs = flatc.to_binary(SCHEMA, {"name": "x", "toy_type": "point"})
    animal = fb.decode(Animal, theirs, strict=True)
    assert animal.toy == fb.view(Animal, theirs).toy == Toy(None, tag="point")
    assert not fb.verify(Animal, theirs).unknown
    assert fb.encode(animal) == theirs
    assert fb.from_json(Animal, flatc.to_text(SCHEMA, theirs)) == animal
    assert fb.to_dict(animal) == {"name": "x", "toy_type": "point"}
    document = fb.Document(Animal, theirs)
    document.root.name = "a longer name"
    assert flatc.to_data(SCHEMA, bytes(document))["toy_type"] == "point"


def test_a_structs_tag_without_a_value_goes_to_columns_and_back():
    library("pyarrow")
    from reflectfb import arrow

    root = fb.parse_schema(
        schema := "struct S { x: int; } union U { S } table T { u: U; } root_type T;"
    ).root
    theirs = flatc.to_binary(schema, {"u_type": "S"})
    table = arrow.to_table(root, [theirs])
    assert table["u"].to_pylist() == [{"tag": "S", "S": None}]
    assert arrow.to_buffers(root, table).to_pylist() == [theirs]


def test_an_unknown_member_is_marked_and_goes_only_with_its_root():
    buffer = fb.encode(Animal(name="x", toy=Toy("note")))
    buffer = patched(buffer, field_position(buffer, TOY_TAG), "B", 77)
    animal = fb.decode(Animal, buffer)
    assert animal.toy.value == fb.UnknownMember(77)
    assert fb.verify(Animal, buffer).unknown == [
        "$.toy: a member of Toy with tag 77 is not in the schema"
    ]
    assert fb.encode(animal) == buffer
    with pytest.raises(fb.EncodeError, match=r"\$.toy: member 77"):
        fb.encode(Animal(name="x", toy=animal.toy))
    with pytest.raises(fb.DecodeError, match="tag 77"):
        fb.decode(Animal, buffer, strict=True)


def test_none_in_a_vector_of_unions():
    animal = Animal(name="x", toys=[None, Toy(Point(1, 2)), None])
    buffer = fb.encode(animal)
    assert buffer[first_element(buffer, TOYS_TAGS) :][:3] == bytes([0, 3, 0])
    assert flatc.cpp_accepts(SCHEMA, "zoo::Animal", [buffer]) == [True]
    assert fb.decode(Animal, buffer) == animal


def test_tags_and_values_must_pair_up():
    buffer = fb.encode(Animal(name="x", toys=[Toy("a"), Toy("b")]))
    for damaged in (
        patched(buffer, first_element(buffer, TOYS_TAGS) - 4, "I", 1),
        patched(buffer, entry_position(buffer, TOYS_TAGS), "H", 0),
    ):
        with pytest.raises(fb.DecodeError, match=r"\$.toys: .* as many tags as values"):
            fb.decode(Animal, damaged)


class Wide(fb.Union, tag_type=fb.int32):
    first: Tag = fb.member(tag=555)
    second: Tag


@fb.table
class HoldsWide:
    one: Wide
    many: list[Wide]


WIDE_SCHEMA = """
table Tag { name: string (key); weight: short = 5; }
union Wide : int { first: Tag = 555, second: Tag }
table HoldsWide { one: Wide (required); many: [Wide] (required); }
root_type HoldsWide;
"""
# It reads the tags that we wrote, and writes them back the other way round.
WIDE_PROGRAM = """
#include <iostream>
#include <iterator>
#include "schema_generated.h"
int main() {
  std::string in(std::istreambuf_iterator<char>(std::cin), {});
  auto root = GetHoldsWide(in.data());
  flatbuffers::FlatBufferBuilder b;
  auto tag = CreateTagDirect(b, root->one_as_first()->name()->c_str()).Union();
  auto tags = b.CreateVector(std::vector<int32_t>{root->one_type()});
  auto values = b.CreateVector(&tag, 1);
  b.Finish(CreateHoldsWide(b, Wide(root->many_type()->Get(1)), tag, tags, values));
  std::cout.write((char *)b.GetBufferPointer(), b.GetSize());
}
"""


def test_wide_tags_agree_with_generated_cpp():
    first, second = Wide(Tag(name="t"), tag="first"), Wide(Tag(name="t"), tag="second")
    ours = fb.encode(HoldsWide(one=first, many=[first, second]))
    program = flatc.build(WIDE_PROGRAM, WIDE_SCHEMA)
    theirs = subprocess.run([program], input=ours, capture_output=True, check=True).stdout
    assert fb.decode(HoldsWide, theirs, strict=True) == HoldsWide(one=second, many=[first])


def test_a_required_union_needs_a_tag():
    buffer = fb.encode(HoldsWide(one=Wide(Tag(name="t"), tag="first"), many=[]))
    with pytest.raises(fb.DecodeError, match=r"\$.one: this required field is missing"):
        fb.decode(HoldsWide, patched(buffer, field_position(buffer, 0), "i", 0))
