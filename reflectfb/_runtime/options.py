"""The settings of one call."""

from __future__ import annotations

import codecs
import enum
from typing import Final, TypeAlias

import attrs

from .._layout.wire import IDENTIFIER_SIZE
from .._tuples import NamedTuple

SMALLEST_CHARGED_SIZE = 32 * 1024
_NEVER_BORROWED = 2**63 - 1
LARGEST_LIMIT = 2**30


def _check_limit(_: object, attribute: attrs.Attribute[int], value: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= LARGEST_LIMIT:
        raise ValueError(f"{attribute.name} must be an int from 1 to 2**30, not {value!r}")


@attrs.frozen(kw_only=True)
class Limits:
    """Bounds on the work that a buffer can cause.

    Args:
        max_depth: How deep tables may nest, the root being 1; 64 by default. The tables of a
            nested buffer add to the depth of the table that holds it.
        max_expansion: How many times its own size a buffer may expand to when its offsets
            share data; 64 by default. A buffer under 32 KiB counts as 32 KiB.
    """

    max_depth: int = attrs.field(default=64, validator=_check_limit)
    max_expansion: int = attrs.field(default=64, validator=_check_limit)


DEFAULT_LIMITS = Limits()


class ReadOptions(NamedTuple):
    max_depth: int = DEFAULT_LIMITS.max_depth
    max_expansion: int = DEFAULT_LIMITS.max_expansion
    errors: str = "strict"
    smallest_charged_size: int = SMALLEST_CHARGED_SIZE
    smallest_borrowed: int = _NEVER_BORROWED
    """`bytes` and numpy vectors of this many bytes or more decode to slices of the buffer."""

    def budget(self, size: int) -> int:
        """The number of stored bytes that reading a buffer of `size` bytes may visit."""
        smallest = self.smallest_charged_size
        return self.max_expansion * (size if size > smallest else smallest)


def budget_under(limits: Limits, size: int) -> int:
    """`ReadOptions.budget`, for readers of FlexBuffers and other data that need no options."""
    return ReadOptions(max_expansion=limits.max_expansion).budget(size)


class WriteOptions(NamedTuple):
    max_depth: int = DEFAULT_LIMITS.max_depth
    force_defaults: bool = False
    sort_vectors: bool = True
    share: bool = False
    errors: str = "strict"
    max_expansion: int = DEFAULT_LIMITS.max_expansion


class Declared(enum.Enum):
    """The default of `identifier=`: the one that the root's class declares."""

    IDENTIFIER = enum.auto()

    def __repr__(self) -> str:
        return "<the root's own>"


DECLARED: Final = Declared.IDENTIFIER
Identifier: TypeAlias = str | bytes | Declared | None
DEFAULT_READ_OPTIONS = ReadOptions()
DEFAULT_WRITE_OPTIONS = WriteOptions()


def check_errors(errors: str) -> str:
    """Refuse an unknown handler now, and not on the first string that needs it."""
    if errors != "strict":
        codecs.lookup_error(errors)
    return errors


def settings(
    identifier: Identifier = DECLARED, limits: Limits = DEFAULT_LIMITS, errors: str = "strict"
) -> tuple[ReadOptions, bytes | None]:
    """Check the options that every call has. The C engine's fast calls use this too.

    The second result is the identifier to write or expect: empty for none, None for the root's own.
    """
    options = DEFAULT_READ_OPTIONS
    if limits is not DEFAULT_LIMITS or errors != "strict":
        options = ReadOptions(limits.max_depth, limits.max_expansion, check_errors(errors))
    if identifier is DECLARED:
        return options, None
    if identifier is None:
        return options, b""
    encoded = identifier.encode() if isinstance(identifier, str) else identifier
    if not isinstance(encoded, bytes) or len(encoded) != IDENTIFIER_SIZE:
        raise ValueError(f"an identifier has exactly 4 bytes, unlike {identifier!r}")
    return options, encoded
