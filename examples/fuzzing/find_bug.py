"""Finds the bug in reader.py with Hypothesis, and shrinks the buffer that shows it."""

from pathlib import Path

from hypothesis import given, settings

import reflectfb as fb
from reflectfb import strategies

from .reader import count_things

Order = fb.load_schema(Path(__file__).with_name("order.fbs"))["Order"]


@settings(database=None, derandomize=True, deadline=None)
@given(strategies.buffers(Order))
def reader_agrees(buffer: bytes) -> None:
    order = fb.decode(Order, buffer)
    assert count_things(buffer) == sum(item.count for item in order.items or ())


if __name__ == "__main__":
    reader_agrees()
