"""Whatever the damage, the pieces cover the log, and do not depend on how its bytes arrive."""

import io
import random

import pytest

import reflectfb as fb
from reflectfb._logs.records import Format, Gap
from reflectfb._logs.sources import Memory, OpenFile, Stream
from reflectfb._logs.splitting import split

from .crashes import MAKERS, encoded, made


class Trickle:
    def __init__(self, data, rng):
        self.file, self.rng = io.BytesIO(data), rng

    def read(self, size):
        return self.file.read(min(size, self.rng.randrange(1, 40)))


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 5)):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 4, 8, rng.randrange(200)])
        copied = data[(start := rng.randrange(len(data) + 1)) : start + size]
        new = rng.choice([b"", bytes(size), rng.randbytes(size), copied])
        data[at : at + rng.choice([0, size])] = new
    return bytes(data)


def ends(source, cls):
    """Where each record ends, and whether it is a gap."""
    found, position = [], 0
    for piece in split(source, Format(cls)):
        assert piece.start == position < piece.end and piece.number == len(found)
        position = piece.end
        if isinstance(piece, Gap):
            found.append((piece.end, True))
        else:
            found += [(piece.start + end, False) for end in piece.bounds[1:]]
    return found


@pytest.mark.parametrize("cls", MAKERS)
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 200), marks=pytest.mark.large)]
)
def test_random_damage(cls, seeds, monkeypatch):
    monkeypatch.setattr("reflectfb._logs.window._FIRST_BLOCK_SIZE", 5)
    monkeypatch.setattr("reflectfb._logs.sources.LogSource.block_size", 30)
    for seed in seeds:
        rng = random.Random(seed)
        data = damaged(encoded(made(cls, 8, seed)), rng)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("reflectfb._logs.window._FIRST_BLOCK_SIZE", len(data) + 1)
            found = ends(Memory(data), cls)
        assert found[-1][0] == len(data), seed
        assert ends(OpenFile(io.BytesIO(data)), cls) == found, seed
        assert ends(Stream(Trickle(data, rng)), cls) == found, seed
        log = fb.Log(cls, data, on_error=id)
        values = repr(list(log))
        assert repr(list(fb.iter_decode(cls, io.BytesIO(data), on_error=id))) == values, seed
        assert repr(list(reversed(log))[::-1]) == values, seed
