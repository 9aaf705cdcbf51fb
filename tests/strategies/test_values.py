import datetime
import enum
import math
import operator
import re
import uuid
from typing import Annotated

import attrs
import numpy
import pytest
from attrs import validators
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from numpy.typing import NDArray

import reflectfb as fb
from reflectfb import strategies

from ..support.outside import corpus
from ..support.sample import Animal, Mood, Point, Skill, Tag, Toy, Zone
from .drawing import examples, smallest

pytestmark = pytest.mark.one_engine


@fb.table
class Node:
    left: "Node | None" = None
    right: "Node | None" = None
    children: "list[Node] | None" = None


@pytest.fixture(scope="module")
def animals():
    return examples(strategies.values(Animal), 200)


def test_the_package_exports_five_strategies():
    assert strategies.__all__ == ["buffers", "damaged", "mutations", "schemas", "values"]


def test_values_come_back_from_a_buffer_exactly(animals):
    assert [repr(fb.decode(Animal, fb.encode(a))) for a in animals] == list(map(repr, animals))


def test_integers_reach_both_ends_of_their_range():
    @fb.table
    class Numbers:
        small: fb.uint8 = 4
        optional: fb.int32 | None = None
        large: fb.uint64 = 0

    drawn = examples(strategies.values(Numbers), 400)
    assert {0, 255} <= {numbers.small for numbers in drawn}
    assert {None, -(2**31), 2**31 - 1} <= {numbers.optional for numbers in drawn}
    assert 2**64 - 1 in {numbers.large for numbers in drawn}


def test_floats_include_the_special_ones():
    drawn = {repr(point.x) for point in examples(strategies.values(Point), 300)}
    assert {"nan", "-0.0", "inf", "-inf", "1.401298464324817e-45"} <= drawn
    assert "3.4028234663852886e+38" in drawn


def test_text_goes_beyond_ascii_and_the_basic_plane(animals):
    assert max(max(map(ord, animal.name), default=0) for animal in animals) > 0xFFFF


@pytest.mark.parametrize("name", ["photo", "meals", "aliases", "tags", "toys"])
def test_vectors_are_absent_empty_and_filled(animals, name):
    vectors = [getattr(animal, name) for animal in animals]
    assert {None if vector is None else bool(vector) for vector in vectors} == {None, False, True}


def test_every_member_is_drawn(animals):
    assert {a.toy.tag for a in animals if a.toy} == {"tag_", "spare", "point", "note"}
    assert {animal.mood for animal in animals} == set(Mood)
    assert Skill.SWIM | Skill.DIG in examples(strategies.values(Skill))


def test_keys_are_distinct_and_sorted_by_their_bytes(animals):
    vectors = [[tag.name.encode() for tag in animal.tags or ()] for animal in animals]
    assert max(map(len, vectors)) > 2
    assert all(keys == sorted(set(keys)) for keys in vectors)


def test_recursion_is_explored_and_bounded():
    def size(node):
        below = [node.left, node.right, *(node.children or ())]
        return 1 + sum(size(child) for child in below if child)

    assert 10 < max(map(size, examples(strategies.values(Node)))) <= 24


def test_a_required_union_finds_its_way_out_of_recursion():
    schema = fb.parse_schema(
        "table Leaf {} union Term { Sum, Leaf }"
        "table Sum { a: Term (required); b: Term (required); }"
    )
    sums = examples(strategies.values(schema["Sum"]), 50)
    assert {fb.decode(schema["Sum"], fb.encode(value)).a.tag for value in sums} == {"Sum", "Leaf"}


def test_a_type_without_a_finite_value_is_refused_and_left_out_of_others():
    schema = fb.parse_schema(
        "table Loop { next: Loop (required); } table R { a: Loop; b: [Loop]; }"
    )
    with pytest.raises(InvalidArgument, match="Loop has no finite value"):
        strategies.values(schema["Loop"])
    assert not any(value.a or value.b for value in examples(strategies.values(schema["R"])))


