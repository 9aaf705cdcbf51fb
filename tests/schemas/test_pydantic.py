"""Tables, structs and unions inside pydantic's models."""

import dataclasses
import json
import subprocess
import sys
from datetime import UTC, datetime
from uuid import UUID, uuid4

import pytest

import reflectfb as fb

from ..declare import orders
from ..support import outside

pydantic = outside.library("pydantic")
jsonschema = outside.library("jsonschema")


@fb.table
class Part:
    count: int
    parts: "list[Part] | None" = None
    note: str | None


@fb.table
class Event:
    id: UUID = fb.field(factory=uuid4)
    time: datetime = fb.field(factory=lambda: datetime.now(UTC))


class Envelope(pydantic.BaseModel):
    part: Part
    either: Event | Part | int = 0
    page: orders.Page[str] | None = None


def faults(data):
    with pytest.raises(pydantic.ValidationError) as caught:
        Envelope.model_validate(data)
    return [(fault["type"], fault["loc"]) for fault in caught.value.errors()]


def test_a_model_validates_and_serialises_its_tables():
    part = Part(count=0, parts=[Part(count=2, note="a")], note=None)
    envelope = Envelope(part=part, either=part, page={"items": ["a"]})
    assert envelope.part is part
    assert envelope.page.items == ["a"]
    text = envelope.model_dump_json()
    assert json.loads(text)["part"] == {"count": 0, "parts": [{"count": 2, "note": "a"}]}
    assert Envelope.model_validate_json(text) == envelope
    assert Envelope(part=part, either=3).model_dump()["either"] == 3


def test_a_fault_has_its_whole_path():
    assert faults({"part": {"count": 1, "parts": [{"count": []}]}}) == [
        ("wrong_type", ("part", "parts", 0, "count"))
    ]
    assert faults({"part": {"count": 2**63}}) == [("out_of_range", ("part", "count"))]


def test_a_field_with_no_default_must_be_given():
    assert faults({"part": {}}) == [("missing", ("part", "count"))]
    assert fb.from_dict(Part, {}).count == 0


def test_a_factory_fills_an_absent_field():
    first, second = (pydantic.TypeAdapter(Event).validate_json("{}") for _ in range(2))
    assert first.id != second.id
    assert first.time.year > 1970


@pytest.mark.parametrize("make", [orders.order, orders.parcel])
@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_its_json_schema_describes_what_it_writes(make, mode):
    adapter = pydantic.TypeAdapter(type(make()))
    text = adapter.dump_json(make())
    assert fb.to_dict(adapter.validate_json(text)) == fb.to_dict(make())
    jsonschema.Draft202012Validator(adapter.json_schema(mode=mode)).validate(json.loads(text))


def test_the_json_schema_of_a_model_has_each_table_once():
    described = Envelope.model_json_schema()
    assert described["properties"]["part"] == {"$ref": "#/$defs/Part"}
    assert described["$defs"]["Part"]["required"] == ["count"]
    assert described["$defs"]["Part"]["properties"]["parts"]["items"] == {"$ref": "#/$defs/Part"}
    assert "required" not in described["$defs"]["Event"]


def test_loaded_classes_and_structs():
    schema = fb.parse_schema("struct P { x: int; } table T { p: P; } root_type T;")
    assert pydantic.TypeAdapter(schema.root).validate_python({"p": {"x": 1}}).p == schema["P"](1)
    assert pydantic.TypeAdapter(schema["P"]).dump_json(schema["P"](1)) == b'{"x":1}'


def test_a_plain_dataclass_keeps_pydantics_own_rules():
    plain = dataclasses.make_dataclass("Plain", [("data", bytes)])
    fb.encode(plain(b"ab"))
    assert pydantic.TypeAdapter(plain).dump_json(plain(b"ab")) == b'{"data":"ab"}'


@pytest.mark.one_engine
def test_pydantic_is_not_imported_for_a_program_that_does_not_use_it():
    program = (
        "import sys, reflectfb as fb\n"
        "T = fb.parse_schema('table T {} root_type T;').root\n"
        "fb.to_json(T()), fb.schema_of(T).to_json_schema()\n"
        "assert not [name for name in sys.modules if name.startswith('pydantic')]"
    )
    subprocess.run([sys.executable, "-c", program], cwd=outside.PROJECT, check=True)


def test_an_infinity_in_a_flexbuffer_comes_back_from_json():
    @fb.table
    class Options:
        flex: bytes = fb.field(flexbuffer=True)

    value = fb.from_json(Options, '{"flex": {"limit": -1e999}}')
    adapter = pydantic.TypeAdapter(Options)
    assert adapter.validate_json(adapter.dump_json(value)) == value
    assert fb.to_dict(value) == {"flex": {"limit": float("-inf")}}
