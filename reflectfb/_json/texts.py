"""The standard texts of dates, times, durations and UUIDs."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Final, NamedTuple
from uuid import UUID

from .._layout import Form

# Years and months have no fixed length, so a timedelta cannot hold them.
_DURATION = re.compile(
    r"""(?P<sign>[-+]?) P (?!$) (?:(?P<weeks>\d{1,20})W)? (?:(?P<days>\d{1,20})D)?
    (?: T (?!$) (?:(?P<hours>\d{1,20})H)? (?:(?P<minutes>\d{1,20})M)?
        (?:(?P<seconds>\d{1,20}) (?:[.,](?P<fraction>\d+))? S)? )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_DURATION_UNITS = ("weeks", "days", "hours", "minutes", "seconds")


class Text(NamedTuple):
    spell: Callable[[Any], str]
    parse: Callable[[str], Any]
    """Raises `ValueError` or `OverflowError` for a text that it cannot read."""
    expected: str
    is_unchanged: Callable[[Any], bool]
    """Whether a value is surely valid, and would be read back from a buffer just as it is."""


def _spell_datetime(value: datetime) -> str:
    return value.isoformat().replace("+00:00", "Z")


def _parse_datetime(text: str) -> datetime:
    # RFC 3339 allows a lowercase T and Z.
    value = datetime.fromisoformat(text.upper())
    if value.tzinfo is None:
        raise ValueError(text)
    return value


def _parse_time(text: str) -> time:
    value = time.fromisoformat(text)
    if value.tzinfo is not None:
        raise ValueError(text)
    return value


def _spell_duration(value: timedelta) -> str:
    size = abs(value)
    days = f"{size.days}D" if size.days else ""
    seconds = f"{size.seconds}.{size.microseconds:06}".rstrip("0").rstrip(".")
    rest = "" if days and seconds == "0" else f"T{seconds}S"
    return f"{'-' if value.days < 0 else ''}P{days}{rest}"


def _parse_duration(text: str) -> timedelta:
    if not (match := _DURATION.fullmatch(text)):
        raise ValueError(text)
    microseconds = int((match["fraction"] or "")[:6].ljust(6, "0"))
    size = timedelta(
        microseconds=microseconds, **{unit: int(match[unit] or 0) for unit in _DURATION_UNITS}
    )
    return -size if match["sign"] == "-" else size


TEXTS: Final = {
    Form.DATETIME: Text(
        _spell_datetime,
        _parse_datetime,
        "a date and time with its offset from UTC, such as '2024-02-29T12:00:00Z'",
        lambda value: type(value) is datetime and value.tzinfo is UTC,
    ),
    Form.DATE: Text(
        date.isoformat,
        date.fromisoformat,
        "a date such as '2024-02-29'",
        lambda value: type(value) is date,
    ),
    Form.TIME: Text(
        time.isoformat,
        _parse_time,
        "a time with no zone, such as '09:30:00'",
        lambda value: type(value) is time and value.tzinfo is None,
    ),
    Form.TIMEDELTA: Text(
        _spell_duration,
        _parse_duration,
        "a duration in days and less, such as 'P1DT2H30.5S'",
        lambda _: False,
    ),
    Form.UUID: Text(
        str,
        UUID,
        "a UUID such as '00112233-4455-6677-8899-aabbccddeeff'",
        lambda value: type(value) is UUID,
    ),
}