def test_values_shrink_to_what_matters():
    assert smallest(strategies.values(Animal)) == Animal(name="")
    found = smallest(strategies.values(Animal), lambda a: any(t.weight > 9 for t in a.tags or ()))
    assert found == Animal(name="", tags=[Tag(name="", weight=10)])


def test_structs_and_unions_are_drawn_alone():
    assert smallest(strategies.values(Zone)) == Zone(False, [Point(0, 0)] * 2, 0, Mood.CALM)
    assert smallest(strategies.values(Toy), lambda toy: toy.tag == "note") == Toy("")


def test_single_fields_are_overridden():
    strategy = strategies.values(Animal, legs=st.just(7), **{"zoo.Tag.weight": st.just(9)})
    drawn = examples(strategy, 40)
    assert {animal.legs for animal in drawn} == {7}
    assert {tag.weight for animal in drawn for tag in animal.tags or ()} == {9}


def test_an_override_of_an_unknown_field_is_refused():
    with pytest.raises(InvalidArgument, match=r"no field 'leg'; did you mean legs\?"):
        strategies.values(Animal, leg=st.just(1))


def test_what_is_not_a_class_is_refused():
    with pytest.raises(TypeError, match="expected a class or a type table, got str"):
        strategies.values("Animal")


def _is_even(_, __, number):
    if number % 2:
        raise ValueError("odd")


@fb.table
class Validated:
    port: fb.int32 = fb.field(validator=[validators.gt(70_000), validators.le(70_002)])
    ratio: fb.float32 = fb.field(validator=[validators.ge(0.7), validators.lt(0.9)])
    code: str = fb.field(validator=validators.matches_re(r"[A-Z]{3}-\d{4}", re.ASCII))
    unit: str = fb.field(validator=validators.in_({"metre", "second"}))
    year: fb.int16 = fb.field(validator=validators.in_(range(1990, 2000)))
    digest: bytes = fb.field(validator=[validators.min_len(40), validators.max_len(40)])
    tags: list[Tag] = fb.field(factory=list, validator=validators.min_len(2))
    scores: list[fb.int64] = fb.field(
        validator=validators.deep_iterable(validators.in_([11, 12]), validators.min_len(30))
    )
    far: fb.int64 = fb.field(validator=validators.or_(validators.in_([5]), validators.ge(2**62)))
    label: str | None = fb.field(
        default=None, validator=validators.optional(validators.min_len(30))
    )
    home: Point | None = fb.field(default=None, validator=validators.instance_of(Point))
    nonzero: fb.int8 = fb.field(default=1, validator=validators.not_(validators.in_([0])))
    even: fb.int32 = fb.field(default=0, validator=_is_even)


def test_validators_are_respected():
    drawn = examples(strategies.values(Validated), 60)
    for value in drawn:
        attrs.validate(value)
        attrs.validate(fb.decode(Validated, fb.encode(value)))
    assert {value.port for value in drawn} == {70_001, 70_002}
    assert {value.label is None for value in drawn} == {True, False}
    assert {value.far == 5 for value in drawn} == {True, False}


def test_a_check_across_fields_is_respected():
    @fb.table
    class Span:
        start: fb.int8
        stop: fb.int8

        def __attrs_post_init__(self):
            if self.start >= self.stop:
                raise ValueError("empty")

    assert all(span.start < span.stop for span in examples(strategies.values(Span)))


class Opaque:
    def __init__(self, number):
        self.number = number


def test_adapted_types_are_drawn_from_either_side():
    @fb.table
    class Event:
        id: Annotated[uuid.UUID, fb.As(bytes, lambda u: u.bytes, lambda b: uuid.UUID(bytes=b))]
        day: Annotated[
            datetime.date, fb.As(int, datetime.date.toordinal, datetime.date.fromordinal)
        ]
        other: Annotated[Opaque, fb.As(fb.int8, lambda o: o.number, Opaque)] = fb.field(eq=False)

    drawn = examples(strategies.values(Event), 30)
    assert all(fb.decode(Event, fb.encode(event)) == event for event in drawn)
    assert len({event.id for event in drawn}) > 10
    assert len({event.other.number for event in drawn}) > 5


