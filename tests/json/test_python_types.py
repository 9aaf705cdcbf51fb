"""Dates, UUIDs, dicts, sets and the other Python types, in their own forms and as stored."""

import dataclasses
import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Annotated
from uuid import UUID

import attrs
import cattrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb

from ..declare.orders import ID, NOON, Line, Order, Page, Payment, order
from ..support import flatc
from ..support.outside import library
from ..support.sample import Mood
from .helpers import refusal, standard
from .test_converters import converter_for

ID_TEXT = "00112233-4455-6677-8899-aabbccddeeff"
NOON_TEXT = "2024-02-29T12:00:00.000250Z"
ORDER = {
    "id": ID_TEXT,
    "placed": NOON_TEXT,
    "due": "1969-12-31",
    "opens": "09:30:00.000007",
    "wait": "-PT86399.999999S",
    "total": "12.50",
    "currency": "JPY",
    "state": "paid",
    "priority": "HIGH",
    "counts": {"Zoo": -1, "apple": 0, "pear": 2, "été": 3},
    "lines": {"-7": {"sku": "a", "price": "0.10", "count": 3}, "7": {"sku": "b", "price": "1E+3"}},
    "seen": {
        "00000000-0000-0000-0000-0000000000ff": NOON_TEXT,
        "00000000-0000-0001-0000-000000000000": NOON_TEXT,
        ID_TEXT: None,
    },
    "payments": {"1970-01-03": {"type": "note", "value": "cash"}},
    "labels": ["fragile", "gift"],
    "days": ["1969-12-30", "1970-01-02"],
    "grid": [[1, 2], [], [3]],
    "blobs": [[0, 255], []],
    "groups": [{"a": [1, 3]}, {}],
    "history": [NOON_TEXT],
    "version": 4,
    "stamp": {"at": NOON_TEXT, "by": ID_TEXT, "day": "1970-01-11"},
    "names": {"items": ["x", "y"], "last": "y"},
    "ids": {"items": [ID_TEXT]},
    "extra": {"k": [1, "two", None]},
}


def holder(annotation):
    return fb.table(type("Holder", (), {"__annotations__": {"it": annotation}}))


@fb.table
class Times:
    instants: list[datetime]
    days: list[date]
    times: list[time]
    spans: list[timedelta]
    ids: list[UUID]


@fb.struct(frozen=True)
class Cell:
    row: fb.int8


def test_each_type_has_its_usual_form():
    text = fb.to_json(order())
    assert standard(text) == fb.to_dict(order()) == ORDER
    assert fb.to_json(fb.view(Order, fb.encode(order()))) == text
    assert fb.from_json(Order, text) == fb.from_dict(Order, ORDER) == order()
    assert fb.from_json(Order, f"{text} // relaxed") == order()


def test_what_flatc_writes_with_the_exported_schema_is_read_too():
    text = flatc.to_text(fb.schema_of(Order).to_fbs(), fb.encode(order()))
    assert "1709208000000250" in text
    assert fb.from_json(Order, text) == order()


@given(
    st.builds(
        Times,
        instants=st.lists(st.datetimes(timezones=st.just(UTC))),
        days=st.lists(st.dates()),
        times=st.lists(st.times().map(lambda value: value.replace(fold=0))),
        spans=st.lists(
            st.integers(-(2**63), 2**63 - 1).filter(bool).map(lambda n: timedelta(microseconds=n))
        ),
        ids=st.lists(st.uuids()),
    )
)
def test_msgspec_writes_the_same_texts(value):
    theirs = library("msgspec").json.encode(attrs.asdict(value))
    assert fb.to_dict(value) == json.loads(theirs)
    assert fb.from_json(Times, theirs) == value


