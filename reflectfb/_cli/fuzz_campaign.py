"""Feeds buffers to a reader, and shrinks, groups, saves and reports those that make it fail."""

from __future__ import annotations

import argparse
import hashlib
import itertools
import os
import shlex
import time
from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from .._inspect.wording import counted
from . import files, terminal
from .fuzz_reader import Outcome, ReaderProgram
from .fuzz_supplies import Sample, Supply

FAILURE = "failure.bin"
_WAITING_PER_JOB = 8
_MOST_REPEATS = 200


class Limit:
    """Says when enough different buffers have been made."""

    def __init__(self, count: int | None, seconds: float) -> None:
        self._count, self._seconds = count, seconds
        self._started = time.monotonic()
        self._seen: set[bytes] = set()
        self._repeats = 0

    def is_new(self, sample: Sample) -> bool:
        before = len(self._seen)
        self._seen.add(digest(sample))
        self._repeats = 0 if len(self._seen) > before else self._repeats + 1
        return not self._repeats

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_exhausted(self) -> bool:
        """After so many repeats in a row, there are taken to be no new buffers."""
        return self._repeats > _MOST_REPEATS

    @property
    def share_used(self) -> float:
        return max(self.elapsed / self._seconds, len(self._seen) / (self._count or float("inf")))

    def is_reached(self) -> bool:
        return self.is_exhausted or self.share_used >= 1


@dataclass
class _Group:
    """Failures with the same ending and the same changed fields. The first stands for all."""

    sample: Sample
    outcome: Outcome
    path: str
    count: int = 1


