import asyncio
import contextlib
import struct

import pytest

import reflectfb as fb

from .records import Tick, records, starts, ticks, with_bad_text

VALUES = ticks(5)
RECORDS = records(VALUES)
STARTS = starts(RECORDS)
DATA = b"".join(RECORDS)


def received(data, *, closes=True, **options):
    """What arrives when `data` is sent three bytes at a time."""

    async def send(reader):
        for start in range(0, len(data), 3):
            reader.feed_data(data[start : start + 3])
            await asyncio.sleep(0)
        if closes:
            reader.feed_eof()

    async def main():
        reader = asyncio.StreamReader()
        sender = asyncio.create_task(send(reader))
        async with asyncio.timeout(60):
            values = [value async for value in fb.aiter_decode(Tick, reader, **options)]
        await sender
        return values

    return asyncio.run(main())


def test_records_arrive_in_pieces():
    assert received(DATA) == VALUES
    assert received(b"") == []


@pytest.mark.parametrize(("kept", "reason"), [(2, "ends inside the size prefix"), (9, "is cut")])
def test_a_cut_record(kept, reason):
    with pytest.raises(fb.DecodeError, match=f"in record 4, the stream {reason}") as caught:
        received(DATA[: STARTS[4] + kept])
    assert caught.value.offset == STARTS[4]


def test_a_large_prefix_is_refused_without_waiting_for_its_bytes():
    with pytest.raises(fb.DecodeError, match=r"in record 1, .* more than max_size=16777216"):
        received(RECORDS[0] + struct.pack("<I", 2**24 + 1), closes=False)


def test_max_size_admits_a_record_of_exactly_that_size():
    size = len(RECORDS[4]) - 4
    assert received(RECORDS[4], max_size=size) == [VALUES[4]]
    with pytest.raises(fb.DecodeError, match="max_size"):
        received(RECORDS[4], max_size=size - 1)


def test_on_error_goes_on_after_a_damaged_record():
    bad, position = with_bad_text(RECORDS[1])
    errors = []
    values = received(RECORDS[0] + bad + RECORDS[2] + b"\x01", on_error=errors.append)
    assert values == [VALUES[0], VALUES[2]]
    assert [error.offset for error in errors] == [STARTS[1] + position, STARTS[3]]


def test_a_wait_that_times_out_loses_nothing():
    async def main():
        reader, values = asyncio.StreamReader(), []
        records = fb.aiter_decode(Tick, reader)
        for start in range(0, len(DATA), 7):
            reader.feed_data(DATA[start : start + 7])
            with contextlib.suppress(TimeoutError):
                values.append(await asyncio.wait_for(anext(records), 0.001))
        reader.feed_eof()
        return values + [value async for value in records]

    assert asyncio.run(main()) == VALUES
