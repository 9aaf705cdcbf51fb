"""Change some values of a buffer, and keep all else: unknown fields, the header and the tail too.

Paths are those of `reflectfb dump --path`, and values are JSON as `dump` prints it. Edits apply in
the order given. To insert into a vector, set an empty slice, as in 'tensors[3:3]=[{...}]'.
A value of @FILE gives a byte vector, or a table that addresses outside bytes, that file's content.
"""

from __future__ import annotations

import argparse
import re
import sys
from contextlib import nullcontext
from typing import Any, NamedTuple

import reflectfb as fb

from .._codec.roots import root_plan
from .._inspect.path_editor import PathEditor
from .._inspect.selection import ends, select
from .._inspect.values import Value
from .._paths import QUOTED, Selector
from . import options
from .files import (
    STANDARD,
    check_one_stdin,
    display_name,
    map_bytes,
    output,
    read_bytes,
    refuse_terminal,
)
from .known_files import schema_required
from .overwriting import check_inputs
from .schemas import load_root_class
from .status import CommandError, Status, blamed_on
from .terminal import Progress

EXAMPLE = """
reflectfb edit -s schema.fbs model.tflite --set 'description="tuned"' -o tuned.tflite
reflectfb edit -s schema.fbs model.tflite --delete 'subgraphs[*].tensors[*].name' --in-place
reflectfb edit -s schema.fbs model.tflite --set 'buffers[7]=@weights.bin' -o tuned.tflite
"""

# A dict's key in the path is quoted, and may hold an equals sign.
_ASSIGNMENT = re.compile(rf'((?:[^="]|{QUOTED})*)=(.*)', re.DOTALL)
_WITHOUT_ON_MOVE = "if it does not, add --move-tail; if it does, use fb.Document's on_move"


class _Edit(NamedTuple):
    path: str
    steps: list[Selector]
    text: str | None
    """The new value as JSON or as @FILE, or None to delete."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the buffer, or - for standard input")
    parser.add_argument(
        "--set",
        action="append",
        dest="edits",
        type=_assignment,
        metavar="PATH=JSON",
        help="give a field or an element a value, or with @FILE a file's bytes; may be repeated",
    )
    parser.add_argument(
        "--delete",
        action="append",
        dest="edits",
        type=_edit,
        metavar="PATH",
        help="remove elements, or a field, which then has its default; may be repeated",
    )
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="write to this file, which changes only on success, or with - to standard output",
    )
    target.add_argument("--in-place", action="store_true", help="replace FILE, only on success")
    parser.add_argument(
        "--move-tail",
        action="store_true",
        help="nothing in the file's header or tail depends on positions, so the data may resize",
    )
    parser.add_argument(
        "--keep-removed",
        action="store_true",
        help="let a removed value stay in the file if an unknown field may lead to it",
    )
    options.add_schema(parser, required=False)
    options.add_buffer_options(parser)


def may_replace(args: argparse.Namespace) -> str:
    return str(args.file)


def run(args: argparse.Namespace) -> Status:
    if not args.schema:
        raise schema_required("--schema is required", args.file, args.size_prefixed)
    if not args.edits:
        raise CommandError("there is nothing to do; give --set PATH=JSON or --delete PATH")
    if args.in_place and args.file == STANDARD:
        raise CommandError("standard input cannot be edited in place; name a file with -o")
    target = args.file if args.in_place else args.output
    files = [text[1:] for _, _, text in args.edits if text and text.startswith("@")]
    check_one_stdin(*args.schema, args.file, *files)
    check_inputs(files)
    refuse_terminal(target)
    cls, name = load_root_class(args), display_name(args.file)
    # Windows cannot replace a file that is mapped.
    copy = sys.platform == "win32" and args.in_place
    with Progress(f"Reading {name}") as progress:
        with blamed_on(name):
            document: fb.Document[Any] = fb.Document(
                cls,
                read_bytes(args.file) if args.file == STANDARD else args.file,
                copy=copy,
                on_move=_correct_nothing if args.move_tail else None,
                keep_removed=args.keep_removed,
                **options.buffer_options(args),
            )
        editor = PathEditor(Value(document.root, root_plan(cls)), **options.json_options(args))
        for path, steps, text in args.edits:
            with blamed_on(f"--delete {path}" if text is None else f"--set {path}"):
                if text and text.startswith("@"):
                    _set_bytes(document, editor, steps, memoryview(map_bytes(text[1:])))
                else:
                    editor.edit(steps, text)
        document.root = editor.result()
        progress.begin("Saving")
        # Given a path, a save notices if another program has changed the file meanwhile.
        with blamed_on(name), output(target) if target == STANDARD else nullcontext(target) as file:
            try:
                document.save(file)
            except fb.EncodeError as error:
                if any(advice.option == "on_move" for advice in error._advice):
                    error._advised(_WITHOUT_ON_MOVE)
                raise
    return Status.OK


def _set_bytes(
    document: fb.Document[Any], editor: PathEditor, steps: list[Selector], data: memoryview
) -> None:
    """A table's bytes stay where they are: outside the FlatBuffer, or in its byte vector."""
    outside, root = document._outside, Value(document.root, root_plan(type(document.root)))
    last_slice = [step for step in steps[-1:] if isinstance(step, slice)]
    for value in [end for end in ends(select(root, steps)) if isinstance(end, Value)]:
        fields = outside._fields_of(value.held)
        if fields and fields.inline and value.held not in outside:
            editor.edit([*value.steps, fields.inline], data)
        elif fields:
            outside[value.held] = data
        else:
            if value.parent and value.parent.held in outside and not last_slice:
                del outside[value.parent.held]
            editor.edit([*value.steps, *last_slice], data)


def _correct_nothing(*_: object) -> None:
    """The formats that reflectfb knows are corrected all the same."""


def _assignment(argument: str) -> _Edit:
    if not (found := _ASSIGNMENT.fullmatch(argument)):
        raise argparse.ArgumentTypeError(f"expected PATH=JSON, such as hp=80, got {argument!r}")
    return _edit(found[1], found[2])


def _edit(path: str, text: str | None = None) -> _Edit:
    if not (steps := options.path(path)):
        raise argparse.ArgumentTypeError("the path is empty; name a field of the root")
    return _Edit(path, steps, text)
