"""Documents of classes that use dicts, sets, dates, dataclasses and generics."""

import copy
import datetime
import gc
import pickle
import weakref
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

import pytest

import reflectfb as fb

from ..declare import orders
from ..declare.orders import Line, Order, Page, Payment
from ..support import flatc
from .small_schemas import either_way

EDITS = {
    "uuid": lambda order: setattr(order, "id", UUID(int=7)),
    "datetime": lambda order: setattr(order, "history", [orders.NOON.replace(year=2028)] * 2),
    "decimal": lambda order: setattr(order, "total", Decimal("12.500001")),
    "new key": lambda order: order.counts.update(mango=4),
    "removed key": lambda order: order.counts.pop("apple"),
    "dataclass in a dict": lambda order: setattr(order.lines[7], "sku", "a longer one"),
    "union in a dict": lambda order: order.payments.update({datetime.date.min: Payment("card")}),
    "set": lambda order: order.labels.add("a first label"),
    "inner list": lambda order: order.grid[1].append(5),
    "outer list": lambda order: order.grid.insert(0, [9]),
    "set in a dict in a list": lambda order: order.groups[0]["a"].add(2),
    "generic": lambda order: order.names.items.append("z"),
    "flexbuffer": lambda order: order.extra["k"].append(2.5),
    "new dict": lambda order: setattr(order, "lines", {1: Line("c", Decimal(1))}),
}


def test_no_edit_gives_the_same_bytes():
    data = fb.encode(orders.order())
    document = fb.Document(Order, data)
    assert (document.root, bytes(document)) == (orders.order(), data)
    data = fb.encode(Page[str](items=["a"]))
    assert bytes(fb.Document(Page[str], data)) == data


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_is_stored_as_encode_would_store_it(edit):
    document = fb.Document(Order, fb.encode(expected := orders.order()))
    edit(document.root)
    edit(expected)
    assert fb.decode(Order, bytes(document)) == expected != orders.order()
    # Classes of the exported schema show the stored order of dicts and sets.
    stored = fb.parse_schema(fb.schema_of(Order).to_fbs()).root
    assert fb.decode(stored, bytes(document)) == fb.decode(stored, fb.encode(expected))


NEWER = """
table Value { n: long; more: string; }
table Entry { key: string (key); value: Value; about: string; }
table Row { items: [long]; label: string; }
table Root { entries: [Entry]; rows: [Row]; }
root_type Root;
"""


@fb.table
class Value:
    n: int = 0


@fb.table
class Root:
    entries: dict[str, Value]
    rows: list[list[int]]


def entry(key):
    return {"key": key, "value": {"n": 1, "more": f"more of {key}"}, "about": f"about {key}"}


def test_entries_values_and_rows_keep_their_unknown_fields():
    rows = [{"items": [index], "label": f"row {index}"} for index in range(2)]
    data = flatc.to_binary(
        NEWER, {"entries": [entry(key) for key in ("bb", "cc", "dd")], "rows": rows}
    )
    document = fb.Document(Root, data)
    entries = document.root.entries
    entries["bb"].n, entries["cc"], entries["aa"] = 2, fb.drop_unknown(Value(n=3)), Value(n=4)
    del entries["dd"]
    document.root.rows[0].append(5)
    document.root.rows.insert(0, [6])
    assert flatc.to_data(NEWER, bytes(document)) == {
        "entries": [
            {"key": "aa", "value": {"n": 4}},
            entry("bb") | {"value": {"n": 2, "more": "more of bb"}},
            entry("cc") | {"value": {"n": 3}},
        ],
        "rows": [{"items": [6]}, rows[0] | {"items": [0, 5]}, rows[1]],
    }


def test_a_dict_brings_its_entries_to_another_document_and_they_go_by_key():
    first = fb.Document(
        Root, flatc.to_binary(NEWER, {"entries": [entry("bb"), entry("cc")], "rows": []})
    )
    second = fb.Document(Root, fb.encode(Root(entries={}, rows=[])))
    second.root.entries = entries = first.root.entries
    entries["dd"] = entries.pop("cc")
    expected = [entry("bb"), {"key": "dd", "value": entry("cc")["value"]}]
    for document in (first, second):
        assert flatc.to_data(NEWER, bytes(document))["entries"] == expected


@fb.table
class Shelves:
    old: dict[str, int]
    new: dict[str, int]
    rows: list[list[int]]
    more_rows: list[list[int]]


SHELVES = """
table Entry { key: string (key); value: long; about: string; }
table Row { items: [long]; label: string; }
table T { old: [Entry]; new: [Entry]; rows: [Row]; more_rows: [Row]; }
root_type T;
"""
STOCKED = {
    "old": [{"key": "k", "value": 1, "about": "about the old k"}],
    "new": [{"key": "k", "value": 2, "about": "about the new k"}],
    "rows": [{"items": [1], "label": "a label"}],
    "more_rows": [],
}


def move_a_dict(root):
    root.new, root.old = root.old, {}


def move_an_entry(root):
    root.new["k"] = root.old.pop("k")


def move_a_row(root):
    root.more_rows.append(root.rows.pop())


@either_way
@pytest.mark.parametrize("move", [move_a_dict, move_an_entry, move_a_row])
def test_a_value_is_not_moved_to_a_field_that_cannot_hold_its_unknown_fields(opened, move):
    editing = opened(Shelves, flatc.to_binary(SHELVES, STOCKED))
    move(editing.root)
    with pytest.raises(
        fb.EncodeError, match=r"^\$\.(old|rows)\[0\]: .*another place.*drop_unknown"
    ):
        bytes(editing)
    fb.drop_unknown(editing.root)
    assert fb.decode(Shelves, bytes(editing), strict=True) == editing.root


