"""The C engine's short ways give what the long ways and the Python engine give."""

import array
import dataclasses
import enum
import functools
import gc
import itertools
import mmap
import operator
import random
import struct
import sys
import uuid
import weakref
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import attrs
import numpy
import pytest
from attrs import validators

import reflectfb as fb

from ..support.engines import agreed, outcome, using
from ..support.handmade import field_position, patched
from ..support.sample import Animal, Tag, otter
from ..wire.test_64_bits import around

pytestmark = pytest.mark.one_engine


def mapped(data):
    mapping = mmap.mmap(-1, len(data))
    mapping[:] = data
    return mapping


def python_calls(work):
    """The names of the Python functions that `work` enters, once it has run before."""
    entered = []
    work()
    work()
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    try:
        work()
    finally:
        sys.setprofile(None)
    return entered


@pytest.mark.parametrize(
    "kind", [bytes, bytearray, memoryview, mapped, lambda data: array.array("I", data)]
)
def test_no_option_or_buffer_enters_python(kind):
    common = {
        "size_prefixed": True,
        "identifier": "ABCD",
        "limits": fb.Limits(max_depth=9),
        "errors": "replace",
    }
    with using("c"):
        value = Tag(name="x")
        buffer = kind(fb.encode(value, **common))
        for work in (
            functools.partial(fb.encode, value, share=True, force_defaults=True, **common),
            functools.partial(fb.decode, Tag, buffer, strict=True, copy=False, **common),
            functools.partial(fb.verify, Tag, buffer, **common),
            functools.partial(fb.view, Tag, buffer, **common),
        ):
            assert python_calls(work) == []


@pytest.mark.parametrize("value", [Animal(name="x", mother=Animal(name="y")), around(b"far")])
def test_damage_to_the_edges_has_the_same_outcome_with_any_option(value):
    cls, rng, outcomes = type(value), random.Random(3), set()
    for _ in range(400):
        options = {
            "size_prefixed": rng.random() < 0.5,
            "identifier": rng.choice([None, "ANML"]),
            "limits": fb.Limits(max_depth=rng.choice([1, 2, 3])),
        }
        data = bytearray(fb.encode(value, size_prefixed=options["size_prefixed"]))
        data[rng.randrange(20)] = rng.choice([0, 4, 8, 12, 24, 255])
        data = rng.choice([data, data, data[: rng.randrange(24)], data + b"\0\0", data + b"tail"])
        outcomes.add(agreed(lambda d=data, o=options: fb.verify(cls, d, **o))[0])
        agreed(lambda d=data, o=options: fb.decode(cls, d, strict=True, **o))
        agreed(lambda d=data, o=options: fb.materialize(fb.view(cls, d, **o)))
    assert outcomes == {"value", "DecodeError"}


def test_strict_looks_into_the_gaps_between_ids():
    @fb.table
    class Gaps:
        name: str = fb.field(id=0)
        mass: float = fb.field(default=0.0, id=2)

    for legs, expected in ((4, "value"), (3, "DecodeError")) * 2:
        data = fb.encode(Animal(name="x", legs=legs, mass=1.0))
        assert agreed(lambda data=data: fb.decode(Gaps, data, strict=True))[0] == expected


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"errors": "no such handler"}, LookupError),
        ({"identifier": "long one"}, ValueError),
        ({"limits": None}, AttributeError),
        ({"share": True}, TypeError),
        ({"nonsense": True}, TypeError),
    ],
)
def test_a_wrong_option_is_reported_by_the_function(options, error):
    data = fb.encode(otter())
    assert fb.decode(Animal, data, strict=1) == fb.decode(buffer=data, cls=Animal)
    with pytest.raises(error):
        fb.decode(Animal, data, **options)


def test_a_hook_may_make_calls_with_other_options():
    @fb.table
    class Busy:
        def __attrs_post_init__(self):
            for depth in range(1, 20):
                fb.encode(Tag(name="x"), limits=fb.Limits(max_depth=depth))

    @fb.table
    class Holder:
        busy: Busy
        text: str

    data = fb.encode(Holder(busy=Busy(), text="\udcff"), errors="surrogateescape")
    for _ in range(2):
        assert fb.decode(Holder, data, errors="".join(["re", "place"])).text == "\ufffd"


