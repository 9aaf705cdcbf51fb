"""Dates, times and durations, each stored as one integer."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta

from .._errors import DecodeError, EncodeError
from .._layout import INT32, INT64, Adapted, Form, Text
from .._runtime.coercion import wrong_type

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_FIRST, _LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_INSTANTS = range((_FIRST - _EPOCH) // _MICROSECOND, (_LAST - _EPOCH) // _MICROSECOND + 1)
_DAYS = range(date.min.toordinal() - _EPOCH_DAY, date.max.toordinal() - _EPOCH_DAY + 1)
_TIMES_OF_DAY = range(timedelta(days=1) // _MICROSECOND)
_OUTSIDE = "outside the years 1 to 9999"
_LONGEST = timedelta(microseconds=INT64.maximum)
# Years and months have no fixed length, so a timedelta cannot hold them.
_DURATION = re.compile(
    r"""(?P<sign>[-+]?) P (?!$) (?:(?P<weeks>\d{1,20})W)? (?:(?P<days>\d{1,20})D)?
    (?: T (?!$) (?:(?P<hours>\d{1,20})H)? (?:(?P<minutes>\d{1,20})M)?
        (?:(?P<seconds>\d{1,20}) (?:[.,](?P<fraction>\d+))? S)? )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_DURATION_UNITS = ("weeks", "days", "hours", "minutes", "seconds")


def _datetime_to_wire(value: object) -> int:
    if not isinstance(value, datetime):
        raise wrong_type("datetime", value)
    if value.utcoffset() is None:
        raise EncodeError(
            "this datetime has no time zone, so it names no instant; "
            "use value.astimezone() if it is local, or value.replace(tzinfo=datetime.UTC)",
            code="invalid",
        )
    count = _timedelta_to_wire(value - _EPOCH)
    if count not in _INSTANTS:
        raise EncodeError(
            f"in UTC this datetime is {_OUTSIDE}, so it could not be read back", code="out_of_range"
        )
    return count


def _datetime_from_wire(count: int) -> datetime:
    if count not in _INSTANTS:
        raise DecodeError(f"{count} microseconds from 1970 is {_OUTSIDE}", code="out_of_range")
    return _EPOCH + count * _MICROSECOND


def _date_to_wire(value: object) -> int:
    if isinstance(value, datetime):
        reason = "expected date, got datetime; its time would be lost, so give .date()"
        raise EncodeError(reason, code="wrong_type")
    if not isinstance(value, date):
        raise wrong_type("date", value)
    return value.toordinal() - _EPOCH_DAY


def _date_from_wire(days: int) -> date:
    if days not in _DAYS:
        raise DecodeError(f"{days} days from 1970 is {_OUTSIDE}", code="out_of_range")
    return date.fromordinal(_EPOCH_DAY + days)


def _time_to_wire(value: object) -> int:
    if not isinstance(value, time):
        raise wrong_type("time", value)
    if value.tzinfo is not None:
        reason = "a time's zone is not stored; give value.replace(tzinfo=None)"
        raise EncodeError(reason, code="invalid")
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond


def _time_from_wire(count: int) -> time:
    if count not in _TIMES_OF_DAY:
        raise DecodeError(
            f"{count} microseconds from midnight is not a time of day", code="out_of_range"
        )
    return (_EPOCH + count * _MICROSECOND).time()


def _timedelta_to_wire(value: object) -> int:
    if not isinstance(value, timedelta):
        raise wrong_type("timedelta", value)
    count, finer = divmod(value, _MICROSECOND)
    # Only a subclass, such as pandas' Timedelta, can be finer.
    if finer:
        reason = "parts of a microsecond are not stored; round it, as with .round('us')"
        raise EncodeError(reason, code="invalid")
    return count


def _timedelta_from_wire(count: int) -> timedelta:
    return count * _MICROSECOND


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


_DATETIME = Form(
    "datetime.datetime",
    "An instant, in microseconds since 1970-01-01 UTC.",
    text=Text(
        _spell_datetime,
        _parse_datetime,
        "a date and time with its offset from UTC, such as '2024-02-29T12:00:00Z'",
        lambda value: type(value) is datetime and value.tzinfo is UTC,
    ),
    json_schema={"format": "date-time"},
    arrow=lambda pa: pa.timestamp("us", "UTC"),
    limits=(_FIRST, _LAST),
    has_arbitrary_zero=True,
    in_c=("DATETIME", _EPOCH),
)
_DATE = Form(
    "datetime.date",
    "A date, in days since 1970-01-01.",
    text=Text(
        date.isoformat,
        date.fromisoformat,
        "a date such as '2024-02-29'",
        lambda value: type(value) is date,
    ),
    json_schema={"format": "date"},
    arrow=lambda pa: pa.date32(),
    limits=(date.min, date.max),
    has_arbitrary_zero=True,
    sorts_as_stored=True,
    in_c=("DATE", _EPOCH.date()),
)
_TIME = Form(
    "datetime.time",
    "A time of day, in microseconds since midnight.",
    text=Text(
        time.isoformat,
        _parse_time,
        "a time with no zone, such as '09:30:00'",
        lambda value: type(value) is time and value.tzinfo is None,
    ),
    # The format "time" demands a zone.
    json_schema={"pattern": r"^[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"},
    arrow=lambda pa: pa.time64("us"),
    limits=(time.min, time.max),
)
_TIMEDELTA = Form(
    "datetime.timedelta",
    "A duration, in microseconds.",
    text=Text(
        _spell_duration,
        _parse_duration,
        "a duration in days and less, such as 'P1DT2H30.5S'",
        lambda _: False,
    ),
    # The format "duration" has no sign and no fraction.
    json_schema={"pattern": r"^-?P([0-9]+D)?(T([0-9]+H)?([0-9]+M)?([0-9]+(\.[0-9]+)?S)?)?$"},
    arrow=lambda pa: pa.duration("us"),
    limits=(-_LONGEST, _LONGEST),
)
_ENTRIES = [
    Adapted(INT64, _datetime_to_wire, _datetime_from_wire, datetime, _DATETIME),
    Adapted(INT32, _date_to_wire, _date_from_wire, date, _DATE),
    Adapted(INT64, _time_to_wire, _time_from_wire, time, _TIME),
    Adapted(INT64, _timedelta_to_wire, _timedelta_from_wire, timedelta, _TIMEDELTA),
]


def entries(_: str) -> list[Adapted]:
    return _ENTRIES
