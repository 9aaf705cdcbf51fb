"""What a save keeps of a buffer's layout: sharing, alignment, wide offsets and rare orders."""

import struct

import attrs
import pytest

import reflectfb as fb

from ..support import handmade
from .small_schemas import LENGTHS, read, root_of, stored

pytestmark = pytest.mark.one_engine


def assert_decodes_as(text, document, value):
    """For 64-bit vectors, which flatc writes but cannot print."""
    root = root_of(text)
    assert fb.decode(root, bytes(document)) == fb.decode(root, stored(text, value))


def target(data, field_id):
    return handmade.follow(data, handmade.field_position(data, field_id))


def test_shared_tables_and_vectors_of_strings_stay_shared():
    root = root_of(
        "table I { n: int; } table T { a: I; b: I; c: [string]; d: [string]; s: string; }"
    )
    # The root, whose fields lead to one table and one vector, and then those.
    data = struct.pack("<I6Hi4I", 16, 12, 20, 4, 8, 12, 16, 12, 24, 20, 24, 20)
    data += struct.pack("<3H2xii3I4s", 6, 8, 4, 8, 7, 1, 4, 1, b"x")
    document = fb.Document(root, data)
    document.root.s = "new"
    saved = bytes(document)
    assert (target(saved, 0), target(saved, 2)) == (target(saved, 1), target(saved, 3))
    assert fb.decode(root, saved) == attrs.evolve(fb.decode(root, data), s="new")


@pytest.mark.parametrize("name", [None, "new"], ids=["same size", "another size"])
@pytest.mark.parametrize("field", ["outer", "inner"])
def test_an_edit_does_not_show_in_an_object_that_overlaps(field, name):
    text = "table T { outer: [uint]; inner: [uint]; name: string; }"
    # The last two elements of `outer` are the whole of `inner`.
    data = struct.pack("<I4Hi2I4I", 12, 8, 12, 4, 8, 8, 8, 12, 3, 5, 1, 6)
    document, expected = fb.Document(root_of(text), data), {"outer": [5, 1, 6], "inner": [6]}
    getattr(document.root, field)[-1] = expected[field][-1] = 9
    document.root.name = name
    assert read(text, document) == expected | ({"name": name} if name else {})


def test_a_removal_does_not_show_in_a_vector_that_lies_over_an_offset():
    text = "table C { text: string; } table T { words: [uint]; name: string; child: C; }"
    # The elements of `words` are the whole of `child`, whose offset leads across `name`.
    data = struct.pack("<I5H2x3H2x4I", 24, 10, 16, 4, 8, 12, 6, 8, 4, 20, 12, 20, 8)
    data += struct.pack("<4I400sI4s", 2, 28, 408, 399, b"n" * 399, 1, b"t")
    document = fb.Document(root_of(text), data)
    document.root.name = "short"
    assert read(text, document) == {"words": [28, 408], "name": "short", "child": {"text": "t"}}


def test_a_vector_that_lies_between_unknown_objects_can_grow():
    newer = "table T { words: [string]; before: string; after: string; }"
    value = {"after": "unknown", "words": ["one"], "before": "unknown too"}
    document = fb.Document(root_of("table T { words: [string]; }"), stored(newer, value))
    document.root.words += ["word"] * 20
    assert read(newer, document) == value | {"words": ["one"] + ["word"] * 20}


@pytest.mark.parametrize("length", LENGTHS)
def test_a_vector_of_strings_keeps_its_forced_alignment(length):
    root = root_of("table T { words: [string] (force_align: 32); name: string; }")
    document = fb.Document(root, fb.encode(root(words=["a"], name="b")))
    document.root.name = "n" * length
    document.root.words.append("more")
    assert handmade.first_element(bytes(document), 0) % 32 == 0


def test_vectors_behind_wide_offsets_are_edited():
    text = "table T { name: string; far: [ubyte] (offset64); big: [int] (vector64); }"
    value = {"name": "a", "far": [1, 2, 3], "big": [4, 5]}
    document = fb.Document(root_of(text), stored(text, value))
    document.root.name *= 20
    document.root.big.append(6)
    assert_decodes_as(text, document, value | {"name": "a" * 20, "big": [4, 5, 6]})