@pytest.mark.parametrize(
    ("kind", "data", "expected"),
    [
        (datetime, "2024-02-29T13:00:00.00025+01:00", NOON),
        (datetime, "2024-02-29t12:00:00.000250999z", NOON),
        (datetime, "2024-02-29 12:00:00.000250Z", NOON),
        (datetime, "1709208000000250", NOON),
        (datetime, NOON.astimezone(timezone(timedelta(hours=9))), NOON),
        (date, "20240229", date(2024, 2, 29)),
        (time, "09:30", time(9, 30)),
        (timedelta, "P1W2DT3H4M5,5S", timedelta(9, hours=3, minutes=4, seconds=5.5)),
        (timedelta, "P0D", timedelta(0)),
        (timedelta, "PT0S", timedelta(0)),
        (timedelta, "-PT36H", timedelta(hours=-36)),
        (UUID, ID_TEXT.upper(), ID),
        (UUID, ID, ID),
        (Decimal, Decimal("1.50"), Decimal("1.50")),
        (set[int], {3}, {3}),
        (dict[int, str], {1: "a"}, {1: "a"}),
    ],
)
def test_other_spellings_and_the_objects_themselves_are_read(kind, data, expected):
    assert repr(fb.from_dict(holder(kind), {"it": data}).it) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "data", "words"),
    [
        (datetime, "2024-02-29T12:00:00", "its offset from UTC"),
        (datetime, "0001-01-01T00:00:00+01:00", "outside the years 1 to 9999"),
        (datetime, 2**62, "outside the years 1 to 9999"),
        (datetime, 1.5, "got float 1.5"),
        (date, "2023-02-29", "a date such as"),
        (date, "2024-02-29T12:00:00Z", "a date such as"),
        (time, "09:30:00Z", "a time with no zone"),
        (timedelta, "P1M", "a duration"),
        (timedelta, "PT", "a duration"),
        (timedelta, f"P{'9' * 20}D", "a duration"),
        (timedelta, "P999999999D", "out of range for int64"),
        (UUID, "12", "a UUID such as"),
        (Decimal, 1.5, "expected a string"),
        (Decimal, "1,5", "not a decimal number"),
    ],
)
def test_a_text_that_does_not_fit_is_refused_with_an_example_that_does(kind, data, words):
    cls = holder(kind)
    error = refusal(cls, json.dumps({"it": data}))
    assert (error.path, error.offset) == ("$.it", 1)
    assert words in error.reason
    if "such as" in error.reason:
        example = error.reason.split("'")[1]
        assert type(fb.from_dict(cls, {"it": example}).it) is kind


@pytest.mark.parametrize(
    ("kind", "text", "path", "at"),
    [
        (dict[str, int], '{"a": 1, "b c": "x"}', '$.it["b c"]', '"b c"'),
        (dict[int, int], '{"1": 1, "01": 2}', '$.it["01"]', '"01"'),
        (dict[int, int], '{"one": 1}', "$.it.one", '"one"'),
        (dict[str, str], '{"é": null}', '$.it["é"]', '"é"'),
        (dict[str, Line], '{"a": {"sku": 1}}', "$.it.a.sku", '"sku"'),
        (set[int], "[1, 2, 1]", "$.it[2]", "1]"),
        (list[list[int]], "[[], [1, true]]", "$.it[1][1]", "true"),
    ],
)
def test_a_mistake_in_a_collection_is_placed(kind, text, path, at):
    text = f'{{"it": {text}}}'
    error = refusal(holder(kind), text)
    assert error.path == path
    assert text[error.offset :].startswith(at)


@pytest.mark.parametrize(
    ("kind", "value", "path"),
    [
        (datetime, datetime(2024, 1, 1), "$.it"),
        (timedelta, timedelta.max, "$.it"),
        (UUID, ID_TEXT, "$.it"),
        (dict[str, fb.int8], {"a": 300}, "$.it.a"),
        (dict[str, Payment], {"a": None}, "$.it.a"),
        (list[list[int]], [[1], ["x"]], "$.it[1][0]"),
    ],
)
def test_what_encode_refuses_is_not_written(kind, value, path):
    held = holder(kind)(it=value)
    with pytest.raises(fb.EncodeError) as by_encode:
        fb.encode(held)
    with pytest.raises(fb.EncodeError) as caught:
        fb.to_json(held)
    assert (caught.value.path, caught.value.reason) == (path, by_encode.value.reason)


