"""Edits under an older schema, judged by what flatc reads with the newer one."""

import copy
import dataclasses
import functools
import gc
import struct
from typing import Annotated

import attrs
import pytest

import reflectfb as fb

from ..support import flatc

NEWER = """
struct Pin { x: short; y: short; }
table Part { note: string; sizes: [double]; }
union Load { Item, Part, Pin, text: string }
table Item { name: string; count: int; extra: string; part: Part; flag: bool; stamp: long; }
table Message {
  counter: int; title: string; items: [Item]; best: Item; load: Load; loads: [Load];
  inner: [ubyte] (nested_flatbuffer: "Item"); data: [ubyte];
  added: string; parts: [Part]; more: Load;
}
root_type Message;
"""


@fb.table
class Item:
    name: str | None = None
    count: fb.int32 = 0


class Load(fb.Union):
    item: Item


@fb.table
class Message:
    counter: fb.int32 = 0
    title: str | None = None
    items: list[Item] | None = None
    best: Item | None = None
    load: Load | None = None
    loads: list[Load] | None = None
    inner: Item | None = fb.field(default=None, nested=True)
    data: bytes | None = None


def item(name):
    part = {"note": f"note of {name}", "sizes": [1.5, 2.5]}
    return {"name": name, "extra": f"extra of {name}", "part": part, "flag": True, "stamp": 2**40}


def message():
    return {
        "added": "a newer string",
        "title": "title",
        "items": [item("first"), item("second"), item("third")],
        "load_type": "Part",
        "load": {"note": "a load"},
        "loads_type": ["Pin", "Item", "text"],
        "loads": [{"x": 1, "y": 2}, item("loaded"), "words"],
        "inner": item("inner"),
        "parts": [{"note": "one"}, {"sizes": [3.5]}],
        "more_type": "Pin",
        "more": {"x": -1, "y": 7},
    }


@functools.cache
def stored():
    return flatc.to_binary(NEWER, message())


def read(document):
    fb.verify(fb.parse_schema(NEWER).root, saved := bytes(document))
    return flatc.to_data(NEWER, saved)


def test_fields_are_added_changed_and_removed_beside_unknown_ones():
    document, expected = fb.Document(Message, stored()), message()
    root = document.root
    root.counter, root.title, root.items[1].count, root.items[2].name = 5, None, 7, "x" * 50
    root.inner.count = 3
    root.items.insert(1, Item(name="new"))
    del expected["title"]
    expected["counter"], expected["inner"]["count"], expected["items"][1]["count"] = 5, 3, 7
    expected["items"][2]["name"] = "x" * 50
    expected["items"].insert(1, {"name": "new"})
    assert read(document) == expected


def test_a_table_keeps_its_unknown_fields_wherever_it_moves():
    document, expected = fb.Document(Message, stored()), message()
    root = document.root
    first, second, third = root.items
    root.items, root.best, root.inner = [third, root.inner, third], first, second
    expected |= {"best": item("first"), "inner": item("second")}
    expected["items"] = [item("third"), item("inner"), item("third")]
    assert read(document) == expected


def test_unknown_members_survive_and_can_move():
    document, expected = fb.Document(Message, stored()), message()
    root = document.root
    assert root.load.value == fb.UnknownMember(2)
    new = Load(fb.drop_unknown(Item(name="new")))
    root.load, root.loads = root.loads[0], [root.loads[2], new, root.load]
    expected |= {"load_type": "Pin", "load": {"x": 1, "y": 2}}
    expected |= {"loads_type": ["text", "Item", "Part"]}
    expected["loads"] = ["words", {"name": "new"}, {"note": "a load"}]
    assert read(document) == expected
    root.load = Load(fb.UnknownMember(2))
    with pytest.raises(fb.EncodeError, match=r"\$\.load: member 2 of Load is not in the schema"):
        bytes(document)


def test_a_table_from_a_document_that_is_gone_brings_its_unknown_fields_and_no_more():
    brought = fb.Document(Message, stored()).root.items[1]
    gc.collect()
    document = fb.Document(Message, fb.encode(Message(title="mine")))
    document.root.best = brought
    assert read(document) == {"title": "mine", "best": item("second")}
    assert b"first" not in bytes(document)


