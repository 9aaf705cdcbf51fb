"""The flags that several commands share."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import Any, TypedDict, cast

from .._layout.wire import IDENTIFIER_SIZE
from .._paths import Selector, parse
from .._runtime.options import DECLARED, DEFAULT_LIMITS, LARGEST_LIMIT, Identifier, Limits
from .files import STANDARD

WHOLE_SCHEMAS = "a .fbs or .bfbs file, module:Class or file.py:Class"


class BufferOptions(TypedDict):
    """Keyword arguments that `encode`, `decode`, `verify` and `view` all take."""

    size_prefixed: bool
    identifier: Identifier
    limits: Limits
    errors: str


def add_schema(
    parser: argparse.ArgumentParser, *, may_guess: bool = False, required: bool = True
) -> None:
    """Add --schema, --root and -I."""
    group = parser.add_argument_group("schema")
    others = "; or saved type tables (.json), or generated C++ headers (.h; repeat for each)"
    guess = "; without it, the types are guessed"
    group.add_argument(
        "-s",
        "--schema",
        action="append",
        required=required,
        help=WHOLE_SCHEMAS + others + (guess if may_guess else ""),
    )
    group.add_argument("--root", metavar="TABLE", help="the root table, if not the schema's own")
    add_include(group)


def add_include(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "-I",
        "--include",
        action="append",
        default=[],
        metavar="DIR",
        help="also look here for included schemas; may be repeated",
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        default=STANDARD,
        metavar="OUT",
        help="write to this file, which changes only on success (default: standard output)",
    )


def add_buffer_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the flags that `buffer_options` reads."""
    group = parser.add_argument_group("buffer")
    group.add_argument("--size-prefixed", action="store_true", help="it starts with its size")
    identifier = group.add_mutually_exclusive_group()
    identifier.add_argument(
        "--identifier",
        type=_identifier,
        default=DECLARED,
        metavar="ABCD",
        help="its file identifier, if not the schema's",
    )
    identifier.add_argument(
        "--no-identifier",
        action="store_const",
        const=None,
        default=DECLARED,
        dest="identifier",
        help="neither check nor write a file identifier",
    )
    group.add_argument(
        "--allow-non-utf8", action="store_true", help="keep the bytes of strings that are not UTF-8"
    )
    add_limits(group)
    return group


def add_offset(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--offset",
        type=_offset,
        default=0,
        metavar="N",
        help="skip a container's first bytes, such as 4096 or 0x1000; positions count from there",
    )


def add_limits(group: argparse._ActionsContainer) -> None:
    """Add the flags that `limits` reads."""
    group.add_argument(
        "--max-depth",
        type=_limit,
        default=DEFAULT_LIMITS.max_depth,
        metavar="N",
        help="how deep tables may nest (default: %(default)s)",
    )
    group.add_argument(
        "--max-expansion",
        type=_limit,
        default=DEFAULT_LIMITS.max_expansion,
        metavar="N",
        help="how many times its size shared data may expand it to (default: %(default)s)",
    )


def limits(args: argparse.Namespace) -> Limits:
    return Limits(max_depth=args.max_depth, max_expansion=args.max_expansion)


def json_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments that `to_json` and `from_json` both take."""
    return {
        "limits": limits(args),
        "errors": "surrogateescape" if args.allow_non_utf8 else "strict",
    }


def buffer_options(args: argparse.Namespace) -> BufferOptions:
    framing = {"size_prefixed": args.size_prefixed, "identifier": args.identifier}
    return cast("BufferOptions", framing | json_options(args))


def encode_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `encode`, from the flags of that command."""
    layout = {"force_defaults": args.force_defaults, "sort_vectors": not args.no_sort_vectors}
    return {**layout, "share": args.share, **buffer_options(args)}


def path(text: str) -> list[Selector]:
    """An argument type."""
    try:
        return parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    """An argument type."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def _offset(text: str) -> int:
    with suppress(ValueError):
        if (number := int(text, 10 if text.isdecimal() else 0)) >= 0:
            return number
    raise argparse.ArgumentTypeError(f"expected a number of bytes, got {text!r}")


def _limit(text: str) -> int:
    if (number := positive(text)) > LARGEST_LIMIT:
        raise argparse.ArgumentTypeError(f"the most is {LARGEST_LIMIT}, unlike {text}")
    return number


def _identifier(text: str) -> bytes:
    encoded = text.encode(errors="surrogateescape")
    if len(encoded) != IDENTIFIER_SIZE:
        raise argparse.ArgumentTypeError(f"an identifier has exactly 4 bytes, unlike {text!r}")
    return encoded
