"""List the changes between two versions of a schema that break stored data.

The exit status is 0 if there are none, 1 if there are, and 2 on an error.
"""

from __future__ import annotations

import argparse

import reflectfb as fb

from .._inspect.wording import counted
from . import options
from .files import check_one_stdin
from .schemas import load_narrowed
from .status import Status
from .terminal import say
from .user_classes import separate_imports

EXAMPLE = "git show main:monster.fbs | reflectfb compat - monster.fbs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "old", metavar="OLD", help=f"{options.WHOLE_SCHEMAS}, or - for standard input"
    )
    parser.add_argument("new", metavar="NEW", help="its new version, in any of those forms")
    parser.add_argument(
        "--root", metavar="TABLE", help="compare only this table and the types that it needs"
    )
    options.add_include(parser)


def run(args: argparse.Namespace) -> Status:
    check_one_stdin(args.old, args.new)
    changes = fb.breaking_changes(_load(args.old, args), _load(args.new, args))
    for change in changes:
        say(str(change))
    say(counted(len(changes), "breaking change") if changes else "no breaking changes")
    return Status.FOUND if changes else Status.OK


def _load(source: str, args: argparse.Namespace) -> fb.Schema:
    with separate_imports():
        return load_narrowed([source], args.include, args.root)
