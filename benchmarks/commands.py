"""The time and memory of `reflectfb inspect` on many tiny tables."""

import contextlib
import tempfile
import time
from pathlib import Path

import reflectfb as fb
from reflectfb._cli import main

from . import report, timing

SCHEMA = "table Item { n: int; } table Items { items: [Item]; } root_type Items;"


def run(options):
    header = ["", "input", "output", "time", "peak memory", "times input and output"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        report.table("Commands on tiny tables", header, _rows())


def _rows():
    Path("items.fbs").write_text(SCHEMA)
    _write("million.bin", range(1_000_000))
    yield _row("`inspect` of a million", ["inspect", "million.bin", "-o", "out"])
    yield _row("`inspect --html` of a million", ["inspect", "million.bin", "--html", "-o", "out"])


def _write(name, numbers):
    schema = fb.parse_schema(SCHEMA)
    Path(name).write_bytes(fb.encode(schema.root(items=[schema["Item"](n=n + 1) for n in numbers])))


def _row(label, arguments):
    started = time.perf_counter()
    peak = timing.peak_growth(lambda: main([*arguments, "--schema", "items.fbs"]))
    seconds = time.perf_counter() - started
    sizes = [Path(name).stat().st_size for name in ("million.bin", "out")]
    figures = [*map(report.size, sizes), report.duration(seconds), report.size(peak)]
    return [label, *figures, f"{peak / sum(sizes):.2f}"]
