"""Edits under a schema that knows everything in the buffer."""

import array
import functools
import gc
import math
import struct

import numpy
import pytest

import reflectfb as fb

from ..support import flatc, handmade, sample
from ..support.sample import Animal, Point, Tag, Toy


@functools.cache
def otter():
    return flatc.to_binary(sample.SCHEMA, sample.OTTER)


def longer_name(animal):
    animal.name *= 9


def changed_members(animal):
    animal.toy = Toy(Point(1.0, 2))
    animal.toys[:2] = [Toy("a note"), Toy(Tag(name="new"), "spare")]


def moved_objects(animal):
    animal.egg, animal.tags[0] = animal.tags[0], animal.egg
    animal.mother = Animal(name="mother", meals=animal.meals, toys=animal.toys, home=animal.home)
    animal.meals = animal.toys = None


EDITS = {
    "scalar": lambda animal: setattr(animal, "legs", 4),
    "struct": lambda animal: setattr(animal.home.corners[1], "y", 9),
    "longer": longer_name,
    "shorter": lambda animal: setattr(animal, "name", ""),
    "not stored": lambda animal: setattr(animal, "mother", Animal(name="m", mass=1.5)),
    "removed": lambda animal: setattr(animal, "home", None),
    "inserted": lambda animal: animal.trail.insert(1, Point(0.5, 5)),
    "inserted table": lambda animal: animal.tags.insert(0, Tag(name="zzz")),
    "deleted": lambda animal: animal.aliases.pop(0),
    "weights": lambda animal: setattr(animal, "photo", bytes(range(200)) * 50),
    "typed weights": lambda animal: setattr(animal, "meals", array.array("f", [1, 2, 3, 4, 5])),
    "members": changed_members,
    "nested": lambda animal: setattr(animal.egg, "name", "a longer egg than before"),
    "moved": moved_objects,
    "from another": lambda animal: setattr(animal, "mother", fb.Document(Animal, otter()).root),
    "from a view": lambda animal: setattr(animal, "mother", fb.view(Animal, otter())),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_flatc_reads_the_edit_and_nothing_else(edit):
    document, plain = fb.Document(Animal, otter()), fb.decode(Animal, otter())
    assert document.root == plain
    edit(document.root)
    edit(plain)
    saved, expected, before = (
        flatc.to_data(sample.SCHEMA, data, "--defaults-json")
        for data in (bytes(document), fb.encode(plain), otter())
    )
    assert saved == expected != before


@pytest.mark.one_engine
def test_the_cpp_verifier_accepts_every_edit():
    saved = []
    for edit in EDITS.values():
        edit((document := fb.Document(Animal, otter())).root)
        saved.append(bytes(document))
    assert flatc.cpp_accepts(sample.SCHEMA, "zoo::Animal", saved) == [True] * len(EDITS)


def test_equal_values_are_no_edit():
    document = fb.Document(Animal, otter())
    root = document.root
    root.name, root.meals, root.mass = "".join(root.name), tuple(root.meals), root.mass + 0
    assert bytes(document) == otter()


def test_a_stored_scalar_changes_only_its_own_bytes():
    document = fb.Document(Animal, otter())
    document.root.legs = 4
    assert bytes(document) == handmade.patched(otter(), handmade.field_position(otter(), 1), "B", 4)


def test_the_root_can_be_replaced():
    document = fb.Document(Animal, otter())
    document.root = Animal(name="new")
    assert flatc.to_data(sample.SCHEMA, bytes(document)) == {"name": "new"}
    document.root = Tag(name="wrong")
    with pytest.raises(fb.EncodeError, match=r"\$: expected Animal, got Tag"):
        bytes(document)


@pytest.mark.parametrize("name", ["public", "x", "longer than the secret was"])
def test_what_was_removed_or_replaced_is_gone(name):
    animal = Animal(
        name="SECRET", aliases=["a", "SECRET"], photo=b"SECRET" * 999, egg=Tag(name="SECRET")
    )
    animal.serial, animal.age = int.from_bytes(b"SECRET!!", "little"), int.from_bytes(b"RCES")
    document = fb.Document(Animal, fb.encode(animal))
    root = document.root
    root.name = root.egg.name = name
    root.photo, root.serial, root.age = None, 0, None
    del root.aliases[1]
    assert b"SECR" not in bytes(document)
    assert len(bytes(document)) < 350


def test_stored_defaults_stay_stored_and_absent_ones_absent():
    data = flatc.to_binary(sample.SCHEMA, {"name": "a", "legs": 4}, "--force-defaults")
    document = fb.Document(Animal, data)
    longer_name(document.root)
    assert flatc.to_data(sample.SCHEMA, bytes(document)) == {"name": "a" * 9, "legs": 4}
    schema = fb.parse_schema('table T { a: string; s: string = "x"; v: [int] = []; } root_type T;')
    document = fb.Document(schema.root, struct.pack("<I2Hi", 8, 4, 4, 4))
    document.root.a = "set"
    view = fb.view(schema.root, bytes(document))
    assert [fb.has(view, name) for name in "asv"] == [True, False, False]


def test_bits_that_python_cannot_hold_are_kept():
    marker, signalling = struct.pack("<f", 1234.5), struct.pack("<I", 0x7F800001)
    text = "struct P { x: float; y: short; } table T { f: float; p: P; v: [float]; ps: [P]; "
    text += "b: bool; s: string; } root_type T;"
    point = {"x": 1234.5, "y": 1}
    value = {"f": 1234.5, "p": point, "v": [1, 1234.5], "ps": [point], "b": True}
    data = flatc.to_binary(text, value).replace(marker, signalling)
    data = handmade.patched(data, handmade.field_position(data, 4), "B", 2)
    document = fb.Document(fb.parse_schema(text).root, data)
    assert bytes(document) == data
    root = document.root
    root.s, root.p.y, root.ps[0].y = "new", 2, 3
    root.v.insert(0, -0.0)
    saved = bytes(document)
    assert saved.count(signalling) == 4
    assert struct.pack("<2f", -0.0, 1) + signalling in saved
    assert saved[handmade.field_position(saved, 4)] == 2


@fb.table
class Holder:
    data: bytes | None = None
    name: str | None = None


@fb.table
class Holders:
    items: list[Holder]


def test_shared_vectors_stay_shared_until_one_is_changed():
    weights = bytes(range(256)) * 40
    data = fb.encode(
        Holders(items=[Holder(data=weights, name=str(index)) for index in range(5)]), share=True
    )
    document = fb.Document(Holders, data)
    document.root.items[0].name = "a longer name"
    assert bytes(document).count(weights) == 1
    document.root.items[1].data = document.root.items[2].data = changed = weights[::-1]
    saved = bytes(document)
    assert (saved.count(weights), saved.count(changed)) == (1, 1)
    assert [item.data == weights for item in fb.decode(Holders, saved).items] == [1, 0, 0, 1, 1]


def test_an_edit_to_a_shared_table_shows_in_one_place():
    document = fb.Document(
        Holders, fb.encode(Holders(items=[Holder(data=b"a", name="a")] * 3), share=True)
    )
    document.root.items[1].name = "b"
    assert [item.name for item in fb.decode(Holders, bytes(document)).items] == ["a", "b", "a"]


@pytest.mark.parametrize(("alignment", "size"), [(16, 3), (64, 3), (4096, 5000)])
def test_alignment_that_the_schema_does_not_state_is_kept(alignment, size):
    writer = fb.parse_schema(
        f"table H {{ data: [ubyte] (force_align: {alignment}); name: string; }}"
        "table R { items: [H]; } root_type R;"
    )
    data = fb.encode(writer.root(items=[writer["H"](data=bytes([n]) * size) for n in (0xA1, 0xA2)]))
    for length in range(1, 40, 4):
        document = fb.Document(Holders, data)
        document.root.items[0].name = "n" * length
        document.root.items[1].data = b"\xa2" * (size + length)
        saved = bytes(document)
        assert [saved.index(bytes([n]) * size) % alignment for n in (0xA1, 0xA2)] == [0, 0]


@pytest.mark.parametrize(("stored", "expected"), [("az", "amz"), ("za", "zam")])
def test_a_keyed_vector_stays_sorted_only_if_it_was(stored, expected):
    text = "table I { name: string (key); } struct S { k: byte (key); }"
    schema = fb.parse_schema(f"{text} table R {{ items: [I]; structs: [S]; }} root_type R;")
    root = schema.root(items=[schema["I"](name=name) for name in stored])
    root.structs = [schema["S"](k=ord(name)) for name in stored]
    document = fb.Document(schema.root, fb.encode(root, sort_vectors=False))
    document.root.items.append(schema["I"](name="m"))
    document.root.structs.append(schema["S"](k=ord("m")))
    saved = fb.decode(schema.root, bytes(document))
    assert "".join(item.name for item in saved.items) == expected
    assert "".join(chr(item.k) for item in saved.structs) == expected


def test_without_copy_vectors_are_borrowed_and_cannot_change_the_source():
    schema = fb.parse_schema(
        "table T { b: [ubyte]; f: [float]; s: [ubyte]; } root_type T;", numpy=True
    )
    source = bytearray(fb.encode(schema.root(b=bytes(5000), f=numpy.ones(2000, "f4"), s=b"small")))
    document = fb.Document(schema.root, source, copy=False)
    root, memory = document.root, numpy.frombuffer(source, "u1")
    assert numpy.shares_memory(root.f, memory)
    assert numpy.shares_memory(numpy.asarray(root.b), memory)
    assert (root.b.readonly, root.f.flags.writeable, root.s) == (True, False, b"small")
    root.f = root.f * 2
    assert fb.decode(schema.root, bytes(document)).f.tolist() == [2] * 2000


def test_a_document_lets_go_of_its_source_without_a_collection():
    source = bytearray(otter())
    gc.disable()
    try:
        document = fb.Document(Animal, source)
        longer_name(document.root)
        bytes(document)
        del document
        source.clear()
    finally:
        gc.enable()
    assert not source


def test_a_size_prefix_and_an_identifier_that_the_class_lacks():
    data = fb.encode(Holder(name="a"), size_prefixed=True, identifier="ABCD")
    document = fb.Document(Holder, data, size_prefixed=True)
    document.root.name = "a" * 100
    saved = bytes(document)
    assert struct.unpack_from("<I4x4s", saved) == (len(saved) - 4, b"ABCD")
    assert fb.decode(Holder, saved, size_prefixed=True).name == "a" * 100


@pytest.mark.parametrize("errors", ["surrogateescape", "replace"])
def test_text_that_is_not_utf8_keeps_its_bytes(errors):
    data = fb.encode(Animal(name="a", aliases=["caf\udce9"]), errors="surrogateescape")
    with pytest.raises(fb.DecodeError, match="not UTF-8"):
        fb.Document(Animal, data)
    document = fb.Document(Animal, data, errors=errors)
    document.root.aliases.insert(0, "first")
    assert b"caf\xe9\0" in bytes(document)


def test_bad_values_are_refused_with_their_paths():
    document = fb.Document(Animal, otter())
    document.root.tags[1].weight = math.pi
    with pytest.raises(fb.EncodeError, match=r"\$\.tags\[1\]\.weight: expected"):
        bytes(document)
    document = fb.Document(Animal, otter())
    document.root.mother = document.root
    with pytest.raises(fb.EncodeError, match="form a cycle"):
        bytes(document)


def test_damage_and_limits_are_checked_on_opening():
    with pytest.raises(fb.DecodeError):
        fb.Document(Animal, otter()[:-20])
    chain = fb.parse_schema("table T { next: T; } root_type T;").root
    with pytest.raises(fb.DecodeError, match="max_depth=64"):
        fb.Document(chain, handmade.chain(65))
    data = handmade.chain(65)
    assert bytes(fb.Document(chain, data, limits=fb.Limits(max_depth=65))) == data


def test_a_nested_buffer_that_is_laid_out_anew_at_the_same_size_keeps_no_old_bytes():
    text = 'table I { a: string; b: string; } table O { i: [ubyte] (nested_flatbuffer: "I"); }'
    schema = fb.parse_schema(text)
    data = fb.encode(schema["O"](i=schema["I"](a="SS", b="")))
    for length in range(16):
        document = fb.Document(schema["O"], data)
        document.root.i.a, document.root.i.b = None, "y" * length
        assert b"S" not in bytes(document)


def test_repr_names_the_class_of_the_root():
    assert repr(fb.Document(Animal, otter())) == "<Document of Animal>"