def test_lists_of_strings_after_any_padding():
    for lengths in itertools.product([0, 1, 3, 4, 31, 32, 33, 1023, 1024], repeat=2):
        for last in ("z", "é"):
            aliases = [*("x" * length for length in lengths), last]
            animal = Animal(name="y" * lengths[0], aliases=aliases, mother=otter())
            animal.tags = [Tag(name="t")]
            agreed(lambda animal=animal: fb.encode(animal))
            assert fb.decode(Animal, fb.encode(animal)).aliases == aliases


@pytest.mark.parametrize("element", [bool, fb.int8, fb.uint8, fb.uint16, fb.int64, fb.float32])
def test_any_array_in_any_vector(element):
    cls = fb.table(type("Holder", (), {"__annotations__": {"items": list[element]}}))
    arrays = [numpy.ones(n, code) for code in "?bBHqQlefd" for n in (0, 3, 1100)]
    arrays += [array.array(code, [1, 0]) for code in "bBHqf"]
    arrays += [numpy.ones(8, "f4")[::2], numpy.ones(2, ">u2"), numpy.ones(2, "M8[s]"), b"\1"]
    arrays += [numpy.ma.array([1, 2], mask=[0, 1]), memoryview(b"\1\0\1\0").cast("H")]
    for items, share in itertools.product(arrays, [False, True]):
        outcome = agreed(lambda i=items, s=share: fb.encode(cls(items=i), share=s))
        if outcome[0] == "value":
            target = bytearray(9000)
            fb.encode_into(cls(items=items), target)
            assert fb.decode(cls, target).items == list(items)


@fb.table
class Loose:
    age: fb.int32 = 0
    name: str | None = None
    ratio: float = 0.0


@fb.table
class Checked:
    age: fb.int32 = fb.field(
        default=0, validator=[validators.ge(0), validators.in_(range(0, 99, 3))]
    )
    name: str | None = fb.field(
        default=None,
        validator=validators.optional(
            [validators.min_len(1), validators.max_len(3), validators.matches_re("[a-z]*")]
        ),
    )
    ratio: float = fb.field(
        default=0.0, validator=[validators.lt(1), validators.instance_of(float)]
    )


def test_stock_validators_pass_what_the_constructor_passes():
    values = ([-3, 0, 1, 96, 99], [None, "", "a", "abc", "abcd", "A"], [0.5, 1.0, float("nan")])
    for age, name, ratio in itertools.product(*values):
        fields = {"age": age, "name": name, "ratio": ratio}
        try:
            expected = ("value", repr(Checked(**fields)))
        except ValueError:
            expected = ("DecodeError",)
        data = fb.encode(Loose(**fields))
        assert agreed(lambda data=data: fb.decode(Checked, data))[: len(expected)] == expected
    with validators.disabled():
        assert fb.decode(Checked, fb.encode(Loose(age=-1))).age == -1
    with using("c"):
        data = fb.encode(Loose(age=3, name="ab"))
        assert python_calls(functools.partial(fb.decode, Checked, data)) == []


def test_a_stock_validator_that_raises_and_one_beside_a_users_own():
    @fb.table
    class Odd:
        age: fb.int32 = fb.field(default=0, validator=[validators.ge(0), lambda _, __, n: 1 / n])

    @fb.table
    class Unmeasurable:
        age: fb.int32 = fb.field(default=0, validator=validators.max_len(3))

    for cls, cause in ((Odd, "ZeroDivisionError"), (Unmeasurable, "TypeError")):
        assert cause in agreed(lambda cls=cls: fb.decode(cls, fb.encode(Loose())))[1]


@fb.table
class Event:
    at: datetime
    id: uuid.UUID


class NoOffset(tzinfo):
    def utcoffset(self, _):
        return None


