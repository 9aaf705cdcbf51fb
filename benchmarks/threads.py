"""Free-threaded Python: one thread against this Python, and two threads against one.

The figures are taken in processes of their own, which run this module.
"""

import json
import os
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


def _timer(statement, make):
    """Each thread makes its own message, as each would handle its own request."""
    value = make()
    names = {"cls": type(value), "data": fb.encode(value), "text": fb.to_json(value)}
    setup = "value, cls, data, text = value_, cls_, data_, text_"
    given = {f"{name}_": each for name, each in {**names, "value": value}.items()}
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
    """For each line that names a call, a workload and a number of threads, print a call's time."""
    for line in sys.stdin:
        call, workload, threads = json.loads(line)
        statement, make = _CALLS[call], getattr(workloads, workload)
        count = 2 + 2 * int(_BATCH_SECONDS / 2 / min(_timer(statement, make).repeat(3, 3)) * 3)
        print(_on_threads(statement, make, threads, count) / count, flush=True)


def _ask(process, *question):
    print(json.dumps(question), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def _start(python):
    command = [python, "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run(options):
    if not options.free_threaded:
        print("\nTo measure threads, name a free-threaded Python with --free-threaded.")
        return
    rows = []
    with _start(sys.executable) as usual, _start(options.free_threaded) as free:
        for make in _WORKLOADS:
            for call in _CALLS:
                rounds = [
                    [_ask(process, call, make.__name__, threads) for process, threads in cases]
                    for cases in [((usual, 1), (free, 1), (free, 2))] * options.rounds
                ]
                gil, one, two = map(min, zip(*rounds, strict=True))
                ratios = f"{one / gil:.2f}", f"{two / one:.2f}"
                rows.append((f"{make.__name__}: `{call}`", duration(gil), *ratios))
    header = "", "with the GIL", "without, on one thread", "two threads over one"
    table("Free-threaded Python", header, rows)


if __name__ == "__main__":
    _serve()
