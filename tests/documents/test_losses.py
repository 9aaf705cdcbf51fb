"""Nothing is lost, leaked or left behind, through a `Document` and through plain `encode` alike."""

import copy
import random
import struct

import attrs
import pytest

import reflectfb as fb

from ..support import flatc, handmade
from .small_schemas import Plain, either_way, root_of, stored


def read(text, saved, *flags):
    return flatc.to_data(f"{text} root_type T;", bytes(saved), *flags)


MEMBERS = "table M {{ name: string; org: string; {} }} table T {{ members: [M]; }}"
NEWER, OLDER = MEMBERS.format("admin: bool; token: string;"), MEMBERS.format("")
ADA = {"name": "ada", "org": "acme", "admin": True, "token": "TOKEN OF ADA"}
BOB = {"name": "bob", "org": "acme", "token": "TOKEN OF BOB"}


@either_way
def test_a_new_table_never_gets_the_fields_of_another(opened):
    editing = opened(root_of(OLDER), stored(NEWER, {"members": [ADA]}))
    members = editing.root.members
    members.append(type(members[0])(name="second", org=members[0].org))
    assert read(NEWER, editing) == {"members": [ADA, {"name": "second", "org": "acme"}]}


@either_way
@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, fb.evolve])
def test_sorted_copies_keep_their_own_fields(opened, copied):
    editing = opened(root_of(OLDER), stored(NEWER, {"members": [BOB, ADA]}))
    editing.root.members = sorted(map(copied, editing.root.members), key=lambda each: each.name)
    assert read(NEWER, editing) == {"members": [ADA, BOB]}


def test_constructed_copies_lose_their_fields_only_outside_a_document():
    data = stored(NEWER, {"members": [BOB, ADA]})
    plain, document = Plain(root_of(OLDER), data), fb.Document(root_of(OLDER), data)
    for root in (plain.root, document.root):
        root.members = sorted(map(attrs.evolve, root.members), key=lambda each: each.name)
    assert read(NEWER, plain) == {"members": [{"name": n, "org": "acme"} for n in ("ada", "bob")]}
    assert b"TOKEN" not in bytes(plain)
    with pytest.raises(fb.EncodeError, match=r"^\$\.members\[\d\]: .*evolve.*drop_unknown"):
        bytes(document)


@either_way
@pytest.mark.parametrize("index", [0, 1])
def test_a_removed_or_dropped_table_takes_its_unknown_fields_along(opened, index):
    members = [ADA, BOB]
    editing = opened(root_of(OLDER), stored(NEWER, {"members": members}))
    fb.drop_unknown(editing.root.members[index])
    token = members[index]["token"].encode()
    members[index] = {"name": members[index]["name"], "org": "acme"}
    assert (read(NEWER, editing), token in bytes(editing)) == ({"members": members}, False)
    del editing.root.members[index], members[index]
    assert (read(NEWER, editing), token in bytes(editing)) == ({"members": members}, False)


def test_only_a_document_takes_unknown_fields_from_another_and_only_that_tables():
    data, cls = stored(NEWER, {"members": [BOB, ADA]}), root_of(OLDER)
    for first, second in [(fb.Document, fb.Document), (fb.Document, Plain), (Plain, fb.Document)]:
        editing = second(cls, stored(NEWER, {"members": [BOB | {"token": "mine"}]}))
        editing.root.members.append(first(cls, data).root.members[1])
        assert read(NEWER, editing)["members"][1].get("token") == (
            ADA["token"] if first is second else None
        )
        assert b"OF BOB" not in bytes(editing)