def test_a_shallow_copy_keeps_unknown_fields_and_a_new_table_has_none():
    document, expected = fb.Document(Message, stored()), message()
    items = document.root.items
    items[:] = [
        fb.evolve(items[1], count=1),
        fb.drop_unknown(Item(name="first")),
        copy.copy(items[2]),
    ]
    document.root = fb.evolve(document.root, title="evolved")
    expected |= {"title": "evolved"}
    expected["items"] = [item("second") | {"count": 1}, {"name": "first"}, item("third")]
    assert read(document) == expected


def test_an_edit_does_not_show_through_an_unknown_field_that_shares_its_object():
    newer = fb.parse_schema(NEWER)
    shared = newer["Item"](name="same", count=1, extra="same")
    root = newer.root(title="same", added="same", best=shared, more=newer["Load"](shared))
    data = fb.encode(root, share=True)
    assert data.count(b"same") == 1
    document, expected = fb.Document(Message, data), flatc.to_data(NEWER, data)
    document.root.title, document.root.best.count = "SAME", 2
    expected["title"], expected["best"]["count"] = "SAME", 2
    assert read(document) == expected


def test_unknown_scalars_are_copied_and_removed_data_goes():
    value = {"title": "SECRET" * 50, "items": [{"name": "a", "flag": True, "stamp": 2**40 + 1}]}
    document = fb.Document(Message, flatc.to_binary(NEWER, value))
    document.root.title, document.root.items[0].count = None, 9
    assert read(document) == {"items": [value["items"][0] | {"count": 9}]}
    assert len(bytes(document)) < 200


def relayed(change):
    data, sizes = stored(), []
    for hop in range(1, 101):
        document = fb.Document(Message, data)
        change(document.root, hop)
        sizes.append(len(data := bytes(document)))
    return flatc.to_data(NEWER, data), sizes


def test_a_relay_that_counts_does_not_grow_after_the_first_hop():
    def count(root, hop):
        root.counter = root.items[1].count = root.inner.count = hop % 7

    last, sizes = relayed(count)
    assert set(sizes) == {sizes[0]}
    expected = message() | {"counter": 2}
    expected["items"][1]["count"] = expected["inner"]["count"] = 2
    assert last == expected


def test_a_relay_that_changes_sizes_grows_by_less_than_its_strings():
    def churn(root, hop):
        root.title = "t" * (hop % 5 * 10) or None
        root.items[hop % 3].name = "n" * (hop % 4 * 9)
        root.items.reverse()

    last, sizes = relayed(churn)
    assert max(sizes) < len(stored()) + 33 * len(sizes)
    assert [each["part"] for each in last["items"]] == [each["part"] for each in message()["items"]]


def far_apart(gap):
    """`encode` puts `data` between the root and the items, which all have unknown offsets."""
    value = {"added": "far away", "best": item("deep"), "data": [1] * 4, "items": [item("near")]}
    newer = fb.parse_schema(NEWER)
    root = fb.decode(newer.root, flatc.to_binary(NEWER, value))
    root.data = b"\1" * gap
    return root, fb.encode(root)


def test_a_field_is_added_to_a_table_that_no_vtable_could_reach():
    root, data = far_apart(200_000)
    document = fb.Document(Message, data)
    document.root.best.count = root.best.count = 4
    document.root.items.append(Item(name="new"))
    root.items.append(type(root.best)(name="new"))
    assert fb.decode(type(root), bytes(document)) == root
    assert len(bytes(document)) < len(data) + 1000


def test_what_cannot_be_kept_is_refused_by_name_and_the_advice_works():
    newer = fb.parse_schema(NEWER).root
    # The root's own unknown string is its last object, after 2 MiB of known data.
    head = struct.pack("<I", 32) + struct.pack("<13H2x", 26, 12, *[0] * 9, 4, 8)
    data = head + struct.pack("<iIII", 28, 8, 8 + 2**21, 2**21) + bytes(2**21) + b"\1\0\0\0!\0\0\0"
    assert fb.decode(newer, data).added == "!"

    @fb.table
    class Box:
        message: Message | None = None

    document = fb.Document(Box, fb.encode(Box()))
    document.root.message = fb.Document(Message, data).root
    document.root.message.data = b"small"
    with pytest.raises(
        fb.EncodeError, match=r"\$\.message: a field of Message .*\(id 10\).*drop_unknown"
    ):
        bytes(document)
    fb.drop_unknown(document.root.message)
    assert fb.decode(Box, bytes(document)).message == Message(data=b"small")


