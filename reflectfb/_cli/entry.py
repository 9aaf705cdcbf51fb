"""Picks the command, runs it, and turns what goes wrong into a message and an exit status."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
import textwrap
from collections.abc import Sequence

from .._engine import ENGINE
from .._errors import Error
from .status import CommandError, Status, explain
from .terminal import complain

_COMMANDS = {
    "dump": "print a buffer, or a part of it, as JSON",
    "encode": "turn JSON into a buffer",
    "verify": "check that buffers are sound",
    "inspect": "show where a buffer's bytes go",
    "diff": "list the values that differ between two buffers",
    "convert": "write a schema as .fbs, .bfbs, Python or type tables",
    "compat": "list the changes between two schemas that break stored data",
    "fuzz": "make random buffers, to keep or to test a reader with",
}
_EXAMPLE = "reflectfb dump --schema monster.fbs orc.bin"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    for name in ("stdout", "stderr"):
        # Python gives None for a stream that the caller closed.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        _discard_unwritten_output()
        return Status.PIPE_CLOSED
    except (CommandError, Error, OSError, MemoryError, RecursionError) as error:
        complain(_message(error))
        _discard_unwritten_output()
        return Status.FAILED
    return status


def _run(argv: list[str]) -> int:
    if not argv:
        _parser(None).print_help(sys.stderr)
        return Status.FAILED
    try:
        args = _parser(argv[0]).parse_args(argv)
    except SystemExit as stop:
        return Status.FAILED if stop.code else Status.OK
    status: int = args.run(args)
    return status


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """A parser that knows the arguments of one command, so that only its module is imported."""
    parser = argparse.ArgumentParser(
        prog="reflectfb",
        description="Read, write and examine FlatBuffers, with no generated code.",
        epilog=f"{_example(_EXAMPLE)}\n\nEach command has its own --help.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action=_ShowVersion, nargs=0, help="show the version and the engine, and exit"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        # An abbreviation that works today would break when a flag is added.
        command = commands.add_parser(
            name, help=summary, formatter_class=parser.formatter_class, allow_abbrev=False
        )
        if name == chosen:
            module = importlib.import_module(f".{name}", __package__)
            command.description, command.epilog = module.__doc__, _example(module.EXAMPLE)
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


class _ShowVersion(argparse.Action):
    """Unlike argparse's own action, it does not make every command pay to look the version up."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        try:
            version = metadata.version("reflectfb")
        except metadata.PackageNotFoundError:
            version = "not installed"
        print(f"reflectfb {version} ({ENGINE} engine)")
        parser.exit()


def _example(commands: str) -> str:
    return f"example:\n{textwrap.indent(commands.strip(), '  ')}"


def _message(error: Exception) -> str:
    match error:
        case Error():
            return explain(error)
        case OSError(strerror=str(reason)):
            return f"{error.filename}: {reason}" if error.filename else reason
        case MemoryError():
            return "out of memory"
        case RecursionError():
            return "the input nests too deep for Python's stack"
    return str(error)


def _discard_unwritten_output() -> None:
    """Drop output that cannot be written, or Python would try again at exit and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
