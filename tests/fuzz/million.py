"""Reads damaged buffers of real and random schemas with every reader.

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

from . import samples
from .checks import check_buffer, read_quickly, tight_copy
from .other_readers import READERS, damaged_flexbuffers, read_flexbuffer

_RANDOM_SCHEMAS_A_ROUND = 50
_VALUES = {"real": 10, "random": 3}
_LAYOUTS_OF_A_VALUE, _DAMAGES_OF_A_LAYOUT, _CHANGES_OF_A_LAYOUT = 4, 300, 3000
_PERIODS = {
    "views": 19,
    "FlexBuffers": 23,
    "logs": 53,
    "columns": 101,
    "documents": 149,
    "mutants": 307,
    "guesses": 701,
}
"""`verify` and `decode` read every buffer. The slower readers get one in this many."""
_HANG_SECONDS = 120
_MOST_FINDINGS = 20
_REPORT_EVERY = 100_000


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
                copies = [samples.damaged(layout, chance) for _ in range(_DAMAGES_OF_A_LAYOUT)]
                copies += [
                    samples.changed(layout.data, chance) for _ in range(_CHANGES_OF_A_LAYOUT)
                ]
                yield kind, root, size_prefixed, list({c.data: c for c in copies}.values())


def read(root, data, size_prefixed, turns, flexbuffers):
    """Runs the readers whose turn it is, and says whether the buffer is sound."""
    if "compared" in turns:
        is_sound = check_buffer(root, data, size_prefixed=size_prefixed)
    else:
        is_sound = read_quickly(root, data, size_prefixed=size_prefixed, walk="views" in turns)
    for name in turns & READERS.keys():
        READERS[name](root, tight_copy(data), is_sound, size_prefixed)
    if "FlexBuffers" in turns:
        read_flexbuffer(next(flexbuffers))
    return "sound" if is_sound else "refused"


def run(count, seed, compare_every):
    """Returns the tallies. One buffer in `compare_every` gets all checks, on both engines."""
    tally, roots = collections.Counter(findings=0), set()
    flexbuffers = damaged_flexbuffers(random.Random(seed))
    periods = {**_PERIODS, "compared": compare_every}
    for kind, root, size_prefixed, batch in batches(seed):
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
        for data, description, _ in batch[: count - tally["buffers"]]:
            turns = {name for name, period in periods.items() if not tally["buffers"] % period}
            for name in ("buffers", kind, *turns):
                tally[name] += 1
            try:
                tally[read(root, data, size_prefixed, turns, flexbuffers)] += 1
            except Exception:
                tally["findings"] += 1
                print(fb.schema_of(root).to_fbs()[:3000], data.hex(), description, sep="\n")
                print(f"{size_prefixed=}", traceback.format_exc(), sep="\n", flush=True)
            if tally["buffers"] % _REPORT_EVERY == 0:
                print(dict(tally), file=sys.stderr)
        faulthandler.cancel_dump_traceback_later()
        roots.add(root)
        if tally["buffers"] == count or tally["findings"] > _MOST_FINDINGS:
            break
    return {**tally, "schemas": len(roots)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compare-every", type=int, default=1999)
    arguments = parser.parse_args()
    faulthandler.enable()
    totals = run(arguments.count, arguments.seed, arguments.compare_every)
    print(totals, f"in {time.process_time() / 60:.1f} CPU minutes")
    sys.exit(bool(totals["findings"]))
