"""The time and memory of the commands on many tiny tables."""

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
    yield _row("`inspect` of a million", ["inspect", "million.bin"], "out")
    yield _row("`inspect --html` of a million", ["inspect", "million.bin"], "out.html")
    yield _row("`dump` of a million", ["dump", "million.bin"], "out.json")
    yield _row("`encode` of a million", ["encode", "out.json"], "out")


def _write(name, numbers):
    schema = fb.parse_schema(SCHEMA)
    Path(name).write_bytes(fb.encode(schema.root(items=[schema["Item"](n=n + 1) for n in numbers])))


def _row(label, arguments, output):
    started = time.perf_counter()
    peak = timing.peak_growth(lambda: main([*arguments, "-o", output, "--schema", "items.fbs"]))
    seconds = time.perf_counter() - started
    sizes = [Path(name).stat().st_size for name in (arguments[1], output)]
    figures = [*map(report.size, sizes), report.duration(seconds), report.size(peak)]
    return [label, *figures, f"{peak / sum(sizes):.2f}"]
