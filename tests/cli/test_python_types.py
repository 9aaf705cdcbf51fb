"""The commands on classes that use Python's own types."""

import functools
import operator
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import attrs
import pytest

import reflectfb as fb

from ..declare.orders import Line, Order, Payment, order

SCHEMA = ("--schema", f"{Order.__module__}:Order")


@pytest.fixture
def stored(write):
    return write("order.bin", fb.encode(order()))


def test_dump_and_encode_bring_the_value_back(cli, stored):
    dumped = cli("dump", *SCHEMA, stored)
    assert (dumped.json["due"], dumped.json["counts"]["pear"], dumped.err) == ("1969-12-31", 2, "")
    assert fb.decode(Order, cli("encode", *SCHEMA, "-", stdin=dumped.binary).binary) == order()
    assert cli("dump", *SCHEMA, stored, "--max-elements", 99).out == dumped.out


def test_verify_and_inspect_see_the_stored_form(cli, stored):
    assert cli("verify", *SCHEMA, stored, "--strict").lines == ["order.bin: sound"]
    assert "counts: [Order_CountsEntry]" in cli("inspect", *SCHEMA, stored).out
    assert "counts[0].key" in cli("inspect", *SCHEMA, stored, "--html").out


def test_each_field_has_the_same_json_by_its_path(cli, stored):
    for name, expected in cli("dump", *SCHEMA, stored).json.items():
        assert cli("dump", *SCHEMA, stored, "--path", name).json == expected


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        ("counts.été", ["counts", "été"]),
        ("lines[-7].price", ["lines", "-7", "price"]),
        ('payments["1970-01-03"]', ["payments", "1970-01-03"]),
        ("grid[0][1]", ["grid", 0, 1]),
        ("groups[0].a", ["groups", 0, "a"]),
        ("days[*]", ["days"]),
        ("stamp.by", ["stamp", "by"]),
        ("ids.items[0]", ["ids", "items", 0]),
    ],
)
def test_a_path_follows_the_json(cli, stored, path, steps):
    expected = functools.reduce(operator.getitem, steps, cli("dump", *SCHEMA, stored).json)
    assert cli("dump", *SCHEMA, stored, "--path", path).json == expected


def test_dicts_take_stars_are_shortened_and_name_a_missing_key(cli, stored):
    dump = functools.partial(cli, "dump", *SCHEMA, stored, "--path")
    assert dump("lines[*].sku").json == ["a", "b"]
    assert dump("counts", "--max-elements", 1).json == {"$length": 4, "$first": {"Zoo": -1}}
    assert "$.counts: there is no key 'fig' among 4 keys" in dump("counts.fig").error


@pytest.mark.parametrize("flags", [(), ("--align",)])
@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({}, []),
        ({"due": date(2000, 1, 2)}, ['due: "1969-12-31" -> "2000-01-02"']),
        ({"total": Decimal("12.5")}, ['total: "12.50" -> "12.5"']),
        ({"id": UUID(int=0)}, [f'id: "{order().id}" -> "{UUID(int=0)}"']),
        (
            {"history": [datetime(2000, 1, 2, tzinfo=UTC)]},
            ['history[0]: "2024-02-29T12:00:00.000250Z" -> "2000-01-02T00:00:00Z"'],
        ),
        (
            {"counts": {"pear": 5, "apple": 0, "été": 3, "a fig": 1}},
            ["counts.Zoo: removed -1", "counts.pear: 2 -> 5", 'counts["a fig"]: inserted 1'],
        ),
        (
            {"lines": order().lines | {7: Line("c", Decimal("1E+3"))}},
            ['lines["7"].sku: "b" -> "c"'],
        ),
        (
            {"payments": {date(1970, 1, 3): Payment("card")}},
            [
                'payments["1970-01-03"]: {"type": "note", "value": "cash"} '
                '-> {"type": "note", "value": "card"}'
            ],
        ),
        ({"grid": [[1, 9], [], [3]]}, ["grid[0][1]: 2 -> 9"]),
        ({"extra": {"k": 1}}, ['extra: {"k": [1, "two", null]} -> {"k": 1}']),
    ],
)
def test_diff_speaks_of_python_values(cli, stored, changes, lines, flags):
    other = fb.encode(attrs.evolve(order(), **changes))
    done = cli("diff", *SCHEMA, stored, "-", *flags, stdin=other)
    assert (done.lines, done.err) == (lines, "")