@pytest.mark.parametrize(
    ("kind", "value", "data"),
    [
        (dict[bool, int], {True: 0}, {"true": 0}),
        (dict[fb.float32, int], {0.5: 1, float("inf"): 2}, {"0.5": 1, "inf": 2}),
        (dict[Mood, Mood], {Mood.WARY: Mood.CALM, 7: 7}, {"WARY": "CALM", "7": 7}),
        (dict[datetime, int], {NOON: 1}, {NOON_TEXT: 1}),
        (dict[Cell, str], {Cell(1): "a"}, [{"key": {"row": 1}, "value": "a"}]),
        (dict[str, dict[str, bytes]], {"a": {"b": b"c"}}, {"a": {"b": [99]}}),
        (list[list[Payment]], [[Payment("x"), None]], [[{"type": "note", "value": "x"}, None]]),
        (list[dict[str, list[int]]], [{"items": [1]}], [{"items": [1]}]),
        # As an object, this would be flatc's form of an empty dict.
        (list[dict[str, list[int]]], [{"items": []}], [[{"key": "items", "value": []}]]),
        (Annotated[str, fb.As(date, date.fromisoformat, str)], "2024-02-29", "2024-02-29"),
    ],
)
def test_keys_and_nesting(kind, value, data):
    cls = holder(kind)
    assert standard(fb.to_json(cls(it=value))) == fb.to_dict(cls(it=value)) == {"it": data}
    assert fb.from_json(cls, json.dumps({"it": data})).it == value


def test_a_default_is_left_out_as_any_scalars_is():
    @fb.table
    class Job:
        start: datetime = NOON
        limit: timedelta = timedelta(seconds=30)
        end: datetime | None = None

    assert fb.to_dict(Job(limit=timedelta(minutes=0.5))) == {}
    assert fb.to_dict(Job(), force_defaults=True) == {"start": NOON_TEXT, "limit": "PT30S"}
    assert fb.from_json(Job, '{"end": null}') == Job()


@pytest.mark.parametrize("kind", [list[list[int]], dict[str, int]])
def test_the_tables_that_store_a_collection_count_towards_the_depth(kind):
    cls, data = holder(kind), {"it": [[1]] if kind == list[list[int]] else {"a": 1}}
    value, shallow = cls(**data), fb.Limits(max_depth=1)
    for call in (fb.encode, fb.to_json, lambda _, limits: fb.from_dict(cls, data, limits=limits)):
        call(value, limits=fb.Limits(max_depth=2))
        with pytest.raises(fb.Error, match="max_depth=1"):
            call(value, limits=shallow)


@pytest.mark.parametrize("format_", ["json", "pyyaml", "msgpack"])
def test_cattrs_formats(format_):
    converter = converter_for(format_)
    assert converter.unstructure(order()) == ORDER
    assert converter.loads(converter.dumps(order()), Order) == order()


@pytest.mark.parametrize(
    ("format_", "text"),
    [
        ("pyyaml", "instants: [2024-02-29T12:00:00.00025Z]\ndays: [2024-02-29]\ntimes: ['09:30']"),
        ("tomlkit", "instants=[2024-02-29T12:00:00.00025Z]\ndays=[2024-02-29]\ntimes=[09:30:00]"),
    ],
)
def test_the_dates_of_yaml_and_toml(format_, text):
    equals = ": " if format_ == "pyyaml" else "="
    read = converter_for(format_).loads(f"{text}\nspans{equals}[]\nids{equals}[]", Times)
    expected = Times(instants=[NOON], days=[NOON.date()], times=[time(9, 30)], spans=[], ids=[])
    assert repr(read) == repr(expected)


def test_generic_tables_and_dataclasses_as_the_root():
    page, line = Page[UUID](items=[ID]), Line("a", Decimal(1))
    assert fb.to_dict(page) == {"items": [ID_TEXT]}
    assert fb.from_json(Page[UUID], fb.to_json(page)) == page
    assert fb.from_json(Line, fb.to_json(line)) == line


def test_cattrs_hooks_for_generic_tables():
    @dataclasses.dataclass
    class Reply:
        page: Page[UUID]

    converter, page = fb.configure_converter(cattrs.Converter()), Page[UUID](items=[ID])
    assert converter.unstructure(page) == {"items": [ID_TEXT]}
    assert converter.structure(converter.unstructure(Reply(page)), Reply) == Reply(page)
    converter.register_unstructure_hook_func(lambda hint: hint == Page[str], lambda _: "hidden")
    data = converter.unstructure(order())
    assert (data["names"], data["ids"]) == ("hidden", ORDER["ids"])
