"""The flag `--stream`, and those that go with it."""

from __future__ import annotations

import argparse
from contextlib import suppress

import reflectfb as fb

from .files import STANDARD
from .status import CommandError


def add_flag(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("log")
    group.add_argument(
        "--stream",
        action="store_true",
        help="work on a log of size-prefixed records; its text is JSON lines, "
        "and a name that ends in .parquet is Parquet",
    )
    return group


def add_topic(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--topic",
        action="append",
        dest="topics",
        metavar="NAME",
        help="read only this topic of an .mcap file, which needs no --schema; may be repeated",
    )


def add_dump_flags(parser: argparse.ArgumentParser) -> None:
    group = add_flag(parser)
    add_topic(group)
    group.add_argument(
        "--skip-damaged", action="store_true", help="warn of damaged records, and leave them out"
    )
    group.add_argument(
        "--follow", action="store_true", help="go on with new records, as `tail -F` does"
    )
    group.add_argument(
        "--columns",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B.C",
        help="the fields to write to Parquet (default: all)",
    )


def is_wanted(args: argparse.Namespace) -> bool:
    """Whether the command has `--stream`. Flags that do not go with the answer are refused."""
    if not args.stream:
        refuse(args, "needs --stream", "skip_damaged", "columns", "follow")
        if is_parquet(getattr(args, "output", "")):
            raise CommandError("Parquet holds the records of a log, so it needs --stream")
        return False
    refuse(args, "does not go with --stream", "flexbuffer", "offset", "raw")
    if getattr(args, "output", STANDARD) != STANDARD:
        refuse(args, "never ends, so it prints its lines and takes no -o", "follow")
    if not args.schema:
        raise CommandError(
            "--stream needs --schema; `reflectfb infer --size-prefixed FILE -o draft.fbs` "
            "guesses one from the first record"
        )
    args.size_prefixed = True
    return True


def are_mcap(args: argparse.Namespace, *paths: str) -> bool:
    """Whether these are MCAP files. Flags that do not go with the answer are refused."""
    answers = set(map(is_mcap, paths))
    if len(answers) > 1:
        raise CommandError("give either MCAP files or others, not both")
    if answers == {True}:
        refuse(
            args, "does not apply to MCAP", "flexbuffer", "follow", "size_prefixed", "offset", "raw"
        )
    elif args.topics:
        raise CommandError("--topic is for files whose name ends in .mcap")
    return answers.pop()


def json_hint(cls: type, text: bytes) -> str | None:
    """Advice for `encode` without `--stream`, if the first of several lines is a whole record."""
    end = text.find(b"\n")
    if end > 0 and text.find(b"{", end) > 0:
        with suppress(fb.DecodeError):
            fb.from_json(cls, text[:end], skip_unknown=True)
            return "this seems to be JSON lines; --stream encodes each line as a record of a log"
    return None


def refuse(args: argparse.Namespace, problem: str, *names: str) -> None:
    for name in names:
        if getattr(args, name, None):
            raise CommandError(f"--{name.replace('_', '-')} {problem}")


def is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


def is_mcap(path: str) -> bool:
    return path.lower().endswith(".mcap")
