"""Where `fuzz` gets its buffers: from real files, or from the schema alone. Both can shrink one."""

from __future__ import annotations

import argparse
import contextlib
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from .._errors import Error
from ..fuzzing._damage import Sound, damage
from ..fuzzing._edits import edit_count, mutate
from ..fuzzing._seeds import Edit, Seed, confine
from . import schemas
from .status import CommandError, blamed_on


class Sample(NamedTuple):
    data: bytes
    damage: str | None = None
    damaged_part: str = ""
    file: str | None = None
    """The seed that it was made from."""
    edits: Sequence[Edit] = ()

    @property
    def kind(self) -> str:
        return "damaged" if self.damage else "valid"

    @property
    def changed(self) -> frozenset[str]:
        """The fields in which it differs from its seed."""
        return frozenset([self.damaged_part] if self.damage else (e.field for e in self.edits))


Fails = Callable[[Sample], bool]


class Mutants:
    """Buffers that are a few edits from the files of `--from`, or those files damaged."""

    stops_at_failure = False

    def __init__(self, args: argparse.Namespace) -> None:
        if args.only == "damaged" and args.path:
            raise CommandError("--path chooses the fields to edit, and --only damaged edits none")
        cls = schemas.load_root_class(args)
        self._seeds: dict[str, Seed] = {}
        for file in args.files:
            with blamed_on(file):
                data = Path(file).read_bytes()
                self._seeds[file] = Seed(cls, data, size_prefixed=args.size_prefixed)
        self._chance = Random(args.seed)
        self._sounds = {
            file: Sound.at(seed.place)
            for file, seed in self._seeds.items()
            if args.only == "damaged"
        }
        self._donors = list(self._seeds.values())
        try:
            with blamed_on("--path"):
                usable = confine(self._donors, args.path)
        except ValueError as error:
            raise CommandError(str(error)) from error
        self._files = [file for file, seed in self._seeds.items() if seed in usable]

    def generate(self, take: Callable[[Sample], object], is_over: Callable[[], bool]) -> None:
        while not is_over():
            take(self._next())

    def _next(self) -> Sample:
        chance = self._chance
        file = chance.choice(self._files)
        if self._sounds:
            numbers = (chance.getrandbits(32) for _ in range(3))
            return Sample(*damage(self._sounds[file], *numbers), file)
        seed = self._seeds[file]
        mutant = mutate(seed, self._donors, [chance] * edit_count(chance))
        if not mutant:
            return Sample(seed.data, file=file)
        return Sample(mutant.data, file=file, edits=mutant.edits)

    def shrink(self, sample: Sample, fails: Fails, is_over: Callable[[], bool]) -> None:
        """Try ever more of its edits, starting with none: the seed itself may be at fault."""
        for count in range(len(sample.edits)):
            for edits in itertools.combinations(sample.edits, count):
                # An edit may depend on one that is left out.
                with contextlib.suppress(Error):
                    data = self._seeds[sample.file or ""].written(edits)
                    if is_over() or fails(sample._replace(data=data, edits=edits)):
                        return


class RandomBuffers:
    """Buffers that Hypothesis draws. It can shrink only the first failure of a search."""

    stops_at_failure = True

    def __init__(self, args: argparse.Namespace) -> None:
        if args.path:
            raise CommandError("--path needs --from")
        try:
            from .. import strategies  # noqa: F401
        except ImportError as error:
            raise CommandError(f"{error}, or give real files with --from") from error
        self._args, self._cls = args, schemas.load_root_class(args)

    def generate(self, take: Callable[[Sample], object], is_over: Callable[[], bool]) -> None:
        def passes_on(sample: Sample) -> bool:
            take(sample)
            return False

        self._search(passes_on, is_over)

    def shrink(self, sample: Sample, fails: Fails, is_over: Callable[[], bool]) -> None:
        """The same seed leads to the same failure again, and the outcomes until then are known."""
        self._search(fails, is_over)

    def _search(self, fails: Fails, is_over: Callable[[], bool]) -> None:
        from hypothesis.errors import HypothesisException

        from ..strategies import _buffers, _search, values

        args, cls = self._args, self._cls
        try:
            arguments: tuple[type, Any, bool] = cls, values(cls), args.size_prefixed
            valid = _buffers.valid_buffers(*arguments).map(Sample)
            damaged = _buffers.damaged_buffers(*arguments).map(lambda found: Sample(*found))
            samples = {"valid": valid, "damaged": damaged, None: valid | damaged}[args.only]
            _search.search(samples, fails, seed=args.seed, is_over=is_over)
        except HypothesisException as error:
            raise CommandError(f"cannot make values of {cls.__name__}: {error}") from error


Supply = Mutants | RandomBuffers
