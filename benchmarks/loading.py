"""Whether loading costs the same for each field and each schema, and what a lock costs."""

import gc
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import reflectfb as fb
from tests.support.outside import PROJECT

from . import report

_SERIALS = itertools.count()
_TABLE = """
@fb.table{options}
class Table{index}:
    id: int = 0
    name: Annotated[str, MaxLen(80)] = ""
    weight: fb.float32 = 1.0
    created: datetime | None = None
    tags: list[str] | None = None
    previous: {previous} | None = None
"""
_IMPORTS = """
from datetime import datetime
from typing import Annotated
from annotated_types import MaxLen
import reflectfb as fb
"""
_FIRST_USE = """
import time, reflectfb as fb, {module} as module
start = time.perf_counter()
fb.encode(module.Table19())
print(time.perf_counter() - start)
"""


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


def first_uses(rounds):
    """The seconds of a process's first `encode` of 20 tables, without a lock and with one."""
    environment = {**os.environ, "PYTHONPATH": str(PROJECT), "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments):
            return subprocess.check_output(
                [sys.executable, *arguments], cwd=folder, env=environment
            )

        for module, lock in {"plain": "", "locked": '(lock="tables.fbs")'}.items():
            tables = (
                _TABLE.format(
                    options=lock * (index == 19),
                    index=index,
                    previous=f"Table{index - 1}" if index else "str",
                )
                for index in range(20)
            )
            Path(folder, f"{module}.py").write_text(_IMPORTS + "".join(tables))
        python("-m", "reflectfb", "lock", "locked")
        return [
            min(float(python("-c", _FIRST_USE.format(module=module))) for _ in range(rounds))
            for module in ("plain", "locked")
        ]


def run(options):
    plain, locked = first_uses(max(2, options.rounds // 5))
    row = [report.duration(each) for each in (plain, locked, locked - plain)]
    report.table("First use of 20 tables", ["No lock", "Locked", "The check"], [row])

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
