"""`dump --flexbuffer` and `encode --flexbuffer`: a FlexBuffer that is a file of its own."""

from __future__ import annotations

import argparse
from typing import Any

from .._errors import DecodeError, EncodeError
from .._lexing import to_text
from . import options
from .status import CommandError, usable_flags

_FLAGS_THAT_APPLY = frozenset(
    {
        "file",
        "output",
        "offset",
        "flexbuffer",
        "compact",
        "natural_utf8",
        "max_depth",
        "max_expansion",
    }
)


def add_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--flexbuffer", action="store_true", help="the buffer is a FlexBuffer, which has no schema"
    )
    parser.set_defaults(default_of=parser.get_default)


def check_flags(args: argparse.Namespace) -> None:
    """Refuse the flags that mean something only for a FlatBuffer."""
    for name, given in vars(args).items():
        if name not in _FLAGS_THAT_APPLY and given != args.default_of(name):
            raise CommandError(f"--{name.replace('_', '-')} does not apply to --flexbuffer")
    usable_flags.intersection_update(_FLAGS_THAT_APPLY)


def read(data: Any, args: argparse.Namespace) -> tuple[Any, list[str]]:
    """A FlexBuffer as plain data, and notes on what JSON cannot show of it."""
    from .._json import flexbuffers
    from .._json.settings import noting_losses

    if not data:
        raise DecodeError("this is empty, and so is not a FlexBuffer", code="malformed")
    try:
        with noting_losses() as losses:
            return flexbuffers.to_plain(bytes(data), options.limits(args), 0), losses
    except EncodeError as error:
        raise error.__cause__ or error from None


def write(text: bytes, args: argparse.Namespace) -> bytes:
    from .._json import flexbuffers, reader

    limits = options.limits(args)
    data = reader.parse(to_text(text), limits, any_value=True)
    return flexbuffers.from_plain(data, limits, 0)
