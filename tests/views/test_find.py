"""`find` against C++ `LookupByKey`, on vectors that we sorted."""

import enum
from typing import Annotated

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.sample import Animal, Tag, otter

SCHEMA = """
enum Level : byte { LOW = -1, MID, HIGH }
struct Pair { a: byte; b: float; }
table ByText { k: string (key); n: int; }
table ByLong { k: ulong = 7 (key); n: int; }
table ByReal { k: double (key); n: int; }
table ByLevel { k: Level (key); n: int; }
struct ByPair { k: Pair (key); n: int; }
struct ByArray { k: [short:2] (key); n: int; }
table All {
  texts: [ByText]; longs: [ByLong]; reals: [ByReal]; levels: [ByLevel];
  pairs: [ByPair]; arrays: [ByArray];
}
root_type All;
"""
PROGRAM = """
#include <iostream>
#include <iterator>
#include "schema_generated.h"
template <class T> void show(T found) { std::cout << (found ? found->n() : -1) << " "; }
int main() {
  std::string in(std::istreambuf_iterator<char>(std::cin), {});
  auto all = GetAll(in.data());
  for (auto k : {"", "a", "ab", "b", "é", "zz"}) show(all->texts()->LookupByKey(k));
  for (uint64_t k : {0ul, 7ul, 8ul, ~0ul}) show(all->longs()->LookupByKey(k));
  for (double k : {-1.5, 0.0, 1.0, 1e300}) show(all->reals()->LookupByKey(k));
  for (int k : {-1, 0, 1}) show(all->levels()->LookupByKey(Level(k)));
  for (auto k : {Pair(-1, 9), Pair(1, 0.1f), Pair(1, 3)}) show(all->pairs()->LookupByKey(k));
  int16_t arrays[][2] = {{1, -2}, {1, 2}, {0, 0}};
  for (auto &k : arrays) show(all->arrays()->LookupByKey(&flatbuffers::CastToArray(k)));
}
"""


@fb.enum(fb.int8)
class Level(enum.IntEnum):
    LOW = -1
    MID = 0
    HIGH = 1


@fb.struct
class Pair:
    a: fb.int8
    b: fb.float32


def keyed(decorate, annotation, **options):
    body = {"__annotations__": {"k": annotation, "n": fb.int32}, "k": fb.field(key=True, **options)}
    return decorate(type("Keyed", (), body))


CASES = {
    "texts": (
        keyed(fb.table, str),
        ["é", "b", "a", "b", "", "b", "z"],
        ["", "a", "ab", "b", "é", "zz"],
    ),
    "longs": (keyed(fb.table, fb.uint64, default=7), [2**64 - 1, 7, 0], [0, 7, 8, 2**64 - 1]),
    "reals": (keyed(fb.table, float), [1e300, -0.0, -1.5], [-1.5, 0.0, 1.0, 1e300]),
    "levels": (keyed(fb.table, Level), [Level.HIGH, Level.LOW], list(Level)),
    "pairs": (
        keyed(fb.struct, Pair),
        [Pair(1, 2), Pair(1, 0.1), Pair(-1, 9)],
        [Pair(-1, 9), Pair(1, 0.1), Pair(1, 3)],
    ),
    "arrays": (
        keyed(fb.struct, Annotated[list[fb.int16], fb.Length(2)]),
        [[1, 2], [-5, 0], [1, -2]],
        [[1, -2], [1, 2], [0, 0]],
    ),
}
All = fb.table(type("All", (), {"__annotations__": {k: list[v[0]] for k, v in CASES.items()}}))


def test_every_kind_of_key_agrees_with_cpp():
    vectors = {
        name: [cls(k=key, n=n) for n, key in enumerate(keys)]
        for name, (cls, keys, _) in CASES.items()
    }
    buffer = fb.encode(All(**vectors))
    printed = flatc.printed_by(PROGRAM, SCHEMA, feed=buffer)
    expected = [int(number) for number in printed.split()]
    assert sum(number >= 0 for number in expected) == 16
    for root in (fb.view(All, buffer), fb.decode(All, buffer)):
        found = [fb.find(getattr(root, name), key) for name in CASES for key in CASES[name][2]]
        assert [-1 if item is None else item.n for item in found] == expected


def test_absent_vectors_and_misuse():
    view = fb.view(Animal, fb.encode(otter()))
    assert fb.find(view.mother.tags, "a") is None
    assert fb.find(list(view.tags), "b").weight == 1
    assert fb.find([CASES["longs"][0](k=1, n=0)], -1) is None
    with pytest.raises(TypeError, match="no key to search by"):
        fb.find(view.trail, 1)
    with pytest.raises(TypeError, match="expected str, got int"):
        fb.find(view.tags, 1)


def test_a_key_that_is_not_utf8_is_found_by_its_bytes():
    tags = [Tag(name="a"), Tag(name="caf\udce9", weight=1), Tag(name="z")]
    buffer = fb.encode(Animal(name="", tags=tags), errors="surrogateescape")
    assert b"caf\xe9\0" in buffer
    view = fb.view(Animal, buffer, errors="surrogateescape")
    assert fb.find(view.tags, "caf\udce9").weight == 1


def test_a_view_of_an_unsorted_vector_is_searched_too():
    schema = fb.parse_schema("table N { name: string (key); } table R { all: [N]; } root_type R;")
    root = schema.root(all=[schema["N"](name=name) for name in "zyxab"])
    view = fb.view(schema.root, fb.encode(root, sort_vectors=False))
    assert [fb.find(view.all, name).name for name in "abxyz"] == list("abxyz")
    assert fb.find(view.all, "m") is None


@fb.table
class Row:
    id: fb.int32 = fb.field(key=True)


@fb.table
class Rows:
    rising: list[Row]
    falling: list[Row]
    names: dict[str, int]


def many_rows():
    rows = [Row(id=2 * number + 2) for number in range(100)]
    root = Rows(rising=rows, falling=rows[::-1], names={f"n{row.id:03}": row.id for row in rows})
    return fb.encode(root, sort_vectors=False)


def test_the_order_of_one_vector_says_nothing_of_another():
    view = fb.view(Rows, many_rows())
    for _ in range(2):
        for vector in (view.rising, view.falling, view.rising[::-1], view.falling[5:]):
            assert fb.find(vector, 7) is None
            assert [fb.find(vector, key).id for key in (2, 100, 190)] == [2, 100, 190]


def test_misses_in_bytes_check_the_order_once(monkeypatch):
    view, checks = fb.view(Rows, many_rows()), []
    check = type(view.rising)._fb_is_in_key_order
    monkeypatch.setattr(
        type(view.rising), "_fb_is_in_key_order", lambda self: checks.append(1) or check(self)
    )
    for key in (1, 3, 5):
        assert fb.find(view.rising, key) is None
        assert f"n{key:03}" not in view.names
    assert len(checks) == 2


@pytest.mark.parametrize("seen_as", [lambda data: data, lambda data: memoryview(data).toreadonly()])
def test_a_buffer_that_loses_its_order_under_a_view_is_still_searched(seen_as):
    buffer = bytearray(many_rows())
    names = fb.view(Rows, seen_as(buffer)).names
    assert "z002" not in names
    buffer[buffer.index(b"n002")] = ord("z")
    assert names["z002"] == 2


def test_replaced_bytes_do_not_hide_a_key():
    tags = [Tag(name=name) for name in ("a", "\udc80", "é")]
    buffer = fb.encode(Animal(name="", tags=tags), errors="surrogateescape")
    assert fb.find(fb.view(Animal, buffer, errors="replace").tags, "é").name == "é"
