"""The C loops for dicts, sets, inner lists, dates and decimals, against Python's adapters."""

import collections
import decimal
import gc
import random
import struct
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import attrs
import pytest

import reflectfb as fb

from ..support.engines import agreed
from ..support.handmade import field_position, patched
from ..support.versions import kept_source
from .test_leaks import assert_no_growth, attempt


@fb.table
class Item:
    name: str = ""


@fb.table
class Holder:
    labels: dict[str, str] | None = None
    counts: dict[fb.int64, fb.int16] | None = None
    large: dict[fb.uint64, Item | None] | None = None
    tags: set[str] | None = None
    codes: frozenset[fb.int8] | None = None
    rows: list[list[fb.int32]] | None = None
    gaps: list[str | None] | None = None
    deep: dict[str, dict[str, list[set[fb.uint8]]]] | None = None
    total: Decimal | None = None
    days: list[date] | None = None


def holder():
    return Holder(
        labels={"b": "1", "a": "2", "é": "3"},
        counts={5: 0, -(2**40): 1, 4: 2},
        large={2**64 - 1: Item(name="x"), 1: None},
        tags={"x", "y"},
        codes=frozenset({-1, 1, 2}),
        rows=[[1, 2], []],
        gaps=["a", None],
        deep={"a": {"b": [{2, 1}]}},
        total=Decimal("-12.50"),
        days=[date(2024, 2, 29)],
    )


def test_keys_that_come_again_are_told_apart():
    alike = [f"head{middle}tail" for middle in ("", "a", "b", "ab", "\0", "é", "x" * 24, "x" * 25)]
    labels = {key: key for key in (*alike, *map(str, range(2000)), "", "\0", "a\0")}
    for key in (*alike, *alike):
        assert fb.decode(Holder, fb.encode(Holder(labels={key: ""}))).labels == {key: ""}
    data = fb.encode(Holder(labels=labels))
    assert fb.decode(Holder, data).labels == fb.decode(Holder, data).labels == labels

    damaged = fb.encode(Holder(labels={"key\udcff": ""}), errors="surrogateescape")
    assert fb.decode(Holder, damaged, errors="ignore").labels == {"key": ""}
    with pytest.raises(fb.DecodeError, match="UTF-8"):
        fb.decode(Holder, damaged)


class Text(str):
    pass


ODD = [
    *({key: "x", "a": "y"} for key in (1, None, Text("b"), "\udc80", "a\0", b"b")),
    *({key: 1, 0: 2} for key in (True, 2**63, 2**64, -1, 1.0, "a")),
    *({"a": "x", "b": value} for value in (None, 1, "\udc80", {})),
    *({element, 0} for element in (128, 2**70, True, "a")),
    *({element, "a"} for element in (Text("b"), "\udc80", None)),
    *([[1], row] for row in (None, (2,), [2**31], "a", range(2))),
    *map(Decimal, ("1E+3", "1e-9", "-0", "NaN", "-Infinity", "0." + "1" * 1200)),
    *({}, set(), frozenset("a"), {1: 2**15}, collections.OrderedDict(b="1", a="2"), "a", 1.5),
    *([date.min, date.max], [datetime.max], {1: 1}.keys()),
]


@pytest.mark.one_engine
@pytest.mark.parametrize(
    "options", [{}, {"share": True}, {"force_defaults": True, "errors": "surrogateescape"}]
)
def test_the_engines_agree_on_odd_values(options):
    for field in attrs.fields(Holder):
        for value in (getattr(holder(), field.name), *ODD):
            agreed(lambda given={field.name: value}: fb.encode(Holder(**given), **options))


@pytest.mark.one_engine
def test_the_engines_agree_on_damage_and_on_what_is_written_back():
    buffer = fb.encode(holder())

    def relay(data):
        value = fb.decode(Holder, data)
        return value, kept_source(value) is None

    codes = set()
    for position in range(len(buffer)):
        for byte in (0, buffer[position] ^ 1 if position % 2 else buffer[position] ^ 3):
            damaged = patched(buffer, position, "B", byte)
            codes.add(agreed(lambda damaged=damaged: relay(damaged))[0])
    assert codes == {"value", "DecodeError"}


@pytest.mark.one_engine
@pytest.mark.parametrize("depth", range(1, 6))
def test_entries_and_wrappers_count_toward_the_depth(depth):
    limits, buffer = fb.Limits(max_depth=depth), fb.encode(holder())
    assert (agreed(lambda: fb.encode(holder(), limits=limits))[0] == "value") == (depth >= 4)
    assert (agreed(lambda: fb.decode(Holder, buffer, limits=limits))[0] == "value") == (depth >= 4)


@fb.table
class Label:
    key: str
    value: str


@fb.table
class Count:
    key: fb.int64 = 0
    value: fb.int16 = 0


@fb.table
class AsStored:
    labels: list[Label] | None = None
    counts: list[Count] | None = None


