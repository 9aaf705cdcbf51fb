"""The marks of annotated-types hold as attrs validators do, and `encode` checks both."""

import dataclasses
import math
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Generic, NamedTuple, TypeVar
from uuid import UUID

import attrs
import numpy
import pytest
from annotated_types import (
    Ge,
    Gt,
    Interval,
    Le,
    Len,
    Lt,
    MaxLen,
    MinLen,
    MultipleOf,
    Predicate,
    Timezone,
)
from attrs import validators

import reflectfb as fb
from reflectfb import strategies

from ..strategies.drawing import examples
from ..support.outside import library
from .helpers import holder, round_trips

T = TypeVar("T")
Positive = Annotated[int, Gt(0)]
Code = Annotated[str, Len(2, 3)]

CASES = [
    (Positive, 1, 0, "'x' must be > 0: 0"),
    (Annotated[fb.int8, Interval(ge=-3, lt=4)], -3, 4, "'x' must be < 4: 4"),
    (Annotated[float, Ge(0), Le(1)], 1.0, math.nan, "'x' must be >= 0: nan"),
    (Annotated[int, MultipleOf(1000), Gt(0)], 3000, 1001, "multiple of 1000: 1001"),
    (Annotated[Decimal, Ge(0), Lt(Decimal("9.5"))], Decimal(9), Decimal(10), "must be <"),
    (Annotated[date, Ge(date(2000, 1, 1))], date(2000, 1, 1), date(1999, 1, 1), "must be >="),
    (Annotated[float, MultipleOf(0.01)], 19.99, 19.995, "multiple of 0.01: 19.995"),
    (Code, "EUR", "EURO", "'x' must have a length <= 3: 4"),
    (Annotated[bytes, MinLen(2)], b"ab", b"a", "length >= 2: 1"),
    (Positive | None, None, -1, "must be > 0"),
    (Annotated[int | None, Gt(0)], None, -1, "must be > 0"),
    (list[Positive], [1, 2], [1, -2], r"'x\[1\]' must be > 0: -2"),
    (Annotated[list[Code], MaxLen(2)], ["ab"], ["ab"] * 3, "length <= 2: 3"),
    (list[list[Positive | None]], [[None, 1]], [[], [1, 0]], r"'x\[1\]\[1\]' must be > 0"),
    (set[Positive], {1}, {0}, r"'x\[\*\]' must be > 0"),
    (dict[Code, Positive], {"ab": 1}, {"ab": 0}, r"x\['ab'\]\" must be > 0"),
    (dict[Code, Positive], {"ab": 1}, {"a": 1}, "length >= 2"),
    (list[Annotated[int, Predicate(lambda n: n % 2)]], [1], [2], "must satisfy <lambda>: 2"),
]


def unchecked(cls, value):
    with validators.disabled():
        return cls(x=value)


def stored(cls, value):
    with validators.disabled():
        return fb.encode(cls(x=value))


@pytest.mark.parametrize(("hint", "good", "bad", "complaint"), CASES)
def test_a_constraint_holds_everywhere(hint, good, bad, complaint):
    cls = holder(hint)
    assert round_trips(cls(x=good))
    with pytest.raises(ValueError, match=complaint):
        cls(x=bad)
    with pytest.raises(ValueError, match=complaint):
        cls(x=good).x = bad
    with pytest.raises(fb.EncodeError, match=rf"^\$\.x: .*{complaint}"):
        fb.encode(unchecked(cls, bad))
    with pytest.raises(fb.DecodeError, match=rf"^\$\.x: .*{complaint}"):
        fb.decode(cls, stored(cls, bad))
    with validators.disabled():
        text = fb.to_json(cls(x=bad))
    with pytest.raises(fb.DecodeError, match=complaint):
        fb.from_json(cls, text)


@pytest.mark.one_engine
@pytest.mark.parametrize("hint", dict.fromkeys(case[0] for case in CASES))
def test_strategies_draw_within_them(hint):
    cls = holder(hint)
    drawn = [each.x for each in examples(strategies.values(cls), 10)]
    assert len({repr(cls(x=value)) for value in drawn}) > 3


@pytest.mark.one_engine
@pytest.mark.parametrize("export", [fb.Schema.to_fbs, fb.Schema.to_bfbs])
@pytest.mark.parametrize(("hint", "good", "bad", "complaint"), CASES[:-1])
def test_a_loaded_export_has_them_too(hint, good, bad, complaint, export):
    cls = holder(hint)
    loaded = fb.parse_schema(export(fb.schema_of(cls))).root
    assert fb.decode(loaded, fb.encode(cls(x=good))) == loaded(x=good)
    with pytest.raises(ValueError, match=complaint):
        loaded(x=bad)
    with pytest.raises(fb.DecodeError, match=complaint):
        fb.decode(loaded, stored(cls, bad))


