"""Make valid and damaged buffers of a schema: save them as a corpus, or feed them to a reader.

The reader gets each buffer on standard input, or as a file where an argument has @@. It fails
if it is killed by a signal, takes too long, or exits with a status other than 0. The smallest
buffer that makes it fail is saved.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import files, options, schemas, terminal
from .status import CommandError, Status

EXAMPLE = """\
reflectfb fuzz --schema monster.fbs --corpus seeds --count 500
reflectfb fuzz --schema monster.fbs --refusal-status 3 -- ./reader @@"""

_FILE_ARGUMENT = "@@"
_CORPUS_SIZE = 200
_FAILURE = "failure.bin"
_FIRST_WINDOWS_EXCEPTION = 0x8000_0000
"""Windows reports a crash as an exit status, such as 0xC0000005 for a bad memory access."""
_SHOWN_OUTPUT_BYTES = 2000
_MOST_REPEATS = 200
"""After this many repeated buffers in a row, the schema is taken to have no new ones."""


class _Sample(NamedTuple):
    data: bytes
    damage: str | None = None


class _Failure(NamedTuple):
    sample: _Sample
    status: int | None
    """None if the reader did not finish."""
    output: str


_Search = Callable[[Callable[[_Sample], bool], Callable[[], bool]], None]
"""Takes a test of whether a sample fails, and one of whether to stop."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_schema(parser)
    parser.add_argument("reader", nargs="*", metavar="READER", help="the command to test, after --")
    parser.add_argument("--corpus", metavar="DIR", help="write the buffers to this folder")
    parser.add_argument("--only", choices=("valid", "damaged"), help="make one kind of buffer")
    parser.add_argument("--size-prefixed", action="store_true", help="start each with its size")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: %(default)s)")
    parser.add_argument(
        "--count",
        type=options.positive,
        metavar="N",
        help=f"stop after this many buffers (default for a corpus: {_CORPUS_SIZE})",
    )
    parser.add_argument(
        "--time-limit",
        type=_seconds,
        default=60,
        metavar="SECONDS",
        help="stop after this long; shrinking may take as long again (default: %(default)s)",
    )
    group = parser.add_argument_group("reader")
    group.add_argument(
        "--timeout",
        type=_seconds,
        default=5,
        metavar="SECONDS",
        help="how long one run may take (default: %(default)s)",
    )
    group.add_argument(
        "--refusal-status",
        type=options.positive,
        action="append",
        default=[],
        metavar="N",
        help="the exit status with which it rightly refuses a damaged buffer; may be repeated",
    )
    group.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="where to save the buffer that makes it fail "
        f"(default: {_FAILURE}, and an earlier file of that name is renamed)",
    )


def run(args: argparse.Namespace) -> Status:
    if bool(args.corpus) == bool(args.reader):
        raise CommandError("give either --corpus DIR, or the command to test after --")
    search = _prepare_search(args)
    return _write_corpus(args, search) if args.corpus else _test_reader(args, search)


def _prepare_search(args: argparse.Namespace) -> _Search:
    try:
        from ..strategies import _buffers, _search, values
    except ImportError as error:
        raise CommandError(str(error)) from error
    from hypothesis.errors import HypothesisException

    cls = schemas.load_root_class(args)

    def search(fails: Callable[[_Sample], bool], is_over: Callable[[], bool]) -> None:
        try:
            arguments: tuple[type, Any, bool] = cls, values(cls), args.size_prefixed
            valid = _buffers.valid_buffers(*arguments).map(_Sample)
            damaged = _buffers.damaged_buffers(*arguments).map(_Sample._make)
            samples = {"valid": valid, "damaged": damaged, None: valid | damaged}[args.only]
            _search.search(samples, fails, seed=args.seed, is_over=is_over)
        except HypothesisException as error:
            raise CommandError(f"cannot make values of {cls.__name__}: {error}") from error

    return search


def _write_corpus(args: argparse.Namespace, search: _Search) -> Status:
    folder, count = Path(args.corpus), args.count or _CORPUS_SIZE
    folder.mkdir(parents=True, exist_ok=True)
    lines: dict[bytes, str] = {}
    deadline, repeats = time.monotonic() + args.time_limit, 0

    def save(sample: _Sample) -> bool:
        nonlocal repeats
        repeats = repeats + 1 if sample.data in lines else 0
        # A file is named by its content, so it never replaces a different one.
        digest = hashlib.sha256(sample.data).hexdigest()[:16]
        path = folder / f"{'damaged' if sample.damage else 'valid'}-{digest}.bin"
        if not repeats:
            with files.output(str(path)) as file:
                file.write(sample.data)
            lines[sample.data] = f"{path}: {sample.damage}" if sample.damage else str(path)
            progress.advance(len(lines), count)
        return False

    def is_over() -> bool:
        return len(lines) >= count or repeats > _MOST_REPEATS or time.monotonic() > deadline

    with terminal.Progress("Making buffers") as progress:
        search(save, is_over)
    for line in lines.values():
        terminal.say(line)
    if len(lines) < count:
        cause = "no new ones turn up" if repeats > _MOST_REPEATS else "--time-limit was reached"
        terminal.warn(f"made only {len(lines)} of {count} buffers: {cause}")
    return Status.OK


