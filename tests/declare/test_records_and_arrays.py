"""Tuples, typed dicts, optional elements, paths, addresses, arrays, and fields with no slot."""

import collections
import collections.abc
import dataclasses
import json
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path
from typing import Any, Generic, NamedTuple, NotRequired, Required, TypedDict, TypeVar

import attrs
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from .helpers import holder, round_trips
from .orders import Customs, Parcel, Stop, parcel

T = TypeVar("T")


def test_flatc_reads_the_stored_forms():
    found = flatc.to_data(fb.schema_of(Parcel).to_fbs(), fb.encode(parcel()))
    expected = {
        "first": {"town": "Ulm"},
        "route": [{"town": "Bern", "minutes": 0, "day": 4}, {"town": "Lyon"}],
        "customs": {"from": "CH"},
        "size": {"item0": 3, "item2_type": "note", "item2": "cash", "item3": [1]},
        "cells": [{"item0": 1, "item1": "b"}, {"item0": 2, "item1": "a"}],
        "readings": [{"value": 0.0}, {}, {"value": 1.5}],
        "notes": [{}, {"value": ""}, {"value": "dent"}],
        "scans": [{"key": k, "value": n} for k, n in [("e", 1), ("h", 1), ("l", 2), ("o", 1)]],
        "label": "labels/é.pdf",
        "sizes": [{"key": "C:/Data/a.txt", "value": 7}],
        "hosts": ["2001:db8::1"],
        "network": "2001:db8::/32",
        "gateway": "192.0.2.1/24",
        "half": [0x3C00, 0xC000, 0x2E66],
        "image": {"shape": [3, 2], "data": [0, 3, 1, 4, 2, 5]},
        "details": {"tries": [1, None]},
    }
    assert {name: found[name] for name in expected} == expected
    assert "cache" not in found


def test_they_come_back_as_their_own_classes():
    buffer, text = fb.encode(parcel()), fb.to_json(parcel())
    for found in (fb.decode(Parcel, buffer), fb.from_json(Parcel, text)):
        kinds = [type(each) for each in (found.first, found.scans, found.misses, found.size)]
        assert kinds == [Stop, collections.Counter, collections.Counter, tuple]
        assert (found.half.dtype, found.weights["b"].shape) == (numpy.float16, ())
    data = json.loads(text)
    assert (data["readings"], data["half"][:2]) == ([0.0, None, 1.5], [1.0, -2.0])


def test_json_takes_optional_elements_as_flatc_writes_them():
    cls = holder(list[int | None])
    assert fb.from_json(cls, "{x: [{value: 1}, {}, null, 2]}").x == [1, None, None, 2]


@pytest.mark.parametrize("bits", ["15360", '"15360"'])
def test_json_refuses_what_could_be_the_bits_of_a_16_bit_float(bits):
    cls = holder(NDArray[numpy.float16])
    with pytest.raises(fb.DecodeError, match=r"x\[1\]: .*15360 could be a float16 or its bits"):
        fb.from_json(cls, f'{{"x": [0, {bits}]}}')
    assert fb.from_json(cls, '{"x": [0, -2, 15360.0, 1e1]}').x.tolist() == [0, -2, 15360, 10]


def test_a_view_borrows_16_bit_floats():
    view = fb.view(Parcel, fb.encode(parcel()))
    assert (view.half[1], numpy.asarray(view.half).dtype) == (-2.0, numpy.float16)
    assert (view.readings[1], view.scans["l"]) == (None, 2)


@pytest.mark.parametrize(
    ("hint", "options", "value", "message"),
    [
        (tuple[int, int], {}, (1, 2, 3), "expected 2 items, got 3"),
        (tuple[int, int], {}, (1, "2"), r"x\.item1: expected int64"),
        (Stop, {}, collections.namedtuple("Other", "a b c")("", 0, None), "expected Stop"),
        (Customs, {}, {"from": ""}, r"x\.duty: this key is required"),
        (Customs, {}, {"from": "", "duty": None, "to": ""}, "no key 'to'"),
        (Customs, {}, {"from": "", "duty": None, "note": None}, r"x\.note: expected a value"),
        (Path, {}, "a/b", "expected Path"),
        (IPv4Address, {}, IPv4Interface("192.0.2.1/24"), "expected IPv4Address"),
        (NDArray[numpy.float16], {}, numpy.float32([1e6]), "out of range for float16"),
        (NDArray[numpy.float16], {}, numpy.zeros((2, 2), "f2"), "shaped=True"),
        (NDArray[numpy.int8], {"shaped": True}, numpy.full((1, 1), 300), "out of range"),
        (NDArray[numpy.int8], {"shaped": True}, [[1]], "expected a numpy array"),
        (dict[str, Any], {"flexbuffer": True}, [1], "expected a dict"),
    ],
)
def test_a_value_that_would_not_come_back_is_refused(hint, options, value, message):
    with pytest.raises(fb.EncodeError, match=message):
        fb.encode(holder(hint, **options)(x=value))


