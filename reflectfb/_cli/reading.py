"""Opens the buffers that a command reads: through classes, through type tables, or by a guess."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import reflectfb as fb

from .._codec.decoding import report_on
from .._codec.roots import find_root
from .._declare import root_layout
from .._inspect.wording import counted
from .._runtime.place import Place
from .._runtime.plans import table_plan
from . import options, schemas
from .files import check_one_stdin, display_name, map_bytes
from .known_files import wanted_schema
from .status import CommandError, blamed_on
from .terminal import Progress, warn

if TYPE_CHECKING:
    from .._inference.guessing import Guess
    from .._inspect.outside import OutsideBytes
    from .._inspect.values import Value


def add_arguments(
    parser: argparse.ArgumentParser, *, may_guess: bool = False, reads_mcap: bool = False
) -> None:
    options.add_schema(parser, may_guess=may_guess, required=not (may_guess or reads_mcap))
    options.add_offset(options.add_buffer_options(parser))


class Reader:
    """Reads buffers with the schema and the buffer options of a command line.

    With no schema, it guesses one from `files`. With `partial`, a generated C++ header may be
    missing as long as no stored value needs it. `cls` takes the place of the schema.
    """

    def __init__(
        self, args: argparse.Namespace, *files: str, partial: bool = False, cls: Any = None
    ) -> None:
        check_one_stdin(*args.schema or (), *files)
        self.options = options.buffer_options(args)
        self._offset = args.offset
        self._contents: dict[str, Any] = {}
        self.is_guess = not (args.schema or cls)
        if cls:
            self.cls: Any = cls
        elif self.is_guess or schemas.names_type_tables(args.schema):
            from .._schemas.loading import load_type_table
            from .._type_tables.table import full_name

            if self.is_guess:
                table = self._guess(args, files)
            else:
                table = schemas.load_type_table(args.schema, args.root)
            self.cls = load_type_table(table, partial=partial)[full_name(table)]
        else:
            self.cls = schemas.load_root_class(args)
        self.root = root_layout(self.cls)

    def content(self, path: str) -> Any:
        """A file's bytes. A guess has read them already."""
        return self._contents[path] if path in self._contents else map_bytes(path, self._offset)

    def locate(self, data: Any) -> Place:
        return find_root(table_plan(self.root), data, **self.options)

    def value(self, data: Any) -> Value:
        from .._inspect.values import Value

        return Value(fb.view(self.cls, data, **self.options), table_plan(self.root))

    def outside(self, data: Any) -> OutsideBytes:
        from .._inspect.outside import OutsideBytes

        return OutsideBytes(self.locate(data))

    def unsorted(self, data: Any) -> list[str]:
        """A sentence for each keyed vector of a verified buffer that is out of order."""
        from .._inspect.key_order import unsorted_vectors

        return [
            f"{path}: the vector is not in the order of its keys, so a rewrite would reorder "
            "it; to keep the order, encode with --no-sort-vectors"
            for path in unsorted_vectors(self.locate(data))
        ]

    def stream_hint(self, data: Any) -> str | None:
        """Advice for a command without `--stream`, if `data` starts with a record and has more."""
        chosen: Any = self.options | {"size_prefixed": True}
        with suppress(fb.DecodeError):
            first = find_root(table_plan(self.root), data, **chosen)
            report_on(first)
            # The second record may be cut, so only its prefix is looked at.
            if any(data[first.end : first.end + self.root.prefix_size]):
                return "this seems to be a log of several records; --stream reads them all"
        return None

    def _guess(self, args: argparse.Namespace, files: Sequence[str]) -> fb.TypeTable:
        if args.root or args.include:
            raise CommandError(f"{'--root' if args.root else '--include'} needs --schema")
        guessed, self._contents = guess_from(files, args)
        warn("with no --schema, the types are a guess; `reflectfb infer` writes it out to correct")
        return guessed.type_table


def guess_from(files: Sequence[str], args: argparse.Namespace) -> tuple[Guess, Any]:
    """A guess, and each file's bytes by its name. A pipe can be read only once."""
    from .._inference.guessing import check_root, guess

    size_prefixed, limits = args.size_prefixed, options.limits(args)
    contents = {path: map_bytes(path, args.offset) for path in files}
    for path, data in contents.items():
        with blamed_on(display_name(path)):
            check_root(memoryview(data), size_prefixed, limits)
        if wanted := wanted_schema(path, data, size_prefixed):
            warn(wanted)
    with Progress("Guessing a schema"), blamed_on(" or ".join(map(display_name, files))):
        return guess(list(contents.values()), size_prefixed, limits), contents


@contextmanager
def suggesting_stream(reader: Reader, data: Any) -> Iterator[None]:
    """If a file fails to read because it is a log, say so in the error."""
    try:
        yield
    except fb.DecodeError as error:
        if hint := reader.stream_hint(data):
            error._advised(hint)
        raise


def extras(report: fb.Report, size: int, addressed: int = 0) -> list[str]:
    """What a sound buffer holds besides the values that its schema describes.

    `addressed` is how many bytes outside the FlatBuffer its tables lead to.
    """
    found = list(report.unknown)
    if header := report.header:
        length = counted(len(header), "byte")
        found.append(f"a header of {length} before the data, at offset {header.start}")
    if report.end < size:
        trailing = counted(size - report.end, "trailing byte")
        owned = f"; tables address {addressed:,} of them" if addressed else ""
        found.append(f"{trailing} after the data, which ends at offset {report.end}{owned}")
    return found