def test_an_unknown_vector_with_a_wide_count_is_kept_whole():
    newer = "table T { name: string; big: [long] (vector64); }"
    value = {"name": "a", "big": [-1, -2, -3]}
    document = fb.Document(root_of("table T { name: string; }"), stored(newer, value))
    document.root.name *= 20
    assert_decodes_as(newer, document, value | {"name": "a" * 20})


@pytest.mark.parametrize("length", LENGTHS)
def test_a_vector_is_aligned_for_the_field_that_it_moves_to(length):
    text = "table T { name: string; loose: [ubyte]; strict: [ubyte] (force_align: 32); }"
    document = fb.Document(root_of(text), stored(text, {"loose": [1, 2, 3], "name": "a"}))
    document.root.name, document.root.strict = "n" * length, document.root.loose
    saved = bytes(document)
    start = handmade.first_element(saved, 2)
    assert (start % 32, saved[start : start + 3]) == (0, b"\1\2\3")


NESTED = """
table I { name: string; n: int; extra: string; }
table T { title: string; inner: [ubyte] (nested_flatbuffer: "I", force_align: 32); }
"""


@pytest.mark.parametrize("length", LENGTHS)
def test_a_new_nested_buffer_has_the_alignment_of_its_field(length):
    schema = fb.parse_schema(f"{NESTED} root_type T;")
    document = fb.Document(schema.root, stored(NESTED, {}))
    document.root.title, document.root.inner = "t" * length, schema["I"](n=1)
    assert handmade.first_element(bytes(document), 1) % 32 == 0


def test_a_scalar_in_a_nested_buffer_changes_only_its_own_bytes():
    data = stored(NESTED, {"inner": {"name": "a", "n": 0x41414141}, "title": "b"}) + b"a tail"
    document = fb.Document(root_of(NESTED), data)
    document.root.inner.n = 0x42424242
    assert bytes(document) == data.replace(b"AAAA", b"BBBB")


def test_a_copy_of_the_root_of_a_nested_buffer_has_its_unknown_fields():
    @fb.table(frozen=True)
    class Inner:
        name: str

    @fb.table
    class Outer:
        inner: Inner = fb.field(id=1, nested=True)

    document = fb.Document(Outer, stored(NESTED, {"inner": {"name": "a", "extra": "kept"}}))
    document.root.inner = fb.evolve(document.root.inner, name="replaced")
    assert read(NESTED, document) == {"inner": {"name": "replaced", "extra": "kept"}}


@pytest.mark.parametrize(
    ("declarations", "value"),
    [
        ("table U {}", {}),
        ("table U { n: long; m: long; }", {"n": -1, "m": -2}),
        ("struct P { x: short; } union V { P } table U { v: V; }", {"v_type": "P", "v": {"x": -2}}),
        (
            "struct P { x: short; } union V { P } table U { vs: [V]; }",
            {"vs_type": ["P", "P"], "vs": [{"x": -2}, {"x": -3}]},
        ),
        ("table U { words: [string]; none: [int]; }", {"none": [], "words": ["one", ""]}),
    ],
    ids=["empty", "scalars", "struct member", "struct members", "vectors"],
)
@pytest.mark.parametrize("order", [("u", "name"), ("name", "u")], ids=["last", "not last"])
def test_all_that_an_unknown_table_leads_to_is_kept(declarations, value, order):
    newer = f"{declarations} table T {{ name: string; u: U; }}"
    whole = {key: value if key == "u" else "a" for key in order}
    document = fb.Document(root_of("table T { name: string; }"), stored(newer, whole))
    document.root.name *= 20
    assert (document.tail, read(newer, document)) == (b"", whole | {"name": "a" * 20})


