"""The public calls. They load the rest of the package on first use, to keep importing cheap."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._runtime.options import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    import cattrs

    from .shortcuts import Calls

T = TypeVar("T")
Converter = TypeVar("Converter", bound="cattrs.BaseConverter")


def to_json(
    obj: object,
    *,
    indent: int | None = 2,
    ensure_ascii: bool = True,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> str:
    """Write a table, a struct, a union or a view as standard JSON that flatc reads too.

    Every float has the fewest digits that bring back its bits.

    Args:
        indent: Spaces for each level. None puts all on one line.
        ensure_ascii: Escape every character outside ASCII. If false, only control characters
            and stray bytes are escaped.
        force_defaults: Also write scalars that equal their default.
        errors: How to treat text that is not valid Unicode, as in `str.encode`.

    Raises:
        EncodeError: A value is of the wrong type or out of range, or tables nest too deep.
    """
    return _calls.to_json(obj, force_defaults, limits, errors, indent, ensure_ascii)


def to_dict(
    obj: object,
    *,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> dict[str, Any]:
    """What `to_json` writes, as dicts, lists, strings and numbers."""
    return _calls.to_dict(obj, force_defaults, limits, errors)


def from_json(
    cls: type[T],
    text: str | bytes | bytearray,
    *,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> T:
    """Read standard JSON, or the relaxed kind that flatc takes, into objects.

    Args:
        text: Bytes must be UTF-8. A byte order mark is skipped.
        skip_unknown: Pass over keys that the class lacks, which are otherwise refused.
        errors: How to treat strings whose escapes are not UTF-8, as in `bytes.decode`.

    Raises:
        DecodeError: The text is malformed or does not fit `cls`, or a validator refuses a value.
            It gives the path, the line and the column.
    """
    obj: T = _calls.from_json(text, skip_unknown, limits, errors, cls)
    return obj


def from_dict(
    cls: type[T],
    data: object,
    *,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> T:
    """Read what `from_json` reads, given as dicts, lists, strings and numbers.

    `limits.max_expansion` bounds how far parts that occur many times may expand the data.
    """
    obj: T = _calls.from_dict(data, skip_unknown, limits, errors, cls)
    return obj


def configure_converter(
    converter: Converter,
    *,
    force_defaults: bool = False,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Converter:
    """Teach a cattrs converter to treat tables, structs and unions as `to_dict` and `from_dict` do.

    Other classes keep the converter's own rules. A hook that is registered for one table or
    struct class replaces ours wherever that class occurs. Returns the converter.
    """
    from . import running

    running.configure_converter(converter, force_defaults, skip_unknown, limits, errors)
    return converter


class _NotLoaded:
    """Replaces itself on first use. Any test in each call would slow a small message down."""

    def __getattr__(self, name: str) -> object:
        from .shortcuts import Calls

        global _calls
        _calls = Calls()
        return getattr(_calls, name)


_calls = cast("Calls", _NotLoaded())
