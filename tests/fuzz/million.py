"""Reads damaged buffers of real and random schemas in every way, on both engines.

    python -m tests.fuzz.million --count 1000000 --seed 1

A crash, a hang, a sanitizer's report, a foreign exception or a disagreement is a finding.
"""

import argparse
import collections
import faulthandler
import random
import sys
import time
import traceback

import reflectfb as fb

from ..support import engines
from . import samples
from .checks import read_every_way

_RANDOM_SCHEMAS_A_ROUND = 50
_VALUES = {"real": 20, "random": 4}
_LAYOUTS_OF_A_VALUE, _DAMAGES_OF_A_LAYOUT = 5, 50
_HANG_SECONDS = 120


def batches(seed):
    """For ever: a kind of schema, a root, a layout's framing, and damaged copies of the layout."""
    real, chance = samples.real_roots(), random.Random(seed)
    while True:
        texts = samples.random_texts(_RANDOM_SCHEMAS_A_ROUND, chance.getrandbits(32))
        roots = [("real", root) for root in real]
        roots += [("random", fb.parse_schema(text).root) for text in texts]
        chance.shuffle(roots)
        for kind, root in roots:
            values = samples.rich_values(root, _VALUES[kind], chance.getrandbits(32))
            for value in values * _LAYOUTS_OF_A_VALUE:
                size_prefixed = chance.random() < 0.2
                layout = samples.written(value, chance, size_prefixed=size_prefixed)
                copies = (samples.damaged(layout, chance) for _ in range(_DAMAGES_OF_A_LAYOUT))
                yield kind, root, size_prefixed, list({c.data: c for c in copies}.values())


def run(count, seed, compare_every):
    """Returns the tallies. The Python engine, being slow, reads one buffer in `compare_every`."""
    tally, roots = collections.Counter(), set()
    for kind, root, size_prefixed, batch in batches(seed):
        batch = batch[: count - tally["buffers"]]
        compared = batch[::compare_every]
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
        with engines.using("c"):
            results = {damaged: _read(root, damaged, size_prefixed) for damaged in batch}
        with engines.using("python"):
            for damaged in compared:
                if (result := _read(root, damaged, size_prefixed)) != results[damaged]:
                    _report(root, damaged, f"C: {results[damaged]}\nPython: {result}")
                    results[damaged] = None
        faulthandler.cancel_dump_traceback_later()
        roots.add(root)
        tally.update({"buffers": len(batch), kind: len(batch), "compared": len(compared)})
        tally.update("findings" if r is None else r["verify"][0] for r in results.values())
        if tally["buffers"] >= count or tally["findings"] > 20:
            break
    return {**tally, "schemas": len(roots), "findings": tally["findings"]}


def _read(root, damaged, size_prefixed):
    try:
        return read_every_way(root, damaged.data, size_prefixed=size_prefixed)
    except Exception:
        _report(root, damaged, f"size_prefixed={size_prefixed}\n{traceback.format_exc()}")
        return None


def _report(root, damaged, problem):
    print(fb.schema_of(root).to_fbs()[:3000], damaged.data.hex(), sep="\n")
    print(damaged.description, problem, sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compare-every", type=int, default=10)
    arguments = parser.parse_args()
    faulthandler.enable()
    totals = run(arguments.count, arguments.seed, arguments.compare_every)
    print(totals, f"in {time.process_time() / 60:.1f} CPU minutes")
    sys.exit(bool(totals["findings"]))
