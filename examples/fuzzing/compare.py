"""Counts the runs that a fuzzer needs for each planted fault, with the mutator and without.

python -m examples.fuzzing.compare FOLDER atheris --seeds 10 --runs 1000000
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .build import SCHEMA

FAULTS = {11: "rank", 12: "options", 13: "weights", 14: "stride", 15: "axis"}


def atheris(folder: Path, seed: int, runs: int, has_mutator: bool) -> dict[int, int]:
    """For each fault that is found, the run that first met it."""
    command = [sys.executable, "-m", "examples.fuzzing.with_atheris", str(folder)]
    command += [f"-seed={seed}", f"-runs={runs}", *["--without-mutator"] * (not has_mutator)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {int(fault): int(run) for fault, run in re.findall(r"fault (\d+) at run (\d+)", printed)}


def afl(folder: Path, seed: int, runs: int, has_mutator: bool) -> dict[int, int]:
    """For each fault that is found, the run that first met it."""
    # These let AFL++ start on a machine that has not been tuned for it.
    switches = ["AFL_SKIP_CPUFREQ", "AFL_NO_AFFINITY", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"]
    environment = os.environ | dict.fromkeys([*switches, "AFL_DISABLE_TRIM"], "1")
    if has_mutator:
        environment |= {
            "AFL_PYTHON_MODULE": "reflectfb.fuzzing",
            "AFL_CUSTOM_MUTATOR_ONLY": "1",
            "REFLECTFB_SCHEMA": str(SCHEMA),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
    found: dict[int, int] = {}
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
        command = ["afl-fuzz", "-i", str(folder / "seeds"), "-o", out, "-t", "5000"]
        command += ["-s", str(seed), "-E", str(runs), "--", str(folder / "runtime-afl")]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as fuzzer:
            while len(found) < len(FAULTS) and fuzzer.returncode is None:
                time.sleep(0.5)
                fuzzer.poll()
                found = _first_crashes(folder, Path(out))
            if fuzzer.returncode:
                log.seek(0)
                sys.exit(log.read())
            fuzzer.terminate()
    return found


def _first_crashes(folder: Path, out: Path) -> dict[int, int]:
    """AFL++ puts the number of runs so far into the name of each crash."""
    found: dict[int, int] = {}
    for crash in sorted(out.glob("default/crashes/id*")):
        printed = subprocess.run([folder / "runtime", crash], capture_output=True, text=True).stderr
        if (fault := re.search(r"fault (\d+)", printed)) and (
            run := re.search(r"execs:(\d+)", crash.name)
        ):
            found.setdefault(int(fault[1]), int(run[1]))
    return found


def main() -> None:
    fuzzers = {"atheris": atheris, "afl": afl}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where examples.fuzzing.build wrote")
    parser.add_argument("fuzzer", choices=fuzzers)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=1_000_000, help="the most for one seed")
    args = parser.parse_args()
    print(f"| Median runs | {' | '.join(FAULTS.values())} | all five |\n|---|{'--:|' * 6}")
    for has_mutator in (True, False):
        rows = []
        for seed in range(1, args.seeds + 1):
            found = fuzzers[args.fuzzer](args.folder, seed, args.runs, has_mutator)
            row = [found.get(fault, math.inf) for fault in FAULTS]
            rows.append([*row, max(row)])
        medians = map(statistics.median, zip(*rows, strict=True))
        cells = [f"{runs:,.0f}" if runs < math.inf else f"over {args.runs:,}" for runs in medians]
        name = f"{args.fuzzer} {'with' if has_mutator else 'without'} the mutator"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
