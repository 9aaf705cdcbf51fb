"""Keeps a command from writing over a file that it reads.

A command's output is its argument `output`, or else standard output. Its inputs are the arguments
in `INPUTS`, and the files that its schema includes or imports. A command that may rewrite an input,
as `edit` does, defines `may_replace(args)`, which returns that input's path.
"""

from __future__ import annotations

import argparse
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

from .files import STANDARD, display_name
from .status import CommandError

INPUTS = ("file", "files", "old", "new", "schema", "reader")

_Identity = tuple[int, int]
_output: ContextVar[_Identity | None] = ContextVar("output", default=None)


@contextmanager
def protecting_inputs(args: argparse.Namespace) -> Iterator[None]:
    """Check the inputs among the arguments now, and let `check_inputs` check others later."""
    path = getattr(args, "output", None) or STANDARD
    output = _identity(path, sys.stdout)
    replaceable = args.may_replace(args) if args.may_replace and path != STANDARD else None
    if replaceable and output == _identity(replaceable, sys.stdin):
        output = None
    token = _output.set(output)
    try:
        for name in INPUTS:
            given = getattr(args, name, None) or []
            check_inputs([given] if isinstance(given, str) else given)
        yield
    finally:
        _output.reset(token)


def check_inputs(paths: Iterable[str]) -> None:
    """Refuse to go on if one of these files is the output, under whatever name."""
    if output := _output.get():
        for path in paths:
            if _identity(path, sys.stdin) == output:
                reason = "is an input, and the output would overwrite it; write to another file"
                raise CommandError(f"{display_name(path)} {reason}")


def _identity(path: str, standard: TextIO | None) -> _Identity | None:
    """A regular file's device and inode. None for anything else, such as a terminal."""
    try:
        status = os.stat(standard.fileno() if path == STANDARD and standard else path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