@either_way
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_tail_after_an_unknown_vector_is_kept_or_the_save_is_refused(opened, is_nested):
    front = stored("table T { name: string; tags: [int]; }", {"tags": [7], "name": "a"})
    inner = "table I { name: string; }"
    nested = root_of(f'{inner} table T {{ i: [ubyte] (nested_flatbuffer: "I"); }}')
    opaque = root_of("table T { i: [ubyte]; }")
    for size in [*range(1, 40), *range(40, 1021, 49)]:
        tail = (b"THE PAYLOAD" * 100)[:size]
        if is_nested:
            editing = opened(nested, fb.encode(opaque(i=front + tail)))
        else:
            editing = opened(root_of("table T { name: string; }"), front + tail)
        (editing.root.i if is_nested else editing.root).name *= 20
        with pytest.raises(fb.EncodeError, match="on_move"):
            bytes(editing)


@either_way
def test_an_unknown_vector_of_wide_scalars_is_no_tail(opened):
    newer, tags = "table T { name: string; tags: [long]; }", [-(2**62)]
    editing = opened(
        root_of("table T { name: string; }"), stored(newer, {"tags": tags, "name": "a"})
    )
    editing.root.name *= 20
    assert read(newer, editing) == {"name": "a" * 20, "tags": tags}


@either_way
@pytest.mark.parametrize("footer", [b"FOOTER", b"THE PAYLOAD", b"PAYLOAD " * 20])
@pytest.mark.parametrize(("kind", "last"), [("[int]", [7]), ("string", "ada")])
def test_a_tail_does_not_pass_for_the_rest_of_an_unknown_object(opened, kind, last, footer):
    front = stored(f"table T {{ name: string; last: {kind}; }}", {"last": last, "name": "a"})
    editing = opened(root_of("table T { name: string; }"), front + footer)
    editing.root.name *= 20
    with pytest.raises(fb.EncodeError, match="on_move"):
        bytes(editing)


def test_a_tail_that_moves_takes_no_removed_unknown_object_along():
    text = "table I {{ n: int; {} }} table T {{ items: [I]; name: string; }}"
    newer, tail = text.format("token: string; marks: [long];"), b"A TAIL" * 99
    # flatc writes what comes first last, so the vector lies between the known data and the token.
    items = [{"token": "THE REMOVED TOKEN", "marks": [-1, -1], "n": 1}, {"marks": [-2]}]
    data = stored(newer, {"items": items, "name": "a"}) + tail
    document = fb.Document(root_of(text.format("")), data, on_move=lambda *_: None)
    assert document.tail.lstrip(b"\0") == tail
    del document.root.items[0]
    document.root.name *= 99
    assert read(newer, saved := bytes(document))["items"] == items[1:]
    assert (b"TOKEN" in saved, saved.endswith(tail)) == (False, True)


@either_way
def test_a_removed_string_that_a_number_may_lead_to_is_refused(opened):
    newer, older = "table T { secret: string; count: uint; }", "table T { secret: string; }"
    data = stored(newer, {"secret": "SECRET", "count": 1})
    count = handmade.field_position(data, 1)
    distance = handmade.follow(data, handmade.field_position(data, 0)) - count
    for number in (distance, distance + 1):
        editing = opened(root_of(older), doubtful := handmade.patched(data, count, "I", number))
        editing.root.secret = None
        if number == distance:
            with pytest.raises(fb.EncodeError, match=r"^\$\.secret: .*keep_removed=True"):
                bytes(editing)
            editing = opened(root_of(older), doubtful, keep_removed=True)
            editing.root.secret = None
        assert read(newer, editing) == {"count": number}
        assert (b"SECRET" in bytes(editing)) == (number == distance)


@either_way
def test_a_number_is_judged_by_all_its_tables(opened):
    text = "table I {{ name: string; {} }} table T {{ items: [I]; }}"
    newer = fb.parse_schema(text.format("x: string; y: uint;") + "root_type T;")
    items = [newer["I"](name=f"old {i}", x=f"x{i}", y=4 * (i % 500 + 1)) for i in range(1000)]
    editing = opened(root_of(text.format("")), data := fb.encode(newer.root(items=items)))
    for ours, expected in zip(editing.root.items, items, strict=True):
        ours.name = expected.name = f"a new name, {expected.x:>7}"
    saved = bytes(editing)
    assert fb.decode(newer.root, saved).items == items
    assert b"old" not in saved
    assert len(saved) <= len(data) + 24 * len(items) + 8


