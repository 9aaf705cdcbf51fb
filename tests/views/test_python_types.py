"""Views of dicts, inner lists and the other built-in Python types."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from uuid import UUID

import attrs
import pytest

import reflectfb as fb

from ..declare.orders import ID, NOON, Order, order
from ..support import flatc


@fb.table
class Counts:
    counts: dict[str, fb.int32]
    grid: list[list[fb.int32]] | None = None


@pytest.fixture
def view():
    return fb.view(Order, fb.encode(order()))


def test_every_field_equals_and_materializes_to_its_value(view):
    for field in attrs.fields(Order):
        seen, expected = getattr(view, field.name), getattr(order(), field.name)
        assert seen == expected == fb.materialize(seen)
        assert type(fb.materialize(seen)) is type(expected)
        moved = attrs.evolve(order(), **{field.name: seen})
        assert fb.encode(moved) == fb.encode(order())


def test_a_dict_is_a_mapping(view):
    counts = view.counts
    assert isinstance(counts, Mapping)
    assert all(map(fb.is_view, (counts, view.lines[7], view.grid[0], view.groups[0])))
    assert list(counts.items()) == [("Zoo", -1), ("apple", 0), ("pear", 2), ("été", 3)]
    assert (len(counts), counts["été"], counts.get("fig"), 5 in counts) == (4, 3, None, False)
    assert list(counts.values()) == [counts[key] for key in counts]
    assert (view.seen[ID], view.seen[UUID(int=255)], view.lines[-7].count) == (None, NOON, 3)
    assert view.payments[date(1970, 1, 3)].note == "cash"
    assert repr(counts).startswith("<view of dict[4]: {'Zoo': -1, ")
    with pytest.raises(KeyError):
        counts[None]
    with pytest.raises(KeyError, match="fig"):
        counts["fig"]


def test_a_decimal_key_is_found_by_its_value():
    @fb.table
    class Book:
        sizes: dict[Decimal, int]

    sizes = fb.view(Book, fb.encode(Book(sizes={Decimal("1.00"): 5, Decimal(2): 6}))).sizes
    assert (sizes[Decimal("1.0")], sizes.get(Decimal(3))) == (5, None)


def test_a_lookup_reads_only_the_keys_on_its_way():
    stored = {"counts": [{"key": f"key{n}", "value": n} for n in range(7)]}
    buffer = flatc.to_binary(fb.schema_of(Counts).to_fbs(), stored).replace(b"key0", b"key\xff")
    counts = fb.view(Counts, buffer).counts
    assert counts["key5"] == 5
    with pytest.raises(fb.DecodeError, match=r"^\$.counts\[0\].key: .*UTF-8"):
        counts["key0"]


def test_errors_have_the_paths_that_decoding_gives():
    buffer = fb.encode(Counts(counts={"one": 1, "two": 2})).replace(b"two", b"one")
    with pytest.raises(fb.DecodeError, match=r"^\$.counts\[1\]: the key 'one' is repeated"):
        fb.materialize(fb.view(Counts, buffer).counts)
    buffer = fb.encode(Counts(counts={}, grid=[[], [0x41414141]]))
    buffer = buffer.replace(b"\1\0\0\0AAAA", b"\1\1\1\0AAAA")
    for read in (lambda: fb.view(Counts, buffer).grid[1], lambda: fb.decode(Counts, buffer)):
        with pytest.raises(fb.DecodeError, match=r"^\$.grid\[1\].items: "):
            read()


def test_a_key_that_is_a_struct_is_decoded_so_that_it_can_be_hashed():
    @fb.struct(frozen=True)
    class Cell:
        row: fb.int16
        column: fb.int16

    @fb.table
    class Sheet:
        cells: dict[Cell, str]

    cells = {Cell(1, 2): "a", Cell(2, 1): "b"}
    view = fb.view(Sheet, fb.encode(Sheet(cells=cells))).cells
    assert (set(view), dict(view.items())) == (set(cells), cells)