def test_many_tables_with_many_unknown_fields_are_refused_quickly():
    fields, count = 2000, 200
    vtable = struct.pack(f"<{4 + fields}H", 8 + 2 * fields, 8, 0, 0, *[4] * fields)
    front = struct.pack("<I5H2xiII", 16, 10, 8, 0, 0, 4, 12, 4, count)
    tables = len(front) + 4 * count + len(vtable)
    offsets = [tables + 8 * index - len(front) - 4 * index for index in range(count)]
    data = front + struct.pack(f"<{count}I", *offsets) + vtable
    data += b"".join(struct.pack("<iI", len(vtable) + 8 * index, 1) for index in range(count))
    assert len(fb.decode(Message, data).items) == count
    document = fb.Document(Message, data)
    document.root.counter = 1
    with pytest.raises(fb.DecodeError, match="max_expansion=64"):
        bytes(document)


@fb.table(frozen=True)
class FrozenItem:
    name: str | None = None
    count: fb.int32 = 0


@fb.table(frozen=True)
class FrozenMessage:
    counter: fb.int32 = 0
    title: str | None = None
    items: tuple[FrozenItem, ...] = ()


def test_a_frozen_table_is_edited_with_evolve():
    document, expected = fb.Document(FrozenMessage, stored()), message()
    root = document.root
    first, second, third = root.items
    items = (FrozenItem(name="new"), third, fb.evolve(second, name="renamed"), first)
    document.root = fb.evolve(root, counter=1, items=items)
    expected["counter"] = 1
    expected["items"] = [{"name": "new"}, item("third"), item("second"), item("first")]
    expected["items"][2]["name"] = "renamed"
    assert read(document) == expected
    document.root = fb.evolve(root, items=(first, attrs.evolve(second, name="renamed"), third))
    with pytest.raises(fb.EncodeError, match=r"\$\.items\[1\]: a new table has taken the place"):
        bytes(document)
    document.root = attrs.evolve(root, counter=1)
    with pytest.raises(fb.EncodeError, match=r"\$: a new table has taken the place"):
        bytes(document)


def test_members_in_a_vector_of_unions_are_never_confused():
    @fb.table
    class Loads:
        loads: list[Load] = fb.field(id=7)

    value = {"loads_type": ["Item", "Item"], "loads": [item("first"), item("second")]}
    document = fb.Document(Loads, flatc.to_binary(NEWER, value))
    first, second = document.root.loads
    new = Load(Item(name="new"))
    document.root.loads = [new, first, second]
    assert read(document)["loads"] == [{"name": "new"}, *value["loads"]]
    document.root.loads = [second, new]
    assert read(document)["loads"] == [item("second"), {"name": "new"}]
    document.root.loads = [new, second]
    with pytest.raises(fb.EncodeError, match=r"\$\.loads\[0\]: a new table has taken the place"):
        bytes(document)


@dataclasses.dataclass
class Counted:
    label: str
    count: int


AS_COUNTED = fb.As(
    Item,
    to_wire=lambda counted: Item(name=counted.label.lower(), count=counted.count),
    from_wire=lambda stored: Counted(stored.name.upper(), stored.count),
)


@fb.table
class AdaptedMessage:
    counter: fb.int32 = 0
    title: Annotated[list[str], fb.As(str, to_wire=" ".join, from_wire=str.split)] | None = None
    items: list[Annotated[Counted, AS_COUNTED]] | None = None


def test_a_table_behind_an_adapter_keeps_its_unknown_fields():
    document, expected = fb.Document(AdaptedMessage, stored()), message()
    items = document.root.items
    items[0].count, items[2].label = 4, "RENAMED"
    items[:] = [items[2], Counted("NEW", 0), *items[:2]]
    first, second, third = expected["items"]
    expected["items"] = [third | {"name": "renamed"}, {"name": "new"}, first | {"count": 4}, second]
    assert read(document) == expected


def test_what_an_adapter_rounds_off_stays_unless_it_is_edited():
    data = flatc.to_binary(NEWER, value := {"title": " two  words", "items": [item("MiXed")]})
    document = fb.Document(AdaptedMessage, data)
    assert bytes(document) == data
    document.root.counter = 1
    assert read(document) == value | {"counter": 1}
    document.root.title.append("more")
    assert read(document)["title"] == "two words more"
