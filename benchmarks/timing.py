"""Times rivals in turns, with the collector on, and measures their memory."""

import contextlib
import ctypes
import gc
import operator
import os
import re
import statistics
import time
from collections.abc import Callable
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import flatbuffers

import reflectfb as fb
from tests.support import engines

BATCH_SECONDS = 0.03
MOST_KEPT = 20_000


class Call(NamedTuple):
    """One thing to time. Make it with `call`."""

    run: Callable
    """Does it once, and returns the result."""
    repeat: Callable | None
    """Does it `count` times, and returns the seconds for each."""
    engine: str | None = None

    def context(self):
        return engines.using(self.engine) if self.engine else contextlib.nullcontext()


class _Holder:
    """Making one is an allocation that lets a postponed collection start, as real code would."""

    __slots__ = ("result",)


# The expression is written into the loop, so it pays for its lookups as a user's code does.
_PROGRAM = """
def _run():
    return {expression}

def _repeat(_count):
    _start = _clock()
    for _ in _times(None, _count):
        _result = {expression}
        _Holder()
        del _result
    return (_clock() - _start) / _count
"""


def call(expression, *, engine=None, **names):
    """An expression as a user would write it. It can use `fb` and `names`, all as globals."""
    scope = {"fb": fb, "_clock": time.perf_counter, "_times": repeat, "_Holder": _Holder, **names}
    exec(_PROGRAM.format(expression=expression), scope)
    return Call(scope["_run"], scope["_repeat"], engine)


def self_timed(run):
    """Another process, which returns its own seconds for each call."""
    return Call(run, None)


_EMPTY_LOOP = call("None")


def dropping(timed, count):
    """Each result is freed before the next call.

    The loop's own time is taken off. It is measured anew each time, as the machine's speed drifts.
    """
    if timed.repeat is None:
        return timed.run()
    before, seconds, after = (
        _EMPTY_LOOP.repeat(5000),
        timed.repeat(count),
        _EMPTY_LOOP.repeat(5000),
    )
    return seconds - min(before, after)


def keeping(timed, count):
    """The time includes a full collection with all results alive, but not freeing them."""
    count, kept, run = min(count, MOST_KEPT), [], timed.run
    start = time.perf_counter()
    for _ in repeat(None, count):
        kept.append(holder := _Holder())
        holder.result = run()
    gc.collect()
    return (time.perf_counter() - start) / count


def race(calls, rounds, batch=dropping, count=None):
    """Each call's typical seconds.

    A shared machine's speed drifts, so each call is compared with the first one round by round,
    and gets the median of those ratios. Objects that exist already are hidden from the collector.
    """
    counts, samples = {}, {name: [] for name in calls}
    for name, timed in calls.items():
        with timed.context():
            timed.run()
            counts[name] = count or _count_for(timed)
    gc.collect()
    gc.freeze()
    for _ in range(rounds):
        _move_official_classes_in_the_method_cache()
        for name, timed in calls.items():
            with timed.context():
                gc.collect()
                samples[name].append(batch(timed, counts[name]))
    gc.unfreeze()
    first = next(iter(samples.values()))
    return {
        name: statistics.median(first) * statistics.median(map(operator.truediv, seconds, first))
        for name, seconds in samples.items()
    }


def _move_official_classes_in_the_method_cache():
    """A chance collision there can slow the official runtime by a third for a whole run."""
    for module in (flatbuffers.number_types, flatbuffers.table, flatbuffers.builder):
        for cls in vars(module).values():
            if isinstance(cls, type) and cls.__module__ == module.__name__:
                cls.__doc__ = cls.__doc__


def _count_for(timed):
    if timed.repeat is None:
        return 1
    count = 1
    while (seconds := timed.repeat(count)) * count < 0.002:
        count *= 10
    return max(1, round(BATCH_SECONDS / seconds))


def resident(field="VmRSS"):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(work, warm_up=int):
    """How far `work` raises the peak resident memory of a forked copy of this process."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            # Use up the memory that is free but resident, or `work` would get it for nothing.
            ctypes.CDLL(None).malloc_trim(0)
            ballast = []
            for size in (1 << 16, 1024, *range(512, 0, -16)):
                level = resident()
                while resident() < level + (1 << 20):
                    ballast.append(
                        [bytearray(size) for _ in range(max(1, (1 << 18) // (size + 64)))]
                    )
            warm_up()
            gc.freeze()
            Path("/proc/self/clear_refs").write_text("5")
            before = resident()
            work()
            os.write(writing, str(resident("VmHWM") - before).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        growth = int(pipe.read())
    os.waitpid(child, 0)
    return growth