@pytest.mark.one_engine
def test_the_types_of_pydantic():
    pydantic = library("pydantic")
    name = Annotated[str, pydantic.StringConstraints(pattern="^[a-z]+$", max_length=3)]
    for hint, good, bad in [
        (pydantic.PositiveInt, 1, -1),
        (pydantic.conint(ge=2, le=5), 5, 6),
        (Annotated[float, pydantic.Field(lt=1)], 0.5, 1.0),
        (pydantic.FiniteFloat, 0.5, math.inf),
        (pydantic.condecimal(max_digits=3, decimal_places=1), Decimal("12.50"), Decimal("1.25")),
        (Annotated[Decimal, pydantic.Field(max_digits=2)], Decimal(12), Decimal(123)),
        (pydantic.UUID4, UUID(int=1, version=4), UUID(int=1, version=1)),
        (name, "abc", "aB"),
        (name, "abc", "abcd"),
    ]:
        cls = holder(hint)
        assert round_trips(cls(x=good))
        with pytest.raises(fb.DecodeError, match="must"):
            fb.decode(cls, stored(cls, bad))
        assert all(cls(x=each.x) for each in examples(strategies.values(cls), 5))


def even(number):
    if number % 2:
        raise ValueError("odd")
    return number


@pytest.mark.parametrize("declare", [fb.table, dataclasses.dataclass])
def test_the_validators_of_pydantic_hold(declare):
    pydantic = library("pydantic")
    wrapping = pydantic.WrapValidator(lambda value, handler: even(handler(value)))
    for plain, mark, good, bad in [
        (int, pydantic.AfterValidator(even), 2, 3),
        (int, pydantic.BeforeValidator(even), 2, 3),
        (int, pydantic.PlainValidator(even), 2, 3),
        (int, wrapping, 2, 3),
        (str, pydantic.AfterValidator(str.lower), "a", "A"),
        (str, pydantic.StringConstraints(strip_whitespace=True), "a", " a"),
        (UUID, pydantic.UUID4.__metadata__[0], UUID(int=1, version=4), UUID(int=1, version=1)),
        (Path, pydantic.FilePath.__metadata__[0], Path(__file__), Path(__file__).parent),
    ]:
        cls = declare(type("C", (), {"__annotations__": {"x": list[Annotated[plain, mark]]}}))
        value = cls(x=[good])
        assert round_trips(value)
        with pytest.raises(fb.DecodeError, match="must satisfy"):
            fb.decode(cls, fb.encode(holder(list[plain])(x=[bad])))
        value.x.append(bad)
        with pytest.raises(fb.EncodeError, match="must satisfy"):
            fb.encode(value)
        if declare is fb.table:
            with pytest.raises(ValueError, match="must satisfy"):
                cls(x=[bad])


@pytest.mark.one_engine
def test_marks_for_parsing_and_output_are_refused_unless_pydantic_serves_the_class():
    pydantic = library("pydantic")
    for hint in [
        pydantic.StrictInt,
        list[pydantic.conint(strict=True)],
        pydantic.Base64Str,
        pydantic.OnErrorOmit[int],
        Annotated[str, pydantic.PlainSerializer(lambda _: "***")],
        Annotated[str, pydantic.Field(exclude=True)],
        Annotated[str, pydantic.Field(alias="y")],
        Annotated[int, pydantic.Field(default=3)],
    ]:
        with pytest.raises(fb.SchemaError, match=r"\.x: pydantic's"):
            holder(hint)
    assert round_trips(dataclasses.make_dataclass("C", [("x", pydantic.StrictInt)])(1))
    described = pydantic.Field(description="a count", strict=False), "any other mark"
    assert round_trips(holder(Annotated[int, *described])(x=1))


def test_a_time_zone_holds_or_is_refused():
    cls = holder(Annotated[datetime, Timezone(UTC)])
    assert round_trips(cls(x=datetime(2024, 1, 1, tzinfo=UTC)))
    with pytest.raises(ValueError, match="is_in_utc"):
        cls(x=datetime.fromisoformat("2024-01-01T00:00+01:00"))
    with pytest.raises(ValueError, match="is_aware"):
        holder(Annotated[datetime, Timezone(...)])(x=datetime(2024, 1, 1))
    with pytest.raises(fb.SchemaError, match="cannot be in Europe/Paris"):
        holder(Annotated[datetime, Timezone("Europe/Paris")])


def test_a_quoted_annotation_may_name_a_class_to_come():
    @fb.table
    class Tree:
        leaves: "Annotated[list[Leaf], MaxLen(1)]" = fb.field(validator=validators.min_len(1))

    @fb.table
    class Leaf:
        pass

    assert round_trips(Tree(leaves=[Leaf()]))
    for count in (0, 2):
        with pytest.raises(ValueError, match="leaves"):
            Tree(leaves=[Leaf()] * count)


