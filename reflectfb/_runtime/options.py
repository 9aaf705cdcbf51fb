"""The settings of one call."""

from __future__ import annotations

from typing import NamedTuple

import attrs

_SMALLEST_CHARGED_SIZE = 32 * 1024
_LARGEST_LIMIT = 2**30


def _check_limit(_: object, attribute: attrs.Attribute[int], value: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= _LARGEST_LIMIT:
        raise ValueError(f"{attribute.name} must be an int from 1 to 2**30, not {value!r}")


@attrs.frozen(kw_only=True)
class Limits:
    """Bounds on the work that a buffer can cause.

    Args:
        max_depth: How deep tables may nest, the root being 1. Nested buffers count on.
        max_expansion: How many times its own size a buffer may expand to when its offsets
            share data. A buffer under 32 KiB counts as 32 KiB.
    """

    max_depth: int = attrs.field(default=64, validator=_check_limit)
    max_expansion: int = attrs.field(default=64, validator=_check_limit)


DEFAULT_LIMITS = Limits()


class ReadOptions(NamedTuple):
    max_depth: int = DEFAULT_LIMITS.max_depth
    max_expansion: int = DEFAULT_LIMITS.max_expansion
    errors: str = "strict"
    smallest_charged_size: int = _SMALLEST_CHARGED_SIZE

    def budget(self, size: int) -> int:
        """The number of stored bytes that reading a buffer of `size` bytes may visit."""
        smallest = self.smallest_charged_size
        return self.max_expansion * (size if size > smallest else smallest)


class WriteOptions(NamedTuple):
    max_depth: int = DEFAULT_LIMITS.max_depth
    force_defaults: bool = False
    sort_vectors: bool = True
    share: bool = False
    errors: str = "strict"


DEFAULT_READ_OPTIONS = ReadOptions()
DEFAULT_WRITE_OPTIONS = WriteOptions()