def test_instants_and_uuids_are_stored_as_the_format_says():
    east = timezone(timedelta(hours=5, minutes=30))
    known = {
        datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC): -1,
        datetime(2001, 9, 9, 7, 16, 40, 5, east): 10**15 + 5,
        datetime.min.replace(tzinfo=UTC): -62_135_596_800 * 10**6,
        datetime.max.replace(tzinfo=UTC): 253_402_300_800 * 10**6 - 1,
    }
    for (at, count), number in zip(known.items(), [0, 2**64, 2**64 - 1, 2**128 - 2], strict=True):
        event = Event(at=at, id=uuid.UUID(int=number))
        agreed(lambda event=event: fb.encode(event))
        data = fb.encode(event)
        assert struct.unpack_from("<q", data, field_position(data, 0)) == (count,)
        assert struct.unpack_from("<2Q", data, field_position(data, 1)) == divmod(number, 2**64)
        decoded = fb.decode(Event, data)
        assert (decoded, decoded.at.tzinfo, decoded.id.is_safe) == (event, UTC, event.id.is_safe)
    for count in (min(known.values()) - 1, max(known.values()) + 1, 2**63 - 1, -(2**63)):
        damaged = patched(data, field_position(data, 0), "q", count)
        assert "outside the years" in agreed(lambda d=damaged: fb.decode(Event, d))[1]
    no_offset = datetime(2000, 1, 1, tzinfo=NoOffset())
    for at in (datetime.max, datetime.min.replace(tzinfo=east), no_offset, 5):
        assert agreed(lambda at=at: fb.encode(attrs.evolve(event, at=at)))[0] == "EncodeError"


class Colour(enum.IntEnum):
    RED = 0


@fb.struct(frozen=True)
class Frozen:
    x: fb.float32


@fb.struct
class Mutable:
    x: fb.float32


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenData:
    text: str


@pytest.mark.parametrize(
    ("options", "hint", "value", "is_tracked"),
    [
        ({}, str, "mutable, so it may be given a reference to itself", True),
        ({"gc": False}, list[str], ["the class says so"], False),
        ({"frozen": True}, Colour, Colour.RED, False),
        ({"frozen": True}, tuple[Frozen, ...], (Frozen(1),), False),
        ({"frozen": True}, FrozenData, FrozenData("a"), False),
        ({"frozen": True}, uuid.UUID, uuid.UUID(int=1), False),
        ({"frozen": True}, Mutable, Mutable(1), True),
        ({"frozen": True}, list[str], [], True),
        ({"frozen": True}, dict[str, str], {}, True),
        ({"frozen": True, "slots": False}, str, "it has a __dict__", True),
    ],
)
def test_what_is_hidden_from_the_collector(options, hint, value, is_tracked):
    cls = fb.table(**options)(type("Holder", (), {"__annotations__": {"held": hint}}))
    with using("c"):
        decoded = fb.decode(cls, fb.encode(cls(held=value)))
    assert (decoded.held, gc.is_tracked(decoded)) == (value, is_tracked)


def test_a_frozen_instance_with_a_cached_property_can_be_collected():
    @fb.table(frozen=True)
    class Node:
        @functools.cached_property
        def path(self):
            return [self]

    node = fb.decode(Node, fb.encode(Node()))
    alive = weakref.ref(node.path[0])
    del node
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("bound", [-(2**30), 1 - 2**30, -1, 0, 2**30 - 2, 2**30 - 1, 2**40])
@pytest.mark.parametrize("relation", ["gt", "ge", "lt", "le"])
def test_bounds_hold_exactly_at_their_edges(relation, bound):
    @fb.table
    class Bounded:
        number: int = fb.field(validator=getattr(attrs.validators, relation)(bound))

    for number in (bound - 1, bound, bound + 1):
        with attrs.validators.disabled():
            value = Bounded(number=number)
            data = fb.encode(value)
        expected = getattr(operator, relation)(number, bound)
        assert (outcome(lambda value=value: fb.encode(value))[0] == "value") is expected
        assert (outcome(lambda data=data: fb.decode(Bounded, data))[0] == "value") is expected
