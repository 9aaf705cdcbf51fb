"""Python's own types: how each is stored, as flatc and C++ see it, and what is refused."""

import collections
import decimal
import enum
import json
import struct
import subprocess
import types
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Annotated, Any, Final, Literal
from uuid import UUID

import attrs
import numpy
import pytest
from flatbuffers import flexbuffers
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from ..support.outside import library
from .helpers import holder, round_trips
from .orders import ID, NOON, Currency, Order, Priority, order

NOON_US = 1_709_208_000_000_250  # `date -ud 2024-02-29T12:00 +%s`, and 250 microseconds
ID_HALVES = {"high": 0x0011223344556677, "low": 0x8899AABBCCDDEEFF}
STORED = {
    "id": ID_HALVES,
    "placed": NOON_US,
    "due": -1,
    "opens": 34_200_000_007,
    "wait": -86_399_999_999,
    "total": "12.50",
    "currency": "JPY",
    "state": "paid",
    "priority": "HIGH",
    "counts": [
        {"key": "Zoo", "value": -1},
        {"key": "apple"},
        {"key": "pear", "value": 2},
        {"key": "été", "value": 3},
    ],
    "lines": [
        {"key": -7, "value": {"sku": "a", "price": "0.10", "count": 3}},
        {"key": 7, "value": {"sku": "b", "price": "1E+3"}},
    ],
    "seen": [
        {"key": {"high": 0, "low": 255}, "value": NOON_US},
        {"key": {"high": 1, "low": 0}, "value": NOON_US},
        {"key": ID_HALVES},
    ],
    "payments": [{"key": 2, "value_type": "note", "value": "cash"}],
    "labels": ["fragile", "gift"],
    "days": [-2, 1],
    "grid": [{"items": [1, 2]}, {"items": []}, {"items": [3]}],
    "blobs": [{"items": [0, 255]}, {"items": []}],
    "groups": [{"items": [{"key": "a", "value": [1, 3]}]}, {"items": []}],
    "history": [NOON_US],
    "version": 4,
    "stamp": {"at": NOON_US, "by": ID_HALVES, "day": 10},
    "names": {"items": ["x", "y"], "last": "y"},
    "ids": {"items": [ID_HALVES]},
    "extra": {"k": [1, "two", None]},
}


class Size(enum.Enum):
    SMALL = enum.auto()
    LARGE = enum.auto()


class Access(enum.Flag):
    READ = 1
    WRITE = 4


class Unit(enum.Enum):
    METRE = "m"


@fb.table(frozen=True)
class Tag:
    note: str | None = None
    name: str = fb.field(key=True, default="")


def stored(hint, value):
    """What flatc reads in a field of this type."""
    cls = holder(hint)
    return flatc.to_data(fb.schema_of(cls).to_fbs(), fb.encode(cls(x=value))).get("x")


def read_as(hint, written_as, value, **options):
    return fb.decode(holder(hint), fb.encode(holder(written_as)(x=value), **options)).x


def test_flatc_reads_every_stored_form():
    assert flatc.to_data(fb.schema_of(Order).to_fbs(), fb.encode(order())) == STORED


def test_we_read_every_form_that_flatc_stores():
    # flatc sorts no vector by a struct key, and the vectors here are sorted already.
    decoded = fb.decode(Order, flatc.to_binary(fb.schema_of(Order).to_fbs(), STORED))
    assert decoded == order()
    assert (type(decoded.labels), type(decoded.days)) == (set, frozenset)
    assert (decoded.placed.tzinfo, str(decoded.total)) == (UTC, "12.50")
    assert decoded.currency is Currency.YEN


LOOK_UP = """
#include <cstdio>
#include "schema_generated.h"
int main() {
  alignas(8) static uint8_t buffer[4096];
  flatbuffers::Verifier verifier(buffer, fread(buffer, 1, sizeof buffer, stdin));
  if (!shop::VerifyOrderBuffer(verifier)) return 1;
  auto order = shop::GetOrder(buffer);
  for (auto key : {"Zoo", "apple", "pear", "\\xc3\\xa9t\\xc3\\xa9"})
    printf("%d ", (int)order->counts()->LookupByKey(key)->value());
  printf("%d ", order->counts()->LookupByKey("plum") == nullptr);
  printf("%s ", order->lines()->LookupByKey(-7)->value()->price()->c_str());
  printf("%s", order->payments()->LookupByKey(2)->value_as_note()->c_str());
}
"""


