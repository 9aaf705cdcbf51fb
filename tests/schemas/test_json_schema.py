"""JSON Schema, with the package `jsonschema` as the judge."""

import json
from typing import Annotated

import attrs
import hypothesis
import pytest
from annotated_types import Ge, Gt, Lt, MaxLen, MinLen, MultipleOf
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from ..declare import orders
from ..support import flatc, outside, sample

jsonschema = outside.library("jsonschema")
pytestmark = pytest.mark.one_engine


def judge(schema, *, check=False):
    described = json.loads(json.dumps(schema.to_json_schema(), allow_nan=False))
    kind = jsonschema.validators.validator_for(described)
    assert kind is jsonschema.Draft202012Validator
    if check:
        kind.check_schema(described)
    return kind(described, format_checker=kind.FORMAT_CHECKER)


def leaves(data, path=()):
    if isinstance(data, dict | list):
        for step, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(item, (*path, step))
    elif data is not None:
        yield path


def replaced(data, path, value):
    copy = parent = json.loads(json.dumps(data))
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    return copy


@hypothesis.given(strategies.schemas(), st.booleans(), st.data())
def test_what_to_json_writes_is_accepted_and_a_wrong_type_is_not(schema, force_defaults, data):
    validator = judge(schema)
    value = data.draw(strategies.values(schema.root))
    written = json.loads(fb.to_json(value, force_defaults=force_defaults))
    validator.validate(written)
    if written and "flexbuffer" not in schema.to_fbs():
        for path in list(leaves(written))[:3]:
            assert not validator.is_valid(replaced(written, path, {"wrong": []}))


@pytest.mark.parametrize("make", [orders.order, orders.parcel])
def test_python_types(make):
    cls = type(make())
    schema = fb.schema_of(cls)
    validator = judge(schema, check=True)
    validator.validate(json.loads(fb.to_json(make())))

    @hypothesis.settings(max_examples=10)
    @hypothesis.given(strategies.values(cls))
    def accepted(value):
        validator.validate(json.loads(fb.to_json(value, force_defaults=True)))

    accepted()


@fb.struct
class Pair:
    items: Annotated[list[fb.int8], fb.Length(2)]


@fb.table
class Card:
    number: str


class Payment(fb.Union):
    card: Card
    pair: Pair


@fb.table
class Form:
    """A form."""

    name: Annotated[str, MinLen(1)] = fb.field(validator=attrs.validators.matches_re("[a-z]+"))
    age: Annotated[fb.uint8, Ge(18)] = 18
    """In years."""
    even: Annotated[int, MultipleOf(2)] = 0
    share: Annotated[fb.float32, Gt(0.1), Lt(1)] = 0.5
    marks: Annotated[list[Annotated[int, Gt(0)]], MaxLen(2)] | None = None
    counts: dict[fb.int8, Annotated[int, Ge(0)]] | None = None
    pair: Pair | None = None
    payment: Payment | None = None


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": ""},
        {"name": "a1"},
        {"name": 1},
        {"age": 17},
        {"age": 256},
        {"age": 20.5},
        {"even": 3},
        {"share": 1},
        {"share": "half"},
        {"marks": [0]},
        {"marks": [1, 1, 1]},
        {"counts": {"1": -1}},
        {"counts": {"x": 1}},
        {"pair": {"items": [1]}},
        {"pair": {"items": [1, 128]}},
        {"payment_type": "card", "payment": {"items": [1, 2]}},
        {"payment_type": "Cheque"},
        {"payment": {"number": "1"}},
        {"other": 1},
    ],
    ids=str,
)
def test_it_refuses_what_from_dict_refuses(wrong):
    validator = judge(fb.schema_of(Form))
    assert validator.is_valid({"name": "a"})
    assert not validator.is_valid({"name": "a"} | wrong)
    with pytest.raises(fb.DecodeError):
        fb.from_dict(Form, {"name": "a"} | wrong)


def test_a_float32_just_inside_its_bound_is_accepted():
    written = fb.to_dict(Form(name="a", share=0.10000000149011612))
    assert written["share"] == 0.1
    judge(fb.schema_of(Form), check=True).validate(written)


def test_docstrings_defaults_and_required_fields():
    form = fb.schema_of(Form).to_json_schema()["$defs"]["Form"]
    assert (form["description"], form["required"]) == ("A form.", ["name"])
    age = {"type": "integer", "minimum": 18, "maximum": 255}
    assert form["properties"]["age"] == age | {"description": "In years.", "default": 18}


def test_a_struct_can_be_the_subject():
    assert not judge(fb.schema_of(Pair)).is_valid({})


def test_what_flatc_writes_is_accepted():
    written = flatc.to_data(sample.SCHEMA, flatc.to_binary(sample.SCHEMA, sample.OTTER))
    judge(fb.parse_schema(sample.SCHEMA), check=True).validate(written)