@pytest.mark.parametrize("header", [b"", b"HEADER!!"])
def test_unknown_vtables_before_the_known_data_are_not_a_header(header):
    newer = "table U { n: int; } table T { name: string; u: U; v: U; }"
    # Two vtables of U and the root's, then the root, and last one U for each vtable.
    data = struct.pack("<I4x", 36 + len(header)) + header
    data += struct.pack("<3H2x3H2x5H2x", 6, 8, 4, 6, 8, 4, 10, 12, 0, 4, 8)
    data += struct.pack("<i2I4i", 12, 8, 12, 40, -5, 40, -6)
    document = fb.Document(root_of("table T { name: string; }"), data, on_move=lambda *_: None)
    document.root.name = "new"
    assert document.header == header
    assert read(newer, document) == {"name": "new", "u": {"n": -5}, "v": {"n": -6}}


def test_an_unknown_field_outside_the_buffer_is_refused():
    data = struct.pack("<I4Hi", 12, 8, 4, 0, 4, 8)
    document = fb.Document(root_of("table T { name: string; }"), data)
    document.root.name = "new"
    with pytest.raises(fb.DecodeError, match=r"unknown field.*offset 16"):
        bytes(document)


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_required_unknown_member_must_lie_in_the_buffer(offset):
    root = root_of("table I {} union U { I } table T { u: U (required); }")
    data = struct.pack("<I4HiIB3x", 12, 8, 12, 8, 4, 8, offset, 9)
    assert fb.decode(root, data).u.value.tag == 9
    with pytest.raises(fb.DecodeError, match=r"an offset.*offset 16"):
        fb.encode(fb.decode(root, data), size_prefixed=True)


def test_an_unknown_member_without_a_value_cannot_fill_a_required_union():
    root = root_of("table I {} union U { I } table T { u: U (required); v: U; }")
    # The root, whose `v` has only a tag, and then the table that `u` leads to.
    data = struct.pack("<I6HiI2B2xi2H", 16, 10, 12, 8, 4, 9, 0, 12, 8, 1, 9, -4, 4, 4)
    document = fb.Document(root, data)
    document.root.u = document.root.v
    with pytest.raises(fb.EncodeError, match=r"^\$\.u\b.*value"):
        bytes(document)


def test_an_identifier_that_a_vtable_overlaps_is_kept():
    text = 'table I {} table T { i: I; name: string; } file_identifier "MINE";'
    # The inner table's vtable starts at the root offset. It takes "MI" and "NE" for the offsets of
    # two fields, and the zeros at the end give those a place in the buffer.
    data = struct.pack("<I4s4HiIi", 16, b"MINE", 6, 8, 4, 0, 8, 4, 24)
    document = fb.Document(root_of(text), data.ljust(0x4E50, b"\0"), on_move=lambda *_: None)
    document.root.name = "new"
    assert bytes(document)[4:8] == b"MINE"
    assert fb.decode(root_of(text), bytes(document)).name == "new"


def test_removing_a_table_whose_vtable_lies_over_the_root_offset_keeps_that():
    text = "table I {} table T { i: I; n: int; }"
    # The root offset is 4, so it also reads as a vtable of 4 bytes, which the last table uses.
    data = struct.pack("<IiIi4Hi", 4, -12, 16, 7, 8, 12, 4, 8, 24)
    assert read(text, data) == {"i": {}, "n": 7}
    document = fb.Document(root_of(text), data)
    document.root.i = None
    assert read(text, document) == {"n": 7}


@pytest.mark.parametrize("value", [[], None])
def test_an_empty_vector_of_unions_is_not_an_absent_one(value):
    text = "table I {} union U { I } table T { us: [U]; }"
    before = {"us_type": ["I"], "us": [{}]} if value is None else {}
    document = fb.Document(root_of(text), stored(text, before))
    document.root.us = value
    assert read(text, document) == ({} if value is None else {"us_type": [], "us": []})


def test_a_union_without_a_value_is_written_only_where_readers_accept_it():
    text = "table I {} struct S { n: int; } union U { I, S } table T { u: U; us: [U]; }"
    schema = fb.parse_schema(f"{text} root_type T;")
    document = fb.Document(schema.root, stored(text, {}))
    table, record = (schema["U"](schema["I"]()), schema["U"](schema["S"](1)))
    document.root.u = schema["U"](None, table.tag)
    saved = bytes(document)
    assert (saved[handmade.field_position(saved, 0)], fb.decode(schema.root, saved).u.value) == (
        1,
        None,
    )
    document.root = schema.root(us=[schema["U"](None, record.tag)])
    with pytest.raises(fb.EncodeError, match=r"^\$\.us\b.*value"):
        bytes(document)


