"""Records of several shapes, and logs in which their writer died."""

import itertools
import random

import reflectfb as fb

from .records import Tick


@fb.table
class Reading:
    """No identifier, and only scalars, so that nearly any bytes verify."""

    number: fb.int32 = 0
    time: fb.int64 = 0
    value: float = 0.0
    level: float = 0.0


@fb.table
class Point:
    x: fb.int32 = 0
    y: fb.int32 = 0


@fb.table
class Node:
    """Its number and the offset of its child look like a prefix and a root offset."""

    child: "Node | None" = None
    number: fb.int32 = 0
    point: Point | None = None
    name: str | None = None


@fb.table
class Frame:
    number: fb.int32 = 0
    samples: list[fb.int32] | None = None
    payload: bytes | None = None
    source: str | None = None


@fb.table
class Wide:
    number: fb.int32 = 0
    data: bytes | None = fb.field(default=None, vector64=True)


def _node(rng, depth=2):
    return Node(
        child=_node(rng, depth - 1) if depth and rng.random() < 0.7 else None,
        number=4 * rng.randrange(40),
        point=Point(x=rng.randrange(3), y=rng.randrange(3)) if rng.random() < 0.5 else None,
        name="n" * rng.randrange(9) if rng.random() < 0.5 else None,
    )


MAKERS = {
    Tick: lambda rng: Tick(rng.randrange(1000), "x" * rng.randrange(30)),
    Reading: lambda rng: Reading(
        number=rng.randrange(200),
        time=rng.choice([0, rng.getrandbits(50)]),
        value=rng.choice([0.0, rng.random()]),
        level=rng.choice([0.0, 1.5]),
    ),
    Node: _node,
    Frame: lambda rng: Frame(
        number=rng.randrange(1000),
        samples=[4 * rng.randrange(8) for _ in range(rng.randrange(6))],
        payload=rng.randbytes(rng.randrange(60)),
        source=rng.choice([None, "left", "right"]),
    ),
    Wide: lambda rng: Wide(number=rng.randrange(1000), data=rng.randbytes(rng.randrange(30))),
}


def made(cls, count, seed):
    rng = random.Random(seed)
    return [MAKERS[cls](rng) for _ in range(count)]


def encoded(values):
    return b"".join(fb.encode(value, size_prefixed=True) for value in values)


def could_be_written(cls, record, kept, later):
    """Whether later records fill a cut one exactly, into the very bytes that a writer would write.

    No reader can tell that from an undamaged log.
    """
    sizes = (len(encoded([value])) for value in later)
    if len(record) not in itertools.accumulate(sizes, initial=kept):
        return False
    splice = (record[:kept] + encoded(later))[: len(record)]
    try:
        value = fb.drop_unknown(fb.decode(cls, splice, size_prefixed=True))
    except fb.DecodeError:
        return False
    return encoded([value]) == splice
