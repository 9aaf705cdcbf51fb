"""Feed a reader buffers that are a few edits from real files, or random ones; or save a corpus.

The reader gets each buffer on standard input, or as a file where an argument has @@. It fails if it
is killed by a signal, takes too long, or exits with a status other than 0 or --refusal-status.
Failures are shrunk, saved, and printed as commands that reproduce them.
"""

from __future__ import annotations

import argparse
import contextlib
from pathlib import Path

from . import files, options, terminal
from .fuzz_campaign import FAILURE, Campaign, Limit, digest, edit_command
from .fuzz_supplies import Mutants, RandomBuffers, Sample, Supply
from .status import CommandError, Status

EXAMPLE = """\
reflectfb fuzz -s schema.fbs --from models/*.tflite --refusal-status 3 -- ./reader @@
reflectfb fuzz -s monster.fbs --corpus seeds --count 500"""

_CORPUS_SIZE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_schema(parser)
    parser.add_argument("reader", nargs="*", metavar="READER", help="the command to test, after --")
    parser.add_argument(
        "--from",
        dest="files",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="start from these real buffers, and change little",
    )
    parser.add_argument(
        "--path",
        action="append",
        default=[],
        help="change only what lies at or below this path; may be repeated",
    )
    parser.add_argument("--corpus", metavar="DIR", help="write the buffers to this folder")
    parser.add_argument(
        "--only",
        choices=("valid", "damaged"),
        help="make one kind of buffer (default: both, or with --from valid)",
    )
    parser.add_argument("--size-prefixed", action="store_true", help="each starts with its size")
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
        help="the exit status with which it rightly refuses a buffer; may be repeated",
    )
    group.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help=f"where to save the first failure; others get a number (default: {FAILURE})",
    )
    group.add_argument(
        "-j",
        "--jobs",
        type=options.positive,
        default=1,
        metavar="N",
        help="how many runs at once (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> Status:
    if bool(args.corpus) == bool(args.reader):
        raise CommandError("give either --corpus DIR, or the command to test after --")
    supply = Mutants(args) if args.files else RandomBuffers(args)
    return _write_corpus(args, supply) if args.corpus else _test_reader(args, supply)


def _write_corpus(args: argparse.Namespace, supply: Supply) -> Status:
    folder, count = Path(args.corpus), args.count or _CORPUS_SIZE
    folder.mkdir(parents=True, exist_ok=True)
    limit, lines = Limit(count, args.time_limit), []

    def save(sample: Sample) -> None:
        if limit.is_new(sample):
            # A file is named by its content, so it never replaces a different one.
            path = str(folder / f"{sample.kind}-{digest(sample).hex()}.bin")
            with files.output(path) as file:
                file.write(sample.data)
            history = edit_command(args, sample, path) if sample.edits else sample.damage
            lines.append(f"{path}: {history}" if history else path)
            progress.advance(limit.share_used, 1)

    with terminal.Progress("Making buffers") as progress:
        supply.generate(save, limit.is_reached)
    for line in lines:
        terminal.say(line)
    if len(lines) < count:
        cause = "no new ones turn up" if limit.is_exhausted else "--time-limit was reached"
        terminal.warn(f"made only {len(lines)} of {count} buffers: {cause}")
    return Status.OK


def _test_reader(args: argparse.Namespace, supply: Supply) -> Status:
    if args.output and (args.output == files.STANDARD or not Path(args.output).parent.is_dir()):
        raise CommandError(f"cannot save a failure as {args.output}; name a file in a folder")
    campaign = Campaign(args, supply)
    try:
        campaign.run()
    finally:
        if campaign.tried:
            campaign.report()
    if not campaign.tried:
        raise CommandError(f"no buffer could be made in {args.time_limit:g} seconds")
    return Status.FOUND if campaign.groups else Status.OK


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, got {text!r}")