def _test_reader(args: argparse.Namespace, search: _Search) -> Status:
    if args.output and (args.output == files.STANDARD or not Path(args.output).parent.is_dir()):
        raise CommandError(f"cannot save a failure as {args.output}; name a file in a folder")
    with tempfile.TemporaryDirectory() as folder, terminal.Progress("Testing") as progress:
        trial = _Trial(args, Path(folder) / "buffer.bin", progress)
        search(trial.fails, trial.is_over)
    if trial.smallest:
        _report(args, trial.smallest)
        return Status.FOUND
    if not trial.verdicts:
        raise CommandError(f"no buffer could be made in {args.time_limit:g} seconds")
    terminal.say(f"The reader passed on {len(trial.verdicts)} buffers.")
    return Status.OK


class _Trial:
    """Runs the reader on samples, and keeps the smallest that it fails on."""

    def __init__(self, args: argparse.Namespace, path: Path, progress: terminal.Progress) -> None:
        self.smallest: _Failure | None = None
        self.verdicts: dict[_Sample, bool] = {}
        self._args = args
        self._path = path
        self._progress = progress
        self._started = time.monotonic()

    def is_over(self) -> bool:
        elapsed = time.monotonic() - self._started
        self._progress.advance(elapsed, self._args.time_limit)
        has_enough = not self.smallest and len(self.verdicts) == self._args.count
        return bool(has_enough or elapsed > self._args.time_limit)

    def fails(self, sample: _Sample) -> bool:
        if sample not in self.verdicts:
            self._path.write_bytes(sample.data)
            status, output = _run_reader(self._args.reader, self._path, self._args.timeout)
            allowed = (0, *(self._args.refusal_status if sample.damage else ()))
            self.verdicts[sample] = status not in allowed
            if status not in allowed:
                self._keep_if_smallest(_Failure(sample, status, output))
        return self.verdicts[sample]

    def _keep_if_smallest(self, failure: _Failure) -> None:
        if self.smallest is None:
            self._started = time.monotonic()
            self._progress.begin("Shrinking")
            if not self._args.output:
                _set_aside(Path(_FAILURE))
        elif len(failure.sample.data) > len(self.smallest.sample.data):
            return
        self.smallest = failure
        # Save it now, so that an interruption does not lose it.
        with files.output(self._args.output or _FAILURE) as file:
            file.write(failure.sample.data)


def _set_aside(path: Path) -> None:
    """Keep the failure of an earlier run under a numbered name."""
    if path.exists():
        names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not os.path.lexists(name)))


def _run_reader(command: list[str], path: Path, timeout: float) -> tuple[int | None, str]:
    """The reader's exit status, and the end of its output.

    Its input and output are files, because a pipe can block when nobody empties it.
    """
    arguments = [argument.replace(_FILE_ARGUMENT, str(path)) for argument in command]
    with path.open("rb") as buffer, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            arguments, stdin=buffer, stdout=output, stderr=output, start_new_session=True
        )
        try:
            status: int | None = process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _end_with_its_children(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN_OUTPUT_BYTES))
        return status, output.read().decode(errors="replace")


def _end_with_its_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _report(args: argparse.Namespace, failure: _Failure) -> None:
    (data, damage), status, output = failure
    if status is None:
        ending = f"did not finish in {args.timeout:g} seconds"
    elif status < 0:
        ending = f"was killed by signal {-status} ({signal.strsignal(-status)})"
    elif status >= _FIRST_WINDOWS_EXCEPTION:
        ending = f"crashed with exception 0x{status:08X}"
    else:
        ending = f"exited with status {status}"
    kind = "damaged" if damage else "valid"
    saved = args.output or _FAILURE
    terminal.say(f"The reader {ending} on a {kind} buffer of {len(data)} bytes: {saved}")
    if damage:
        terminal.say(f"Damage: {damage}")
    for line in output.splitlines():
        terminal.say(f"  | {line}")
    if damage and status and 0 < status < _FIRST_WINDOWS_EXCEPTION and not args.refusal_status:
        terminal.say(f"If this is how it refuses a buffer, pass --refusal-status {status}.")


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, got {text!r}")
