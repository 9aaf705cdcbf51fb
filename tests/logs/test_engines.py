"""Both engines find the same records, with the same doubts."""

import random

import pytest

from reflectfb import _engine

from ..support import engines
from .crashes import MAKERS, Frame, encoded, made

pytestmark = pytest.mark.one_engine


def found(data, prefix_size, identifier):
    return _engine.loops("logs").find_records(memoryview(data), prefix_size, identifier, 8)


@pytest.mark.parametrize("cls", [*MAKERS, None])
def test_on_records_that_hold_others_and_on_damaged_ones(cls):
    rng = random.Random(0)
    for seed in range(100):
        values = made(cls or Frame, 3, seed)
        if cls is None:
            payload = bytes(4 * rng.randrange(3) * rng.randrange(150)) + encoded(values[1:])
            values[0] = Frame(payload=payload)
        data, following = bytearray(encoded(values[:1])), encoded(values[1:2])
        if seed % 3 == 0 and len(following) < len(data):
            data[-len(following) :] = following
        elif seed % 3 == 1:
            data[rng.randrange(24)] = rng.choice([0, 4, 8, 255])
        header = rng.choice([4, 4, 8]), rng.choice([b"", b"TICK"])
        engines.agreed(lambda: found(data + following, *header))  # noqa: B023