class Campaign:
    """Outcomes are taken in the order of their buffers, so `--jobs` does not change the result."""

    def __init__(self, args: argparse.Namespace, supply: Supply) -> None:
        self._args, self._supply = args, supply
        self._reader = ReaderProgram(args.reader, args.timeout, args.jobs)
        self._limit = Limit(args.count, args.time_limit)
        self._progress = terminal.Progress("Testing")
        self._waiting: deque[tuple[Sample, Future[Outcome]]] = deque()
        self._outcomes: dict[bytes, Outcome] = {}
        self._accepted: Counter[str] = Counter()
        self.tried: Counter[str] = Counter()
        self.groups: dict[tuple[int | None, frozenset[str]], _Group] = {}
        self._to_shrink: tuple[Sample, Outcome] | None = None

    def run(self) -> None:
        try:
            with self._reader, self._progress:
                self._supply.generate(self._start, self._is_over)
                while self._waiting and not self._to_shrink:
                    is_late = self._limit.elapsed > self._args.time_limit
                    if is_late and self._waiting[-1][1].cancel():
                        self._waiting.pop()
                    else:
                        self._collect()
                if self._to_shrink:
                    for _, run in self._waiting:
                        run.cancel()
                    self._progress.begin("Shrinking")
                    self._shrink()
        finally:
            # An interruption must not lose the failure that was being shrunk.
            self._keep()

    def _is_over(self) -> bool:
        return bool(self._to_shrink) or self._limit.is_reached()

    def _start(self, sample: Sample) -> None:
        if self._limit.is_new(sample):
            self._waiting.append((sample, self._reader.start(sample.data)))
            if len(self._waiting) > _WAITING_PER_JOB * (self._args.jobs - 1):
                self._collect()

    def _collect(self) -> None:
        sample, run = self._waiting.popleft()
        outcome = self._remembered(sample, run.result())
        self.tried[sample.kind] += 1
        self._accepted[sample.kind] += outcome.status == 0
        if self._is_failure(outcome):
            self._to_shrink = sample, outcome
            if not self._supply.stops_at_failure:
                self._shrink()
                self._keep()
        tried, failures = self.tried.total(), sum(group.count for group in self.groups.values())
        share = self._accepted.total() / tried
        self._progress.begin(f"{tried} buffers, {share:.0%} accepted, {failures} failed")
        self._progress.advance(self._limit.share_used, 1)

    def _remembered(self, sample: Sample, outcome: Outcome) -> Outcome:
        kept = outcome if self._is_failure(outcome) else outcome._replace(output="")
        return self._outcomes.setdefault(digest(sample), kept)

    def _is_failure(self, outcome: Outcome) -> bool:
        return outcome.status not in (0, *self._args.refusal_status)

    def _shrink(self) -> None:
        def fails(sample: Sample) -> bool:
            assert self._to_shrink
            smallest, original = self._to_shrink
            outcome = self._outcomes.get(digest(sample)) or self._remembered(
                sample, self._reader.start(sample.data).result()
            )
            if outcome.status != original.status:
                return False
            if _size(sample) <= _size(smallest):
                self._to_shrink = sample, outcome
            return True

        assert self._to_shrink
        # Random buffers are drawn again up to the failure, which takes no longer than it did.
        limit = Limit(None, self._limit.elapsed + self._args.time_limit)
        self._supply.shrink(self._to_shrink[0], fails, limit.is_reached)

    def _keep(self) -> None:
        """Count the failure that was shrunk, and save it if it is the first of its group."""
        if not self._to_shrink:
            return
        sample, outcome = self._to_shrink
        if group := self.groups.get(key := (outcome.status, sample.changed)):
            group.count += 1
        else:
            with files.output(path := self._next_path()) as file:
                file.write(sample.data)
            self.groups[key] = _Group(sample, outcome, path)
        self._to_shrink = None

    def _next_path(self) -> str:
        """Only the file that `-o` names is ever replaced."""
        path = Path(self._args.output or FAILURE)
        if not (self.groups or self._args.output or self._args.files) and path.exists():
            path.rename(_free_name(path))
        return str(path if self._args.output and not self.groups else _free_name(path))

    def report(self) -> None:
        for group in self.groups.values():
            self._report_group(group)
            terminal.say("")
        shares = [
            f"{self._accepted[kind]} of {counted(count, f'{kind} buffer')} "
            f"({self._accepted[kind] / count:.0%})"
            for kind, count in sorted(self.tried.items(), reverse=True)
        ]
        if failures := sum(group.count for group in self.groups.values()):
            verdict = f"failed on {failures}, in {counted(len(self.groups), 'group')}"
        else:
            verdict = "failed on none"
        terminal.say(f"The reader accepted {' and '.join(shares)}, and {verdict}.")

    def _report_group(self, group: _Group) -> None:
        sample, outcome = group.sample, group.outcome
        what = f"a {sample.kind} buffer of {len(sample.data)} bytes"
        if sample.file and not sample.changed:
            what = f"{sample.file}, unchanged"
        others = f" ({group.count} alike)" if group.count > 1 else ""
        terminal.say(f"The reader {self._reader.ending(outcome)} on {what}: {group.path}{others}")
        if sample.damage:
            terminal.say(f"Damage{f' to {sample.file}' if sample.file else ''}: {sample.damage}")
        for line in outcome.output.splitlines():
            terminal.say(f"  | {line}")
        if sample.edits:
            terminal.say(f"  $ {edit_command(self._args, sample, group.path)}")
        terminal.say(f"  $ {self._reader.command_line(group.path)}")
        if outcome.is_exit and not self._args.refusal_status:
            terminal.say(
                f"If this is how it refuses a buffer, pass --refusal-status {outcome.status}."
            )


def edit_command(args: argparse.Namespace, sample: Sample, output: str) -> str:
    """The command that makes a mutant from its seed."""
    words = ["reflectfb", "edit"]
    for flag, values in (("-s", args.schema), ("-I", args.include), ("--root", [args.root])):
        words += [word for value in values if value for word in (flag, value)]
    words += ["--size-prefixed"] * args.size_prefixed
    edits = [word for edit in sample.edits for word in edit.arguments]
    return shlex.join([*words, str(sample.file), *edits, "-o", output])


def digest(sample: Sample) -> bytes:
    return hashlib.sha256(sample.data).digest()[:8]


def _size(sample: Sample) -> tuple[int, int]:
    return len(sample.edits), len(sample.data)


def _free_name(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))
