"""Times rivals in turns, with the collector on, and measures their memory."""

import contextlib
import ctypes
import functools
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
    run: Callable
    """Takes no arguments."""
    engine: str | None = None
    times_itself: bool = False
    """Whether `run` is another process, which returns its own seconds per call."""

    def context(self):
        return engines.using(self.engine) if self.engine else contextlib.nullcontext()


def ours(function, *arguments, engine="c"):
    """One of our public calls, bound once as the peers' are."""
    with engines.using(engine):
        return Call(functools.partial(getattr(fb, function), *arguments), engine)


def theirs(function, *arguments):
    return Call(functools.partial(function, *arguments))


class _Kept:
    """Making one is an allocation that lets a postponed collection start, as real code would."""

    __slots__ = ("result",)


def dropping(run, count):
    start = time.perf_counter()
    for _ in repeat(None, count):
        run()
    return (time.perf_counter() - start) / count


def keeping(run, count):
    """The time includes a full collection with all results alive, but not freeing them."""
    count, kept = min(count, MOST_KEPT), []
    start = time.perf_counter()
    for _ in repeat(None, count):
        kept.append(holder := _Kept())
        holder.result = run()
    gc.collect()
    return (time.perf_counter() - start) / count


def race(calls, rounds, batch=dropping, count=None):
    """Each call's typical seconds.

    A shared machine's speed drifts, so each call is compared with the first one round by round,
    and gets the median of those ratios. Objects that exist already are hidden from the collector.
    """
    counts, samples = {}, {name: [] for name in calls}
    for name, call in calls.items():
        with call.context():
            call.run()
            counts[name] = count or _count_for(call)
    gc.collect()
    gc.freeze()
    for _ in range(rounds):
        _move_official_classes_in_the_method_cache()
        for name, call in calls.items():
            with call.context():
                gc.collect()
                samples[name].append(
                    call.run() if call.times_itself else batch(call.run, counts[name])
                )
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


def _count_for(call):
    count = 1
    while not call.times_itself and (seconds := dropping(call.run, count)) * count < 0.002:
        count *= 10
    return 1 if call.times_itself else max(1, round(BATCH_SECONDS / seconds))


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
