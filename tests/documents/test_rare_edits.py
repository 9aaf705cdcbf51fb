"""Edits of the values that few files have: defaults behind offsets, NONE, and odd bits."""

import io
import struct
import zipfile

import pytest

import reflectfb as fb

from ..support import handmade
from .small_schemas import LENGTHS, read, root_of, stored

pytestmark = pytest.mark.one_engine


def test_an_absent_string_or_vector_is_stored_once_it_differs_from_its_default():
    text = 'table T { s: string = "x"; v: [int] = []; }'
    document = fb.Document(root_of(text), struct.pack("<I2Hi", 8, 4, 4, 4))
    document.root.s = "y"
    document.root.v.append(1)
    assert read(text, document) == {"s": "y", "v": [1]}
    document = fb.Document(root_of(text), bytes(document))
    document.root.s, document.root.v = "x", []
    assert read(text, document) == {"s": "x", "v": []}


def test_none_in_a_vector_of_unions_has_the_tag_zero():
    text = "table I {} union U { I } table T { us: [U]; }"
    document = fb.Document(root_of(text), stored(text, {"us_type": ["I"], "us": [{}]}))
    document.root.us.insert(0, None)
    saved = bytes(document)
    assert struct.unpack_from("<I2B", saved, handmade.first_element(saved, 0) - 4) == (2, 0, 1)
    assert fb.Document(root_of(text), saved).root == document.root


def test_a_field_of_a_struct_changes_and_its_padding_stays():
    text = "struct P { a: byte; b: int; } struct Q { p: P; c: int; } table T { q: Q; }"
    data = stored(text, {"q": {"p": {"a": 1, "b": 0x41414141}, "c": 3}})
    data = data.replace(b"\1\0\0\0AAAA", b"\1padAAAA")
    document = fb.Document(root_of(text), data)
    document.root.q.p.b = 0x42424242
    assert bytes(document) == data.replace(b"AAAA", b"BBBB")


def test_an_element_of_the_same_size_changes_only_its_own_bytes():
    text = "table T { words: [string]; }"
    data = stored(text, {"words": ["one", "two"]}) + bytes(8)
    document = fb.Document(root_of(text), data)
    document.root.words[1] = "TWO"
    assert bytes(document) == data.replace(b"two", b"TWO")


def test_a_new_instance_of_a_mutable_class_takes_nothing_from_its_place():
    older, newer = (
        f"table I {{ name: string; {more} }} table T {{ i: I; }}" for more in ("", "n: int;")
    )
    document = fb.Document(root_of(older), stored(newer, {"i": {"name": "old", "n": 1}}))
    document.root.i = type(document.root.i)(name="new")
    with pytest.raises(fb.EncodeError, match=r"^\$\.i: .*fb\.evolve.*fb\.drop_unknown"):
        bytes(document)
    fb.drop_unknown(document.root.i)
    assert read(newer, document) == {"i": {"name": "new"}}


@pytest.mark.parametrize("length", LENGTHS)
def test_new_tables_are_aligned_and_share_a_vtable(length):
    text = "table I { a: byte; b: double; } table T { name: string; items: [I]; }"
    schema = fb.parse_schema(f"{text} root_type T;")
    document = fb.Document(schema.root, stored(text, {}))
    document.root.name = "n" * length
    document.root.items = [schema["I"](a=1, b=number) for number in (1.5, 2.5)]
    first = handmade.first_element(saved := bytes(document), 1)
    tables = [handmade.follow(saved, at) for at in (first, first + 4)]
    assert [handmade.field_position(saved, 1, table) % 8 for table in tables] == [0, 0]
    assert len({handmade.entry_position(saved, 0, table) for table in tables}) == 1


def test_an_unknown_member_follows_its_bytes_when_they_move():
    older, newer = (
        f"table I {{}} table J {{ n: int; }} union U {{ {members} }} table T {{ s: string; u: U; }}"
        for members in ("I", "I, J")
    )
    value = {"u_type": "J", "u": {"n": 7}, "s": "a"}
    document = fb.Document(root_of(older), stored(newer, value))
    document.root.s *= 500
    assert read(newer, document) == value | {"s": "a" * 500}


def test_unions_count_toward_the_depth():
    schema = fb.parse_schema("union U { T } table T { u: U; } root_type T;")
    document = fb.Document(schema.root, fb.encode(schema.root()), limits=fb.Limits(max_depth=2))
    document.root.u = schema["U"](schema.root(u=schema["U"](schema.root())))
    with pytest.raises(fb.EncodeError, match="max_depth=2"):
        bytes(document)


def test_text_that_cannot_be_encoded_is_refused_with_its_path():
    text = "table T { s: string; }"
    document = fb.Document(root_of(text), stored(text, {}))
    document.root.s = "\ud800"
    with pytest.raises(fb.EncodeError, match=r"^\$\.s: .*surrogate"):
        bytes(document)


def test_the_bytes_of_a_large_document():
    root = root_of("table T { data: [ubyte]; }")
    document = fb.Document(root, fb.encode(root()))
    document.root.data = weights = bytes(range(256)) * 5000
    saved = bytes(document)
    start = handmade.first_element(saved, 0)
    assert saved[start - 4 :].startswith(struct.pack("<I", len(weights)) + weights)


def test_a_zip_with_comments_extra_fields_and_another_zip_in_it_still_opens():
    def appended(front, content):
        entry = zipfile.ZipInfo("entry")
        entry.comment, entry.extra = b"about it", struct.pack("<2H2s", 0xCAFE, 2, b"ex")
        with zipfile.ZipFile(file := io.BytesIO(front), "a") as archive:
            archive.writestr(entry, content)
            archive.writestr("last", "text")
        return file.getvalue()

    text, inner = "table T { s: string; }", appended(b"", b"innermost")
    document = fb.Document(root_of(text), appended(stored(text, {"s": "a"}), inner))
    document.root.s *= 500
    with zipfile.ZipFile(io.BytesIO(saved := bytes(document))) as archive:
        assert (archive.read("entry"), archive.read("last")) == (inner, b"text")
        # zipfile forgives offsets that are all wrong by the same distance.
        assert struct.unpack_from("<I", saved, len(saved) - 6)[0] == archive.start_dir
