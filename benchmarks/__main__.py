"""Runs the benchmarks, and prints the tables of docs/performance.md."""

import argparse
import importlib
import platform
from importlib.metadata import version

from . import workloads

PARTS = (
    "codecs",
    "relay",
    "paths",
    "objects",
    "json_and_dicts",
    "verify",
    "access",
    "editing",
    "logs",
    "columns",
    "inference",
    "mutants",
    "scale",
    "loading",
    "commands",
    "processes",
    "threads",
)
"""Modules of this package, each with a function `run(options)`."""
PEERS = ("flatbuffers", "msgspec", "protobuf", "protobuf-py", "pyfory")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--workloads", nargs="+", choices=workloads.ALL, default=list(workloads.ALL)
    )
    parser.add_argument("--rounds", type=int, default=45)
    parser.add_argument("--chart", metavar="FILE.svg", help="also draw the README's chart")
    parser.add_argument(
        "--free-threaded",
        metavar="PYTHON",
        help="a Python without the GIL, with reflectfb and pytest",
    )
    options = parser.parse_args()
    peers = ", ".join(f"{name} {version(name)}" for name in PEERS)
    print(f"Python {platform.python_version()} on {platform.machine()}; {peers}.")
    for part in options.parts:
        importlib.import_module(f".{part}", __package__).run(options)


if __name__ == "__main__":
    main()