def test_containers_are_those_of_the_annotations():
    class Plain(enum.IntEnum):
        ONLY = 0

    @fb.struct
    class Block:
        cells: Annotated[tuple[fb.uint8, ...], fb.Length(60_000)]

    @attrs.define
    class Holder:
        weights: NDArray[numpy.float32]
        flags: NDArray[numpy.bool_]
        kinds: tuple[Plain, ...]
        block: Block

    for value in examples(strategies.values(Holder), 10):
        assert (value.weights.dtype, value.flags.dtype) == (numpy.float32, numpy.bool_)
        assert (type(value.kinds), len(value.block.cells)) == (tuple, 60_000)


def test_flexbuffer_fields_hold_flexbuffers():
    from flatbuffers import flexbuffers

    @fb.table
    class Options:
        data: bytes = fb.field(flexbuffer=True)

    held = [flexbuffers.Loads(options.data) for options in examples(strategies.values(Options))]
    assert set(map(type, held)) == {int, str}


def test_float_keys_are_never_nan():
    schema = fb.parse_schema("table K { k: float (key); }")
    assert not any(math.isnan(v.k) for v in examples(strategies.values(schema["K"]), 200))


def test_a_type_table_gives_the_dicts_of_dynamic_decoding():
    drawn = examples(strategies.values(fb.type_table(Animal)), 400)
    assert {value.get("mood") for value in drawn} == {None, "CALM", "WARY", "ANGRY"}
    assert {value.get("toy_type") for value in drawn} == {None, "tag", "spare", "point", "note"}


@pytest.mark.parametrize(
    "path", ["tflite/schema.fbs", "mindspore/current/model.fbs", "mnn/current/MNN.fbs"]
)
@pytest.mark.parametrize("strategy", [strategies.values, strategies.buffers, strategies.damaged])
def test_large_schemas_pass_the_health_checks(path, strategy):
    drawn = set()

    @settings(max_examples=30, suppress_health_check=[], deadline=200)
    @given(strategy(fb.load_schema(corpus(path)).root))
    def collect(value):
        drawn.add(repr(value))

    collect()
    assert len(drawn) > 15


def test_the_operators_of_a_large_schema_are_reached():
    models = examples(strategies.values(fb.load_schema(corpus("tflite/schema.fbs")).root), 150)
    operators = [op for m in models for graph in m.subgraphs or () for op in graph.operators or ()]
    assert len({op.builtin_options.tag for op in operators if op.builtin_options}) > 8


def test_a_comparison_that_is_not_known_is_a_filter():
    """attrs builds `gt`, `le` and any later comparison, such as `ne`, from this one class."""
    differs = type(attrs.validators.gt(0))(0, "!=", operator.ne)

    @fb.table
    class Step:
        size: fb.int8 = fb.field(validator=differs)

    sizes = [step.size for step in examples(strategies.values(Step), 30)]
    assert min(sizes) < 0 < max(sizes)
    assert 0 not in sizes


def test_a_registered_strategy_draws_its_class_within_a_table():
    @fb.struct
    class Spot:
        x: fb.int32

    @fb.table
    class Pin:
        name: str

    @fb.table
    class Chart:
        spot: Spot
        pins: dict[fb.int8, Pin]

    st.register_type_strategy(Spot, st.just(Spot(7)))
    st.register_type_strategy(Pin, strategies.values(Pin, name=st.just("a")))
    charts = examples(st.from_type(Chart), 10)
    assert {chart.spot.x for chart in charts} == {7}
    assert {pin.name for chart in charts for pin in chart.pins.values()} == {"a"}


def test_values_of_a_format_with_outside_bytes_hold_no_dangling_position():
    model = fb.parse_schema("""
        table Buffer { data: [ubyte]; offset: ulong; size: ulong; }
        table Model { a: int; b: int; c: int; d: int; buffers: [Buffer]; }
        root_type Model; file_identifier "TFL3";
    """).root
    drawn = examples(strategies.values(model), 40)
    assert any(buffer.data for value in drawn for buffer in value.buffers or ())
    assert [fb.decode(model, fb.encode(value)) for value in drawn] == drawn
