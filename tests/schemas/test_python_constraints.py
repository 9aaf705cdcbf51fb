"""Classes from `to_python` demand what their schema does, and frame a buffer as it does."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import attrs
import pytest
from annotated_types import Ge, Gt, MaxLen, MultipleOf
from attrs import validators

import reflectfb as fb

from .judging import run_module

pytestmark = pytest.mark.one_engine

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@fb.table
class Demanding:
    count: Annotated[int, Gt(0), MultipleOf(2)] = 2
    re: str | None = fb.field(
        default=None, validator=validators.optional(validators.matches_re("a+'\"", re.IGNORECASE))
    )
    size: int = fb.field(
        default=1, validator=validators.or_(validators.in_([1, 2]), validators.ge(10))
    )
    since: Annotated[datetime, Ge(EPOCH)] | None = None
    price: Annotated[Decimal, Gt(Decimal("0.5"))] | None = None
    readings: Annotated[list[Annotated[int, Gt(0)] | None], MaxLen(2)] | None = None
    grid: list[list[Annotated[int, MultipleOf(3)]]] | None = None
    stock: dict[Annotated[str, MaxLen(3)], Annotated[int, Gt(0)]] | None = None
    pair: tuple[Annotated[int, Gt(0)], str] | None = None


@pytest.fixture(scope="module", params=["declared", "loaded"])
def exported(request):
    schema = fb.schema_of(Demanding)
    if request.param == "loaded":
        schema = fb.parse_schema(schema.to_fbs())
    return run_module(schema.to_python()).Demanding


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("count", 4, -2),
        ("count", 4, 3),
        ("re", "A'\"", "b"),
        ("size", 11, 3),
        ("since", EPOCH, datetime(1969, 1, 1, tzinfo=UTC)),
        ("price", Decimal(1), Decimal("0.5")),
        ("readings", [1, None], [0]),
        ("readings", [], [1, 2, 3]),
        ("grid", [[3]], [[4]]),
        ("stock", {"fig": 1}, {"pear": 1}),
        ("stock", {"fig": 1}, {"fig": 0}),
        ("pair", (1, ""), (0, "")),
    ],
)
def test_constraints_hold(exported, name, good, bad):
    assert fb.encode(exported(**{name: good})) == fb.encode(Demanding(**{name: good}))
    with pytest.raises((ValueError, fb.EncodeError)):
        fb.encode(exported(**{name: bad}))


def test_no_constraint_changes(exported):
    assert fb.breaking_changes(Demanding, exported) == []


def test_validators_need_no_further_package():
    field = attrs.field(type=int, default=1, validator=validators.ge(1))
    assert "annotated_types" not in fb.schema_of(attrs.make_class("T", {"a": field})).to_python()


def test_the_size_prefix_stays_wide_for_a_table_that_the_root_does_not_lead_to():
    schema = fb.parse_schema("table Big { data: [ubyte] (vector64); } table T {} root_type T;")
    declared = run_module(schema.to_python()).T
    for cls in (declared, fb.parse_schema(fb.schema_of(declared).to_fbs()).root):
        data = fb.encode(cls(), size_prefixed=True)
        assert int.from_bytes(data[:8], "little") == len(data) - 8