def test_a_stored_value_that_the_type_cannot_hold_is_refused():
    @fb.table
    class Loose:
        shape: list[fb.uint64]
        data: list[fb.int8]

    shaped = holder(NDArray[numpy.int8], shaped=True)
    cases = [
        (holder(str)(x="192.0.2.1/24"), holder(IPv4Network), "not an IPv4 network"),
        (holder(Any, flexbuffer=True)(x=1), holder(list[Any], flexbuffer=True), "expected a list"),
    ]
    for shape in ([2, 2], [2**64 - 1], [0, 2**62, 2**62], [1] * 100):
        cases.append((holder(Loose)(x=Loose(shape=shape, data=[1])), shaped, "does not go with"))
    for value, cls, message in cases:
        with pytest.raises(fb.DecodeError, match=rf"^\$\.x: .*{message}"):
            fb.decode(cls, fb.encode(value))


class Folder(TypedDict, total=False):
    name: "Required[str]"
    size: int
    within: "list[Folder]"


class Link(NamedTuple):
    value: int
    rest: "Link | None" = None


def test_they_may_contain_themselves():
    assert round_trips(holder(Folder)(x={"name": "a", "within": [{"name": "b", "size": 0}]}))
    assert round_trips(holder(Link)(x=Link(1, Link(2))))


@pytest.mark.one_engine
def test_what_cannot_be_told_apart_is_refused():
    with pytest.raises(fb.SchemaError, match=r"Vague\.a: a missing key and None"):
        holder(TypedDict("Vague", {"a": NotRequired[int | None]}))
    with pytest.raises(fb.SchemaError, match="cannot be a root"):
        fb.decode(Stop, fb.encode(parcel()))


def test_an_attribute_with_no_slot_gets_its_default():
    @fb.table
    class Shelf:
        seen: set[complex] = fb.field(factory=set, stored=False)
        label: str = fb.field(default=attrs.Factory(lambda it: f"#{it.row}", True), stored=False)
        row: int = 0

    buffer = fb.encode(holder(int)(x=4))
    first, second = fb.decode(Shelf, buffer), fb.from_json(Shelf, "{row: 4}")
    assert (first.seen, first.label, first.row) == (set(), "#4", 4)
    assert first == second
    assert first.seen is not second.seen
    first.seen.add(1j)
    assert (fb.encode(first), fb.to_dict(first)) == (buffer, {"row": 4})


@pytest.mark.one_engine
@pytest.mark.parametrize(
    ("hint", "options"),
    [
        (int, {"default": 5, "converter": lambda seconds: seconds * 1000}),
        (str, {"default": "a", "converter": [str.strip, str.upper]}),
        (int | None, {"default": None, "converter": attrs.converters.default_if_none(3)}),
        (list[int], {"factory": list, "converter": lambda items: items or [0]}),
    ],
)
def test_a_converter_must_leave_the_default_as_it_is(hint, options):
    with pytest.raises(fb.SchemaError, match=r"^Holder\.x: its converter turns the default"):
        holder(hint, **options)


def test_a_converter_that_keeps_the_default_is_fine():
    assert round_trips(holder(float, default=1, converter=float)())
    assert round_trips(holder(tuple[int, ...], factory=list, converter=tuple)())


def test_a_generic_dataclass_may_derive_from_an_abstract_collection():
    @dataclasses.dataclass
    class Bag(collections.abc.Sequence[T], Generic[T]):
        items: list[T]

        def __len__(self):
            return len(self.items)

        def __getitem__(self, index):
            return self.items[index]

    @dataclasses.dataclass
    class Sack(collections.abc.Iterable[T]):
        items: list[T]

        def __iter__(self):
            return iter(self.items)

    assert fb.decode(Bag[int], fb.encode(Bag[int]([1, 2]))) == Bag([1, 2])
    assert round_trips(holder(Bag[str])(x=Bag(["a"])))
    assert fb.decode(Sack[int], fb.encode(Sack[int]([1, 2]))) == Sack([1, 2])
    assert round_trips(holder(Sack[str])(x=Sack(["a"])))


@pytest.mark.parametrize(
    ("new", "old", "value"),
    [
        (Stop, NamedTuple("Stop", [("town", str)]), Stop("Ulm", 9)),
        (Folder, TypedDict("Folder", {"name": str}), {"name": "a", "size": 9}),
        (tuple[int, str], tuple[int], (1, "kept")),
    ],
)
def test_writing_back_keeps_their_unknown_fields(new, old, value):
    new, old = (
        fb.table(type("T", (), {"__annotations__": {"one": t, "all": list[t], "name": str}}))
        for t in (new, old)
    )
    buffer = fb.encode(new(one=value, all=[value], name="a"))
    decoded, document = fb.decode(old, buffer), fb.Document(old, buffer)
    decoded.name = document.root.name = "a longer name"
    for saved in (fb.encode(decoded), bytes(document)):
        assert fb.decode(new, saved) == new(one=value, all=[value], name="a longer name")