@either_way
@pytest.mark.parametrize("where", ["parent", "itself"])
def test_a_field_that_ends_after_its_tables_stated_size_stays_whole(opened, where):
    text = "table I {{ n: int; {} }} table T {{ i: I; name: string; }}"
    # The inner table's vtable says 8 bytes, and its `long` lies from 4 to 12.
    data = struct.pack("<I3H2xiI4Hiq", 12, 6, 8, 4, 8, 12, 8, 8, 0, 4, 8, 5 << 32 | 7)
    editing, expected = opened(root_of(text.format("")), data), {"i": {"big": 5 << 32 | 7}}
    if where == "parent":
        editing.root.name = expected["name"] = "new"
    else:
        editing.root.i.n = expected["i"]["n"] = 1
    assert read(text.format("big: long;"), editing) == expected


def test_relays_that_know_different_fields_follow_each_other():
    fields = ["n: int;", "token: string;", "m: int;", "name: string;"]

    def schema(*known):
        listed = (
            each.replace(";", f" (id: {at});") for at, each in enumerate(fields) if at in known
        )
        return "table M { " + " ".join(listed) + " } table T { members: [M]; }"

    @fb.table
    class Second:
        m: fb.int32 = fb.field(default=0, id=2)

    @fb.table
    class Seconds:
        members: list[Second]

    whole = schema(0, 1, 2, 3)
    members = [{"token": f"token {at}", "m": 9, "name": f"name {at}"} for at in range(3)]
    # Gaining a field splits each table, so that other objects lie between its fields.
    first = fb.decode(root_of(schema(0)), stored(whole, {"members": members}))
    for ours, expected in zip(first.members, members, strict=True):
        ours.n = expected["n"] = 2**30
    second = fb.decode(Seconds, fb.encode(first))
    del second.members[1], members[1]
    assert read(whole, saved := fb.encode(second)) == {"members": members}
    assert b"token 1" not in saved


def test_bytes_that_nothing_explains_stay_in_a_document_that_shrinks():
    text = "table T { first: [ubyte]; second: string; last: string; }"
    data = stored(text, {"last": "z", "second": "NOTHING LEADS HERE", "first": [1] * 9000})
    document = fb.Document(
        root_of(text), handmade.patched(data, handmade.entry_position(data, 1), "H", 0)
    )
    document.root.first = None
    assert (read(text, document), b"NOTHING LEADS" in bytes(document)) == ({"last": "z"}, True)
    assert len(bytes(document)) < 300


@either_way
def test_an_unsorted_keyed_vector_keeps_its_order_through_an_edit(opened):
    cls = root_of("table N { name: string (key); } table T { ns: [N]; title: string; }")
    node = type(fb.from_dict(cls, {"ns": [{"name": ""}]}).ns[0])
    editing = opened(cls, fb.encode(cls(ns=[node(name="z"), node(name="a")]), sort_vectors=False))
    editing.root.title = "new"
    editing.root.ns.append(node(name="m"))
    assert [each.name for each in fb.view(cls, bytes(editing)).ns] == ["z", "a", "m"]


def test_the_options_of_encode_apply_to_a_decoded_root():
    text = "table I {{ n: int = 3; s: string; {} }} table T {{ items: [I]; }}"
    newer, value = text.format("wide: double; more: string;"), {"wide": 1.5, "more": "kept"}
    root = fb.decode(root_of(text.format("")), stored(newer, {"items": [value]}))
    root.items += [type(root.items[0])(s="the same text") for _ in range(2)]
    expected = [value, *[{"s": "the same text"}] * 2]
    prefixed = fb.encode(root, size_prefixed=True, identifier="ABCD", share=True)
    assert read(newer, prefixed, "--size-prefixed") == {"items": expected}
    assert (prefixed[8:12], prefixed.count(b"the same text")) == (b"ABCD", 1)
    assert fb.verify(root_of(newer), prefixed, size_prefixed=True).end == len(prefixed)
    again = fb.decode(type(root), prefixed, size_prefixed=True)
    assert (fb.encode(again)[4:8], fb.encode(again, identifier=None)[4:8]) == (b"ABCD", bytes(4))
    forced = fb.encode(again, force_defaults=True)
    assert read(newer, forced) == {"items": [each | {"n": 3} for each in expected]}


