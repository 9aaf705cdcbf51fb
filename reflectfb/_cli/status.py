"""How a command ends."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import Advice, Error, PathError

# The library's messages name its arguments, which here are flags.
_FLAGS = {
    "Limits(max_depth=": "the limit (--max-depth ",
    "Limits(max_expansion=": "the limit (--max-expansion ",
    "size_prefixed=True": "--size-prefixed",
    "errors='surrogateescape'": "--allow-non-utf8",
    "the errors= that it was decoded with": "--allow-non-utf8",
}

usable_flags: set[str] = set()
"""The running command's flags, by their names in `args`. Advice about any other is left out."""


class Status(enum.IntEnum):
    """Exit statuses, as `diff` and `grep` have them."""

    OK = 0
    FOUND = 1
    """The command did its work and found what it looks for: damage, a difference, a break."""
    FAILED = 2
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class CommandError(Exception):
    """The command cannot do its work. The message is all that the user sees."""


def _as_flag(advice: Advice) -> str | None:
    name = "allow_non_utf8" if advice.option == "errors" else advice.option
    if advice.value is False:
        name = f"no_{name}"
    if name not in usable_flags:
        return None
    flag = f"--{name.replace('_', '-')}"
    is_switch = isinstance(advice.value, bool) or advice.option == "errors"
    return flag if is_switch else f"{flag} {advice.value}"


def explain(error: Error) -> str:
    message = error._message(_as_flag)
    for argument, flag in _FLAGS.items():
        message = message.replace(argument, flag)
    return message


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Say in errors about values which file, or which part of one, they are in."""
    try:
        yield
    except PathError as error:
        raise CommandError(f"{source}: {explain(error)}") from error
