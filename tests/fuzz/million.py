"""Reads damaged buffers of real and random schemas with every reader.

    python -m tests.fuzz.million --count 1000000 --seed 1

Each buffer goes through `verify`, `decode`, writing back, outside data, the search for a log's next
record, and the mutator. The other readers take turns.

A crash, a hang, a sanitizer's report, a foreign exception or a disagreement is a finding.
"""

import argparse
import collections
import faulthandler
import functools
import itertools
import os
import random
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import reflectfb as fb
from reflectfb import fuzzing
from reflectfb.strategies._buffers import with_sites

from . import outside_data, samples
from .checks import check_buffer, read_quickly, tight_copy
from .other_readers import (
    READERS,
    damaged_flexbuffers,
    mutate,
    read_flexbuffer,
    search_log,
    write_back,
)

_RANDOM_SCHEMAS_A_ROUND = 50
_LAYOUTS_OF_A_VALUE = 4
_VALUES = {"real": 10, "random": 3}
_MODELS_AFTER_A_SCHEMA = 3
_PERIODS = {"views": 19, "FlexBuffers": 23, "logs": 53, "columns": 101, "guesses": 701}
"""These readers get one buffer in so many."""
_COPIES = 400
_HANG_SECONDS = 300
_MOST_FINDINGS = 20
_REPORT_EVERY = 20_000


class Original(NamedTuple):
    """A sound buffer, of which damaged copies are made."""

    kind: str
    root: type
    size_prefixed: bool
    layout: object
    record: bytes
    """A sound record of the same class, for a log."""


def originals(chance):
    """For ever: values of real and random schemas in several layouts, and models between them."""
    real = samples.real_roots()
    while True:
        texts = samples.random_texts(_RANDOM_SCHEMAS_A_ROUND, chance.getrandbits(32))
        roots = [("real", root) for root in real]
        roots += [("random", fb.parse_schema(text).root) for text in texts]
        chance.shuffle(roots)
        for kind, root in roots:
            values = samples.rich_values(root, _VALUES[kind], chance.getrandbits(32))
            record = fb.encode(values[0], size_prefixed=True)
            for value in values * _LAYOUTS_OF_A_VALUE:
                size_prefixed = chance.random() < 0.2
                layout = samples.written(value, chance, size_prefixed=size_prefixed)
                yield Original(kind, root, size_prefixed, layout, record)
            for _ in range(_MODELS_AFTER_A_SCHEMA):
                cls, data = outside_data.model(chance)
                record = outside_data.record(cls)
                yield Original("model", cls, False, with_sites(cls, data, False), record)


def damaged_copies(layout, count, chance):
    """Half are damaged where the format is weak, and half anywhere. No two are the same."""
    copies = [samples.damaged(layout, chance) for _ in range(count // 2)]
    copies += [samples.changed(layout.data, chance) for _ in range(count // 2)]
    return list({copy.data: copy for copy in copies}.values())


def read(original, data, mutator, turns, tally):
    """Runs the readers that get every buffer, and those whose turn it is."""
    _, root, size_prefixed, _, record = original
    if "compared" in turns:
        is_sound = check_buffer(root, data, size_prefixed=size_prefixed)
    else:
        is_sound = read_quickly(root, data, size_prefixed=size_prefixed, walk="views" in turns)
    tally["sound" if is_sound else "refused"] += 1
    # The buffer seeds the edits, so that a finding can be repeated from its bytes.
    tight, chance = tight_copy(data), random.Random(data)
    tally["edits saved"] += write_back(root, tight, is_sound, size_prefixed, chance)
    tally["outside replaced"] += outside_data.read_outside(root, tight, size_prefixed, chance)
    search_log(root, data, record, size_prefixed)
    mutate(root, data, size_prefixed, mutator, chance)
    for name in turns & READERS.keys():
        READERS[name](root, tight, is_sound, size_prefixed)


def run(count, seed, compare_every, copies=_COPIES):
    """Returns the tallies. One buffer in `compare_every` gets all checks, on both engines."""
    tally, roots, chance = collections.Counter(findings=0), set(), random.Random(seed)
    flexbuffers = damaged_flexbuffers(random.Random(seed))
    periods = {**_PERIODS, "compared": compare_every}
    for original in originals(chance):
        kind, root, size_prefixed, layout, record = original
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
        mutator = fuzzing.mutator(root, layout.data, size_prefixed=size_prefixed)
        batch = damaged_copies(layout, copies, chance)
        for data, description, _ in batch[: count - tally["buffers"]]:
            turns = {name for name, period in periods.items() if not tally["buffers"] % period}
            for name in ("buffers", kind, *turns):
                tally[name] += 1
            try:
                read(original, data, mutator, turns, tally)
                if "FlexBuffers" in turns:
                    read_flexbuffer(next(flexbuffers))
            except Exception:
                tally["findings"] += 1
                print(fb.schema_of(root).to_fbs()[:10_000], data.hex(), description, sep="\n")
                print(f"{size_prefixed=}", f"record={record.hex()}", sep="\n")
                print(traceback.format_exc(), flush=True)
            if tally["buffers"] % _REPORT_EVERY == 0:
                print(dict(tally), file=sys.stderr)
        faulthandler.cancel_dump_traceback_later()
        roots.add(root)
        if tally["buffers"] == count or tally["findings"] > _MOST_FINDINGS:
            break
    return {**tally, "schemas": len(roots)}


def run_jobs(jobs, count, seed, compare_every, copies):
    """Shares the buffers out among processes, each with its own seed, and adds up the tallies."""
    shares = [len(range(job, count, jobs)) for job in range(jobs)]
    job = functools.partial(run, compare_every=compare_every, copies=copies)
    totals = collections.Counter()
    with ProcessPoolExecutor(jobs, initializer=faulthandler.enable) as pool:
        for tally in pool.map(job, shares, itertools.count(seed)):
            totals.update(tally)
    return dict(totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first job")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--compare-every", type=int, default=1999)
    parser.add_argument("--copies", type=int, default=_COPIES, help="of each sound buffer")
    totals = run_jobs(**vars(parser.parse_args()))
    print(totals)
    sys.exit(bool(totals["findings"]))
