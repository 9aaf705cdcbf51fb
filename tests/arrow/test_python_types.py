import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal
from uuid import UUID

import attrs
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import flexbuffers, strategies

from ..declare.orders import ID, NOON, Order, order
from ..support.outside import library

pa = library("pyarrow")
arrow = library("reflectfb.arrow")


@fb.table
class Event:
    at: datetime | None = None
    day: date | None = None
    opens: time | None = None
    wait: timedelta | None = None
    id: UUID | None = None
    price: Decimal | None = None
    state: Literal["open", "paid"] | None = None
    counts: dict[str, int] | None = None
    labels: set[str] | None = None
    pairs: set[tuple[fb.int8, ...]] | None = None
    grid: list[list[int]] | None = None


def written(**columns):
    return [fb.decode(Event, b) for b in arrow.to_buffers(Event, pa.table(columns)).to_pylist()]


def test_each_type_has_its_arrow_form():
    table = arrow.to_table(Order, [order()])
    table.validate(full=True)
    (row,) = table.to_pylist()
    assert flexbuffers.loads(row.pop("extra")) == {"k": [1, "two", None]}
    assert row == {
        "id": ID,
        "placed": NOON,
        "due": date(1969, 12, 31),
        "opens": time(9, 30, 0, 7),
        "wait": timedelta(days=-1, microseconds=1),
        "total": "12.50",
        "currency": "JPY",
        "state": "paid",
        "priority": "HIGH",
        "counts": [("Zoo", -1), ("apple", 0), ("pear", 2), ("été", 3)],
        "lines": [
            (-7, {"sku": "a", "price": "0.10", "count": 3}),
            (7, {"sku": "b", "price": "1E+3", "count": 1}),
        ],
        "seen": [(UUID(int=255), NOON), (UUID(int=2**64), NOON), (ID, None)],
        "payments": [(date(1970, 1, 3), {"tag": "note", "line": None, "note": "cash"})],
        "labels": ["fragile", "gift"],
        "days": [date(1969, 12, 30), date(1970, 1, 2)],
        "grid": [[1, 2], [], [3]],
        "blobs": [b"\x00\xff", b""],
        "groups": [[("a", [1, 3])], []],
        "history": [NOON],
        "version": 4,
        "stamp": {"at": NOON, "by": ID, "day": date(1970, 1, 11)},
        "names": {"items": ["x", "y"], "last": "y"},
        "ids": {"items": [ID], "last": None},
    }


@settings(max_examples=settings().max_examples // 2)
@given(
    st.sampled_from([Event, Order]).flatmap(
        lambda cls: st.lists(strategies.values(cls), min_size=1, max_size=2)
    )
)
@example([order()])
def test_the_reverse_gives_the_bytes_of_encode(values):
    cls, values = type(values[0]), values * 2
    table = arrow.to_table(cls, values)
    table.validate(full=True)
    assert arrow.to_buffers(cls, table[1:]).to_pylist() == list(map(fb.encode, values[1:]))


def test_absent_values_are_null():
    assert arrow.to_table(Event, [Event()]).to_pylist() == [attrs.asdict(Event())]


def test_paths_lead_into_maps_and_inner_lists():
    columns = ["lines.value.sku", "counts.key", "counts.value", "groups.value"]
    (row,) = arrow.to_table(Order, [order()], columns=columns).to_pylist()
    assert list(row.values()) == [
        ["a", "b"],
        ["Zoo", "apple", "pear", "été"],
        [-1, 0, 2, 3],
        [[[1, 3]], []],
    ]


@pytest.mark.parametrize(
    ("value", "old", "new"),
    [
        (Event(at=datetime.fromtimestamp(1, UTC)), struct.pack("<q", 10**6), b"\x7f" * 8),
        (Event(day=date(1970, 4, 11)), struct.pack("<i", 100), struct.pack("<i", -(10**6))),
        (Event(opens=time(0, 0, 1)), struct.pack("<q", 10**6), b"\xff" * 8),
        (Event(price=Decimal("1.25")), b"1.25", b"1,25"),
        (Event(state="open"), b"open", b"shut"),
        (Event(counts={"aa": 1, "bb": 2, "cc": 3}), b"cc", b"aa"),
        (Event(labels={"aa", "bb"}), b"bb", b"aa"),
        (Event(pairs={(71, 72), (71, 73)}), b"GI", b"GH"),
    ],
)
def test_a_value_that_its_type_cannot_hold_gives_the_error_of_decode(value, old, new):
    good = fb.encode(value, size_prefixed=True)
    assert good.count(old) == 1
    data = good * 5 + good.replace(old, new) + good * 3
    by_decoding, by_columns = [], []
    list(fb.Log(Event, data, on_error=by_decoding.append))
    table = arrow.to_table(Event, fb.Log(Event, data, on_error=by_columns.append))
    assert (len(table), len(by_decoding)) == (8, 1)
    assert list(map(str, by_columns)) == list(map(str, by_decoding))


def test_such_an_error_in_a_view_has_its_index():
    @fb.table(kw_only=False)
    class Events:
        items: list[Event]

    data = fb.encode(Events([Event(), Event(), Event(state="open")])).replace(b"open", b"shut")
    with pytest.raises(fb.DecodeError, match=r"^\$\.items\[2\]\.state: 'shut' is not one of"):
        arrow.to_table(Event, fb.view(Events, data).items)


def test_other_units_and_orders_are_taken():
    assert written(
        at=pa.array([1], pa.timestamp("s", "Asia/Tokyo")),
        opens=pa.array([1], pa.time32("s")),
        id=[ID.bytes],
        price=[Decimal("1.50")],
        counts=pa.array([[("b", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())),
        labels=[["z", "y"]],
    ) == [
        Event(
            at=datetime.fromtimestamp(1, UTC),
            opens=time(0, 0, 1),
            id=ID,
            price=Decimal("1.50"),
            counts={"a": 2, "b": 1},
            labels={"y", "z"},
        )
    ]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("at", pa.array([1], pa.timestamp("ns", "UTC")), "would lose data"),
        ("at", pa.array([2**40], pa.timestamp("s", "UTC")), "outside the years 1 to 9999"),
        ("at", [1], "expected timestamp.*, got a column of int64"),
        ("id", [b"short"], "width"),
        ("id", [str(ID)[1:]], "or its usual text"),
        ("wait", [pa.MonthDayNano([1, 0, 0])], "months has no fixed length"),
        ("price", ["1,5"], "'1,5' is not a decimal number"),
        ("state", ["shut"], "'shut' is not one of"),
        ("labels", [["a", "b", "a"]], "twice"),
        ("counts", [[{"key": "a", "value": 1}] * 2], "twice"),
    ],
)
def test_what_could_not_be_read_back_is_refused(column, values, message):
    with pytest.raises(fb.EncodeError, match=rf"\$\.{column}: in record 0, .*{message}"):
        written(**{column: values})


def test_uuids_may_be_text_and_durations_intervals():
    assert written(id=[None, str(ID).upper()], wait=[None, pa.MonthDayNano([0, -2, 3000])]) == [
        Event(),
        Event(id=ID, wait=timedelta(days=-2, microseconds=3)),
    ]


def test_naive_timestamps_are_refused_with_advice_that_works():
    naive = pa.array([NOON.replace(tzinfo=None)])
    with pytest.raises(fb.EncodeError, match=r"pyarrow\.compute\.assume_timezone"):
        written(at=naive)
    assert written(at=pa.compute.assume_timezone(naive, "UTC")) == [Event(at=NOON)]