def test_cpp_finds_keys_with_lookup_by_key():
    # The C++ that flatc generates for a table whose key is a struct does not compile.
    schema = fb.schema_of(Order).to_fbs().replace("UUID (key, required", "UUID (required")
    program = flatc.build(LOOK_UP, schema)
    done = subprocess.run([program], input=fb.encode(order()), capture_output=True, check=True)
    assert done.stdout.decode() == "-1 0 2 3 1 0.10 cash"


@pytest.mark.one_engine
def test_synthetic_types_keep_their_names():
    names = {line.split()[1] for line in fb.schema_of(Order).to_fbs().splitlines() if "{" in line}
    assert names - {"Order", "Line", "Stamp", "Payment", "Priority"} == {
        *("Order_CountsEntry", "Order_LinesEntry", "Order_SeenEntry", "Order_PaymentsEntry"),
        *("Order_GridList", "Order_BlobsList", "Order_GroupsList", "Order_GroupsListEntry"),
        *("UUID", "Page_String", "Page_UUID"),
    }

    @fb.table(schema_name="Cube")
    class Renamed:
        cells: list[list[list[int]]] = fb.field(schema_name="all_cells")

    assert "items: [Cube_AllCellsListList]" in fb.schema_of(Renamed).to_fbs()


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (datetime, datetime.min.replace(tzinfo=UTC)),
        (datetime, datetime.max.replace(tzinfo=UTC)),
        (datetime, NOON.astimezone(timezone(timedelta(hours=-7, seconds=1)))),
        (datetime | None, datetime(1970, 1, 1, tzinfo=UTC)),
        (list[date], [date.min, date.max]),
        (list[time], [time.min, time.max]),
        (list[timedelta], [timedelta(microseconds=-(2**63)), timedelta(microseconds=2**63 - 1)]),
        (list[UUID], [UUID(int=0), UUID(int=2**128 - 1)]),
        (list[Decimal], [Decimal("-Infinity"), Decimal("1." + "3" * 60), Decimal("-0E-999999")]),
        (Literal["a", None], None),
        (Final[Literal["a", "b"] | None], "b"),
        (list[Literal["a"] | Literal["b", "c"]], ["c", "a"]),
        (Literal["a"] | Literal["b"] | None, None),
        (Unit, Unit.METRE),
        (list[Access], [Access(0), Access.READ | Access.WRITE]),
        (dict[Size, Size], {Size.LARGE: Size.SMALL, Size.SMALL: Size.LARGE}),
        (dict[bool, dict[float, list[str]]], {True: {-1.5: ["a"]}, False: {}}),
        (dict[str, Tag | None], {"": None, "\0": Tag()}),
        (set[Tag], {Tag(name="b"), Tag(name="a", note="x"), Tag(name="a")}),
        (set[tuple[int, ...]], {(), (2,), (1, 5)}),
        (frozenset[frozenset[bytes]], frozenset({frozenset({b"b", b"a"}), frozenset()})),
        (dict[str, list[NDArray[numpy.int8]]], {"a": [numpy.ones(n, "int8") for n in (2, 3)]}),
        (tuple[tuple[str, ...], ...], (("a",), ())),
        (list[Annotated[str, fb.As(bytes, str.encode, bytes.decode)]], ["a", ""]),
    ],
)
def test_values_come_back(hint, value):
    assert round_trips(holder(hint)(x=value))


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (set[str], {"\U0001f600", "\uffff", "a\n", "B"}, ["B", "a\n", "\uffff", "\U0001f600"]),
        (set[fb.int8], {1, -1, numpy.int8(0)}, [-1, 0, 1]),
        (set[Currency], {Currency.YEN, "EUR"}, ["EUR", "JPY"]),
        (set[int], {2: "", 1: ""}.keys(), [1, 2]),
        (
            set[Tag],
            {Tag(name="b"), Tag(name="a", note="z")},
            [{"note": "z", "name": "a"}, {"name": "b"}],
        ),
        (dict[int, int], types.MappingProxyType({1: 2}), [{"key": 1, "value": 2}]),
        (
            dict[str, int],
            collections.Counter("bab"),
            [{"key": "a", "value": 1}, {"key": "b", "value": 2}],
        ),
        (list[list[fb.int8]], numpy.eye(2, dtype="int8"), [{"items": [1, 0]}, {"items": [0, 1]}]),
        (list[NDArray[numpy.int8]], [numpy.ones(1, "int8")], [{"items": [1]}]),
        (Access, Access.READ | Access.WRITE, "READ WRITE"),
    ],
)
def test_stored_forms(hint, value, expected):
    assert stored(hint, value) == expected