def test_a_save_nests_no_deeper_than_opening_allows():
    chain = root_of("table T { next: T; }")
    document = fb.Document(chain, handmade.chain(2), limits=fb.Limits(max_depth=3))
    document.root.next.next = chain()
    assert fb.decode(chain, bytes(document)) == fb.decode(chain, handmade.chain(3))
    document.root.next.next.next = chain()
    with pytest.raises(fb.EncodeError, match="max_depth=3"):
        bytes(document)


def test_the_identifier_is_checked_on_opening():
    mine, other = (f'table T {{ n: int; }} file_identifier "{name}";' for name in ("MINE", "ELSE"))
    with pytest.raises(fb.DecodeError, match="ELSE"):
        fb.Document(root_of(mine), stored(other, {}))


def test_a_validator_fails_with_the_place_that_decode_gives():
    @fb.table
    class Leaf:
        n: fb.int32 = fb.field(default=0, validator=attrs.validators.ge(0))

    class Choice(fb.Union):
        leaf: Leaf

    @fb.table
    class Root:
        choices: list[Choice]

    text = "table Leaf { n: int; } union U { Leaf } table T { us: [U]; }"
    data = stored(text, {"us_type": ["Leaf"] * 2, "us": [{"n": 1}, {"n": -1}]})
    with pytest.raises(fb.DecodeError) as decoding:
        fb.decode(Root, data)
    with pytest.raises(fb.DecodeError, match=r"^\$\.choices\[1\]\.leaf") as opening:
        fb.Document(Root, data)
    assert str(opening.value) == str(decoding.value)


ITEMS = "table I {{ name: string; n: int; {} }} table T {{ items: [I]; }}"


def test_the_same_values_do_not_make_a_table_a_copy():
    newer, older = ITEMS.format("extra: string;"), ITEMS.format("")
    items = [{"name": "old", "n": 1000, "extra": "kept"}, {"name": "a", "n": 1, "extra": "gone"}]
    document = fb.Document(root_of(older), stored(newer, {"items": items}))
    first = document.root.items[0]
    document.root.items = [type(first)(name="a", n=1), fb.evolve(first, name="new")]
    assert read(newer, document) == {"items": [{"name": "a", "n": 1}, items[0] | {"name": "new"}]}


def test_a_frozen_table_whose_key_changes_keeps_its_unknown_fields():
    @fb.table(frozen=True)
    class Item:
        name: str = fb.field(key=True)

    @fb.table
    class Root:
        items: list[Item]

    newer = ITEMS.format("")
    items = [{"name": "first", "n": 1}, {"name": "second", "n": 2}]
    document = fb.Document(Root, stored(newer, {"items": items}))
    document.root.items[0] = fb.evolve(document.root.items[0], name="third")
    assert read(newer, document) == {"items": [items[1], {"name": "third", "n": 1}]}


def test_an_unknown_vector_that_follows_a_vtable_of_its_length_is_no_table():
    text = "table I {{ name: string; {} }} table T {{ i: I; }}"
    root = struct.pack("<I3H2xiI", 12, 6, 8, 4, 8, 4)
    inner = struct.pack("<i2I4H", -12, 52, 12, 8, 12, 4, 8)
    # The name lies between the vector and its words, and the first two of those lie last.
    offsets = struct.pack("<9I", 8, 88, 92, *range(32, 56, 4))
    words = [f"w{index}" for index in range(8)]
    in_order = ["me", *words[2:], *words[:2]]
    strings = b"".join(struct.pack("<I4s", 2, each.encode()) for each in in_order)
    cls = root_of(text.format(""))
    document = fb.Document(cls, stored(text.format(""), {}))
    document.root.i = fb.Document(cls, root + inner + offsets + strings).root.i
    assert read(text.format("words: [string];"), document) == {"i": {"name": "me", "words": words}}
