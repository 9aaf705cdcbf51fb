"""Whether loading costs the same for each field and each schema, however many there are."""

import gc
import itertools
import sys
import time

import reflectfb as fb

from . import report

_SERIALS = itertools.count()


def load_and_use(field_count):
    """Load a schema that this process has not seen, and round-trip a value of it."""
    serial = next(_SERIALS)
    fields = "".join(f"f{serial}_{index}: byte;" for index in range(field_count))
    table = fb.parse_schema(f"table T {{ {fields} }}")["T"]
    fb.decode(table, fb.encode(table()))


def seconds(field_count, schema_count):
    start = time.perf_counter()
    for _ in range(schema_count):
        load_and_use(field_count)
    return time.perf_counter() - start


def run(options):
    load_and_use(1)
    rows = []
    for count in (200, 2_000, 20_000):
        taken = seconds(count, 1)
        rows.append([f"{count:,}", report.duration(taken), report.duration(taken / count)])
    report.table("Loading one wide table", ["Fields", "Load and round trip", "Per field"], rows)

    rows = []
    for batch in range(1, 4):
        gc.collect()
        blocks = sys.getallocatedblocks()
        taken = seconds(1, 1_500)
        gc.collect()
        rows.append([str(batch), report.duration(taken), str(sys.getallocatedblocks() - blocks)])
    report.table("Loading 1,500 different schemas", ["Batch", "Time", "Objects left behind"], rows)
