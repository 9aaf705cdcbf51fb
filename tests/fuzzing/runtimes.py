"""Counts the mutants of real models that a real runtime loads.

    python -m tests.fuzzing.runtimes LiteRT 100

Each mutant is loaded in a child process with a cap on time and memory. None of them is kept.
"""

import collections
import contextlib
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path

from reflectfb._cli import main

from ..support.outside import corpus

SECONDS, BYTES = 10, 4 * 2**30
REFUSED = 3


def litert():
    from ai_edge_litert.interpreter import Interpreter

    def loads(path):
        Interpreter(model_path=path, num_threads=1).allocate_tensors()
        return True

    return loads


def mnn():
    import MNN

    def loads(path):
        interpreter = MNN.Interpreter(path)
        # MNN fails without raising, so only a run shows that it has a working session.
        return interpreter.runSession(interpreter.createSession({"numThread": 1})) == 0

    return loads


RUNTIMES = {
    "LiteRT": (litert, "tflite/schema.fbs", "tflite/models/*.tflite"),
    "MNN": (mnn, "mnn/current/MNN.fbs", "mnn/models/*.mnn"),
}


def outcome(loads, path):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return {0: "loaded", REFUSED: "refused", -signal.SIGALRM: "too slow"}.get(status, "crashed")
    status = REFUSED
    try:
        signal.alarm(SECONDS)
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        status = 0 if loads(str(path)) else REFUSED
    finally:
        os._exit(status)


def tally(name, count):
    """Of `count` mutants for each model that the runtime loads unchanged."""
    prepare, schema, pattern = RUNTIMES[name]
    loads, total = prepare(), collections.Counter()
    for model in sorted(corpus().glob(pattern)):
        if outcome(loads, model) == "loaded":
            with tempfile.TemporaryDirectory() as folder:
                flags = ["--from", model, "--corpus", folder, "--count", count]
                with open(os.devnull, "w") as quiet, contextlib.redirect_stdout(quiet):
                    assert main(["fuzz", "-s", *map(str, [corpus(schema), *flags])]) == 0
                found = collections.Counter(outcome(loads, path) for path in Path(folder).iterdir())
            print(model.name, dict(found), flush=True)
            total += found
    return total


if __name__ == "__main__":
    totals = tally(sys.argv[1], int(sys.argv[2]))
    print(f"{totals['loaded']} of {totals.total()} loaded: {dict(totals)}")
