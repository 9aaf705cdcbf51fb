"""Write a schema as .fbs, as .bfbs, as Python declarations, as JSON Schema or as type tables."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import reflectfb as fb

from .._schemas.portability.checks import portability_warnings
from . import options, schemas
from .files import output, refuse_terminal
from .status import CommandError, Status
from .terminal import warn

EXAMPLE = """
reflectfb convert monster.fbs -o monster.py
reflectfb convert game.models:Monster --to fbs --portable
"""

_FORMATS = {".fbs": "fbs", ".bfbs": "bfbs", ".py": "python", ".json": "type-tables"}
_CHOICES = (*_FORMATS.values(), "jsonschema")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "schema",
        nargs="+",
        metavar="SCHEMA",
        help=f"{options.WHOLE_SCHEMAS}, or - for standard input; or saved type tables (.json), "
        "or generated C++ headers",
    )
    parser.add_argument(
        "--to", choices=_CHOICES, help="the format, if the output's suffix does not say it"
    )
    parser.add_argument(
        "--portable",
        action="store_true",
        help="write a .fbs that flatc compiles for every language, or name the field that stops it",
    )
    options.add_output(parser)
    parser.add_argument(
        "--root", metavar="TABLE", help="make this the root, and keep only the types that it needs"
    )
    options.add_include(parser)


def may_replace(args: argparse.Namespace) -> str | None:
    """The input that the output may replace: a schema that is written again in its own format."""
    format_name = _FORMATS.get(Path(args.schema[0]).suffix)
    return args.schema[0] if format_name and args.to in (None, format_name) else None


def run(args: argparse.Namespace) -> Status:
    is_json_schema = args.output.endswith(".schema.json")
    format_name = args.to or (
        "jsonschema" if is_json_schema else _FORMATS.get(Path(args.output).suffix)
    )
    if format_name is None:
        raise CommandError(f"choose a format with --to: {', '.join(_CHOICES)}")
    if args.portable and format_name != "fbs":
        raise CommandError("--portable applies only to a .fbs; remove it, or use --to fbs")
    if format_name == "bfbs":
        refuse_terminal(args.output)
    content = _type_tables(args) if format_name == "type-tables" else _schema(args, format_name)
    with output(args.output) as file:
        file.write(content)
    return Status.OK


def _schema(args: argparse.Namespace, format_name: str) -> bytes:
    schema = schemas.load_narrowed(args.schema, args.include, args.root)
    if format_name == "bfbs":
        return schema.to_bfbs()
    if format_name == "jsonschema":
        schemas.root_class(schema, args.schema[0], None)
        return f"{json.dumps(schema.to_json_schema(), indent=2)}\n".encode()
    if format_name == "python":
        return schema.to_python().encode()
    text = schema.to_fbs(portable=args.portable)
    if not args.portable:
        for warning in portability_warnings(schema._contents):
            warn(warning)
    return text.encode()


def _type_tables(args: argparse.Namespace) -> bytes:
    if schemas.names_type_tables(args.schema):
        root, others = schemas.load_type_table(args.schema, args.root), []
    else:
        schema = schemas.load_narrowed(args.schema, args.include, args.root)
        root = fb.type_table(schemas.root_class(schema, args.schema[0], None))
        others = [fb.type_table(schema[name]) for name in schema]
    return f"{json.dumps(root.to_data(*others), indent=2)}\n".encode()