@either_way
def test_an_entry_may_go_while_its_key_changes_in_another_dict(opened):
    editing = opened(Shelves, flatc.to_binary(SHELVES, STOCKED))
    del editing.root.old["k"]
    editing.root.new["k"] = 3
    expected = STOCKED | {"old": [], "new": [STOCKED["new"][0] | {"value": 3}]}
    assert flatc.to_data(SHELVES, bytes(editing)) == expected


@either_way
def test_a_row_that_was_moved_and_changed_is_known(opened):
    document = opened(Shelves, flatc.to_binary(SHELVES, STOCKED))
    move_a_row(document.root)
    document.root.more_rows[0].append(2)
    with pytest.raises(fb.EncodeError, match=r"^\$\.rows\[0\]: .*another place"):
        bytes(document)


@either_way
@pytest.mark.parametrize("value", [1, 2])
def test_dicts_are_not_swapped_without_their_unknown_fields(opened, value):
    stocked = STOCKED | {"new": [STOCKED["new"][0] | {"value": value}]}
    document = opened(Shelves, flatc.to_binary(SHELVES, stocked))
    root = document.root
    root.old, root.new = root.new, root.old
    with pytest.raises(fb.EncodeError, match="another place"):
        bytes(document)


@fb.table
class Store:
    shelves: list[Shelves]


STORE = SHELVES.replace("root_type T", "table Store { shelves: [T]; } root_type Store")
OTHER = STOCKED | {"old": STOCKED["new"], "rows": []}


def store(second=OTHER):
    return flatc.to_binary(STORE, {"shelves": [STOCKED, second]})


def swap(root):
    first, second = root.shelves
    first.old, second.old = second.old, first.old
    return root


def swapped_in_a_document(data, write):
    swap((document := fb.Document(Store, data)).root)
    return write(document)


@pytest.mark.parametrize(
    "swapped",
    [
        lambda data: swapped_in_a_document(data, bytes),
        lambda data: swapped_in_a_document(data, lambda document: fb.encode(document.root)),
        lambda data: fb.encode(swap(fb.decode(Store, data))),
        lambda data: fb.encode(swap(fb.materialize(fb.view(Store, data)))),
        lambda data: fb.encode(swap(fb.evolve(fb.decode(Store, data)))),
        lambda data: fb.encode(swap(copy.deepcopy(fb.decode(Store, data)))),
        lambda data: fb.encode(pickle.loads(pickle.dumps(swap(fb.decode(Store, data))))),
    ],
    ids=["document", "its root", "decoded", "view", "evolved", "copied", "pickled"],
)
def test_dicts_that_are_swapped_between_two_tables_take_their_unknown_fields(swapped):
    expected = [STOCKED | {"old": OTHER["old"]}, OTHER | {"old": STOCKED["old"]}]
    assert flatc.to_data(STORE, swapped(store())) == {"shelves": expected}


@pytest.mark.parametrize("value", [1, 2])
def test_a_dict_without_unknown_fields_does_not_get_those_of_the_one_that_left(value):
    root = swap(fb.decode(Store, store(OTHER | {"old": [{"key": "k", "value": value}]})))
    with pytest.raises(fb.EncodeError, match=r"^\$\.shelves\[0\]\.old\[0\]: .*fb\.Document"):
        fb.encode(root)


@either_way
def test_a_dict_and_a_row_that_are_moved_and_changed_take_their_unknown_fields(opened):
    editing = opened(Store, store())
    first, second = editing.root.shelves
    second.old, first.old = first.old, {}
    second.rows.append(first.rows.pop())
    second.old["k"] = 5
    second.rows[0].append(6)
    changed = {
        "old": [STOCKED["old"][0] | {"value": 5}],
        "rows": [{"items": [1, 6], "label": "a label"}],
    }
    expected = [STOCKED | {"old": [], "rows": []}, OTHER | changed]
    assert flatc.to_data(STORE, bytes(editing)) == {"shelves": expected}


@either_way
@pytest.mark.parametrize("kind", [dict[str, int], Counter[str]])
def test_dicts_in_a_list_take_their_unknown_fields(opened, kind):
    schema = SHELVES.replace("items: [long]", "items: [Entry]")
    rows = [{"items": STOCKED[name], "label": name} for name in ("old", "new")]

    @fb.table
    class Rows:
        rows: list[kind] = fb.field(id=2)

    editing = opened(Rows, flatc.to_binary(schema, {"rows": rows}))
    editing.root.rows.reverse()
    editing.root.rows[0]["k"] = rows[1]["items"][0]["value"] + 1
    changed = {"items": [STOCKED["new"][0] | {"value": 3}], "label": "new"}
    assert flatc.to_data(schema, bytes(editing)) == {"rows": [changed, rows[0]]}


def test_a_noted_dict_is_freed_with_its_root():
    @dataclass
    class Held:
        n: int = 0

    @dataclass
    class Holder:
        entries: dict[str, Held]

    root = fb.decode(Holder, flatc.to_binary(NEWER, {"entries": [entry("bb")]}))
    held = weakref.ref(root.entries["bb"])
    del root
    gc.collect()
    assert held() is None
