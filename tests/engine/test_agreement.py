"""The two engines give identical bytes, values and errors."""

import itertools
import random

import attrs
import numpy
import pytest

import reflectfb as fb

from ..support.engines import agreed
from ..support.sample import Animal, Mood, Point, Skill, Tag, Toy, Zone, otter

pytestmark = pytest.mark.one_engine


def walk(value):
    """Read all of a view, one access at a time."""
    if isinstance(value, fb.Union):
        return value.tag, walk(value.value)
    if type(value).__name__ == "RecordView":
        return [walk(getattr(value, name)) for name in dir(value)]
    return (
        [walk(item) for item in itertools.islice(value, 8)]
        if type(value).__name__ == "VectorView"
        else value
    )


def read_every_way(buffer):
    return [
        agreed(lambda: fb.decode(Animal, buffer)),
        agreed(lambda: fb.verify(Animal, buffer)),
        agreed(lambda: walk(fb.view(Animal, buffer))),
    ]


@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=4)))
def test_every_option_gives_the_same_bytes(flags):
    names = ("force_defaults", "sort_vectors", "share", "size_prefixed")
    animal = otter()
    animal.tags = [*reversed(animal.tags), animal.toy.value]
    assert agreed(lambda: fb.encode(animal, **dict(zip(names, flags, strict=True))))[0] == "value"


@pytest.mark.parametrize("max_expansion", [1, 2, 64])
def test_equal_vectors_are_shared_alike(max_expansion):
    rng, animal = random.Random(5), None
    for _ in range(60):
        size = rng.choice([0, 3, 8, 20_000])
        meals = rng.choice([[0.0] * (size // 4), numpy.zeros(size // 4, "f4")])
        names = rng.choices(["", "é", "\udcc3\udca9", "a"], k=3)
        animal = Animal(name="x", photo=bytearray(size), meals=meals, aliases=names, mother=animal)
    options = {"limits": fb.Limits(max_expansion=max_expansion), "errors": "surrogateescape"}
    assert agreed(lambda: fb.encode(animal, share=True, **options))[0] == "value"


def test_every_truncation_is_refused_alike():
    buffer = fb.encode(otter())
    for size in range(len(buffer.rstrip(b"\0")) + 1):
        decoded, verified, _ = read_every_way(buffer[:size])
        assert decoded == verified
        assert decoded[0] == "DecodeError"


def test_damage_has_the_same_outcome():
    buffer, rng = fb.encode(otter()), random.Random(1)
    refused = 0
    for _ in range(1500):
        damaged = bytearray(buffer)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(buffer))] = rng.choice([0, 1, 2, 4, 8, 128, 255])
        decoded, verified, _ = read_every_way(bytes(damaged))
        assert decoded[0] == verified[0]
        if decoded[0] == "DecodeError":
            assert decoded == verified
            refused += 1
    assert 300 < refused < 1400


ODD_VALUES = [
    *(None, True, 0, -1, 255, 256, 2**31, 2**63, 2**64, -(2**63) - 1, 10**5000),
    *(0.5, -0.0, 1e39, float("nan"), float("-inf"), 1j),
    *("", "é", "\ud800", b"", b"\xff", bytearray(b"ab"), memoryview(b"abcd")[::2]),
    *([], (), [None], [1, 2.5], [300], ["b", "a"], [[1]], {}, {1}, range(3), object()),
    *(Mood.WARY, Skill.DIG, Skill(1 << 20), [Mood.CALM, 5], Tag(name="x"), Tag(name=3)),
    *(
        [Tag(name="b"), Tag(name="a")],
        [Tag(name="é"), Tag(name=None)],
        Point(1, 2),
        [Point(1, 2.5)],
    ),
    *(Zone(True, [], 0, 0), Zone(False, (Point(0, 0),) * 2, 1, 2), Toy("x"), [Toy("x"), None]),
    *(Toy(None, tag="spare"), Toy(None, tag="point"), [Toy(None, tag="note")], Toy(3, tag="note")),
    *(Toy(fb.UnknownMember(9)), numpy.int8(3), numpy.float32(2), numpy.True_),
    *(numpy.arange(3), numpy.ones(2, "f4"), numpy.ones(2, ">f4"), numpy.ones((2, 2), "u1")),
]


@pytest.mark.parametrize("name", [field.name for field in attrs.fields(Animal)])
def test_any_value_in_any_field_has_the_same_outcome(name):
    outcomes = set()
    for value in ODD_VALUES:
        animal = attrs.evolve(Animal(name="x"), **{name: value})
        outcomes.add(agreed(lambda animal=animal: fb.encode(animal))[0])
    assert outcomes == {"value", "EncodeError"}
