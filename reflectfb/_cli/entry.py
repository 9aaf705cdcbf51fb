"""Picks the command, runs it, and turns what goes wrong into a message and an exit status."""

from __future__ import annotations

import argparse
import importlib
import sys
import textwrap
from collections.abc import Sequence

import reflectfb as fb

from .._errors import Error
from . import process
from .overwriting import protecting_inputs
from .status import CommandError, Status, explain, usable_flags
from .terminal import complain

_COMMANDS = {
    "dump": "print a buffer, or a part of it, as JSON",
    "encode": "turn JSON into a buffer",
    "edit": "change some values of a buffer, and keep all else",
    "verify": "check that buffers are sound",
    "inspect": "show where a buffer's bytes go",
    "diff": "list the values that differ between two buffers",
    "infer": "write a draft schema for buffers that came with none",
    "convert": "write a schema as .fbs, .bfbs, Python, JSON Schema or type tables",
    "compat": "list the changes between two schemas that break stored data",
    "lock": "keep a class's schema in a file, so that no edit changes it unnoticed",
    "fuzz": "test a reader with changed real files or random buffers",
}
_EXAMPLE = "reflectfb dump --schema monster.fbs orc.bin"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    with process.standard_streams():
        try:
            with process.unwinding_on_termination():
                status = _run(list(sys.argv[1:] if argv is None else argv))
                sys.stdout.flush()
        except KeyboardInterrupt:
            return Status.INTERRUPTED
        except Exception as error:
            if process.is_closed_pipe(error):
                return Status.PIPE_CLOSED
            complain(_message(error))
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
    usable_flags.clear()
    usable_flags.update(vars(args))
    with protecting_inputs(args):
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
        "--version",
        action="version",
        version=f"reflectfb {fb.__version__} ({fb.ENGINE} engine)",
        help="show the version and the engine, and exit",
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
            command.set_defaults(run=module.run, may_replace=getattr(module, "may_replace", None))
            module.add_arguments(command)
    return parser


def _example(commands: str) -> str:
    return f"example:\n{textwrap.indent(commands.strip(), '  ')}"


def _message(error: Exception) -> str:
    match error:
        case CommandError() | ImportError():
            return str(error)
        case Error():
            return explain(error)
        case OSError(strerror=str(reason)):
            return f"{error.filename}: {reason}" if error.filename else reason
        case MemoryError():
            return "out of memory"
        case RecursionError():
            return "the input nests too deep for Python's stack"
    # Left to Python, this would end with status 1, which here means that something was found.
    import traceback

    return f"an unexpected failure\n{''.join(traceback.format_exception(error)).rstrip()}"