@pytest.mark.parametrize(
    ("hint", "value", "message"),
    [
        (datetime, datetime(2024, 1, 1), r"\$.x: this datetime has no time zone"),
        (datetime, date(2024, 1, 1), "expected datetime, got date"),
        (datetime, datetime.min.replace(tzinfo=timezone.max), "outside the years"),
        (list[date], [date.min, NOON], r"\$.x\[1\]: expected date, got datetime"),
        (date, "2024-01-01", "expected date, got str"),
        (time, time(1, tzinfo=UTC), "zone is not stored"),
        (time, 5, "expected time"),
        (timedelta, 5, "expected timedelta"),
        (timedelta, timedelta.max, "out of range for int64"),
        (UUID, str(ID), "expected UUID, got str"),
        (Decimal, 1.5, "expected Decimal, got float"),
        (Literal["a", "b"], "c", r"expected one of \['a', 'b'\], got str 'c'"),
        (Currency, ["EUR"], "expected one of"),
        (Priority, Size.SMALL, "expected Priority, got Size"),
        (dict[str, int], [("a", 1)], "expected a dict, got list"),
        (dict[str, int], {"a": 1, 2: 2}, "the key 2: expected str"),
        (dict[str, int], {"b": "x", "a": 1}, r"\$.x\[1\].value: expected int64"),
        (dict[fb.float32, int], {0.1: 1, 0.1 + 1e-12: 2}, "keys 0.1 and .* are stored alike"),
        (set[int], [1], "expected a set, got list"),
        (set[int], {True}, "the element True: expected int64"),
        (list[list[int]], [1], r"\$.x\[0\].items: expected a list"),
    ],
)
def test_values_that_would_not_come_back_are_refused(hint, value, message):
    with pytest.raises(fb.EncodeError, match=message):
        fb.encode(holder(hint)(x=value))


def test_nanoseconds_are_refused_until_they_are_rounded():
    precise, cls = library("pandas").Timestamp(NOON).replace(nanosecond=1), holder(datetime)
    with pytest.raises(fb.EncodeError, match=r"\.round\('us'\)"):
        fb.encode(cls(x=precise))
    assert fb.decode(cls, fb.encode(cls(x=precise.round("us")))).x == NOON


def test_the_advice_for_a_naive_datetime_works():
    naive = datetime(2024, 1, 1)
    assert round_trips(holder(list[datetime])(x=[naive.astimezone(), naive.replace(tzinfo=UTC)]))


@fb.table
class Pair:
    key: str
    value: int = 0


@pytest.mark.parametrize(
    ("hint", "written_as", "value", "path", "reason"),
    [
        (datetime, int, 253_402_300_800_000_000, "$.x", "outside the years 1 to 9999"),
        (datetime, int, -62_135_596_800_000_001, "$.x", "outside the years 1 to 9999"),
        (list[date], list[fb.int32], [0, 2_932_897], "$.x[1]", "outside the years"),
        (time, int, 86_400_000_000, "$.x", "not a time of day"),
        (time, int, -1, "$.x", "not a time of day"),
        *[
            (Decimal, str, text, "$.x", "not a decimal")
            for text in ("", " 1", "1_0", "\u0661", "1\n")
        ],
        (Decimal, str, "1e" + "9" * 30, "$.x", "exponent"),
        (Currency, str, "USD", "$.x", "'USD' is not one of ['EUR', 'JPY']"),
        (set[int], list[int], [1, 2, 1], "$.x[2]", "the element 1 is repeated"),
        (dict[str, int], list[Pair], [Pair(key="a")] * 2, "$.x[1]", "the key 'a' is repeated"),
    ],
)
def test_stored_values_that_python_cannot_hold(hint, written_as, value, path, reason):
    with pytest.raises(fb.DecodeError) as caught:
        read_as(hint, written_as, value)
    assert caught.value.path == path
    assert reason in caught.value.reason


def test_an_unsorted_map_from_another_writer_is_read():
    assert read_as(dict[str, int], list[Pair], [Pair(key="b"), Pair(key="a")]) == {"a": 0, "b": 0}


@pytest.mark.parametrize("keys", ["abcde", "edcba", "cebad"])
def test_a_view_finds_every_key_of_a_map_in_any_order(keys):
    data = fb.encode(holder(list[Pair])(x=[Pair(key=key, value=ord(key)) for key in keys]))
    mapping = fb.view(holder(dict[str, int]), data).x
    assert [mapping.get(key) for key in "zabcde"] == [None, *b"abcde"]


def test_a_map_is_sorted_even_where_other_vectors_are_not():
    pairs = read_as(list[Pair], dict[str, int], {"b": 1, "a": 2}, sort_vectors=False)
    assert [pair.key for pair in pairs] == ["a", "b"]


