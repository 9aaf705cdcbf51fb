"""Free-threaded Python: one thread against this Python, and two threads against one.

The figures are taken in processes of their own, which run this module.
"""

import json
import os
import pickle
import statistics
import subprocess
import sys
import threading
import time
import timeit

import reflectfb as fb

from . import workloads
from .report import duration, table

_BATCH_SECONDS = 0.01
_WORKLOADS = (workloads.message, workloads.nested_tables, workloads.python_types, workloads.graph)
_CALLS = {
    "encode": "fb.encode(value)",
    "decode": "fb.decode(cls, data)",
    "verify": "fb.verify(cls, data)",
    "to_json": "fb.to_json(value)",
    "from_json": "fb.from_json(cls, text)",
}
_SHARED = workloads.message()
# It shares nothing and does not call us, so it shows what this Python and this machine allow.
_CONTROL = "[[data[:n] for n in (8, 9, 10)], {1: text + '.'}]"


def _timer(statement, make):
    """Each thread has its own message, as each would handle its own request."""
    # Without the copy, all threads would hold the very numbers that `make` has as constants.
    value = pickle.loads(pickle.dumps(make()))
    names = {"cls": type(value), "data": fb.encode(value), "text": fb.to_json(value)}
    setup = "value, cls, data, text, shared = value_, cls_, data_, text_, shared_"
    given = {
        f"{name}_": each for name, each in {**names, "value": value, "shared": _SHARED}.items()
    }
    return timeit.Timer(statement, setup, globals={"fb": fb, **given})


def _on_threads(statement, make, threads, count):
    """The seconds from the first thread's start to the last one's end, for `count` calls in all."""
    ready, times = threading.Barrier(threads), []

    def work(number):
        if hasattr(os, "sched_setaffinity"):
            # A batch may be over before the scheduler has moved two new threads apart.
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, [cores[number % len(cores)]])
        timer = _timer(statement, make)
        timer.timeit(count // 10 + 1)
        ready.wait()
        times.append(time.perf_counter())
        timer.timeit(count // threads)
        times.append(time.perf_counter())

    workers = [threading.Thread(target=work, args=[n]) for n in range(threads)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return max(times) - min(times)


def _serve():
    """For each line with a statement, a workload and a number of threads, print a call's time."""
    for line in sys.stdin:
        statement, workload, threads = json.loads(line)
        make = getattr(workloads, workload)
        count = 2 + 2 * int(_BATCH_SECONDS / 2 / min(_timer(statement, make).repeat(3, 3)) * 3)
        print(_on_threads(statement, make, threads, count) / count, flush=True)


def _ask(process, *question):
    print(json.dumps(question), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def _start(python):
    command = [python, "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _figures(rounds):
    """The machine's speed drifts, so a ratio is the median of those within each round."""
    gil, one, two = zip(*((gil, one / gil, two / one) for gil, one, two in rounds), strict=True)
    return duration(statistics.median(gil)), *(f"{statistics.median(r):.2f}" for r in (one, two))


def run(options):
    if not options.free_threaded:
        print("\nTo measure threads, name a free-threaded Python with --free-threaded.")
        return
    cases = {"plain Python, as a control": (_CONTROL, workloads.message.__name__)} | {
        f"{make.__name__}: `{call}`": (statement, make.__name__)
        for make in _WORKLOADS
        for call, statement in _CALLS.items()
    }
    cases["`encode` of one message that both hold"] = (
        "fb.encode(shared)",
        workloads.message.__name__,
    )
    rounds = {name: [] for name in cases}
    with _start(sys.executable) as usual, _start(options.free_threaded) as free:
        # A row's rounds are spread over the whole run, so that a slow spell spoils few of them.
        for _ in range(options.rounds):
            for name, case in cases.items():
                ways = (usual, 1), (free, 1), (free, 2)
                rounds[name].append([_ask(process, *case, threads) for process, threads in ways])
    rows = [(name, *_figures(seconds)) for name, seconds in rounds.items()]
    header = "", "with the GIL", "without, on one thread", "two threads over one"
    table("Free-threaded Python", header, rows)


if __name__ == "__main__":
    _serve()