@either_way
def test_what_is_written_back_can_be_read_under_the_same_limits(opened):
    editing = opened(root_of(OLDER), stored(NEWER, {"members": [ADA | {"org": "x" * 20_000}]}))
    editing.root.members *= 2000
    with pytest.raises(fb.EncodeError, match="max_expansion=64"):
        bytes(editing)


def test_plain_encode_follows_an_inner_list_and_does_not_guess_at_a_new_one():
    @fb.table
    class Grid:
        rows: list[list[int]]

    newer = "table Row { items: [long]; label: string; } table T { rows: [Row]; }"
    rows = [{"items": [index], "label": f"row {index}"} for index in range(2)]
    grid = fb.decode(Grid, stored(newer, {"rows": rows}))
    grid.rows.reverse()
    assert read(newer, fb.encode(grid)) == {"rows": rows[::-1]}
    grid.rows[0].append(5)
    assert read(newer, fb.encode(grid)) == {"rows": [rows[1] | {"items": [1, 5]}, rows[0]]}
    grid.rows[0] = [1, 5]
    with pytest.raises(fb.EncodeError, match=r"^\$\.rows\[1\]: .*fb\.Document.*fb\.drop_unknown"):
        fb.encode(grid)


def test_dropping_what_a_root_lacks_drops_its_header_and_tail():
    document = fb.Document(root_of(OLDER), stored(NEWER, {"members": [ADA]}) + b"A TAIL" * 99)
    fb.drop_unknown(document.root)
    assert fb.decode(type(document.root), bytes(document), strict=True) == document.root
    assert (b"TOKEN" in bytes(document), document.tail) == (False, b"")


@either_way
@pytest.mark.parametrize("seed", range(4))
def test_under_a_guess_no_old_byte_moves_or_is_cleared(opened, seed):
    truth = "table T { name: string; other: string; items: [string]; n: int; }"
    # The guess takes an offset for a number.
    guess = root_of(
        'attribute "reflectfb_guess"; '
        + truth.replace("T {", "T (reflectfb_guess) {").replace("other: string", "other: uint")
    )
    fields = [("name", "old name"), ("other", "other"), ("items", ["a"])]
    value = dict(random.Random(seed).sample(fields, 3))
    editing = opened(guess, data := stored(truth, value))
    editing.root.name = "new"
    with pytest.raises(fb.EncodeError, match=r"^\$\.name: .*is a guess.*keep_removed"):
        bytes(editing)
    editing = opened(guess, data, keep_removed=True)
    editing.root.name = "new"
    saved, site = bytes(editing), handmade.field_position(data, 0)
    assert read(truth, saved) == value | {"name": "new"}
    assert saved[:site] + saved[site + 4 : len(data)] == data[:site] + data[site + 4 :]
    editing.root.n = 1
    with pytest.raises(fb.EncodeError, match="is a guess"):
        bytes(editing)


@either_way
def test_a_new_table_is_validated_as_encode_would(opened):
    @fb.table
    class Member:
        name: str = fb.field(validator=attrs.validators.max_len(5))

    @fb.table
    class Members:
        members: list[Member]

    editing = opened(Members, stored(NEWER, {"members": [ADA]}))
    editing.root.members.append(new := Member(name="new"))
    object.__setattr__(new, "name", "far too long")
    with pytest.raises(fb.EncodeError, match=r"^\$\.members\[1\]"):
        bytes(editing)
