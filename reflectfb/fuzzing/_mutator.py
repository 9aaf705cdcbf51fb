"""The mutator as coverage-guided fuzzers call it: often, and on any bytes, its own included."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from random import Random

from .._codec import encode
from .._codec.roots import root_plan
from .._errors import DecodeError, Error
from .._json import from_dict
from ._edits import edit_count, mutate
from ._seeds import Seed
from ._values import made_up

_MOST_REMEMBERED = 512
_MOST_REMEMBERED_BYTES = 2**26
_MOST_REMEMBERED_OBJECTS = 200_000


class Mutator:
    def __init__(self, cls: type, donors: Sequence[bytes], size_prefixed: bool) -> None:
        root_plan(cls)
        self._cls, self._size_prefixed = cls, size_prefixed
        self._donors = [Seed(cls, data, size_prefixed=size_prefixed) for data in donors]
        self._recent = deque(self._donors)
        """The inputs that were analysed, the latest first. Comparing is quicker than hashing."""
        self._last_patched: tuple[Seed, bytes] | None = None

    def __call__(self, data: bytes, max_size: int, seed: int) -> bytes:
        return self.crossed(bytes(data), b"", max_size, seed)

    def crossed(self, data: bytes, other: bytes, max_size: int, seed: int) -> bytes:
        """A mutant of `data` that may borrow from `other`. If none fits, `data` cut to size."""
        chance = Random(seed)
        donor = self._analysed(other) if other else None
        donors = [*self._donors, donor] if donor else self._donors
        start = self._analysed(data) or (chance.choice(donors) if donors else self._new(chance))
        if not start:
            return data[:max_size]
        share = _structural_share(start)
        chances = [chance] * edit_count(chance)
        mutant = mutate(
            start, donors, chances, may_patch=True, structural_share=share, max_size=max_size
        )
        if not mutant:
            return (start.data if len(start.data) <= max_size else data)[:max_size]
        self._last_patched = (start, mutant.data) if mutant.is_patched else None
        return mutant.data

    def _analysed(self, data: bytes) -> Seed | None:
        """None if the bytes are not a valid buffer."""
        recent = self._recent
        if not (recent and recent[0].data == data):
            # libFuzzer mutates each mutant again, several times over.
            if self._last_patched and self._last_patched[1] == data:
                return self._last_patched[0].with_patched(data)
            for seed in recent:
                if seed.data == data:
                    recent.remove(seed)
                    break
            else:
                try:
                    seed = Seed(self._cls, data, size_prefixed=self._size_prefixed)
                except DecodeError:
                    return None
                self._make_room()
            recent.appendleft(seed)
        return recent[0]

    def _make_room(self) -> None:
        recent = self._recent
        while (
            len(recent) > _MOST_REMEMBERED
            or sum(len(seed.data) for seed in recent) > _MOST_REMEMBERED_BYTES
            or sum(len(seed.sizes) for seed in recent) > _MOST_REMEMBERED_OBJECTS
        ):
            recent.pop()

    def _new(self, chance: Random) -> Seed | None:
        """A small buffer to start from, for a fuzzer that has no corpus."""
        try:
            value: object = from_dict(self._cls, made_up(root_plan(self._cls).type, chance))
            return self._analysed(encode(value, size_prefixed=self._size_prefixed))
        except Error:
            return None


def _structural_share(seed: Seed) -> float:
    """The writer takes time in proportion to a seed's objects, and a patch does not.

    So a larger seed gets fewer structural edits, and they take about half of the time at any size.
    """
    return 15 / (len(seed.sizes) + 30)