@pytest.mark.parametrize("size", [1, 2, 16, 17, 300])
def test_keys_are_stored_in_the_order_of_their_bytes_or_numbers(size):
    rng = random.Random(size)
    labels = {"".join(rng.choices("\0aab\xff\uffff\U00010000", k=n % 9)): "" for n in range(size)}
    counts = {rng.randrange(-(2**63), 2**63) >> rng.randrange(64): 1 for _ in range(size)}
    data = fb.encode(Holder(labels=labels, counts=counts))
    stored = fb.decode(AsStored, data)
    assert [entry.key for entry in stored.labels] == sorted(labels, key=str.encode)
    assert [entry.key for entry in stored.counts] == sorted(counts)
    assert fb.decode(Holder, data) == Holder(labels=labels, counts=counts)


def stored_labels(*keys):
    return fb.encode(AsStored(labels=[Label(key=key, value="v") for key in keys]))


@pytest.mark.parametrize("keys", [("b", "a"), ("a\0b", "a\0a"), ("é", "z"), ("ab", "a")])
def test_a_dict_that_is_out_of_order_is_written_back_as_it_was(keys):
    data = stored_labels(*keys)
    assert fb.encode(fb.decode(Holder, data)) == data


def test_a_repeated_key_is_reported_after_damage_in_a_later_entry():
    data = stored_labels("a", "b", "b", "a", "last")
    with pytest.raises(fb.DecodeError, match=r"labels\[2\].*the key 'b' is repeated") as caught:
        fb.decode(Holder, data)
    assert (caught.value.code, caught.value.offset) == ("duplicate", field_position(data, 0))
    with pytest.raises(fb.DecodeError, match=r"labels\[4\]\.key"):
        fb.decode(Holder, data.replace(b"last", b"las\xff"))


def test_dates_are_days_from_1970():
    @fb.table
    class Calendar:
        days: list[date]

    # The calendar repeats every 400 years. C has its own arithmetic, so it gets a whole cycle.
    ordinals = range(1, 147_000, 1 if fb.ENGINE == "c" else 97)
    days = [*map(date.fromordinal, ordinals), date(1970, 1, 1), date(2000, 2, 29), date.max]
    data = fb.encode(Calendar(days=days))
    assert struct.pack(f"<{len(days)}i", *[(day - date(1970, 1, 1)).days for day in days]) in data
    assert fb.decode(Calendar, data).days == days


@pytest.mark.parametrize("text", ["1E+3", "1.2345678901234567890", "-0.00", "1E-7"])
def test_the_threads_context_changes_no_decimal(text):
    with decimal.localcontext(prec=2, capitals=0, traps=[decimal.Inexact, decimal.Rounded]):
        data = fb.encode(Holder(total=Decimal(text)))
        assert text.encode() + b"\0" in data
        assert fb.decode(Holder, data).total.as_tuple() == Decimal(text).as_tuple()


def hooked(to_wire=int, from_wire=int):
    @fb.table
    class Hooked:
        numbers: dict[str, Annotated[int, fb.As(fb.int32, to_wire, from_wire)]]
        rows: list[list[Annotated[int, fb.As(fb.int32, to_wire, from_wire)]]]

    def filled():
        return Hooked(numbers={f"key {n}": 1000 + n for n in range(40)}, rows=[[1000], [2000]])

    return filled


def test_containers_that_change_are_written_as_they_were():
    def empty_it(number):
        for container in pending:
            container.clear()
        return number

    filled, pending = hooked(to_wire=empty_it), []
    expected, value = fb.encode(filled()), filled()
    pending.append(value.numbers)
    assert fb.encode(value) == expected


def test_a_hook_that_empties_the_dict_being_decoded_does_no_harm():
    def empty_it(number):
        for found in gc.get_objects(0):
            if type(found) is dict and "key 0" in found and number == 1005:
                found.clear()
        return number

    filled = hooked(from_wire=empty_it)
    data, cls = fb.encode(filled()), type(filled())
    attempt(fb.decode, cls, data)
    assert fb.view(cls, data).numbers["key 39"] == 1039


def test_nothing_leaks():
    value = holder()
    value.labels |= {f"key {n}": "v" for n in range(20)}
    value.tags |= set(value.labels)
    buffer = fb.encode(holder())
    step = 3 if fb.ENGINE == "c" else 60
    sources = [buffer, stored_labels("key", "key"), buffer.replace(b"y\0", b"x\0")]
    sources += [patched(buffer, position, "B", 255) for position in range(0, len(buffer), step)]
    odd = [Holder(**{field.name: each}) for field in attrs.fields(Holder) for each in ODD]

    def work():
        for each in (value, *odd[:: step - 1]):
            attempt(fb.encode, each)
        for source in sources:
            attempt(fb.decode, Holder, source)

    watched = [value.labels, value.tags, value.total, value.rows[0], [*value.labels][-1], *ODD[:6]]
    assert_no_growth(work, watched)
