"""How a command ends: its exit status, and the wording of an error."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import Advice, Error, PathError
from .._runtime.messages import KEEP_BYTES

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


def explain(error: Error) -> str:
    """The error's message, with flags in place of Python's arguments."""
    return error._message(_as_flag)


def _as_flag(advice: Advice) -> str | None:
    name, value = advice.option, advice.value
    if value == KEEP_BYTES.value:
        name, value = "allow_non_utf8", True
    elif value is False:
        name, value = f"no_{name}", True
    if name not in usable_flags:
        return None
    flag = f"--{name.replace('_', '-')}"
    return flag if value is True or value is ... else f"{flag} {value}"


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Say in errors about values which file, or which part of one, they are in."""
    try:
        yield
    except PathError as error:
        raise CommandError(f"{source}: {explain(error)}") from error
