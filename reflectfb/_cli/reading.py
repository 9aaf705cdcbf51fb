"""Opens the buffers that a command reads, through classes or through type tables."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import reflectfb as fb

from .. import _layout as layout
from .._codec.roots import find_root
from .._declare import root_layout
from .._inspect.wording import counted
from .._runtime.place import Place
from .._runtime.plans import table_plan
from . import options, schemas
from .files import check_one_stdin

if TYPE_CHECKING:
    from .._inspect.values import Value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_schema(parser, type_tables=True)
    options.add_buffer_options(parser)


class Reader:
    """Reads buffers with the schema and the buffer options of a command line.

    With `partial`, a generated C++ header may be missing as long as no stored value needs it.
    """

    def __init__(self, args: argparse.Namespace, *files: str, partial: bool = False) -> None:
        check_one_stdin(*args.schema, *files)
        self.options = options.buffer_options(args)
        self._type_table = None
        if schemas.names_type_tables(args.schema):
            self._type_table = schemas.load_type_table(args.schema, args.root)
            self._root = _table_layout(self._type_table, partial)
        else:
            self._root = root_layout(schemas.load_root_class(args))

    def locate(self, data: Any) -> Place:
        return find_root(table_plan(self._root), data, **self.options)

    def value(self, data: Any) -> Value:
        """The root table: a lazy view if there are classes, or else decoded into dicts."""
        from .._inspect.values import Value

        if self._type_table is None:
            cls: Any = self._root.cls
            return Value(fb.view(cls, data, **self.options), self._root, True)
        given = self.options["identifier"]
        chosen: Any = {**self.options, "identifier": given if isinstance(given, bytes) else None}
        return Value(fb.decode_dynamic(self._type_table, data, **chosen), self._root, False)


def extras(report: fb.Report, size: int) -> list[str]:
    """What a sound buffer holds besides the values that its schema describes."""
    if report.end == size:
        return report.unknown
    trailing = counted(size - report.end, "trailing byte")
    return [*report.unknown, f"{trailing} after the data, which ends at offset {report.end}"]


def _table_layout(type_table: fb.TypeTable, partial: bool) -> layout.Table:
    from .._type_tables import layout_of_table

    return layout.as_root(layout_of_table(type_table, partial=partial))