def test_classes_that_we_did_not_make_are_checked_as_they_are_written_and_read():
    @dataclasses.dataclass
    class Line:
        count: Positive

    class Pair(NamedTuple):
        count: Positive

    @fb.table
    class Box(Generic[T]):
        count: T

    cases = [(Line, Line), (Pair, Pair), (Box[Positive], lambda n: Box(count=n))]
    for hint, make in [*cases, (tuple[Positive], lambda n: (n,))]:
        cls = holder(hint)
        assert round_trips(cls(x=make(1)))
        with pytest.raises(fb.EncodeError, match="must be > 0"):
            fb.encode(cls(x=make(0)))
        with pytest.raises(fb.DecodeError, match="must be > 0"):
            fb.decode(cls, stored(cls, make(0)))


@pytest.mark.one_engine
def test_a_union_member_cannot_have_them():
    with pytest.raises(fb.SchemaError, match=r"Either\.code: .* wrap it in a table"):

        class Either(fb.Union):
            code: Code


def is_short(_, __, items):
    if len(items) > 2:
        raise ValueError("too many")


@pytest.mark.parametrize("validator", [validators.max_len(2), is_short])
def test_encode_refuses_a_list_that_grew_past_its_validator(validator):
    inner = holder(list[int], validator=validator)
    outer = attrs.make_class("Outer", {"all": attrs.field(type=list[inner])})
    value = outer([inner(x=[]), inner(x=[1, 2])])
    assert round_trips(value)
    value.all[1].x.append(3)
    with pytest.raises(fb.EncodeError, match=r"^\$\.all\[1\]\.x: its validator") as caught:
        fb.encode(value)
    assert caught.value.code == "refused"


def test_encode_checks_structs_however_they_are_given():
    @fb.struct
    class Size:
        width: Annotated[fb.int32, Gt(0)]
        height: fb.int32

    @fb.struct
    class Frame:
        size: Size
        depth: fb.int32

    cls, frame = holder(list[Frame]), Frame(Size(1, 0), 0)
    object.__setattr__(frame.size, "width", 0)
    dtype = [("size", [("width", "<i4"), ("height", "<i4")]), ("depth", "<i4")]
    for frames in ([frame], numpy.zeros(1, dtype)):
        with pytest.raises(fb.EncodeError, match=r"^\$\.x\[0\]\.size\.width: "):
            fb.encode(cls(x=frames))
    assert fb.decode(cls, fb.encode(cls(x=numpy.ones(1, dtype)))).x == [Frame(Size(1, 1), 1)]
    with pytest.raises(fb.EncodeError, match=r"^\$\.x\[0\]\.width: "):
        fb.encode(holder(list[Size])(x=numpy.zeros((1, 2), "<i4")))


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Annotated[fb.float32, Gt(0)], 1e-50),
        (Annotated[fb.float32, Le(0.1)], 0.1),
        (list[Annotated[fb.float32, Lt(1)]], [1 - 1e-12]),
    ],
)
def test_encode_checks_a_float32_as_it_will_be_read(hint, value):
    with pytest.raises(fb.EncodeError, match="must be"):
        fb.encode(holder(hint)(x=value))


@pytest.mark.parametrize("depth", [0, 1])
def test_writing_back_checks_them_too(depth):
    @fb.table
    class New:
        x: list[int]
        added: int = 0

    new, old = New(x=[1], added=7), holder(Annotated[list[int], MaxLen(1)])
    if depth:
        new, old = holder(New)(x=new), holder(old)
    decoded, document = fb.decode(old, fb.encode(new)), fb.Document(old, fb.encode(new))
    for root, save in [(decoded, lambda: fb.encode(decoded)), (document.root, document.__bytes__)]:
        (root.x.x if depth else root.x).append(2)
        with pytest.raises(fb.EncodeError, match="length <= 1"):
            save()


def test_a_document_checks_a_table_that_is_new():
    inner = holder(Positive)
    outer = holder(list[inner])
    document = fb.Document(outer, fb.encode(outer(x=[])))
    document.root.x.append(unchecked(inner, 0))
    with pytest.raises(fb.EncodeError, match=r"^\$\.x\[0\]\.x: .*must be > 0"):
        bytes(document)


@pytest.mark.parametrize("write", [fb.to_json, fb.to_dict])
def test_json_is_not_written_if_it_could_not_be_read(write):
    inner = holder(Annotated[list[int], MaxLen(1)])
    root = holder(list[inner])(x=[inner(x=[1])])
    assert write(root)
    root.x[0].x.append(2)
    with pytest.raises(fb.EncodeError, match=r"^\$\.x\[0\]\.x: .* length <= 1: 2"):
        write(root)


@pytest.mark.parametrize("write", [fb.to_json, fb.to_dict])
def test_json_checks_the_right_field_after_a_union(write):
    class Either(fb.Union):
        text: str

    @fb.table
    class Late:
        either: Either | None = None
        count: Positive = 1
        other: int = 1

    object.__setattr__(late := Late(), "count", 0)
    with pytest.raises(fb.EncodeError, match="'count' must be > 0"):
        write(late)
