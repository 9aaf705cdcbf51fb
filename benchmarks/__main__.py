"""Runs the benchmarks, and prints the tables of docs/performance.md."""

import argparse
import platform
from importlib.metadata import version

from . import access, chart, codecs, processes, scale, workloads


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def scaled(number, units):
    if number is None:
        return ""
    for unit in units:
        if number < 999.5 or unit is units[-1]:
            break
        number /= 1000
    return f"{number:.3g} {unit}"


def duration(seconds):
    return scaled(seconds and seconds * 1e9, ("ns", "µs", "ms", "s"))


def size(count):
    return scaled(count, ("B", "kB", "MB", "GB"))


def versus(seconds, ours):
    if seconds is None or seconds is ours:
        return duration(seconds)
    return f"{duration(seconds)} ({seconds / ours:.{0 if seconds > 10 * ours else 1}f}x)"


def run_codecs(options):
    results = {}
    for name in options.workloads:
        results[name] = found = codecs.measure(workloads.ALL[name](), options.rounds)
        ours = found[codecs.OURS]
        header = ("", "decode", "decode, kept", "encode", "decoded", "encode peak", "size")
        rows = [
            (peer, *map(versus, r[:3], ours[:3]), *map(size, r[3:])) for peer, r in found.items()
        ]
        table(name.capitalize(), header, rows)
    if options.chart:
        chart.draw(results, options.chart)


def run_verify(options):
    found = {
        n: codecs.verify(workloads.ALL[n](), options.rounds).values() for n in options.workloads
    }
    rows = [(name, versus(ours, cpp), duration(cpp)) for name, (ours, cpp) in found.items()]
    table("Verify", ("", codecs.OURS, "generated C++, -O2"), rows)


def run_views(options):
    rows = [
        (n, duration(ours), versus(theirs, ours))
        for n, ours, theirs in access.measure(options.rounds)
    ]
    table("Views", ("", codecs.OURS, "official accessors"), rows)


def run_scale(options):
    rows = [
        (name, *(f"{ratio:.1f}x" if ratio else "" for ratio in ratios))
        for name, *ratios in scale.tenfold(options.rounds)
    ]
    table("Ten times the data", ("", "time", "memory", "msgspec Struct's time"), rows)


def run_gigabyte(options):
    time, peak, added = scale.gigabyte(options.rounds)
    rows = [
        ("encoding, over one copy of the memory", f"{time:.2f}x"),
        ("its peak above the input, over the output's size", f"{peak:.2f}x"),
        ("resident memory added by mapping the file and reading one field", size(added)),
    ]
    table("One gigabyte of weights", ("", codecs.OURS), rows)


def run_processes(options):
    rows = [
        (n, versus(ours, theirs), duration(theirs))
        for n, ours, theirs in processes.measure(max(1, options.rounds // 3))
    ]
    table("Whole processes", ("ours; the peer's", "reflectfb", "peer"), rows)


PARTS = {name[4:]: run for name, run in globals().copy().items() if name.startswith("run_")}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--workloads", nargs="+", choices=workloads.ALL, default=list(workloads.ALL)
    )
    parser.add_argument("--rounds", type=int, default=45)
    parser.add_argument("--chart", metavar="FILE.svg", help="also draw the README's chart")
    options = parser.parse_args()
    peers = ", ".join(f"{name} {version(name)}" for name in ("flatbuffers", "msgspec", "protobuf"))
    print(f"Python {platform.python_version()} on {platform.machine()}; {peers}.")
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