def test_the_threads_decimal_context_has_no_effect():
    with decimal.localcontext(prec=2, capitals=0, traps=[]):
        assert read_as(str, Decimal, Decimal("1.234E+9")) == "1.234E+9"
        assert str(read_as(Decimal, str, "1.234")) == "1.234"


def test_a_number_that_an_enum_lacks_is_kept():
    assert read_as(Priority, fb.int32, 9) == 9
    assert read_as(fb.int32, Priority, 9) == 9


def test_fields_with_defaults_can_be_added_to_stored_data():
    @fb.table
    class Grown:
        x: int
        counts: dict[str, int] = fb.field(factory=dict)
        labels: set[str] = fb.field(factory=set)
        days: frozenset[date] = frozenset()
        grid: list[list[int]] = fb.field(factory=list)
        since: date = date(2020, 1, 1)
        fee: Decimal = Decimal("0.50")
        state: Literal["a", "b"] = "b"
        size: Size = Size.LARGE
        extra: Any = fb.field(factory=dict, flexbuffer=True)
        note: Any = fb.field(default=None, flexbuffer=True)

    old = holder(int)
    first, second = (fb.decode(Grown, fb.encode(old(x=1))) for _ in range(2))
    assert first == Grown(x=1)
    assert first.counts is not second.counts
    assert not fb.breaking_changes(old, Grown)


def test_a_type_that_fb_as_stores_keeps_its_own_form_and_default():
    hint = Annotated[dict, fb.As(str, json.dumps, json.loads)]
    assert stored(hint, {"a": 1}) == '{"a": 1}'
    assert round_trips(holder(hint, default={})())


def test_a_datetime_can_be_a_key():
    event = holder(datetime, key=True)
    log = holder(list[event])
    view = fb.view(log, fb.encode(log(x=[event(x=NOON), event(x=NOON - timedelta(1))])))
    assert view.x[1].x == NOON
    assert fb.find(view.x, NOON).x == NOON


def test_a_struct_holds_them_inline():
    @fb.struct
    class Row:
        ids: Annotated[list[UUID], fb.Length(2)]
        at: datetime
        priority: Priority

    row = Row([ID, UUID(int=1)], NOON, Priority.HIGH)
    assert struct.pack("<4Qqi", *ID_HALVES.values(), 0, 1, NOON_US, 5) in fb.encode(
        holder(Row)(x=row)
    )
    assert round_trips(holder(Row)(x=row))


def test_a_union_holds_them():
    class Reference(fb.Union):
        id: UUID
        amount: Decimal
        state: Literal["none"]

    values = [Reference(ID), Reference(Decimal("1.0")), Reference("none")]
    cls = holder(list[Reference])
    assert [value.tag for value in values] == ["id", "amount", "state"]
    assert stored(list[Reference], values) == [ID_HALVES, "1.0", "none"]
    assert round_trips(cls(x=values))
    assert list(fb.view(cls, fb.encode(cls(x=values))).x) == values
    assert fb.from_json(cls, fb.to_json(cls(x=values))).x == values


def test_any_is_a_flexbuffer_that_the_official_library_reads():
    cls, raw, value = holder(Any, flexbuffer=True), holder(bytes), {"a": [1, 2.5, None], "b": "c"}
    assert flexbuffers.Loads(fb.decode(raw, fb.encode(cls(x=value))).x) == value
    assert fb.decode(cls, fb.encode(raw(x=flexbuffers.Dumps(value)))).x == value
    assert round_trips(cls(x=None))
    assert round_trips(holder(Annotated[Any, "another library's mark"], flexbuffer=True)(x=value))
    assert fb.decode(holder(Any, flexbuffer=True, default=None), fb.encode(raw(x=b""))).x is None
    with pytest.raises(fb.EncodeError, match=r"\$.x.a\[0\]: "):
        fb.encode(cls(x={"a": [object()]}))
    with pytest.raises(fb.DecodeError, match=r"\$.x: .*FlexBuffer"):
        fb.decode(cls, fb.encode(raw(x=b"\xff" * 4)))


def test_a_validator_sees_the_python_value():
    cls = holder(date, validator=attrs.validators.ge(date(2000, 1, 1)))
    with pytest.raises(fb.DecodeError, match="must be >= 2000-01-01"):
        fb.decode(cls, fb.encode(holder(date)(x=date(1999, 1, 1))))


def test_a_lower_member_can_be_added_to_the_enum_of_a_dict():
    grown = enum.Enum("Size", ["UNKNOWN", "SMALL", "LARGE"], start=0)
    read = read_as(dict[grown, grown], dict[Size, Size], {Size.SMALL: Size.SMALL})
    assert read == {grown.SMALL: grown.SMALL}
