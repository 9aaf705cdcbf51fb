"""Dates, times and durations, each stored as one integer."""

from __future__ import annotations

from datetime import UTC, date, datetime, time, timedelta
from typing import Final

from .._errors import DecodeError, EncodeError
from .._layout import INT32, INT64, Adapted, Form
from .._runtime.coercion import wrong_type

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_INSTANTS = range(
    (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND,
    (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND + 1,
)
_DAYS = range(date.min.toordinal() - _EPOCH_DAY, date.max.toordinal() - _EPOCH_DAY + 1)
_TIMES_OF_DAY = range(timedelta(days=1) // _MICROSECOND)
_OUTSIDE = "outside the years 1 to 9999"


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
        raise EncodeError(
            "expected date, got datetime; its time would be lost, so give .date()",
            code="wrong_type",
        )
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
        raise EncodeError(
            "a time's zone is not stored; give value.replace(tzinfo=None)", code="invalid"
        )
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
        raise EncodeError(
            "parts of a microsecond are not stored; round it, as with .round('us')", code="invalid"
        )
    return count


def _timedelta_from_wire(count: int) -> timedelta:
    return count * _MICROSECOND


TIMES: Final[dict[type, Adapted]] = {
    adapter.python_type: adapter
    for adapter in (
        Adapted(INT64, _datetime_to_wire, _datetime_from_wire, datetime, Form.DATETIME),
        Adapted(INT32, _date_to_wire, _date_from_wire, date, Form.DATE),
        Adapted(INT64, _time_to_wire, _time_from_wire, time, Form.TIME),
        Adapted(INT64, _timedelta_to_wire, _timedelta_from_wire, timedelta, Form.TIMEDELTA),
    )
}
